"""Read the arithmetic of a problem file. It is parsed, and never run as code.

A layer's name may hold signs, slashes and brackets, so names are found first, each as the longest
text that means something. Python's parser then sees only placeholders and operators.
"""

import ast
import re
from collections.abc import Iterator
from functools import reduce
from itertools import islice, pairwise
from typing import Protocol

from pvopt_core.errors import PvoptError
from pvopt_core.files.units import parse_quantity
from pvopt_core.study.problems.expressions import OPERATIONS, Expression, Step

MAX_LENGTH = 2000
FUNCTIONS = ("sqrt", "exp", "log", "log10", "abs", "min", "max")
_MOST_BREAKS_IN_NAME = 16
_LENGTH_UNIT = r"(?:nm|um|µm|μm|mm|cm)\b"
_NUMBER = re.compile(rf"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(\s*{_LENGTH_UNIT})?(?![\w.])")
_CALL = re.compile(r"(\w+)\s*\(")
_WORD = re.compile(r"[^\W\d]\w*(?![\w.])")
_OPERATOR = re.compile(r"\*\*|<=|>=|[-+*/^(),<>≤≥−×]")
_BREAK = re.compile(r"[-+*/^(),<>=≤≥−×\s]|$")
_SPELLINGS = {"^": "**", "≤": "<=", "≥": ">=", "−": "-", "×": "*"}
_BINARY = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_ALLOWED = f"Allowed are numbers, names, + - * / **, brackets and {', '.join(FUNCTIONS)}."


class Names(Protocol):
    """What the names in an expression stand for."""

    def known(self, name: str) -> Expression | None:
        """The expression that a name stands for, if there is one."""

    def unknown(self, name: str) -> Expression:
        """For any other name: an expression to be checked later, or else raise `PvoptError`."""


def has_length(text: str) -> bool:
    """Whether a constant in `text` carries a unit of length."""
    return bool(re.search(rf"\d\s*{_LENGTH_UNIT}\s*($|[-+*/),<>≤≥])", text))


def parse_expression(text: str, names: Names) -> Expression:
    """Read arithmetic such as `pce / total_thickness`."""
    return _expression(*_parse(text, names))


def parse_inequality(text: str, names: Names) -> Expression:
    """Read `a <= b`, `a >= b` or `a <= b <= c` as an expression that is positive where broken."""
    tree, operands = _parse(text, names)
    if not isinstance(tree, ast.Compare):
        raise PvoptError("needs one <= or >=.")
    sides = [_expression(side, operands) for side in (tree.left, *tree.comparators)]
    excesses = [
        left.combined("-", right) if type(sign) in (ast.Lt, ast.LtE) else right.combined("-", left)
        for sign, (left, right) in zip(tree.ops, pairwise(sides), strict=True)
    ]
    return reduce(lambda first, second: first.combined("max", second), excesses)


def _parse(text: str, names: Names) -> tuple[ast.expr, dict[str, Expression]]:
    if len(text) > MAX_LENGTH:
        raise PvoptError(f"is longer than the limit of {MAX_LENGTH} characters.")
    operands: dict[str, Expression] = {}
    tokens = []
    for token in _tokens(text, names):
        if isinstance(token, Expression):
            placeholder = f"operand_{len(operands)}"
            operands[placeholder] = token
            tokens.append(placeholder)
        else:
            tokens.append(token)
    try:
        return ast.parse(" ".join(tokens), mode="eval").body, operands
    except (SyntaxError, RecursionError, MemoryError):
        raise PvoptError(
            "is incomplete or too deeply nested: check its brackets, and that each operator has "
            "something on both sides."
        ) from None


def _tokens(text: str, names: Names) -> Iterator[str | Expression]:
    place, wants_operand = 0, True
    while rest := text[place:].lstrip():
        place = len(text) - len(rest)
        if wants_operand and (found := _operand(text, place, names)):
            token, place = found
            wants_operand = isinstance(token, str)
            yield token
        elif operator := _OPERATOR.match(text, place):
            if not wants_operand and operator[0] == "(":
                raise PvoptError(f'needs an operator before "{rest[:20]}".')
            place, wants_operand = operator.end(), operator[0] != ")"
            yield _SPELLINGS.get(operator[0], operator[0])
        elif wants_operand:
            if re.search(r"\.\w+$", misspelt := _text_around(text, place)):
                names.unknown(misspelt)
            raise PvoptError(f'"{rest[:20]}" is not understood. {_ALLOWED}')
        elif rest[0] == "=":
            raise PvoptError("an equality cannot be searched for. Use <= and >=, or a tie.")
        else:
            raise PvoptError(f'needs an operator before "{rest[:20]}". {_ALLOWED}')


def _operand(text: str, place: int, names: Names) -> tuple[str | Expression, int] | None:
    """A name, a number or a function at this place, and where it ends."""
    ends = [
        match.start() for match in islice(_BREAK.finditer(text, place + 1), _MOST_BREAKS_IN_NAME)
    ]
    for end in reversed(ends):
        if named := names.known(text[place:end].rstrip()):
            return named, end
    if number := _NUMBER.match(text, place):
        return Expression.number(parse_quantity(number[0], "µm")), number.end()
    if call := _CALL.match(text, place):
        return (call[1].lower(), call.end() - 1) if call[1].lower() in FUNCTIONS else None
    if word := _WORD.match(text, place):
        return names.unknown(word[0]), word.end()
    return None


def _text_around(text: str, place: int) -> str:
    """The likely extent of a misspelt name."""
    before, after = re.split(r"[\s*^(,<>=]", text[:place])[-1], text[place:]
    return before + re.split(r"\s[-+/]\s|[*^,<>=≤≥]|\)(?!\w)", after)[0].strip()


def _expression(tree: ast.expr, operands: dict[str, Expression]) -> Expression:
    steps: list[Step] = []
    pending: list[ast.expr | str] = [tree]
    while pending:  # not recursive, since a long sum is a deep tree
        node = pending.pop()
        if isinstance(node, str):
            steps.append(node)
        elif isinstance(node, ast.Name) and node.id in operands:
            steps += operands[node.id].steps
        else:
            pending += reversed(_postfix(node))
    return Expression(tuple(steps))


def _postfix(node: ast.expr) -> list[ast.expr | str]:
    if isinstance(node, ast.BinOp):
        return [node.left, node.right, _BINARY[type(node.op)]]
    if isinstance(node, ast.UnaryOp):
        return [node.operand, "negative"] if isinstance(node.op, ast.USub) else [node.operand]
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and not node.keywords:
        name, count = node.func.id, len(node.args)
        if OPERATIONS[name].arguments == 1 and count == 1:
            return [*node.args, name]
        if OPERATIONS[name].arguments == 2 and count >= 2:
            return [*node.args, *[name] * (count - 1)]
        noun = "argument" if count == 1 else "arguments"
        raise PvoptError(f"{name} cannot take {count} {noun}.")
    if isinstance(node, ast.Compare):
        raise PvoptError("a comparison belongs in constraints, and not inside brackets.")
    raise PvoptError(f"is not arithmetic. Write decimals with a point. {_ALLOWED}")
