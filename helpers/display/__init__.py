"""`show`: `cards` reads anything into cards, and `render` turns cards into HTML or text."""

import sys
from typing import Any

from helpers.display.cards import Card, read
from helpers.display.render import to_html, to_text
from helpers.language import _

MOST_CARDS = 4_000


def show(*things: Any) -> None:
    """Display messages, replies, calls, chunks, tool schemas or an error: SDK objects or dicts."""
    draw(read(*things))


def draw(cards: list[Card], metadata: dict[str, Any] | None = None) -> None:
    if len(cards) > MOST_CARDS:
        half = MOST_CARDS // 2
        gap = Card(
            "system", "…", text=_("{count:,} entries are not shown", count=len(cards) - MOST_CARDS)
        )
        cards = [*cards[:half], gap, *cards[-half:]]
    output(to_html(cards), to_text(cards), metadata)


def output(as_html: str, as_text: str, metadata: dict[str, Any] | None = None) -> None:
    """Display both forms in a notebook, and print the text elsewhere."""
    if in_notebook():
        from IPython.display import display

        display({"text/html": as_html, "text/plain": as_text}, metadata=metadata, raw=True)
    else:
        print(as_text)


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return bool(ipython and ipython.get_ipython())
