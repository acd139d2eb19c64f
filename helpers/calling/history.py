"""Calls that have no result yet.

A server refuses a history in which a call has no result, as you saw in lesson 02. Yet a turn that
waits for a person is just such a history. So it needs no other state: its last calls are open.
"""

from collections.abc import Iterable
from typing import Any

from helpers.calling.messages import Json, Message, error_message, made_up_id, plain, read_call
from helpers.language import _


def read_history(messages: Iterable[Any]) -> list[Message]:
    """The messages as a new list of dicts. Calls that the user has talked past get an error."""
    history: list[Message] = []
    for message in map(plain, messages):
        if message.get("role") != "tool" and open_calls(history):
            why = _("The user wrote again while it waited for approval.")
            history = with_results(history, [not_run(call, why) for call in open_calls(history)])
        history.append(message)
    return history


def open_calls(history: list[Message]) -> list[Json]:
    """The calls at the end of the history that have no result."""
    calls, results = _last_calls_and_results(history)
    answered = {result.get("tool_call_id") for result in results}
    return [call for call in calls if call.get("id") not in answered]


def not_run(call: Json, why: str) -> Message:
    parts = read_call(call)
    return error_message(parts.id, _("{name} was not run. {why}", name=parts.name, why=why))


def with_results(history: list[Message], new: list[Message]) -> list[Message]:
    """A new history with these results too, in the order of their calls.

    An approved call's result comes late, and some servers match results to calls by position.
    """
    if not new:
        return list(history)
    calls, old = _last_calls_and_results(history)
    position = {call.get("id"): number for number, call in enumerate(calls)}
    results = sorted(old + new, key=lambda result: position.get(result.get("tool_call_id"), 0))
    return history[: len(history) - len(old)] + results


def unused_id(call_id: str, history: list[Message]) -> str:
    """This id, or a new one if an earlier call had it.

    Some servers use one id again and again. A late click on an old call's Approve button would then
    approve a new call that nobody had seen.
    """
    used = {message.get("tool_call_id") for message in history}
    while call_id in used:
        call_id = made_up_id()
    return call_id


def _last_calls_and_results(history: list[Message]) -> tuple[list[Json], list[Message]]:
    """The tool messages that end the history, and the calls of the message before them."""
    start = len(history)
    while start > 0 and history[start - 1].get("role") == "tool":
        start -= 1
    calls = history[start - 1].get("tool_calls") if start > 0 else None
    return [plain(call) for call in calls or []], history[start:]
