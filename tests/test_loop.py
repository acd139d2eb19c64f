import asyncio
import copy
import functools
import itertools
import json
import sqlite3
import time
from types import SimpleNamespace

import groq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai import AsyncOpenAI, OpenAI
from support import ASYNC, call, chunk, post, user

from helpers import (
    Call,
    Fault,
    NoAnswerError,
    Reply,
    StepLimitError,
    Toolbox,
    ToolError,
    connect,
    converse,
)


def echo(text: str = "nothing") -> str:
    return text


def talk(script, *tools, provider="openai", **options):
    client, model = connect(ASYNC[provider], script=script)
    return asyncio.run(converse(client, model, [user("Hi")], Toolbox(echo, *tools), **options))


def results(history):
    return [message["content"] for message in history if message["role"] == "tool"]


def assert_accepted(history, provider="openai"):
    status, body = post(provider, messages=[*history, user("Go on")])
    assert status == 200, body


@pytest.mark.parametrize("provider", ASYNC)
@pytest.mark.parametrize("stream", [False, True])
def test_a_chain_leaves_the_callers_messages_alone(provider, stream):
    script = [[Call("echo", {"text": "a"}), Call("echo", {"text": "b"})], Call("echo"), "All done."]
    client, model = connect(ASYNC[provider], script=script)
    messages, pieces = [user("Hi")], []
    before = copy.deepcopy(messages)
    history = asyncio.run(
        converse(client, model, messages, Toolbox(echo), stream=stream, on_text=pieces.append)
    )
    assert messages == before
    assert results(history) == ["a", "b", "nothing"]
    assert history[-1] == {"role": "assistant", "content": "All done."}
    assert "".join(pieces) == "All done."
    assert (len(pieces) > 1) == stream


def test_plain_tools_run_on_the_callers_thread_one_after_another():
    db = sqlite3.connect(":memory:")  # it refuses any other thread
    db.execute("CREATE TABLE log (number)")

    def record(number: int) -> list:
        db.execute("INSERT INTO log VALUES (?)", [number])
        return [row[0] for row in db.execute("SELECT number FROM log")]

    history = talk([[Call("record", {"number": n}) for n in range(3)], "Done."], record)
    assert results(history) == ["[0]", "[0,1]", "[0,1,2]"]
    db.close()


def test_async_tools_run_together_and_are_answered_in_order():
    barrier = asyncio.Barrier(40)

    async def meet(number: int) -> int:
        await barrier.wait()
        return number

    @functools.wraps(meet)
    def decorated(number):
        return meet(number)

    calls = [Call("meet", {"number": n}) for n in range(40)]
    calls.insert(20, Call("echo"))
    found = results(talk([calls, "Done."], decorated))
    assert found == [*map(str, range(20)), "nothing", *map(str, range(20, 40))]


def test_the_time_limit_is_for_async_tools_and_a_slow_plain_one_does_not_use_it_up():
    def slow():
        time.sleep(0.6)
        return "slow"

    async def stall():
        await asyncio.Event().wait()

    async def quick():
        for _ in range(5):
            await asyncio.sleep(0)
        return "quick"

    script = [[Call("quick"), Call("stall"), Call("slow")], "Done."]
    first, second, third = results(talk(script, slow, stall, quick, tool_timeout=0.5))
    assert (first, third) == ("quick", "slow")
    assert "timed out after 0.5 seconds" in second


def test_a_plain_tool_may_run_an_event_loop_of_its_own():
    def fetch():
        return asyncio.run(asyncio.sleep(0, "fetched"))

    assert results(talk([Call("fetch"), "Done."], fetch)) == ["fetched"]


def test_ctrl_c_in_a_plain_tool_says_what_ran():
    def block():
        raise KeyboardInterrupt

    async def main():
        client, model = connect(AsyncOpenAI, script=[[Call("echo"), Call("block"), Call("echo")]])
        with pytest.raises(KeyboardInterrupt) as caught:
            await converse(client, model, [user("Hi")], Toolbox(echo, block))
        return results(caught.value.history)

    done, interrupted, not_begun = asyncio.run(main())
    assert done == "nothing" and "interrupted" in interrupted and "was not run" in not_begun


