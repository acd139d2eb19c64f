"""The loop: ask, run the tools that the model calls, and ask again until it answers.

`Turn.events` is the sturdy form of `run_loop` in lesson 03, and of `stream_turn` in lesson 04.
`converse` runs one Turn to its end.
"""

import inspect
import logging
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from contextlib import aclosing, suppress
from typing import Any

from helpers.calling import asking
from helpers.calling.assembler import StreamAssembler
from helpers.calling.batch import Batch
from helpers.calling.details import mistakes
from helpers.calling.details.broken_calls import sendable
from helpers.calling.errors import NoAnswerError, StepLimitError, ToolError
from helpers.calling.events import ApprovalRequest, Event, NewMessage, Request, Retry, Text, Usage
from helpers.calling.history import (
    not_run,
    open_calls,
    read_history,
    unused_id,
    with_results,
)
from helpers.calling.messages import Json, Message
from helpers.calling.toolbox import Toolbox
from helpers.language import _

__all__ = ["NoAnswerError", "StepLimitError", "Turn", "converse"]

logger = logging.getLogger(__name__)

Approve = Callable[[Json], bool | Awaitable[bool]]


class Turn:
    """All that happens between a user's message and the model's answer.

        turn = Turn(client, model, messages, toolbox, needs_approval=["refund"])
        async for event in turn.events():
            print(event)
        saved = json.dumps(turn.history)

    If the model called `refund`, the events ended early, with that call waiting. The turn has
    paused. Any program can go on from there:

        turn = Turn(client, model, json.loads(saved), toolbox, needs_approval=["refund"])
        turn.approve(turn.waiting[0]["id"])
        async for event in turn.events():
            print(event)

    `needs_approval` may also be a function of one call. Unknown options go to the SDK.
    """

    def __init__(
        self,
        client: Any,
        model: str,
        messages: Iterable[Any],
        toolbox: Toolbox,
        *,
        needs_approval: Iterable[str] | Callable[[Json], bool] = (),
        stream: bool = False,
        stream_usage: bool = True,
        max_steps: int = 8,
        tool_timeout: float | None = 30,
        **options: Any,
    ) -> None:
        mistakes.check_turn(client, messages, toolbox)
        self.client = client
        self.usage: list[Usage] = []  # one for each reply
        self._toolbox = toolbox
        self._needs_approval = mistakes.approval_rule(needs_approval, toolbox)
        self._max_steps = max_steps
        self._tool_timeout = tool_timeout
        self._options = {"model": model, "stream": stream, **options}
        if toolbox.names:  # a server refuses an empty list
            self._options.setdefault("tools", toolbox.schemas)
        if stream and stream_usage:
            asking.request_usage(self._options)

        self._messages = read_history(messages)  # the history, less the results in the batch
        self._batch = Batch(open_calls(self._messages))  # empty, unless the turn had paused
        self._steps = 0
        self._has_answer = False

    @property
    def history(self) -> list[Message]:
        """The messages so far. Save it when the events end, even if an exception ended them."""
        return with_results(self._messages, list(self._batch.results.values()))

    @property
    def waiting(self) -> list[Json]:
        """The calls that need a decision."""
        return self._batch.waiting()

    def approve(self, call_id: str) -> None:
        self._batch.allow(self._waiting_call(call_id))

    def deny(self, call_id: str, reason: str = "") -> None:
        """The model is told the reason, so that it can explain or try something else."""
        call = self._waiting_call(call_id)
        why = _("Approval was denied. {reason}", reason=reason).strip()
        self._batch.refuse(call, not_run(call, why))

    def give_up(self) -> list[Message]:
        """Answer any waiting call with an error. Return the results that no event has reported."""
        return self._batch.give_up()

    async def events(self) -> AsyncGenerator[Event, None]:
        """Run the turn until the model answers, or until a call has to wait.

        At each `yield`, the body of the caller's `async for` runs. It may decide a waiting call, or
        it may leave its loop. `aclosing` makes sure that we then stop whatever we had started.
        """
        while not self._has_answer:
            # Calls come first, since a turn that had paused begins with some. A new one has none.
            if self._batch.calls:
                if self.waiting:
                    yield ApprovalRequest(self.waiting)
                async with aclosing(self._batch.run(self._toolbox, self._tool_timeout)) as running:
                    async for event in running:
                        yield event
                self._file_results()
                if self.waiting:
                    return  # the pause
                asking.stop_forcing(self._options)

            # Every call has its result, so we can ask the model.
            async with aclosing(self._step()) as step:
                async for event in step:
                    yield event

    def _file_results(self) -> None:
        """Move the batch's results into the messages. Only the calls that wait stay in a batch."""
        self._messages = with_results(self._messages, list(self._batch.results.values()))
        self._batch = Batch(self._batch.waiting())

    async def _step(self) -> AsyncGenerator[Event, None]:
        """Get one reply from the model, and add it to the history."""
        if self._steps >= self._max_steps:
            raise StepLimitError(
                _(
                    "The model gave no answer within the limit of {max_steps} steps. "
                    "The history shows what it did.",
                    max_steps=self._max_steps,
                )
            )
        self._steps += 1
        for attempt in (1, 2):
            options = self._options | {"messages": self.history}
            yield Request(options)
            reply = StreamAssembler()
            try:
                async with aclosing(asking.ask(self.client, options, reply)) as arriving:
                    async for event in arriving:
                        if isinstance(event, Usage):
                            self.usage.append(event)
                        yield event
                break
            except Exception as error:
                if attempt == 2 or not asking.is_worth_a_second_try(error, reply):
                    raise
                yield Retry(error)
        self._add_reply(reply)
        yield NewMessage(self._messages[-1])

    def _add_reply(self, reply: StreamAssembler) -> None:
        message = reply.message()
        calls = message.get("tool_calls", [])
        batch = Batch(calls)
        for call in calls:
            if reply.cut_short and not call["function"]["arguments"].strip():
                why = _("The reply was cut off before its JSON arguments.")
                batch.refuse(call, not_run(call, why))
            elif not self._needs_approval(call):
                batch.allow(call)
            elif error := self._toolbox.objection(call):
                batch.refuse(call, error)  # nobody is asked to approve a call that cannot run
            else:  # it is left waiting
                call["id"] = unused_id(call["id"], self._messages)
        self._messages.append(sendable(message))  # a copy, with any broken call put right
        self._batch = batch
        self._has_answer = not calls
        if self._has_answer and reply.cut_short:
            warning = _("The answer may be incomplete: its finish_reason is %r.")
            logger.warning(warning, reply.finish_reason)

    def _waiting_call(self, call_id: str) -> Json:
        for call in self.waiting:
            if call["id"] == call_id:
                return call
        raise ValueError(_("No call with the id {call_id!r} is waiting.", call_id=call_id))


