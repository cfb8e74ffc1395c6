"""A property's row of nine numbers.

Columns 1-2 hold its values in pure A and pure B, 3-5 the parameters of its grading law, 6-7 its
values at the layer's left and right edge, 8 the law, and 9 the law's variable.
"""

import math
from typing import Any

from pvopt_scaps import vocabulary as scaps
from pvopt_scaps.syntax import Entry, leading_numbers, unsupported
from pvopt_scaps.units import Units

_LAWS = {2: "parabolic", 3: "logarithmic", 4: "exponential", 11: "uniform alloy"}
_STARTING_AT_PURE_A = (0, 1, 2, 3, 4, 5, 9, 11)


def read_row(entry: Entry, name: scaps.Name, units: Units, mixed: bool, notes: list[str]) -> Any:
    """A number, or the ends of a linear grading. `mixed` says whether y can be above zero."""
    is_uniform = entry.key.lower().endswith("(uniform)")
    # The file's name follows the nine numbers, and may itself start with one.
    law_and_variable = leading_numbers(entry.value.split())[7:9]
    if law_and_variable in ([scaps.FILE_LAW, 0], [scaps.FILE_LAW, 1]) and not is_uniform:
        raise entry.fault(unsupported("grading from a .grd file"))
    numbers = entry.numbers((1, 9))
    values = [float(value) for value in units.convert(entry, name, numbers[:7])]
    if len(values) == 1:
        return values[0]
    ends, edges, (law, variable) = values[:2], values[5:], map(float, numbers[7:])
    if law not in range(100) or variable not in range(3):
        raise entry.fault("its last two columns do not name a grading law and its variable.")

    def chosen(used: list[float], other: list[float], columns: str) -> list[float]:
        for value, unused in zip(used, other, strict=False):
            if not _agree(value, unused):
                notes.append(
                    f"{entry.place}: its columns give both {value:g} and {unused:g} (in pvopt's "
                    f"units). pvopt uses {value:g}, from {columns}."
                )
                break
        return used

    is_uniform |= variable == scaps.IN_NOTHING
    in_depth = variable == scaps.IN_DEPTH and not is_uniform
    in_composition = variable == scaps.IN_COMPOSITION and name is not scaps.COMPOSITION
    # A grading law that is in no sample file might mean pure B throughout.
    is_pure_a = not mixed and (law in _STARTING_AT_PURE_A or _agree(ends[0], edges[0]))
    if in_depth and law == scaps.UNIFORM_LAW:
        return chosen(edges[:1], ends, "column 6")[0]
    if is_uniform or law == scaps.UNIFORM_LAW or (in_composition and is_pure_a):
        return chosen(ends[:1] * 2, edges, "column 1")[0]
    if law != scaps.LINEAR_LAW:
        kind = f"{_LAWS[int(law)]}; " if law in _LAWS else ""
        raise entry.fault(unsupported(f"grading law {law:g} ({kind}only uniform and linear ones)"))
    if in_composition:
        return dict(zip("ab", ends, strict=True))
    sides = chosen(edges, ends, "columns 6-7") if in_depth else chosen(ends, edges, "columns 1-2")
    return dict(zip(("front", "back"), sides, strict=True))


def describes_pure_b(entry: Entry) -> bool:
    """Whether a row makes its property depend on the composition."""
    numbers = leading_numbers(entry.value.split())
    if len(numbers) < 9 or numbers[8] != scaps.IN_COMPOSITION or numbers[7] == scaps.UNIFORM_LAW:
        return False
    is_bowed = numbers[7] in (2, 4) and numbers[2] != 0  # varies even if its ends are equal
    return numbers[0] != numbers[1] or is_bowed


def _agree(value: float, other: float) -> bool:
    return math.isclose(value, other, rel_tol=1e-3)