def test_the_step_limit_keeps_the_history():
    with pytest.raises(StepLimitError, match="3 steps") as caught:
        talk(itertools.repeat(Call("echo")), max_steps=3)
    assert results(caught.value.history) == ["nothing"] * 3
    assert_accepted(caught.value.history)


@pytest.mark.parametrize("stream", [False, True])
def test_a_providers_error_keeps_its_type_and_the_history(stream):
    with pytest.raises(groq.APIError) as caught:
        talk([Call("echo"), *[Fault("tool_use_failed")] * 2], provider="groq", stream=stream)
    assert results(caught.value.history) == ["nothing"]
    assert_accepted(caught.value.history, "groq")


def test_stopping_midway_keeps_the_results_that_came():
    async def main():
        async def stall():
            await asyncio.sleep(0.01)
            task.cancel()
            await asyncio.Event().wait()

        async def quick():
            return "paid"

        client, model = connect(AsyncOpenAI, script=[[Call("stall"), Call("quick")]])
        task = asyncio.create_task(converse(client, model, [user("Hi")], Toolbox(stall, quick)))
        with pytest.raises(asyncio.CancelledError) as caught:
            await task
        return caught.value.history

    history = asyncio.run(main())
    assert "interrupted" in results(history)[0]
    assert results(history)[1] == "paid"
    assert_accepted(history)


@pytest.mark.parametrize(
    "reply",
    [
        Reply(calls=[Call("echo", '{"text": "a')], finish_reason="length"),
        Reply(calls=[Call("echo", '{"text": "a"')]),
        Reply(calls=[Call("echo", "")], finish_reason="length"),
        Reply(calls=[Call("echo", "")], finish_reason="error"),
        Reply(calls=[Call("echo", {"text": "a"})], cut_after=1),
        Reply(calls=[Call("echo", {"text": "a"})], cut_after=4),
    ],
)
def test_a_cut_off_call_never_runs(reply):
    history = talk([reply, "Sorry."], stream=True)
    assert "echo was not run" in results(history)[0]
    assert history[1]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_a_dotted_name_is_neither_run_nor_sent_back():
    def a_b():
        return "ran"

    history = talk([Call("a.b"), "Sorry."], a_b)
    assert "no tool named 'a.b'" in results(history)[0]
    assert_accepted(history)


def test_an_answer_that_ran_out_of_tokens_is_returned_with_a_warning(caplog):
    assert talk(["one two three four"], max_completion_tokens=2)[-1]["content"] == "one two"
    assert "finish_reason is 'length'" in caplog.text


def test_a_forced_call_is_forced_once():
    assert results(talk([], tool_choice="required")) != []


def test_a_whole_reply_is_tidied_like_a_stream(local):
    signature = {"extra_content": {"google": {"thought_signature": "abc"}}}
    calls = [call("echo", {"text": "a"}, "") | signature, call("echo", "null", "")]
    body = json.dumps(
        {"choices": [{"message": {"tool_calls": calls}, "finish_reason": "stop"}]}
    ).encode()
    first = (200, {"content-type": "application/json"}, body)
    local.answer = lambda *request: first if len(local.requests) == 1 else local.simulate(*request)
    history = asyncio.run(converse(*connect(AsyncOpenAI), [user("Hi")], Toolbox(echo)))
    assert results(history) == ["a", "nothing"]
    assert signature.items() <= local.requests[1]["body"]["messages"][1]["tool_calls"][0].items()


def test_a_sync_client_is_refused_before_it_sends(local):
    with pytest.raises(TypeError, match="AsyncOpenAI"):
        asyncio.run(converse(*connect(OpenAI), [user("Hi")], Toolbox(echo)))
    assert local.requests == []


any_text = st.text(st.characters(exclude_categories=()), max_size=8)
any_call = st.builds(
    Call,
    st.sampled_from(["echo", "multi_tool_use.parallel", "x" * 70]) | any_text,
    st.sampled_from(["", "null", "[]", '{"text":"a"}', '{"text":"\\ud800"}', '{"text":NaN}'])
    | any_text,
    st.sampled_from([None, "", "same"]) | any_text,
)
any_reply = st.builds(
    Reply,
    st.none() | any_text,
    st.lists(any_call, max_size=3),
    st.sampled_from([None, "stop", "length"]),
    st.none() | st.integers(0, 6),
)


