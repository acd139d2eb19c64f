"""Refuses the tool lists and tool choices that the real APIs refuse."""

import re
from collections.abc import Iterator
from typing import Any

from helpers.calling.messages import Json
from helpers.simulator.errors import Refusal, expect, expect_one_of

MOST_TOOLS = 128
_NAME = re.compile(r"[a-zA-Z0-9_-]+")
_STRICT_FORMATS = (
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
)
_TYPES = ("string", "number", "integer", "boolean", "object", "array", "null")
# Real, but not functions: accepted and never called.
_OTHER_TOOLS = {"openai": ("custom",), "groq": ("mcp", "browser_search", "code_interpreter")}


def check_name(name: object, path: str) -> None:
    if not _NAME.fullmatch(expect(name, str, path)):
        raise Refusal(
            f"Invalid '{path}': string does not match pattern. "
            "Expected a string that matches the pattern '^[a-zA-Z0-9_-]+$'.",
            path,
            "invalid_value",
        )


def offered_functions(request: Json, provider: str) -> list[Json]:
    """The functions in `tools`, or else in the legacy `functions`."""
    key = "tools" if request.get("tools") is not None else "functions"
    if request.get(key) is None:
        return []
    _check_length(expect(request[key], list, key), MOST_TOOLS, "array", key)
    functions = []
    for position, function in enumerate(request[key]):
        path = f"{key}[{position}]"
        expect(function, dict, path)
        if key == "tools":
            if function.get("type") in _OTHER_TOOLS[provider]:
                continue
            if provider == "groq" and function.get("type") != "function":
                problem = f"{path}.type must be one of [function, mcp]"
                raise Refusal(f"code=400, message={problem}, type=invalid_request_error")
            expect_one_of(function.get("type"), ("function", "custom"), f"{path}.type")
            path += ".function"
            function = expect(function.get("function"), dict, path)
        check_function(function, path)
        functions.append(function)
    return functions


def apply_choice(request: Json, functions: list[Json], provider: str) -> tuple[list[Json], str]:
    """The functions that may be called, and the mode: "auto", "required" or "named"."""
    for option, offer in [
        ("tool_choice", "tools"),
        ("parallel_tool_calls", "tools"),
        ("function_call", "functions"),
    ]:
        if request.get(option) is not None and not request.get(offer):
            if provider == "groq" and request[option] in ("none", "auto", True, False):
                continue
            problem = f"'{option}' is only allowed when '{offer}' are specified"
            raise Refusal(f"Invalid value for '{option}': {problem}.", option)

    option, offer = (
        ("tool_choice", "tools") if request.get("tools") else ("function_call", "functions")
    )
    choice = request.get(option)

    def named(reference: object, path: str) -> Json:
        name = expect(expect(reference, dict, path).get("name"), str, f"{path}.name")
        for function in functions:
            if function["name"] == name:
                return function
        problem = f"no function named '{name}' was specified in the '{offer}' parameter"
        raise Refusal(f"Invalid value for '{option}': {problem}.", option)

    if choice is None:
        return functions, "auto"
    if not isinstance(choice, dict):
        words = ("none", "auto", "required") if offer == "tools" else ("none", "auto")
        expect_one_of(choice, words, option)
        return ([], "auto") if choice == "none" else (functions, choice)
    if offer == "functions":
        return [named(choice, option)], "named"
    kinds = ("function", "allowed_tools") if provider == "openai" else ("function",)
    expect_one_of(choice.get("type"), kinds, "tool_choice.type")
    if choice["type"] == "function":
        return [named(choice.get("function"), "tool_choice.function")], "named"
    path = "tool_choice.allowed_tools"
    allowed = expect(choice.get("allowed_tools"), dict, path)
    expect_one_of(allowed.get("mode"), ("auto", "required"), f"{path}.mode")
    tools = [
        expect(tool, dict, path) for tool in expect(allowed.get("tools"), list, f"{path}.tools")
    ]
    return [named(tool.get("function"), f"{path}.tools.function") for tool in tools], allowed[
        "mode"
    ]


def _check_length(value: str | list[Any], limit: int, kind: str, path: str) -> None:
    if len(value) > limit:
        a_kind = "an array" if kind == "array" else "a string"
        raise Refusal(
            f"Invalid '{path}': {kind} too long. Expected {a_kind} with maximum length {limit}, "
            f"but got {a_kind} with length {len(value)} instead.",
            path,
            f"{kind}_above_max_length",
        )


def check_function(function: Json, path: str) -> None:
    check_name(function.get("name"), f"{path}.name")
    _check_length(function["name"], 64, "string", f"{path}.name")
    if function.get("description") is not None:
        expect(function["description"], str, f"{path}.description")
    if function.get("parameters") in (None, {}):
        return
    schema = expect(function["parameters"], dict, f"{path}.parameters")
    if problem := schema_problem(schema, bool(function.get("strict"))):
        raise Refusal(
            f"Invalid schema for function '{function['name']}': {problem}",
            f"{path}.parameters",
            "invalid_function_parameters",
        )


def schema_problem(schema: Json, strict: bool) -> str | None:
    if (found := schema.get("type")) != "object":
        return f"""schema must be a JSON Schema of 'type: "object"', got 'type: "{found}"'."""
    if schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"}:
        return (
            "schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' "
            "at the top level."
        )
    return next(_schema_problems(schema, (), strict), None)


def _schema_problems(schema: object, context: tuple[str, ...], strict: bool) -> Iterator[str]:
    if not isinstance(schema, dict):
        if not isinstance(schema, bool):
            yield f"{schema!r} is not of type 'object', 'boolean'."
        return
    declared = schema.get("type", [])
    types = declared if isinstance(declared, list) else [declared]
    if any(name not in _TYPES for name in types):
        yield f"{declared!r} is not valid under any of the given schemas."
    shapes = {"properties": dict, "$defs": dict, "required": list, "enum": list, "anyOf": list}
    for keyword, shape in shapes.items():
        if schema.get(keyword) is not None and not isinstance(schema[keyword], shape):
            yield f"{schema[keyword]!r} is not of type '{'object' if shape is dict else 'array'}'."
            return
    if "array" in types and "items" not in schema:
        yield f"In context={context}, array schema missing items."
    for keyword in ("uniqueItems", "oneOf", "allOf", "not") if strict else ():
        if keyword in schema:
            yield f"In context={context}, '{keyword}' is not permitted."
    if strict and schema.get("format", "date") not in _STRICT_FORMATS:
        yield f"In context={context}, {schema['format']!r} is not a valid format."
    if strict and "object" in types:
        if schema.get("additionalProperties") is not False:
            yield (
                f"In context={context}, 'additionalProperties' is required to be supplied "
                "and to be false."
            )
        required = set(map(str, schema.get("required") or []))
        for name in schema.get("properties") or {}:
            if name not in required:
                yield (
                    f"In context={context}, 'required' is required to be supplied and to be an "
                    f"array including every key in properties. Missing '{name}'."
                )
    for keyword in ("properties", "$defs"):
        for name, child in (schema.get(keyword) or {}).items():
            yield from _schema_problems(child, (*context, keyword, name), strict)
    for position, child in enumerate(schema.get("anyOf") or []):
        yield from _schema_problems(child, (*context, "anyOf", str(position)), strict)
    if "items" in schema:
        yield from _schema_problems(schema["items"], (*context, "items"), strict)
