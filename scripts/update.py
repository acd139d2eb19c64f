"""Bring everything that is derived from the lessons up to date, and say what is left to translate.

That is the stored outputs, the Japanese code, the diagrams, and the tables and links that list
lessons. A lesson is run only if its code has changed.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from course import diagram, facts, japanese, listings, outputs
from course.files import ROOT, SourceError, as_text, read, short, write
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from helpers.cli import lessons
from helpers.language import LANGUAGES

FILES_OF_A_LESSON = (
    "notebooks/ja/[0-9]*.ipynb",
    "notebooks/**/images/round-trip-*.svg",
    "data/lessons/*.toml",
)


def generated() -> Iterator[tuple[Path, str]]:
    """Each file that lists or draws lessons, with the text that it should have."""
    for language in LANGUAGES:
        edition = facts.edition(language)
        yield from listings.pages(edition)
        yield from listings.notebooks(edition)
        for lesson in edition:
            yield diagram.path_for(lesson.path), diagram.draw(lesson)


def holds(path: Path, text: str) -> bool:
    return path.exists() and path.read_text("utf-8") == text


def store(path: Path, text: str) -> None:
    if not holds(path, text):
        write(path, text)
        print(f"Wrote {short(path)}")


def run(notebook: NotebookNode, path: Path) -> None:
    print(f"Running {short(path)}", flush=True)
    try:
        outputs.refresh(notebook, path.parent)
    except CellExecutionError as error:
        raise SourceError(path, str(error)) from error


def update_lesson(lesson: Path, forced: bool) -> None:
    facts.read_lesson(lesson, "en")  # so that a slip is reported before anything is run
    english = read(lesson)
    if forced or outputs.are_stale(english):
        run(english, lesson)
        english.metadata.last_run.usage = outputs.measure_usage(lesson)
        store(lesson, as_text(english))
    twin, path = japanese.carried_over(lesson, set()), lessons.in_language(lesson, "ja")
    if forced or outputs.are_stale(twin):
        run(twin, path)
    store(path, as_text(twin))


def refuse_leftovers() -> None:
    """A renamed or removed lesson leaves files behind. Its author decides what to keep."""
    english = lessons.find_all("en")
    twins = [lessons.in_language(lesson, "ja") for lesson in english]
    diagrams = [diagram.path_for(lesson) for lesson in [*english, *twins]]
    expected = {*twins, *diagrams, *map(facts.facts_file, english)}
    for pattern in FILES_OF_A_LESSON:
        if leftovers := set(ROOT.glob(pattern)) - expected:
            raise SourceError(min(leftovers), "it belongs to no lesson: rename or delete it")


def update(forced: list[Path]) -> None:
    refuse_leftovers()
    for lesson in lessons.find_all("en"):
        update_lesson(lesson, lesson in forced)
    for path, text in generated():
        store(path, text)


def stale_files() -> list[Path]:
    """What `update` would change. Nothing is run or written."""
    stale = []
    for lesson in lessons.find_all("en"):
        twin, path = japanese.carried_over(lesson, set()), lessons.in_language(lesson, "ja")
        if outputs.are_stale(read(lesson)):
            stale.append(lesson)
        if outputs.are_stale(twin) or not holds(path, as_text(twin)):
            stale.append(path)
    # The rest is made from the notebooks, so it can be judged only when they are current.
    return stale or [path for path, text in generated() if not holds(path, text)]


def problems() -> list[str]:
    refuse_leftovers()
    if stale := stale_files():
        return [f"{short(path)}: it is out of date: run scripts/update.py" for path in stale]
    found = []
    for lesson in lessons.find_all("en"):
        found += [f"{short(lesson)}: {problem}" for problem in japanese.lesson_problems(lesson)]
    for page in japanese.pages():
        found += [f"{short(page)}: {problem}" for problem in japanese.page_problems(page)]
    return found


def accept(name: str) -> None:
    if not name.endswith(".md"):
        japanese.accept_lesson(lessons.find(name, "en"))
    elif Path(name).resolve() in japanese.pages():
        japanese.accept_page(Path(name))
    else:
        sys.exit(f"{name} is not a Japanese page, such as README.ja.md or docs/ja/going-live.md.")


def forget_own_settings() -> None:
    """A maintainer's model, language or tracing must not reach what is stored."""
    for name in list(os.environ):
        if (
            name.upper().startswith(("COURSE_", "LANGSMITH_", "LANGCHAIN_"))
            and name != "COURSE_CACHE"
        ):
            del os.environ[name]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--run", nargs="*", metavar="NN", help="run these lessons, or all, even if unchanged"
    )
    mode.add_argument(
        "--accept",
        nargs="+",
        default=[],
        metavar="NAME",
        help="record that the Japanese of these lessons or pages is up to date",
    )
    mode.add_argument("--check", action="store_true", help="only report what is out of date")
    options = parser.parse_args()

    forget_own_settings()
    forced = []
    if options.run is not None:
        forced = [lessons.find(name, "en") for name in options.run] or lessons.find_all("en")
    for name in options.accept:
        accept(name)
    if not options.check:
        update(forced)
    if left := problems():
        sys.exit("\n".join(left))
    print("Everything is up to date.")


if __name__ == "__main__":
    try:
        main()
    except (SourceError, lessons.LessonError) as error:
        sys.exit(str(error))
