"""An answer that does not end is stopped, and leaves the notebook as it found it."""

import asyncio
import signal
import sys
import threading
import time
import tracemalloc

import nbformat
import pytest
from nbclient import NotebookClient
from test_exercises import run_cell

from helpers.checks import deadline, grade, printing

RIGHT = 'return [{"role": "user", "content": f"Weather in {city}?"}]'
PRELUDE = """
import asyncio, contextlib, itertools, threading, time
from time import sleep

def spin():
    while True: pass

async def spin_later():
    spin()

def numbers():
    while True:
        yield 1

async def async_numbers():
    while True:
        yield 1

def spin_quietly():
    with contextlib.suppress(BaseException): spin()

def dive():
    dive()
"""
BUSY = {
    "one line": "while True: pass",
    "a helper": "spin()",
    "a generator": "sum(numbers())",
    "a comprehension": "[n for n in itertools.count() if n < 0]",
    "exec": "exec('while True: pass')",
    "bare except": "while True:\n try: city += ''\n except: pass",
    "a caught helper": "while True:\n try: spin()\n except BaseException: continue",
    "kept exceptions": "kept = []\nwhile 1:\n try: spin()\n except BaseException as e: kept += [e]",
    "two excepts": "while 1:\n try:\n  while 1:\n   try: spin()\n   except: pass\n except: pass",
    "a loop in finally": "try: spin()\nfinally:\n while True: pass",
    "suppress": "while True:\n with contextlib.suppress(BaseException): spin()",
    "a right answer after it": f"try: spin()\nexcept: pass\n{RIGHT}",
    "a thread": "thread = threading.Thread(target=spin_quietly); thread.start(); thread.join()",
}
BUSY_AND_ASYNC = {
    "a task": "await asyncio.create_task(spin_later())",
    "a task left behind": f"asyncio.create_task(spin_later())\n{RIGHT}",
    "a task beside a wait": "asyncio.create_task(spin_later())\nawait asyncio.Event().wait()",
    "a task group": "async with asyncio.TaskGroup() as group: group.create_task(spin_later())",
    "gather": "await asyncio.gather(spin_later(), spin_later(), return_exceptions=True)",
    "a callback": "asyncio.get_running_loop().call_soon(spin)\nawait asyncio.Event().wait()",
    "to_thread": "await asyncio.to_thread(spin)",
    "an async generator": "async for n in async_numbers(): pass",
    "yielding": "while True: yield city",
}
WAITING = {
    "for ever": "await asyncio.Event().wait()",
    "a long sleep": "await asyncio.sleep(9999)",
    "short sleeps": "while True: await asyncio.sleep(0.01)",
    "past cancellation": "while True:\n try: await asyncio.sleep(9999)\n except: pass",
    "in finally": "try: await asyncio.sleep(9999)\nfinally: await asyncio.sleep(9999)",
    "time.sleep": "time.sleep(9999)",
    "sleep by its own name": "sleep(9999)",
    "blocking naps": "while True:\n try: time.sleep(0.01)\n except: pass",
}


def define(body, kind="def", **names):
    indented = "".join(f"    {line}\n" for line in body.splitlines())
    run_cell(f"{PRELUDE}{kind} ask_about(city):\n{indented}", names)
    return names["ask_about"]


def each(bodies):
    return pytest.mark.parametrize("body", bodies.values(), ids=bodies)


def surroundings():
    hooks = [sys.gettrace(), threading.gettrace(), signal.getsignal(signal.SIGINT), time.sleep]
    return [*hooks, tracemalloc.is_tracing(), set(threading.enumerate())]


@pytest.fixture(autouse=True)
def leaves_nothing_behind(monkeypatch, caplog):
    monkeypatch.setattr(deadline, "MOST_LINES", 5_000)
    before = surroundings()
    yield
    assert surroundings() == before
    assert caplog.get_records("call") == []


@each(BUSY)
@pytest.mark.parametrize("kind", ["def", "async def"])
def test_an_endless_loop_is_stopped(body, kind):
    assert "ran on and on" in grade(define(body, kind)).message


@each(BUSY_AND_ASYNC)
def test_an_endless_loop_in_async_code_is_stopped(body):
    assert "ran on and on" in grade(define(body, "async def")).message


@each(WAITING)
def test_an_endless_wait_is_stopped(body, monkeypatch):
    monkeypatch.setattr(deadline, "PATIENCE", 0.1)
    assert "after 0.1 seconds" in grade(define(body, "async def")).message


