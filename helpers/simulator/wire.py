"""Puts a reply in OpenAI's or Groq's Chat format, whole or as a stream of chunks."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from helpers.calling.messages import Json
from helpers.simulator.script import Reply

CREATED = 1806894000  # a fixed moment, so that a notebook's stored outputs never change
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False)
_TOKEN = re.compile(r" ?[A-Za-z]{1,6}| ?\d{1,3}|[{}\[\]\":,]{1,3}|.", re.DOTALL)


def tokens(text: str | None) -> list[str]:
    """Pieces of about a token's size. This is no provider's real tokenizer."""
    return _TOKEN.findall(text or "")


def count_tokens(reply: Reply) -> int:
    texts = [reply.text, *(call.arguments_text for call in reply.calls)]
    return sum(len(tokens(text)) for text in texts)


def truncate(reply: Reply, budget: int) -> Reply:
    """Stop the reply where a limit on tokens would, even in the middle of a call."""
    pieces = tokens(reply.text)
    if len(pieces) > budget:
        return Reply("".join(pieces[:budget]), finish_reason="length")
    budget -= len(pieces)
    for position, call in enumerate(reply.calls):
        pieces = tokens(call.arguments_text)
        if len(pieces) > budget:
            cut = replace(call, arguments="".join(pieces[:budget]))
            return Reply(reply.text, [*reply.calls[:position], cut], "length")
        budget -= len(pieces)
    return reply


def encode(body: Json) -> bytes:
    # A script may hold half a surrogate pair; the error handler writes it as a JSON escape.
    return _ENCODER.encode(body).encode("utf-8", "backslashreplace")


@dataclass(frozen=True)
class Wire:
    """One reply to one request."""

    provider: str
    request: Json
    request_size: int
    serial: str
    reply: Reply

    def completion(self) -> Json:
        message: Json = {"role": "assistant", "content": self.reply.text}
        if calls := self._calls():
            message |= (
                {"function_call": calls[0]["function"]} if self.legacy else {"tool_calls": calls}
            )
        if self.provider == "openai":
            message |= {"refusal": None, "annotations": []}
        elif self.reply.text is None:
            del message["content"]
        choices = [
            self._choice(index, self._finish_reason(), message=message) for index in self._indexes()
        ]
        body = self._envelope("chat.completion", choices) | {"usage": self._usage()}
        if self.provider == "groq":
            body |= {"service_tier": "on_demand", "x_groq": {"id": f"req_{self.serial}"}}
        return body

    def events(self, error: Json | None = None) -> list[bytes]:
        """Server-sent events. With `error`, the stream opens and then fails, as Groq's can."""
        events = [b"data: %s\n\n" % encode(chunk) for chunk in self._chunks()]
        if error:
            return [events[0], b"event: error\ndata: %s\n\n" % encode(error)]
        if self.reply.cut_after is not None:
            return events[: self.reply.cut_after]
        return [*events, b"data: [DONE]\n\n"]

    @property
    def legacy(self) -> bool:
        return bool(self.request.get("functions") and not self.request.get("tools"))

    def _chunks(self) -> list[Json]:
        steps = [*((delta, None) for delta in self._deltas()), ({}, self._finish_reason())]
        chunks = [
            self._envelope("chat.completion.chunk", [self._choice(index, reason, delta=delta)])
            for delta, reason in steps
            for index in self._indexes()
        ]
        if self.provider == "groq":
            origin = {"id": f"req_{self.serial}"}
            chunks[0]["x_groq"] = origin
            chunks[-1] |= {"x_groq": origin | {"usage": self._usage()}, "usage": self._usage()}
        if (self.request.get("stream_options") or {}).get("include_usage"):
            if self.provider == "openai":
                chunks = [chunk | {"usage": None} for chunk in chunks]
            chunks.append(self._envelope("chat.completion.chunk", []) | {"usage": self._usage()})
        return chunks

    def _deltas(self) -> list[Json]:
        text = [{"content": piece} for piece in tokens(self.reply.text)]
        calls = list(self._call_deltas())
        opening: Json = {"role": "assistant", "content": ""}
        if self.provider == "openai":
            opening["refusal"] = None
            if calls and not text:
                opening["content"] = None
                if len(self.reply.calls) == 1:  # a lone call starts in the very first chunk
                    opening |= calls.pop(0)
        return [opening, *text, *calls]

    def _call_deltas(self) -> Iterator[Json]:
        for index, call in enumerate(self._calls()):
            pieces = [call]
            if self.provider == "openai":  # Groq sends each call whole
                function = call["function"]
                pieces = [call | {"function": function | {"arguments": ""}}]
                pieces += [
                    {"function": {"arguments": text}} for text in tokens(function["arguments"])
                ]
            for piece in pieces:
                if self.legacy:
                    yield {"function_call": piece["function"]}
                else:
                    yield {"tool_calls": [{"index": index, **piece}]}

    def _calls(self) -> list[Json]:
        prefix = "call" if self.provider == "openai" else "fc"
        return [
            {
                "id": f"{prefix}_{self.serial}{index}" if call.id is None else call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments_text},
            }
            for index, call in enumerate(self.reply.calls[:1] if self.legacy else self.reply.calls)
        ]

    def _finish_reason(self) -> str:
        usual = "function_call" if self.legacy else "tool_calls"
        return self.reply.finish_reason or (usual if self.reply.calls else "stop")

    def _indexes(self) -> range:
        return range(self.request.get("n") or 1)

    def _choice(self, index: int, finish_reason: str | None, **content: Json) -> Json:
        return {"index": index, **content, "logprobs": None, "finish_reason": finish_reason}

    def _envelope(self, kind: str, choices: list[Json]) -> Json:
        return {
            "id": f"chatcmpl-{self.serial}",
            "object": kind,
            "created": CREATED,
            "model": "simulator",
            "system_fingerprint": "fp_simulator",
            "choices": choices,
        } | ({"service_tier": "default"} if self.provider == "openai" else {})

    def _usage(self) -> Json:
        sent, written = self.request_size // 4, count_tokens(self.reply) * len(self._indexes())
        usage: Json = {
            "prompt_tokens": sent,
            "completion_tokens": written,
            "total_tokens": sent + written,
        }
        if self.provider == "groq":
            return usage | dict.fromkeys(
                ["queue_time", "prompt_time", "completion_time", "total_time"], 0.0
            )
        return usage | {
            "prompt_tokens_details": {"cached_tokens": 0},
            "completion_tokens_details": {"reasoning_tokens": 0},
        }
