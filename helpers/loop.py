"""`converse`: ask, run the tools that the model calls, and ask again until it answers."""

import asyncio
import inspect
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from helpers.calling.assembler import StreamAssembler
from helpers.calling.messages import Message, error_details, plain, sendable
from helpers.calling.toolbox import Toolbox, error_message
from helpers.language import _

Approve = Callable[[Message], bool | Awaitable[bool]]
MOST_AT_ONCE = 64  # calls of one reply; each sync tool takes a thread


class StepLimitError(RuntimeError):
    """The model was still calling tools at the last step allowed."""

    history: list[Message]


async def converse(
    client: Any,
    model: str,
    messages: Iterable[Any],
    toolbox: Toolbox,
    *,
    stream: bool = False,
    on_text: Callable[[str], object] | None = None,
    on_message: Callable[[Message], object] | None = None,
    approve: Approve | None = None,
    max_steps: int = 8,
    tool_timeout: float | None = 30,
    **options: Any,
) -> list[Message]:
    """Return a new history: `messages`, then the calls, their results and the final answer.

    `on_text` is given the answer's text as it arrives, and `on_message` each new message as it
    joins the history. `approve` is asked about each runnable call of a reply before any runs.
    Other options go to the SDK. Any exception, an interruption included, carries the valid
    history so far as its `history` attribute.
    """
    if not any(base.__name__.startswith("Async") for base in type(client).__mro__):
        raise TypeError(
            _("converse needs an async client: connect(AsyncOpenAI) or connect(AsyncGroq).")
        )
    if isinstance(messages, str | dict):
        raise TypeError(_('messages is a list, such as [{"role": "user", "content": "Hello"}].'))
    if not isinstance(toolbox, Toolbox):
        raise TypeError(_("converse takes a Toolbox, such as Toolbox(get_current_weather)."))
    if inspect.iscoroutinefunction(on_text) or inspect.iscoroutinefunction(on_message):
        raise TypeError(_("on_text and on_message are plain functions, not async ones."))
    history = [plain(message) for message in messages]
    if schemas := toolbox.schemas:
        options.setdefault("tools", schemas)

    async def ask() -> StreamAssembler:
        response = await client.chat.completions.create(
            model=model, messages=history, stream=stream, **options
        )
        return await _receive(response, stream, on_text or (lambda text: None))

    def add(*new: Message) -> None:
        history.extend(new)  # all of them first, since on_message may raise
        if on_message:
            for message in new:
                on_message(message)

    try:
        for _step in range(max_steps):
            try:
                reply = await ask()
            except Exception as error:
                if error_details(error).get("code") != "tool_use_failed":
                    raise
                reply = await ask()  # Groq rejected the model's call; a second try often works
            message, cut_short = reply.message(), reply.cut_short
            if "tool_calls" not in message:
                add(message)
                if cut_short:
                    logging.getLogger(__name__).warning(
                        _("The answer may be incomplete: its finish_reason is %r."),
                        reply.finish_reason,
                    )
                return history
            await _answer(message, cut_short, toolbox, tool_timeout, approve, add)
            _stop_forcing(options)
        raise StepLimitError(
            _(
                "The model gave no answer within the limit of {max_steps} steps. "
                "See error.history for what it did.",
                max_steps=max_steps,
            )
        )
    except BaseException as error:
        error.history = history  # type: ignore[attr-defined]
        raise


async def _receive(
    response: Any, stream: bool, on_text: Callable[[str], object]
) -> StreamAssembler:
    reply = StreamAssembler()
    if stream:
        async with response:
            async for chunk in response:
                if text := reply.add(chunk):
                    on_text(text)
    elif text := reply.add_completion(response):
        on_text(text)
    return reply


async def _answer(
    message: Message,
    cut_short: bool,
    toolbox: Toolbox,
    timeout: float | None,
    approve: Approve | None,
    add: Callable[..., None],
) -> None:
    """Add the message, and one result for each of its calls even if we are stopped midway."""
    calls = message["tool_calls"]
    results: dict[str, Message] = {}  # at every moment, each call's answer if we stopped now
    unanswered = deque(call["id"] for call in calls)
    tasks: dict[str, asyncio.Task[None]] = {}
    gate = asyncio.Semaphore(MOST_AT_ONCE)

    def report(call: Message, problem: str) -> None:
        results[call["id"]] = error_message(call["id"], f"{call['function']['name']} {problem}")

    async def run(call: Message) -> None:
        async with gate:
            report(call, _("was interrupted. It may have taken effect."))
            results[call["id"]] = await toolbox.arun(call, timeout)

    for call in calls:
        report(call, _("was not run. The conversation was stopped before it started."))
    try:
        add(sendable(message))
        allowed = []
        for call in calls:
            if cut_short and not call["function"]["arguments"].strip():  # they never arrived
                report(call, _("was not run. The reply was cut off before its JSON arguments."))
            elif approve and toolbox.can_run(call) and not await _is_approved(approve, call):
                report(call, _("was not run. Approval was denied."))
            else:
                allowed.append(call)
        tasks = {call["id"]: asyncio.create_task(run(call)) for call in allowed}
        while unanswered:
            if task := tasks.get(unanswered[0]):
                await asyncio.wait([task])  # unlike `await task`, a tool cannot swallow a stop
                task.result()
            add(results[unanswered.popleft()])
    finally:
        for task in tasks.values():
            task.cancel()
        add(*(results[call_id] for call_id in unanswered))


async def _is_approved(approve: Approve, call: Message) -> bool:
    verdict = approve(call)
    verdict = await verdict if inspect.isawaitable(verdict) else verdict
    if verdict and verdict is not True:  # the string "no" must not pass for a yes
        raise TypeError(_("approve must return True or False, not {verdict!r}.", verdict=verdict))
    return bool(verdict)


def _stop_forcing(options: dict[str, Any]) -> None:
    """A model that is forced to call a tool at every step can never answer."""
    choice = options.get("tool_choice")
    if isinstance(choice, dict) and "allowed_tools" in choice:
        options["tool_choice"] = choice | {
            "allowed_tools": choice["allowed_tools"] | {"mode": "auto"}
        }
    elif isinstance(choice, dict) or choice == "required":
        options["tool_choice"] = "auto"
