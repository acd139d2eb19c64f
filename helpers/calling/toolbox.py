"""`Toolbox`: describes functions to a model, and answers the model's calls to them."""

import asyncio
import contextlib
import inspect
import json
import re
from collections.abc import Coroutine, Iterator
from itertools import islice
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

from helpers.calling.messages import Message, as_text, encodable, made_up_id, plain
from helpers.calling.threads import in_thread, wait_for
from helpers.calling.tool import Tool, make_tool
from helpers.language import _

_MOST_ITEMS = 100_000
_QUOTED = 200  # characters of a model's own text that an error repeats back to it
# An exception often quotes an address or a header, and its text is about to leave this computer.
_CREDENTIALS = re.compile(
    r"(?<=://)[^/\s@]{1,200}(?=@)"
    r"|(?:(?<=key=)|(?<=token=)|(?<=secret=)|(?<=password=)|(?<=bearer ))[^\s&'\"]+"
    r"|\b(?:sk-|gsk_)[\w-]{16,}",
    re.IGNORECASE,
)


class Toolbox:
    """Takes typed functions, sync or async, and LangChain tools."""

    def __init__(self, *tools: Any) -> None:
        self._tools: dict[str, Tool] = {}
        for tool in map(make_tool, tools):
            name = tool.definition["name"]
            if self._tools.setdefault(name, tool) is not tool:
                raise ValueError(
                    _(
                        "Two tools are named {name}, and a model could not tell them apart.",
                        name=name,
                    )
                )
        definitions = [tool.definition for tool in self._tools.values()]
        # Kept as text, so that each reader gets a copy of its own to change.
        self._schemas = json.dumps([{"type": "function", "function": each} for each in definitions])

    def __repr__(self) -> str:
        return f"Toolbox({', '.join(self._tools)})"

    @property
    def schemas(self) -> list[dict[str, Any]]:
        """The list for `tools=`."""
        return json.loads(self._schemas)  # type: ignore[no-any-return]

    def run(self, call: Any) -> Message:
        """Run one call and return its tool message. A bad call or a failed tool gives an error
        message, never an exception."""
        call_id, name, arguments = _read(call)
        outcome = self._start(name, arguments)
        return _tool_message(call_id, outcome if isinstance(outcome, str) else wait_for(outcome))

    async def arun(self, call: Any, timeout: float | None = None) -> Message:
        """Like `run`, but other tasks go on meanwhile, and it gives up after `timeout` seconds."""
        call_id, name, arguments = _read(call)
        tool = self._tools.get(name)
        try:
            async with asyncio.timeout(timeout):
                if tool is None or inspect.iscoroutinefunction(tool.function):
                    outcome = self._start(name, arguments)
                else:
                    outcome = await asyncio.wrap_future(
                        in_thread(lambda: self._start(name, arguments))
                    )
                return _tool_message(
                    call_id, outcome if isinstance(outcome, str) else await outcome
                )
        except TimeoutError:
            problem = _(
                "{name} timed out after {timeout:g} seconds. It may still take effect.",
                name=name,
                timeout=timeout,
            )
            return error_message(call_id, problem)

    def can_run(self, call: Any) -> bool:
        """Whether the call names a tool, with arguments that fit. Nothing is run."""
        return not isinstance(self._parse(*_read(call)[1:]), str)

    def _parse(self, name: str, text: str) -> dict[str, Any] | str:
        """The arguments, or an error for the model."""
        if name not in self._tools:
            return _error(
                _(
                    "There is no tool named {name!r}. The tools are: {tools}.",
                    name=name[:_QUOTED],
                    tools=", ".join(self._tools),
                )
            )
        try:
            return self._tools[name].parse(_object_text(text))
        except Exception as error:
            return _error(
                _(
                    "{name} was not run. {problem}. You sent: {sent}",
                    name=name,
                    problem=_explain(error),
                    sent=text[:_QUOTED],
                )
            )

    def _start(self, name: str, text: str) -> str | Coroutine[Any, Any, str]:
        """The content of the tool message or, from an async tool, a coroutine that gives it."""
        arguments = self._parse(name, text)
        if isinstance(arguments, str):
            return arguments
        try:
            result = self._tools[name].function(**arguments)
            return (
                _finish(name, result) if inspect.isawaitable(result) else _serialise(name, result)
            )
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            return _failure(name, error)


def error_message(call_id: str, problem: str) -> Message:
    return _tool_message(call_id, _error(problem))


async def _finish(name: str, pending: Any) -> str:
    try:
        return _serialise(name, await pending)
    except (Exception, SystemExit) as error:
        return _failure(name, error)
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise  # we are being stopped; otherwise it is the tool's own failure
        return _failure(name, error)


def _read(call: Any) -> tuple[str, str, str]:
    if hasattr(call, "function"):
        call_id, function = call.id, call.function
    elif isinstance(call := plain(call), dict) and "role" not in call and "choices" not in call:
        call_id, function = call.get("id"), call.get("function")
    else:
        raise TypeError(_("A Toolbox runs one tool call at a time, such as message.tool_calls[0]."))
    fields = function if isinstance(function, dict) else getattr(function, "__dict__", {})
    return call_id or made_up_id(), as_text(fields.get("name")), as_text(fields.get("arguments"))


def _object_text(text: str) -> str:
    text = text.strip()
    if text in ("", "null"):
        return "{}"
    if not text.startswith("{"):  # pydantic would take an array as positional arguments
        raise ValueError(_("expected one JSON object"))
    return text


def _tool_message(call_id: str, content: str) -> Message:
    return {"role": "tool", "tool_call_id": call_id, "content": encodable(content)}


def _serialise(name: str, result: Any) -> str:
    if isinstance(result, str):
        return result
    if isinstance(result, Iterator):  # a generator does its work only now, and may be endless
        result = list(islice(result, _MOST_ITEMS + 1))
        if len(result) > _MOST_ITEMS:
            return _error(
                _("{name} ran, but yields more than {most:,} items.", name=name, most=_MOST_ITEMS)
            )
    try:
        return to_json(result, fallback=str, inf_nan_mode="strings").decode()
    except ValueError as error:  # not "failed", which would invite the model to run it again
        return _error(
            _("{name} ran, but its result cannot be sent as JSON: {error}", name=name, error=error)
        )


def _error(problem: str) -> str:
    return json.dumps({"error": problem}, ensure_ascii=False)


def _failure(name: str, error: BaseException) -> str:
    detail = ""
    with contextlib.suppress(Exception):  # even an exception's __str__ can raise
        detail = _explain(error) if isinstance(error, ValidationError) else str(error)
    kind, detail = type(error).__name__, _CREDENTIALS.sub("<hidden>", detail)
    return _error(_("{name} failed with {kind}: {detail}", name=name, kind=kind, detail=detail))


def _explain(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError | RecursionError):
        return _("Invalid JSON: {error}", error=error)
    if not isinstance(error, ValidationError):
        return _("Bad arguments: {quoted}", quoted=str(error)[:_QUOTED])
    problems = []
    for problem in error.errors()[:10]:
        where = ".".join(map(str, problem["loc"]))[:_QUOTED]
        text = problem["msg"].replace("keyword only ", "").replace("keyword ", "")
        problems.append(f"{where}: {text}" if where else text)
    return "; ".join(problems)