@settings(max_examples=300)
@given(
    st.lists(any_reply | st.just(Fault("tool_use_failed")), max_size=4),
    st.sampled_from(list(ASYNC)),
    st.booleans(),
)
def test_any_replies_give_a_valid_history(script, provider, stream):
    try:
        history = talk([*script, "Done."], provider=provider, stream=stream, max_steps=3)
    except Exception as error:
        assert isinstance(error, NoAnswerError) or "Failed to call a function" in str(error)
        history = error.history
    assert_accepted(history, provider)
    json.dumps(history, ensure_ascii=False).encode()


@pytest.mark.parametrize("stream", [False, True])
def test_a_call_that_groq_rejects_is_tried_once_more(stream):
    history = talk(
        [Fault("tool_use_failed"), Call("echo"), "Done."], provider="groq", stream=stream
    )
    assert results(history) == ["nothing"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("text/html", b"<p>Log in</p>"),
        ("text/plain", b"Log in"),
        ("application/json", b'{"error": {"message": "Log in"}}'),
    ],
)
def test_a_200_that_is_not_a_reply_is_named(local, stream, kind, body):
    local.answer = lambda *_: (200, {"content-type": kind}, body)
    with pytest.raises(ValueError, match="holds no message: .*Log in"):
        asyncio.run(converse(*connect(AsyncOpenAI), [user("Hi")], Toolbox(echo), stream=stream))


def serve_stream(server, delta, finish_reason, kind="text/event-stream"):
    body = f"data: {json.dumps(chunk(delta, finish_reason))}\n\ndata: [DONE]\n\n".encode()
    server.answer = lambda *_: (200, {"content-type": kind}, body)
    return asyncio.run(converse(*connect(AsyncOpenAI), [user("Hi")], Toolbox(echo), stream=True))


def test_a_stream_under_the_wrong_content_type_is_still_read(local):
    assert serve_stream(local, {"content": "Hi"}, "stop", "application/json")[-1]["content"] == "Hi"


@pytest.mark.parametrize(
    ("delta", "finish_reason", "cause", "requests"),
    [
        ({"reasoning": "Hm."}, "stop", "no answer and no call", 2),
        ({"content": "\n"}, "stop", "no answer and no call", 2),
        ({"reasoning_content": "Hm"}, "length", "max_completion_tokens", 1),
        ({}, "content_filter", "content_filter", 1),
        (None, None, "no answer and no call", 1),
    ],
)
def test_silence_is_not_an_answer(local, delta, finish_reason, cause, requests):
    with pytest.raises(NoAnswerError, match=cause) as caught:
        serve_stream(local, delta, finish_reason)
    assert caught.value.history == [user("Hi")]
    assert len(local.requests) == requests


def test_a_refusal_is_an_answer(local):
    assert serve_stream(local, {"refusal": "No."}, "stop")[-1]["refusal"] == "No."


def test_an_empty_reply_is_asked_for_once_more():
    history = talk([Call("echo"), "", "Done."])
    assert [message["content"] for message in history] == ["Hi", None, "nothing", "Done."]


def test_a_client_is_known_by_what_it_does_and_not_by_its_name():
    class Mine(AsyncOpenAI): ...

    class AsyncInNameOnly(OpenAI): ...

    client, model = connect(AsyncOpenAI, script=["Hello."])
    client.__class__ = Mine
    wrapper = SimpleNamespace(chat=client.chat)
    assert asyncio.run(converse(wrapper, model, [user("Hi")], Toolbox()))[-1]["content"] == "Hello."
    client, model = connect(OpenAI)
    client.__class__ = AsyncInNameOnly
    with pytest.raises(TypeError, match="async client"):
        asyncio.run(converse(client, model, [user("Hi")], Toolbox()))


TWO_CALLS = [Call("echo", {"text": "a"}, id="a"), Call("echo", {"text": "b"}, id="b")]


@pytest.mark.parametrize("is_async", [False, True])
def test_every_call_is_asked_about_before_any_runs(is_async):
    events = []

    def act(text: str) -> str:
        events.append(f"ran {text}")
        return "done"

    def approve(call):
        events.append(f"asked {call['id']}")
        return call["id"] != "b"

    async def approve_later(call):
        await asyncio.sleep(0.01)
        return approve(call)

    calls = [Call("act", {"text": text}, id=text) for text in "abc"]
    history = talk([calls, "Done."], act, approve=approve_later if is_async else approve)
    assert events[:3] == ["asked a", "asked b", "asked c"]
    assert sorted(events[3:]) == ["ran a", "ran c"]
    assert ["denied" in text for text in results(history)] == [False, True, False]
    assert_accepted(history)


