import itertools
from collections.abc import Iterable
from typing import Any

import httpx

from helpers.checks.results import require_error
from helpers.checks.trial import Trial
from helpers.language import _
from helpers.open_meteo_mock import OpenMeteoMock, Outcome


def fetch_forecast(trial: Trial) -> None:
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
    require_error(trial, fetch(_("an unknown place"), advice, "Xyzzyville", 2)[0], "Xyzzyville")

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
    require_error(trial, fetch(_("too many days: a 400"), reason, "Oslo", 30)[0], "16")
    gateway = httpx.Response(502, text="<h1>Bad Gateway</h1>")
    faults: list[tuple[str, Outcome, str, str]] = [
        (_("a 429"), 429, reason, "limit exceeded"),
        (_("a 502"), gateway, _("The body of a bad reply may not be JSON."), ""),
        (_("a time-out"), "timeout", _("Catch httpx.TransportError, and use your own words."), ""),
    ]
    for description, fault, advice, clue in faults:
        steps: list[tuple[str, list[Outcome]]] = [
            (_("{fault} from the search", fault=description), []),
            (_("{fault} from the forecast", fault=description), [None]),
        ]
        for step, earlier in steps:
            lasting = itertools.chain(earlier, itertools.repeat(fault))
            require_error(trial, fetch(step, advice, "Oslo", 2, lasting)[0], clue)

    def refuse(request: httpx.Request) -> httpx.Response:
        raise httpx.ConnectError("No route through app:swordfish@proxy", request=request)

    trial.case(_("no connection"), _("httpx.TransportError covers this as well as a time-out."))
    offline = httpx.AsyncClient(transport=httpx.MockTransport(refuse))
    got = trial.run(offline, "Oslo", 2)
    trial.require(
        "swordfish" not in require_error(trial, got),
        _("Use your own words. An exception's text can quote an address with a password in it."),
        got=got,
    )
