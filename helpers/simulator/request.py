"""What a request asks of a model, whichever API it came through."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from helpers.calling.messages import Json
from helpers.simulator.script import Call

Choice = Literal["auto", "none", "required", "named"]


class Message(NamedTuple):
    role: str
    text: str


class Result(NamedTuple):
    """A call that the model made earlier, and what came back."""

    call: Call
    text: str
    is_error: bool = False  # for an API that marks a failure apart from its text


class Function(NamedTuple):
    name: str
    description: str
    parameters: Json


class CustomTool(NamedTuple):
    """A tool whose input is free text. It has no schema."""

    name: str


Tool = Function | CustomTool
Format = Literal["text", "json"] | Function  # a schema is filled in as a function's would be


@dataclass(frozen=True)
class Request:
    history: Sequence[Message | Result]
    functions: Sequence[Function] = ()  # only those that the choice leaves open
    choice: Choice = "auto"
    parallel: bool = True
    answer_format: Format = "text"
    most_tokens: int | None = None
    stream: bool = False
    model: str = "simulator"
    custom_tools: Sequence[CustomTool] = ()  # likewise only those that are open
