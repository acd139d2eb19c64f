"""`StreamAssembler`: from the chunks of a streamed reply to one assistant message."""

from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from helpers.calling.messages import (
    Message,
    as_text,
    encodable,
    is_json_object,
    made_up_id,
    plain,
    text_of,
)
from helpers.language import _

# Some providers want their own fields back in the next request, such as Gemini's signatures.
# Others refuse any field that they do not know, so only these are kept.
_TEXT_FIELDS = {"refusal", "reasoning", "reasoning_content"}
_OPAQUE_FIELDS = {"extra_content", "thought_signature", "reasoning_details"}
_NESTED_FIELDS = {"choices", "delta", "tool_calls", "function"}
_FLAT_FIELDS = {"index", "finish_reason", "message", "content", "id", "type", "name", "arguments"}
_NOT_SENT: dict[str, Any] = dict.fromkeys(_NESTED_FIELDS | _FLAT_FIELDS)
_NATURAL_ENDS = {"stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn"}


def _as_object(value: Any) -> Any:
    """A chunk made of dicts, in the shape of an SDK's objects: what was not sent is None."""
    if isinstance(value, list):
        return [_as_object(item) for item in value]
    if not isinstance(value, dict):
        return value
    nested = {name: _as_object(value[name]) for name in _NESTED_FIELDS & value.keys()}
    # An SDK object keeps the fields that its class does not declare apart. Here that may be any.
    return SimpleNamespace(**_NOT_SENT | value | nested, __pydantic_extra__=value)


def _opaque(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: fields[name] for name in _OPAQUE_FIELDS if fields.get(name)}


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    fragments: list[str] = field(default_factory=list)
    opaque: dict[str, Any] = field(default_factory=dict)

    def is_complete(self) -> bool:
        closed = bool(self.fragments) and self.fragments[-1].rstrip().endswith(("}", "null"))
        return closed and (self.arguments() == "null" or is_json_object(self.arguments()))

    def arguments(self) -> str:
        return encodable("".join(self.fragments))


