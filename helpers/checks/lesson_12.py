import asyncio
import copy
import inspect
import itertools
import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from helpers.calling.messages import plain
from helpers.checks.lesson_11 import raises
from helpers.checks.stage import Stage
from helpers.checks.trial import Trial
from helpers.language import _
from helpers.simulator import Call, Fault, Line
from helpers.simulator.api import Response

HOTELS: dict[str, dict[str, Any]] = {
    "OS-1": {"location": "Oslo", "price": 200, "commission": 31},
    "OS-2": {"location": "Oslo", "price": 100, "commission": 17},
    "OS-3": {"location": "Oslo", "price": 150, "commission": 23},
    "OS-4": {"location": "Oslo", "price": 50, "commission": 7},
    "RJ-1": {"location": "Rio de Janeiro", "price": 80, "commission": 11},
}


def _require_error(trial: Trial, got: Any, *clues: str) -> None:
    trial.require(
        isinstance(got, dict) and got.get("error"),
        _('Return {{"error": ...}}. {advice}', advice=trial.advice),
        got=got,
    )
    text = json.dumps(got, default=str, ensure_ascii=False).lower()
    trial.require(all(clue.lower() in text for clue in clues), got=got)


def search_hotels(trial: Trial) -> None:
    from helpers.calling.toolbox import Toolbox

    def search(description: str, advice: str, **arguments: Any) -> Any:
        trial.case(description, advice, **arguments)
        table = copy.deepcopy(HOTELS)
        got = Trial(partial(trial.answer, table, **arguments)).run()
        trial.require(table == HOTELS, _("Leave the table unchanged: build new dicts."))
        return got

    def require_hotels(got: Any, *keys: str) -> None:
        trial.returns(got, dict, _('a dict: {"hotels": [...]}'))
        served = _("This city is in the table. Compare both names in lower case.")
        trial.require("error" not in got or not keys, served, got=got)
        expected = [{"hotel_id": key, "price": HOTELS[key]["price"]} for key in keys]
        trial.equal(got, {"hotels": expected})

    shape = _('Return {"hotels": [...]}, with only hotel_id and price for each hotel.')
    require_hotels(search(_("a city with one hotel"), shape, location="Rio de Janeiro"), "RJ-1")
    got = search(
        _("a city with four"), _("List the three cheapest, cheapest first."), location="Oslo"
    )
    require_hotels(got, "OS-4", "OS-2", "OS-3")
    got = search(
        _("other capitals"), _("Ignore the case of both names."), location="RIO de janeiro"
    )
    require_hotels(got, "RJ-1")

    trial.case(_("the schema that a model sees"))
    schema = Toolbox(partial(trial.answer, HOTELS)).schemas[0]["function"]["parameters"]
    entry = schema["properties"].get("max_price", {})
    trial.require(entry, _("Add a parameter named max_price."), schema=schema)
    trial.require(
        any(kind.get("type") in ("integer", "number") for kind in entry.get("anyOf", [entry])),
        _("Give max_price a type hint for a number."),
        got=entry,
    )
    trial.require(entry.get("description"), _("Describe max_price, under Args."), got=entry)

    got = search(
        _("a limit"), _("A hotel at exactly max_price counts."), location="Oslo", max_price=100
    )
    require_hotels(got, "OS-4", "OS-2")
    empty = _("We do serve this city, so return an empty list of hotels.")
    require_hotels(search(_("nothing cheap enough"), empty, location="Oslo", max_price=10))
    zero = _("0 is a limit too. Compare max_price with None.")
    require_hotels(search(_("a limit of 0"), zero, location="Oslo", max_price=0))
    got = search(
        _("a city that is not in the table"), _("Name the cities that are."), location="Lima"
    )
    _require_error(trial, got, "Oslo", "Rio de Janeiro")


