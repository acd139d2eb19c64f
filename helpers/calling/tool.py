"""One tool: its schema, a parser for its arguments, and the function to run."""

import functools
import inspect
import json
import re
import textwrap
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import PydanticUserError, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from helpers.language import _


@dataclass(frozen=True)
class Tool:
    definition: dict[str, Any]  # name, description and parameters, as a model is told them
    parse: Callable[[str], dict[str, Any]]  # raises ValueError for arguments that do not fit
    function: Callable[..., Any]


def make_tool(source: Any) -> Tool:
    if hasattr(source, "tool_call_schema"):
        tool = _from_langchain(source)
    elif callable(source):
        tool = _from_function(source)
    else:
        raise TypeError(
            _(
                "A tool is a function or a LangChain tool, not a {kind}. "
                "Pass each one by name, without calling it: Toolbox(get_time, get_forecast)",
                kind=type(source).__name__,
            )
        )
    if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name := tool.definition["name"]):
        raise ValueError(
            _("A tool's name is 1 to 64 of a-z, A-Z, 0-9, _ and -, unlike {name!r}.", name=name)
        )
    return tool


def _from_function(function: Callable[..., Any]) -> Tool:
    original, preset = function, {}
    if isinstance(function, functools.partial):  # the model must not override what we preset
        original, preset = function.func, function.keywords
    name = getattr(original, "__name__", type(original).__name__)
    signature = inspect.signature(function, eval_str=True)
    parameters = [each for each in signature.parameters.values() if each.name not in preset]
    for each in parameters:
        if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            raise TypeError(
                _(
                    "A model passes arguments by name, so {name} cannot take `{each}`.",
                    name=name,
                    each=each,
                )
            )

    # Pydantic validates by calling. Calling a stand-in keeps a bad argument apart from an error
    # inside the tool.
    def collect(**arguments: Any) -> dict[str, Any]:
        return arguments

    by_name = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    collect.__signature__ = inspect.Signature(by_name)  # type: ignore[attr-defined]
    collect.__annotations__ = {p.name: p.annotation for p in by_name if p.annotation is not p.empty}
    try:
        adapter: TypeAdapter[dict[str, Any]] = TypeAdapter(collect, config={"allow_inf_nan": False})  # type: ignore[arg-type]
        schema = adapter.json_schema(schema_generator=_ToolSchema)
    except PydanticUserError as error:
        problem = error.message.partition(". ")[0]
        raise TypeError(
            _(
                "The parameters of {name} must be types that JSON can hold: {problem}.",
                name=name,
                problem=problem,
            )
        ) from None

    description, notes = _read_docstring(original)
    for parameter, entry in schema.setdefault("properties", {}).items():
        if parameter in notes:
            entry.setdefault("description", notes[parameter])
    definition = {"name": name, "description": description, "parameters": schema}

    def parse(text: str) -> dict[str, Any]:
        arguments: dict[str, Any] = adapter.validator.validate_json(text, extra="forbid")
        _refuse_booleans_as_numbers(_load(text), arguments)
        return arguments

    return Tool(definition, parse, function)


def _from_langchain(tool: Any) -> Tool:
    from langchain_core.utils.function_calling import convert_to_openai_tool

    definition = convert_to_openai_tool(tool)["function"]
    known = definition["parameters"].get("properties", {})

    def parse(text: str) -> dict[str, Any]:
        arguments: dict[str, Any] = _load(text)
        # LangChain drops a misspelt parameter and runs the tool on its default.
        if unknown := [name for name in arguments if name not in known]:
            raise ValueError(_("no such parameter: {unknown}", unknown=", ".join(unknown)))
        if isinstance(tool.args_schema, dict):  # LangChain checks only a pydantic schema
            import jsonschema

            for problem in jsonschema.Draft202012Validator(tool.args_schema).iter_errors(arguments):
                raise ValueError(f"{problem.json_path}: {problem.message}")
        else:
            _refuse_booleans_as_numbers(arguments, tool.tool_call_schema.model_validate(arguments))
        return arguments

    invoke = tool.ainvoke if getattr(tool, "coroutine", None) else tool.invoke
    return Tool(definition, parse, lambda **arguments: invoke(arguments))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        repeated = Counter(pair[0] for pair in pairs).most_common(1)[0][0]
        raise ValueError(_("{key} is given twice", key=repeated))
    return fields


def _not_a_number(name: str) -> None:
    raise ValueError(_("{name} is not a JSON number", name=name))


# Stricter than pydantic, which would take the last of two equal keys.
_load = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_constant=_not_a_number).decode


def _refuse_booleans_as_numbers(sent: Any, parsed: Any, name: str = "") -> None:
    """Pydantic would take `true` as 1."""
    if type(sent) is dict:
        fields = parsed if isinstance(parsed, dict) else getattr(parsed, "__dict__", {})
        for key, value in sent.items():
            if type(value) is not str:
                _refuse_booleans_as_numbers(value, fields.get(key), key)
    elif type(sent) is list and isinstance(parsed, list | tuple):
        for pair in zip(sent, parsed, strict=False):
            _refuse_booleans_as_numbers(*pair, name)
    elif type(sent) is bool and type(parsed) in (int, float):
        raise ValueError(_("{name} must be a number", name=name))


def _read_docstring(function: object) -> tuple[str, dict[str, str]]:
    """The description, and each parameter's line from an `Args:` section."""
    doc = inspect.getdoc(function) or ""
    # Dedenting flattens a docstring that starts with Args:, so there the section is all of it.
    found = re.search(r"\AArgs:\n(?=\S)([\s\S]*)|^Args:\n((?:[ \t].*\n?|\n)*)", doc, flags=re.M)
    if not found:
        return doc, {}
    section = textwrap.dedent(found[1] or found[2])
    entries = re.findall(r"^(\w+)(?: \(.*?\))?:(.*(?:\n[ \t].*)*)", section, flags=re.M)
    description = doc[: found.start()] + doc[found.end() :]
    return description.strip(), {name: " ".join(text.split()) for name, text in entries}


class _ToolSchema(GenerateJsonSchema):
    """Pydantic's schema, as the providers want it."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # a title repeats the name, and every token of a schema is paid for

    def tuple_schema(self, schema: Any) -> dict[str, Any]:
        found = super().tuple_schema(schema)
        return {"items": {"anyOf": found.get("prefixItems", [{}])}} | found  # OpenAI needs items
