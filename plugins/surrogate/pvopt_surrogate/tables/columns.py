"""A model's inputs and outputs, and how their cells become numbers."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

import pvopt_core as pv

MAX_CATEGORIES = 200
_LOG_SPAN = 20.0
_ROUNDING = 1e-9

_FIGURE_NAMES = {
    "pce": r"pce|eta|η|eff|((power)?conversion|cell)?efficiency",
    "voc": r"[vu]oc|opencircuitvoltage",
    "jsc": r"jsc|shortcircuitcurrent(density)?",
    "ff": r"ff|fillfactor",
}
_UNIT = r"(percent|pct|fraction|m?v|volts?|m?[aw](per)?c?m2)?"
_OTHER_RESULTS = (
    r"feasible|isc|[vjip](mpp?|max|m)|pout|mpp|(max(imum)?|peak|output)power(point|density)?"
    r"|poweroutput|.*(efficiency|fillfactor|opencircuit|shortcircuit).*"
)

_UNKNOWN_UNIT = r"(?i)[(\[].*(/|m\^?[-⁻]?[2²])"


def _letters(name: str) -> str:
    """A header in lower case, without punctuation or anything in brackets."""
    return re.sub(r"[\W_]", "", re.sub(r"[(\[].*", "", name.lower().replace("²", "2")))


def figure_of(name: str) -> str | None:
    """Which of the four figures a header such as `Voc (V)` or `eta` stands for."""
    letters = _letters(name)
    matches = (
        figure
        for figure, names in _FIGURE_NAMES.items()
        if re.fullmatch(f"({names}){_UNIT}", letters)
    )
    return next(matches, None)


def is_result(name: str) -> bool:
    """Whether a header names something that a simulation gives, as `Vmpp` or `given_pce` do."""
    words = re.split(r"[\W_]+", name.lower())
    return bool(
        figure_of(name)
        or name.lower().removeprefix("given_") in pv.toolkit.RESULT_COLUMNS
        or set(words) & {*pv.FIGURES, "extracted"}
        or re.fullmatch(f"({_OTHER_RESULTS}){_UNIT}", _letters(name))
    )


def label_and_unit(name: str) -> tuple[str, str]:
    """The parts of a header such as `thickness (nm)`."""
    table = pv.Table.of({name: [1.0]})
    return table.label(name), table.unit(name)


def unit_of(name: str, paths: pv.Paths | None) -> str:
    """An input's unit: that in its name, or else that of its device's parameter."""
    return label_and_unit(name)[1] or (paths[name].unit if paths and name in paths else "")


class Output(pv.Frozen):
    """A column that a model predicts, in the table's own unit."""

    name: str
    figure: str | None = None
    factor: float = 1.0
    """Turns the column into its figure in pvopt's unit."""
    unit: str = ""
    """Of an output that is none of the four figures."""

    @classmethod
    def of(cls, name: str, values: pv.Floats) -> Self:
        """Recognise a figure and its unit, a Voc in mV, an FF as a fraction or a negative Jsc."""
        figure, factor = figure_of(name), 1.0
        if figure:
            cell = pv.Table.of({name: [1.0]}, "the table")
            factor = float(cell.numbers(name, pv.FIGURE_UNITS[figure])[0])
            if not cell.unit(name) and re.search(_UNKNOWN_UNIT, name):
                raise pv.PvoptError(f'the unit of the column "{name}" is not known.')
        if figure == "pce" and "fraction" in name.lower() and values.max() <= 1:
            factor = 100.0
        elif figure:
            factor *= pv.toolkit.unstated_factor(figure, factor * values)
        unit = "" if figure else label_and_unit(name)[1]
        return cls(name=name, figure=figure, factor=factor, unit=unit)

    @property
    def output_name(self) -> str:
        """What problems call a further output; empty for a figure, or for a reserved name."""
        name = label_and_unit(self.name)[0] if self.unit else self.name
        return name if not self.figure and pv.toolkit.is_output_name(name) else ""

    @property
    def label(self) -> str:
        """The name, with its unit where that is known and not in the name already."""
        if self.name.lower() == self.figure and self.factor == 1:
            return f"{pv.FIGURE_LABELS[self.figure]} ({pv.FIGURE_UNITS[self.figure]})"
        if self.unit and self.name.isidentifier():
            return f"{pv.toolkit.output_label(self.name)} ({self.unit})"
        return self.name


def outputs_of(columns: Mapping[str, pv.Floats]) -> tuple[Output, ...]:
    """The outputs of a table. Its other figures tell a PCE that is a fraction from a low one."""
    outputs = [Output.of(name, values) for name, values in columns.items()]
    figures = {
        output.figure: output.factor * columns[output.name] for output in outputs if output.figure
    }
    if pv.toolkit.is_pce_a_fraction(figures):
        outputs = [
            output.model_copy(update={"factor": 100.0}) if output.figure == "pce" else output
            for output in outputs
        ]
    return tuple(outputs)


def possible(outputs: Sequence[Output], predicted: pv.Floats) -> pv.Floats:
    """Predictions (rows, outputs), with zero in place of a negative PCE, Voc, Jsc or FF."""
    signs = np.array([output.factor if output.figure else 0.0 for output in outputs])
    return np.where(signs * predicted < 0, 0.0, predicted)


