import json

import pytest
from bs4 import BeautifulSoup
from openai import AsyncOpenAI, BadRequestError, OpenAI
from support import call, chunk, user

from helpers import Call, Toolbox, connect, get_forecast, show
from helpers.display.cards import Card, read
from helpers.display.render import to_html, to_text


def test_a_transcript_ties_results_to_calls_and_unescapes_japanese(capsys):
    calls = [
        call("weather", json.dumps({"place": "東京"}), "a"),
        call("weather", '{"place": "Os', "b"),
    ]
    show(
        [
            user("天気は？"),
            {"role": "assistant", "content": None, "tool_calls": calls},
            {"role": "tool", "tool_call_id": "b", "content": "Error"},
            {"role": "tool", "tool_call_id": "a", "content": json.dumps({"sky": "晴れ"})},
            {"role": "tool", "tool_call_id": "c", "content": "Lost"},
        ]
    )
    assert capsys.readouterr().out.splitlines() == [
        "[user]",
        "  天気は？",
        "[assistant]",
        "  [call 1: weather] a",
        '    place: "東京"',
        "  [call 2: weather] b (the arguments are not a JSON object)",
        '    {"place": "Os',
        "[tool result 2: weather] b",
        "  Error",
        "[tool result 1: weather] a",
        '  sky: "晴れ"',
        "[tool result] c (its call is not above)",
        "  Lost",
    ]


def test_several_arguments_form_one_transcript(capsys):
    show(
        {"role": "assistant", "tool_calls": [call("f")]},
        {"role": "tool", "tool_call_id": "call_1", "content": "ok"},
    )
    assert "[tool result 1: f]" in capsys.readouterr().out


def test_every_field_stays_text():
    bad = '"><img src=x onerror=alert(1)>\x1b[2J'
    things = [
        {
            "role": bad,
            "content": bad,
            "reasoning": bad,
            "tool_calls": [call(bad, json.dumps({bad: bad}), bad)],
        },
        {"role": "tool", "tool_call_id": bad, "content": bad},
        {"name": bad, "description": bad, "parameters": {"properties": {bad: {"type": bad}}}},
        chunk({"content": bad, bad: bad}, bad),
        ValueError(bad),
    ]
    for thing in things:
        cards = read(thing)
        page = BeautifulSoup(to_html(cards), "html.parser")
        assert {tag.name for tag in page.find_all()} <= {"div", "span", "b"}
        assert "<img src=x" in page.get_text()
        assert "\x1b" not in to_text(cards)


def test_backticks_mean_code_in_feedback_alone():
    text = "Is `await <b>` missing? One ` is left."
    feedback = BeautifulSoup(
        to_html([Card("error", "Not yet", text=text, marks_code=True)]), "html.parser"
    )
    assert [code.decode_contents() for code in feedback.find_all("code")] == ["await &lt;b&gt;"]
    assert "One ` is left." in feedback.get_text()
    assert text in BeautifulSoup(to_html(read(user(text))), "html.parser").get_text()


def test_a_schema_reads_as_one_line_for_each_parameter():
    nights = {"title": "Nights", "maximum": 9, "minimum": 1, "type": "integer"}
    room = {"anyOf": [{"type": "string"}, {"type": "null"}]}
    schema = {"title": "stay", "properties": {"nights": nights, "room": room}, "$defs": {}}
    assert read({"name": "stay", "parameters": schema})[0].rows == [
        ("nights", "integer, optional, minimum 1, maximum 9"),
        ("room", 'optional, anyOf [{"type": "string"}, {"type": "null"}]'),
        ("($defs)", "{}"),
    ]


def test_a_list_of_one_record_looks_like_a_list_and_an_error_is_not_escaped():
    def rows(result):
        return read({"role": "tool", "content": json.dumps(result)})[0].rows

    assert rows([{"id": 1}]) == [("[0]", '{"id": 1}')]
    assert rows({"error": 'You sent: {"n": 1}'}) == [("error", '"You sent: {"n": 1}"')]


def test_sdk_objects_streams_schemas_and_errors():
    client, model = connect(OpenAI, script=[Call("f", {"a": 1}, "id1")] * 2)
    create = client.chat.completions.create
    response = create(model=model, messages=[user("Hi")])
    assert "finish_reason: tool_calls" in to_text(read(response))
    assert to_text(read(response.choices[0].message.tool_calls[0])) == "  [call 1: f] id1\n    a: 1"
    streamed = to_text(read(create(model=model, messages=[user("Hi")], stream=True)))
    assert "call index=0 id='id1' name='f' arguments=''" in streamed
    assert "days: integer, optional" in to_text(read(Toolbox(get_forecast)))
    with pytest.raises(BadRequestError) as caught:
        create(model=model, messages=[])
    assert to_text(read(caught.value)).startswith(
        "[BadRequestError] HTTP 400\n  Invalid 'messages'"
    )


@pytest.mark.parametrize(
    "thing",
    [
        None,
        5,
        [],
        [None],
        {"role": None},
        {"role": "tool", "content": {"a": object()}},
        {"role": "assistant", "tool_calls": [5]},
        {"choices": [5]},
        user("\ud800"),
        {"role": "tool", "content": "[" * 100_000},
        {"name": 1, "parameters": {"required": 1, "properties": {"a": 1}}},
    ],
    ids=range(11),
)
def test_broken_things_can_be_shown_too(thing):
    cards = read(thing)
    assert to_html(cards).encode() and to_text(cards).encode()


def test_huge_things_are_shortened_and_say_so():
    assert "980,000 more characters" in to_text(read(user("x" * 1_000_000)))
    assert "8,000 rows are not shown" in to_text(read([chunk({"content": "x"})] * 10_000))


def test_a_forgotten_await_is_explained():
    client, model = connect(AsyncOpenAI)
    pending = client.chat.completions.create(model=model, messages=[user("Hi")])
    with pytest.raises(TypeError, match="await"):
        show(pending)
    pending.close()
