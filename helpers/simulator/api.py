"""From a request to a status and bytes."""

import json
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from helpers.calling.messages import Json
from helpers.simulator.dialects.base import Dialect, Incoming, check_size, encode
from helpers.simulator.dialects.chat import Chat
from helpers.simulator.dialects.responses import Responses
from helpers.simulator.errors import Refusal, from_fault
from helpers.simulator.providers import PROVIDERS
from helpers.simulator.request import Request
from helpers.simulator.script import Fault, Line, Reply, read_line
from helpers.simulator.store import Store
from helpers.simulator.tokens import texts_of, truncate

DIALECTS: dict[str, type[Dialect]] = {"/chat/completions": Chat, "/responses": Responses}
LONGEST_STREAM = 1_000_000  # characters
_JSON = {"content-type": "application/json", "server": "simulator"}
_EVENTS = {"content-type": "text/event-stream", "server": "simulator"}
_ERROR = _JSON | {"retry-after-ms": "10"}  # the SDKs retry a 429 or a 5xx after this long


class Response(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes | list[bytes]  # a list is a stream of events


class Simulator:
    """Answers as "openai" or "groq": from the script while that lasts, and then by rules."""

    def __init__(self, provider: str, script: Iterable[Line] | None = None) -> None:
        if isinstance(script, str) or not isinstance(script, Iterable | None):
            raise TypeError("A script is a list with one item for each reply: script=[...]")
        lines = map(read_line, script or ())
        self._provider = PROVIDERS[provider]
        # Reading a list now reports a mistake at `connect`. An iterator may be endless.
        self._script = iter(list(lines)) if isinstance(script, Sequence) else lines
        self._serials_given = 0
        self.store = Store()

    def respond(self, path: str, body: bytes) -> Response:
        dialect = next((each for end, each in DIALECTS.items() if path.endswith(end)), None)
        if dialect is None:
            text = f"The simulator creates Chat Completions and Responses only, not {path}."
            return self._refuse(Refusal(text, status=404), Chat)
        try:
            new_serial = partial(self._new_serial, body)
            incoming = Incoming(_parse(body), len(body), self._provider, self.store, new_serial)
            return self._answer(dialect(incoming))
        except RecursionError:
            text = "The request is nested too deeply for the simulator."
            return self._refuse(Refusal(text), dialect)
        except Refusal as refusal:
            return self._refuse(refusal, dialect)

    def _answer(self, dialect: Dialect) -> Response:
        request = dialect.request
        line = next(self._script, None)
        if isinstance(line, Fault):
            refusal = from_fault(line, self._provider, request.model)
            return Response(200, _EVENTS, dialect.fail(refusal))
        reply = line or self._improvise(request)
        if request.most_tokens:
            reply = truncate(reply, request.most_tokens)
        if line and reply.calls and self._provider.checks_calls:
            from helpers.simulator.bad_calls import find_bad_call  # jsonschema is slow to load

            if bad_call := find_bad_call(reply, request):
                return Response(200, _EVENTS, dialect.fail(bad_call))
        if not request.stream:
            return Response(200, _JSON, encode(dialect.whole(reply)))
        if sum(map(len, texts_of(reply))) > LONGEST_STREAM:
            raise Refusal(f"The simulator streams up to {LONGEST_STREAM:,} characters.")
        return Response(200, _EVENTS, dialect.events(reply))

    def _improvise(self, request: Request) -> Reply:
        from helpers.simulator import brain  # here, since its lexicon takes a while to load

        reply = brain.decide(request)
        if request.choice == "named":
            return replace(reply, finish_reason=self._provider.named_call_finish_reason)
        return reply

    def _new_serial(self, body: bytes) -> str:
        """Ids differ from reply to reply, yet are the same whenever a notebook runs afresh."""
        self._serials_given += 1
        return f"sim{zlib.crc32(body, self._serials_given) % 16**5:05x}"

    def _refuse(self, refusal: Refusal, dialect: type[Dialect]) -> Response:
        return Response(refusal.status, _ERROR, encode(dialect.error(refusal, self._provider)))


def _parse(body: bytes) -> Json:
    check_size(len(body))
    try:
        parsed = json.loads(body)
    except ValueError:
        parsed = None
    if not isinstance(parsed, dict):
        raise Refusal("We could not parse the JSON body of your request.")
    return parsed
