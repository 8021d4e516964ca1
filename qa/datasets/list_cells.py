"""A cell that holds a list or a record, as JSON, Python, NumPy or pandas print one."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from qa.datasets.rows import FormatError

_BRACKETED = re.compile(r"\s*(?:array\(|[\[{(])")
_STRUCTURED = re.compile(r"""\s*(?:array\()?(?:\[\s*["'{]|\{\s*["'])""")
# NumPy puts no commas between values, and Python would join ['a' 'b'] into one string.
_VALUE_END = re.compile(
    r"""('(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|[\]})\d])(\s+(?=['"\[{(\d-]))?"""
)


class _WithoutCalls(ast.NodeTransformer):
    """array([1], dtype=int32) is [1], and np.int64(1) is 1."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        return self.visit(node.args[0]) if node.args else node


def cell_value(place: str, cell: Any, context: str) -> Any:
    """The list or record in a cell, or else the cell. What the context spells so is text: "[1]"."""
    if not isinstance(cell, str) or not _BRACKETED.match(cell) or cell.strip() in context:
        return cell
    cell = cell.strip()
    if isinstance(value := _parsed(cell), list | tuple | dict):
        return value
    if _STRUCTURED.match(cell):
        cause = "the answer cell starts like a list or a record of answers, but is not a whole one."
        raise FormatError(place, cause)
    if cell.startswith("[") and cell.endswith("]"):  # Some programs print no quotes.
        for items in ([cell[1:-1]], cell[1:-1].split(", ")):
            if all(item in context for item in items):
                return items
    return cell


def _parsed(cell: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(cell, strict=False)
    source = _VALUE_END.sub(lambda value: value[1] + "," * bool(value[2]), cell)
    with (
        suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.literal_eval(_WithoutCalls().visit(ast.parse(source, mode="eval")))
    return None
