"""Make Jupyter's Stop button work on async code. Importing `helpers` in a kernel switches this on.

Stop sends the signal SIGINT. In a cell that awaits, ipykernel answers it by leaving a note for the
event loop. A loop that waits for a silent server never wakes to read the note, and nor does one
that is held up by `time.sleep` or an endless loop. So we answer the signal ourselves.
"""

import asyncio
import inspect
import signal
import sys
import threading
import traceback
from functools import partial
from types import FrameType

from ipykernel import parentpoller
from ipykernel.kernelapp import IPKernelApp

_ASYNC_CODE = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def install() -> None:
    """Answer Stop from now on, starting with the cell that is importing us."""
    if not IPKernelApp.initialized():
        return
    IPKernelApp.instance().kernel.shell.events.register("pre_execute", _take_signal)
    _take_signal()
    if sys.platform == "win32":
        # There ipykernel only imitates the signal, and the imitation does not end a time.sleep.
        parentpoller.interrupt_main = lambda: signal.raise_signal(signal.SIGINT)


def _take_signal() -> None:
    """ipykernel puts its own handler in place for each cell, so this runs before each one."""
    if threading.current_thread() is not threading.main_thread():
        return  # Signals reach no other thread.
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        return  # The kernel is still starting.
    stop = partial(_stop, loop)  # While a plain tool runs, asyncio cannot tell us the loop.
    if _awaiting_cell(loop):  # In a plain cell, ipykernel's handler works.
        signal.signal(signal.SIGINT, stop)
    # This one is put in place between cells, when a background task may be running.
    IPKernelApp.instance().kernel.saved_sigint_handler = stop
    if alarm := getattr(loop, "_csock", None):
        # On Windows a signal does not wake the loop, unless it is written to the loop's own socket.
        signal.set_wakeup_fd(alarm.fileno())


def _stop(loop: asyncio.AbstractEventLoop, signal_number: int, frame: FrameType | None) -> None:
    """Python calls this in the middle of whatever was running, so what we raise is raised there."""
    stack = [each for each, _line in traceback.walk_stack(frame)]
    # The outermost coroutine is the running task's. There is none if the loop is between tasks.
    coroutines = [each for each in stack if each.f_code.co_flags & _ASYNC_CODE]
    outermost = coroutines[-1] if coroutines else None
    cell = _awaiting_cell(loop)
    if outermost and _package_of(outermost) in ("IPython", "ipykernel"):
        variables = IPKernelApp.instance().kernel.shell.user_global_ns
        if any(each.f_globals is variables for each in stack):
            raise KeyboardInterrupt  # The cell's own code is running, and IPython will catch this.
        if cell:  # The kernel's own work must not be broken off, so the cell stops after it.
            loop.call_soon_threadsafe(cell.cancel)
        return
    if cell:
        cell.cancel()
        loop.call_soon_threadsafe(lambda: None)  # to wake the loop
    for task in asyncio.all_tasks(loop):
        if outermost and getattr(task.get_coro(), "cr_frame", None) is outermost:
            # A KeyboardInterrupt that left this task would end the loop, and the kernel with it.
            task.cancel()
            raise asyncio.CancelledError


def _awaiting_cell(loop: asyncio.AbstractEventLoop) -> asyncio.Task[object] | None:
    """The task that ipykernel makes for a cell with `await` in it."""
    for task in asyncio.all_tasks(loop):
        if getattr(task.get_coro(), "__name__", None) == "run_cell_async":
            return task
    return None


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]
