"""The declaration of an axis, an output or a scalar result."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from pvopt_core.plots import Axis

_ASCII = str.maketrans({"µ": "u", "²": "2", "³": "3", "¹": "1", "⁻": "-"})


def heading(name: str, unit: str) -> str:
    """A column's header in a table, such as `current (mA/cm2)`."""
    return f"{name} ({unit.translate(_ASCII)})" if unit else name


@dataclass(frozen=True)
class Column:
    """A named quantity of an analysis. `label` is what a plot calls it."""

    name: str
    unit: str = ""
    label: str = ""
    _: KW_ONLY
    option: str = ""
    """For an axis: the option that lists its values. A fit sets it to the measured ones."""
    log: bool = False
    """Whether it spans decades, so that its magnitude is drawn and fitted on a log scale."""
    text: bool = False
    """Whether it holds names, not numbers."""
    optional: bool = False
    """Whether a simulator may leave it out."""
    aliases: str = ""
    """A regular expression for its other names in a measured table."""
    usual: tuple[float, float] | None = None
    """Measured values that state no unit are taken to be in `unit` only inside this range."""

    @property
    def heading(self) -> str:
        """Its header in a table."""
        return heading(self.name, self.unit)

    @property
    def words(self) -> str:
        """The label, or else the name as words."""
        return self.label or self.name.replace("_", " ").capitalize()

    def axis(self, **settings: Any) -> Axis:
        """An axis that shows it."""
        return replace(Axis(self.words, self.unit, self.log), **settings)
