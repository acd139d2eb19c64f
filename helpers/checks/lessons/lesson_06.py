import copy
from typing import Any

import groq
import httpx

from helpers.backends.connect import simulate
from helpers.calling.assembler import StreamAssembler
from helpers.calling.messages import Message
from helpers.checks.results import parsed, require_error, require_tool_message
from helpers.checks.stage import Stage
from helpers.checks.trial import Trial
from helpers.language import _
from helpers.simulator import Fault, Reply, Simulator


def _says(role: str, text: str) -> Message:
    return {"role": role, "content": text}


def _asks(*ids: str) -> Message:
    function = {"name": "get_time", "arguments": "{}"}
    calls = [{"id": each, "type": "function", "function": dict(function)} for each in ids]
    return {"role": "assistant", "tool_calls": calls}


def _result(call_id: str) -> Message:
    return {"role": "tool", "tool_call_id": call_id, "content": "12:00"}


def _outline(messages: list[Message]) -> list[str]:
    """Each message in a word or two, so that a whole history fits in the feedback."""
    lines = []
    for message in messages:
        ids = [call["id"] for call in message.get("tool_calls") or []]
        label = f"call {', '.join(ids)}" if ids else message.get("content")
        if message.get("tool_call_id"):
            label = f"result {message['tool_call_id']}"
        lines.append(f"{message.get('role')}: {label}")
    return lines


def _rewrite(trial: Trial, messages: list[Message], *arguments: Any) -> list[Message]:
    """Run an answer that must make a new history out of this one."""
    given = copy.deepcopy(messages)
    got = trial.run(given, *arguments)
    trial.returns(got, list, _("a list of messages"))
    trial.require(
        all(isinstance(each, dict) for each in got), _("Return one flat list of dicts."), got=got
    )
    trial.require(
        given == messages, _("Build a new list, and leave the one you are given as it is.")
    )
    return list(got)


def trim_history(trial: Trial) -> None:
    system = _says("system", "Be brief.")
    first = [_says("user", "Q1"), _says("assistant", "A1")]
    second = [_says("user", "Q2"), _asks("a", "b"), _result("a"), _result("b")]
    second.append(_says("assistant", "A2"))
    third = [_says("user", "Q3"), _asks("c"), _result("c")]
    chat = [system, *first, *second, *third]
    whole_turns = _(
        "After the prompt, start at a user's message, and keep at most `limit` messages."
    )
    as_many = _("Keep every turn that fits. The system prompt does not count, and appears once.")
    last = _("Always keep the last turn, whole.")
    for description, limit, kept, advice in [
        (_("a cut between a call and its results"), 6, third, whole_turns),
        (_("a cut between a question and its call"), 7, third, whole_turns),
        (_("two turns that fit exactly"), 8, second + third, as_many),
        (_("a history that fits as it is"), 50, chat[1:], as_many),
        (_("a last turn that is over the limit"), 2, third, last),
        (_("a limit of 0"), 0, third, last),
    ]:
        trial.case(description, advice, messages=_outline(chat), limit=limit)
        got = _rewrite(trial, chat, limit)
        trial.require(got[:1] == [system], _("Keep the system prompt first."), got=_outline(got))
        if all(message in chat for message in got) and len(got) <= limit:
            gap = _("Keep the latest messages, in order. Stop at the first turn that does not fit.")
            trial.require(got[1:] == chat[len(chat) - len(got) + 1 :], gap, got=_outline(got))
        trial.equal(_outline(got), _outline([system, *kept]))
        trial.equal(got[1:], kept, _("Keep the messages themselves unchanged."))


def close_open_calls(trial: Trial) -> None:
    question, later = _says("user", "Q1"), _says("user", "Q2")
    answer = _says("assistant", "A1") | {"tool_calls": None}
    chatty, empty = _asks("a") | {"content": "Let me look."}, _result("a") | {"content": ""}
    for description, messages, missing in [
        (_("a call at the very end"), [question, _asks("a")], ["a"]),
        (_("a call, and then the user again"), [question, _asks("a"), later], ["a"]),
        (
            _("three calls, one answered"),
            [question, _asks("a", "b", "c"), _result("b")],
            ["a", "c"],
        ),
        (_("gaps in two turns"), [question, _asks("a"), later, _asks("b")], ["a", "b"]),
        (_("text and a call in one message"), [question, chatty], ["a"]),
        (_("a result that is an empty string"), [question, _asks("a"), empty], []),
        (_("a sound history"), [question, _asks("a"), _result("a"), answer], []),
    ]:
        trial.case(
            description,
            _(
                "A result goes straight after the message that holds its call. "
                "A message's tool_calls may be absent or None."
            ),
            messages=_outline(messages),
        )
        got = _rewrite(trial, messages)
        added = [message for message in got if message not in messages]
        trial.require(
            [message for message in got if message in messages] == messages,
            _("Keep every message that was there, once, unchanged and in order."),
            got=_outline(got),
        )
        trial.equal(
            sorted(str(message.get("tool_call_id")) for message in added),
            missing,
            _("Add one result for each call that has none, and for no other."),
        )
        for message in added:
            content = parsed(require_tool_message(trial, message, message["tool_call_id"]))
            trial.require(
                isinstance(content, dict) and content.get("error"),
                _('Send JSON with an "error" key, or the model may think that the call succeeded.'),
                got=message,
            )
            require_error(trial, content)
        Stage(["Accepted."]).client.chat.completions.create(model="simulator", messages=got)


