"""Thirty learners on the class server at once. It needs root, and makes and removes accounts."""

import contextlib
import os
import pwd
import re
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path

import nbformat
from timing import duration, heading, row

from helpers.cli import lessons

LEARNERS = 30
LESSONS = ("03", "10")  # A usual one, and the heaviest, which starts a second Python.


def memory(pid: int, field: str) -> float:
    """In MiB. VmRSS counts a shared library in each process, and Pss divides it among them."""
    with contextlib.suppress(OSError):
        text = Path(f"/proc/{pid}", "smaps_rollup" if field == "Pss" else "status").read_text()
        if found := re.search(rf"^{field}:\s+(\d+) kB", text, re.MULTILINE):
            return int(found[1]) / 1024
    return 0


def is_server(pid: int) -> bool:
    with contextlib.suppress(OSError):
        return b"learner_server.py" in Path(f"/proc/{pid}/cmdline").read_bytes()
    return False


def family(pid: int) -> list[int]:
    """A process and the children of its main thread."""
    return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


def all_at_once(what: str, names: list[str], step: Callable[[str], None]) -> None:
    """Every learner takes the step at the same moment. Print its row, and stop if any failed."""
    from trial import processes

    uids, peak, start = [pwd.getpwnam(name).pw_uid for name in names], 0.0, time.perf_counter()

    def timed(name: str) -> float:
        step(name)
        return time.perf_counter() - start

    with ThreadPoolExecutor(len(names)) as pool:
        futures = [pool.submit(timed, name) for name in names]
        while True:
            finished = not wait(futures, timeout=1).not_done
            running = processes(uids)
            peak = max(peak, *(sum(memory(pid, "VmRSS") for pid in own) for own in running))
            if finished:
                break
    if errors := [error for future in futures if (error := future.exception())]:
        raise RuntimeError(f"{what}: {len(errors)} of {len(names)} failed") from errors[0]

    times, pids = [future.result() for future in futures], [pid for own in running for pid in own]
    server = sum(memory(pid, "VmRSS") for pid in pids if is_server(pid))
    kernel = sum(memory(pid, "VmRSS") for pid in pids if not is_server(pid))
    total = sum(memory(pid, "Pss") for pid in pids)
    sizes = (server / len(names), kernel / len(names), peak, total)
    row(
        what,
        f"{len(times)} of {len(names)}",
        duration(statistics.median(times)),
        duration(max(times)),
        *(f"{size:.0f} MiB" for size in sizes),
    )


def main() -> None:
    if sys.platform != "linux" or os.geteuid() != 0:
        print("Skipped: the class server needs root on Linux.")
        return
    from trial import trial_class
    from trial_learner import Learner

    learners: dict[str, Learner] = {}
    kernels: dict[str, str] = {}

    def log_in(name: str) -> None:
        learners[name] = Learner(trial, name)

    def run_lesson(sources: list[str], name: str) -> None:
        kernels[name] = learners[name].start_kernel()
        if "Simulator" not in learners[name].run(kernels[name], sources):
            raise RuntimeError("The lesson did not run on the simulator.")

    with trial_class(LEARNERS) as trial:
        trial.start()
        sizes = ("Server, mean", "Kernel, mean", "One learner's peak", f"All {LEARNERS}, PSS")
        heading("All at once", "Succeeded", "Median", "Slowest", *sizes)
        all_at_once("Log in", trial.names, log_in)
        for number in LESSONS:
            cells = nbformat.read(lessons.find(number), as_version=4).cells
            sources = [cell.source for cell in cells if cell.cell_type == "code"]
            all_at_once(f"Run lesson {number}", trial.names, partial(run_lesson, sources))
            for name, kernel in kernels.items():
                learners[name].api("DELETE", f"kernels/{kernel}")
        assert trial.hub
        own = sum(memory(pid, "VmRSS") for pid in family(trial.hub.pid) if not is_server(pid))
        print(f"\nThe hub, its proxy and the idle culler: {own:.0f} MiB.")
