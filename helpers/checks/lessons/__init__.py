"""The checks of each lesson.

A check is a function that is named after its exercise and takes a `Trial`. Writing one in this
folder is all that it takes for `check` to find it.
"""

import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path

from helpers.checks.trial import Trial

_FOLDER = Path(__file__).parent
_CHECK = re.compile(r"^def ([a-z]\w*)\(trial: Trial\)", re.MULTILINE)


@cache
def exercises() -> dict[str, str]:
    """From each exercise's name to the module of its check.

    The modules are read as text. To import them all would load every lesson's libraries.
    """
    modules = {}
    for path in _FOLDER.rglob("*.py"):
        module = ".".join(path.relative_to(_FOLDER).with_suffix("").parts)
        for name in _CHECK.findall(path.read_text(encoding="utf-8")):
            modules[name] = module
    return modules


def load_check(name: str) -> Callable[[Trial], None]:
    module = import_module(f"{__name__}.{exercises()[name]}")
    check: Callable[[Trial], None] = getattr(module, name)
    return check
