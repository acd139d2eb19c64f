"""An ASGI application: a web server calls it with each request."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple

from helpers.simulator.api import EVENTS, Response
from helpers.simulator.dialects.base import check_size
from helpers.simulator.errors import Outage, Refusal
from helpers.simulator.served.guard import check_sender
from helpers.simulator.served.routes import Address, Routes

Event = dict[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]

logger = logging.getLogger(__name__)


class App:
    """hang_up: closes the connection from a client's host and port, which ASGI has no way to do."""

    def __init__(self, hang_up: Callable[[tuple[str, int]], None]) -> None:
        self._hang_up = hang_up
        self._routes = Routes()

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        client, address = _Client(receive, send), Address(scope["path"])
        headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        pace = 0.0
        try:
            check_sender(scope["method"], headers)
            body = await client.read_body(int(headers.get("content-length", 0)))
            if body is None:
                return
            pace, origin = self._routes.script_at(address).pace, f"http://{headers['host']}"
            response = self._routes.respond(scope["method"], address, body, origin)
        except Outage as outage:
            if outage.events is not None:
                await client.write(Response(200, EVENTS, outage.events), pace, finish=False)
            if outage.kind == "disconnect":
                self._hang_up(scope["client"])
            await client.wait_until_gone()
            return
        except Refusal as refusal:
            response = self._refuse(address, refusal)
        except Exception:
            logger.exception("The simulator failed on %r", address.path)
            text = "The simulator failed. The terminal that runs it shows why."
            response = self._refuse(address, Refusal(text, status=500, type="server_error"))
        await client.write(response, pace)

    def _refuse(self, address: Address, refusal: Refusal) -> Response:
        return self._routes.unscripted.simulators[address.provider].refuse(address.path, refusal)


class _Client(NamedTuple):
    receive: Receive
    send: Send

    async def read_body(self, announced_size: int) -> bytes | None:
        """None if the client left halfway. Such a request must not use up a line of a script."""
        check_size(announced_size)
        body = bytearray()
        while (event := await self.receive())["type"] == "http.request":
            body += event.get("body", b"")
            check_size(len(body))
            if not event.get("more_body"):
                return bytes(body)
        return None

    async def write(self, response: Response, pace: float, finish: bool = True) -> None:
        status, headers, body = response
        if isinstance(body, bytes):
            headers = headers | {"content-length": str(len(body))}
        pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
        await self.send({"type": "http.response.start", "status": status, "headers": pairs})
        if isinstance(body, list) and pace:
            for event in body:
                with suppress(TimeoutError):  # a pause that ends when the client leaves
                    await asyncio.wait_for(self.wait_until_gone(), pace)
                await self.send({"type": "http.response.body", "body": event, "more_body": True})
            body = b""
        rest = b"".join(body) if isinstance(body, list) else body
        await self.send({"type": "http.response.body", "body": rest, "more_body": not finish})

    async def wait_until_gone(self) -> None:
        while (await self.receive())["type"] != "http.disconnect":
            pass
