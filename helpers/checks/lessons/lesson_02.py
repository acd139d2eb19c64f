import copy
import json
from typing import Any

from helpers.checks.results import parsed, require_tool_message
from helpers.checks.stage import Stage, reply
from helpers.checks.trial import Trial
from helpers.language import _
from helpers.simulator import Call, Reply
from helpers.weather import get_current_weather


def tool_message(trial: Trial) -> None:
    cases: list[tuple[Any, str]] = [
        ({"temperature": 9, "raining": True}, _("Turn the result into JSON with json.dumps.")),
        ([1, None], _("Turn the result into JSON with json.dumps.")),
        (None, _("A tool that returns nothing still needs an answer. In JSON, None is null.")),
        (0, _("Zero is a result like any other.")),
        ({"天気": "晴れ"}, _("Keep the text readable, with ensure_ascii=False.")),
    ]
    for result, advice in cases:
        call = reply(Call("some_tool", id=f"call_{trial.count}")).tool_calls[0]
        trial.case(_("a result that is not a string"), advice, result=result)
        content = require_tool_message(trial, trial.run(call, result), call.id)
        expected = json.dumps(result, ensure_ascii=False)
        trial.require(
            parsed(content) == result and "\\u" not in content, expected=expected, got=content
        )

    for text in ("Done.", ""):
        trial.case(
            _("a result that is a string"),
            _("Send a string as it is, with no second pair of quotes."),
            result=text,
        )
        trial.equal(require_tool_message(trial, trial.run(call, text), call.id), text)


def _require_forced(trial: Trial, request: dict[str, Any]) -> None:
    names = [tool.get("function", {}).get("name") for tool in request.get("tools", [])]
    trial.require("record_trip" in names, _("Offer trip_tool in tools=."), got=names)
    choice = request.get("tool_choice")
    named = {"type": "function", "function": {"name": "record_trip"}}
    trial.require(
        choice == named or (choice == "required" and len(names) == 1),
        _("To force the call, give tool_choice the tool's name in exactly this form."),
        expected=named,
        got=choice,
    )


def extract_trip(trial: Trial) -> None:
    cases = [
        ("Two nights in Porto, please.", {"destination": "Porto", "nights": 2}, None),
        ("金沢に3泊します。", {"destination": "金沢", "nights": 3}, None),
        ("A day trip to Nara.", {"destination": "Nara", "nights": 0}, "Noted."),
    ]
    for text, trip, remark in cases:
        trial.case(_("a sentence about a trip"), text=text)
        # Some models report "stop" for a forced call, so the answer must not rely on the reason.
        stage = Stage([Reply(remark, [Call("record_trip", trip)], "stop")])
        try:
            got = stage.run(trial, text)
        finally:  # the API's own 400 for a bare name does not show the form that it wants
            if stage.requests:
                _require_forced(trial, stage.requests[0])
        trial.require(
            text in json.dumps(stage.requests[0]["messages"], ensure_ascii=False),
            _("Send the text in a message."),
        )
        trial.equal(
            len(stage.requests),
            1,
            _("One request is enough: the arguments are the answer."),
            of=_("the number of requests"),
        )
        trial.equal(got, trip, _("Return the call's arguments, parsed into a dict."))


def ask(trial: Trial) -> None:
    earlier = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Hello!"},
        {"role": "assistant", "content": "Hello."},
    ]
    cases = [
        (_("the model makes one call"), ["Quito"], [], None, None),
        (_("a reply with two calls"), ["Oslo", "那覇"], [], None, None),
        (_("a conversation with earlier messages"), ["Kobe"], earlier, None, None),
        (_("a reply with text beside its call"), ["Lima"], [], "Let me check.", None),
        (_('a call whose finish_reason is "stop"'), ["Oslo"], [], None, "stop"),
    ]
    for description, places, opening, text, reason in cases:
        trial.case(description, _("Append the reply once, then one tool message for each call."))
        calls = [
            Call("get_current_weather", {"location": place}, f"call_{n}")
            for n, place in enumerate(places)
        ]
        stage = Stage([Reply(text, calls, reason), "Here is the weather."])
        messages = [*opening, {"role": "user", "content": f"Weather in {' and '.join(places)}?"}]
        before = copy.deepcopy(messages)
        got = stage.run(trial, messages)
        first = stage.requests[0]
        trial.require(
            first.get("tools") and "functions" not in first,
            _("Send `tools=` in place of `functions=`."),
        )
        trial.equal(
            len(stage.requests),
            2,
            _("Whenever message.tool_calls has calls, send their results in one more request."),
            of=_("the number of requests"),
        )
        sent = stage.requests[1]["messages"]
        trial.require(
            all(message in sent for message in before),
            _("Begin the second request with all of the `messages` that your function is given."),
            got=sent,
        )
        trial.require(
            not any("function_call" in message for message in sent),
            _("Use to_dict(). model_dump() adds fields that Groq refuses."),
        )
        trial.equal(
            {message["tool_call_id"]: parsed(message["content"]) for message in stage.results()},
            {
                call.id: get_current_weather(place)
                for call, place in zip(calls, places, strict=True)
            },
            _("Answer each call with what the function returned for it, as JSON."),
        )
        trial.equal(got, "Here is the weather.", _("Return the text of the second reply."))
        trial.equal(messages, before, _("You changed the caller's list. Build a new one."))

    trial.case(
        _("the model makes no call"), _("When tool_calls is None, the first reply is the answer.")
    )
    stage = Stage(["You're welcome."])
    got = stage.run(trial, [{"role": "user", "content": "Thanks!"}])
    trial.equal(len(stage.requests), 1, of=_("the number of requests"))
    trial.equal(got, "You're welcome.")
