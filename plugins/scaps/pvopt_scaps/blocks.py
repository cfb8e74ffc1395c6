"""The blocks of a `.scaps` file, between `>> begin of NAME` and `>> end of NAME`."""

import re

import pvopt_core as pv

Lines = list[tuple[int, str]]
"""Lines of text, with their numbers."""

DEFINITION, ACTIONS = "problem definition file", "action list file"
GENERAL, BATCH = "general SCAPS settings file", "batch settings file"
_KNOWN = (
    DEFINITION,
    ACTIONS,
    GENERAL,
    BATCH,
    "recorder settings file",
    "curve fitting settings file",
)
_MARK = re.compile(r">> ?(begin|end) of (.*)", re.IGNORECASE)


def split_blocks(lines: Lines) -> dict[str, Lines]:
    """The lines of each block, without comments. A `.def` file has no blocks."""
    blocks: dict[str, Lines] = {}
    outside: Lines = []
    current = None
    for number, line in lines:
        text = " ".join(line.split())
        if mark := _MARK.fullmatch(text):
            name = next((known for known in _KNOWN if known.lower() == mark[2].lower()), mark[2])
            if mark[1].lower() == "end":
                current = None if name == current else current
            elif current:
                break
            elif name in blocks:
                raise pv.PvoptError(f'line {number}: the block "{name[:80]}" appears twice.')
            else:
                current, blocks[name] = name, []
        elif text and not text.startswith(">"):
            # What comes before the first block is a title.
            (blocks[current] if current else outside if blocks else []).append((number, line))
    if current:
        raise pv.PvoptError(f'is cut short: its block "{current[:80]}" has no end.')
    for name in (DEFINITION, ACTIONS):
        if blocks and name not in blocks:
            raise pv.PvoptError(f"is cut short: it has no {name.removesuffix(' file')}.")
    for name, content in blocks.items():
        if content and name not in _KNOWN:
            raise pv.PvoptError(
                f'line {content[0][0]}: pvopt does not know the block "{name[:80]}".'
            )
    if outside:
        raise pv.PvoptError(f'line {outside[0][0]}: "{outside[0][1].strip()[:60]}" is in no block.')
    return blocks
