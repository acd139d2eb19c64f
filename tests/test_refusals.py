"""Requests at the edge of what the real APIs take: each refusal, and its accepted neighbour."""

import enum
import json

import openai
import pytest
from openai import OpenAI
from pydantic import BaseModel, Field
from support import call, post, user
from test_responses import places, refusal

from helpers import Call, Toolbox, get_time
from helpers.backends.connect import simulate
from helpers.simulator import Simulator

HI = [user("Hi")]
TIME = {"type": "function", **Toolbox(get_time).schemas[0]["function"]}
OSLO, LIMA = (Call("get_time", {"location": city}) for city in ("Oslo", "Lima"))
LOW = {"effort": "low"}


def client_of(script=None, provider="openai"):
    return simulate(OpenAI, Simulator(provider, script))


def creator(script=None, provider="openai"):
    create = client_of(script, provider).responses.create
    return lambda **options: create(**{"model": "simulator", "input": HI} | options)


def output(call_id, kind="function_call"):
    return {"type": f"{kind}_output", "call_id": call_id, "output": "noon"}


def reference(item_id):
    return {"type": "item_reference", "id": item_id}


def test_only_groq_takes_an_assistant_message_with_no_parts():
    asked = {"role": "assistant", "content": [], "tool_calls": [call("f")]}
    history = [*HI, asked, {"role": "tool", "name": "f", "tool_call_id": "call_1", "content": "5"}]
    assert post("groq", messages=history)[0] == 200
    assert post("openai", messages=history)[1]["error"]["code"] == "empty_array"
    assert post("groq", messages=[user([])])[0] == 400


@pytest.mark.parametrize("kind", [{"type": "item_reference"}, {"type": None}, {}])
def test_a_reference_stands_for_the_stored_item(kind):
    create = creator([[OSLO, LIMA]])
    first = create(tools=[TIME], reasoning=LOW)
    references = [kind | {"id": item.id} for item in first.output]
    outputs = [output(item.call_id) for item in first.output[1:]]
    by_reference = create(input=[*HI, *references, *outputs])
    assert by_reference.output_text == create(input=[*HI, *first.output, *outputs]).output_text
    unanswered = refusal(create, input=[*HI, *references, outputs[0]])
    assert f"No tool output found for function call {first.output[2].call_id}" in unanswered.message
    assert "'reasoning' item" in refusal(create, input=[*references[1:], *outputs]).message


def test_a_reference_to_an_item_that_was_not_stored_is_not_found():
    create = creator([OSLO])
    (asked,) = create(tools=[TIME], store=False).output
    error = refusal(create, input=[reference(asked.id), output(asked.call_id)])
    assert error.status_code == 404 and f"Item with id '{asked.id}' not found" in error.message


@pytest.mark.parametrize(
    ("items", "problem"),
    [
        ([reference("fc_01"), output("a")], None),
        ([reference("fc_01"), output("a"), reference("fc_02"), output("b")], None),
        ([reference("fc_01"), reference("fc_02"), output("b"), output("a")], None),
        ([reference("rs_01"), reference("msg_01"), *HI], None),
        ([reference("fc_01"), output("a"), output("b")], "No tool call found"),
        ([reference("msg_01"), output("a")], "No tool call found"),
        ([output("a"), reference("fc_01")], "No tool call found"),
        ([reference("fc_01")], "No tool output found"),
        ([{"type": "item_reference"}], "'input[1].id'"),
    ],
)
def test_a_reference_from_the_real_api_is_trusted_but_still_paired(items, problem):
    create, options = creator(), {"input": [*HI, *items], "tools": [TIME]}
    if problem:
        assert problem in refusal(create, **options).message
    else:
        assert create(**options).status == "completed"


def test_model_dump_spoils_a_reasoning_item_and_no_other():
    create = creator([OSLO])
    thought, asked = create(tools=[TIME], reasoning=LOW).output
    rest = [asked.model_dump(), output(asked.call_id) | {"status": "completed"}]
    error = refusal(create, input=[*HI, thought.model_dump(), *rest])
    assert (error.code, error.param) == ("unknown_parameter", "input[1].status")
    for sound in (thought, thought.to_dict(), thought.model_dump(exclude_none=True)):
        assert create(input=[*HI, sound, *rest]).status == "completed"


def offer(parameters, strict=True):
    function = {"name": "f", "parameters": parameters, "strict": strict}
    return post("openai", messages=HI, tools=[{"type": "function", "function": function}])


