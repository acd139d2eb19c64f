"""LangChain's tools. LangChain is slow to import, so that waits until we meet one."""

import copy
from typing import Any

from pydantic import BaseModel, ValidationError

from helpers.calling.details import arguments, schemas, signatures
from helpers.calling.errors import BadArguments, ToolError
from helpers.calling.messages import Json
from helpers.calling.tool import Tool
from helpers.language import _


def is_tool(source: Any) -> bool:
    return hasattr(source, "tool_call_schema")


def from_tool(tool: Any) -> Tool:
    from langchain_core.tools import ToolException
    from langchain_core.utils.function_calling import convert_to_openai_tool

    definition = copy.deepcopy(convert_to_openai_tool(tool)["function"])
    parameters = definition["parameters"]
    schemas.prepare_to_send(parameters)
    _refuse_unsafe_parameters(tool, set(parameters["properties"]))

    def parse(text: str) -> Json:
        sent = arguments.load(text)
        _check(sent, tool, parameters)
        return sent

    # ToolException is LangChain's own way to say what is meant for the model.
    def invoke(**sent: Any) -> Any:
        try:
            return tool.invoke(sent)
        except ToolException as error:
            raise ToolError(error) from error

    async def ainvoke(**sent: Any) -> Any:
        try:
            return await tool.ainvoke(sent)
        except ToolException as error:
            raise ToolError(error) from error

    is_async = _is_async(tool)
    function = ainvoke if is_async else invoke
    return Tool(tool.name, definition.get("description", ""), parameters, parse, function, is_async)


def _is_async(tool: Any) -> bool:
    """Any tool has `ainvoke`, but for a plain function that would start a thread."""
    from langchain_core.tools import BaseTool

    if hasattr(tool, "coroutine"):  # it was made from functions
        return tool.coroutine is not None
    return type(tool)._arun is not BaseTool._arun


def _refuse_unsafe_parameters(tool: Any, offered: set[str]) -> None:
    for function in (getattr(tool, "func", None), getattr(tool, "coroutine", None)):
        if function and (exposed := offered & signatures.presets(function)):
            raise TypeError(
                _(
                    "LangChain lets a model override the preset {names} of {name}. "
                    "Give the Toolbox the partial itself.",
                    names=", ".join(sorted(exposed)),
                    name=tool.name,
                )
            )
    if _has_model(tool):
        fields = tool.args_schema.model_fields.items()
        required = {name for name, field in fields if field.is_required()}
        if injected := required - tool.tool_call_schema.model_fields.keys():
            raise TypeError(
                _(
                    "{name} expects LangChain to inject {names}, which a Toolbox cannot do. "
                    "Use a plain function, and preset what it needs with partial.",
                    name=tool.name,
                    names=", ".join(sorted(injected)),
                )
            )


def _has_model(tool: Any) -> bool:
    return isinstance(tool.args_schema, type) and issubclass(tool.args_schema, BaseModel)


def _check(sent: Json, tool: Any, parameters: Json) -> None:
    # LangChain drops a misspelt parameter, and runs the tool on its default.
    if unknown := [name for name in sent if name not in parameters["properties"]]:
        names = ", ".join(unknown)[: arguments.LONGEST_NAME]
        raise BadArguments(_("No such parameter: {names}", names=names))
    arguments.refuse_guesses(sent, parameters)
    if _has_model(tool):
        try:
            tool.tool_call_schema.model_validate(sent, extra="forbid")
        except ValidationError as error:
            raise arguments.explain(error) from None
    else:  # LangChain checks nothing but a pydantic model
        import jsonschema

        schema = tool.args_schema if isinstance(tool.args_schema, dict) else parameters
        for problem in jsonschema.Draft202012Validator(schema).iter_errors(sent):
            raise BadArguments(f"{problem.json_path}: {problem.message}"[: arguments.LONGEST_NAME])
