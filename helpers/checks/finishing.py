"""Running a call to its end, async or not, and leaving no task of its behind."""

import asyncio
import inspect
import warnings
from collections.abc import Callable
from typing import Any

from helpers.calling.details.waiting import wait_for
from helpers.checks.deadline import Deadline
from helpers.checks.mistake import Mistake

_GLANCE = 0.05  # seconds between looks at the deadline, while the answer waits


def finish(call: Callable[[], Any], deadline: Deadline) -> Any:
    """An async result is awaited, and an async generator becomes a list."""
    earlier = _tasks()
    try:
        result = call()
    finally:
        for task in _tasks() - earlier:  # these would run on the notebook's own loop
            task.cancel()
    if inspect.isawaitable(result) or hasattr(result, "__aiter__"):
        return wait_for(_supervise(result, deadline))
    return result


def _tasks() -> set[asyncio.Task[Any]]:
    try:
        return asyncio.all_tasks() - {asyncio.current_task()}
    except RuntimeError:  # no loop is running
        return set()


async def _supervise(result: Any, deadline: Deadline) -> Any:
    asyncio.get_running_loop().set_exception_handler(_report_unless_stopped)
    answer = asyncio.create_task(_value_of(result))
    try:
        while not answer.done() and not deadline.has_passed():
            await asyncio.wait([answer], timeout=_GLANCE)
        if answer.done():
            _warn_of_unfinished_tasks()
    finally:
        while running := _tasks():  # a task can catch its cancellation, or start another
            for task in running:
                task.cancel()
            await asyncio.wait(running, timeout=_GLANCE)
    return answer.result()


def _warn_of_unfinished_tasks() -> None:
    """Python warns of a forgotten `await` in these words, but not if `gather` made a task."""
    for task in _tasks():
        if inspect.iscoroutine(coroutine := task.get_coro()):
            text = f"coroutine '{coroutine.__name__}' was never awaited"
            warnings.warn(text, RuntimeWarning, stacklevel=1)


async def _value_of(result: Any) -> Any:
    if hasattr(result, "__aiter__"):
        return [item async for item in result]
    return await result


def _report_unless_stopped(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    if not isinstance(context.get("exception"), Mistake | KeyboardInterrupt):
        loop.default_exception_handler(context)
