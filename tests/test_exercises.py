"""Every exercise, with the very stub and solution that the learner sees.

answers/NN.toml adds, for each: right answers written another way, and wrong ones, each whole code
or one change to the solution, with words that the feedback must contain.
"""

import ast
import asyncio
import functools
import inspect
import itertools
import linecache
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

import nbformat
import pytest
from openai.types.chat.chat_completion_message import FunctionCall
from support import ROOT

from helpers import set_language
from helpers.checks import grade
from helpers.checks.lessons import exercises
from helpers.checks.mistake import brief
from helpers.cli import lessons


class Exercise(NamedTuple):
    lesson: Path
    name: str
    stub: str
    solution: str
    others: dict

    @property
    def language(self):
        return "ja" if self.lesson.parent.name == "ja" else "en"


def find_exercises():
    for path in [*lessons.find_all("en"), *sorted(ROOT.glob("notebooks/ja/*.ipynb"))]:
        cells = nbformat.read(path, as_version=4).cells
        others = ROOT / f"tests/answers/{lessons.number(path)}.toml"
        answers = tomllib.loads(others.read_text("utf-8"))
        for position, cell in enumerate(cells):
            if "exercise" in cell.metadata.get("tags", []):
                hint, solution = cells[position + 1 : position + 3]
                assert (hint.metadata.tags, solution.metadata.tags) == (["hint"], ["solution"])
                name = re.search(r"^check\((\w+)\)\Z", cell.source, re.M)[1]
                code = re.search(r"```python\n(.*?)```", solution.source, re.S)[1]
                yield Exercise(path, name, cell.source, code, answers.get(name, {}))


EXERCISES = list(find_exercises())
each_exercise = pytest.mark.parametrize(
    "exercise", EXERCISES, ids=lambda each: f"{each.language}-{each.lesson.name[:2]}-{each.name}"
)
_cell_numbers = itertools.count()


def run_cell(source, namespace):
    filename = f"<cell {next(_cell_numbers)}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    result = eval(compile(source, filename, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), namespace)
    if inspect.iscoroutine(result):
        asyncio.run(result)


@functools.cache
def namespaces(lesson):
    """What is defined by the time that a learner reaches each exercise."""
    namespace, found = {"__name__": "__main__"}, {}
    for cell in nbformat.read(lesson, as_version=4).cells:
        if cell.cell_type == "code":
            run_cell(cell.source, namespace)
            found[cell.source] = dict(namespace)
    return found


def verdict_on(exercise, source):
    namespace = dict(namespaces(exercise.lesson)[exercise.stub])
    set_language(exercise.language)
    run_cell(source, namespace)
    return grade(namespace[exercise.name])


def wrong_answer(exercise, wrong):
    """Each change is to the English solution, since the Japanese one has other strings."""
    if "code" in wrong:
        return wrong["code"]
    english = next(each for each in EXERCISES if each.name == exercise.name)
    old, new = wrong["change"]
    assert old in english.solution
    return english.solution.replace(old, new)


def test_checks_and_exercises_match_one_to_one():
    assert sorted(each.name for each in EXERCISES if each.language == "en") == sorted(exercises())


@each_exercise
def test_the_stub_fails(exercise):
    verdict = verdict_on(exercise, exercise.stub)
    assert verdict.status == ("Not started" if "..." in exercise.stub else "Not yet")


@each_exercise
def test_right_answers_pass(exercise):
    assert exercise.others["right"]
    for source in (exercise.solution, *exercise.others["right"]):
        verdict = verdict_on(exercise, source)
        assert verdict.status == "Passed", verdict


@each_exercise
def test_wrong_answers_are_told_why(exercise, monkeypatch):
    monkeypatch.setattr("helpers.checks.deadline.MOST_LINES", 20_000)  # to be quick
    assert len(exercise.others["wrong"]) >= 2
    for wrong in exercise.others["wrong"]:
        verdict = verdict_on(exercise, wrong_answer(exercise, wrong))
        feedback = "\n".join(
            [verdict.message, *(f"{key}: {text}" for key, text in verdict.details)]
        )
        assert verdict.status == "Not yet", wrong
        if exercise.language == "en":
            assert wrong["says"] in feedback
        else:
            assert not verdict.message.isascii(), verdict


def test_a_check_loads_only_its_own_lesson():
    program = (
        "import sys; from helpers import check\n"
        "def ask_about(city): return []\n"
        "check(ask_about); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert [name for name in loaded if ".lesson_" in name] == ["helpers.checks.lessons.lesson_00"]
    assert not {"groq", "langchain_core", "mcp"} & set(loaded)


def test_checks_never_use_the_live_backend(request):
    exercise = next(each for each in EXERCISES if each.name == "ask")
    namespaces(exercise.lesson)
    server = request.getfixturevalue("local")
    assert verdict_on(exercise, exercise.solution).status == "Passed"
    assert server.requests == []


def test_a_renamed_or_called_answer_is_explained():
    assert "Keep the name" in grade(len).message
    assert "no brackets" in grade([]).message


def test_a_finished_answer_may_keep_its_blank():
    def ask_about(city):
        return [{"role": "user", "content": f"Weather in {city}?"}]
        return ...

    assert grade(ask_about).status == "Passed"


def test_a_slip_is_explained_by_its_exception():
    def read_arguments(call):
        return call["function"]

    async def collect_text(stream):
        return list(stream)

    assert "use dots" in grade(read_arguments).message
    assert "`async for`" in grade(collect_text).message


def test_feedback_shows_an_object_as_an_object():
    call = FunctionCall(name="add", arguments="{}")
    assert brief([call]) == "[FunctionCall(arguments='{}', name='add')]"
    assert brief(call.to_dict()).startswith("{")
    endless = []
    endless.append(endless)
    assert brief(endless).startswith("[[")
