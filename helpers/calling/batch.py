"""The calls of one reply: the sturdy form of `answer_all` in lesson 03.

Each call starts out waiting, and is then allowed or refused. We can be stopped at any time: someone
presses Stop, or a web page is closed. The model must then still learn whether a tool has acted. So
an allowed call has a stand-in result at once, which we replace as it goes:

    allowed    "was not run"
    begun      "was interrupted. It may have taken effect."
    finished   the tool's own result
"""

import asyncio
from collections.abc import AsyncGenerator

from helpers.calling.events import Event, NewMessage, Running
from helpers.calling.history import not_run
from helpers.calling.messages import Json, Message, error_message
from helpers.calling.toolbox import Toolbox
from helpers.language import _

MOST_AT_ONCE = 64  # async calls, so that a reply with thousands cannot flood a service


class Batch:
    def __init__(self, calls: list[Json]) -> None:
        self.calls = calls
        self.results: dict[str, Message] = {}  # by the id of the call
        self._ready: set[str] = set()  # the ids of calls that are allowed, and have not begun
        self._reported: set[str] = set()  # the ids of results that we have handed out

    def waiting(self) -> list[Json]:
        return [call for call in self.calls if call["id"] not in self.results]

    def allow(self, call: Json) -> None:
        self._ready.add(call["id"])
        self.results[call["id"]] = _stopped_before_it_began(call)  # a stand-in

    def refuse(self, call: Json, error: Message) -> None:
        self.results[call["id"]] = error

    async def run(self, toolbox: Toolbox, timeout: float | None) -> AsyncGenerator[Event, None]:
        """Run the allowed calls. Report each result, refusals too, in the order of the calls."""
        gate = asyncio.Semaphore(MOST_AT_ONCE)  # only so many can be inside `async with gate`

        async def run_one(call: Json) -> None:
            async with gate:
                self.results[call["id"]] = await toolbox.arun(call, timeout)

        # Plain functions go first, one by one. Nothing else can happen while one runs, so it would
        # use up the time of any async tool that had already begun.
        for call in self._calls_ready():
            if not toolbox.is_async(call["function"]["name"]):
                await asyncio.sleep(0)  # a stop can reach us only at an `await`
                self._begin(call)
                yield Running(call)
                await run_one(call)

        # The rest are async. A task runs in the background, so they all do their waiting together.
        async_calls = self._calls_ready()
        for call in async_calls:
            self._begin(call)
            yield Running(call)
        tasks = {call["id"]: asyncio.create_task(run_one(call)) for call in async_calls}
        try:
            for call_id in self._ids_to_report():
                if call_id in tasks:
                    # With `await task`, a tool that ignores a stop would keep us waiting too.
                    await asyncio.wait([tasks[call_id]])
                self._reported.add(call_id)
                yield NewMessage(self.results[call_id])
        finally:  # if we are stopped, so are the tools
            for task in tasks.values():
                task.cancel()

    def give_up(self) -> list[Message]:
        """Refuse the calls that wait, and return the results that `run` has not yielded."""
        for call in self.waiting():
            self.refuse(call, _stopped_before_it_began(call))
        return [self.results[call_id] for call_id in self._ids_to_report()]

    def _calls_ready(self) -> list[Json]:
        return [call for call in self.calls if call["id"] in self._ready]

    def _ids_to_report(self) -> list[str]:
        ids = [call["id"] for call in self.calls]
        return [each for each in ids if each in self.results and each not in self._reported]

    def _begin(self, call: Json) -> None:
        self._ready.remove(call["id"])  # so that it can never run twice
        name = call["function"]["name"]
        problem = _("{name} was interrupted. It may have taken effect.", name=name)
        self.results[call["id"]] = error_message(call["id"], problem)  # a stand-in


def _stopped_before_it_began(call: Json) -> Message:
    return not_run(call, _("The conversation was stopped before it started."))