class Input(pv.Frozen):
    """A column that a model reads. A design holds its number, or the index of its category."""

    name: str
    categories: tuple[str, ...] = ()
    min: float = 0.0
    max: float = 0.0
    log: bool = False
    zero: float | None = None
    """On a log scale, what stands in for zero, if the table had zeros."""
    levels: tuple[float, ...] = ()
    """The only numbers allowed, if its problem listed them."""

    @classmethod
    def of_numbers(cls, name: str, values: pv.Floats) -> Self:
        """A log scale is for values that span decades, and lie more evenly on it."""
        distinct = np.unique(values)
        positive = distinct[distinct > 0]
        if distinct[0] >= 0 and len(positive) and positive[-1] >= _LOG_SPAN * positive[0]:
            on_log, on_linear = (
                np.abs((scale - scale[0]) / np.ptp(scale) - np.linspace(0, 1, len(scale))).mean()
                for scale in (np.log(positive), positive)
            )
            if on_log <= on_linear:
                zero = positive[0] / 10 if distinct[0] == 0 else None
                return cls(name=name, min=positive[0], max=positive[-1], log=True, zero=zero)
        return cls(name=name, min=distinct[0], max=distinct[-1])

    @classmethod
    def of_text(cls, name: str, cells: Sequence[str]) -> Self:
        """Each spelling is a category, whatever its letter case."""
        spellings = {cell.lower(): cell for cell in sorted(set(cells), reverse=True)}
        if len(spellings) > MAX_CATEGORIES:
            raise pv.PvoptError(
                f'the column "{name}" has {len(spellings):,} categories, but the limit is '
                f"{MAX_CATEGORIES}. Name the other columns with --inputs."
            )
        return cls(
            name=name, categories=tuple(spellings[spelling] for spelling in sorted(spellings))
        )

    @property
    def varies(self) -> bool:
        """Whether it has several values. If not, the model holds only at its one value."""
        return len(self.categories) > 1 or self.min < self.max

    @property
    def dimension(self) -> dict[str, Any]:
        """The training range, as in a problem file."""
        if self.categories or self.levels or not self.varies:
            return {"choices": list(self.categories or self.levels or [self.min])}
        return {"min": self.min, "max": self.max, "log": self.log}

    def values(self, cells: Any) -> pv.Floats:
        """Numbers as they are, and categories by index: NaN if empty, and -1 if unknown."""
        if not self.categories:
            return np.asarray(cells, float)
        index = {"": np.nan} | {
            category.lower(): place for place, category in enumerate(self.categories)
        }
        return np.array([index.get(str(cell).lower(), -1) for cell in cells], float)

    def column_in(self, table: pv.Table) -> str | None:
        """The column of a table that has this input's name, with any unit or none."""
        label = label_and_unit(self.name)[0].lower()
        same = [column for column in table.columns if column.lower() == self.name.lower()]
        alike = same or [column for column in table.columns if table.label(column).lower() == label]
        if len(alike) > 1 and self.name not in alike:
            raise pv.PvoptError(f'{table.name}: "{alike[0]}" and "{alike[1]}" are the same input.')
        return self.name if self.name in alike else next(iter(alike), None)

    def cells_in(self, table: pv.Table, column: str, paths: pv.Paths | None) -> Any:
        """A column's text, or its numbers in this input's unit. `paths` are its device's."""
        if self.categories:
            return table.text(column)
        unit = unit_of(self.name, paths)
        if not unit and table.unit(column):
            raise pv.PvoptError(
                f'{table.name}: "{column}" is in {table.unit(column)}, but the model\'s table gave '
                f'"{self.name}" no unit. Give bare numbers, as in that table ({self.span()}).'
            )
        return table.numbers(column, unit or None)

    def cells(self, values: pv.Floats) -> Any:
        """The inverse of `values`."""
        return np.array(self.categories)[values.astype(int)] if self.categories else values

    def readable(self, values: pv.Floats) -> Any:
        """Which values the model can take at all."""
        if self.categories:
            return values >= 0
        if self.log:
            return np.isfinite(values) & (values >= 0 if self.zero else values > 0)
        return np.isfinite(values)

    def inside(self, values: pv.Floats) -> Any:
        """Which values lie in the training range."""
        if self.categories:
            return values >= 0
        low, high = self.min - _ROUNDING * abs(self.min), self.max + _ROUNDING * abs(self.max)
        return ((values >= low) & (values <= high)) | ((values == 0) & bool(self.zero))

    def span(self) -> str:
        """The training range in words."""
        if self.categories:
            return ", ".join(self.categories)
        if not self.varies:
            return f"only {self.min:g}"
        return f"{'0, and ' * bool(self.zero)}{self.min:g} to {self.max:g}"

    def scaled(self, values: pv.Floats) -> pv.Floats:
        """The values on this input's scale."""
        return np.log10(np.maximum(values, self.zero or 0)) if self.log else values


def encode(inputs: Sequence[Input], designs: pv.Floats) -> pv.Floats:
    """What a regressor sees of designs (rows, inputs): logarithms, and a column per category."""
    return np.column_stack(
        [
            values[:, None] == np.arange(len(variable.categories))
            if variable.categories
            else variable.scaled(values)
            for variable, values in zip(inputs, designs.T, strict=True)
            if variable.varies
        ]
    ).astype(float)
