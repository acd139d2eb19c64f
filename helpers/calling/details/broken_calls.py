"""Keeping a model's broken call from spoiling every later request."""

import json
import re

from helpers.calling.messages import Message


def sendable(message: Message) -> Message:
    """The message with any call that a server would refuse in a history put right.

    OpenAI refuses a name such as `multi_tool_use.parallel`. Local servers parse the arguments of
    earlier calls, and fail on broken JSON. Only the history's copy changes. The Toolbox gets the
    original, and its error tells the model what it really sent.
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


def is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text, parse_constant=_refuse_constant), dict)
    except (ValueError, RecursionError):
        return False


def _refuse_constant(name: str) -> None:
    """Python's parser takes NaN and Infinity, which JSON does not have."""
    raise ValueError(name)