class StreamAssembler:
    """Give every chunk to `add`, then take `message()`. With `n` above 1, it follows choice 0."""

    def __init__(self) -> None:
        self.finish_reason: str | None = None
        self._content: list[str] = []
        self._texts = {"content": self._content}
        self._opaque: dict[str, Any] = {}
        self._calls: list[_Call] = []
        self._by_index: dict[int | None, _Call] = {}
        self._by_id: dict[tuple[int | None, str], _Call] = {}
        self._legacy_call: _Call | None = None

    @property
    def cut_short(self) -> bool:
        """Whether the reply ended before the model had finished. If so, empty arguments do not
        mean "no arguments": they never arrived."""
        return self.finish_reason not in _NATURAL_ENDS

    def add(self, chunk: Any) -> str:
        """Take in one chunk, and return the text that it adds to the answer."""
        if isinstance(chunk, dict):
            chunk = _as_object(chunk)
        # Fields are read from `__dict__`: that is faster, and each SDK declares a few of its own.
        text = ""
        for choice in chunk.choices or ():
            fields = choice.__dict__
            if fields["index"]:
                continue
            if fields["finish_reason"]:
                self.finish_reason = choice.finish_reason
            if (delta := fields["delta"]) is None:
                continue
            fields, extra = delta.__dict__, delta.__pydantic_extra__
            if content := fields["content"]:
                self._content.append(content if type(content) is str else text_of(content))
                text += self._content[-1]
            for piece in fields["tool_calls"] or ():
                self._add_piece(piece)
            rare = fields.get("refusal") or fields.get("reasoning") or fields.get("function_call")
            if rare or extra:
                self._add_rare_fields(fields | (extra or {}))
        return text

    def add_completion(self, completion: Any) -> str:
        """Take in a reply that was not streamed, to have it tidied in the same way."""
        choices = getattr(_as_object(completion), "choices", None)
        if not choices:
            raise ValueError(
                _(
                    "The server's reply holds no message: {completion!s:.300}",
                    completion=plain(completion),
                )
            )
        self.finish_reason = choices[0].finish_reason
        message = plain(choices[0].message) or {}
        self._add_rare_fields(message)
        for call in message.get("tool_calls") or ():
            function = call.get("function") or {}
            name, arguments = function.get("name") or "", as_text(function.get("arguments"))
            self._calls.append(_Call(str(call.get("id") or ""), name, [arguments], _opaque(call)))
        if text := text_of(message.get("content") or ""):
            self._content.append(text)
        return text

    def message(self) -> Message:
        """The reply so far. Arguments stay exactly as received, and each call has its own id."""
        texts = {name: encodable("".join(parts)) for name, parts in self._texts.items() if parts}
        empty = None if self._calls or self._legacy_call else ""
        message = {"role": "assistant", "content": empty, **texts, **self._opaque}
        if legacy := self._legacy_call:
            message["function_call"] = {"name": legacy.name, "arguments": legacy.arguments()}
        calls: dict[str, Message] = {}
        for call in self._calls:
            if not call.id or call.id in calls:
                call.id = made_up_id()
            function = {"name": call.name, "arguments": call.arguments()}
            calls[call.id] = {"id": call.id, "type": "function", "function": function} | call.opaque
        return message | {"tool_calls": list(calls.values())} if calls else message

    def _add_rare_fields(self, delta: dict[str, Any]) -> None:
        for name, value in delta.items():
            if value and name in _TEXT_FIELDS:
                self._texts.setdefault(name, []).append(text_of(value))
            elif value and name == "function_call":
                call = self._legacy_call = self._legacy_call or _Call()
                function = plain(value)
                call.name = call.name or function.get("name") or ""
                call.fragments.append(as_text(function.get("arguments")))
            elif isinstance(value, list) and name in _OPAQUE_FIELDS:
                self._opaque.setdefault(name, []).extend(value)
            elif value and name in _OPAQUE_FIELDS:
                self._opaque[name] = value

    def _add_piece(self, piece: Any) -> None:
        fields = piece.__dict__
        function = sent.__dict__ if (sent := fields["function"]) else _NOT_SENT
        index, call_id, name = fields["index"], fields["id"], function["name"]
        fragment = function["arguments"]
        if type(fragment) is not str:
            fragment = as_text(fragment)
        call = self._by_index.get(index)
        if call is None or call_id or name:
            known = self._by_id.get((index, call_id))
            if (
                known
                and fragment.startswith("{")
                and known.is_complete()
                and fragment == known.arguments()
            ):
                return  # some gateways send a finished call once more, whole
            call = self._find_call(piece, name, fragment)
            self._by_index[index] = self._by_index[None] = call  # no index means the latest call
            if call_id:
                call.id = call.id or str(call_id)
                self._by_id[index, call_id] = call
            if name and name != call.name:  # a name may be repeated, or come in parts
                call.name = name if name.startswith(call.name) else call.name + name
        if fragment:
            call.fragments.append(fragment)
        if extra := piece.__pydantic_extra__:
            call.opaque |= _opaque(extra)

    def _find_call(self, piece: Any, name: str | None, fragment: str) -> _Call:
        """The call that this piece belongs to. Servers omit and reuse both indexes and ids."""
        index, call_id = piece.index, piece.id
        call = self._by_id.get((index, call_id)) or self._by_index.get(index)
        if call is None:
            # With no name to open a call, it continues the last one, under a new index or none.
            last = self._calls[-1] if self._calls else None
            continues = last and not name and call_id in (None, "", last.id)
            return last if last and continues and not last.is_complete() else self._open_call()
        if call_id and call.id and (index, call_id) not in self._by_id:
            # A new id opens a call, unless the server gives each fragment an id of its own.
            is_new = bool(name) or not fragment or call.is_complete()
        elif not name or not call.name:
            is_new = False  # a bare fragment, or a name that comes after its id
        elif name != call.name:
            # Another tool, unless this is the rest of the name: "get_", then "time".
            is_new = bool(call.fragments) or (not call_id and bool(piece.type))
        else:
            # The same tool again, unless the server repeats the name with each fragment.
            reopens = fragment.lstrip().startswith(("{", "null")) or not (fragment or call_id)
            is_new = reopens and call.is_complete() and (bool(fragment) or not call.id)
        return self._open_call() if is_new else call

    def _open_call(self) -> _Call:
        self._calls.append(_Call())
        return self._calls[-1]
