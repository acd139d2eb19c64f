"""Plumbing: waiting for async code from a plain function, with no thread."""

import asyncio
import contextlib
from collections.abc import Coroutine, Iterator
from typing import Any, TypeVar

Result = TypeVar("Result")


def wait_for(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Like `asyncio.run`, but it also works in a notebook, where a loop is already running."""
    with running_loop_set_aside(), asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.get_loop().run_until_complete(coroutine)


@contextlib.contextmanager
def running_loop_set_aside() -> Iterator[None]:
    """A thread runs one loop at a time. These are asyncio's hooks for saying which it is."""
    with contextlib.ExitStack() as afterwards:
        if loop := asyncio._get_running_loop():
            if task := asyncio.current_task():
                asyncio._leave_task(loop, task)
                afterwards.callback(asyncio._enter_task, loop, task)
            asyncio._set_running_loop(None)
            afterwards.callback(asyncio._set_running_loop, loop)
        yield
