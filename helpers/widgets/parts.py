"""What the two widgets share."""

import asyncio
import contextlib
import logging
import traceback
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import ipywidgets
from IPython.core.getipython import get_ipython
from IPython.display import display

from helpers.calling import toolbox
from helpers.display.cards import Card
from helpers.display.render import to_html, to_text
from helpers.language import _
from helpers.widgets import WIDGET_VIEW


def present(build: Callable[[], Any], fallback: list[Card]) -> None:
    """Display the widget that `build` makes, and cards for wherever a widget cannot run."""
    if not hasattr(get_ipython(), "kernel"):
        print(to_text(fallback))
        return
    css = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
    style = ipywidgets.HTML(f"<style>{css}</style>", layout={"display": "none"})
    widget = column("course-widget", style, build())
    view = {"model_id": widget.model_id, "version_major": 2, "version_minor": 0}
    bundle = {WIDGET_VIEW: view, "text/html": to_html(fallback), "text/plain": to_text(fallback)}
    display(bundle, raw=True)


# Each task has its own value of this, so two busy widgets do not get each other's tracebacks.
_show_traceback: ContextVar[Callable[[Card], object] | None] = ContextVar("show", default=None)


@contextlib.contextmanager
def tracebacks_to(show: Callable[[Card], object]) -> Iterator[None]:
    """Draw a failed tool's traceback in the widget. In the log, nobody would see it."""
    toolbox.logger.addFilter(_divert)
    before = _show_traceback.set(show)
    try:
        yield
    finally:
        _show_traceback.reset(before)


def _divert(record: logging.LogRecord) -> bool:
    """Say whether the record should still go to the log."""
    show = _show_traceback.get()
    if show is None or not record.exc_info:
        return True
    text = "".join(traceback.format_exception(*record.exc_info)).rstrip()
    show(Card("error", _("traceback"), _("for you, and not sent to the model"), text))
    return False


def button(label: str, action: Callable[[], object], style: str = "") -> Any:
    """A click may arrive on another thread, so `action` is handed to the notebook's own loop."""
    loop = asyncio.get_running_loop()
    widget = ipywidgets.Button(description=label, button_style=style)
    widget.on_click(lambda clicked: loop.call_soon_threadsafe(action))
    return widget


def row(css_class: str, *children: Any) -> Any:
    return ipywidgets.HBox(children).add_class(css_class)


def column(css_class: str, *children: Any) -> Any:
    return ipywidgets.VBox(children).add_class(css_class)
