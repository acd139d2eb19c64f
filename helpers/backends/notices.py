"""Notices: what a live client tells the learner while they wait for it."""

import sys
from typing import Any

from helpers.display import draw, in_notebook
from helpers.display.cards import Card
from helpers.resources import METADATA_KEY


def notify(text: str) -> None:
    if in_notebook():
        draw([Card("system", text)], {METADATA_KEY: {"notice": text}})
    else:
        print(text, file=sys.stderr, flush=True)


def notice_in(output: dict[str, Any]) -> str | None:
    """The text of a cell's output, if `notify` made it."""
    notice: str | None = output.get("metadata", {}).get(METADATA_KEY, {}).get("notice")
    return notice
