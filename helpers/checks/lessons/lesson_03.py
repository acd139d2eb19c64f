import contextlib
import itertools
import json
from typing import Any

from helpers.checks.results import parsed, require_error, require_tool_message
from helpers.checks.stage import Stage, reply
from helpers.checks.trial import Trial
from helpers.language import _
from helpers.simulator import Call, Line, Reply
from helpers.weather import get_time


def answer_all(trial: Trial) -> None:
    table: dict[str, Any] = {
        "double": lambda n: {"value": 2 * n},
        "negate": lambda n: -n,
    }
    cases = [
        (_("a reply that calls two different tools"), [("double", 4), ("negate", 7)], None, ""),
        (
            _("a reply that calls one tool three times"),
            [("double", 1), ("double", 2), ("double", 3)],
            None,
            _("Calls can share a name, so a name cannot tell results apart."),
        ),
        (
            _("the very same call again"),
            [("double", 6), ("double", 6)],
            None,
            _("Only their ids tell these calls apart."),
        ),
        (_("a reply with text beside its call"), [("double", 5)], "Let me check.", ""),
        (_("a tool that returns 0"), [("negate", 0)], None, _("Zero is a result like any other.")),
        (
            _("a reply with no call"),
            [],
            "Hello!",
            _("With no call, message.tool_calls is None. Return an empty list."),
        ),
    ]
    for description, wanted, text, advice in cases:
        calls = [
            Call(name, {"n": n}, f"call_{number}") for number, (name, n) in enumerate(wanted, 1)
        ]
        trial.case(description, advice, calls=[f"{name}(n={n})" for name, n in wanted])
        results = trial.run(reply(Reply(text, calls)), table)
        trial.returns(results, list, _("a list of tool messages"))
        trial.require(
            len(results) == len(calls), _("Return one tool message for each call."), got=results
        )
        for result, call, (name, n) in zip(results, calls, wanted, strict=True):
            trial.equal(parsed(require_tool_message(trial, result, str(call.id))), table[name](n))


def run_safely(trial: Trial) -> None:
    ran = []

    def divide(top: int = 1, bottom: int = 1) -> float:
        ran.append("divide")
        if top < 0:
            raise ValueError("top must not be negative")
        return top / bottom

    def look_up(place: str) -> None:
        failure = {"database": RuntimeError, "table": KeyError, "network": OSError}[place]
        raise failure("Could not log in with the password swordfish")

    def run(description: str, name: str, arguments: str, advice: str) -> Any:
        ran.clear()
        trial.case(description, advice, name=name, arguments=arguments)
        call = reply(Call(name, arguments)).tool_calls[0]
        got = trial.run(call, {"divide": divide, "look_up": look_up})
        try:
            json.dumps(got)
        except TypeError:
            remedy = _(
                "The loop cannot send that as JSON. Turn an exception into text with str(error)."
            )
            trial.fail(remedy, got=got)
        return got

    for arguments, quotient in [('{"top": 6, "bottom": 3}', 2), ('{"top": 0}', 0)]:
        got = run(_("a good call"), "divide", arguments, _("Return what the tool returned."))
        trial.equal(got, quotient)
    for empty in ("", "null"):
        got = run(_("no arguments"), "divide", empty, _("Treat this as {}, and run the tool."))
        trial.equal(got, 1)
    advice = _('Only a text that is "null" as a whole means no arguments.')
    trial.case(_("null as one argument"), advice, name="pair", arguments='{"left": null}')
    call = reply(Call("pair", '{"left": null}')).tool_calls[0]
    trial.equal(trial.run(call, {"pair": lambda left: [left, 1]}), [None, 1])

    got = run(_("an unknown tool"), "multiply", "{}", _("List the tools that exist."))
    require_error(trial, got, "divide")

    for description, arguments in [
        (_("cut-off JSON"), '{"top": 6, "bottom": 3'),
        (_("a list, not an object"), "[6, 3]"),
        (_("a number, not an object"), "0"),
    ]:
        got = run(description, "divide", arguments, _("Arguments must be one whole JSON object."))
        trial.require(not ran, _("The tool ran on arguments that the model did not send."), got=got)
        require_error(trial, got)

    advice = _("Pass on the text of a TypeError or ValueError, which says what to correct.")
    for description, arguments, clue in [
        (_("an unknown parameter"), '{"left": 6}', "left"),
        (_("a value that the tool refuses"), '{"top": -6}', "negative"),
    ]:
        got = run(description, "divide", arguments, advice)
        require_error(trial, got, clue)

    advice = _("Catch any other exception too, and keep its text out: it may hold a secret.")
    require_error(trial, run(_("a tool that raises"), "divide", '{"bottom": 0}', advice))
    for place in ("database", "table", "network"):
        arguments = json.dumps({"place": place})
        got = run(_("an exception that quotes a password"), "look_up", arguments, advice)
        trial.require("swordfish" not in require_error(trial, got), got=got)


