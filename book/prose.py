"""Markdown as HTML, read the way GitHub reads it."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.tasklists import tasklists_plugin

from helpers.notebook_html import render_code

# A browser shows a line break as a space, which Japanese does not put between words.
_BREAK_IN_JAPANESE = re.compile(r"(?<=[、-ヿ一-鿿！-～])\n(?=[、-ヿ一-鿿！-～])")


def _fence(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    return render_code(tokens[index].content, tokens[index].info.strip().partition(" ")[0])


_parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_parser.use(footnote_plugin).use(tasklists_plugin)
_parser.add_render_rule("fence", _fence)
_parser.add_render_rule("code_block", _fence)


def markdown(text: str) -> str:
    pieces = re.split(r"(<pre>.*?</pre>)", _parser.render(text), flags=re.DOTALL)
    pieces[::2] = [_BREAK_IN_JAPANESE.sub("", piece) for piece in pieces[::2]]
    return "".join(pieces)


def slug(heading: str) -> str:
    """GitHub's anchor for a heading, so that one link works there and here."""
    return re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")
