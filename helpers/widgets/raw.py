"""The raw view: the body of a request or a reply, folded away. Headers are never shown."""

import json
from typing import Any

from helpers.backends import keys
from helpers.calling.messages import Message, plain
from helpers.display.render import escape, shorten
from helpers.language import _

LONGEST_STRING = 2_000  # characters
MOST_MESSAGES = 20
MOST_CHUNKS = 80


class RawView:
    def __init__(self, key: str) -> None:
        # A key may yet reach a body, if it is pasted into the chat or a tool returns it.
        self._keys = [key, *keys.in_environment()]

    def request(self, title: str, body: dict[str, Any]) -> str:
        messages = body["messages"]
        if (extra := len(messages) - MOST_MESSAGES) > 0:
            body = body | {
                "messages": [_("… {extra:,} earlier messages", extra=extra), *messages[extra:]]
            }
        return _folded(
            f"{title} · {_('messages: {count:,}', count=len(messages))}", [self._json(body, 2)]
        )

    def reply(self, title: str, chunks: list[Any], message: Message, ending: str) -> str:
        summary = f"{title} · {_('chunks: {count:,}', count=len(chunks))} · {ending}"
        whole = json.dumps(message)
        if self._hide_keys(whole) != whole:  # no one chunk would hold the whole of it
            return _folded(summary, [_("The chunks are not shown, because they spell out a key.")])
        if (extra := len(chunks) - MOST_CHUNKS) > 0:
            half = MOST_CHUNKS // 2
            chunks = [*chunks[:half], _("… {extra:,} more chunks", extra=extra), *chunks[-half:]]
        return _folded(summary, [self._json(plain(chunk)) for chunk in chunks])

    def error(self, title: str, error: BaseException) -> str:
        body = getattr(error, "body", None) or str(error)
        return _folded(f"{title} · {type(error).__name__}", [self._json(body, 2)])

    def _json(self, value: Any, indent: int | None = None) -> str:
        return json.dumps(self._tidy(value), indent=indent, ensure_ascii=False, default=str)

    def _tidy(self, value: Any) -> Any:
        """Hide keys, and shorten long strings."""
        if isinstance(value, dict):
            return {self._tidy(name): self._tidy(each) for name, each in value.items()}
        if isinstance(value, list):
            return [self._tidy(each) for each in value]
        if isinstance(value, str):
            return shorten(self._hide_keys(value), LONGEST_STRING)
        return value

    def _hide_keys(self, text: str) -> str:
        return keys.hide(text, [*self._keys, *keys.lookalikes(text)])


def _folded(summary: str, blocks: list[str]) -> str:
    lines = "\n\n".join(blocks).split("\n")
    body = "\n".join(map(escape, lines))
    return (
        f'<details class="course-raw"><summary>{escape(summary)}</summary>'
        f"<pre>{body}</pre></details>"
    )
