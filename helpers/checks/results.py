"""What several checks ask of a tool's result, and of the message that carries it."""

import json
import re
from typing import Any

from helpers.calling.messages import plain, text_of
from helpers.checks.trial import Trial
from helpers.language import _

_PLACEHOLDERS = {"todo", "tbd", "fixme", "x", "xxx", "description", "docstring", "true"}


def parsed(content: Any) -> Any:
    """The value in a result, whether it was sent as JSON or as bare text."""
    try:
        return json.loads(text_of(content))
    except ValueError:
        return content


def require_tool_message(trial: Trial, message: Any, call_id: str) -> str:
    """Return the content of what must be a well-formed answer to this call."""
    message = plain(message)
    trial.returns(message, dict, _("a tool message, which is a dict"))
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


def require_words(trial: Trial, text: object, message: str) -> None:
    """A description or an error must say something: a placeholder tells a model nothing."""
    words = set(re.findall(r"[^\W_]+", str(text or "").lower()))
    trial.require(words - _PLACEHOLDERS, message, got=text)


def require_error(trial: Trial, got: Any, *clues: str) -> str:
    """Return the text of what must be an error result that mentions each clue."""
    trial.require(
        not isinstance(got, dict) or got.get("error") != "",
        _("The error has no text. {advice}", advice=trial.advice),
        got=got,
    )
    trial.require(
        isinstance(got, dict) and got.get("error"),
        _('Return {{"error": ...}}. {advice}', advice=trial.advice),
        got=got,
    )
    text = json.dumps(got, default=str, ensure_ascii=False)
    said = " ".join(str(value) for value in got.values())
    require_words(trial, said, _("Say in words what went wrong, so that the model can act on it."))
    trial.require(all(clue.lower() in text.lower() for clue in clues), got=got)
    return text
