"""A lesson's folded solutions as running code, to show what it builds before it is built."""

import json
import re
from typing import Any

from helpers.language import current
from helpers.resources import NOTEBOOKS


def finished_planner(variables: dict[str, Any]) -> Any:
    """Lesson 12's `Planner` class, joined to the solutions in place of the learner's stages.

    The code comes from the course's own copy of the lesson. It runs in a copy of the notebook's
    `variables`, so the learner's functions stay as they are. After editing the lesson, run
    scripts/update.py before scripts/record.py, so that the Japanese copy is up to date.
    """
    edition = NOTEBOOKS if current() == "en" else NOTEBOOKS / current()
    lesson = json.loads((edition / "12_capstone.ipynb").read_text("utf-8"))
    finished = dict(variables)
    for cell in lesson["cells"]:
        source = "".join(cell["source"])
        if "solution" in cell["metadata"].get("tags", []):
            [solution] = re.findall(r"```python\n(.*?)```", source, re.DOTALL)
            exec(solution, finished)
        elif cell["id"] == "planner":
            exec(source, finished)
    return finished["Planner"]