def closed(**properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return schema | {"additionalProperties": False}


@pytest.mark.parametrize("keyword", ["description", "title", "default"])
def test_strict_mode_wants_a_ref_alone(keyword):
    alone, definitions = {"$ref": "#/$defs/Room"}, {"$defs": {"Room": {"type": "string"}}}
    crowded = closed(room=alone | {keyword: "x"}) | definitions
    message = offer(crowded)[1]["error"]["message"]
    assert message.endswith(f"('properties', 'room'), $ref cannot have keywords {{'{keyword}'}}.")
    assert offer(crowded, strict=False)[0] == 200
    assert offer(closed(room=alone) | definitions)[0] == 200


class Room(enum.Enum):
    SINGLE = "single"
    DOUBLE = "double"


class Guest(BaseModel, extra="forbid"):
    room: Room = Field(description="Where they sleep")
    host: "Guest | None" = Field(description="Who invited them")


def test_a_toolbox_keeps_what_describes_a_ref_in_a_form_that_strict_mode_takes():
    def book(guest: Guest, spare: Room = Room.SINGLE) -> str:
        """Book a room.

        Args:
            guest: Who is coming.
        """
        return guest.room.value

    toolbox = Toolbox(book)
    schema = toolbox.schemas[0]["function"]["parameters"]
    assert offer(schema | closed(**schema["properties"]))[0] == 200
    assert schema["properties"]["guest"]["description"] == "Who is coming."
    assert schema["properties"]["spare"]["default"] == "single"
    assert schema["$defs"]["Guest"]["properties"]["room"]["description"] == "Where they sleep"
    arguments = json.dumps({"guest": {"room": "double", "host": None}})
    assert toolbox.run(call("book", arguments))["content"] == "double"


@pytest.mark.parametrize("option", ["temperature", "top_p"])
@pytest.mark.parametrize(
    ("provider", "model", "effort", "value", "refused"),
    [
        ("openai", "simulator", "low", 0, True),
        ("openai", "gpt-6-luna", None, 0.5, True),
        ("openai", "simulator", "low", 1, False),
        ("openai", "simulator", None, 0, False),
        ("openai", "gpt-6-luna", "none", 0, False),
        ("groq", "simulator", "low", 0, False),
    ],
)
def test_openai_fixes_sampling_while_it_reasons(option, provider, model, effort, value, refused):
    options = {"model": model, option: value}
    _, body = post(provider, messages=HI, reasoning_effort=effort, **options)
    assert body.get("error", {}).get("param") == (option if refused else None)
    assert ("choices" in body) != refused
    create = creator(provider=provider)
    if refused:
        assert refusal(create, reasoning={"effort": effort}, **options).param == option
    else:
        assert create(reasoning={"effort": effort}, **options).status == "completed"


@pytest.mark.parametrize("option", ["max_tokens", "max_completion_tokens"])
@pytest.mark.parametrize(("model", "most"), [("simulator", 65536), ("qwen/qwen3.8-27b", 16384)])
def test_groq_limits_the_tokens_that_may_be_asked_for(option, model, most):
    assert post("groq", messages=HI, model=model, **{option: most})[0] == 200
    status, body = post("groq", messages=HI, model=model, **{option: most + 1})
    assert (status, body["error"]["param"]) == (400, option)
    assert body["error"]["message"].startswith(f"`{option}` must be less than or equal to `{most}`")
    assert post("openai", messages=HI, max_completion_tokens=most + 1)[0] == 200


@pytest.mark.parametrize(
    ("provider", "model", "most", "words"),
    [
        ("openai", "simulator", 272_000, "the configured limit of 272000 tokens"),
        ("openai", "gpt-5.4", 922_000, "the configured limit of 922000 tokens"),
        ("groq", "simulator", 131_072, "the length of the messages or completion"),
    ],
)
def test_a_history_can_outgrow_the_context_window(provider, model, most, words):
    def ask(tokens):
        result = {"role": "tool", "tool_call_id": "call_1", "content": "four" * tokens}
        history = [*HI, {"role": "assistant", "tool_calls": [call("f")]}, result, *HI]
        return post(provider, model=model, messages=history)

    assert ask(most - 100)[0] == 200
    status, body = ask(most + 100)
    assert status == 400 and words in body["error"]["message"]
    assert (body["error"]["param"], body["error"]["code"]) == (
        "messages",
        "context_length_exceeded",
    )


def test_the_bytes_of_an_image_are_not_tokens():
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 3_000_000}}
    assert post("openai", messages=[user([image, {"type": "text", "text": "Hi"}])])[0] == 200