def test_waiting_for_approval_is_not_timed():
    async def instant():
        return "ran"

    async def approve(call):
        await asyncio.sleep(0.1)
        return True

    history = talk([Call("instant"), "Done."], instant, approve=approve, tool_timeout=0.02)
    assert results(history) == ["ran"]


@pytest.mark.parametrize("error", [ValueError, asyncio.CancelledError])
def test_a_stop_during_approval_says_that_nothing_ran(error):
    def approve(call):
        if call["id"] == "b":
            raise error
        return True

    async def main():
        client, model = connect(AsyncOpenAI, script=[TWO_CALLS])
        with pytest.raises(error) as caught:
            await converse(
                client, model, [user("Hi")], Toolbox(echo), approve=approve, on_message=seen.append
            )
        return caught.value.history

    seen = []
    history = asyncio.run(main())
    assert ["was not run" in text for text in results(history)] == [True, True]
    assert seen == history[1:]
    assert_accepted(history)


def test_a_result_is_reported_while_a_later_call_still_runs():
    seen, reported = [], asyncio.Event()

    async def wait() -> bool:
        return await reported.wait()

    def on_message(message):
        seen.append(message)
        if message["role"] == "tool":
            reported.set()

    history = talk([[Call("echo"), Call("wait")], "Done."], wait, on_message=on_message)
    assert results(history) == ["nothing", "true"]
    assert seen == history[1:]


@pytest.mark.parametrize("fails_from", range(4))
def test_the_history_is_valid_when_on_message_raises(fails_from):
    count = itertools.count()

    def on_message(message):
        if next(count) >= fails_from:
            raise ValueError

    with pytest.raises(ValueError) as caught:
        talk([TWO_CALLS, "Done."], on_message=on_message)
    assert_accepted(caught.value.history)
    assert all("was not run" in text for text in results(caught.value.history)) == (fails_from == 0)


def test_a_word_is_not_an_approval():
    with pytest.raises(TypeError, match="True or False") as caught:
        talk([Call("echo")], approve=lambda call: "no")
    assert "was not run" in results(caught.value.history)[0]


def test_nobody_is_asked_to_approve_a_call_that_cannot_run():
    asked = []
    history = talk([[Call("echo", {"txet": "a"}), Call("nope")], "Done."], approve=asked.append)
    assert asked == []
    assert "txet" in results(history)[0]


def test_approve_can_say_why_not():
    def approve(call):
        raise ToolError("That is over the budget.")

    assert "denied. That is over the budget." in results(talk([Call("echo")], approve=approve))[0]


def test_a_paused_history_does_not_run_unasked():
    paused = [user("Hi"), {"role": "assistant", "tool_calls": [call("echo")]}]
    client, model = connect(AsyncOpenAI, script=["Done."])
    with pytest.raises(ValueError, match="calls with no result"):
        asyncio.run(converse(client, model, paused, Toolbox(echo)))
    history = asyncio.run(converse(client, model, paused, Toolbox(echo), approve=lambda call: True))
    assert results(history) == ["nothing"]


def test_converse_asks_a_stream_for_its_usage_only_if_someone_listens(local):
    used = []
    for on_usage in (None, used.append):
        client, model = connect(AsyncOpenAI)
        asyncio.run(
            converse(client, model, [user("Hi")], Toolbox(), stream=True, on_usage=on_usage)
        )
    assert ["stream_options" in request["body"] for request in local.requests] == [False, True]
    assert len(used) == 1 and used[0].completion_tokens > 0


def test_a_stop_after_a_pause_reports_only_the_new_result():
    calls = [call("echo", id="a"), call("echo", id="b")]
    done = {"role": "tool", "tool_call_id": "b", "content": "nothing"}
    paused, seen = [user("Hi"), {"role": "assistant", "tool_calls": calls}, done], []
    with pytest.raises(ValueError):
        asyncio.run(converse(*connect(AsyncOpenAI), paused, Toolbox(echo), on_message=seen.append))
    assert [message["tool_call_id"] for message in seen] == ["a"]
