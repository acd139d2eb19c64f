"""What several checks ask of a tool's result, and of the message that carries it."""

import json
from typing import Any

from helpers.calling.messages import plain, text_of
from helpers.checks.trial import Trial
from helpers.language import _


def parsed(content: Any) -> Any:
    """The value in a result, whether it was sent as JSON or as bare text."""
    try:
        return json.loads(text_of(content))
    except ValueError:
        return content


def require_tool_message(trial: Trial, message: Any, call_id: str) -> str:
    """Return the content of what must be a well-formed answer to this call."""
    trial.returns(message := plain(message), dict, _("a tool message, which is a dict"))
    trial.require(message.get("role") == "tool", _('The role of a result is "tool".'), got=message)
    trial.require(
        message.get("tool_call_id") == call_id,
        _("The tool_call_id must be the id of the call that this message answers."),
        expected=call_id,
        got=message.get("tool_call_id"),
    )
    content = message.get("content")
    trial.require(
        isinstance(content, str), _("The content must be a string: use json.dumps."), got=content
    )
    return str(content)


def require_error(trial: Trial, got: Any, *clues: str) -> None:
    trial.require(
        isinstance(got, dict) and got.get("error"),
        _('Return {{"error": ...}}. {advice}', advice=trial.advice),
        got=got,
    )
    text = json.dumps(got, default=str, ensure_ascii=False).lower()
    trial.require(all(clue.lower() in text for clue in clues), got=got)
