"""One conversation in the playground: `converse`, with a pause wherever the learner has a say."""

import asyncio
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from helpers.backends.settings import SIMULATOR
from helpers.calling.messages import Message, encodable
from helpers.calling.toolbox import Toolbox
from helpers.display.cards import Card, read
from helpers.language import _
from helpers.loop import converse
from helpers.widgets.exchange import AsyncRelay, Exchange
from helpers.widgets.faults import faults_for, faulty_client
from helpers.widgets.log import Log
from helpers.widgets.raw import RawView

PACE = 0.02  # seconds between simulated chunks, so that a stream looks like one
PATIENCE = 6  # seconds of silence before we explain it


@dataclass
class Chat:
    client: Any
    model: str
    toolbox: Toolbox
    system: str | None
    needs_approval: Collection[str]
    log: Log
    raw: RawView
    is_stepping: Callable[[], bool]
    take_fault: Callable[[], str | None]
    set_status: Callable[[str], None]

    def __post_init__(self) -> None:
        self.faults = faults_for(self.toolbox.schemas)
        self.reset()

    def reset(self) -> None:
        self.history: list[Message] = []
        if self.system:
            self.history.append({"role": "system", "content": self.system})
        self._requests = 0
        self._calls: list[Message] = []  # since the last question, to number them as `show` does
        self._titles: dict[str, str] = {}  # of the latest reply's calls, by id
        self._pause_at: str | None = None
        self._exchange: Exchange | None = None

    def say(self, text: str) -> None:
        self._calls = []
        self.history.append({"role": "user", "content": encodable(text)})
        self.log.fold()
        self.log.add_cards(Card("user", "user", text=text))

    async def answer(self) -> None:
        """Go on until the model answers. However this ends, `history` is valid."""
        self._exchange = None
        await converse(
            AsyncRelay(self._request),
            self.model,
            self.history,
            self.toolbox,
            stream=True,
            on_message=self._record,
            approve=self._approve,
        )

    async def _request(self, **request: Any) -> Exchange:
        if self._exchange and self._exchange.error:  # `converse` is having a second try
            self.log.add_cards(*read(self._exchange.error))
            await self._step(_("Next: send the same request again."))
        elif self._exchange:
            await self._step(_("Next: send the results to the model."))
        client, speaker = self.client, self.model
        if fault := self.take_fault():
            self.log.add_note(
                _("Simulated fault: {fault}. A script gives this reply, not a model.", fault=fault)
            )
            client, speaker = faulty_client(self.faults[fault], PACE), _("simulated fault")
            request["model"] = SIMULATOR
        self._requests += 1
        self._exchange = Exchange(self.log, self.raw, self._requests, speaker)
        self.set_status(_("Sending…"))
        hint = _("Still waiting: a slow model, or a rate limit.")
        timer = asyncio.get_running_loop().call_later(PATIENCE, self.set_status, hint)
        try:
            return await self._exchange.send(client, request)
        finally:
            timer.cancel()
            self.set_status(_("Receiving the reply…"))

    def _record(self, message: Message) -> None:
        self.history.append(message)
        if message["role"] == "tool":
            self.log.add_result(read(*self._calls, message)[-1])
        elif self._exchange and "tool_calls" in message:
            # The history has broken calls put right. Show what the model really sent.
            sent = self._exchange.reply.message()["tool_calls"]
            ids = [call["id"] for call in message["tool_calls"]]
            calls = [call | {"id": id_} for call, id_ in zip(sent, ids, strict=True)]
            self._calls += calls
            cards = read(*self._calls)[-len(calls) :]
            self._titles = {id_: card.title for id_, card in zip(ids, cards, strict=True)}
            # A reply that needs no approval pauses once. In any other, approving is the step.
            self._pause_at = None if any(map(self._is_guarded, calls)) else ids[0]
            self.log.add_cards(*cards)

    async def _approve(self, call: Message) -> bool:
        approved = True
        if self._is_guarded(call):
            title = self._titles[call["id"]]
            self.set_status(_("Waiting for your approval."))
            choice = await self.log.ask(
                _("Run {title}?", title=title), {_("Approve"): "success", _("Deny"): "danger"}
            )
            approved = choice == _("Approve")
            self.log.add_note(
                _("You approved {title}.", title=title)
                if approved
                else _("You denied {title}.", title=title)
            )
        elif call["id"] == self._pause_at:
            await self._step(_("Next: run what the model called."))
        self.set_status(_("Running tools…"))
        return approved

    def _is_guarded(self, call: Message) -> bool:
        return call["function"]["name"] in self.needs_approval

    async def _step(self, what: str) -> None:
        if self.is_stepping():
            self.set_status(_("Paused."))
            await self.log.ask(what, {_("Next step"): "primary"})
