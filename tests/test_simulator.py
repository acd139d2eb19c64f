import json

import groq
import openai
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SYNC, Server, call, post, user

from helpers import (
    Call,
    Fault,
    Reply,
    StreamAssembler,
    Toolbox,
    connect,
    get_current_weather,
    get_time,
)
from helpers.simulator import Simulator

TOOLS = Toolbox(get_current_weather, get_time).schemas
TWO_CITIES = [user("What's the weather in Oslo and Lima?")]
ASKED = {"role": "assistant", "content": None, "tool_calls": [call("f", id="a"), call("f", id="b")]}
providers = pytest.mark.parametrize("provider", SYNC)


def result(call_id, content="ok"):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def create(provider, script=None, messages=TWO_CITIES, **options):
    client, model = connect(SYNC[provider], script=script)
    return client.chat.completions.create(model=model, messages=messages, **options)


def assemble(chunks):
    assembler = StreamAssembler()
    for chunk in chunks:
        assembler.add(chunk)
    return assembler


def function(**fields):
    return [{"type": "function", "function": {"name": "f", **fields}}]


def object_of(**properties):
    return {"type": "object", "properties": properties}


@providers
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("legacy", [False, True])
def test_a_round_trip_follows_the_question(provider, stream, legacy):
    offer = {"functions": [tool["function"] for tool in TOOLS]} if legacy else {"tools": TOOLS}

    def ask(messages):
        response = create(provider, messages=messages, stream=stream, **offer)
        return assemble(response).message() if stream else response.choices[0].message.to_dict()

    question = user("What's the weather in Porto in fahrenheit?")
    message = ask([question])
    wanted = message["function_call"] if legacy else message["tool_calls"][0]["function"]
    assert wanted["name"] == "get_current_weather"
    assert json.loads(wanted["arguments"]) == {"location": "Porto", "unit": "fahrenheit"}
    content = '{"temperature": 987}'
    answer = (
        {"role": "function", "name": wanted["name"], "content": content}
        if legacy
        else result(message["tool_calls"][0]["id"], content)
    )
    assert "987" in ask([question, message, answer])["content"]


def test_content_parts_are_read_as_their_text():
    parts = [{"type": "text", "text": "Weather in Tokyo?"}, {"type": "image_url"}]
    (wanted,) = create("openai", messages=[user(parts)], tools=TOOLS).choices[0].message.tool_calls
    assert json.loads(wanted.function.arguments) == {"location": "Tokyo"}


def test_openai_streams_fragments_and_groq_whole_calls():
    def arguments(provider):
        chunks = create(provider, [Call("f", {"location": "Oslo"})], stream=True)
        return [
            piece.function.arguments
            for chunk in chunks
            for piece in chunk.choices[0].delta.tool_calls or []
        ]

    assert arguments("groq") == ['{"location":"Oslo"}']
    first, *rest = arguments("openai")
    assert (first, "".join(rest)) == ("", '{"location":"Oslo"}')
    assert len(rest) > 2


@providers
@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, ["get_current_weather"] * 2),
        ({"tool_choice": "auto"}, ["get_current_weather"] * 2),
        ({"tool_choice": "none"}, []),
        ({"parallel_tool_calls": False}, ["get_current_weather"]),
        ({"tool_choice": {"type": "function", "function": {"name": "get_time"}}}, ["get_time"]),
    ],
)
def test_tool_choice(provider, options, names):
    calls = create(provider, tools=TOOLS, **options).choices[0].message.tool_calls or []
    assert [each.function.name for each in calls] == names


def test_required_and_allowed_tools_force_a_call():
    allowed = {
        "mode": "required",
        "tools": [{"type": "function", "function": {"name": "get_time"}}],
    }
    for choice, tools in [
        ("required", TOOLS[1:]),
        ({"type": "allowed_tools", "allowed_tools": allowed}, TOOLS),
    ]:
        response = create("openai", messages=[user("Hello!")], tools=tools, tool_choice=choice)
        assert response.choices[0].message.tool_calls[0].function.name == "get_time"


