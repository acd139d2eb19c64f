"""`check`: runs a learner's function on several inputs and says how it did.

`grading` gives the verdict. It finds the exercise's check in `lessons`, and hands it a `Trial`,
which calls the answer under a `deadline`.
"""

from collections.abc import Callable
from typing import Any

from helpers.checks.grading import grade as grade
from helpers.display import draw
from helpers.display.cards import Card
from helpers.language import _
from helpers.resources import METADATA_KEY


def check(answer: Callable[..., Any]) -> None:
    """Grade an exercise. It uses scripted replies, so it never contacts a model."""
    verdict = grade(answer)
    kind, title = {
        "Passed": ("passed", _("Passed")),
        "Not started": ("system", _("Not started")),
        "Not yet": ("error", _("Not yet")),
    }[verdict.status]
    labels = {"case": _("case"), "expected": _("expected"), "got": _("got"), "at": _("at")}
    rows = [(labels.get(label, label), text) for label, text in verdict.details]
    name = getattr(answer, "__name__", "")
    # The metadata is saved with the output, which is how `progress` reads it in any language.
    record = {METADATA_KEY: {"exercise": name, "status": verdict.status}}
    draw([Card(kind, title, name, verdict.message, rows, marks_code=True)], record)
