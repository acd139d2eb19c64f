"""Read a conversation as turns: a message and the calls that followed it."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..request import Message, Result
from .lexicon import pattern

READ = 10_000  # of a long message, only this many characters at either end are read


class Exchange(NamedTuple):
    name: str
    arguments: Any
    result: Any

    @property
    def error(self) -> Any:
        if isinstance(self.result, str) and pattern("error").match(self.result):
            return self.result
        return self.result.get("error") if isinstance(self.result, dict) else None


class Turn(NamedTuple):
    text: str
    exchanges: list[Exchange]


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def read_turns(history: Sequence[Message | Result]) -> list[Turn]:
    """One turn for each user message, after an empty one for whatever came before."""
    turns = [Turn("", [])]
    for entry in history:
        text = entry.text
        if isinstance(entry, Result):
            arguments = _parse(entry.call.arguments_text or "{}")
            result = {"error": text} if entry.is_error else _parse(text)
            turns[-1].exchanges.append(Exchange(entry.call.name, arguments, result))
        elif entry.role == "user":
            turns.append(Turn(text[:READ] + text[max(READ, len(text) - READ) :], []))
    return turns


def fields(data: Any, key: str, depth: int = 0) -> list[tuple[str, Any]]:
    """The first keys and plain values in some JSON, the shallowest first."""
    if not isinstance(data, dict | list):
        return [(key, data)] if data is not None and len(str(data)) < 200 else []
    items = list(data.items())[:40] if isinstance(data, dict) else [(key, x) for x in data[:1]]
    items.sort(key=lambda item: isinstance(item[1], dict | list))
    return [pair for k, v in items if depth < 4 for pair in fields(v, k, depth + 1)][:80]