def test_responses_counts_stored_input_and_tells_a_stream_late():
    create, half = creator(["One.", "Two."]), "four" * 150_000
    options = {"input": half, "previous_response_id": create(input=half).id}
    error = refusal(create, **options)
    assert (error.param, error.code) == ("input", "context_length_exceeded")
    stream = create(**options, stream=True)
    assert next(stream).type == "response.created"
    with pytest.raises(openai.APIError, match="exceeds the context window"):
        list(stream)
    assert create(**options, truncation="auto").output_text == "Two."


SQL, WRAPPED_SQL = {"type": "custom", "name": "sql"}, {"type": "custom", "custom": {"name": "sql"}}
WRAPPED_TIME = Toolbox(get_time).schemas[0]
QUERY = [user("SELECT 1")]


@pytest.mark.parametrize(
    ("tools", "choice"),
    [
        ([WRAPPED_TIME, WRAPPED_SQL], WRAPPED_SQL),
        ([WRAPPED_SQL], "required"),
        (
            [WRAPPED_TIME, WRAPPED_SQL],
            {
                "type": "allowed_tools",
                "allowed_tools": {"mode": "required", "tools": [WRAPPED_SQL]},
            },
        ),
    ],
)
def test_a_forced_custom_tool_gets_the_question_in_chat(tools, choice):
    create = client_of().chat.completions.create
    options = {"model": "simulator", "messages": QUERY, "tools": tools, "tool_choice": choice}
    message = create(**options).choices[0].message
    (asked,) = message.tool_calls
    assert (asked.type, asked.custom.name, asked.custom.input) == ("custom", "sql", "SELECT 1")
    deltas = [chunk.choices[0].delta.to_dict() for chunk in create(**options, stream=True)]
    pieces = [piece["custom"]["input"] for each in deltas for piece in each.get("tool_calls", [])]
    assert "".join(pieces) == "SELECT 1"
    history = [*QUERY, message, {"role": "tool", "tool_call_id": asked.id, "content": "987"}]
    answer = create(model="simulator", messages=history, tools=tools).choices[0].message
    assert "987" in answer.content


@pytest.mark.parametrize(
    ("tools", "choice"),
    [
        ([TIME, SQL], SQL),
        ([SQL], SQL),
        ([SQL], "required"),
        ([TIME, SQL], {"type": "allowed_tools", "mode": "required", "tools": [SQL]}),
    ],
)
def test_a_forced_custom_tool_gets_the_question_in_responses(tools, choice):
    create = creator()
    events = list(create(input=QUERY, tools=tools, tool_choice=choice, stream=True))
    (asked,) = events[-1].response.output
    assert (asked.type, asked.name, asked.input) == ("custom_tool_call", "sql", "SELECT 1")
    deltas = [each.delta for each in events if each.type == "response.custom_tool_call_input.delta"]
    assert "".join(deltas) == "SELECT 1"
    assert "noon" in create(input=[*QUERY, asked, output(asked.call_id, asked.type)]).output_text
    assert "output found for custom tool call" in refusal(create, input=[asked]).message


def test_a_script_can_call_a_custom_tool_beside_a_function():
    response = creator([[Call("sql", "SELECT 2"), OSLO]])(tools=[SQL, TIME])
    assert [item.type for item in response.output] == ["custom_tool_call", "function_call"]
    assert response.output[0].input == "SELECT 2"


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        ({"type": "custom", "name": "get_time"}, "no custom tool named 'get_time'"),
        ({"type": "function", "name": "sql"}, "no function named 'sql'"),
        ({"type": "web_search"}, "The simulator cannot run one"),
    ],
)
def test_a_choice_that_cannot_be_met_says_why(choice, words):
    tools = [TIME, SQL, {"type": "web_search"}]
    assert words in refusal(creator(), tools=tools, tool_choice=choice).message


@pytest.mark.parametrize("wrong", [None, True, 0, "", "text", [], [{}], {}, {"a": []}])
@pytest.mark.parametrize("stream", [False, True])
def test_a_wrong_value_around_a_custom_tool_never_crashes_chat(wrong, stream):
    asked = {"id": "a", "type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}}
    result = {"role": "tool", "tool_call_id": "a", "content": "1"}
    allowed = {"mode": "required", "tools": [WRAPPED_SQL]}
    request = {
        "model": "simulator",
        "messages": [*QUERY, {"role": "assistant", "tool_calls": [asked]}, result],
        "tools": [WRAPPED_SQL],
        "tool_choice": {"type": "allowed_tools", "allowed_tools": allowed},
        "stream": stream,
    }
    request = json.loads(json.dumps(request))

    def status():
        return Simulator("openai").respond("/chat/completions", json.dumps(request).encode()).status

    assert status() == 200
    for holder, key in list(places(request)):
        kept, holder[key] = holder[key], wrong
        assert status() in (200, 400, 404)
        holder[key] = kept