async def converse(
    client: Any,
    model: str,
    messages: Iterable[Any],
    toolbox: Toolbox,
    *,
    on_text: Callable[[str], object] | None = None,
    on_message: Callable[[Message], object] | None = None,
    on_usage: Callable[[Usage], object] | None = None,
    approve: Approve | None = None,
    **options: Any,
) -> list[Message]:
    """Return a new history: `messages`, then the calls, their results and the final answer.

    The `on_` functions are given each piece of text, each new message and each reply's usage.
    `approve` is asked about each call that could run, before any of that reply's calls does. Other
    options, such as `stream`, go to the Turn.

    Whatever ends the turn early, even Stop, its exception has a valid history as `error.history`.
    """
    mistakes.check_converse(toolbox, [on_text, on_message, on_usage], options)
    options.setdefault("stream_usage", on_usage is not None)
    guarded = toolbox.names if approve else []
    turn = Turn(client, model, messages, toolbox, needs_approval=guarded, **options)
    try:
        async with aclosing(turn.events()) as events:
            async for event in events:
                if isinstance(event, Text) and on_text:
                    on_text(event.text)
                elif isinstance(event, NewMessage) and on_message:
                    on_message(event.message)
                elif isinstance(event, Usage) and on_usage:
                    on_usage(event)
                elif isinstance(event, ApprovalRequest):
                    for call in event.calls:
                        await _decide(turn, call, approve)
    except BaseException as error:  # unlike Exception, this includes being stopped
        unreported = turn.give_up()
        error.history = turn.history  # type: ignore[attr-defined]
        if on_message:
            with suppress(Exception):  # it must not hide the exception that we are passing on
                for message in unreported:
                    on_message(message)
        raise
    return turn.history


async def _decide(turn: Turn, call: Json, approve: Approve | None) -> None:
    if approve is None:
        raise ValueError(
            _("The messages end in calls with no result. Add the results, or pass `approve`.")
        )
    try:
        verdict = approve(call)
        if inspect.isawaitable(verdict):
            verdict = await verdict
    except ToolError as reason:  # a no, with words for the model
        turn.deny(call["id"], str(reason))
        return
    if verdict is True:
        turn.approve(call["id"])
    elif not verdict:
        turn.deny(call["id"])
    else:  # the string "no" must not pass for a yes
        raise TypeError(_("approve must return True or False, not {verdict!r}.", verdict=verdict))
