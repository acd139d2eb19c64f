"""Reads the options of a Responses request, and refuses what the real servers refuse."""

from typing import Any

from helpers.calling.messages import Json
from helpers.models import Model
from helpers.simulator.dialects import rules
from helpers.simulator.dialects.responses.items import as_history
from helpers.simulator.errors import Refusal, expect, expect_objects, expect_one_of
from helpers.simulator.providers import Provider
from helpers.simulator.request import Choice, CustomTool, Format, Function, Message, Request, Tool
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
    if name := rules.sampling_at_odds(body, effort, provider):
        raise Refusal(rules.unsupported(name), name)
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
    if tool.get("type") == "custom":
        rules.read_custom_tool(tool, path)
    if expect(tool.get("type"), str, f"{path}.type") != "function":
        return tool  # a hosted tool, such as web search, is accepted and never called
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
    offered: list[Tool] = [
        CustomTool(tool["name"]) if tool["type"] == "custom" else rules.as_function(tool)
        for tool in body["tools"]
        if tool["type"] in rules.INPUT_KEYS
    ]
    hosted = tuple(tool["type"] for tool in body["tools"] if tool["type"] not in rules.INPUT_KEYS)
    rules.check_length(offered, rules.MOST_TOOLS, "array", "tools")
    choice, tools = _read_choice(body["tool_choice"], offered, hosted, provider)
    if choice in ("required", "named") and not tools:
        text = "The real API would call a hosted tool here. The simulator cannot run one."
        raise Refusal(text, "tool_choice")
    rules.check_json_format(wanted["type"], history, bool(offered), provider)
    return Request(
        history,
        [tool for tool in tools if isinstance(tool, Function)],
        choice,
        parallel=body["parallel_tool_calls"] and "parallel_calls" in model.supports,
        answer_format=answer_format,
        most_tokens=body["max_output_tokens"],
        stream=bool(body.get("stream")),
        model=body["model"],
        custom_tools=[tool for tool in tools if isinstance(tool, CustomTool)],
    )


def _read_choice(
    given: object, tools: list[Tool], hosted: tuple[str, ...], provider: Provider
) -> tuple[Choice, list[Tool]]:
    """The choice, and the tools that it leaves open. `hosted` has the other tools' types."""
    path = "tool_choice"
    if not tools and not hosted and given not in ("auto", "none"):
        rules.check_without_offer(path, given, "tools", provider)
    if not isinstance(given, dict):
        choice = expect_one_of(given, ("none", "auto", "required"), path)
        return choice, [] if choice == "none" else tools
    kind = expect_one_of(given.get("type"), provider.tool_choice_types + hosted, f"{path}.type")
    if kind == "allowed_tools":
        choice = expect_one_of(given.get("mode"), ("auto", "required"), f"{path}.mode")
        named = list(expect_objects(given.get("tools"), f"{path}.tools"))
    else:
        choice, named = "named", [(given, path)]
    allowed = []
    for entry, at in named:
        kind = expect_one_of(entry.get("type"), provider.callable_tool_types + hosted, f"{at}.type")
        if kind not in hosted:
            allowed.append(rules.find_tool(kind, entry, at, tools))
    return choice, allowed


def _read_format(wanted: object, path: str) -> Format:
    kind = expect_one_of(expect(wanted, dict, path).get("type"), rules.FORMATS, f"{path}.type")
    if kind == "json_schema":
        return rules.read_answer_schema(wanted, path, f"{path}.schema")
    return "json" if kind == "json_object" else "text"
