"""The tracer for a given G(x), integrated exactly over each node's width."""

from typing import NamedTuple

from pvopt_drift.compiler.language import Lanes, Pointer, as_lanes, cast_to, lanes, larger, routine
from pvopt_drift.kernel.functions import clip, interpolate
from pvopt_drift.layout import Beam, Cell


class GenerationRow(NamedTuple):
    """A row of G(x), such that the integral up to x is `offset + x rate / 2` between rows too."""

    offset: Lanes
    rate: Lanes


class TableData(NamedTuple):
    """What the tracer reads, and its work space."""

    row_count: int
    positions: Pointer[Lanes]
    rows: Pointer[GenerationRow]
    local_row: Pointer[GenerationRow]


_as_data = cast_to(TableData)


@routine
def trace_generation_table(cell: Pointer[Cell], beam: Pointer[Beam]) -> None:
    """G is linear between the rows, and zero outside them."""
    table = _as_data(beam.data)
    positions, count, row = table.positions, table.row_count, table.local_row
    boundary, before = lanes(0.0), lanes(0.0)
    for i in range(-1, cell.node_count):
        if i >= 0:
            boundary += cell.nodes[i].width
        x = clip(boundary, positions[0], positions[count - 1])
        interpolate(as_lanes(row), 2, as_lanes(table.rows), positions, count, x)
        integral = row.offset + 0.5 * x * row.rate
        if i >= 0:
            cell.details[i].absorbed += larger(0.0, integral - before)
        before = integral
