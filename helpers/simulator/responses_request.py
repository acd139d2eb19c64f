"""Translates a Responses request into Chat Completions, which the rest of the simulator reads."""

from typing import Any

from helpers.calling.messages import Json
from helpers.simulator.errors import Refusal, expect, expect_one_of
from helpers.simulator.structured import FORMATS, check_format
from helpers.simulator.validate_model import check_model
from helpers.simulator.validate_tools import check_function, schema_problem

FEWEST_TOKENS = 16
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


def settle(request: Json, provider: str) -> Json:
    """The request's options, checked and with their defaults, as a response repeats them."""

    def option(name: str, kind: type, default: Any) -> Any:
        return default if request.get(name) in (None, []) else expect(request[name], kind, name)

    for name in ("previous_response_id", "store", "include"):
        if provider == "groq" and request.get(name):
            raise Refusal(f"`{name}` is not supported")
    model = check_model({"model": request.get("model")}, provider)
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
        "previous_response_id": request.get("previous_response_id"),
        "reasoning": {"effort": effort, "summary": None},
        "store": option("store", bool, provider == "openai"),
        "temperature": request.get("temperature", 1.0),
        "text": {"format": option("text", dict, {}).get("format") or {"type": "text"}},
        "tool_choice": request.get("tool_choice") or "auto",
        "tools": [_settle_tool(tool, f"tools[{position}]") for position, tool in tools],
        "top_p": request.get("top_p", 1.0),
    }


def _settle_tool(given: object, path: str) -> Json:
    tool: Json = expect(given, dict, path)
    if expect(tool.get("type"), str, f"{path}.type") != "function":
        return tool  # such as web search: accepted and never called
    check_function(tool, path)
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


def as_chat(model: str, options: Json, items: list[Json], provider: str) -> Json:
    """The Chat Completions request that means the same."""
    chat = {
        "model": model,
        "messages": _messages(options["instructions"], items),
        "response_format": _response_format(options["text"]["format"]),
        "temperature": options["temperature"],
        # Chat refuses tools while a model reasons, and Responses does not.
        "reasoning_effort": "none" if provider == "openai" else None,
    }
    if tools := [tool for tool in options["tools"] if tool["type"] == "function"]:
        chat["tools"] = [{"type": "function", "function": tool} for tool in tools]
        chat["parallel_tool_calls"] = options["parallel_tool_calls"]
    if tools or options["tool_choice"] not in ("auto", "none"):
        chat["tool_choice"] = _tool_choice(options["tool_choice"], "tool_choice")
    return chat


def _messages(instructions: str | None, items: list[Json]) -> list[Json]:
    messages: list[Json] = [{"role": "system", "content": instructions or ""}]
    calls = {}
    for item in items:
        match item["type"]:
            case "message":
                messages.append({"role": item["role"], "content": _text(item["content"])})
            case "function_call":
                calls[item["call_id"]] = {"name": item["name"], "arguments": item["arguments"]}
            case "function_call_output":  # Chat wants it straight after its call
                call_id = item["call_id"]
                call = {"id": call_id, "type": "function", "function": calls[call_id]}
                messages += [
                    {"role": "assistant", "tool_calls": [call]},
                    {"role": "tool", "tool_call_id": call_id, "content": _text(item["output"])},
                ]
    return messages


def _text(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if part["type"].endswith("text"))


def _tool_choice(choice: Any, path: str) -> Any:
    match choice:
        case {"type": "function"}:
            name = expect(choice.get("name"), str, f"{path}.name")
            return {"type": "function", "function": {"name": name}}
        case {"type": "allowed_tools"}:
            tools = enumerate(expect(choice.get("tools"), list, f"{path}.tools"))
            named = [_tool_choice(tool, f"{path}.tools[{position}]") for position, tool in tools]
            return {"type": "allowed_tools", "allowed_tools": choice | {"tools": named}}
    return choice


def _response_format(wanted: Any) -> Json:
    expect_one_of(expect(wanted, dict, "text.format").get("type"), FORMATS, "text.format.type")
    if wanted["type"] == "json_schema":
        check_format(wanted, "text.format", "text.format.schema")
    return {"type": wanted["type"], "json_schema": wanted}
