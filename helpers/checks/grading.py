"""From an answer to a verdict, with feedback that names the first thing to mend."""

import inspect
import traceback
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from helpers.checks import slips
from helpers.checks.blanks import blank_left, is_untouched
from helpers.checks.lessons import exercises, load_check
from helpers.checks.mistake import Mistake
from helpers.checks.trial import Trial
from helpers.language import _


class Verdict(NamedTuple):
    status: Literal["Passed", "Not started", "Not yet"]
    message: str
    details: list[tuple[str, str]]


def grade(answer: Callable[..., Any]) -> Verdict:
    if not callable(answer):
        message = _("Give check the function itself: no brackets after its name.")
        return Verdict("Not yet", message, [])
    name = getattr(answer, "__name__", "")
    if name not in exercises():
        message = _("No exercise is called {name}. Keep the name that it came with.", name=name)
        return Verdict("Not yet", message, [])
    if is_untouched(answer, exercises()[name]):
        message = _("Replace ... with your code, then run this cell again.")
        return Verdict("Not started", message, [])

    with slips.never_awaited() as forgotten:
        verdict = _judge(load_check(name), Trial(answer))
    if verdict.status == "Passed":
        return verdict
    # Either of these explains more than whatever went wrong because of it.
    causes = []
    if blank := blank_left(answer):
        causes.append(_("One `...` is still waiting for your code: `{code}`", code=blank))
    if forgotten and not any(label == "at" for label, _text in verdict.details):
        causes.append(
            _(
                "`{name}` was called, but nothing waited for it. Is an `await` missing?",
                name=forgotten[0],
            )
        )
    return verdict._replace(message="\n".join([*causes, verdict.message]))


def _judge(check: Callable[[Trial], None], trial: Trial) -> Verdict:
    try:
        check(trial)
    except BaseException as error:  # pytest.fail and sys.exit too
        verdict = _on_failure(error, trial)
        # Let go of the answer's variables: they may be large, or a coroutine that never ran.
        for each in [error, *trial.raised]:
            traceback.clear_frames(each.__traceback__)
        return verdict
    return Verdict("Passed", _("Right in all {count} cases.", count=trial.count), [])


def _on_failure(error: BaseException, trial: Trial) -> Verdict:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, KeyboardInterrupt):
        message = _("Your code was still running when it was stopped. Does a loop never end?")
        return Verdict("Not yet", message, trial.inputs)

    caught = [each for each in trial.raised if each is not error]
    hidden = next(filter(slips.is_slip, caught), None)
    if hidden and not slips.tip_for(error):
        message = _("An `except` hid this: {summary}", summary=slips.summary(hidden))
        details = _place(hidden, trial) + trial.inputs
        return Verdict("Not yet", f"{message}\n{slips.tip_for(hidden)}", details)
    if isinstance(error, Mistake):
        # These may have been caught on purpose, so they are only mentioned.
        doubtful = [each for each in caught if isinstance(each, AttributeError | ImportError)]
        rows = [(_("caught"), slips.summary(each)) for each in doubtful[:1]]
        return Verdict("Not yet", error.message, trial.inputs + error.details + rows)

    details = _place(error, trial) + trial.inputs
    if trial.advice and not slips.is_slip(error):  # the advice is about the case, not the slip
        details.append((_("advice"), trial.advice))
    return Verdict("Not yet", slips.explain(error), details)


def _place(error: BaseException, trial: Trial) -> list[tuple[str, str]]:
    """The row that quotes the answer's line, if the error passed through one."""
    code = getattr(inspect.unwrap(trial.answer), "__code__", None)
    frames = traceback.extract_tb(error.__traceback__)
    lines = [each.line for each in frames if code and each.filename == code.co_filename]
    return [("at", line) for line in lines[-1:] if line]