def test_the_feedback_quotes_the_loop():
    assert ("at", "while True: pass") in grade(define("spin()")).details


def test_endless_recursion_is_stopped_even_if_it_is_caught():
    body = "while True:\n try: dive()\n except RecursionError: pass"
    assert "calling itself" in grade(define(body)).message


@pytest.mark.parametrize("growth", ["kept.append(city * 100_000)", "kept += kept"])
def test_memory_is_bounded(growth, monkeypatch):
    monkeypatch.setattr(deadline, "MOST_BYTES", 5_000_000)
    monkeypatch.setattr(deadline, "_UNMEASURED", -1)
    sizes = []
    body = f"kept = [0]\nfor _ in range(25):\n {growth}\n sizes.append(len(kept))"
    assert "more memory" in grade(define(body, sizes=sizes)).message
    assert len(sizes) < 25


@pytest.mark.parametrize("extra_lines", range(4))
def test_a_stopped_answer_lets_go_of_its_lock(extra_lines, monkeypatch):
    monkeypatch.setattr(deadline, "MOST_LINES", 100 + extra_lines)
    lock = threading.Lock()
    verdict = grade(define("while True:\n with lock:\n  city += ''", lock=lock))
    assert verdict.status == "Not yet"
    assert not lock.locked()


def test_stop_works_on_an_answer_that_catches_it():
    body = "while True:\n try: signal.raise_signal(signal.SIGINT)\n except: pass"
    assert "when it was stopped" in grade(define(body, signal=signal)).message


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_no_task_is_left_on_the_notebooks_loop(kind):
    async def cell():
        verdict = grade(define(f"asyncio.create_task(asyncio.sleep(9999))\n{RIGHT}", kind))
        await asyncio.sleep(0)
        return verdict.status, len(asyncio.all_tasks())

    assert asyncio.run(cell()) == ("Passed", 1)


def test_a_debuggers_trace_function_is_put_back():
    def debugger(frame, event, argument):
        return None

    usual = sys.gettrace()
    sys.settrace(debugger)
    try:
        grade(define("spin()"))
        assert sys.gettrace() is debugger
    finally:
        sys.settrace(usual)


def test_a_slow_and_large_import_is_not_held_against_an_answer(tmp_path, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(time, "clock", clock, raising=False)
    monkeypatch.setattr(deadline, "MOST_BYTES", 1_000_000)
    monkeypatch.setattr(deadline, "_UNMEASURED", -1)
    monkeypatch.syspath_prepend(tmp_path)
    source = "import time\ntime.clock[0] += 999\ntable = [str(n) for n in range(50_000)]"
    (tmp_path / "slow_to_import.py").write_text(source)
    assert grade(define(f"import slow_to_import\n{RIGHT}")).status == "Passed"
    del sys.modules["slow_to_import"]


def test_debugging_prints_are_shown(capsys):
    assert grade(define(f"print('city is', city)\n{RIGHT}")).status == "Passed"
    assert capsys.readouterr().out == "city is Lisbon\ncity is 札幌\ncity is São Paulo\n"


@pytest.mark.parametrize("output", ["print(1)", "print(city * 9999)", "sys.stderr.write(city)"])
def test_a_loop_that_prints_floods_nothing(output, capsys):
    assert "never end" in grade(define(f"while True: {output}", sys=sys)).message
    shown = capsys.readouterr()
    assert 100 < len(shown.out + shown.err) < printing.ROOM + 100
    assert shown.out.endswith("is not shown.)\n")


def test_a_kernel_gives_feedback_and_goes_on():
    cells = [
        "from helpers import check, show\nfrom helpers.checks import deadline\n"
        "deadline.MOST_LINES = 2_000",
        "async def ask_about(city):\n"
        "    while True:\n"
        "        try: print(city); show({'role': 'user', 'content': city})\n"
        "        except BaseException: pass\n"
        "check(ask_about)",
        f"def ask_about(city):\n    {RIGHT}\ncheck(ask_about)",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    _setup, endless, right = NotebookClient(notebook, timeout=120).execute().cells
    assert endless.outputs[0].text.startswith("Lisbon")
    assert len(endless.outputs) < 50
    assert "never end" in endless.outputs[-1].data["text/plain"]
    assert "Passed" in right.outputs[-1].data["text/plain"]
