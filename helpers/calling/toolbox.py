"""From a call to its result: the sturdy form of `run_safely` in lesson 03."""

import asyncio
import copy
import logging
import re
from typing import Any

from helpers.calling.details import langchain, results
from helpers.calling.details.waiting import running_loop_set_aside, wait_for
from helpers.calling.errors import BadArguments, ToolError
from helpers.calling.messages import (
    Json,
    Message,
    ToolCall,
    error_message,
    field_of,
    read_call,
    tool_message,
)
from helpers.calling.tool import Tool, from_function
from helpers.language import _

logger = logging.getLogger(__name__)

QUOTED = 200  # an error repeats at most this many characters of the model's own text
# `except Exception` misses the last two. A tool that calls sys.exit() must not end the program.
FAILURES = (Exception, SystemExit, asyncio.CancelledError)


class Toolbox:
    """Takes typed functions, plain or async, and LangChain tools.

    A result of more than `longest_result` characters is cut, and the model is told so.
    """

    def __init__(self, *tools: Any, longest_result: int = 100_000) -> None:
        self._longest_result = longest_result
        self._tools: dict[str, Tool] = {}  # lesson 03's `available_functions`
        for source in tools:
            self._add(_make_tool(source))

    def __repr__(self) -> str:
        return f"Toolbox({', '.join(self.names)})"

    @property
    def names(self) -> list[str]:
        return list(self._tools)

    @property
    def schemas(self) -> list[Json]:
        """The list for `tools=`. It is a copy, so you may change it."""
        return copy.deepcopy([tool.schema() for tool in self._tools.values()])

    def run(self, call: Any) -> Message:
        """Run one call, and return its tool message. Whatever goes wrong becomes an error in it."""
        call = _one_call(call)
        try:
            tool, arguments = self._prepare(call)
            result = tool.function(**arguments)
            if results.is_pending(result):  # calling an async tool does not yet run it
                result = wait_for(results.finish(result))
            return tool_message(call.id, results.as_content(result, self._longest_result))
        except FAILURES as error:
            return _report(call, error)

    async def arun(self, call: Any, timeout: float | None = None) -> Message:
        """Like `run`, for async code. An async tool gets `timeout` seconds, and lets other work go
        on while it waits. A plain function does neither: Python cannot stop one halfway."""
        call = _one_call(call)
        try:
            tool, arguments = self._prepare(call)
            if tool.is_async:
                result = tool.function(**arguments)
            else:
                with running_loop_set_aside():  # so that the function can use `asyncio.run`
                    result = tool.function(**arguments)
            if results.is_pending(result):
                result = await _finish_in_time(call, result, timeout)
            return tool_message(call.id, results.as_content(result, self._longest_result))
        except FAILURES as error:
            if _we_are_being_stopped(error):
                raise
            return _report(call, error)

    def objection(self, call: Any) -> Message | None:
        """The error that `run` would give a bad call, or None for a good one. Nothing is run."""
        call = _one_call(call)
        try:
            self._prepare(call)
        except Exception as error:
            return _report(call, error)
        return None

    def can_run(self, call: Any) -> bool:
        """Whether the call names a tool, with arguments that fit. Lesson 11 scores with this."""
        return self.objection(call) is None

    def is_async(self, name: str) -> bool:
        return name in self._tools and self._tools[name].is_async

    def _prepare(self, call: ToolCall) -> tuple[Tool, Json]:
        """Find the tool and parse its arguments, or raise a ToolError that says what to mend."""
        if call.name not in self._tools:
            raise ToolError(
                _(
                    "There is no tool named {name!r}. The tools are: {tools}.",
                    name=call.name[:QUOTED],
                    tools=", ".join(self.names),
                )
            )
        tool = self._tools[call.name]
        has_no_arguments = call.arguments.strip() in ("", "null")
        try:
            return tool, tool.parse("{}" if has_no_arguments else call.arguments)
        except BadArguments as problem:
            raise ToolError(
                _(
                    "{name} was not run. {problem}. You sent: {sent}",
                    name=call.name,
                    problem=problem,
                    sent=call.arguments[:QUOTED],
                )
            ) from None

    def _add(self, tool: Tool) -> None:
        name = tool.name
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name):
            raise ValueError(
                _("A tool's name is 1 to 64 of a-z, A-Z, 0-9, _ and -, unlike {name!r}.", name=name)
            )
        if name in self._tools:
            raise ValueError(
                _("Two tools are named {name}, and a model could not tell them apart.", name=name)
            )
        self._tools[name] = tool


def _report(call: ToolCall, error: BaseException) -> Message:
    """The model hears only what was meant for it. The tool's author gets the rest in the log."""
    if isinstance(error, ExceptionGroup) and len(error.exceptions) == 1:  # from a TaskGroup
        return _report(call, error.exceptions[0])
    if isinstance(error, ToolError):
        return error_message(call.id, str(error))
    if isinstance(error, results.Unsendable):  # "failed" would invite the model to run it again
        problem = _("{name} ran, but its result cannot be sent.", name=call.name)
    else:
        problem = _("{name} failed with an internal error.", name=call.name)
    logger.error(problem, exc_info=error)
    return error_message(call.id, problem)


async def _finish_in_time(call: ToolCall, pending: Any, seconds: float | None) -> Any:
    limit = asyncio.timeout(seconds)
    try:
        async with limit:
            return await results.finish(pending)
    except TimeoutError:
        if not limit.expired():  # the tool raised this itself
            raise
        raise ToolError(
            _(
                "{name} timed out after {timeout:g} seconds. It may still take effect.",
                name=call.name,
                timeout=seconds,
            )
        ) from None


def _we_are_being_stopped(error: BaseException) -> bool:
    """asyncio stops a task by raising CancelledError in it. That is no failure of the tool's."""
    task = asyncio.current_task()
    was_told_to_stop = task is not None and task.cancelling() > 0
    return was_told_to_stop and isinstance(error, asyncio.CancelledError)


def _make_tool(source: Any) -> Tool:
    if langchain.is_tool(source):
        return langchain.from_tool(source)
    if callable(source):
        return from_function(source)
    raise TypeError(
        _(
            "A tool is a function or a LangChain tool, not a {kind}. "
            "Pass each one by name, without calling it: Toolbox(get_time, get_forecast)",
            kind=type(source).__name__,
        )
    )


def _one_call(call: Any) -> ToolCall:
    """A list of calls, or the message that holds them, is the programmer's slip, so it raises."""
    if field_of(call, "function") is None and not field_of(call, "type"):
        raise TypeError(_("A Toolbox runs one tool call at a time, such as message.tool_calls[0]."))
    return read_call(call)
