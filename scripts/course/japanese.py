"""Keep the Japanese edition in step: carry the code over, and notice prose that has changed."""

import io
import json
import re
import tokenize
from collections.abc import Iterator
from pathlib import Path

from nbformat import NotebookNode

from course.facts import Facts, facts_file, read_facts, read_lesson
from course.files import ROOT, SourceError, as_text, digest, read, write
from course.listings import without_listings
from helpers.cli import lessons

CODE_BLOCK = re.compile(r"(?<=```python\n).*?(?=```)", re.DOTALL)
PAGE_STAMP = re.compile(r"<!-- translated from (\S+) (\w*) -->")
FACTS_STAMP = re.compile(r"^translated_from *=.*", re.MULTILINE)


def pages() -> list[Path]:
    return sorted([*ROOT.glob("*.ja.md"), *ROOT.glob("docs/ja/*.md")])


def fingerprint(markdown: str) -> str:
    """Of the prose alone, since code and listings reach the Japanese without a translator."""
    return digest(CODE_BLOCK.sub("", without_listings(markdown)))


def facts_fingerprint(facts: Facts) -> str:
    return digest(json.dumps(facts.en.model_dump(), sort_keys=True))


def swap_strings(code: str, phrases: dict[str, str], used: set[str]) -> str:
    """Replace each plain string literal whose text, as it is typed, is in the table."""
    lines = code.splitlines(keepends=True)
    starts = [sum(map(len, lines[:number])) for number in range(len(lines) + 1)]
    depth, found = 0, []
    for token in tokenize.generate_tokens(io.StringIO(code).readline):
        # From Python 3.12, the strings inside an f-string are tokens too.
        depth += {"FSTRING_START": 1, "FSTRING_END": -1}.get(tokenize.tok_name[token.type], 0)
        if token.type == tokenize.STRING and not depth and token.string[0] in "'\"":
            found.append(token)
    for token in reversed(found):
        quote = token.string[:3] if token.string[:3] in ('"""', "'''") else token.string[0]
        if (text := token.string[len(quote) : -len(quote)]) in phrases:
            used.add(text)
            start, end = (starts[row - 1] + column for row, column in (token.start, token.end))
            code = code[:start] + quote + phrases[text] + quote + code[end:]
    return code


def carried_over(lesson: Path, used: set[str]) -> NotebookNode:
    """The English lesson with Japanese strings in its code, and the Japanese prose and outputs.

    The phrases that it needs are added to `used`.
    """
    notebook, target = read(lesson), lessons.in_language(lesson, "ja")
    phrases = {"en": "ja"} | read_facts(lesson).ja.phrases
    japanese = read(target if target.exists() else lesson)
    notebook.metadata.last_run = japanese.metadata.get("last_run", {}) if target.exists() else {}
    twins = {(cell.id, cell.cell_type): cell for cell in japanese.cells}
    for cell in notebook.cells:
        twin = twins.get((cell.id, cell.cell_type), cell)
        if cell.cell_type == "code":
            cell.source = swap_strings(cell.source, phrases, used)
            cell.outputs, cell.execution_count = twin.outputs, twin.execution_count
        elif cell.cell_type == "markdown":
            blocks = [swap_strings(each, phrases, used) for each in CODE_BLOCK.findall(cell.source)]
            prose = CODE_BLOCK.split(twin.source)
            if len(prose) != len(blocks) + 1:
                raise SourceError(target, f"cell {cell.id} needs {len(blocks)} Python blocks")
            cell.source = "".join(map("".join, zip(prose, [*blocks, ""], strict=True)))
            cell.metadata.translated_from = twin.metadata.get("translated_from", "")
    return notebook


def lesson_problems(lesson: Path) -> Iterator[str]:
    """What a translator has still to do."""
    used: set[str] = set()
    for english, cell in zip(read(lesson).cells, carried_over(lesson, used).cells, strict=True):
        is_prose = cell.cell_type == "markdown"
        if is_prose and cell.metadata.translated_from != fingerprint(english.source):
            yield f"cell {cell.id} is new or has changed: translate it, then accept the lesson"
    facts, file = read_facts(lesson), facts_file(lesson).name
    if facts.ja.translated_from != facts_fingerprint(facts):
        yield f"[en] in {file} is new or has changed: translate it, then accept the lesson"
    for phrase in sorted(facts.ja.phrases.keys() - used):
        yield f"the phrase {json.dumps(phrase)} in {file} is no longer in the English code"
    twin = lessons.in_language(lesson, "ja")
    if read_lesson(lesson, "en").minutes != read_lesson(twin, "ja").minutes:
        yield "the two editions open with different minutes"


def page_problems(page: Path) -> Iterator[str]:
    text = page.read_text("utf-8")
    if not (stamp := PAGE_STAMP.search(text)):
        yield "it must name its source: <!-- translated from docs/NAME.md 0 -->"
    elif stamp[2] != fingerprint((ROOT / stamp[1]).read_text("utf-8")):
        yield f"{stamp[1]} has changed: translate the change, then accept the page"
    elif CODE_BLOCK.findall(text) != CODE_BLOCK.findall((ROOT / stamp[1]).read_text("utf-8")):
        yield f"its Python blocks must be those of {stamp[1]}"


def accept_page(page: Path) -> None:
    def restamp(stamp: re.Match[str]) -> str:
        english = (ROOT / stamp[1]).read_text("utf-8")
        return f"<!-- translated from {stamp[1]} {fingerprint(english)} -->"

    write(page, PAGE_STAMP.sub(restamp, page.read_text("utf-8")))


def accept_lesson(lesson: Path) -> None:
    """Record that the Japanese is up to date, except where it is still a copy of the English."""
    notebook = carried_over(lesson, set())
    for english, cell in zip(read(lesson).cells, notebook.cells, strict=True):
        if cell.cell_type == "markdown" and fingerprint(cell.source) != fingerprint(english.source):
            cell.metadata.translated_from = fingerprint(english.source)
    write(lessons.in_language(lesson, "ja"), as_text(notebook))
    stamp = f'translated_from = "{facts_fingerprint(read_facts(lesson))}"'
    write(facts_file(lesson), FACTS_STAMP.sub(stamp, facts_file(lesson).read_text("utf-8")))
