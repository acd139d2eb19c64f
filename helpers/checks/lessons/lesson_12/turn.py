import copy
import itertools
from collections.abc import Iterable
from functools import partial
from typing import Any

import httpx2
from openai import APIConnectionError, APIError

from helpers.calling.messages import error_details, plain
from helpers.calling.toolbox import Toolbox
from helpers.checks.lessons.lesson_12 import booking
from helpers.checks.listener import Listener
from helpers.checks.results import require_words
from helpers.checks.stage import Stage
from helpers.checks.trial import Trial
from helpers.language import _
from helpers.loop import NoAnswerError
from helpers.simulator import Fault, Line
from helpers.simulator.api import Response


class _Unplugged(Stage):
    """A stage whose connection is lost after its first reply."""

    def __init__(self, script: Iterable[Line]) -> None:
        super().__init__(script, is_async=True)
        self.client = self.client.with_options(max_retries=0)  # each retry would pause the check

    def respond(self, path: str, body: bytes) -> Response:
        if self.requests:
            raise httpx2.ConnectError("All connection attempts failed")
        return super().respond(path, body)


def take_turn(trial: Trial) -> None:
    booked: list[str] = []
    earlier = [{"role": "user", "content": "Hello!"}, {"role": "assistant", "content": "Hello."}]
    opening = [*earlier, {"role": "user", "content": "Book it."}]

    def book_hotel(hotel_id: str, nights: int) -> str:
        booked.append(hotel_id)
        return "booked"

    def turn(
        description: str, advice: str, stage: Stage, says_yes: bool = True
    ) -> tuple[list[Any], Listener]:
        trial.case(description, advice)
        booked.clear()
        listener = Listener(stage)
        history = copy.deepcopy(earlier)
        toolbox = Toolbox(book_hotel)
        got = stage.run(
            trial, history, "Book it.", toolbox, lambda call: says_yes, listener.on_text
        )
        trial.returns(got, list, _("the new history"))
        trial.equal(history, earlier, _("Leave the history that you are given unchanged."))
        got = [plain(message) for message in got]
        trial.equal(
            got[:3], opening, _("Return the old history, the user's text, and what followed.")
        )
        trial.equal(
            stage.requests[0]["messages"][-3:],
            opening,
            _("Send the whole history with every request."),
        )
        return got, listener

    not_text = _("Give on_text a string, not the exception.")
    stay, answer = booking("OS-2", 1), "Your room is booked, and we hope that you enjoy it."
    scripted = partial(Stage, is_async=True)
    stage = scripted([stay, answer])
    got, listener = turn(_("a booking, then an answer"), "", stage)
    trial.require(all(each.get("stream") for each in stage.requests), _("Pass stream=True."))
    trial.equal(
        listener.text(trial, not_text).strip(),
        answer,
        _("Give on_text the reply's text, once."),
        of=_("the text given to on_text"),
    )
    listener.require_live(trial)
    trial.equal(
        [each["role"] for each in got[3:]],
        ["assistant", "tool", "assistant"],
        of=_("the roles of the messages"),
    )

    turn(_("a booking that is denied"), "", scripted([stay, "Not booked."]), says_yes=False)
    trial.require(not booked, _("The tool ran although approve said no. Pass approve on."))

    failures = [
        (_("the API fails after a booking"), scripted([stay, Fault(401)]), 1),
        (_("the connection is lost after a booking"), _Unplugged([stay]), 1),
        (_("the API fails at once"), scripted([Fault(401)]), 0),
        (_("a model that never stops calling"), scripted(itertools.repeat(stay)), 5),
    ]
    for description, stage, results in failures:
        advice = _("Catch APIError and NoAnswerError, and return error.history.")
        got, listener = turn(description, advice, stage)
        trial.require(len(stage.requests) <= 5, _("Allow five requests."), got=len(stage.requests))
        kept = sum(each["role"] == "tool" for each in got)
        trial.require(kept == results, _("Keep each call and result: use error.history."), got=got)
        _require_own_words(trial, listener.text(trial, not_text))


def _require_own_words(trial: Trial, said: str) -> None:
    """The user needs a sentence. The exception's name may come with it, but not its text."""
    require_words(trial, said, _("Tell the user, through on_text, that the turn did not finish."))
    advice = _(
        "An exception's text is for you, and can quote a key. Tell the user in your own words."
    )
    own = said
    for error in trial.raised:
        if isinstance(error, APIError | NoAnswerError):
            text = error_details(error).get("message") or str(error)
            # Anyone might write "Connection error.", so that counts only when it is all there is.
            trial.require(
                isinstance(error, APIConnectionError) or text not in said, advice, got=said
            )
            own = own.replace(text, "").replace(type(error).__name__, "")
    trial.require(any(map(str.isalpha, own)), advice, got=said)
