"""Messages as plain data, and as a provider will accept them back."""

import itertools
import json
import re
import reprlib
from typing import Any

Json = dict[str, Any]
Message = Json

_serial_numbers = itertools.count(1)


def plain(value: Any) -> Any:
    """An SDK object as a dict of the fields that were sent; anything else as it is."""
    if not isinstance(value, dict) and hasattr(value, "model_dump"):
        return value.model_dump(exclude_unset=True, warnings=False)
    return value


def as_text(value: Any) -> str:
    """Arguments are JSON text, though some servers send the object itself or nothing."""
    if isinstance(value, str):
        return value
    return "" if value is None else as_json(value)


def as_json(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, default=str)
    except (RecursionError, TypeError, ValueError):  # too deep, circular, or with odd keys
        return reprlib.repr(value)


def text_of(content: Any) -> str:
    """The text in a message's content, which may be a list of parts."""
    if isinstance(content, list) and all(
        isinstance(part, dict) and "type" in part for part in content
    ):
        return "".join(as_text(part.get("text")) for part in content)
    return as_text(content)


def error_details(error: BaseException) -> dict[str, Any]:
    """An API error's message, code and so on. openai unwraps the body, and groq does not."""
    body = getattr(error, "body", None)
    details = body.get("error", body) if isinstance(body, dict) else None
    return details if isinstance(details, dict) else {}


def encodable(text: str) -> str:
    """Rejoin an emoji that a stream split in two. Half of one cannot be sent as UTF-8."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text, parse_constant=int), dict)  # int refuses NaN
    except (ValueError, RecursionError):
        return False


def made_up_id() -> str:
    return f"call_made_up_{next(_serial_numbers)}"


def sendable(message: Message) -> Message:
    """The message with any call that a server would refuse in a history put right.

    OpenAI refuses a name such as `multi_tool_use.parallel`. Local servers parse the arguments of
    earlier calls, and fail on broken JSON. The call's result tells the model what it really sent.
    """
    if "tool_calls" not in message:
        return message
    calls = []
    for call in message["tool_calls"]:
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        function = {
            "name": re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64] or "unnamed",
            "arguments": arguments if is_json_object(arguments) else "{}",
        }
        calls.append(call | {"function": function})
    return message | {"tool_calls": calls}
