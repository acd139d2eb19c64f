"""Jupyter's Stop button, on a real kernel. Each stuck piece of code says when to press it."""

import subprocess
import sys
import time

import pytest
from jupyter_client.manager import KernelManager

from helpers.cli.kernel import ThisPythonOnly

PATIENCE = 60  # seconds; what is stuck would take 600
SET_UP = '''
import asyncio, time
from openai import AsyncOpenAI
from helpers import Call, Toolbox, connect, converse

def say_stuck():
    print("stuck", flush=True)

async def waits():
    """Wait."""
    say_stuck()
    await asyncio.sleep(600)

def sleeps():
    """Sleep."""
    say_stuck()
    time.sleep(600)

def spins():
    """Spin."""
    say_stuck()
    while True:
        pass

async def blocks():
    """Block the event loop."""
    sleeps()

async def use(tool):
    client, model = connect(AsyncOpenAI, script=[Call(tool.__name__), "Done."])
    await talk(client, model, Toolbox(tool))

async def talk(client, model, toolbox):
    global roles
    roles = None
    try:
        await converse(client, model, [{"role": "user", "content": "Go"}], toolbox)
    except BaseException as error:
        roles = [message["role"] for message in error.history]
        raise
'''


class Kernel:
    def __init__(self):
        self.manager = KernelManager(kernel_spec_manager=ThisPythonOnly())
        self.manager.start_kernel()
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def run(self, code):
        """The name of the cell's exception, or None."""
        return self._error_of(self.client.execute(code, stop_on_error=False))

    def run_and_stop(self, code):
        request = self.client.execute(code, stop_on_error=False)
        while "stuck" not in self.client.get_iopub_msg(timeout=PATIENCE)["content"].get("text", ""):
            pass
        time.sleep(0.2)  # A loop that is still busy printing would notice Stop without our help.
        self.manager.interrupt_kernel()
        return self._error_of(request)

    def _error_of(self, request):
        while True:
            reply = self.client.get_shell_msg(timeout=PATIENCE)
            if reply["parent_header"]["msg_id"] == request:
                return reply["content"].get("ename")


@pytest.fixture(scope="module")
def kernel():
    with Kernel() as kernel:
        assert kernel.run(SET_UP) is None
        yield kernel


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("say_stuck(); await asyncio.sleep(600)", "CancelledError"),
        ("await asyncio.sleep(0); sleeps()", "KeyboardInterrupt"),
        ("await asyncio.sleep(0); spins()", "KeyboardInterrupt"),
        ("await blocks()", "KeyboardInterrupt"),
        ("await asyncio.create_task(blocks())", "CancelledError"),
        ("await asyncio.gather(blocks(), blocks(), return_exceptions=True)", "CancelledError"),
        ("async with asyncio.TaskGroup() as group: group.create_task(blocks())", "CancelledError"),
        ("sleeps()", "KeyboardInterrupt"),
    ],
)
def test_stop_ends_the_cell_and_keeps_the_variables(kernel, code, error):
    assert kernel.run_and_stop(f"kept = {code!r}\n{code}") == error
    assert kernel.run(f"await asyncio.sleep(0); assert kept == {code!r}") is None


@pytest.mark.parametrize("tool", ["waits", "sleeps", "spins", "blocks"])
def test_stop_passes_through_converse_in_a_tool(kernel, tool):
    assert kernel.run_and_stop(f"await use({tool})") in ("KeyboardInterrupt", "CancelledError")
    assert kernel.run("assert roles == ['user', 'assistant', 'tool']") is None


def test_stop_passes_through_converse_when_the_server_is_silent(kernel):
    code = """
async def say_nothing(reader, writer):
    say_stuck()
    await reader.read()
    writer.close()

server = await asyncio.start_server(say_nothing, "127.0.0.1", 0)
address = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
await talk(AsyncOpenAI(base_url=address, api_key="none"), "silent", Toolbox())
"""
    assert kernel.run_and_stop(code) == "CancelledError"
    assert kernel.run("server.close(); assert roles == ['user']") is None


def test_a_stopped_cell_can_still_await_its_cleaning_up(kernel):
    code = "try:\n await blocks()\nfinally:\n await asyncio.sleep(0.01)\n cleaned = True"
    assert kernel.run_and_stop(code) == "KeyboardInterrupt"
    assert kernel.run("assert cleaned") is None


def test_stop_cancels_a_background_task_that_blocks(kernel):
    later = "async def later():\n await asyncio.sleep(0.2)\n await use(sleeps)\n"
    assert kernel.run_and_stop(f"{later}task = asyncio.create_task(later())") is None
    assert kernel.run("await asyncio.wait([task]); assert task.cancelled()") is None
    assert kernel.run("assert roles == ['user', 'assistant', 'tool']") is None


def test_stop_does_nothing_to_an_idle_kernel(kernel):
    assert kernel.run_and_stop("task = asyncio.create_task(waits())") is None
    assert kernel.run("assert not task.done(); task.cancel()") is None


def test_stop_works_when_it_comes_from_a_thread_as_on_windows(kernel):
    press = "threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()"
    code = f"import signal, threading; {press}; await asyncio.sleep(600)"
    assert kernel.run(code) == "CancelledError"


def test_stop_works_in_the_cell_that_imports_helpers():
    with Kernel() as kernel:
        code = "import asyncio, helpers; print('stuck', flush=True); await asyncio.sleep(600)"
        assert kernel.run_and_stop(code) == "CancelledError"


def test_outside_a_kernel_nothing_is_loaded():
    code = "import sys, helpers; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"helpers.stop_button", "asyncio", "IPython"} & set(loaded)
