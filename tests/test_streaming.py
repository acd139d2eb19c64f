import json

import pytest
from groq.types.chat import ChatCompletionChunk as GroqChunk
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionChunk as OpenAIChunk
from support import call, chunk

from helpers import StreamAssembler

FORMS = [dict, OpenAIChunk.construct, GroqChunk.construct]
A, B = '{"x":"a"}', '{"x":"b"}'


def assemble(deltas, form=dict):
    assembler = StreamAssembler()
    for delta in deltas:
        assembler.add(form(**chunk(delta)))
    return assembler.message()


def piece(index=None, id=None, name=None, arguments=None, **extra):
    return {
        "tool_calls": [
            {"index": index, "id": id, "function": {"name": name, "arguments": arguments}, **extra}
        ]
    }


def calls_in(message):
    ids = [each["id"] for each in message["tool_calls"]]
    assert all(ids) and len(set(ids)) == len(ids)
    return [
        (each["function"]["name"], each["function"]["arguments"]) for each in message["tool_calls"]
    ]


SHAPES = {
    "index starts at 1": [piece(1, "p", "f", A), piece(2, "q", "g", B)],
    "one index, fragments": [
        piece(0, "p", "f"),
        piece(0, arguments=A),
        piece(0, "q", "g"),
        piece(0, arguments=B),
    ],
    "no index and no id": [piece(name="f", arguments=A), piece(name="g", arguments=B)],
    "one id for both": [piece(0, "p", "f", A), piece(1, "p", "g", B)],
    "interleaved by id alone": [
        piece(None, "p", "f"),
        piece(None, "q", "g"),
        piece(None, "p", None, A),
        piece(None, "q", None, B),
    ],
    "empty id and name later": [
        piece(0, "p", "f", A[:3]),
        piece(0, "", "", A[3:]),
        piece(1, "q", "g", B),
    ],
    "id and name come last": [
        piece(0, arguments=A),
        piece(0, "p", "f"),
        piece(1, "q"),
        piece(1, None, "g", B),
    ],
    "index only at first": [
        piece(0, "p", "f"),
        piece(arguments=A),
        piece(1, "q", "g"),
        piece(arguments=B),
    ],
    "a closing piece repeats the name": [
        piece(0, "p", "f", A),
        piece(0, "p", "f", ""),
        piece(1, "q", "g", B),
        piece(1, None, "g", ""),
    ],
    "arguments as an object": [piece(0, "p", "f", {"x": "a"}), piece(1, "q", "g", {"x": "b"})],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", SHAPES)
def test_odd_shapes(shape, form):
    found = calls_in(assemble([None, *SHAPES[shape], {}, None], form))
    assert [(name, json.loads(text)) for name, text in found] == [
        ("f", {"x": "a"}),
        ("g", {"x": "b"}),
    ]


@pytest.mark.parametrize("index", [None, 0])
@pytest.mark.parametrize("id", [None, "", "same"])
def test_two_whole_calls_to_one_tool_stay_apart(index, id):
    assert calls_in(assemble([piece(index, id, "f", A), piece(index, id, "f", B)])) == [
        ("f", A),
        ("f", B),
    ]


def test_a_repeated_name_before_a_nested_object_is_one_call():
    deltas = [piece(0, None, "f", text) for text in ['{"a":{}', ',"b":', '{"c":1}', "}"]]
    assert calls_in(assemble(deltas)) == [("f", '{"a":{},"b":{"c":1}}')]


def test_text_has_no_tool_calls_key_and_an_empty_reply_has_content():
    assert assemble([{"content": "Hi", "tool_calls": []}]) == {"role": "assistant", "content": "Hi"}
    assert assemble([]) == {"role": "assistant", "content": ""}


def test_an_emoji_split_between_chunks_is_rejoined():
    assert assemble([{"content": "\ud83c"}, {"content": "\udf38"}])["content"] == "🌸"


@pytest.mark.parametrize("form", FORMS)
def test_signatures_and_reasoning_are_kept_and_other_fields_dropped(form):
    signature = {"google": {"thought_signature": "abc"}}
    deltas = [
        {"reasoning": "Hm", "channel": "analysis"},
        {"reasoning": "m."},
        piece(0, "p", "f", A, extra_content=signature),
    ]
    assert assemble(deltas, form) == {
        "role": "assistant",
        "content": None,
        "reasoning": "Hmm.",
        "tool_calls": [call("f", A, "p") | {"extra_content": signature}],
    }


def test_message_can_be_asked_for_twice():
    assembler = StreamAssembler()
    assembler.add(chunk(piece(0, None, "f", A)))
    assert assembler.message() == assembler.message()


@st.composite
def split(draw, text):
    cuts = sorted(draw(st.lists(st.integers(0, len(text)), max_size=5)))
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]


