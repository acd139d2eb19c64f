"""A lesson as HTML, with its stored outputs, and as a file to download. Nothing is run."""

import html
import json
import posixpath
import re
from collections.abc import Callable

from book import prose, repository
from helpers.notebook_html import data_url, has_static_form, render_cell

_IMAGE = re.compile(r"!\[([^\]]*)\]\(([^)\s]+)\)")


def to_html(path: str, warn: Callable[[str], None]) -> str:
    sections = []
    for cell in json.loads(repository.read(path))["cells"]:
        if not all(map(has_static_form, cell.get("outputs", []))):
            warn(f"cell {cell['id']} has an output with no static form")
        body = render_cell(cell, prose.markdown)
        # Both editions have the same cell ids, which lets the switch keep the reader's place.
        classes = " ".join(["cell", *cell["metadata"].get("tags", [])])
        sections.append(f'<div class="{classes}" id="cell-{cell["id"]}">{body}</div>')
    return "\n".join(sections)


def standalone(path: str) -> bytes:
    """The notebook with its pictures inside it, since it is downloaded without their folder."""

    def embed(image: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), image[2]))
        if target not in repository.files():
            return image[0]  # the page's own link check reports it
        # As HTML, because some Markdown readers refuse a data address that holds SVG.
        return f'<img alt="{html.escape(image[1])}" src="{data_url(repository.ROOT / target)}">'

    notebook = json.loads(repository.read(path))
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "markdown" and _IMAGE.search(source):
            cell["source"] = _IMAGE.sub(embed, source).splitlines(keepends=True)
    return (json.dumps(notebook, ensure_ascii=False, indent=1) + "\n").encode()