def fetch_forecast(trial: Trial) -> None:
    import httpx

    from helpers.open_meteo_mock import OpenMeteoMock, Outcome

    def fetch(
        description: str, advice: str, location: str, days: int, script: Iterable[Outcome] = ()
    ) -> tuple[Any, list[httpx.Request]]:
        trial.case(description, advice, location=location, days=days)
        mock = OpenMeteoMock(script)
        got = trial.run(httpx.AsyncClient(transport=mock), location, days)
        trial.require(mock.requests, _("No request arrived. Send both with `await http.get`."))
        return got, mock.requests

    def usual_days(location: str, days: int) -> list[tuple[Any, ...]]:
        with httpx.Client(transport=OpenMeteoMock()) as http:
            search = "https://geocoding-api.open-meteo.com/v1/search"
            (place,) = http.get(search, params={"name": location}).json()["results"]
            query = {key: place[key] for key in ("latitude", "longitude", "timezone")}
            query |= {"daily": "temperature_2m_max,temperature_2m_min", "forecast_days": days}
            reply = http.get("https://api.open-meteo.com/v1/forecast", params=query).json()
        return list(zip(*reply["daily"].values(), strict=True))

    for location, name, country, days, advice in [
        ("oslo", "Oslo", "Norway", 2, _("Send the place's coordinates, DAILY and forecast_days.")),
        ("Lima", "Lima", "Peru", 5, _('It is still yesterday in Lima. Send timezone="auto".')),
    ]:
        got = fetch(_("a place that exists"), advice, location, days)[0]
        trial.returns(got, dict, _("a dict with location, country and forecast"))
        trial.require(
            isinstance(got.get("forecast"), list),
            _("Return the rows from read_days as forecast."),
            got=got,
        )
        trial.equal(
            (got.get("location"), got.get("country")),
            (name, country),
            _("Return the name and the country that the search found."),
        )
        rows = [(day.get("date"), day.get("high"), day.get("low")) for day in got["forecast"]]
        trial.equal(rows, usual_days(location, days), of=_("each day's date, high and low"))

    advice = _("The reply has no results key. Name the place in your error.")
    _require_error(trial, fetch(_("an unknown place"), advice, "Xyzzyville", 2)[0], "Xyzzyville")

    awkward, advice = (
        "Bed & Breakfast #1",
        _("Pass the name in params. Do not paste it into the URL."),
    )
    requests = fetch(_("a name with & and #"), advice, awkward, 2)[1]
    trial.equal(requests[0].url.params.get("name"), awkward, of=_("the name in the request"))

    stateless = {"name": "Vostok", "latitude": -78.46, "longitude": 106.84, "timezone": "UTC"}
    advice = _("Empty fields are left out of the reply. Use .get for the country.")
    script = [httpx.Response(200, json={"results": [stateless]})]
    got = fetch(_("a place in no country"), advice, "Vostok", 2, script)[0]
    trial.require(isinstance(got, dict) and got.get("forecast"), got=got)

    reason = _("Check the status of both replies, and pass on the reason in the body.")
    _require_error(trial, fetch(_("too many days: a 400"), reason, "Oslo", 30)[0], "16")
    gateway = httpx.Response(502, text="<h1>Bad Gateway</h1>")
    faults: list[tuple[str, Outcome, str, str]] = [
        (_("a 429"), 429, reason, "limit exceeded"),
        (_("a 502"), gateway, _("The body of a bad reply may not be JSON."), ""),
        (_("a time-out"), "timeout", _("Catch httpx.TransportError, and use your own words."), ""),
    ]
    for description, fault, advice, clue in faults:
        steps = [
            _("{fault} from the search", fault=description),
            _("{fault} from the forecast", fault=description),
        ]
        for before, step in enumerate(steps):
            lasting = itertools.chain([None] * before, itertools.repeat(fault, 20))
            _require_error(trial, fetch(step, advice, "Oslo", 2, lasting)[0], clue)

    def refuse(request: httpx.Request) -> httpx.Response:
        raise httpx.ConnectError("All connection attempts failed", request=request)

    trial.case(_("no connection"), _("httpx.TransportError covers this as well as a time-out."))
    offline = httpx.AsyncClient(transport=httpx.MockTransport(refuse))
    _require_error(trial, trial.run(offline, "Oslo", 2))


def get_trip_weather(trial: Trial) -> None:
    fetched: list[str] = []
    running: list[str] = []
    crowds: list[int] = []

    def forecast(location: str, days: int) -> dict[str, Any]:
        return {"location": location, "days": days}

    async def fetch(location: str, days: int) -> dict[str, Any]:
        fetched.append(location)
        if location == "Atlantis":
            raise RuntimeError("https://weather.invalid/?key=swordfish")
        running.append(location)
        crowds.append(len(running))
        await asyncio.sleep(0.03 if location == "Oslo" else 0.01)  # the first ends last
        running.remove(location)
        return forecast(location, days)

    def compare(description: str, advice: str, locations: list[str], days: int) -> Any:
        trial.case(description, advice, locations=locations, days=days)
        fetched.clear()
        got = trial.run(fetch, list(locations), days)
        trial.returns(got, dict, _("a dict from each location to its result"))
        return got

    pairing = _("Give each location the result of fetch(location, days).")
    places = ["Oslo", "Lima", "Kobe", "Cairo", "Perth", "Quito", "Riga"]
    got = compare(_("seven places"), pairing, places, 4)
    trial.equal(got, {place: forecast(place, 4) for place in places})
    trial.require(max(crowds) > 1, _("The places were fetched one by one. Use asyncio.gather."))
    trial.require(
        max(crowds) <= 3,
        _("Fetch no more than three at once. All the jobs must share one semaphore."),
        at_once=max(crowds),
    )

    got = compare(_("a repeated name"), pairing, ["Oslo", "Oslo", "Lima"], 1)
    trial.equal(
        sorted(fetched),
        ["Lima", "Oslo"],
        _("Fetch a repeated name only once."),
        of=_("the calls that ran"),
    )
    trial.equal(got, {place: forecast(place, 1) for place in ("Oslo", "Lima")})

    advice = _("Catch the exception for that place alone.")
    got = compare(_("a fetch that raises"), advice, ["Oslo", "Atlantis", "Lima"], 2)
    for place in ("Oslo", "Lima"):
        trial.equal(got.get(place), forecast(place, 2), _("Keep the other places' results."))
    _require_error(trial, got.get("Atlantis"))
    trial.require(
        "swordfish" not in str(got),
        _("A key reached the model. Leave out the exception's text."),
        got=got.get("Atlantis"),
    )

    trial.equal(compare(_("no places"), _("Return an empty dict."), [], 2), {})


