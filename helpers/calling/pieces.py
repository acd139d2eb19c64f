"""What one chunk of a stream holds.

A chunk may be an openai object, a groq object or a dict, and almost any field may be missing. We
deal with all that here, once, so that the assembler can trust what it gets.
"""

from dataclasses import dataclass
from typing import Any

from helpers.calling.details.dots import NOTHING, sent_fields, unknown_fields, with_dots
from helpers.calling.events import Usage
from helpers.calling.messages import Json, as_text, field_of, plain, text_of


@dataclass(slots=True)
class CallPiece:
    """A part of one call. What was not sent is empty."""

    index: int | None
    id: str
    name: str
    arguments: str  # a fragment of the JSON text
    has_type: bool  # "type": "function" usually comes with a call's first piece alone
    other_fields: Json  # a provider's own additions


@dataclass(slots=True)
class Piece:
    text: str
    calls: list[CallPiece]
    finish_reason: str | None
    usage: Usage | None
    other_fields: Json  # such as "reasoning"


def read_chunk(chunk: Any) -> Piece:
    chunk = with_dots(chunk)
    for choice in chunk.choices or []:
        if not choice.index:  # with `n=2` there are two replies, and we follow the first
            usage = chunk.usage
            if choice.finish_reason and not usage:  # Groq has a place of its own for it
                usage = field_of(field_of(chunk, "x_groq"), "usage")
            return _read(choice.delta, choice.finish_reason, usage)
    return _read(None, None, chunk.usage)  # some chunks only report usage


def read_completion(completion: Any) -> Piece:
    """A reply that was not streamed is one large piece."""
    completion = with_dots(plain(completion))
    choice = completion.choices[0]
    return _read(choice.message, choice.finish_reason, completion.usage)


def _read(delta: Any, finish_reason: str | None, usage: Any) -> Piece:
    delta = delta or NOTHING
    text = text_of(delta.content) if delta.content else ""
    calls = [_read_call(call) for call in delta.tool_calls or []]
    return Piece(text, calls, finish_reason, _read_usage(usage), sent_fields(delta))


def _read_call(call: Any) -> CallPiece:
    function = call.function or NOTHING
    name, arguments = function.name or "", as_text(function.arguments)
    return CallPiece(
        call.index, str(call.id or ""), name, arguments, bool(call.type), unknown_fields(call)
    )


def _read_usage(usage: Any) -> Usage | None:
    if usage is None:
        return None
    return Usage(
        prompt_tokens=field_of(usage, "prompt_tokens") or 0,
        completion_tokens=field_of(usage, "completion_tokens") or 0,
        cached_tokens=field_of(field_of(usage, "prompt_tokens_details"), "cached_tokens") or 0,
    )
