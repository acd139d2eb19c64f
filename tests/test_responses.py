"""The simulator's Responses API, through the real SDK."""

import asyncio
import json

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai import AsyncOpenAI, OpenAI
from pydantic import BaseModel
from support import user

from helpers import Call, Fault, Reply, Toolbox, get_current_weather, get_time
from helpers.backends.connect import simulate
from helpers.display.cards import read
from helpers.display.render import to_text
from helpers.simulator import Simulator
from helpers.simulator.dialects import base
from helpers.simulator.store import MOST_STORED

WRAPPED = Toolbox(get_current_weather, get_time).schemas
TOOLS = [{"type": "function", **tool["function"], "strict": False} for tool in WRAPPED]
QUESTION = "What's the weather in Oslo and Lima?"
ASKED = {"type": "function_call", "call_id": "call_1", "name": "get_time", "arguments": "{}"}
ANSWERED = {"type": "function_call_output", "call_id": "call_1", "output": "noon"}
BARE = {"parameters": {"type": "object"}}
LOW = {"effort": "low"}
OSLO = Call("get_time", {"location": "Oslo"})


def creator(script=None, provider="openai"):
    responses = simulate(OpenAI, Simulator(provider, script)).responses
    usual = {"model": "simulator", "input": QUESTION, "tools": TOOLS}
    return lambda **options: responses.create(**usual | options)


def outputs(response):
    calls = [item for item in response.output if item.type == "function_call"]
    return [ANSWERED | {"call_id": call.call_id, "output": "17 degrees"} for call in calls]


def refusal(create, **options):
    with pytest.raises(openai.APIStatusError) as caught:
        create(**options)
    return caught.value


def test_a_round_trip_by_list_and_by_id_give_one_answer_at_one_price():
    create = creator()
    first = create(reasoning=LOW)
    assert [item.type for item in first.output] == ["reasoning", "function_call", "function_call"]
    assert first.output_text == "" and first.output[0].summary == []
    assert first.output[0].encrypted_content.startswith("simulated")
    by_list = create(input=[user(QUESTION), *first.output, *outputs(first)])
    by_id = create(input=outputs(first), previous_response_id=first.id)
    assert "17 degrees" in by_list.output_text
    assert by_id.output_text == by_list.output_text
    assert by_id.usage.input_tokens >= by_list.usage.input_tokens > first.usage.input_tokens


def test_tools_and_instructions_do_not_carry_over():
    create = creator()
    first = create(input="Hello!", instructions="Be brief.")
    second = create(tools=[], previous_response_id=first.id)
    assert (first.instructions, second.instructions) == ("Be brief.", None)
    assert [item.type for item in second.output] == ["message"]


def test_an_unstored_or_old_response_is_not_found():
    create = creator()
    unstored, oldest, *kept = (
        create(input="Hi", tools=[], store=bool(number)).id for number in range(MOST_STORED + 2)
    )
    for gone in (unstored, oldest):
        assert refusal(create, previous_response_id=gone).code == "previous_response_not_found"
    assert create(previous_response_id=kept[0]).status == "completed"


def test_a_chain_cannot_outgrow_the_largest_request(monkeypatch):
    monkeypatch.setattr(base, "LARGEST_REQUEST", 3000)
    create, long = creator(), {"input": "a " * 1000, "tools": []}
    assert refusal(create, **long, previous_response_id=create(**long).id).status_code == 413