@providers
@pytest.mark.parametrize(
    ("history", "text"),
    [
        ([ASKED], "did not have response messages: a, b"),
        ([ASKED, result("b")], "did not have response messages: a"),
        ([ASKED, result("a"), user("Well?"), result("b")], "did not have response messages: b"),
        ([result("a")], "must be a response to a preceeding message"),
        ([ASKED, result("a"), result("b"), user("So?"), result("a")], "must be a response to"),
        ([ASKED, result("a"), result("c")], "'tool_call_id' of 'c' not found"),
        ([ASKED, result("a"), result("b"), result("a")], "Duplicate value"),
        ([ASKED, result("a"), result("b", 5)], "but got an integer"),
        ([ASKED, result("a"), result("b", [{"celsius": 5}])], "content[0].type"),
        ([ASKED, result("a"), result("b", None)], "got null"),
        ([ASKED, {"role": "tool", "content": "ok"}], "must have a 'tool_call_id'"),
        ([{"role": "assistant"}], "got null"),
        ([{"role": "assistant", "content": "Hi", "tool_calls": []}], "empty array"),
        ([{"role": "assistant", "tool_calls": [call("f", {"a": 1})]}], "but got an object"),
        ([{"role": "assistant", "tool_calls": [call("functions.f")]}], "does not match pattern"),
        ([{"role": "bot", "content": "Hi"}], "Supported values are"),
        (["Hi"], "expected an object"),
    ],
)
def test_broken_histories(provider, history, text):
    status, body = post(provider, messages=[user("Hi"), *history])
    assert status == 400
    assert text in body["error"]["message"]


@providers
def test_results_may_come_in_any_order_and_without_tools(provider):
    parts = [{"type": "text", "text": "ok"}]
    assert (
        post(provider, messages=[user("Hi"), ASKED, result("b", parts), result("a", "")])[0] == 200
    )


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"tools": []}, "empty array"),
        ({"tools": [TOOLS[0]["function"]]}, "Missing required parameter: 'tools[0].type'"),
        ({"tools": function() * 129}, "array too long"),
        ({"tools": function(name="天気")}, "does not match pattern"),
        ({"tools": function(name="f" * 65)}, "string too long"),
        ({"tools": function(parameters={"location": {"type": "string"}})}, 'type: "None"'),
        ({"tools": function(parameters=object_of(a={"type": "int"}))}, "'int' is not valid"),
        ({"tools": function(parameters=object_of(a={"type": "array"}))}, "missing items"),
        ({"tools": function(parameters=object_of() | {"required": "a"})}, "not of type 'array'"),
        (
            {"tools": function(parameters=object_of(), strict=True)},
            "'additionalProperties' is required",
        ),
        (
            {"tools": [{"type": "function", "function": TOOLS[0]["function"] | {"strict": True}}]},
            "Missing 'unit'",
        ),
        ({"tool_choice": "auto"}, "only allowed when 'tools' are specified"),
        ({"tools": TOOLS, "tool_choice": "get_time"}, "Supported values are"),
        ({"tools": TOOLS, "tool_choice": function(name="nope")[0]}, "no function named 'nope'"),
        ({"tools": TOOLS, "reasoning_effort": "low"}, "set reasoning_effort to 'none'"),
        ({"tools": function(parameters=object_of() | {"anyOf": [{}]})}, "at the top level"),
        (
            {
                "tools": function(
                    parameters=object_of(a={"format": "uri"})
                    | {"required": ["a"], "additionalProperties": False},
                    strict=True,
                )
            },
            "'uri' is not a valid format",
        ),
        ({"temperature": 5}, "from 0 to 2"),
        ({"response_format": {"type": "json_object"}}, "the word 'json'"),
        ({"max_tokens": 5}, "Use 'max_completion_tokens'"),
        ({"stream_options": {"include_usage": True}}, "only allowed when 'stream'"),
        ({"model": "gpt-6-luna", "tools": TOOLS}, "set reasoning_effort to 'none'"),
    ],
)
def test_broken_requests(options, text):
    status, body = post("openai", messages=[user("Hi")], **options)
    assert status == 400
    assert text in body["error"]["message"]


def test_a_named_model_brings_its_limits():
    legacy = [user("Hi"), {"role": "function", "name": "f", "content": "ok"}]
    assert (
        post("openai", messages=legacy, model="gpt-5.4-mini")[1]["error"]["code"]
        == "unsupported_value"
    )
    assert post("openai", messages=TWO_CITIES, model="gpt-3.5-turbo")[0] == 404
    assert post("groq", messages=TWO_CITIES, model="llama-3.3-70b-versatile")[0] == 404
    _, body = post("groq", messages=TWO_CITIES, tools=TOOLS, model="openai/gpt-oss-20b")
    assert len(body["choices"][0]["message"]["tool_calls"]) == 1
    assert body["model"] == "simulator"


