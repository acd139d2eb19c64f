import contextlib
import itertools
import re
from typing import Any

from groq import AsyncGroq, Groq
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, ToolMessage
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.tools import tool
from langchain_groq import ChatGroq
from pydantic import SecretStr

from helpers.backends.connect import simulate
from helpers.checks.listener import Listener
from helpers.checks.results import parsed
from helpers.checks.stage import Stage
from helpers.checks.trial import Trial
from helpers.language import _
from helpers.simulator import Call, Line, Reply, Simulator


def _chat_model(simulator: Simulator) -> Any:
    return ChatGroq(
        model="simulator",
        client=simulate(Groq, simulator).chat.completions,
        async_client=simulate(AsyncGroq, simulator).chat.completions,
        api_key=SecretStr("unused"),
    )


def astream_loop(trial: Trial) -> None:
    def double(n: int) -> int:
        """Double a number."""
        return 2 * n

    async def negate(n: int) -> int:
        """Negate a number."""
        return -n

    tools = {"double": tool(double), "negate": tool(negate)}
    answer = "That is all that I could work out."
    opening = ["Hello!", "Hello.", "Work it out."]

    def run(stage: Stage, listener: Listener) -> Any:
        messages = [HumanMessage(opening[0]), AIMessage(opening[1]), HumanMessage(opening[2])]
        llm = _chat_model(stage).bind_tools(list(tools.values()))
        history = trial.run(llm, messages, dict(tools), listener.on_text)
        trial.require(stage.requests, _("No request arrived. Use the `llm` that you are given."))
        trial.equal(
            len(messages),
            3,
            _("Leave `messages` as it was: work on a copy."),
            of=_("the number of messages"),
        )
        for request in stage.requests:
            sent = [message.get("content") for message in request["messages"][:3]]
            trial.equal(sent, opening, _("Send the whole history with every request."))
        return history

    four, five = Call("double", {"n": 4}), Call("double", {"n": 5})
    cases: list[tuple[str, list[Line], str, list[int], str]] = [
        (_("an answer with no call"), [], "", [], ""),
        (
            _("one call"),
            [four],
            "",
            [8],
            _("Append the joined reply, then a ToolMessage for each call."),
        ),
        (
            _("text and two calls"),
            [Reply("Let me see. ", [four, five])],
            "Let me see. ",
            [8, 10],
            "",
        ),
        (
            _('a call in a reply whose finish_reason is "stop"'),
            [Reply(calls=[four], finish_reason="stop")],
            "",
            [8],
            _("Go by reply.tool_calls, not by finish_reason."),
        ),
        (
            _("a chain that ends in an async tool"),
            [four, Call("negate", {"n": 8})],
            "",
            [8, -8],
            _("Run each tool with `await` and `ainvoke`."),
        ),
    ]
    for description, script, preamble, results, advice in cases:
        trial.case(description, advice)
        stage = Stage([*script, answer])
        listener = Listener(stage)
        history = run(stage, listener)
        trial.equal(
            [parsed(message["content"]) for message in stage.results()],
            results,
            _("Send back the result of every call, and go on until a reply has no calls."),
            of=_("the results that were sent"),
        )
        listener.require_streamed(trial, preamble + answer)
        trial.returns(history, list, _("the history"))
        trial.equal(
            len(history),
            len(opening) + len(script) + len(results) + 1,
            _(
                "The history holds the messages that you were given, "
                "one message for each reply, and the results."
            ),
            of=_("the number of messages"),
        )
        trial.equal(
            getattr(history[-1], "content", history[-1]),
            answer,
            _("The history ends with the whole answer, as a LangChain message."),
        )

    trial.case(_("a model that never stops calling"))
    with contextlib.suppress(RuntimeError):  # raising at the step limit is as good as returning
        stuck = Stage(itertools.repeat(four))
        run(stuck, Listener(stuck))