def run_on_a_budget(trial: Trial) -> None:
    ran = []

    def run_call(call: Any) -> Any:
        ran.append(call.id)
        return get_time(**json.loads(call.function.arguments))

    places = ["Oslo", "Lima", "Kobe", "Cairo", "Perth"]
    calls = [Call("get_time", {"location": place}, f"call_{place}") for place in places]
    question = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "What time is it around the world?"},
    ]
    cases: list[tuple[str, list[Line], int, int]] = [
        (_("two calls, then an answer"), [calls[:2]], 3, 2),
        (_("three calls in one reply"), [calls[:3]], 2, 3),
        (_("two calls, then three more"), [calls[:2], calls[2:]], 3, 5),
        (_("a reply with text beside its call"), [Reply("Let me check.", calls[:1])], 3, 1),
        (_('a call whose finish_reason is "stop"'), [Reply(None, calls[:1], "stop")], 3, 1),
        (_("a budget of zero"), [calls[:1]], 0, 1),
    ]
    for description, script, max_calls, made in cases:
        trial.case(
            description,
            _("Every call needs a tool message, even one that you do not run."),
            max_calls=max_calls,
        )
        ran.clear()
        stage = Stage([*script, "Done."])
        messages = list(question)
        history = stage.run(trial, messages, run_call, max_calls)
        trial.equal(messages, question, _("You changed the caller's list. Build a new one."))
        for request in stage.requests:
            sent = request["messages"]
            spent = sum(message["role"] == "tool" for message in sent)
            trial.require(
                request.get("tools") or spent >= max_calls,
                _("Offer tools=tools in each request, or a real model has nothing to call."),
            )
            trial.require(
                all(message in sent for message in question),
                _("Send the whole history in each request."),
                got=sent,
            )
        results = [parsed(message["content"]) for message in stage.results()]
        trial.equal(
            len(results),
            made,
            _("Go on until the model answers, and give every call a result."),
            of=_("the number of tool messages"),
        )
        for number, (place, result) in enumerate(zip(places, results, strict=False), 1):
            if number <= max_calls:
                trial.equal(
                    result,
                    get_time(place),
                    _("Call {number} is within the budget, so run it.", number=number),
                )
            else:
                trial.require(
                    result and result != get_time(place),
                    _(
                        "Call {number} is over the budget, which counts across all steps. "
                        "Answer it with an error.",
                        number=number,
                    ),
                    got=result,
                )
        allowed = [call.id for call in calls[: min(made, max_calls)]]
        trial.equal(
            ran,
            allowed,
            _("Run only the calls within the budget, each once, with run_call."),
            of=_("the calls that ran"),
        )
        trial.returns(history, list, _("the history"))
        trial.equal(
            len(history),
            len(stage.requests[-1]["messages"]) + 1,
            _("The history ends with the model's answer."),
            of=_("the number of messages"),
        )

    trial.case(_("a model that never stops calling"), max_calls=2)
    with contextlib.suppress(RuntimeError):  # raising at the step limit is as good as returning
        Stage(itertools.repeat(Call("get_time", {"location": "Oslo"}))).run(
            trial, list(question), run_call, 2
        )