def test_groq_refuses_model_dump_but_not_to_dict():
    message = create("groq", ["Hello."]).choices[0].message
    for accepted in (message, message.to_dict()):
        assert create("groq", messages=[user("Hi"), accepted, user("Bye")]).choices
    with pytest.raises(
        groq.BadRequestError, match="property .{1,2}annotations.{1,2} is unsupported"
    ):
        create("groq", messages=[user("Hi"), message.model_dump(), user("Bye")])


@providers
def test_a_token_limit_cuts_a_call_off(provider):
    choice = create(
        provider, [Call("f", {"location": "San Francisco"})], max_completion_tokens=5
    ).choices[0]
    assert (choice.finish_reason, choice.message.tool_calls[0].function.arguments) == (
        "length",
        '{"location":"San',
    )


@providers
@pytest.mark.parametrize("status", [401, 413, 429, 500, 503])
def test_scripted_statuses(provider, status):
    with pytest.raises((openai.APIStatusError, groq.APIStatusError)) as caught:
        create(provider, [Fault(status)] * 3)
    assert caught.value.status_code == status


def test_the_sdk_retries_a_scripted_rate_limit():
    assert create("groq", [Fault(429), "At last."]).choices[0].message.content == "At last."


def test_tool_use_failed_comes_as_a_400_or_in_mid_stream():
    with pytest.raises(groq.BadRequestError, match="tool_use_failed"):
        create("groq", [Fault("tool_use_failed")])
    stream = create("groq", [Fault("tool_use_failed")], stream=True)
    with pytest.raises(groq.APIError) as caught:
        list(stream)
    assert (caught.value.body["code"], caught.value.body["status_code"]) == ("tool_use_failed", 400)


@providers
@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize(
    ("parameters", "refused"),
    [
        ({"type": "object"}, True),
        ({"type": "object", "additionalProperties": False}, True),
        (object_of(), False),
        (object_of(tags={"type": "object"}), False),
        ({}, False),
        (None, False),
    ],
)
def test_only_the_outermost_object_needs_properties(provider, legacy, parameters, refused):
    tools = function(parameters=parameters)
    offer = {"functions": [tools[0]["function"]]} if legacy else {"tools": tools}
    status, body = post(provider, messages=[user("Hi")], **offer)
    assert status == (400 if refused else 200)
    assert ("'f': In context=(), object schema missing properties." in str(body)) == refused


STAY = function(
    parameters=object_of(
        city={"type": "string"},
        nights={"type": "integer", "maximum": 14},
        room={"anyOf": [{"$ref": "#/$defs/Room"}, {"type": "null"}]},
        guests={"type": "array", "items": {"type": ["string", "null"]}, "minItems": 1},
    )
    | {"additionalProperties": False, "required": ["city", "nights"]}
    | {"$defs": {"Room": {"type": "string", "enum": ["single", "和室"]}}}
)
OTARU = {"city": "Otaru", "nights": 2}


def failed_call(script, stream, **options):
    """The error that Groq gives in place of the script's first reply."""
    with pytest.raises(groq.APIError) as caught:
        list(create("groq", script, stream=stream, **options))
    error = caught.value.body if stream else caught.value.body["error"]
    assert (error["status_code"] if stream else caught.value.status_code) == 400
    assert error["code"] == "tool_use_failed"
    return error


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("arguments", "problems"),
    [
        ({"a": 1}, "missing properties: 'city', 'nights', additionalProperties 'a' not allowed"),
        (OTARU | {"nights": "two"}, "`/nights`: expected integer, but got string"),
        (OTARU | {"nights": 30}, "`/nights`: maximum: got 30, want 14"),
        (OTARU | {"room": "suite"}, '`/room`: value must be one of "single", "和室"'),
        (OTARU | {"guests": ()}, "`/guests`: minItems: got 0, want 1"),
        (OTARU | {"guests": [1]}, "`/guests/0`: expected string or null, but got number"),
    ],
)
def test_groq_refuses_a_call_that_is_off_its_schema(stream, arguments, problems):
    script = [[Call("f", OTARU), Call("f", arguments)]]
    error = failed_call(script, stream, tools=STAY)
    assert error["message"].endswith(f"tool f did not match schema: errors: [{problems}]")
    attempt = json.dumps({"name": "f", "arguments": arguments})
    assert json.loads(error["failed_generation"]) == json.loads(attempt)
    assert len(create("openai", script, tools=STAY).choices[0].message.tool_calls) == 2


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("arguments", [OTARU, "{"])
def test_groq_refuses_a_call_when_the_choice_is_none(stream, arguments):
    script, options = [Call("f", arguments)], {"tools": STAY, "tool_choice": "none"}
    error = failed_call(script, stream, **options)
    assert error["message"] == "Tool choice is none, but model called a tool"
    assert create("openai", script, **options).choices[0].message.tool_calls
    assert create("groq", ["Done."], **options).choices[0].message.content == "Done."


