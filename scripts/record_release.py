"""Keep a release's lessons for the tests, with their solutions typed in: record_release.py COMMIT

Learners still have those notebooks in their workspaces. Only the code is kept, so that the tests
need neither whole notebooks nor git's history.
"""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

import nbformat

ROOT = Path(__file__).resolve().parents[1]
RELEASES = ROOT / "tests" / "releases"


def git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=ROOT, encoding="utf-8")


def typed_in(exercise: str, solution: str) -> str:
    """The exercise's cell, with the solution in place of the function that precedes `check`."""
    *_, stub, _check = ast.parse(exercise).body
    lines = exercise.splitlines(keepends=True)
    first = min(node.lineno for node in [stub, *getattr(stub, "decorator_list", [])])
    return "".join([*lines[: first - 1], solution, *lines[stub.end_lineno :]])


def solved_code(commit: str, path: str) -> dict[str, str]:
    """The source of each code cell, by the cell's id."""
    cells = nbformat.reads(git("show", f"{commit}:{path}"), as_version=4).cells
    code = {}
    for cell in cells:
        tags = cell.metadata.get("tags", [])
        if cell.cell_type == "code":
            code[cell.id] = cell.source
        if "exercise" in tags:
            exercise = cell
        if "solution" in tags:
            [solution] = re.findall(r"```python\n(.*?)```", cell.source, re.DOTALL)
            code[exercise.id] = typed_in(exercise.source, solution)
    return code


def record(commit: str) -> None:
    lessons = {}
    for name in git("ls-tree", "--name-only", f"{commit}:notebooks").splitlines():
        if name.endswith(".ipynb"):
            english = solved_code(commit, f"notebooks/{name}")
            japanese = solved_code(commit, f"notebooks/ja/{name}")
            differences = {cell: code for cell, code in japanese.items() if code != english[cell]}
            lessons[Path(name).stem] = {"en": english, "ja": differences}
    RELEASES.mkdir(exist_ok=True)
    text = json.dumps(lessons, ensure_ascii=False, indent=1) + "\n"
    (RELEASES / f"{commit}.json").write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    record(git("rev-parse", "--short", sys.argv[1]).strip())