@pytest.mark.parametrize(
    ("options", "param", "words"),
    [
        ({"tools": WRAPPED}, "tools[0].name", "Missing required"),
        ({"tools": [WRAPPED[0]["function"]]}, "tools[0].type", "Missing required"),
        ({"tools": [TOOLS[0] | {"name": "a b"}]}, "tools[0].name", "does not match"),
        ({"tools": [TOOLS[0] | BARE]}, "tools[0].parameters", "missing properties"),
        ({"input": [ASKED]}, "input", "No tool output found for function call call_1."),
        ({"input": [ANSWERED, ASKED]}, "input", "No tool call found for function call output"),
        ({"input": [ASKED, ANSWERED | {"output": {}}]}, "input[1].output", "got an object"),
        ({"input": [ASKED | {"id": "fc_1"}] * 2}, "input", "Duplicate item"),
        ({"input": [{"role": "tool", "content": "noon"}]}, "input[0].role", "'tool'"),
        ({"input": [user("Hi") | {"tool_calls": []}]}, "input[0].tool_calls", "Unknown"),
        ({"input": [user([{"type": "text"}])]}, "input[0].content[0].type", "'input_text'"),
        ({"input": None}, "input", "Missing required"),
        ({"tool_choice": WRAPPED[0]}, "tool_choice.name", "Missing required"),
        ({"tool_choice": {"type": "function", "name": "f"}}, "tool_choice", "no function named"),
        ({"tool_choice": "required", "tools": []}, "tool_choice", "only allowed"),
        ({"max_output_tokens": 15}, "max_output_tokens", ">= 16"),
        ({"reasoning": {"effort": "lots"}}, "reasoning.effort", "'lots'"),
        ({"text": {"format": {"type": "json_schema"}}}, "text.format.name", "Missing required"),
        ({"model": "gpt-4"}, None, "deprecated"),
    ],
)
def test_refusals(options, param, words):
    error = refusal(creator(), **options)
    assert error.param == param and words in error.body["message"]


def test_an_output_need_not_come_straight_after_its_call():
    assert creator()(input=[ASKED, user("Any news?"), ANSWERED]).status == "completed"


def test_reasoning_and_what_it_led_to_come_back_together():
    create = creator([OSLO])
    first = create(reasoning=LOW)
    thought, call = first.output
    assert thought.id in refusal(create, input=[call, *outputs(first)]).message
    assert "following item" in refusal(create, input=[thought, user("Hi")]).message
    assert create(input=[ASKED | {"call_id": call.call_id}, *outputs(first)]).output


def test_a_model_that_reasons_by_default_may_use_tools():
    assert [item.type for item in creator([OSLO])(model="gpt-6-luna").output] == [
        "reasoning",
        "function_call",
    ]


@pytest.mark.parametrize(
    "options", [{"store": True}, {"previous_response_id": "resp_1"}, {"include": ["any"]}]
)
def test_groq_keeps_nothing(options):
    create = creator(provider="groq")
    assert outputs(create())
    assert "not supported" in refusal(create, **options).message


@pytest.mark.parametrize(
    ("options", "called"),
    [
        ({}, ["get_current_weather"] * 2),
        ({"parallel_tool_calls": False}, ["get_current_weather"]),
        ({"tools": [{"type": "web_search"}, *TOOLS]}, ["get_current_weather"] * 2),
        ({"tool_choice": "none"}, []),
        ({"tool_choice": "auto", "tools": []}, []),
        ({"tool_choice": {"type": "function", "name": "get_time"}}, ["get_time"]),
        (
            {"tool_choice": {"type": "allowed_tools", "mode": "required", "tools": TOOLS[1:]}},
            ["get_time"] * 2,
        ),
    ],
)
def test_steering(options, called):
    response = creator()(**options)
    assert [item.name for item in response.output if item.type == "function_call"] == called


def test_a_schema_is_made_strict_unless_it_says_otherwise_or_cannot_be():
    unmarked = {"type": "function", **WRAPPED[0]["function"]}
    free = {"type": "object", "properties": {"tags": {"type": "object"}}}
    tools = [unmarked, TOOLS[0], unmarked | {"parameters": free}]
    tight, loose, fallen_back = creator()(tools=tools).tools
    assert (tight.strict, tight.parameters["required"]) == (True, ["location", "unit"])
    assert (loose.strict, loose.parameters["required"]) == (False, ["location"])
    assert (fallen_back.strict, fallen_back.parameters) == (False, free)


def test_parse_fills_a_format():
    class Trip(BaseModel):
        city: str
        nights: int

    response = simulate(OpenAI, Simulator("openai")).responses.parse(
        model="simulator", input="We stay in Kanazawa for 2 nights.", text_format=Trip
    )
    assert response.output_parsed == Trip(city="Kanazawa", nights=2)


