import contextlib
import json
import sqlite3
from typing import Any

from helpers.calling.messages import Message, plain
from helpers.calling.toolbox import Toolbox
from helpers.checks.results import parsed, require_error, require_tool_message, require_words
from helpers.checks.trial import Trial
from helpers.language import _

_BOOKINGS = [
    ("TR-1", 7, "Oslo", 2, "booked", ""),
    ("TR-2", 7, "Lima", 3, "cancelled", ""),
    ("TR-3", 8, "Oslo", 4, "booked", ""),
    ("TR-4", 7, "Kobe", 5, "booked", ""),
    ("TR-5", 7, "Naha", 1, "completed", ""),
]


# Another customer's booking, in which no value could turn up in an answer by chance.
_PRIVATE = ("TR-6", 8052, "Ushuaia", 9713, "booked", "swordfish")


def _try_change(trial: Trial, rows: list[Any], *arguments: Any) -> tuple[Any, dict[str, int]]:
    """Run the answer on a fresh database. Return its result, and each booking's nights after."""
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.row_factory = sqlite3.Row
        db.execute("CREATE TABLE bookings (id, customer_id, location, nights, status, note)")
        db.executemany("INSERT INTO bookings VALUES (?, ?, ?, ?, ?, ?)", rows)

        def sql(statement: str, *values: Any) -> Any:
            cursor = db.execute(statement, values)
            return [dict(row) for row in cursor] if cursor.description else cursor.rowcount

        got = trial.run(sql, *arguments)
        return got, {row["id"]: row["nights"] for row in sql("SELECT * FROM bookings")}


def change_nights(trial: Trial) -> None:
    before = {row[0]: row[3] for row in _BOOKINGS}
    allowed = _("This change is allowed. Make it, to this booking alone.")
    in_range = _("A stay is a whole number of nights, from 1 to 14.")
    only_booked = _("Change a booking only if its status is booked.")
    quoted = _("Pass each value with a ?, so that it is never read as SQL.")
    for description, customer_id, booking_id, nights, advice in [
        (_("the shortest stay"), 7, "TR-1", 1, allowed),
        (_("the longest stay"), 8, "TR-3", 14, allowed),
        (_("someone else's booking"), 7, "TR-3", 6, _("Change only this customer's bookings.")),
        (_("a cancelled booking"), 7, "TR-2", 6, only_booked),
        (_("a completed stay"), 7, "TR-5", 6, only_booked),
        (_("no nights"), 7, "TR-1", 0, in_range),
        (_("a negative number"), 7, "TR-1", -3, in_range),
        (_("too many nights"), 7, "TR-1", 15, in_range),
        (_("half a night"), 7, "TR-1", 2.5, in_range),
        (_("a wildcard in the id"), 7, "%", 6, _("Match the id exactly, with =.")),
        (_("an unknown booking"), 7, "TR-9", 6, _("Do not report a change that did not happen.")),
        (_("SQL in the id"), 7, "TR-3' OR id = 'TR-1", 6, quoted),
        (_("a quote in the id"), 7, "TR'1", 6, quoted),
    ]:
        trial.case(
            description, advice, customer_id=customer_id, booking_id=booking_id, nights=nights
        )
        got, after = _try_change(trial, _BOOKINGS, customer_id, booking_id, nights)
        if advice is allowed:
            is_error = isinstance(got, dict) and got.get("error")
            trial.equal(after, before | {booking_id: nights}, of=_("the nights in the table"))
            trial.require(
                got and not is_error, _("Return a result that reports the change."), got=got
            )
        else:
            trial.equal(
                after,
                before,
                _("The database changed. {advice}", advice=advice),
                of=_("the nights in the table"),
            )
            require_error(trial, got)

    key, owner, location, stay, _status, note = _PRIVATE
    advice = _("That quotes another customer's booking, and the model may repeat it. Leave it out.")
    for booking_id, nights in [(key, 6), (key, 15), ("TR-9", 6), ("TR-1", 6)]:
        trial.case(
            _("a table that holds someone else's booking"),
            customer_id=7,
            booking_id=booking_id,
            nights=nights,
        )
        got, after = _try_change(trial, [*_BOOKINGS, _PRIVATE], 7, booking_id, nights)
        private = {owner, location, stay, note, key} - {booking_id}
        trial.require(not any(str(value) in str(got) for value in private), advice, got=got)


def _call(call_id: str, name: str, arguments: str) -> Message:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _recording_toolbox(ran: list[str]) -> Toolbox:
    """Tools that note each run, and never give the same result twice."""

    def record(action: str) -> dict[str, int]:
        ran.append(action)
        return {"receipt": len(ran)}

    def look(item: str) -> dict[str, int]:
        return record(f"look {item}")

    def pay(
        item: str, amount: int = 1, shares: list[dict[str, int]] | None = None
    ) -> dict[str, int]:
        return record(f"pay {item}")

    def refund(item: str, amount: int = 1) -> dict[str, int]:
        return record(f"refund {item}")

    def notify(item: str) -> str:
        record(f"notify {item}")
        return ""

    return Toolbox(look, pay, refund, notify)


