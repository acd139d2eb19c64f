"""One request and its streamed reply, drawn in the log on the way through to `converse`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from types import SimpleNamespace
from typing import Any, Self

from helpers.calling.assembler import StreamAssembler
from helpers.display.cards import Card
from helpers.display.render import to_html
from helpers.language import _
from helpers.widgets.log import Log
from helpers.widgets.raw import RawView

REDRAW = 0.05  # seconds; chunks may come much faster than a browser can draw them


class AsyncRelay:
    """As much of a client as `converse` uses."""

    def __init__(self, create: Callable[..., Awaitable["Exchange"]]) -> None:
        self.chat = SimpleNamespace(completions=SimpleNamespace(create=create))


class Exchange:
    """Stands in for the SDK's stream, and passes on its chunks unchanged."""

    def __init__(self, log: Log, raw: RawView, number: int, speaker: str) -> None:
        self.reply = StreamAssembler()
        self.error: BaseException | None = None
        self._log, self._raw, self._number, self._speaker = log, raw, number, speaker
        self._chunks: list[Any] = []
        self._redraw: asyncio.TimerHandle | None = None

    async def send(self, client: Any, request: dict[str, Any]) -> Self:
        self._log.add(self._raw.request(_("raw request {number}", number=self._number), request))
        try:
            self._stream = await client.chat.completions.create(**request)
        except Exception as error:
            self.error = error
            self._log.add(self._raw.error(_("raw reply {number}", number=self._number), error))
            raise
        return self

    async def __aenter__(self) -> Self:
        self._raw_entry, self._entry = self._log.add(""), self._log.add("")
        return self

    async def __aiter__(self) -> AsyncIterator[Any]:
        async for chunk in self._stream:
            self._chunks.append(chunk)
            self.reply.add(chunk)
            if self._redraw is None:
                self._redraw = asyncio.get_running_loop().call_later(REDRAW, self._draw)
            yield chunk

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.error = error
        if self._redraw:
            self._redraw.cancel()
        title, reason = _("raw reply {number}", number=self._number), self.reply.finish_reason
        ending = f"finish_reason: {reason}" if reason else _("no finish_reason")
        html = self._raw.reply(title, self._chunks, self.reply.message(), ending)
        if isinstance(error, Exception):
            html += self._raw.error(title, error)
        self._raw_entry.value = html
        if error:
            self._draw(_("unfinished, and left out of the history"))
        else:
            self._draw(_("cut short ({ending})", ending=ending) if self.reply.cut_short else "")
        await self._stream.close()

    def _draw(self, remark: str = "") -> None:
        self._redraw = None
        message, cards = self.reply.message(), []
        if thoughts := message.get("reasoning") or message.get("reasoning_content"):
            cards.append(Card("system", "reasoning", text=thoughts))
        text = message["content"] or message.get("refusal") or ""
        note = " · ".join(filter(None, [self._speaker, remark]))
        self._entry.value = to_html([*cards, Card("assistant", "assistant", note, text)])
