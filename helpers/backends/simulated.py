"""The HTTP client that goes inside an SDK when the simulator answers."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any, Protocol

from helpers.backends.sdks import ClientKind
from helpers.simulator.api import Response


class StandIn(Protocol):
    """The simulator, or a player of recordings."""

    def respond(self, path: str, body: bytes) -> Response: ...


def http_client(kind: ClientKind, simulator: StandIn, pace: float) -> Any:
    """A client that hands each request to the simulator. It has no socket and reads no proxy."""

    def answer(request: Any) -> Any:
        status, headers, body = simulator.respond(request.url.path, request.content)
        if isinstance(body, list):
            events = _paced_async(body, pace) if kind.is_async else _paced(body, pace)
            return kind.http.Response(status, headers=headers, content=events)
        return kind.http.Response(status, headers=headers, content=body)

    return kind.http_client(transport=kind.http.MockTransport(answer), trust_env=False)


def _paced(events: list[bytes], pace: float) -> Iterator[bytes]:
    for event in events:
        if pace:
            time.sleep(pace)
        yield event


async def _paced_async(events: list[bytes], pace: float) -> AsyncIterator[bytes]:
    for event in events:
        await asyncio.sleep(pace)
        yield event
