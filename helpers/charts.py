"""A bar chart and a progress bar, with no plotting library and the same output on every run."""

import html
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeVar

from helpers.display import output
from helpers.language import _

Item = TypeVar("Item")

WIDTH = 20  # characters in a full bar of text

# As in `display`: inline styles, and the theme's own text colour, to suit light and dark alike.
_FRAME = "max-width:40em;line-height:1.45;margin-top:10px"
_GRID = "display:grid;grid-template-columns:fit-content(40%) 1fr auto;gap:4px 10px"
_TRACK = "background-color:rgba(135,140,150,0.18);align-self:center"
_BAR = "background-color:rgb(47,129,247);height:1.1em"


class _Row(NamedTuple):
    label: str
    share: float
    figure: str


def bar_chart(
    values: Mapping[str, float], title: str = "", *, full: float | None = None, spec: str = ",g"
) -> None:
    """Draw one bar for each label: as HTML in a notebook, and as plain text elsewhere.

    full: the value that fills a bar. By default it is the largest one.
    spec: how to write the values, as for `format`. ".0%" gives percentages.
    """
    rows = _measure(values, full, spec)
    output(_to_html(rows, title), _to_text(rows, title))


def progress(items: Iterable[Item]) -> Iterator[Item]:
    """Yield each item, and print a row of dots that grows as the work on them is done."""
    # It only ever appends. Redrawing a line would make the stored output depend on timing.
    waiting = list(items)
    drawn = 0
    if not waiting:
        print(_("Nothing to do."), end="")
    try:
        for done, item in enumerate(waiting, 1):
            yield item
            if done == 1:  # not before, since a first request may print a label of its own
                print(_("Working through {count:,} items ", count=len(waiting)), end="")
            due = done * WIDTH // len(waiting)
            print("." * (due - drawn), end="", flush=True)
            drawn = due
    finally:
        print(_(" done") if drawn == WIDTH else "", flush=True)


def _measure(values: Mapping[str, float], full: float | None, spec: str) -> list[_Row]:
    if not isinstance(values, Mapping):
        raise TypeError(_('bar_chart takes a dict of labels and numbers, such as {"right": 9}.'))
    for label, value in values.items():
        if not _is_length(value):
            raise ValueError(
                _(
                    "The bar {label!r} needs a number of 0 or more, not {value!r}.",
                    label=label,
                    value=value,
                )
            )
    if full is None:
        full = max(values.values(), default=0) or 1
    if not (_is_length(full) and full):
        raise ValueError(_("full must be a number above 0, not {full!r}.", full=full))
    return [
        _Row(str(label), min(value / full, 1), _write(value, spec))
        for label, value in values.items()
    ]


def _is_length(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value < math.inf


def _write(value: float, spec: str) -> str:
    if spec == ",g" and value >= 100_000:  # "g" would soon turn to exponents
        return f"{value:,.0f}"
    return format(value, spec)


def _to_text(rows: list[_Row], title: str) -> str:
    # Labels come last, so that wide characters cannot push the bars out of line.
    room = max((len(row.figure) for row in rows), default=0)
    lines = [
        f"{'█' * round(r.share * WIDTH):·<{WIDTH}} {r.figure:>{room}}  {r.label}" for r in rows
    ]
    bars = "\n".join(lines) or _("(no values)")
    return f"{title}\n{bars}" if title else bars


def _to_html(rows: list[_Row], title: str) -> str:
    cells = "".join(
        f'<div style="overflow-wrap:anywhere">{html.escape(row.label)}</div>'
        f'<div style="{_TRACK}"><div style="{_BAR};width:{row.share:.1%}"></div></div>'
        f'<div style="text-align:right;align-self:center">{html.escape(row.figure)}</div>'
        for row in rows
    )
    cells = cells or _("(no values)")
    heading = f"<b>{html.escape(title)}</b>" if title else ""
    # The classes stop MathJax from reading the text between two prices as a formula.
    return (
        f'<div class="mathjax_ignore tex2jax_ignore" style="{_FRAME}">'
        f'{heading}<div style="{_GRID};margin:6px 0">{cells}</div></div>'
    )
