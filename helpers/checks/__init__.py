"""`check`: runs a learner's function on several inputs and says how it did."""

import ast
import inspect
import textwrap
import traceback
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from helpers.checks.exceptions import explain
from helpers.checks.lessons import exercises, load_check
from helpers.checks.trial import Mistake, Trial
from helpers.display import draw
from helpers.display.cards import Card
from helpers.language import _
from helpers.resources import METADATA_KEY


class Verdict(NamedTuple):
    status: Literal["Passed", "Not started", "Not yet"]
    message: str
    details: list[tuple[str, str]]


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


def grade(answer: Callable[..., Any]) -> Verdict:
    if not callable(answer):
        return Verdict(
            "Not yet", _("Give check the function itself: no brackets after its name."), []
        )
    name = getattr(answer, "__name__", "")
    if name not in exercises():
        return Verdict(
            "Not yet",
            _("No exercise is called {name}. Keep the name that it came with.", name=name),
            [],
        )
    if _is_untouched(answer):
        return Verdict(
            "Not started", _("Replace ... with your code, then run this cell again."), []
        )
    judge, trial = load_check(name), Trial(answer)
    try:
        judge(trial)
    except Mistake as mistake:
        return Verdict("Not yet", mistake.message, trial.inputs + mistake.details)
    except KeyboardInterrupt:
        message = _("Your code was still running when it was stopped. Does a loop never end?")
        return Verdict("Not yet", message, trial.inputs)
    except BaseException as error:  # pytest.fail and sys.exit too
        frames = traceback.extract_tb(error.__traceback__)
        source = getattr(getattr(answer, "__code__", None), "co_filename", None)
        lines = [frame.line for frame in frames if frame.filename == source and frame.line]
        details = [("at", line) for line in lines[-1:]] + trial.inputs
        details += [(_("advice"), trial.advice)] if trial.advice else []
        return Verdict("Not yet", explain(error), details)
    return Verdict("Passed", _("Right in all {count} cases.", count=trial.count), [])


def _is_untouched(answer: Callable[..., Any]) -> bool:
    """True for a body that is only `...`, or that still has `...` in place of a value."""
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(answer))).body[0]
    except (OSError, TypeError, SyntaxError):
        return False
    body = getattr(definition, "body", [])
    if all(
        ast.unparse(line) in ("...", "pass")
        for line in body[bool(inspect.getdoc(answer)) :] or body
    ):
        return True
    return any(
        isinstance(node, ast.Assign | ast.Return | ast.Dict | ast.Yield)
        and any(
            isinstance(child, ast.Constant) and child.value is ...
            for child in ast.iter_child_nodes(node)
        )
        for node in ast.walk(definition)
    )
