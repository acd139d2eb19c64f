"""What is approved must be what was shown.

A click runs a function long after its cell has ended. If the function finds the calls in a
variable, running another cell can put different calls there, while the widget shows the old ones.
"""

import inspect
from collections.abc import Callable
from typing import Any

from helpers.calling.details.signatures import layers, outer_variables


def watch(calls: Any, on_decision: Callable[..., Any]) -> Callable[[], bool]:
    """A function that says whether the calls are still wherever `on_decision` could find them."""
    shown = [repr(call) for call in calls] if isinstance(calls, list | tuple) else [repr(calls)]

    def holders() -> set[str]:
        values = {"(calls)": calls, **_variables(on_decision, seen=set())}
        texts = {name: repr(value) for name, value in values.items()}
        return {name for name, text in texts.items() if all(call in text for call in shown)}

    at_first = holders()
    return lambda: at_first <= holders()


def _variables(function: Any, seen: set[int]) -> dict[str, Any]:
    """The outer variables that a function reads, and those of its neighbours that it calls."""
    function = layers(function)[-1]
    if id(function) in seen:
        return {}
    seen.add(id(function))
    found = outer_variables(function)
    for value in list(found.values()):
        if inspect.isfunction(value) and value.__module__ == function.__module__:
            found = _variables(value, seen) | found
    return found
