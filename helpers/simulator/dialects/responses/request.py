"""Reads the options of a Responses request, and refuses what the real servers refuse."""

from typing import Any

from helpers.calling.messages import Json
from helpers.models import Model
from helpers.simulator.dialects import rules
from helpers.simulator.dialects.responses.items import as_history
from helpers.simulator.errors import Refusal, expect, expect_objects, expect_one_of
from helpers.simulator.providers import Provider
from helpers.simulator.request import Choice, Format, Function, Message, Request
from helpers.simulator.schemas import schema_problem

FEWEST_TOKENS = 16
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


def check_storage(body: Json, provider: Provider) -> None:
    for name in ("previous_response_id", "store", "include"):
        if body.get(name) and not provider.stores_responses:
            raise Refusal(f"`{name}` is not supported")


def read_options(body: Json, model: Model, provider: Provider) -> Json:
    """The request's options, checked and with their defaults, as a response repeats them."""

    def option(name: str, kind: type, default: Any) -> Any:
        return default if body.get(name) in (None, []) else expect(body[name], kind, name)

    effort = option("reasoning", dict, {}).get("effort") or model.default_effort or "none"
    expect_one_of(effort, _EFFORTS, "reasoning.effort")
    budget = option("max_output_tokens", int, None)
    if budget is not None and budget < FEWEST_TOKENS:
        raise Refusal(
            "Invalid 'max_output_tokens': integer below minimum value. "
            f"Expected a value >= {FEWEST_TOKENS}, but got {budget} instead.",
            "max_output_tokens",
            "integer_below_min_value",
        )
    tools = enumerate(option("tools", list, []))
    return {
        "instructions": option("instructions", str, None),
        "max_output_tokens": budget,
        "metadata": option("metadata", dict, {}),
        "parallel_tool_calls": option("parallel_tool_calls", bool, True),
        "previous_response_id": body.get("previous_response_id"),
        "reasoning": {"effort": effort, "summary": None},
        "store": option("store", bool, provider.stores_responses),
        "temperature": body.get("temperature", 1.0),
        "text": {"format": option("text", dict, {}).get("format") or {"type": "text"}},
        "tool_choice": body.get("tool_choice") or "auto",
        "tools": [_settle_tool(tool, f"tools[{position}]") for position, tool in tools],
        "top_p": body.get("top_p", 1.0),
    }


def _settle_tool(given: object, path: str) -> Json:
    tool: Json = expect(given, dict, path)
    if expect(tool.get("type"), str, f"{path}.type") != "function":
        return tool  # such as web search: accepted and never called
    rules.read_function(tool, path)
    tool = {"description": None, "parameters": None} | tool
    if tool.get("strict") is not None:
        return tool
    # Unless it is told not to, the server makes a schema strict if it can.
    schema = _tighten(tool["parameters"] or {"type": "object", "properties": {}})
    if schema_problem(schema, strict=True):
        return tool | {"strict": False}
    return tool | {"parameters": schema, "strict": True}


def _tighten(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    tight = dict(schema)
    for keyword in ("properties", "$defs"):
        if schema.get(keyword):
            tight[keyword] = {name: _tighten(each) for name, each in schema[keyword].items()}
    if schema.get("anyOf"):
        tight["anyOf"] = list(map(_tighten, schema["anyOf"]))
    if "items" in schema:
        tight["items"] = _tighten(schema["items"])
    if "properties" in schema:
        tight.setdefault("additionalProperties", False)
        tight["required"] = list(schema["properties"] or ())
    return tight


def read_request(body: Json, items: list[Json], model: Model, provider: Provider) -> Request:
    """`body` has had its options filled in by `read_options`."""
    wanted = body["text"]["format"]
    answer_format = _read_format(wanted, "text.format")
    rules.check_temperature(body)
    history = [Message("system", body["instructions"] or ""), *as_history(items)]
    offered = [rules.as_function(tool) for tool in body["tools"] if tool["type"] == "function"]
    rules.check_length(offered, rules.MOST_TOOLS, "array", "tools")
    choice, functions = _read_choice(body["tool_choice"], offered, provider)
    rules.check_json_format(wanted["type"], history, bool(offered), provider)
    return Request(
        history,
        functions,
        choice,
        parallel=body["parallel_tool_calls"] and "parallel_calls" in model.supports,
        answer_format=answer_format,
        most_tokens=body["max_output_tokens"],
        stream=bool(body.get("stream")),
        model=body["model"],
    )


def _read_choice(
    given: object, functions: list[Function], provider: Provider
) -> tuple[Choice, list[Function]]:
    """The choice, and the functions that it leaves open."""
    path = "tool_choice"
    if not functions and given not in ("auto", "none"):
        rules.check_without_offer(path, given, "tools", provider)
    if not isinstance(given, dict):
        choice = expect_one_of(given, ("none", "auto", "required"), path)
        return choice, [] if choice == "none" else functions
    if expect_one_of(given.get("type"), provider.tool_choice_types, f"{path}.type") == "function":
        return "named", [rules.find_function(given, path, functions)]
    choice = expect_one_of(given.get("mode"), ("auto", "required"), f"{path}.mode")
    allowed = []
    for tool, at in expect_objects(given.get("tools"), f"{path}.tools"):
        expect_one_of(tool.get("type"), ("function",), f"{at}.type")
        allowed.append(rules.find_function(tool, at, functions))
    return choice, allowed


def _read_format(wanted: object, path: str) -> Format:
    kind = expect_one_of(expect(wanted, dict, path).get("type"), rules.FORMATS, f"{path}.type")
    if kind == "json_schema":
        return rules.read_answer_schema(wanted, path, f"{path}.schema")
    return "json" if kind == "json_object" else "text"