def test_the_stream_helper_gives_a_response_that_can_be_sent_back():
    responses = simulate(OpenAI, Simulator("openai", [Reply("One moment.", [OSLO])])).responses
    options = {"model": "simulator", "tools": TOOLS, "reasoning": LOW}
    with responses.stream(input=QUESTION, **options) as stream:
        text = "".join(each.delta for each in stream if each.type == "response.output_text.delta")
        final = stream.get_final_response()
    assert text == final.output_text == "One moment."
    assert responses.create(input=[*final.output, *outputs(final)], **options).output
    dumped = [item.to_dict() for item in final.output]
    assert "parsed_arguments" in refusal(responses.create, input=dumped, **options).message


def test_the_async_stream_helper():
    async def main():
        responses = simulate(AsyncOpenAI, Simulator("openai", ["こんにちは"])).responses
        async with responses.stream(model="simulator", input="Hi") as stream:
            return await stream.get_final_response()

    assert asyncio.run(main()).output_text == "こんにちは"


def test_a_token_limit_leaves_a_response_incomplete():
    response = creator([[OSLO] * 3])(max_output_tokens=16)
    assert [item.status for item in response.output] == ["completed", "completed", "incomplete"]
    assert response.usage.output_tokens == 16
    assert "status: incomplete (max_output_tokens)" in to_text(read(response))


def test_faults_and_cut_streams_come_from_a_script():
    create = creator([Fault(429), "Hello.", Fault("tool_use_failed"), Reply("Hi", cut_after=3)])
    assert create().output_text == "Hello."  # the SDK tried again
    assert refusal(create, stream=True).code == "tool_use_failed"
    assert list(create(stream=True))[-1].type == "response.output_item.added"


def test_groq_checks_calls_here_too():
    create = creator([Call("get_time", {"location": 5}), OSLO], "groq")
    assert "expected string, but got number" in refusal(create).message
    assert refusal(create, tool_choice="none", stream=True).code == "tool_use_failed"


def test_show_points_out_an_output_whose_call_is_missing():
    shown = to_text(read([ASKED, ANSWERED, ANSWERED | {"call_id": "fc_1"}]))
    assert "[function_call_output 1: get_time] call_1" in shown
    assert "fc_1 (its call is not above)" in shown


SOUND = {
    "model": "simulator",
    "instructions": "Be brief.",
    "input": [
        user([{"type": "input_text", "text": QUESTION}]),
        {"type": "reasoning", "id": "rs_1", "summary": []},
        ASKED | {"id": "fc_1"},
        ANSWERED,
        {"type": "item_reference", "id": "fc_2"},
        ANSWERED | {"call_id": "call_2"},
        {"type": "custom_tool_call", "call_id": "call_3", "name": "sql", "input": "SELECT 1"},
        {"type": "custom_tool_call_output", "call_id": "call_3", "output": "1"},
    ],
    "tools": [{"type": "function", **WRAPPED[0]["function"]}, {"type": "custom", "name": "sql"}],
    "tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": TOOLS[:1]},
    "text": {"format": {"type": "json_schema", "name": "a", "schema": {"type": "object"}}},
    "reasoning": LOW,
    "previous_response_id": None,
    "max_output_tokens": 50,
    "temperature": 1,
    "store": True,
    "stream": True,
}


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize("wrong", [None, True, 0, 1.5, "", "text", [], [[]], [{}], {}, {"a": []}])
def test_a_wrong_value_anywhere_is_answered_and_shown_without_a_crash(wrong):
    request = json.loads(json.dumps(SOUND))
    assert Simulator("openai").respond("/v1/responses", json.dumps(SOUND).encode()).status == 200
    for holder, key in list(places(request)):
        kept, holder[key] = holder[key], wrong
        response = Simulator("openai").respond("/v1/responses", json.dumps(request).encode())
        assert response.status in (200, 400, 404)
        to_text(read(request["input"], request["tools"]))
        holder[key] = kept


@given(st.text(), st.text())
def test_deltas_add_up_to_their_items(text, arguments):
    simulator = Simulator("openai", [Reply(text, [Call("f", arguments)])])
    body = simulator.respond("/responses", b'{"model":"simulator","input":"?","stream":true}').body
    events = [json.loads(event.partition(b"data: ")[2]) for event in body]
    for index, whole in enumerate([text, arguments]):
        own = [event for event in events if event.get("output_index") == index]
        assert "".join(event.get("delta", "") for event in own) == whole
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