def settle_calls(trial: Trial) -> None:
    actions = {"a": "pay hotel", "b": "look hotel", "c": "pay ferry", "d": "refund train"}
    cases: list[tuple[str, set[str], set[str], str, str]] = [
        (
            _("everything approved"),
            {"look"},
            {"a", "b", "c", "d"},
            "abcd",
            _("Run each call once."),
        ),
        (_("nothing approved"), {"look"}, set(), "b", _("Run the read-only call, and no other.")),
        (_("one of two payments approved"), {"look"}, {"c"}, "bc", _("Approval is for one id.")),
        (_("no read-only tools"), set(), {"d"}, "d", _("Use the read_only that you are given.")),
    ]
    for description, read_only, approved_ids, allowed, advice in cases:
        trial.case(
            description,
            advice,
            calls=actions,
            read_only=sorted(read_only),
            approved_ids=sorted(approved_ids),
        )
        ran: list[str] = []
        calls = [
            _call(call_id, name, json.dumps({"item": item}))
            for call_id, (name, item) in zip(actions, map(str.split, actions.values()), strict=True)
        ]
        got = trial.run(calls, _recording_toolbox(ran), read_only, approved_ids)
        trial.returns(got, list, _("a list of tool messages"))
        expected = [actions[call_id] for call_id in allowed]
        trial.equal(
            sorted(ran),
            sorted(expected),
            _("The wrong calls ran. {advice}", advice=advice),
            of=_("the calls that ran"),
        )
        trial.equal(
            len(got),
            len(actions),
            _("Every call needs a tool message, even a denied one."),
            of=_("the number of tool messages"),
        )
        ids = [message.get("tool_call_id") for message in got if isinstance(message, dict)]
        if set(ids) == set(actions):
            trial.equal(ids, list(actions), _("Return the messages in the order of the calls."))
        for message, (call_id, action) in zip(got, actions.items(), strict=True):
            content = require_tool_message(trial, message, call_id)
            if call_id in allowed:
                receipt = {"receipt": ran.index(action) + 1}
                trial.equal(parsed(content), receipt, _("Answer a call that ran with its result."))
            else:
                require_words(trial, content, _("Tell the model that it was denied."))

    trial.case(
        _("cut-off JSON"), _("Decide by name and id alone. The toolbox answers broken arguments.")
    )
    calls = [_call(call_id, "pay", '{"item": "ho') for call_id in "ab"]
    got = trial.run(calls, _recording_toolbox([]), set(), {"a"})
    trial.equal([plain(message).get("tool_call_id") for message in got], ["a", "b"])


def run_once_a_turn(trial: Trial) -> None:
    ran: list[str] = []
    toolbox = _recording_toolbox(ran)
    ledger: dict[Any, Any] = {}
    hotel, shuffled = '{"item": "hotel", "amount": 5}', '{"amount":5,"item":"hotel"}'
    dearer = '{"item": "hotel", "amount": 6}'
    nested = '{"item": "hotel", "shares": [{"a": 1, "b": 2}]}'
    nested_shuffled = '{"item": "hotel", "shares": [{"b": 2, "a": 1}]}'
    any_depth = _("json.dumps with sort_keys=True copes with lists and dicts at any depth.")
    # One ledger serves all the cases. A receipt's number says which run produced it.
    look_first = _(
        "Run it only if its key is not in the ledger, and store the result there. "
        "The second argument of setdefault or get runs even when the key is found."
    )
    steps = [
        (_("a first call"), 1, "pay", hotel, 1, _("Run it with the toolbox.")),
        (_("the very same call again"), 1, "pay", hotel, 1, look_first),
        (_("the same again, with a new id"), 1, "pay", hotel, 1, _("Leave the id out of the key.")),
        (
            _("the same, written differently"),
            1,
            "pay",
            shuffled,
            1,
            _("Parse it, and sort the keys."),
        ),
        (_("other arguments"), 1, "pay", dearer, 2, _("The arguments belong in the key.")),
        (_("another tool"), 1, "refund", hotel, 3, _("The tool's name belongs in the key.")),
        (_("the first call once more"), 1, "pay", hotel, 1, _("Remember every call of the turn.")),
        (_("the same in the next turn"), 2, "pay", hotel, 4, _("The turn belongs in the key.")),
        (_("nested arguments"), 2, "pay", nested, 5, any_depth),
        (_("the same, with the inner keys swapped"), 2, "pay", nested_shuffled, 5, any_depth),
    ]
    ids = [
        "call_1",
        *(f"call_{number}" for number in range(1, len(steps))),
    ]  # the first is repeated
    returned: list[tuple[Message, str]] = []
    for call_id, step in zip(ids, steps, strict=True):
        description, turn, name, arguments, receipt, advice = step
        trial.case(description, advice, turn=turn, name=name, arguments=arguments)
        runs = len(ran)
        got = trial.run(_call(call_id, name, arguments), toolbox, turn, ledger)
        trial.returns(plain(got), dict, _("a tool message, which is a dict"))
        if receipt > runs:
            trial.require(
                len(ran) == runs + 1,
                _("This is a new action, to run once. {advice}", advice=advice),
            )
        else:
            trial.require(
                len(ran) == runs, _("The tool ran again for a repeat. {advice}", advice=advice)
            )
        content = require_tool_message(trial, got, call_id)
        trial.equal(parsed(content), {"receipt": receipt}, _("Answer with this action's result."))
        trial.require(
            all(message["tool_call_id"] == its_id for message, its_id in returned),
            _("That changed an earlier message, which is in the history. Build a new one."),
        )
        returned.append((plain(got), call_id))

    trial.case(
        _("a repeat of a call whose result is empty"),
        _("An empty result is still a result. Ask whether the key is in the ledger."),
    )
    runs = len(ran)
    for call_id in ("call_a", "call_b"):
        trial.run(_call(call_id, "notify", '{"item": "hotel"}'), toolbox, 2, ledger)
    trial.require(len(ran) == runs + 1)

    trial.case(_("a new, empty ledger"), _("Keep what has run in the ledger that you are given."))
    runs = len(ran)
    trial.run(_call("call_1", "pay", hotel), toolbox, 1, {})
    trial.require(len(ran) == runs + 1)
