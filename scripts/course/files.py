"""Reading and writing the course's files, byte for byte the same on every system."""

import hashlib
from pathlib import Path

import nbformat
from nbformat import NotebookNode

ROOT = Path(__file__).resolve().parents[2]


class SourceError(Exception):
    """Something that a person writes is missing or malformed. The message says what to do."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"{short(path)}: {problem}")


def short(path: Path) -> str:
    return path.relative_to(ROOT).as_posix()


def read(path: Path) -> NotebookNode:
    try:
        notebook: NotebookNode = nbformat.read(path, as_version=4)
    except ValueError as error:
        raise SourceError(path, str(error)) from error
    return notebook


def as_text(notebook: NotebookNode) -> str:
    return f"{nbformat.writes(notebook)}\n"


def write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
