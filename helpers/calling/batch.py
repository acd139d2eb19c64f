"""The calls of one reply: the sturdy form of `answer_all` in lesson 03.

Each call starts out waiting, and is then allowed or refused. From that moment it has a result,
which says what would be true if we were stopped right now. So whenever a stop comes, the history
is valid, and tells the model whether the tool may have acted.
"""

import asyncio
from collections.abc import AsyncGenerator

from helpers.calling.history import not_run
from helpers.calling.messages import Json, Message, error_message
from helpers.calling.toolbox import Toolbox
from helpers.language import _, later

MOST_AT_ONCE = 64  # async calls, so that a reply with thousands cannot flood a service
STOPPED = later("The conversation was stopped before it started.")


class Batch:
    def __init__(self, calls: list[Json]) -> None:
        self.calls = calls
        self.results: dict[str, Message] = {}  # by the id of the call
        self._allowed: set[str] = set()  # the ids of calls that may run, and have not begun

    def waiting(self) -> list[Json]:
        return [call for call in self.calls if call["id"] not in self.results]

    def allow(self, call: Json) -> None:
        self._allowed.add(call["id"])
        self.results[call["id"]] = not_run(call, _(STOPPED))

    def refuse(self, call: Json, error: Message) -> None:
        self.results[call["id"]] = error

    async def run(self, toolbox: Toolbox, timeout: float | None) -> AsyncGenerator[Message, None]:
        """Run the allowed calls. Yield each result, refusals too, in the order of the calls."""
        gate = asyncio.Semaphore(MOST_AT_ONCE)

        async def run_one(call: Json) -> None:
            async with gate:
                self.results[call["id"]] = await toolbox.arun(call, timeout)

        # Plain functions go first, one by one. Nothing else can happen while one runs, so it would
        # use up the time of any async tool that had already begun.
        for call in self._allowed_calls():
            if not toolbox.is_async(call["function"]["name"]):
                await asyncio.sleep(0)  # a stop can reach us only at an `await`
                self._begin(call)
                await run_one(call)

        # The rest are async. A task runs in the background, so they all do their waiting together.
        tasks = {}
        for call in self._allowed_calls():
            self._begin(call)
            tasks[call["id"]] = asyncio.create_task(run_one(call))
        try:
            for call in self.calls:
                if call["id"] in tasks:
                    # With `await task`, a tool that ignores a stop would keep us waiting too.
                    await asyncio.wait([tasks[call["id"]]])
                if call["id"] in self.results:
                    yield self.results[call["id"]]
        finally:
            for task in tasks.values():
                task.cancel()  # this does nothing to a task that has finished

    def _allowed_calls(self) -> list[Json]:
        return [call for call in self.calls if call["id"] in self._allowed]

    def _begin(self, call: Json) -> None:
        self._allowed.remove(call["id"])  # so that it can never run twice
        name = call["function"]["name"]
        problem = _("{name} was interrupted. It may have taken effect.", name=name)
        self.results[call["id"]] = error_message(call["id"], problem)
