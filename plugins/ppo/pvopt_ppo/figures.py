"""The plots of an agent's folder."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pvopt_core as pv

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def agent_figures(path: Path) -> dict[str, "Figure"]:
    """The agent's trajectories and its learning curve; nothing for any other path."""
    if not (Path(path) / "agent.json").is_file():
        return {}
    from pvopt_ppo.episodes import aims_at_pce
    from pvopt_ppo.storage import TRAJECTORY_FILE, load_agent
    from pvopt_ppo.trajectories import OBJECTIVE_COLUMN

    agent = load_agent(path)
    history, problem = agent.policy.learning_curve(), agent.card.problem
    name = "pce" if aims_at_pce(problem) else OBJECTIVE_COLUMN
    quantity = "PCE (%)" if name == "pce" else next(iter(problem.objectives)).replace("$", r"\$")
    table = pv.read_table(Path(path) / TRAJECTORY_FILE)
    start, step, values = (table.numbers(column) for column in ("start", "step", name))
    trajectory, axes = _figure("The objective along the agent's steps from random designs.")
    for number in range(2, int(start.max()) + 1):
        label = "Other starts" if number == 2 else None
        axes.plot(step[start == number], values[start == number], "0.75", lw=0.6, label=label)
    axes.plot(step[start == 1], values[start == 1], marker="o", markersize=2.5, label="First start")
    axes.set(xlabel="Step", ylabel=quantity)
    axes.legend(loc="lower right")
    learning, axes = _figure("The mean objective at which training episodes ended.")
    axes.plot(history[:, 0] / 1000, history[:, 1])
    axes.set(xlabel="Training steps (thousands)", ylabel=f"Final {quantity}")
    return {"trajectory": trajectory, "learning-curve": learning}


def _figure(caption: str) -> tuple["Figure", Any]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3.4, 2.6), layout="constrained")
    figure.set_label(caption)
    return figure, figure.subplots()
