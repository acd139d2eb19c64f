"""The simulator's brain: rules, not a language model. It knows no tool and no lesson.

Read in this order: words, tools, arguments, choosing, planning, wording.
"""

import json
from functools import lru_cache

from ..request import Function, Request
from ..script import Reply
from .choosing import Chooser
from .history import read_turns
from .lexicon import pattern
from .planning import calls_of, is_request, next_calls, plan, split
from .wording import Voice
from .words import read

_encode = json.JSONEncoder(check_circular=False).encode
chooser_for = lru_cache(maxsize=32)(Chooser)


def decide(request: Request) -> Reply:
    """The next reply: calls, or else an answer in the format that the request asks for."""
    reply, wanted = _call_or_answer(request), request.answer_format
    if reply.calls or wanted == "text":
        return reply
    if isinstance(wanted, Function):
        forced = _call_or_answer(Request(request.history, [wanted], "named"))
        return Reply(forced.calls[0].arguments_text)
    return Reply(json.dumps({"answer": reply.text}, ensure_ascii=False))


def _call_or_answer(request: Request) -> Reply:
    must_call = request.choice in ("required", "named")
    parallel = request.parallel and request.choice != "named"
    chooser, turns = chooser_for(_encode(request.functions)), read_turns(request.history)
    tools, (question, done) = chooser.tools, turns[-1]
    tokens, recalls = read(question), pattern("recall").search(question)
    steps = plan(chooser, turns) if tools and not recalls else []
    calls = [call for step in steps for call in next_calls(step, done)]
    if must_call and not calls and (step := steps[0] if steps else chooser.best(tokens, True)):
        calls = calls_of(step)
    if calls := list({(call.name, call.arguments_text): call for call in calls}.values()):
        return Reply(calls=calls if parallel else calls[:1])

    voice = Voice(question)
    if done or recalls:
        return Reply(voice.answer(done) if done else voice.quote_earlier(turns))
    if steps:
        tool, names = steps[0].tool, [voice.label(p.node.name) for p in steps[0].missing]
        wanted = voice.join([voice.join(names[:-1]), names[-1]] if names[1:] else names, "and")
        return Reply(voice.say("missing", tool.name, wanted, voice.example(tool)))
    if any(map(is_request, split(tokens))):
        examples = voice.join(list(dict.fromkeys(voice.example(tool) for tool in tools[:4])))
        return Reply(voice.say("not_understood" if tools else "no_tool", examples))
    chat = (kind for kind in ("thanks", "greeting") if pattern(kind).search(question))
    said_before = voice.say("statement") in (entry.text for entry in request.history)
    return Reply(voice.say(next(chat, "statement_again" if said_before else "statement")))
