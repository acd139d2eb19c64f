"""The HTTP client that goes inside an SDK when the simulator answers."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any, Protocol

from helpers.backends.sdks import ClientKind
from helpers.simulator.api import EVENTS, Response
from helpers.simulator.errors import Outage


class StandIn(Protocol):
    """The simulator, or a player of recordings."""

    def respond(self, path: str, body: bytes) -> Response: ...


def http_client(kind: ClientKind, simulator: StandIn, pace: float) -> Any:
    """A client that hands each request to the simulator. It has no socket and reads no proxy."""
    paced = _paced_async if kind.is_async else _paced

    def answer(request: Any) -> Any:
        try:
            status, headers, body = simulator.respond(request.url.path, request.content)
        except Outage as outage:
            error = _network_error(outage, kind.http, request)
            if outage.events is None:
                raise error from None
            events = paced(outage.events, pace, error)
            return kind.http.Response(200, headers=EVENTS, content=events)
        content = paced(body, pace) if isinstance(body, list) else body
        return kind.http.Response(status, headers=headers, content=content)

    return kind.http_client(transport=kind.http.MockTransport(answer), trust_env=False)


def _network_error(outage: Outage, http: Any, request: Any) -> Any:
    """What the HTTP library raises on a real socket. A time-out comes at once."""
    if outage.kind == "timeout":
        return http.ReadTimeout("The simulated server fell silent.", request=request)
    return http.RemoteProtocolError("The simulated server disconnected.", request=request)


def _paced(events: list[bytes], pace: float, error: Exception | None = None) -> Iterator[bytes]:
    for event in events:
        if pace:
            time.sleep(pace)
        yield event
    if error:
        raise error


async def _paced_async(
    events: list[bytes], pace: float, error: Exception | None = None
) -> AsyncIterator[bytes]:
    for event in events:
        await asyncio.sleep(pace)
        yield event
    if error:
        raise error
