"""A turn that pauses for approval, is stored, and goes on somewhere else."""

import asyncio
import json
import re
import subprocess
import sys
from contextlib import aclosing
from dataclasses import asdict
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai import AsyncOpenAI
from pydantic import AfterValidator
from support import ASYNC, ROOT, chunk, post, user

from helpers import Call, Fault, Reply, StreamAssembler, Toolbox, Turn, connect
from helpers.calling.events import ApprovalRequest, NewMessage, Running, Text, Usage


class Shop:
    def __init__(self):
        self.refunded = []
        self.toolbox = Toolbox(self.look_up, self.refund)

    def look_up(self, order: int) -> str:
        return "paid"

    def refund(self, order: int = 0) -> str:
        self.refunded.append(order)
        return "refunded"

    def turn(self, script, history=None, provider="openai", **options):
        """A new client and a history that has been through JSON, as another process has."""
        client, model = connect(ASYNC[provider], script=script)
        history = json.loads(json.dumps(history or [user("Refund it.")]))
        return Turn(
            client, model, history, self.toolbox, **{"needs_approval": ["refund"]} | options
        )


@pytest.fixture
def shop():
    return Shop()


def refund(order):
    return Call("refund", {"order": order}, id=f"r{order}")


def run(turn):
    async def collect():
        return [event async for event in turn.events()]

    return asyncio.run(collect())


def results(turn):
    return {
        each["tool_call_id"]: each["content"] for each in turn.history if each["role"] == "tool"
    }


def assert_accepted(history):
    status, body = post("openai", messages=history)
    assert status == 200, body


@pytest.mark.parametrize("provider", ASYNC)
@pytest.mark.parametrize("stream", [False, True])
def test_a_pause_and_an_approval(shop, provider, stream):
    first = shop.turn([refund(1)], provider=provider, stream=stream)
    assert run(first)[-1] == ApprovalRequest(first.history[-1]["tool_calls"])
    assert shop.refunded == []

    second = shop.turn(["It is refunded."], first.history, provider, stream=stream)
    assert second.waiting == first.waiting
    second.approve("r1")
    events = run(second)
    assert shop.refunded == [1] and second.waiting == []
    assert "".join(each.text for each in events if isinstance(each, Text)) == "It is refunded."
    assert [each.message for each in events if isinstance(each, NewMessage)] == second.history[2:]
    assert run(second) == []


def test_it_goes_on_in_another_process(shop):
    paused = shop.turn([refund(7)])
    run(paused)
    program = """
import asyncio, json, sys
from openai import AsyncOpenAI
from helpers import Toolbox, Turn, connect

def refund(order: int):
    return f"refunded {order}"

async def main():
    turn = Turn(*connect(AsyncOpenAI, script=["Done."]), json.load(sys.stdin), Toolbox(refund))
    turn.approve("r7")
    async for event in turn.events():
        pass
    print([message["content"] for message in turn.history[2:]])

asyncio.run(main())
"""
    output = subprocess.check_output(
        [sys.executable, "-c", program], input=json.dumps(paused.history), text=True
    )
    assert "['refunded 7', 'Done.']" in output


def test_decisions_may_come_one_at_a_time_and_a_denial_has_its_reason(shop):
    turn = shop.turn([[refund(1), Call("look_up", {"order": 1}, id="l"), refund(2)]])
    run(turn)
    assert results(turn) == {"l": "paid"}
    turn = shop.turn([], turn.history)
    turn.deny("r2", "Order 2 is past its 30 days.")
    run(turn)
    assert [call["id"] for call in turn.waiting] == ["r1"]
    turn = shop.turn(["Done."], turn.history)
    turn.approve("r1")
    run(turn)
    assert list(results(turn)) == ["r1", "l", "r2"]
    assert "denied. Order 2 is past its 30 days." in results(turn)["r2"]
    assert shop.refunded == [1]


@pytest.mark.parametrize("messages", [1, 2])
def test_the_user_writes_again_while_a_call_waits(shop, messages):
    turn = shop.turn([[refund(1), Call("look_up", {"order": 1}, id="l")]])
    run(turn)
    turn = shop.turn(["All right."], [*turn.history, *[user("No, wait.")] * messages])
    with pytest.raises(ValueError, match="'r1' is waiting"):
        turn.approve("r1")
    run(turn)
    assert "was not run. The user wrote again" in results(turn)["r1"]
    assert turn.history[-1]["content"] == "All right." and shop.refunded == []


def test_a_stored_call_waits_even_if_the_next_program_guards_nothing(shop):
    turn = shop.turn([refund(1)])
    run(turn)
    turn = shop.turn(["Done."], turn.history, needs_approval=())
    assert run(turn) == [ApprovalRequest(turn.waiting)] and shop.refunded == []


def test_an_approval_does_not_cover_a_later_call_with_the_same_id(shop):
    turn = shop.turn([refund(1), Call("refund", {"order": 2}, id="r1")])
    run(turn)
    turn.approve("r1")
    with pytest.raises(ValueError, match="is waiting"):
        turn.approve("r1")
    run(turn)
    assert shop.refunded == [1] and len(turn.waiting) == 1
    with pytest.raises(ValueError, match="is waiting"):
        shop.turn([], turn.history).approve("r1")


@pytest.mark.parametrize("arguments", ['{"order": 1', ""])
def test_a_cut_off_call_does_not_wait_to_be_run_on_its_defaults(shop, arguments):
    reply = Reply(calls=[refund(5), Call("refund", arguments, id="cut")], finish_reason="length")
    turn = shop.turn([reply])
    run(turn)
    assert [call["id"] for call in shop.turn([], turn.history).waiting] == ["r5"]