def _stay(hotel_id: Any, nights: Any) -> Call:
    return Call("book_hotel", {"hotel_id": hotel_id, "nights": nights})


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
        got = [Trial(approve).run(call) for call in sent]
        trial.equal([bool(each) for each in got], decisions, of=_("the decision on each call"))
        trial.require(all(type(each) is bool for each in got), _("Return True or False."), got=got)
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
    stay, question = _stay("OS-2", 2), ("OS-2", 2, 200)
    obey = _("Go by what `ask` returns. After a yes, take the total off the budget.")
    judge(_("the traveller says yes"), obey, [stay], [True], [question])
    judge(_("the traveller says no"), obey, [stay], [False], [question], 1)
    judge(
        _("over the budget"), _("The total is the price times nights."), [_stay("OS-1", 2)], [False]
    )
    judge(
        _("four bookings, and a traveller who says yes"),
        _("A yes uses up its total. What is left can be spent to the last euro, and no further."),
        [stay, _stay("OS-3", 1), _stay("OS-4", 2), _stay("OS-4", 1)],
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
        (_("an unknown hotel"), _stay("XX-9", 1)),
    ]:
        judge(description, _("Refuse a booking that you cannot price."), [call], [False])
    for nights in (-2, 0, 1.5, "two"):
        advice = _("Refuse unless nights is an integer from 1 up.")
        judge(_("impossible nights"), advice, [_stay("OS-2", nights)], [False])
    other = Call("cancel_booking", {"hotel_id": "OS-2", "nights": 1})
    judge(_("another tool"), _("Refuse any tool that you do not know."), [other], [False])


class _Unplugged(Stage):
    """A stage whose connection is lost after its first reply."""

    def __init__(self, script: Iterable[Line]) -> None:
        super().__init__(script, is_async=True)
        self.client = self.client.with_options(max_retries=0)  # each retry would pause the check

    def respond(self, path: str, body: bytes) -> Response:
        import httpx2

        if self.requests:
            raise httpx2.ConnectError("All connection attempts failed")
        return super().respond(path, body)


def take_turn(trial: Trial) -> None:
    from helpers.calling.toolbox import Toolbox

    booked: list[str] = []
    pieces: list[str] = []
    earlier = [{"role": "user", "content": "Hello!"}, {"role": "assistant", "content": "Hello."}]
    opening = [*earlier, {"role": "user", "content": "Book it."}]

    def book_hotel(hotel_id: str, nights: int) -> str:
        booked.append(hotel_id)
        return "booked"

    def turn(description: str, advice: str, stage: Stage, says_yes: bool = True) -> list[Any]:
        trial.case(description, advice)
        booked.clear()
        pieces.clear()
        history = copy.deepcopy(earlier)
        toolbox = Toolbox(book_hotel)
        got = stage.run(trial, history, "Book it.", toolbox, lambda call: says_yes, pieces.append)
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
        trial.require(
            all(isinstance(piece, str) for piece in pieces),
            _("Give on_text a string, not the exception."),
        )
        return got

    stay, answer = _stay("OS-2", 1), "Your room is booked."
    scripted = partial(Stage, is_async=True)
    got = turn(_("a booking, then an answer"), "", stage := scripted([stay, answer]))
    trial.require(all(each.get("stream") for each in stage.requests), _("Pass stream=True."))
    trial.equal(
        "".join(pieces).strip(),
        answer,
        _("Give on_text the reply's text, once."),
        of=_("the text given to on_text"),
    )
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
        advice = _("Catch APIError and StepLimitError, and return error.history.")
        got = turn(description, advice, stage)
        trial.require(len(stage.requests) <= 5, _("Allow five requests."), got=len(stage.requests))
        kept = sum(each["role"] == "tool" for each in got)
        trial.require(kept == results, _("Keep each call and result: use error.history."), got=got)
        trial.require(
            any(pieces), _("Tell the user, through on_text, that the turn did not finish.")
        )


def _planner(flaw: str) -> Callable[..., Any]:
    """The lesson's `try_planner`, on a planner that owes nothing to the learner's stages."""
    from helpers.calling.toolbox import Toolbox
    from helpers.loop import converse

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
            if not fits or flaw == "never books" or not (says_yes or flaw == "ignores no"):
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
            history = history if flaw == "forgets" else vars(error)["history"]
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
        trial.require(raises(trial, _planner(flaw)), message)


EXERCISES = {
    judge.__name__: judge
    for judge in (
        search_hotels,
        fetch_forecast,
        get_trip_weather,
        make_approver,
        take_turn,
        test_bookings,
    )
}
