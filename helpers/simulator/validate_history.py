"""Refuses the histories that the real APIs refuse. The odd spellings are the servers' own."""

from typing import Any

from helpers.calling.messages import Json
from helpers.simulator.errors import Refusal, expect, expect_one_of, wrong_type
from helpers.simulator.validate_tools import check_name

_GROQ_KEYS = {
    "system": {"name"},
    "assistant": {"name", "reasoning", "tool_calls", "function_call"},
    "user": {"name"},
    "function": {"name", "tool_call_id"},
    "tool": {"name", "tool_call_id"},
    "developer": {"name"},
}
_ROLES = tuple(_GROQ_KEYS)
_PARTS = ("text", "image_url", "input_audio", "refusal", "audio", "file")


def check_history(messages: Any, provider: str) -> None:
    for position, message in enumerate(expect(messages, list, "messages")):
        _check_message(expect(message, dict, f"messages[{position}]"), position, provider)
    _check_pairing(messages, provider)


def _check_message(message: Json, position: int, provider: str) -> None:
    path, role = f"messages[{position}]", message.get("role")
    expect_one_of(role, _ROLES, f"{path}.role")
    if provider == "groq":
        for key in message:
            if key not in ("role", "content") and key not in _GROQ_KEYS[message["role"]]:
                where = f"'messages.{position}'"
                raise Refusal(
                    f"{where} : for 'role:{role}' the following must be satisfied"
                    f"[({where} : property '{key}' is unsupported)]"
                )
    if needed := {"function": "name", "tool": "tool_call_id"}.get(message["role"]):
        if message.get(needed) is None:
            raise Refusal(
                f"Missing parameter '{needed}': "
                f"messages with role '{role}' must have a '{needed}'.",
                f"messages.[{position}].{needed}",
            )
        expect(message[needed], str, f"{path}.{needed}")

    functions = {}
    if role == "assistant" and message.get("tool_calls") is not None:
        for number, call in enumerate(expect(message["tool_calls"], list, f"{path}.tool_calls")):
            at = f"{path}.tool_calls[{number}]"
            expect(expect(call, dict, at).get("id"), str, f"{at}.id")
            expect_one_of(call.get("type"), ("function", "custom"), f"{at}.type")
            if call["type"] == "function":
                functions[f"{at}.function"] = call.get("function")
    if role == "assistant" and message.get("function_call") is not None:
        functions[f"{path}.function_call"] = message["function_call"]
    for at, function in functions.items():
        check_name(expect(function, dict, at).get("name"), f"{at}.name")
        expect(function.get("arguments"), str, f"{at}.arguments")

    content = message.get("content")
    if content is None:
        has_calls = functions or (role == "assistant" and message.get("tool_calls"))
        if not has_calls and role != "function":
            text = "Invalid value for 'content': expected a string, got null."
            raise Refusal(text, f"messages.[{position}].content")
    else:
        check_parts(content, f"{path}.content", _PARTS if role != "tool" else ("text",))


def check_parts(content: object, path: str, kinds: tuple[str, ...]) -> None:
    """Content is a string, or a list of parts of these kinds."""
    if isinstance(content, str):
        return
    if not isinstance(content, list | None):
        raise wrong_type(content, "one of a string or array of objects", path)
    for number, part in enumerate(expect(content, list, path)):
        at = f"{path}[{number}]"
        expect_one_of(expect(part, dict, at).get("type"), kinds, f"{at}.type")
        if part["type"].endswith("text"):
            expect(part.get("text"), str, f"{at}.text")


def _check_pairing(messages: list[Json], provider: str) -> None:
    """Straight after a message with calls comes one result for each call, in any order."""
    answers: dict[str, int | None] = {}  # the open calls' ids, and where each was answered
    for position, message in enumerate(messages):
        if message["role"] == "tool":
            _record_answer(answers, message["tool_call_id"], position)
        elif message["role"] == "function" and provider == "groq":
            answers = {}  # Groq has been recorded taking this as the answer to a tool call
        else:
            _check_all_answered(answers, f"messages.[{position}].role")
            calls = message.get("tool_calls") if message["role"] == "assistant" else None
            answers = {call["id"]: None for call in calls or []}
    _check_all_answered(answers, "messages")


def _record_answer(answers: dict[str, int | None], call_id: str, position: int) -> None:
    if not answers:
        raise Refusal(
            "Invalid parameter: messages with role 'tool' must be a response to a preceeding "
            "message with 'tool_calls'.",
            f"messages.[{position}].role",
        )
    param = f"messages.[{position}].tool_call_id"
    if call_id not in answers:
        raise Refusal(
            f"Invalid parameter: 'tool_call_id' of '{call_id}' not found in 'tool_calls' of "
            "previous message.",
            param,
        )
    if answers[call_id] is not None:
        raise Refusal(
            f"Invalid parameter: Duplicate value for 'tool_call_id' of '{call_id}', in "
            f"messages[{answers[call_id]}] and messages[{position}].",
            param,
        )
    answers[call_id] = position


def _check_all_answered(answers: dict[str, int | None], param: str) -> None:
    if missing := [call_id for call_id, position in answers.items() if position is None]:
        raise Refusal(
            "An assistant message with 'tool_calls' must be followed by tool messages responding "
            "to each 'tool_call_id'. The following tool_call_ids did not have response messages: "
            + ", ".join(missing),
            param,
        )
