"""scripts/update.py in a copy of the course: what it notices, what it writes and what it runs."""

import os
import shutil
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from support import ROOT

from helpers.cli import lessons

FIRST, NEW = "notebooks/00_start_here.ipynb", "99_new.ipynb"
NEW_CODE = """from openai import OpenAI
from helpers import connect, set_language
set_language("en")
client, MODEL = connect(OpenAI)
client.chat.completions.create(model=MODEL, messages=[{"role": "user", "content": "Hi"}])
print("Nairobi")"""


@pytest.fixture
def course(tmp_path):
    for folder in ("data", "docs", "helpers", "notebooks", "scripts", "tests"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for page in ROOT.glob("README*.md"):
        shutil.copy(page, tmp_path)
    return tmp_path


def run(course, *arguments):
    environment = os.environ | {"PYTHONPATH": str(course), "PYTHONUTF8": "1"}
    command = [sys.executable, "scripts/update.py", *arguments]
    done = subprocess.run(
        command, cwd=course, env=environment, capture_output=True, encoding="utf-8"
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def replace(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def named(done):
    return [line.partition(":")[0] for line in done.stderr.splitlines()]


def test_a_new_lesson_reaches_every_listing_and_only_it_is_run(course):
    opening = new_markdown_cell("# 99 · Pipes | and more\n\nIn about 2 hours you will learn.")
    cells = [opening, new_code_cell(NEW_CODE), new_markdown_cell("## Recap")]
    nbformat.write(new_notebook(cells=cells), course / "notebooks" / NEW)
    shutil.copy(course / "data/lessons/00.toml", course / "data/lessons/99.toml")
    text = (course / "data/lessons/99.toml").read_text("utf-8").partition("[ja.phrases]")[0]
    (course / "data/lessons/99.toml").write_text(f'{text}phrases.Nairobi = "ナイロビ"', "utf-8")

    done = run(course)
    assert [line for line in done.stdout.splitlines() if line.startswith("Running")] == [
        f"Running notebooks/{NEW}",
        f"Running notebooks/ja/{NEW}",
    ]
    assert named(done) == [f"notebooks/{NEW}"] * 2, "only its two cells await a translator"
    for name, wanted in {
        "README.md": rf"| [99 Pipes \| and more](notebooks/{NEW}) |",
        "docs/instructors-guide.md": "| 99 | 120 |",
        "docs/ja/going-live.md": "| 99 | 1 | 500 |",
        FIRST: f"]({NEW}) |",
        f"notebooks/{lessons.find_all('en')[-1].name}": f"Next: [99 · Pipes | and more]({NEW})",
        "notebooks/ja/images/round-trip-99.svg": "関数を実行",
        f"notebooks/ja/{NEW}": '"ナイロビ\\n"',
    }.items():
        assert wanted in (course / name).read_text("utf-8"), name

    replace(course / "notebooks/ja" / NEW, "Pipes | and more", "パイプ")
    assert len(named(run(course, "--accept", "99"))) == 1, "the recap is still in English"
    replace(course / "notebooks/ja" / NEW, "Recap", "まとめ")
    assert run(course, "--accept", "99").returncode == 0
    assert "[99 パイプ]" in (course / "README.ja.md").read_text("utf-8")


def test_a_change_to_prose_runs_nothing_and_is_left_to_the_translator(course):
    replace(course / FIRST, "Start here", "Begin here")
    replace(course / FIRST, "about 20 minutes", "about 25 minutes")
    replace(course / "data/lessons/00.toml", '"run the function"', '"call it"')
    replace(course / "data/lessons/00.toml", "[ja.phrases]", '[ja.phrases]\nGone = "なし"')
    replace(course / "docs/going-live.md", "## Settings", "## Options")
    derived = ["README.md", "docs/instructors-guide.md", "notebooks/images/round-trip-00.svg"]
    assert named(run(course, "--check")) == derived

    done = run(course)
    assert done.stdout.splitlines() == [f"Wrote {name}" for name in derived]
    assert named(done) == [FIRST] * 4 + ["docs/ja/going-live.md"]
    for problem in ("cell title", "[en] in 00.toml", '"Gone"', "different minutes"):
        assert problem in done.stderr


def test_changed_code_and_changed_phrases_are_stale(course):
    replace(course / FIRST, "import json", "import json, math")
    replace(course / "data/lessons/01.toml", "東京の天気はどうですか", "東京の天気は")
    done = run(course, "--check")
    assert (done.returncode, done.stdout) == (1, "")
    assert named(done) == [
        FIRST,
        "notebooks/ja/00_start_here.ipynb",
        "notebooks/ja/01_legacy_functions_api.ipynb",
    ]


def test_a_forced_run_mends_outputs_that_the_code_no_longer_gives(course):
    replace(course / FIRST, '"Simulator', '"Outdated')
    assert run(course, "--run", "0").returncode == 0
    assert (course / FIRST).read_text("utf-8") == (ROOT / FIRST).read_text("utf-8")


def test_the_twin_of_a_renamed_lesson_is_named_and_kept(course):
    (course / FIRST).rename(course / "notebooks/00_begin.ipynb")
    done = run(course)
    assert (done.stdout, named(done)) == ("", ["notebooks/ja/00_start_here.ipynb"])
    assert (course / "notebooks/ja/00_start_here.ipynb").exists()
