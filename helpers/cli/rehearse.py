"""Run the course's own lessons without a browser."""

import asyncio
import contextlib
import re
import sys
import tempfile
import textwrap
import time
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from helpers.backends.notices import notice_in
from helpers.backends.settings import SettingsError, load_settings
from helpers.cli import workspace
from helpers.cli.kernel import ThisPythonOnly
from helpers.language import _

CELL_TIMEOUT_SECONDS = 900  # One cell may wait out a free tier's rate limit several times.
LONGEST_SOCKET_PATH = 100  # bytes; the system allows little more
ANSI_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def rehearse(chosen: list[Path]) -> int:
    """Run each lesson in turn, and return 0 only if all of them ran."""
    folder = workspace.working_folder()
    try:
        with contextlib.chdir(folder):
            print(_("Backend: {backend}", backend=load_settings().backend))
    except SettingsError as error:
        print(error, file=sys.stderr)
        return 1

    failed = [lesson.stem for lesson in chosen if not _run_and_report(lesson, folder)]
    print(_("{ran} of {total} lessons ran.", ran=len(chosen) - len(failed), total=len(chosen)))
    if failed:
        print(_("Failed:"), ", ".join(failed))
    return 1 if failed else 0


def execute(notebook: NotebookNode, folder: Path) -> None:
    """Run a notebook in `folder` on this Python, and fill in its outputs.

    Raises nbclient's errors, each with a note that says which cell was running.
    """
    # ZeroMQ needs a selector loop, which is not the default on Windows.
    with (
        tempfile.TemporaryDirectory() as sockets,
        asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner,
    ):
        runner.run(_execute(notebook, folder, Path(sockets, "k")))


async def _execute(notebook: NotebookNode, folder: Path, socket: Path) -> None:
    # nbclient's own execute() takes Ctrl-C for a dead kernel, so we drive the cells ourselves.
    kernel = AsyncKernelManager(kernel_spec_manager=ThisPythonOnly())
    if sys.platform != "win32" and len(bytes(socket)) < LONGEST_SOCKET_PATH:
        # A TCP port can be taken between being chosen and being opened, and the kernel then hangs.
        kernel.transport, kernel.ip = "ipc", str(socket)
    client = _RelayingClient(
        notebook,
        km=kernel,
        timeout=CELL_TIMEOUT_SECONDS,
        record_timing=False,
        extra_arguments=["--IPKernelApp.log_level=ERROR"],
    )
    try:
        await client.async_start_new_kernel(cwd=str(folder))
        await client.async_start_new_kernel_client()
        for index, cell in enumerate(notebook.cells):
            try:
                await client.async_execute_cell(cell, index)
            except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
                if (task := asyncio.current_task()) and task.cancelling():
                    raise asyncio.CancelledError from None
                error.add_note(
                    _("cell {number} of {total}", number=index + 1, total=len(notebook.cells))
                )
                raise
    finally:
        if client.kc:
            client.kc.stop_channels()
        if kernel.has_kernel:
            await kernel.shutdown_kernel(now=True)


class _RelayingClient(NotebookClient):
    """Shows notices as they come, so that a long wait does not look like a hang."""

    def process_message(
        self, msg: dict[str, Any], cell: NotebookNode, cell_index: int
    ) -> NotebookNode | None:
        if msg["msg_type"] == "display_data" and (notice := notice_in(msg["content"])):
            print(f"  {notice}", flush=True)
        return super().process_message(msg, cell, cell_index)


def _run_and_report(lesson: Path, folder: Path) -> bool:
    print(f"{lesson.stem} ...")
    started = time.monotonic()
    try:
        execute(nbformat.read(lesson, as_version=4), folder)
    except (CellExecutionError, CellTimeoutError, RuntimeError, ValueError) as error:
        # RuntimeError: the kernel died or never started. ValueError: the file is damaged.
        where = ", ".join([lesson.name, *getattr(error, "__notes__", [])])
        print(
            _(
                "  FAILED after {seconds:.1f} s: {where}",
                seconds=time.monotonic() - started,
                where=where,
            )
        )
        print(textwrap.indent(ANSI_COLOUR.sub("", str(error)).strip(), "    "))
        return False
    print(_("  ok in {seconds:.1f} s", seconds=time.monotonic() - started))
    return True
