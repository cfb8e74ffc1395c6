"""Split a column's header into its name and its unit."""

import re

from pvopt_core.files.units import is_unit, powers

_BRACKETS = r"\(((?:[^()]|\([^()]*\))*)\)|\[([^\[\]]*)\]"
_RESCALED = (
    r"(?i)(?<![a-z])(log|lg|ln|sqrt|norm(ali[sz]ed)?|arb|a\.u)(?![a-z])|√|\)\^?[2²]|\^\(?(1/2|0\.5)"
    r"|(?<![\w.])(x ?)?(10(\^|\*\*|-\d|[⁻⁰¹²³⁴⁵⁶⁷⁸⁹])|1(\.0)?e[-+]?\d)|[*×/] ?10+(?!\w)|\bx ?10+\b"
)
_LONGEST = 200


def is_rescaled(header: str) -> bool:
    """Whether the cells are not the quantity itself, as under `log α` or `α (10^4 cm-1)`."""
    return bool(re.search(_RESCALED, header[:_LONGEST]))


def split_header(header: str) -> tuple[str, str]:
    """The name and the unit in a header such as `Voc (mV)`, `J / mA cm-2` or `thickness_nm`.

    Without a unit that is known, these are the whole header and `""`.
    """
    if len(header) > _LONGEST or is_rescaled(header):
        return header, ""
    # In "V / mV", "L nm" or "W (nm)", the first letter is a name.
    if is_unit(header) and not re.match(r"[VLMSgh]\W|\w+ ?[(\[]", header):
        return header, header
    for brackets in reversed(list(re.finditer(_BRACKETS, header))):
        parts = [part.strip() for part in re.split("[;,]", brackets[1] or brackets[2] or "")]
        if unit := next(filter(is_unit, parts), ""):
            parts.remove(unit)
            remarks = f"({', '.join(parts)})" if parts else ""
            name = f"{header[: brackets.start()]} {remarks} {header[brackets.end() :]}"
            return " ".join(name.split()).rstrip("/ "), unit
    for gap in re.finditer(r"[ _]in[ _]|\s*[/,]\s*|[\s_]+|(?=%)", header):
        name, unit = header[: gap.start()], header[gap.end() :]
        if "_" in gap[0]:
            unit = _with_signs(unit.replace("_", " "))
        if name and is_unit(unit):
            # In "1/cm" or "photons/m2/nm", the end is only a part of the unit.
            is_part = gap[0] == "/" and re.search(r"(?i)(?<![a-z])(1|photons?|counts?|sr)$", name)
            return (header, "") if is_part or name.endswith(" per") else (name, unit)
    return header, ""


def _with_signs(unit: str) -> str:
    """Restore the slash that a name such as `J_mA_cm2` leaves out. Only ohms are multiplied."""
    first, *others = powers(unit) or (("", 0),)
    if not others or first[0].endswith("ohm") or any(power < 0 for _, power in (first, *others)):
        return unit
    written = [f"{symbol}{power}" if power > 1 else symbol for symbol, power in (first, *others)]
    return "/".join(written)
