"""Running blocking code, or a second event loop, beside the notebook's own loop."""

import asyncio
import contextvars
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

Result = TypeVar("Result")
Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]

_idle: list[Inbox] = []  # of the threads that have finished their work, and can take more
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def in_thread(work: Callable[[], Result]) -> Future[Result]:
    """Start `work` now. The standard pool would make it queue, and block exit if it hung."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=[inbox], daemon=True).start()
    inbox.put((partial(contextvars.copy_context().run, work), future))
    return future


def _serve(inbox: Inbox) -> None:
    while True:
        work, future = inbox.get()
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
        del work, future  # an idle thread must not keep a large result alive
        _idle.append(inbox)


def wait_for(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Like `asyncio.run`, which refuses to start in a notebook because a loop is running."""
    return in_thread(lambda: asyncio.run(coroutine)).result()
