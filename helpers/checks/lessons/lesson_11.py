import math
from collections.abc import Callable
from typing import Any

from openai.types import CompletionUsage

from helpers.backends.settings import SIMULATOR
from helpers.checks.mistake import Mistake
from helpers.checks.trial import Trial
from helpers.language import _, later

# Each bug that the learner's test must catch: what the loop does, and how to catch it.
_BUGS = {
    "first only": (
        later("a loop that answers only the first call of a reply"),
        later("Script a reply with several calls: a list inside the script."),
    ),
    "same result": (
        later("a loop that gives every call of a reply the first one's result"),
        later(
            "Give the calls different arguments, "
            "and compare each result with what its tool returns."
        ),
    ),
    "swapped": (
        later("a loop that puts a reply's results under each other's ids"),
        later("Check that each result is the one for its tool_call_id."),
    ),
    "one round": (
        later("a loop that stops at the second reply, even if it has a call"),
        later("Script another call after the first reply, and check that its result is there."),
    ),
    "in place": (
        later("a loop that appends to the caller's list"),
        later("Keep messages in a variable, and look at it after the loop has run."),
    ),
}


def _loop(bug: str | None, runs: list[object]) -> Callable[..., list[Any]]:
    """The lesson's `agent`, with one of the bugs or with none."""

    def agent(client: Any, model: str, messages: list[Any], toolbox: Any) -> list[Any]:
        if model != SIMULATOR:
            raise Mistake(_("A test must not use your live model. Pass connect a script."))
        runs.append(messages)
        history = messages if bug == "in place" else list(messages)
        for step in range(5):
            response = client.chat.completions.create(
                model=model, messages=history, tools=toolbox.schemas
            )
            message = response.choices[0].message
            history.append(message.to_dict())
            if not message.tool_calls or (bug == "one round" and step == 1):
                return history
            calls = message.tool_calls[:1] if bug == "first only" else message.tool_calls
            results = [toolbox.run(call) for call in calls]
            contents = [result["content"] for result in results]
            if bug == "same result":
                contents = [contents[0] for _call in calls]
            elif bug == "swapped":
                contents.reverse()
            history += [r | {"content": text} for r, text in zip(results, contents, strict=True)]
        raise RuntimeError("No answer after 5 steps.")

    return agent


def test_promises(trial: Trial) -> None:
    runs: list[object] = []
    trial.case(
        _("a sound loop"),
        _(
            "This loop keeps its promises, so your test must pass on it. "
            "Give it a scripted client, "
            "and read a result's content with json.loads."
        ),
    )
    trial.run(_loop(None, runs))
    trial.require(runs, _("Your test never ran the loop. Call the `agent` that it is given."))
    for bug, (description, advice) in _BUGS.items():
        trial.case(_(description))
        message = _("Your test passed on a broken loop. {advice}", advice=_(advice))
        trial.require_failure(_loop(bug, runs), message)


def _close(got: object, expected: float | None) -> bool:
    if expected is None:
        return got is None
    return isinstance(got, int | float) and math.isclose(got, expected, abs_tol=1e-9)


def mistake_rates(trial: Trial) -> None:
    time, forecast = "get_time", "get_forecast"
    right, wrong_tool, missed = (time, time), (time, forecast), (time, None)
    quiet, needless = (None, None), (None, time)
    own_cases = _("Divide each count by the number of cases of its own kind.")
    no_cases = _("A share of no cases is None.")
    cases: list[tuple[str, list[Any], float | None, float | None, str]] = [
        (_("no mistakes"), [right, quiet], 0, 0, _("With cases but no mistakes, a share is 0.")),
        (_("both mistakes"), [right, needless, missed, right, quiet, right], 0.5, 0.25, own_cases),
        (
            _("a wrong tool"),
            [wrong_tool, missed, quiet],
            0,
            0.5,
            _("A wrong tool is not a missed call."),
        ),
        (_("only cases that want a tool"), [right, missed], None, 0.5, no_cases),
        (_("only cases that want no call"), [needless], 1, None, no_cases),
        (_("no results"), [], None, None, no_cases),
    ]
    for description, pairs, too_eager, too_shy, advice in cases:
        trial.case(description, advice, results=[{"tool": a, "called": b} for a, b in pairs])
        results = [
            {"tool": tool, "called": called}
            | dict.fromkeys(["right_tool", "right_call"], tool == called)
            for tool, called in pairs
        ]
        got = trial.run(results)
        trial.returns(got, dict, _('a dict with the keys "needless" and "missed"'))
        expected = {"needless": too_eager, "missed": too_shy}
        trial.require(
            got.keys() >= expected.keys(), _('Use the keys "needless" and "missed".'), got=got
        )
        trial.require(
            all(_close(got[key], share) for key, share in expected.items()),
            expected=expected,
            got=got,
        )


def cost_of(trial: Trial) -> None:
    def usage(sent: int, written: int, details: dict[str, int | None] | None) -> dict[str, Any]:
        counts = {"prompt_tokens": sent, "completion_tokens": written}
        return counts | {"total_tokens": sent + written, "prompt_tokens_details": details}

    fresh = usage(100_000, 10_000, {"cached_tokens": 0})
    cached = usage(100_000, 10_000, {"cached_tokens": 60_000})
    prices = {"input": 2.0, "cached": 0.5, "output": 10.0}
    cases = [
        (
            _("nothing cached"),
            [fresh],
            0.3,
            _("Input and output have their own prices, per million."),
        ),
        (
            _("a prompt that is partly cached"),
            [cached],
            0.21,
            _("Charge cached tokens at the cached price, and only the rest at the input price."),
        ),
        (_("no details"), [usage(50_000, 0, None)], 0.1, _("prompt_tokens_details can be None.")),
        (
            _("details with no count"),
            [usage(50_000, 0, {"cached_tokens": None})],
            0.1,
            _("cached_tokens can be None."),
        ),
        (
            _("three requests"),
            [fresh, cached, usage(50_000, 0, None)],
            0.61,
            _("Add up every request, each with its own count of cached tokens."),
        ),
    ]
    for description, usages, expected, advice in cases:
        trial.case(description, advice, usages=usages, prices=prices)
        given = [CompletionUsage(**each) for each in usages]
        got = trial.run(given, dict(prices))
        trial.require(
            given == [CompletionUsage(**each) for each in usages],
            _("Leave the usages unchanged, or the next bill for them will be wrong."),
        )
        trial.require(_close(got, expected), expected=expected, got=got)
