"""Scripts that arrive as JSON. Each has simulators of its own, so that tests never meet."""

import json
import secrets
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from helpers.calling.messages import Json
from helpers.simulator.api import Simulator, parse
from helpers.simulator.errors import Refusal
from helpers.simulator.providers import PROVIDERS
from helpers.simulator.script import Call, Fault, Line, Reply

T = TypeVar("T")

MOST_SCRIPTS = 1000  # then the one that has been idle longest is forgotten
MOST_REQUESTS = 100  # that a script remembers


class Script:
    def __init__(self, lines: list[Line], pace: float = 0) -> None:
        self.id = f"script_{secrets.token_hex(8)}"
        self.pace = pace
        self.requests: deque[bytes] = deque(maxlen=MOST_REQUESTS)
        self._lines = deque(lines)
        self.simulators = {name: Simulator(name, self._take_lines()) for name in PROVIDERS}

    def describe(self, origin: str) -> Json:
        return {
            "id": self.id,
            "base_url": f"{origin}/v1/scripts/{self.id}",
            "remaining": len(self._lines),
            "requests": list(map(_readable, self.requests)),
        }

    def _take_lines(self) -> Iterator[Line]:
        while self._lines:
            yield self._lines.popleft()


class Scripts:
    def __init__(self) -> None:
        self._by_id: dict[str, Script] = {}  # in the order of their last use

    def add(self, body: bytes) -> Script:
        options = _read(_OPTIONS, parse(body), "")
        lines = [_read_line(line, f"script[{n}]") for n, line in enumerate(options.script)]
        script = Script(lines, options.pace)
        self._by_id[script.id] = script
        if len(self._by_id) > MOST_SCRIPTS:
            self.remove(next(iter(self._by_id)))
        return script

    def find(self, script_id: str) -> Script:
        script = self._by_id[script_id] = self.remove(script_id)
        return script

    def remove(self, script_id: str) -> Script:
        if script_id not in self._by_id:
            text = f"There is no script '{script_id}'. POST one to /v1/scripts."
            raise Refusal(text, code="script_not_found", status=404)
        return self._by_id.pop(script_id)


@dataclass
class _Options:
    script: list[Any]
    pace: Annotated[float, Field(ge=0, le=60)] = 0


@dataclass
class _FaultLine:
    fault: Annotated[int | str, AfterValidator(lambda kind: Fault(kind).kind)]


_OPTIONS, _FAULT = TypeAdapter(_Options), TypeAdapter(_FaultLine)
_CALL, _CALLS, _REPLY = TypeAdapter(Call), TypeAdapter(list[Call]), TypeAdapter(Reply)


def _read_line(line: object, path: str) -> Line:
    """An item has the fields of the Python class that it stands for."""
    match line:
        case str():
            return line
        case list():
            return _read(_CALLS, line, path)
        case {"fault": _}:
            return Fault(_read(_FAULT, line, path).fault)
        case {"name": _}:
            return _read(_CALL, line, path)
    return _read(_REPLY, line, path)


def _read(validator: TypeAdapter[T], value: object, path: str) -> T:
    try:
        return validator.validate_json(json.dumps(value), strict=True, extra="forbid")
    except ValidationError as error:
        problem = error.errors()[0]
        param = (path + _path_to(problem["loc"], value)).removeprefix(".")
        raise Refusal(f"Invalid '{param}': {problem['msg']}", param, "invalid_value") from None


def _path_to(steps: tuple[int | str, ...], value: Any) -> str:
    """Such as ".calls[0].name". At a union, pydantic adds a step that is not in the JSON."""
    path = ""
    for step in steps:
        if isinstance(value, dict):
            path, value = f"{path}.{step}", value.get(step)
        elif isinstance(value, list) and isinstance(step, int):
            path, value = f"{path}[{step}]", value[step]
    return path


def _readable(body: bytes) -> Json | str:
    try:
        return parse(body)
    except Refusal:
        return body.decode("utf-8", "replace")
