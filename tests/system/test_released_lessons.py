"""The notebooks that learners already have, with their solutions typed in, on today's code.

scripts/record_release.py makes the files in tests/releases/. Never edit one to make a test pass.
"""

import json
import re

import pytest
from nbformat.v4 import new_code_cell, new_notebook
from support import ROOT

from helpers.cli.rehearse import execute

SAVED_UNDER = "tool_calling_course"  # spelled out, since notebooks that learners saved have it


def released_lessons():
    for release in sorted(ROOT.glob("tests/releases/*.json")):
        for name, code in json.loads(release.read_bytes()).items():
            yield pytest.param(code["en"], id=f"{release.stem}-en-{name}")
            yield pytest.param(code["en"] | code["ja"], id=f"{release.stem}-ja-{name}")


def test_the_first_release_is_there_whole():
    assert sum(lesson.id.startswith("e9eb79f-") for lesson in released_lessons()) == 26


@pytest.mark.parametrize("code", list(released_lessons()))
def test_a_released_lesson_runs_and_its_solutions_pass(code, tmp_path):
    notebook = new_notebook(cells=[new_code_cell(source) for source in code.values()])
    execute(notebook, tmp_path)

    outputs = [output for cell in notebook.cells for output in cell.outputs]
    assert [output for output in outputs if output.output_type == "error"] == []
    verdicts = [output for output in outputs if SAVED_UNDER in output.get("metadata", {})]
    saved = [verdict.metadata[SAVED_UNDER] for verdict in verdicts]
    exercises = re.findall(r"^check\((\w+)\)$", "\n".join(code.values()), re.MULTILINE)
    assert exercises
    assert [(each["exercise"], each["status"]) for each in saved] == [
        (name, "Passed") for name in exercises
    ], "\n".join(verdict.data["text/plain"] for verdict in verdicts)
