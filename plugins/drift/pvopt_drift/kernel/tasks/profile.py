"""The solution at each node, and where the current is lost."""

from pvopt_drift.compiler.language import Lanes, Pointer, cast_to, lanes, routine, rows, where
from pvopt_drift.kernel.interfaces import interface_terms
from pvopt_drift.kernel.recombination import local_terms
from pvopt_drift.kernel.search import go_to_goal, junction, resistances
from pvopt_drift.kernel.transport import contact_flux, densities
from pvopt_drift.layout import Job
from pvopt_drift.records import ProfileRow, Terminals

_as_terminals, _as_rows = cast_to(Terminals), cast_to(ProfileRow)
_TERMINAL_ROWS = rows(Terminals)


@routine
def profile(job: Pointer[Job], pack: int, results: Pointer[Lanes]) -> None:
    """At the job's goal, write `Terminals` and then a `ProfileRow` for each node."""
    cell, terminals, table = job.cell, _as_terminals(results), _as_rows(results + _TERMINAL_ROWS)
    go_to_goal(cell, job.goal, job.voltages[0] / cell.conditions.kt)
    solution, polarity = cell.solution, cell.status.polarity
    voltage, current, _ = junction(cell, cell.point)
    front = contact_flux(cell.contacts, solution.state, lanes(0.0))[0]
    back = contact_flux(cell.contacts[1], solution[cell.node_count - 1].state, cell.point.bias)[0]
    terminals.polarity, terminals.voltage, terminals.collected = polarity, voltage, current
    terminals.shunted = voltage * resistances(cell)[1]
    terminals.front_loss = where(polarity > 0.0, -front[2], front[1])
    terminals.back_loss = where(polarity > 0.0, back[1], -back[2])
    for j in range(cell.layer_count):
        layer = cell.layers[j]
        for i in range(layer.first, layer.last + 1):
            node, details, state, row = cell.nodes[i], cell.details[i], solution[i].state, table[i]
            carriers, width = densities(node, state), node.width
            _, defects, radiative, auger = local_terms(layer, i, node, state, carriers)
            row.position, row.width, row.depth = details.position, width, details.depth
            row.psi, row.fn, row.fp = state
            row.n, row.p = carriers
            row.generation, row.emission = cell.point.light * node.generation, details.emission
            row.defects, row.radiative = width * defects[0], width * radiative[0]
            row.auger, row.interface = width * auger[0], 0.0
            if i == layer.last and j < cell.layer_count - 1:
                _, front_sink, back_sink = interface_terms(
                    layer, node, state, solution[i + 1].state
                )
                row.interface = front_sink[0][1] + back_sink[0][1]