def answer_both_lists(trial: Trial) -> None:
    ran = []

    def divide(top: int = 1, bottom: int = 1) -> float:
        """Divide one number by another."""
        ran.append(top)
        if not bottom:
            raise RuntimeError("postgres://app:swordfish@db")
        if bottom < 0:
            raise ValueError("postgres://app:swordfish@db")
        return top / bottom

    good = Call("divide", '{"top": 6, "bottom": 3}', "call_good")
    cut_off = Call("divide", '{"top": 60', "call_cut_off")
    unknown = Call("multiply", "{}", "call_unknown")
    raising = Call("divide", '{"top": 7, "bottom": 0}', "call_raising")
    refusing = Call("divide", '{"top": 8, "bottom": -1}', "call_refusing")
    mistyped = Call("divide", '{"top": "many"}', "call_mistyped")
    cases = [
        (_("a good call"), [good], [6], ""),
        (_("no call"), [], [], _("With no call, return an empty list.")),
        (
            _("cut-off JSON, then a good call"),
            [cut_off, good],
            [6],
            _("See reply.invalid_tool_calls."),
        ),
        (_("an unknown tool"), [unknown], [], _("Answer an unknown name with an error.")),
        (
            _("a tool that raises, then a good call"),
            [raising, good],
            [7, 6],
            _("Catch what it raises."),
        ),
        (_("a tool that raises a ValueError"), [refusing], [8], _("Catch what it raises.")),
        (_("an argument of the wrong type"), [mistyped], [], _("`invoke` raises for this too.")),
    ]
    for description, calls, runs, advice in cases:
        trial.case(description, advice, calls=[f"{call.name} {call.arguments}" for call in calls])
        ran.clear()
        reply = _chat_model(Simulator("groq", [Reply("Let me see. ", calls)])).invoke(
            "Work it out."
        )
        given = reply.model_copy(deep=True)
        results = trial.run(given, {"divide": tool(divide)})
        trial.require(given == reply, _("Leave `reply` unchanged: it is part of the history."))
        trial.returns(results, list, _("a list of ToolMessages"))
        for result in results:
            trial.require(
                isinstance(result, ToolMessage),
                _(
                    "Each result must be a ToolMessage. `invoke` makes one "
                    "when given the whole call."
                ),
                got=result,
            )
        trial.equal(
            sorted(result.tool_call_id for result in results),
            sorted(str(call.id) for call in calls),
            _("Return one ToolMessage for each call, with its id. {advice}", advice=advice).strip(),
        )
        trial.equal(
            sorted(ran),
            sorted(runs),
            _("Run each valid call once, and no invalid one."),
            of=_("the calls that ran"),
        )
        for result in results:
            if result.tool_call_id == good.id:
                trial.equal((parsed(result.content), result.status), (2, "success"))
                continue
            trial.equal(result.status, "error", _('Mark a failure with status="error".'))
            trial.require(
                re.search("error|エラー", result.text, re.I),
                _("The model never sees the status, so the text must say Error."),
                got=result.content,
            )
            trial.require(
                "swordfish" not in result.text,
                _("A password reached the model. Pass on the text of a ValidationError only."),
                got=result.content,
            )
            trial.require(
                result.tool_call_id != mistyped.id or "top" in result.text,
                _("Include a ValidationError's text, so that the model can correct its call."),
                got=result.content,
            )


def whole_calls(trial: Trial) -> None:
    whole, cut = '{"to": "Bob", "yen": 1000}', '{"to": "Bob", "yen": 10'
    parse = _("Try json.loads on the text in reply.tool_call_chunks.")
    empty = _('Empty arguments are whole only if the reply ended in "tool_calls" or "stop".')
    cases: list[tuple[str, list[str | None], str | None, list[int], str]] = [
        (
            _("two whole calls"),
            [whole, '{"to": "Ann"}'],
            "tool_calls",
            [0, 1],
            _("Keep both, in order."),
        ),
        (_("no call"), [], "stop", [], _("Return an empty list.")),
        (_("a cut-off call"), [cut], "length", [], parse),
        (_("a cut-off call in a reply that looks finished"), [cut], "tool_calls", [], parse),
        (
            _("a whole call, then a cut-off one"),
            [whole, cut],
            "length",
            [0],
            _("Judge each by itself."),
        ),
        (_("a cut just after an inner brace"), ['{"to": {"name": "Bob"}'], "length", [], parse),
        (
            _("an invalid call, then a whole one"),
            ["oops", whole],
            "tool_calls",
            [1],
            _("An invalid call is in tool_call_chunks but not in tool_calls. Match them by id."),
        ),
        (_("an empty object"), ["{}"], "length", [0], _("The text {} is whole JSON.")),
        (_("no arguments"), ["", None], "tool_calls", [0, 1], empty),
        (_("no arguments, in a forced call"), [""], "stop", [0], empty),
        (_("no tokens left for the arguments"), [""], "length", [], empty),
        (_("a stream that broke off after a name"), [whole, None], None, [0], empty),
    ]
    for description, texts, finish_reason, kept, advice in cases:
        trial.case(description, advice, received=texts, finish_reason=finish_reason)
        reply = AIMessageChunk(
            content="",
            tool_call_chunks=[
                tool_call_chunk(name="pay", args=text, id=f"call_{index}", index=index)
                for index, text in enumerate(texts)
            ],
            response_metadata={"finish_reason": finish_reason} if finish_reason else {},
        )
        ids = [f"call_{index}" for index in kept]
        expected = [call for call in reply.tool_calls if call["id"] in ids]
        got = trial.run(reply)
        trial.returns(got, list, _("a list of calls"))
        trial.require(
            all(isinstance(call, dict) and isinstance(call.get("args"), dict) for call in got),
            _("Return items of reply.tool_calls, whose args are dicts."),
            got=got,
        )
        trial.equal(
            [(call.get("id"), call["args"]) for call in got],
            [(call["id"], call["args"]) for call in expected],
            of=_("each call's id and arguments"),
        )
