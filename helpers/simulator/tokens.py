"""Counts and cuts text in pieces of about a token's size. This is no real tokenizer."""

import re
from dataclasses import replace

from helpers.simulator.request import Request, Result
from helpers.simulator.script import Reply

_TOKEN = re.compile(r" ?[A-Za-z]{1,6}| ?\d{1,3}|[{}\[\]\":,]{1,3}|.", re.DOTALL)


def tokens(text: str | None) -> list[str]:
    return _TOKEN.findall(text or "")


def texts_of(reply: Reply) -> list[str]:
    return [reply.text or "", *(call.arguments_text for call in reply.calls)]


def count_tokens(reply: Reply) -> int:
    return sum(len(tokens(text)) for text in texts_of(reply))


def count_prompt(request: Request) -> int:
    """Four bytes of text make a token. An image is left out: its size is no guide to its cost."""
    texts = [str(request.functions), *(entry.text for entry in request.history)]
    texts += [entry.call.arguments_text for entry in request.history if isinstance(entry, Result)]
    return len("".join(texts).encode("utf-8", "replace")) // 4


def truncate(reply: Reply, budget: int) -> Reply:
    """Stop the reply where a limit on tokens would, even in the middle of a call."""
    pieces = tokens(reply.text)
    if len(pieces) > budget:
        return replace(reply, text="".join(pieces[:budget]), calls=(), finish_reason="length")
    budget -= len(pieces)
    for position, call in enumerate(reply.calls):
        pieces = tokens(call.arguments_text)
        if len(pieces) > budget:
            cut = replace(call, arguments="".join(pieces[:budget]))
            return replace(reply, calls=[*reply.calls[:position], cut], finish_reason="length")
        budget -= len(pieces)
    return reply