def arrived_whole(trial: Trial) -> None:
    whole, nested = '{"location": "Kobe"}', '{"stay": {"nights": 2}'
    parses = _("Arguments that parse are whole, however the reply ended.")
    no_arguments = _("In a reply that ended naturally, this is a call with no arguments.")
    never_came = _("The reply was cut short, so these arguments may never have arrived.")
    broken = _("JSON that does not parse is not whole, whatever finish_reason says.")
    for arguments, finish_reason, expected, advice in [
        (whole, "tool_calls", True, parses),
        ("", "tool_calls", True, no_arguments),
        ("", "stop", True, no_arguments),
        ("null", "tool_calls", True, parses),
        ("{}", "tool_calls", True, parses),
        ("", None, False, never_came),
        ("", "length", False, never_came),
        ('{"location": "Ko', "tool_calls", False, broken),
        (nested, "length", False, broken),
        (whole, None, True, parses),
        ("null", "length", True, parses),
    ]:
        trial.case(
            _("the second call of a streamed reply"),
            advice,
            arguments=arguments,
            finish_reason=finish_reason,
        )
        pieces = [
            {
                "index": index,
                "id": f"call_{index}",
                "function": {"name": "look_up", "arguments": text},
            }
            for index, text in enumerate([whole, arguments])
        ]
        assembler = StreamAssembler()
        assembler.add(
            {"choices": [{"delta": {"tool_calls": pieces}, "finish_reason": finish_reason}]}
        )
        got = trial.run(assembler.message()["tool_calls"][1], assembler)
        trial.returns(got, bool, _("True or False"))
        trial.equal(got, expected)


def _groq_error(line: Fault | Reply, stream: bool, messages: list[Message]) -> Any:
    """The exception that the groq SDK raises for this line of a script."""
    client: Any = simulate(groq.Groq, Simulator("groq", [line])).with_options(max_retries=0)
    try:
        list(client.chat.completions.create(model="simulator", messages=messages, stream=stream))
    except groq.APIError as error:
        return error
    raise AssertionError("The request was meant to fail.")


def triage(trial: Trial) -> None:
    question = [_says("user", "Q1")]

    def fault(kind: int | str, stream: bool = False) -> Any:
        return _groq_error(Fault(kind), stream, question)

    limited, page = fault(429), "<html>502 Bad Gateway</html>"
    request = limited.request
    gateway = groq.InternalServerError(
        page, response=httpx.Response(502, request=request), body=page
    )
    orphaned = _groq_error(Reply("Unused."), False, [*question, _result("a")])
    server = _(
        "A status of 500 or more is the server's trouble, and may pass. It may have no code."
    )
    mid_stream = _('In mid-stream there is no status_code, and the body has no outer "error" key.')
    no_reply = _("A groq.APIConnectionError has no status and no body, and may pass.")
    cases: list[tuple[str, Any, str, str]] = [
        ("429", limited, "wait", _("A 429 passes with time.")),
        (
            "413",
            fault(413),
            "shrink",
            _("A 413 has the same code as a 429. Tell them apart by status."),
        ),
        ("500", fault(500), "wait", server),
        ("503", fault(503), "wait", server),
        (
            "tool_use_failed",
            fault("tool_use_failed"),
            "retry",
            _('The code is in error.body["error"].'),
        ),
        (_("tool_use_failed in mid-stream"), fault("tool_use_failed", True), "retry", mid_stream),
        (
            _("another error in mid-stream"),
            groq.APIError("Refused", request, body={"message": "Refused", "code": "other"}),
            "fix",
            _("It has no status_code, and None cannot be compared with 500."),
        ),
        ("401", fault(401), "fix", _("A wrong key stays wrong.")),
        (
            _("400 for an orphaned result"),
            orphaned,
            "fix",
            _("This 400 has no code, and the same request would be refused again."),
        ),
        (
            _("502 from a gateway"),
            gateway,
            "wait",
            _("This body is text, not a dict. Any status of 500 or more may pass."),
        ),
        (_("a time-out"), groq.APITimeoutError(request), "wait", no_reply),
        (_("a failed connection"), groq.APIConnectionError(request=request), "wait", no_reply),
    ]
    for description, error, expected, advice in cases:
        trial.case(description, advice, body=error.body)
        trial.equal(trial.run(error), expected)
