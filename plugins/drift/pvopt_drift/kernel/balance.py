"""What a cell absorbs and emits, from which its radiative limit follows."""

from pvopt_drift.kernel.compiler import routine
from pvopt_drift.kernel.lanes import lanes, smaller
from pvopt_drift.kernel.light import find_emission, trace
from pvopt_drift.kernel.maths import exp
from pvopt_drift.kernel.search import OPEN_CIRCUIT, junction
from pvopt_drift.layout import Cell
from pvopt_drift.records import Balance, Many


@routine
def find_balance(cell: Many[Cell], balance: Many[Balance]) -> None:
    """Sum over the nodes, once the open-circuit solution is saved."""
    if not cell.emits:
        find_emission(cell)
    kept = cell.saved_nodes + OPEN_CIRCUIT * cell.node_count
    voc = junction(cell, cell.saved_points[OPEN_CIRCUIT])[0]
    emitted, weighted, absorbed = lanes(0.0), lanes(0.0), cell.status.generated
    for i in range(cell.node_count):
        emission, splitting = cell.sites[i].emission, kept[i].state[1] - kept[i].state[2]
        emitted += emission
        weighted += emission * exp(smaller(0.0, splitting - voc))
    if cell.usable_sunlight.ray_count:
        trace(cell, cell.usable_sunlight)
        absorbed = lanes(0.0)
        for i in range(cell.node_count):
            absorbed += cell.conditions.suns * cell.sites[i].absorbed
    balance.absorbed, balance.emitted, balance.emitted_at_voc = absorbed, emitted, weighted
