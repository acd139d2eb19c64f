"""A notebook's cells and stored outputs as HTML, for the slides and the web book. Nothing is run.

The book is built without the course's packages, so this imports only Pygments. Each caller brings
the Markdown reader that it has.
"""

import base64
import html
import mimetypes
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

Json = dict[str, Any]  # Its texts may be strings or, as in the file, lists of lines.
Markdown = Callable[[str], str]

_RICH_KINDS = ("text/html", "text/markdown", "image/svg+xml", "image/png", "image/jpeg")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def render_cell(cell: Json, markdown: Markdown) -> str:
    source = "".join(cell["source"])
    if cell["cell_type"] == "markdown":
        return markdown(source)
    body = render_code(source, "python") if source else ""
    if outputs := "".join(_render_output(each, markdown) for each in cell.get("outputs", [])):
        body += f'<div class="output">{outputs}</div>'
    return body


def render_code(text: str, language: str) -> str:
    try:
        lexer = get_lexer_by_name(language)
    except ClassNotFound:
        body = html.escape(text)
    else:
        body = highlight(text, lexer, HtmlFormatter(nowrap=True))
    return f'<div class="code"><pre><code>{body.rstrip()}</code></pre></div>\n'


def _render_output(output: Json, markdown: Markdown) -> str:
    kind = _richest_kind(output)
    if kind is None:
        return f"<pre>{html.escape(plain_text(output).rstrip())}</pre>"
    content = "".join(output["data"][kind])
    if kind == "text/markdown":
        return markdown(content)
    if kind in ("image/png", "image/jpeg"):
        return f'<img alt="" src="data:{kind};base64,{content}">'
    return content


def _richest_kind(output: Json) -> str | None:
    return next((kind for kind in _RICH_KINDS if kind in output.get("data", {})), None)


def plain_text(output: Json) -> str:
    if output["output_type"] == "stream":
        text = "".join(output["text"])
    elif output["output_type"] == "error":
        text = "\n".join(output["traceback"])
    else:
        text = "".join(output["data"].get("text/plain", ""))
    return _TERMINAL_COLOUR.sub("", text)


def has_static_form(output: Json) -> bool:
    """False for a live widget and the like, whose plain text is only its repr."""
    is_only_text = "data" not in output or list(output["data"]) == ["text/plain"]
    return is_only_text or _richest_kind(output) is not None


def data_url(picture: Path) -> str:
    kind = mimetypes.guess_type(picture)[0]
    return f"data:{kind};base64,{base64.b64encode(picture.read_bytes()).decode()}"
