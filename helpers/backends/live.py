"""The HTTP clients that go inside the SDKs.

`http` is the module that the SDK is built on: httpx2 for openai, httpx for groq.
"""

import asyncio
import ipaddress
import sys
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any
from urllib.parse import urlsplit

from helpers.backends.settings import Settings
from helpers.language import _
from helpers.simulator import Simulator

LONGEST_WAIT = 60  # seconds; the groq SDK does not honour a longer Retry-After
_PORTABLE_HEADERS = {"accept", "accept-encoding", "content-length", "content-type", "user-agent"}


def simulated_client(http: Any, is_async: bool, simulator: Simulator, pace: float) -> Any:
    """A client that hands each request to the simulator. It has no socket and reads no proxy."""

    def paced(events: list[bytes]) -> Iterator[bytes]:
        for event in events:
            if pace:
                time.sleep(pace)
            yield event

    async def paced_async(events: list[bytes]) -> AsyncIterator[bytes]:
        for event in events:
            await asyncio.sleep(pace)
            yield event

    def handle(request: Any) -> Any:
        status, headers, body = simulator.respond(request.url.path, request.content)
        if isinstance(body, list):
            events = paced_async(body) if is_async else paced(body)
            return http.Response(status, headers=headers, content=events)
        return http.Response(status, headers=headers, content=body)

    client_class = http.AsyncClient if is_async else http.Client
    return client_class(transport=http.MockTransport(handle), trust_env=False)


def live_client(http: Any, is_async: bool, sdk: str, settings: Settings) -> Any:
    """A client that reaches the chosen backend from either SDK, and guards the key."""

    def redirect(request: Any) -> Any:
        if sdk == settings.backend:
            return request
        url = str(request.url)
        if sdk == "groq":  # this SDK adds Groq's own path to any base URL
            url = url.replace(f"{settings.base_url}/openai/v1", settings.base_url, 1)
        # An SDK adds headers from the environment, such as OpenAI-Organization, that are meant
        # for its own provider alone.
        headers = {
            name: text for name, text in request.headers.items() if name in _PORTABLE_HEADERS
        }
        if settings.key:
            headers["authorization"] = f"Bearer {settings.key}"
        return http.Request(
            request.method,
            url,
            headers=headers,
            content=request.content,
            extensions=request.extensions,
        )

    def censor(data: bytes) -> bytes:
        """Some servers quote a rejected key, and the SDK would put that in its exception."""
        if len(settings.key) < 8:  # a placeholder, which may be a plain word
            return data
        return data.replace(settings.key.encode(), b"<hidden>")

    class Censored(http.SyncByteStream, http.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, response: Any) -> None:
            self.response, self.close, self.aclose = response, response.close, response.aclose

        def __iter__(self) -> Iterator[bytes]:
            return map(censor, self.response.iter_bytes())

        async def __aiter__(self) -> AsyncIterator[bytes]:
            async for data in self.response.aiter_bytes():
                yield censor(data)

    def relay(response: Any) -> Any:
        _note_rate_limit(response)
        headers = response.headers.copy()
        for stale in ("content-encoding", "content-length", "transfer-encoding"):
            headers.pop(stale, None)
        body = (
            {"content": censor(response.content)}
            if response.is_closed
            else {"stream": Censored(response)}
        )
        return http.Response(
            response.status_code, headers=headers, request=response.request, **body
        )

    class Client(http.Client):  # type: ignore[misc]
        def send(self, request: Any, **options: Any) -> Any:
            return relay(super().send(redirect(request), **options))

    class AsyncClient(http.AsyncClient):  # type: ignore[misc]
        async def send(self, request: Any, **options: Any) -> Any:
            return relay(await super().send(redirect(request), **options))

    return (AsyncClient if is_async else Client)(trust_env=not _is_this_machine(settings.base_url))


def _is_this_machine(url: str) -> bool:
    """A proxy cannot reach this machine's own server, but HTTP_PROXY would be tried for it."""
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _note_rate_limit(response: Any) -> None:
    """The SDKs wait in silence, which looks like a hang."""
    seconds = response.headers.get("retry-after", "")
    readable = seconds.replace(".", "", 1).isdecimal()
    if response.status_code == 429 and readable and float(seconds) <= LONGEST_WAIT:
        request = _("the provider asks us to wait {seconds} s.", seconds=seconds)
        print(f"{_('Rate limit')}: {request}", file=sys.stderr, flush=True)
