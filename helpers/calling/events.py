"""What the loop reports as it goes. A program picks the events that it cares about."""

from dataclasses import dataclass
from typing import Any

from helpers.calling.messages import Json, Message


@dataclass
class Text:
    """More of the model's words. A reply that is not streamed has them all in one."""

    text: str


@dataclass
class NewMessage:
    """A reply or a tool's result has joined the history."""

    message: Message


@dataclass
class ApprovalRequest:
    """These calls will not run until someone decides."""

    calls: list[Json]


@dataclass
class Running:
    """This call is about to run. A history that is saved now says that it may have acted."""

    call: Json


@dataclass
class Usage:
    """The tokens that one reply used, which are what you pay for."""

    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int  # those of the prompt tokens that are charged at a lower price


# The last three are for watching the traffic, as the playground does.


@dataclass
class Request:
    """This is about to be sent, as `create(**options)`."""

    options: Json


@dataclass
class Chunk:
    """One chunk of a streamed reply, as the SDK gave it."""

    chunk: Any


@dataclass
class Retry:
    """The reply failed in a way that a second try often mends. Forget any Text that it gave."""

    error: Exception


Event = Text | NewMessage | ApprovalRequest | Running | Usage | Request | Chunk | Retry