values = st.recursive(
    st.none() | st.text('a{}"東🌸 '),
    lambda inner: st.dictionaries(st.text("ab"), inner),
    max_leaves=4,
)
arguments = st.dictionaries(st.text("xy"), values, max_size=3).map(
    lambda value: json.dumps(value, ensure_ascii=False)
)


@given(
    st.data(),
    st.text(),
    st.lists(st.tuples(st.sampled_from(["get_time", "get_time_zone"]), arguments), max_size=4),
)
def test_any_split_gives_the_same_message(data, text, wanted):
    indexing = data.draw(st.sampled_from(["proper", "zero", "absent"]))
    repeat_id, repeat_name = data.draw(st.booleans()), data.draw(st.booleans())
    queues = []
    for number, (name, whole) in enumerate(wanted):
        index = {"proper": number, "zero": 0, "absent": None}[indexing]
        first, *rest = data.draw(split(whole))
        later = [
            piece(index, f"id{number}" if repeat_id else None, name if repeat_name else None, part)
            for part in rest
        ]
        queues.append([piece(index, f"id{number}", name, first), *later])

    deltas = [{"content": part} for part in data.draw(split(text))]
    if indexing == "proper":  # calls open in order, and then may interleave
        deltas += [queue.pop(0) for queue in queues]
        turns = data.draw(st.permutations([n for n, queue in enumerate(queues) for _ in queue]))
        deltas += [queues[turn].pop(0) for turn in turns]
    else:
        deltas += [delta for queue in queues for delta in queue]

    expected = {"role": "assistant", "content": text or (None if wanted else "")}
    if wanted:
        expected["tool_calls"] = [
            call(name, whole, f"id{n}") for n, (name, whole) in enumerate(wanted)
        ]
    assert assemble(deltas, data.draw(st.sampled_from(FORMS))) == expected


def test_an_empty_reasoning_field_is_echoed():
    assert assemble([{"reasoning_content": ""}, piece(0, "p", "f", A)])["reasoning_content"] == ""
    assert "reasoning_content" not in assemble([{"reasoning_content": None}])


def test_only_the_first_of_several_choices_is_followed():
    assembler = StreamAssembler()
    choices = [{"index": n, "delta": {"content": text}} for n, text in enumerate("ab")]
    assert assembler.add({"choices": choices}) + assembler.add({"choices": choices[1:]}) == "a"


# One test for each function in calling/details/quirks.py: the quirk, then what only looks like it.


def sort(*deltas):
    return calls_in(assemble(deltas))


def test_resends_a_finished_call():
    fragments = [piece(0, "p", "f", A[:3]), piece(0, arguments=A[3:])]
    assert sort(*fragments, piece(0, "p", "f", A)) == [("f", A)]
    assert sort(*fragments, piece(0, "q", "f", A)) == [("f", A), ("f", A)]


def test_continues_under_a_new_index():
    assert sort(piece(0, "p", "f", A[:3]), piece(1, arguments=A[3:])) == [("f", A)]
    late_name = [piece(1, arguments=B), piece(1, "q", "g")]
    assert sort(piece(0, "p", "f", A), *late_name) == [("f", A), ("g", B)]


def test_gives_each_fragment_an_id():
    assert sort(piece(0, "p", "f", A[:3]), piece(0, "q", None, A[3:])) == [("f", A)]
    assert sort(piece(0, "p", "f", A[:3]), piece(0, "q", "f", B)) == [("f", A[:3]), ("f", B)]


def test_sends_the_name_in_parts():
    assert sort(piece(0, "p", "get_"), piece(0, None, "time", A)) == [("get_time", A)]
    announced = [piece(name=name, type="function") for name in "fg"]
    assert sort(*announced) == [("f", ""), ("g", "")]


def test_calls_the_same_tool_again():
    assert sort(piece(0, None, "f", A), piece(0, None, "f"), piece(0, arguments=B)) == [
        ("f", A),
        ("f", B),
    ]
    assert sort(piece(0, "p", "f", A[:3]), piece(0, None, "f", A[3:]), piece(0, None, "f")) == [
        ("f", A)
    ]