@pytest.mark.parametrize(
    ("scripted", "tools"),
    [
        (Call("f", OTARU | {"room": None}), STAY),
        (Call("f", '{"nights": 30}'), STAY),
        (Call("f", '{"city": "Ota'), STAY),
        (Call("other", {"a": 1}), STAY),
        (Call("f", {"a": "x"}), function(parameters=object_of(a={"pattern": "("}))),
        (Call("f", {"a": "x"}), function(parameters=object_of(a={"$ref": "#/$defs/Absent"}))),
    ],
)
def test_groq_lets_other_scripted_calls_through(scripted, tools):
    (sent,) = create("groq", [scripted], tools=tools).choices[0].message.tool_calls
    assert sent.function.arguments == scripted.arguments_text


def test_checking_a_call_fetches_no_schema():
    with Server() as server:
        server.verify_request = lambda *connection: server.requests.append(connection)
        tools = function(parameters=object_of(a={"$ref": f"{server.url}/schema"}))
        assert create("groq", [Call("f", {"a": 1})], tools=tools).choices
        server.shutdown()
    assert server.requests == []


def test_a_cut_stream_has_no_finish_reason():
    assembler = assemble(create("openai", [Reply("One two three", cut_after=3)], stream=True))
    assert (assembler.message()["content"], assembler.finish_reason) == ("One two", None)


def test_ids_are_new_for_each_reply_and_the_same_for_each_run():
    def ids():
        client, model = connect(openai.OpenAI)
        replies = [
            client.chat.completions.create(model=model, messages=TWO_CITIES, tools=TOOLS)
            for _ in range(3)
        ]
        return [each.id for reply in replies for each in reply.choices[0].message.tool_calls]

    assert ids() == ids()
    assert len(set(ids())) == 6


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"[", 400), (b"[]", 400), (b"[" * 200_000, 400), (b" " * 33_000_000, 413)],
    ids=range(4),
)
def test_unusable_bodies_are_refused(body, status):
    assert Simulator("openai").respond("/v1/chat/completions", body).status == status


WORDS = [
    "role",
    "content",
    "type",
    "text",
    "function",
    "name",
    "arguments",
    "id",
    "tool_calls",
    "tool_call_id",
    "function_call",
    "parameters",
    "properties",
    "required",
    "items",
    "anyOf",
    "enum",
    "strict",
    "user",
    "assistant",
    "tool",
    "object",
    "array",
    "string",
    "auto",
    "allowed_tools",
    "mode",
    "tools",
]
junk = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | st.sampled_from(WORDS),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=4)
    ),
    max_leaves=8,
)


def slots(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


@providers
@given(st.data())
def test_a_damaged_request_is_answered_or_refused_and_never_crashes(provider, data):
    request = {
        "messages": [user("Weather in Oslo?"), ASKED, result("a"), result("b")],
        "tools": TOOLS,
        "tool_choice": function(name="get_time")[0],
        "n": 1,
        "parallel_tool_calls": True,
    }
    request = json.loads(json.dumps(request))
    holder, key = data.draw(st.sampled_from(list(slots(request))))
    holder[key] = data.draw(junk)
    assert post(provider, **request)[0] in (200, 400)


def test_response_format_is_filled_in_from_the_question():
    class Trip(pydantic.BaseModel):
        city: str
        nights: int

    client, model = connect(openai.OpenAI)
    messages = [user("We are staying in Lyon for 4 nights.")]
    response = client.chat.completions.parse(model=model, messages=messages, response_format=Trip)
    assert response.choices[0].message.parsed == Trip(city="Lyon", nights=4)
