"""Reads the items in `input`, and refuses those that the Responses API refuses."""

from collections import Counter
from itertools import pairwise

from helpers.calling.messages import Json
from helpers.simulator.dialects.rules import check_name, check_parts
from helpers.simulator.errors import Refusal, expect, expect_objects, expect_one_of
from helpers.simulator.request import Message, Result
from helpers.simulator.script import Call
from helpers.simulator.store import Store

_STRINGS = {  # the kinds of item, and the strings that each must have
    "function_call": ("call_id", "name", "arguments"),
    "function_call_output": ("call_id",),
    "custom_tool_call": ("call_id", "name", "input"),
    "custom_tool_call_output": ("call_id",),
    "message": (),
    "reasoning": (),
    "item_reference": ("id",),
}
_CALLS = {"function_call": "function call", "custom_tool_call": "custom tool call"}  # in errors
_OUTPUTS = {f"{kind}_output": words for kind, words in _CALLS.items()}
_INPUT_PARTS = ("input_text", "input_image", "input_file")
# Left over from Chat Completions, or added by the SDK's stream and parse helpers.
_STRAY_KEYS = ("tool_calls", "function_call", "parsed_arguments")


def read_items(given: object) -> list[Json]:
    """The items in `input`, each with its `type` spelled out."""
    if isinstance(given, str):
        given = [{"role": "user", "content": given}]
    items = []
    for item, path in expect_objects(given, "input"):
        is_only_an_id = item.keys() - {"type"} == {"id"}
        kind = item.get("type") or ("item_reference" if is_only_an_id else "message")
        items.append(item | {"type": kind})
        _check_item(items[-1], path)
    return items


def _check_item(item: Json, path: str) -> None:
    expect_one_of(item["type"], tuple(_STRINGS), f"{path}.type")
    # The SDK's class for reasoning has a `status`, which `model_dump()` writes out as null.
    for key in (*_STRAY_KEYS, "status") if item["type"] == "reasoning" else _STRAY_KEYS:
        if key in item:
            at = f"{path}.{key}"
            raise Refusal(f"Unknown parameter: '{at}'.", at, "unknown_parameter")
    for key in _STRINGS[item["type"]]:
        expect(item.get(key), str, f"{path}.{key}")
    if item.get("id") is not None:
        expect(item["id"], str, f"{path}.id")
    match item["type"]:
        case "function_call" | "custom_tool_call":
            check_name(item["name"], f"{path}.name")
        case "function_call_output" | "custom_tool_call_output":
            check_parts(item.get("output"), f"{path}.output", _INPUT_PARTS)
        case "message":
            roles = ("assistant", "system", "developer", "user")
            expect_one_of(item.get("role"), roles, f"{path}.role")
            kinds = ("output_text", "refusal") if item["role"] == "assistant" else _INPUT_PARTS
            check_parts(item.get("content"), f"{path}.content", kinds)
        case "reasoning" if item.get("summary") != []:
            expect(item.get("summary"), list, f"{path}.summary")


def follow_references(items: list[Json], store: Store) -> list[Json]:
    """Put the stored item in the place of each `item_reference`.

    A reference to an item from the real API, as in recorded traffic, is taken on trust. If it is
    to a call, that call is the one for the next output that has none.
    """
    items = [
        store.item(item["id"]) or item if item["type"] == "item_reference" else item
        for item in items
    ]
    called = {item["call_id"] for item in items if item["type"] in _CALLS}
    answered = (item["call_id"] for item in items if item["type"] in _OUTPUTS)
    uncalled = iter([call_id for call_id in answered if call_id not in called])
    for position, item in enumerate(items):
        if item["type"] == "item_reference" and item["id"].startswith(("fc_", "ctc_")):
            call = {"type": "function_call", "name": "unknown", "arguments": "{}"}
            items[position] = item | call | {"call_id": next(uncalled, item["id"])}
    return items


def check_pairing(items: list[Json]) -> None:
    """Each call has an output somewhere after it, and no item comes twice."""
    for item_id, count in Counter(item.get("id") for item in items).items():
        if item_id and count > 1:
            advice = "Remove duplicate items from your input and try again."
            raise Refusal(f"Duplicate item found with id {item_id}. {advice}", "input")
    waiting: dict[str, str | None] = {}  # each call's kind, until it is answered
    for item in items:
        if item["type"] in _CALLS:
            waiting[item["call_id"]] = _CALLS[item["type"]]
        elif kind := _OUTPUTS.get(item["type"]):
            if (call_id := item["call_id"]) not in waiting:
                text = f"No tool call found for {kind} output with call_id {call_id}."
                raise Refusal(text, "input")
            waiting[call_id] = None
    for call_id, kind in waiting.items():
        if kind:
            raise Refusal(f"No tool output found for {kind} {call_id}.", "input")


def check_reasoning(items: list[Json], led_by: dict[str, str]) -> None:
    """A reasoning item and the item that it led to come back together. Ids are what tie them.

    led_by: for each stored item that followed a reasoning item, the id of that one.
    """
    ids = {item.get("id") for item in items}
    for item, following in pairwise([*items, {}]):
        item_id = item.get("id") or ""
        without = f"Item '{item_id}' of type '{item['type']}' was provided without its required"
        if item["type"] == "reasoning" and item_id and not following.get("id"):
            raise Refusal(f"{without} following item.", "input")
        if item_id in led_by and led_by[item_id] not in ids:
            raise Refusal(f"{without} 'reasoning' item: '{led_by[item_id]}'.", "input")


def as_history(items: list[Json]) -> list[Message | Result]:
    history: list[Message | Result] = []
    calls = {}
    for item in items:
        match item["type"]:
            case "message":
                history.append(Message(item["role"], _text(item["content"])))
            case "function_call":
                calls[item["call_id"]] = Call(item["name"], item["arguments"], item["call_id"])
            case "custom_tool_call":
                calls[item["call_id"]] = Call(item["name"], item["input"], item["call_id"])
            case "function_call_output" | "custom_tool_call_output":
                history.append(Result(calls[item["call_id"]], _text(item["output"])))
    return history


def _text(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if part["type"].endswith("text"))
