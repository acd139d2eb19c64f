"""A lesson's stored outputs, and the record of which code they came from."""

import json
import os
import subprocess
import sys
from pathlib import Path

from nbformat import NotebookNode

from course.files import ROOT, SourceError, digest, read
from helpers.cli import lessons
from helpers.cli.rehearse import execute
from helpers.widgets import WIDGET_VIEW


def code_fingerprint(notebook: NotebookNode) -> str:
    code = [(cell.id, cell.source) for cell in notebook.cells if cell.cell_type == "code"]
    return digest(json.dumps(code))


def are_stale(notebook: NotebookNode) -> bool:
    ran: str | None = notebook.metadata.get("last_run", {}).get("code")
    return ran != code_fingerprint(notebook)


def refresh(notebook: NotebookNode, folder: Path) -> None:
    """Run the notebook on the simulator, and keep of its outputs what every run repeats."""
    os.environ["COURSE_BACKEND"] = "simulator"
    execute(notebook, folder)
    for cell in notebook.cells:
        # How a stream of prints is split into outputs depends on timing.
        merged: list[NotebookNode] = []
        for output in cell.get("outputs", []):
            # A widget dies with its kernel. Without the reference, its fallback shows.
            output.get("data", {}).pop(WIDGET_VIEW, None)
            if merged and output.get("name") and output.name == merged[-1].get("name"):
                merged[-1].text += output.text
            else:
                merged.append(output)
        if merged:
            cell.outputs = merged
    notebook.metadata.pop("widgets", None)
    notebook.metadata.language_info = {"name": "python"}
    notebook.metadata.last_run = {"code": code_fingerprint(notebook)}


def measure_usage(lesson: Path) -> dict[str, int]:
    """The requests and tokens of one Run All, counted on the tests' stand-in for Groq."""
    command = [sys.executable, str(ROOT / "tests" / "live_run.py"), str(lesson)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise SourceError(lesson, f"it failed on the stand-in for Groq:\n{done.stderr}")
    usage: dict[str, int] = json.loads(done.stdout)
    return usage


def stored_usage(lesson: Path) -> dict[str, int]:
    english = lessons.in_language(lesson, "en")
    usage: dict[str, int] = read(english).metadata.last_run.usage
    return usage
