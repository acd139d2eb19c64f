"""The playground's scrolling log. An entry is sent to the browser alone, never the whole log."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

import ipywidgets

from helpers.display.cards import Card
from helpers.display.render import escape, to_html
from helpers.widgets.parts import button, column, row

DOUBLE_CLICK = 0.6  # seconds


class Log:
    def __init__(self) -> None:
        # Each entry would otherwise bring a layout and a style, which are widgets too.
        self._shared = {"layout": ipywidgets.Layout(), "style": ipywidgets.HTML().style}
        self._entries = column("course-entries")
        self._prompt = row("course-buttons").add_class("course-prompt")
        self._folded = 0  # the number of entries that each hold a whole turn
        self._last_click = 0.0
        self.widget = column("course-log", column("course-page", self._entries, self._prompt))

    def add(self, html: str) -> Any:
        """Append an entry, and return it so that its `value` can be changed."""
        entry = ipywidgets.HTML(html, **self._shared)
        self._entries.children += (entry,)
        return entry

    def add_cards(self, *cards: Card) -> None:
        self.add(to_html(list(cards)))

    def add_result(self, card: Card) -> None:
        """A long result scrolls in a box of its own."""
        self.add(f'<div class="course-result">{to_html([card])}</div>')

    def add_note(self, text: str) -> None:
        self.add(f'<div class="course-note">{escape(text)}</div>')

    def fold(self) -> None:
        """Merge the last turn into one entry, so that a long chat needs few widgets."""
        self.widget.remove_class("course-fresh")
        if turn := self._entries.children[self._folded :]:
            turn[0].value = "".join(entry.value for entry in turn)
            self._folded += 1
            self._keep(self._folded)

    def clear(self) -> None:
        self.widget.add_class("course-fresh")
        self.withdraw()
        self._folded = 0
        self._keep(0)

    def offer(self, question: str, answers: dict[str, str], act: Callable[[str], object]) -> None:
        """Show buttons (label: style) below the log. The first click calls `act(label)`."""

        def click(label: str) -> None:
            if text in self._prompt.children:  # or else this question is over
                self._last_click = time.monotonic()
                self.withdraw()
                act(label)

        def enable() -> None:
            for each in buttons:
                each.disabled = False

        def make(label: str) -> Any:
            return button(label, lambda: click(label), answers[label])

        text = ipywidgets.HTML(f"<b>{escape(question)}</b>", **self._shared)
        buttons = [make(label) for label in answers]
        # These may appear under the pointer halfway through a double click on the last question.
        if (wait := self._last_click + DOUBLE_CLICK - time.monotonic()) > 0:
            for each in buttons:
                each.disabled = True
            asyncio.get_running_loop().call_later(wait, enable)
        self._prompt.children = (*buttons, text)

    async def ask(self, question: str, answers: dict[str, str]) -> str:
        """Like `offer`, but wait for the click and return its label."""
        clicks: asyncio.Queue[str] = asyncio.Queue()
        self.offer(question, answers, clicks.put_nowait)
        try:
            return await clicks.get()
        finally:
            self.withdraw()

    def withdraw(self) -> None:
        self._prompt.children = ()

    def _keep(self, count: int) -> None:
        entries = self._entries.children
        self._entries.children = entries[:count]
        for entry in entries[count:]:
            entry.close()
