"""How a check says that an answer is wrong, and how it quotes a value."""

import reprlib
from typing import Any

LONGEST = 600  # characters of a value in feedback


class Mistake(BaseException):
    """Not an Exception, so that neither a learner's `except` nor an SDK's retries can hide it."""

    def __init__(self, message: str, **details: object) -> None:
        self.message = message
        self.details = [(name, brief(value)) for name, value in details.items()]


def _as_written(value: Any) -> str:
    """Like `repr`, less the fields that an SDK object was not sent. It must not pass for a dict."""
    if isinstance(value, list):
        return f"[{', '.join(map(_as_written, value[:LONGEST]))}]"
    if sent := getattr(value, "model_fields_set", None):
        fields = [f"{name}={_as_written(each)}" for name, each in value if name in sent]
        return f"{type(value).__name__}({', '.join(fields)})"
    return repr(value)


def brief(value: object) -> str:
    try:
        text = _as_written(value)
    except RecursionError:  # such as a list that holds itself
        text = reprlib.repr(value)
    return text if len(text) <= LONGEST else f"{text[:LONGEST]}…"