def test_a_call_that_was_too_bad_to_ask_about_cannot_become_good_and_run():
    opened, closed = [], []

    def must_be_open(name):
        assert name in opened
        return name

    def open_account(name: str):
        opened.append(name)

    def close_account(name: Annotated[str, AfterValidator(must_be_open)]):
        closed.append(name)

    calls = [Call(name, {"name": "a"}) for name in ("open_account", "close_account")]
    client, model = connect(AsyncOpenAI, script=[calls, "Done."])
    toolbox = Toolbox(open_account, close_account)
    run(Turn(client, model, [user("Hi")], toolbox, needs_approval=["close_account"]))
    assert (opened, closed) == (["a"], [])


def test_needs_approval_may_look_at_the_arguments(shop):
    def is_large(call):
        return json.loads(call["function"]["arguments"])["order"] > 1

    turn = shop.turn([[refund(1), refund(2), Call("refund", "{")]], needs_approval=is_large)
    run(turn)
    assert shop.refunded == [1] and [call["id"] for call in turn.waiting] == ["r2"]


def test_a_history_saved_as_a_call_begins_cannot_run_it_again(shop):
    turn = shop.turn([refund(1), "Done."])
    run(turn)
    turn.approve("r1")

    async def save_at_each_start():
        events = turn.events()
        return [(turn.history, [*shop.refunded]) async for e in events if isinstance(e, Running)]

    [(saved, refunded_by_then)] = asyncio.run(save_at_each_start())
    after_a_crash = shop.turn([], saved)
    assert refunded_by_then == [] and after_a_crash.waiting == []
    assert "may have taken effect" in results(after_a_crash)["r1"]


def test_a_slip_in_needs_approval_is_refused(shop):
    for slip in (["refnud"], [shop.refund], shop.refund):
        with pytest.raises(ValueError, match="takes names from"):
            shop.turn([], needs_approval=slip)


def test_an_outage_after_an_approval_does_not_repeat_the_action(shop):
    turn = shop.turn([refund(1), Fault(401), "Done."])
    run(turn)
    turn.approve("r1")
    with pytest.raises(Exception, match="401"):
        run(turn)
    assert results(turn) == {"r1": "refunded"}
    run(turn)
    assert shop.refunded == [1] and turn.history[-1]["content"] == "Done."


@pytest.mark.parametrize("provider", ASYNC)
@pytest.mark.parametrize("stream", [False, True])
def test_each_replys_usage_is_kept(shop, provider, stream):
    script = [Call("look_up", {"order": 1}), "", "It is paid."]
    turn = shop.turn(script, provider=provider, stream=stream)
    assert [each for each in run(turn) if isinstance(each, Usage)] == turn.usage
    assert [each.completion_tokens for each in turn.usage][1:] == [0, 4]
    assert 0 < turn.usage[0].prompt_tokens < turn.usage[1].prompt_tokens


def test_usage_is_found_where_groq_puts_it():
    usage = {"prompt_tokens": 9, "completion_tokens": 2}
    usage["prompt_tokens_details"] = {"cached_tokens": 4}
    assembler = StreamAssembler()
    assembler.add(chunk({}, "stop") | {"x_groq": {"usage": usage}})
    assert assembler.usage == Usage(9, 2, 4)


@given(st.integers(0, 40), st.booleans(), st.booleans())
def test_a_reader_may_leave_at_any_event_and_the_history_tells_the_truth(last, stream, approves):
    paid = []

    async def pay(order: int) -> str:
        paid.append(f"p{order}")
        await asyncio.sleep(0)
        return "paid"

    shop = Shop()
    shop.toolbox = Toolbox(shop.refund, pay)
    payments = [Call("pay", {"order": n}, id=f"p{n}") for n in (1, 2)]
    turn = shop.turn([[refund(1), *payments], "Done."], stream=stream)

    async def read():
        async with aclosing(turn.events()) as events:
            for _ in range(last):
                if isinstance(await anext(events, None), ApprovalRequest) and approves:
                    turn.approve("r1")

    asyncio.run(read())
    acted = {*paid, *(f"r{order}" for order in shop.refunded)}
    assert acted <= {key for key, text in results(turn).items() if "was not run" not in text}
    assert approves or not shop.refunded
    assert_accepted(shop.turn([], [*turn.history, user("Hello?")]).history)


def test_the_example_in_the_docs_serves_a_refund_once(shop):
    page = (ROOT / "docs/helpers.md").read_text("utf-8")
    example = re.search(r"## Turn\n.*?```python\n(.*?)```", page, re.DOTALL)[1]
    client, model = connect(AsyncOpenAI, script=[refund(1), "Done."])
    service = {"client": client, "model": model, "toolbox": shop.toolbox, "chats": {}}
    exec(example, service)

    async def request(**body):
        return [json.dumps(asdict(event)) async for event in service["handle"]("a", **body)]

    async def main():
        assert '"r1"' in (await request(text="Refund order 1."))[-1]
        clicks = [request(call_id="r1", approved=True) for _ in range(2)]
        first, second = await asyncio.gather(*clicks, return_exceptions=True)
        assert "Done" in "".join(first) and "is waiting" in str(second)

    asyncio.run(main())
    assert shop.refunded == [1]
    assert json.loads(service["chats"]["a"])[-1]["content"] == "Done."
