"""The `...` that an exercise starts with: is it all still there, or is one left over?"""

import ast
import inspect
import json
import re
import textwrap
from collections.abc import Callable
from typing import Any

from helpers.resources import NOTEBOOKS


def is_untouched(answer: Callable[..., Any], module: str) -> bool:
    """True for an empty body, and for a function with blanks that is as its lesson has it."""
    definition = _definition(answer)
    if definition is None:
        return False
    statements = [ast.unparse(line) for line in definition.body]
    if set(statements) <= {"...", "pass"} and not inspect.get_annotations(answer):
        return True
    has_blanks = "..." in statements or bool(blank_left(answer))
    return has_blanks and ast.unparse(definition) in _exercise_code(module)


def blank_left(answer: Callable[..., Any]) -> str:
    """A statement that still has `...` in place of a value, if there is one."""
    definition = _definition(answer)
    for node in ast.walk(definition) if definition else ():
        takes_values = isinstance(node, ast.Assign | ast.Return | ast.Dict | ast.Yield)
        if takes_values and "..." in map(ast.unparse, ast.iter_child_nodes(node)):
            return ast.unparse(node)
    return ""


def _definition(answer: Callable[..., Any]) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    try:
        node = ast.parse(textwrap.dedent(inspect.getsource(answer))).body[0]
    except (OSError, TypeError, SyntaxError):
        return None
    return node if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) else None


def _exercise_code(module: str) -> str:
    """The exercise cells of the lesson that a module checks, without comments or layout."""
    number = re.findall(r"\d+", module)[0]
    return "\n".join(
        ast.unparse(ast.parse("".join(cell["source"])))
        for path in NOTEBOOKS.rglob(f"{number}_*.ipynb")
        for cell in json.loads(path.read_bytes())["cells"]
        if "exercise" in cell["metadata"].get("tags", [])
    )
