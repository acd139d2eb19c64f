"""The HTTP client that goes inside an SDK when a real server answers.

    SDK -> its HTTP client -> Relay -> an ordinary HTTP client -> the server

openai is built on httpx2 and groq on httpx. The two are alike, so each class here serves both.
"""

from collections.abc import AsyncIterator, Iterator
from typing import Any

import httpx
import httpx2

from helpers.backends import effort, keys, network, retries
from helpers.backends.sdks import ClientKind
from helpers.backends.settings import Settings

_PORTABLE_HEADERS = {"accept", "accept-encoding", "content-type", "user-agent"}
_BODY_HEADERS = {"content-encoding", "content-length", "transfer-encoding"}


class Relay(httpx.BaseTransport, httpx.AsyncBaseTransport):
    """Carries any SDK's requests to the chosen backend, and guards the key."""

    def __init__(self, kind: ClientKind, settings: Settings) -> None:
        self._sdk, self._http, self._settings = kind.sdk, kind.http, settings
        self._base_url = str(kind.http.URL(settings.base_url))  # spelt as a request will be
        self._network = network.client_for(kind, settings.base_url)
        self._effort = effort.Filler(settings)

    def handle_request(self, request: Any) -> Any:
        request.read()
        with retries.watching(request):
            return self._incoming(self._network.send(self._outgoing(request), stream=True))

    async def handle_async_request(self, request: Any) -> Any:
        await request.aread()
        with retries.watching(request):
            return self._incoming(await self._network.send(self._outgoing(request), stream=True))

    def close(self) -> None:
        self._network.close()

    async def aclose(self) -> None:
        await self._network.aclose()

    def _outgoing(self, request: Any) -> Any:
        url, headers = str(request.url), _without_body_headers(request.headers)
        if self._sdk.name != self._settings.backend:
            url = url.replace(self._base_url + self._sdk.added_path, self._base_url, 1)
            url = url.replace(self._base_url, self._settings.base_url, 1)  # if the server has moved
            # An SDK adds headers from the environment, such as OpenAI-Organization, that are meant
            # for its own provider alone.
            headers = [(name, text) for name, text in headers if name in _PORTABLE_HEADERS]
            if self._settings.key:
                headers.append(("authorization", f"Bearer {self._settings.key}"))
        content = request.content and self._fill_in(request.url.path, request.content)
        return self._http.Request(
            request.method, url, headers=headers, content=content, extensions=request.extensions
        )

    def _fill_in(self, path: str, body: bytes) -> bytes:
        return self._effort.fill_in(body) if path.endswith("/chat/completions") else body

    def _incoming(self, response: Any) -> Any:
        retries.note_reply(response, self._sdk)
        return self._http.Response(
            response.status_code,
            headers=_without_body_headers(response.headers),
            stream=_BodyWithoutKey(response, self._settings.key),
        )


class _BodyWithoutKey(
    httpx.SyncByteStream, httpx.AsyncByteStream, httpx2.SyncByteStream, httpx2.AsyncByteStream
):
    """Some servers quote a rejected key, and the SDK would put that in its exception."""

    def __init__(self, response: Any, key: str) -> None:
        self._response, self._key = response, key
        self._unfinished_line = b""

    def __iter__(self) -> Iterator[bytes]:
        for data in self._response.iter_bytes():
            yield self._hide(self._whole_lines(data))
        yield self._hide(self._unfinished_line)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for data in self._response.aiter_bytes():
            yield self._hide(self._whole_lines(data))
        yield self._hide(self._unfinished_line)

    def close(self) -> None:
        self._response.close()

    async def aclose(self) -> None:
        await self._response.aclose()

    def _whole_lines(self, data: bytes) -> bytes:
        """The network may split a key in two, but no key spans lines."""
        lines, newline, self._unfinished_line = (self._unfinished_line + data).rpartition(b"\n")
        return lines + newline

    def _hide(self, data: bytes) -> bytes:
        # Latin-1 has one character for each byte, so the rest comes back as it was.
        return keys.hide(data.decode("latin-1"), [self._key]).encode("latin-1")


def _without_body_headers(headers: Any) -> list[tuple[str, Any]]:
    """These say how a body was packed for the wire, and the relay hands it on unpacked."""
    named = [(name.decode("latin-1").lower(), value) for name, value in headers.raw]
    return [(name, value) for name, value in named if name not in _BODY_HEADERS]
