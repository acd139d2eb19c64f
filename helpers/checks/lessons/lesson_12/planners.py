import inspect
import json
from collections.abc import Callable, Iterable
from typing import Any

from helpers.calling.toolbox import Toolbox
from helpers.checks.stage import Stage
from helpers.checks.trial import Trial
from helpers.language import _
from helpers.loop import converse
from helpers.simulator import Line


def _planner(flaw: str) -> Callable[..., Any]:
    """The lesson's `try_planner`, on a planner that owes nothing to the learner's stages."""

    async def try_planner(
        script: Iterable[Line], hotels: dict[str, Any], budget: float, says_yes: bool
    ) -> tuple[list[Any], list[dict[str, Any]]]:
        bookings: list[dict[str, Any]] = []
        promised: list[float] = []

        def book_hotel(hotel_id: str, nights: int) -> dict[str, Any]:
            total = hotels[hotel_id]["price"] * nights
            bookings.append({"hotel_id": hotel_id, "nights": nights, "total": total})
            return {"status": "booked", **bookings[-1]}

        def approve(call: dict[str, Any]) -> bool:
            try:
                wanted = json.loads(call["function"]["arguments"])
                total = hotels[wanted["hotel_id"]]["price"] * wanted["nights"]
                spent = [each["total"] for each in bookings] if flaw == "overspends" else promised
                fits = 0 < total <= budget - sum(spent)
            except (ValueError, KeyError, TypeError):
                return False
            agreed = says_yes or flaw == "ignores no"
            if not (fits and agreed) or flaw == "never books":
                return False
            promised.append(total)
            return True

        history = [
            {"role": "system", "content": "You plan trips."},
            {"role": "user", "content": "Please go ahead."},
        ]
        client, toolbox = Stage(script, is_async=True).client, Toolbox(book_hotel)
        try:
            history = await converse(
                client, "simulator", history, toolbox, approve=approve, max_steps=5
            )
        except Exception as error:
            if flaw != "forgets":
                history = getattr(error, "history", history)
        return history, bookings

    return try_planner


def test_bookings(trial: Trial) -> None:
    trial.case(
        _("a sound planner"), _("Your test must pass a planner that keeps all four promises.")
    )
    trial.require(inspect.iscoroutinefunction(trial.answer), _("Keep the test an `async def`."))
    trial.run(_planner(""))
    for flaw, description, advice in [
        ("never books", _("a planner that never books"), _("After a yes, look in bookings.")),
        ("ignores no", _("a planner that books after a no"), _("Try says_yes=False.")),
        (
            "overspends",
            _("a planner that lets two bookings in one reply exceed the budget"),
            _("Script a list of two calls that each fit the budget, but not together."),
        ),
        (
            "forgets",
            _("a planner that forgets a booking when the API fails"),
            _(
                "Script a call and then Fault(401), since the SDK retries a 503. "
                "Then assert that the history has a tool message."
            ),
        ),
    ]:
        trial.case(description, advice)
        message = _("Your test passed a broken planner. {advice}", advice=advice)
        trial.require_failure(_planner(flaw), message)
