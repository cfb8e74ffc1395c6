"""The options of the PPO agent."""

from pydantic import Field

import pvopt_core as pv


class PPOOptions(pv.Backend):
    """How the agent is trained."""

    steps: int = Field(
        100_000, ge=1, le=10**9, description="Training steps, rounded up to whole rollouts."
    )
    episodes: int = Field(100, ge=2, le=10_000, description="Episodes that run as one batch.")
    rollout: int = Field(10, ge=2, le=10_000, description="Steps of each between two updates.")
    epochs: int = Field(5, ge=1, le=100, description="Passes over a rollout in an update.")
    learning_rate: float = Field(3e-3, gt=0, le=1, description="At first; it falls to a tenth.")
    gamma: float = Field(0.8, ge=0, le=1, description="The discount on later rewards.")
    gae_lambda: float = Field(0.5, ge=0, le=1, description="Of generalised advantage estimation.")
    guidance: float = Field(
        0.2,
        ge=0,
        description="A further reward for moving towards the best design seen, so that the agent "
        "leaves local maxima. With 0 the reward is the paper's alone.",
    )
    pce_limit: float = Field(
        100.0, gt=0, description="A higher PCE [%] is penalised as unphysical. The paper's is 35."
    )
