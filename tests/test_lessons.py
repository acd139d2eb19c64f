"""The notebooks as files, and on a backend that is not the simulator."""

import json
import re

import nbformat
import pytest
from course.facts import read_facts
from course.outputs import stored_usage
from live_run import run_live, usage_of
from support import ROOT

from helpers.cli import lessons

BOTH_EDITIONS = [*lessons.find_all("en"), *lessons.find_all("ja")]
each_lesson = pytest.mark.parametrize("path", lessons.find_all(), ids=lambda path: path.stem)


@pytest.mark.parametrize("path", BOTH_EDITIONS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_outputs_come_from_one_clean_run(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell.outputs]
    assert not [
        each for each in outputs if each.output_type == "error" or each.get("name") == "stderr"
    ]
    assert code[0].outputs[0].text.startswith(("Simulator", "シミュレーター"))
    assert "nbval" not in json.dumps(notebook).lower(), "no cell may opt out of strict nbval"


@pytest.mark.parametrize(
    "path",
    [*BOTH_EDITIONS, *ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")],
    ids=lambda path: path.name,
)
def test_relative_links_lead_somewhere(path):
    for target in re.findall(r"\]\((?!https?:|#)([^)#*]+)[)#]", path.read_text("utf-8")):
        assert (path.parent / target).exists(), target


@each_lesson
def test_a_lesson_holds_when_the_model_never_calls(path, server, env_file):
    run_live(path, "local", server, env_file.parent, script=["I would rather chat."])


@each_lesson
def test_a_lesson_runs_on_openai(path, server, env_file):
    replies = run_live(path, "openai", server, env_file.parent)
    assert sum(reply.status != 200 for reply in replies) == read_facts(path).refused_on_purpose


@each_lesson
def test_a_lesson_fits_groqs_free_tier_and_the_docs_say_what_it_uses(path, server, env_file):
    replies = run_live(path, "groq", server, env_file.parent)
    assert [reply.body for reply in replies if reply.status != 200] == []
    usage = usage_of(replies)
    assert usage["requests"] <= 30 and usage["tokens"] <= 8000
    assert usage == stored_usage(path), f"run scripts/update.py --run {lessons.number(path)}"
