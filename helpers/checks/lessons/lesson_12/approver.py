import copy
from collections.abc import Iterable

from helpers.checks.lessons.lesson_12 import HOTELS, booking
from helpers.checks.trial import Trial
from helpers.language import _
from helpers.simulator import Call


def make_approver(trial: Trial) -> None:
    def judge(
        description: str,
        advice: str,
        calls: list[Call],
        decisions: list[bool],
        questions: Iterable[tuple[str, int, int]] = (),
        refusals: int = 0,
    ) -> None:
        shown = [f"{call.name} {call.arguments_text}" for call in calls]
        prices = {key: row["price"] for key, row in HOTELS.items()}
        trial.case(description, advice, budget=300, prices=prices, calls=shown)
        asked = []

        def ask(hotel_id: str, nights: int, total: int) -> bool:
            asked.append((hotel_id, nights, total))
            return len(asked) > refusals

        approve = trial.run(copy.deepcopy(HOTELS), 300, ask)
        trial.require(callable(approve), _("Return the approve function itself."), got=approve)
        functions = [{"name": call.name, "arguments": call.arguments_text} for call in calls]
        sent = [{"id": "call_1", "type": "function", "function": each} for each in functions]
        got = []
        for call in sent:
            decision = trial.call(approve, call)
            trial.require(type(decision) is bool, _("Return True or False."), got=decision)
            got.append(decision)
        trial.equal(got, decisions, of=_("the decision on each call"))
        trial.equal(
            asked,
            list(questions),
            _(
                "Call ask(hotel_id, nights, total) once for each valid "
                "booking that fits the budget, "
                "and for nothing else."
            ),
            of=_("the arguments given to ask"),
        )

    reads = [Call("search_hotels", {"location": "Oslo"}), Call("get_trip_weather", "")]
    judge(_("tools that only read"), _("Approve these without asking."), reads, [True, True])
    stay, question = booking("OS-2", 2), ("OS-2", 2, 200)
    obey = _("Go by what `ask` returns. After a yes, take the total off the budget.")
    judge(_("the traveller says yes"), obey, [stay], [True], [question])
    judge(_("the traveller says no"), obey, [stay], [False], [question], 1)
    judge(
        _("over the budget"),
        _("The total is the price times nights."),
        [booking("OS-1", 2)],
        [False],
    )
    judge(
        _("four bookings, and a traveller who says yes"),
        _("A yes uses up its total. What is left can be spent to the last euro, and no further."),
        [stay, booking("OS-3", 1), booking("OS-4", 2), booking("OS-4", 1)],
        [True, False, True, False],
        [question, ("OS-4", 2, 100)],
    )
    judge(
        _("a no, then a yes"),
        _("A no costs nothing."),
        [stay, stay],
        [False, True],
        [question] * 2,
        1,
    )
    for description, call in [
        (_("cut-off JSON"), Call("book_hotel", '{"hotel_id": "OS-2", "nights": 1')),
        (_("JSON that is not an object"), Call("book_hotel", "null")),
        (_("no nights"), Call("book_hotel", {"hotel_id": "OS-2"})),
        (_("no hotel"), Call("book_hotel", {"nights": 1})),
        (_("an unknown hotel"), booking("XX-9", 1)),
    ]:
        judge(description, _("Refuse a booking that you cannot price."), [call], [False])
    for nights in (-2, 0, 1.5, "two"):
        advice = _("Refuse unless nights is an integer from 1 up.")
        judge(_("impossible nights"), advice, [booking("OS-2", nights)], [False])
    other = Call("cancel_booking", {"hotel_id": "OS-2", "nights": 1})
    judge(_("another tool"), _("Refuse any tool that you do not know."), [other], [False])
