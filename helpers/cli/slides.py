"""Slides from a lesson's own cells and stored outputs: one HTML file that needs no network."""

import hashlib
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import nbformat
from jinja2 import Environment, FileSystemLoader
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbformat import NotebookNode, v4
from pygments.formatters import HtmlFormatter

from helpers.cli import lessons
from helpers.cli.workspace import draft_of
from helpers.language import _, current
from helpers.notebook_html import data_url, plain_text, render_cell

TEMPLATE = Path(__file__).with_name("slides_template")
_HEADING = re.compile(r"#{1,3} +(.*)")
_FENCE_OR_HEADING = re.compile(r"^(```|~~~).*?^\1|^#{1,3} ", re.MULTILINE | re.DOTALL)
_FULL_SLIDE, _FEW_LINES = 27, 6
_PICTURE = re.compile(r'(<img\b[^>]*? src=")([^":]+)(?=")')
_LESSON_LINK = re.compile(r"(?<=\]\()(\d\d_\w+)\.ipynb(?=[)#])")


@dataclass
class Slide:
    section: str  # the heading to repeat, on a slide that has none of its own
    cells: list[NotebookNode] = field(default_factory=list)


def make_slides(chosen: list[Path], folder: Path) -> int:
    """Write a deck for each lesson, and return 0 only if all were written."""
    folder, status = folder.absolute() / lessons.folder(current()), 0
    folder.mkdir(parents=True, exist_ok=True)
    for lesson in chosen:
        deck = folder / f"{lesson.stem}.html"
        if os.path.lexists(deck) and not _is_ours(deck):
            message = _(
                "Kept {file}: this command did not make it, or it has been edited. "
                "Move it, or choose another folder with --output.",
                file=deck,
            )
            print(message, file=sys.stderr)
            status = 1
            continue
        page = render(lesson).encode()
        # A half-written deck would have no seal, and so would never be replaced.
        with draft_of(deck, page + _seal(page)) as draft:
            draft.replace(deck)
        print(_("Wrote {file}", file=deck))
    if not status:
        print(_("Open a file in a browser. Space goes on, and F fills the screen."))
    return status


def render(lesson: Path) -> str:
    try:
        notebook = nbformat.read(lesson, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise lessons.LessonError(_("{file} is damaged. Restore it.", file=lesson)) from error
    slides = split(notebook.cells)
    title = _HEADING.match(slides[0].cells[0].source) if slides else None
    markdown = MarkdownWithMath(IPythonRenderer(escape=False, exclude_anchor_links=True))
    templates = Environment(loader=FileSystemLoader(TEMPLATE), autoescape=True)
    page = templates.get_template("deck.html").render(
        slides=slides,
        render_cell=partial(render_cell, markdown=markdown.render),
        title=title[1] if title else lesson.stem,
        language=current(),
        colours=HtmlFormatter(style="xcode").get_style_defs([".code", ".highlight"]),
        keys=_("Space: go on · ← →: slides · F: full screen"),
        more=_("More below"),
        previous=_("Previous slide"),
        next=_("Next slide"),
    )
    return _PICTURE.sub(lambda tag: tag[1] + data_url(lesson.parent / unquote(tag[2])), page)


def split(cells: list[NotebookNode]) -> list[Slide]:
    """Break at each heading, after the title, and between one example and the next."""
    parts = [part for cell in cells for part in _cut_at_headings(cell)]
    slides: list[Slide] = []
    section = ""
    for cell, following in zip(parts, [*parts[1:], None], strict=False):
        heading = _HEADING.match(cell.source) if cell.cell_type == "markdown" else None
        if heading or not slides or _starts_afresh(cell, following, slides[-1].cells):
            slides.append(Slide("" if heading else section))
        section = heading[1].replace("`", "") if heading else section
        shown = slides[-1].cells
        shown.append(cell)
        if _output_lines(cell) > _FEW_LINES and sum(map(_lines, shown)) > _FULL_SLIDE:
            output = v4.new_code_cell()
            output.outputs, cell.outputs = cell.outputs, []
            slides.append(Slide(section, [output]))
    return slides


def _starts_afresh(
    cell: NotebookNode, following: NotebookNode | None, shown: list[NotebookNode]
) -> bool:
    if {"hint", "solution"} & set(cell.metadata.get("tags", [])):
        return False
    if shown[0].cell_type == "markdown" and shown[0].source.startswith("# "):
        return True
    if not any(each.cell_type == "code" for each in shown):
        return False
    if cell.cell_type == "code" or (following is not None and following.cell_type == "code"):
        return True
    # This prose remarks on the output above it, so it stays there if there is room.
    return sum(map(_lines, [*shown, cell])) > _FULL_SLIDE


def _lines(cell: NotebookNode) -> float:
    """Roughly how tall a cell is, in lines of code."""
    lines = cell.source.splitlines()
    if cell.cell_type == "code":
        return len(lines) + 1 + _output_lines(cell)
    prose = sum(1.3 * (1 + len(line.encode()) // 110) for line in lines if line)
    return float(prose + 12 * cell.source.count("!["))


def _output_lines(cell: NotebookNode) -> float:
    return 1.3 * sum(len(plain_text(each).splitlines()) for each in cell.get("outputs", []))


def _cut_at_headings(cell: NotebookNode) -> Iterator[NotebookNode]:
    if cell.cell_type == "code":
        yield cell
    elif cell.cell_type == "markdown":
        text = _LESSON_LINK.sub(r"\1.html", cell.source)
        cuts = [found.start() for found in _FENCE_OR_HEADING.finditer(text) if not found[1]]
        if "<details" in text:  # A cut would leave half of it unfolded.
            cuts = []
        for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True):
            if part := text[start:end].strip():
                yield v4.new_markdown_cell(part, metadata=dict(cell.metadata))


def _seal(page: bytes) -> bytes:
    return f"<!-- tool-calling-course slides {hashlib.sha256(page).hexdigest()} -->\n".encode()


def _is_ours(deck: Path) -> bool:
    """True only for a deck that is still as this command wrote it."""
    if deck.is_symlink() or not deck.is_file():
        return False
    content = deck.read_bytes()
    return content.endswith(_seal(content[: -len(_seal(b""))]))
