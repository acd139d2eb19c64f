"""From pieces to a message: the sturdy form of `collect_text` and `assemble_calls` in lesson 04."""

from typing import Any

from helpers.calling.details.quirks import CallSorter, GrowingCall
from helpers.calling.events import Usage
from helpers.calling.messages import (
    Json,
    Message,
    as_text,
    encodable,
    field_of,
    made_up_id,
    text_of,
)
from helpers.calling.pieces import CallPiece, Piece, read_chunk, read_completion

# Some providers want fields of their own back in the next request, and others refuse any field
# that they do not know. So we keep these, if they were sent, and drop the rest.
OTHER_TEXTS = ("refusal", "reasoning", "reasoning_content")
SIGNATURES = ("extra_content", "thought_signature", "reasoning_details")  # reasoning, encrypted
KEPT = {*OTHER_TEXTS, *SIGNATURES, "function_call"}
NATURAL_ENDS = ("stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn")


class StreamAssembler:
    """Give every chunk to `add`, and then take `message()`."""

    def __init__(self) -> None:
        self.finish_reason: str | None = None
        self.usage: Usage | None = None
        self._content: list[str] = []
        self._sorter = CallSorter()
        self._other_texts: dict[str, list[str]] = {}
        self._signatures: Json = {}
        self._function_call: GrowingCall | None = None  # lesson 01's legacy API

    @property
    def cut_short(self) -> bool:
        """Whether the reply ended before the model had finished. If so, empty arguments do not
        mean "no arguments": they never arrived."""
        return self.finish_reason not in NATURAL_ENDS

    def add(self, chunk: Any) -> str:
        """Take in one chunk, and return the text that it adds to the answer."""
        piece = read_chunk(chunk)
        for part in piece.calls:
            if call := self._sorter.call_for(part):  # by its index, unless the server has quirks
                _grow(call, part)
        self._add_all_but_calls(piece)
        return piece.text

    def add_completion(self, completion: Any) -> str:
        """Take in a reply that was not streamed, to have it tidied in the same way."""
        piece = read_completion(completion)
        for part in piece.calls:  # each is a whole call, so there is nothing to sort
            call = GrowingCall()
            _grow(call, part)
            self._sorter.calls.append(call)
        self._add_all_but_calls(piece)
        return piece.text

    def message(self) -> Message:
        """The reply so far. Arguments stay exactly as received, and each call has its own id."""
        message: Message = {"role": "assistant", "content": encodable("".join(self._content))}
        for name, parts in self._other_texts.items():
            message[name] = encodable("".join(parts))
        message.update(self._signatures)
        if self._function_call:
            message["function_call"] = _function(self._function_call)
        if self._sorter.calls:
            message["tool_calls"] = _tool_calls(self._sorter.calls)
        if self._function_call or self._sorter.calls:
            message["content"] = message["content"] or None  # as a whole reply has it
        return message

    def _add_all_but_calls(self, piece: Piece) -> None:
        if piece.text:
            self._content.append(piece.text)
        self.finish_reason = piece.finish_reason or self.finish_reason
        self.usage = piece.usage or self.usage
        for name, value in piece.other_fields.items():
            if name in KEPT and value is not None:
                self._keep(name, value)

    def _keep(self, name: str, value: Any) -> None:
        if name in OTHER_TEXTS:  # even if it is empty: some servers insist on getting the key back
            self._other_texts.setdefault(name, []).append(text_of(value))
        elif name in SIGNATURES and isinstance(value, list):
            self._signatures.setdefault(name, []).extend(value)
        elif name in SIGNATURES and value:
            self._signatures[name] = value
        elif name == "function_call" and value:
            if self._function_call is None:
                self._function_call = GrowingCall()
            call = self._function_call
            call.name = call.name or as_text(field_of(value, "name"))
            call.fragments.append(as_text(field_of(value, "arguments")))


def _grow(call: GrowingCall, part: CallPiece) -> None:
    call.id = call.id or part.id
    if part.name.startswith(call.name):  # the name for the first time, or once more
        call.name = part.name
    else:  # the rest of it, or nothing
        call.name += part.name
    if part.arguments:
        call.fragments.append(part.arguments)
    for name, value in part.other_fields.items():
        if name in SIGNATURES and value:
            call.signatures[name] = value


def _function(call: GrowingCall) -> Json:
    return {"name": call.name, "arguments": call.arguments()}


def _tool_calls(calls: list[GrowingCall]) -> list[Json]:
    by_id: dict[str, Json] = {}
    for call in calls:
        if not call.id or call.id in by_id:
            call.id = made_up_id()
        by_id[call.id] = {"id": call.id, "type": "function", "function": _function(call)}
        by_id[call.id].update(call.signatures)
    return list(by_id.values())
