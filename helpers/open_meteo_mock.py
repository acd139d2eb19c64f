"""A mock of Open-Meteo's geocoding and daily forecast APIs, as an httpx transport.

It opens no connection, and its weather is invented. The replies are shaped as described at
https://open-meteo.com/en/docs and https://open-meteo.com/en/docs/geocoding-api, with fewer fields.
A search gives one place at most, is not fuzzy, and knows no postal codes and only some regions.
The wording of most errors is approximate.
"""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any, Literal
from zoneinfo import ZoneInfo, available_timezones

import httpx

from helpers.language import _
from helpers.weather import NOW, weather_on
from helpers.weather.places import Place, find_all

Outcome = Literal[429, "timeout"] | httpx.Response | None

_UNITS = {"weather_code": "wmo code", "temperature_2m_max": "°C", "temperature_2m_min": "°C"}
_CODES = {"sunny": (0, 1), "cloudy": (2, 3, 45), "rainy": (53, 61, 63, 80), "snowy": (71, 73, 85)}
_TOO_MANY = "Minutely API request limit exceeded. Please try again in one minute."


class OpenMeteoMock(httpx.MockTransport):
    """For `transport=`, in a sync or an async client. It keeps what it is sent in `requests`.

    `script` has one item for each request: 429, "timeout", a response to give, or None for the
    usual reply. When it runs out, the replies are the usual ones.
    """

    def __init__(self, script: Iterable[Outcome] = ()) -> None:
        super().__init__(self._respond)
        self.requests: list[httpx.Request] = []
        self._script = iter(script)
        self._found: dict[tuple[float, float], Place] = {}

    def _respond(self, request: httpx.Request) -> httpx.Response:
        self.requests.append(request)
        match outcome := next(self._script, None):
            case None:
                return self._route(request.url)
            case 429:
                return _refusal(429, _TOO_MANY)
            case "timeout":
                raise httpx.ReadTimeout("", request=request)  # an async client's has no text either
            case httpx.Response():
                return outcome
        raise ValueError(
            _('A script holds 429, "timeout", responses and None, not {item}', item=repr(outcome))
        )

    def _route(self, url: httpx.URL) -> httpx.Response:
        routes = {
            ("geocoding-api.open-meteo.com", "/v1/search"): self._search,
            ("api.open-meteo.com", "/v1/forecast"): self._forecast,
        }
        if (route := routes.get((url.host, url.path))) is None:
            return _refusal(404, "Not Found")
        try:
            return httpx.Response(200, json=route(url.params) | {"generationtime_ms": 0.5})
        except ValueError as error:
            return _refusal(400, str(error))

    def _search(self, query: httpx.QueryParams) -> dict[str, Any]:
        # After a comma comes a country or a region: "Paris, Texas". A second comma ends it.
        name, _comma, rest = _required(query, "name").partition(",")
        area = rest.partition(",")[0].strip()
        if not 1 <= int(query.get("count", 10)) <= 100:
            raise ValueError("Parameter count must be between 1 and 100.")
        country = query.get("countryCode", "").upper()
        places = (place for place in find_all(name, area) if country in ("", place.region[:2]))
        if len(name.strip()) < 2 or (place := next(places, None)) is None:
            return {}
        self._found[place.latitude, place.longitude] = place
        japanese = query.get("language") == "ja"
        result = {
            "name": place.name_ja if japanese else place.name,
            "latitude": place.latitude,
            "longitude": place.longitude,
            "country_code": place.region[:2],
            "timezone": place.timezone,
            "country": place.country_ja if japanese else place.country,
        }
        return {"results": [result]}

    def _forecast(self, query: httpx.QueryParams) -> dict[str, Any]:
        place = self._place_at(_degrees(query, "latitude", 90), _degrees(query, "longitude", 180))
        if not 0 <= (days := int(query.get("forecast_days", 7))) <= 16:
            raise ValueError(f"Forecast days is invalid. Allowed range 0 to 16. Given {days}.")
        if (zone := query.get("timezone", "GMT")) == "auto":
            zone = place.timezone
        elif zone not in available_timezones():
            raise ValueError("Invalid timezone")
        names = [name for names in query.get_list("daily") for name in names.split(",")]
        if unknown := [name for name in names if name not in _UNITS]:
            raise ValueError(
                _(
                    "This mock has no {name}. It has {known}.",
                    name=repr(unknown[0]),
                    known=", ".join(_UNITS),
                )
            )

        reply = {"latitude": place.latitude, "longitude": place.longitude, "timezone": zone}
        if not names:
            return reply
        today = NOW.astimezone(ZoneInfo(zone)).date()
        rows = [_day(place, today + timedelta(days=ahead)) for ahead in range(days)]
        return reply | {
            "daily_units": {"time": "iso8601"} | {name: _UNITS[name] for name in names},
            "daily": {name: [row[name] for row in rows] for name in ("time", *names)},
        }

    def _place_at(self, latitude: float, longitude: float) -> Place:
        """The place that a search gave, or else a nameless one in the time zone of a ship there."""
        zone = f"Etc/GMT{-round(longitude / 15):+}"
        nameless = Place("", "", "", "", "", latitude, longitude, 0, zone)
        return self._found.get((latitude, longitude), nameless)


def _day(place: Place, day: date) -> dict[str, Any]:
    high, low, sky = weather_on(place, day)
    codes = _CODES["snowy" if sky == "rainy" and high + low <= 2 else sky]
    return {
        "time": str(day),
        "weather_code": codes[day.toordinal() % len(codes)],
        "temperature_2m_max": float(high),
        "temperature_2m_min": float(low),
    }


def _required(query: httpx.QueryParams, name: str) -> str:
    if name not in query:
        raise ValueError(f"Parameter '{name}' is required.")
    return query[name]


def _degrees(query: httpx.QueryParams, name: str, most: int) -> float:
    if not -most <= (value := float(_required(query, name))) <= most:
        raise ValueError(f"{name.title()} must be in range of -{most} to {most}°. Given: {value}.")
    return value


def _refusal(status: int, reason: str) -> httpx.Response:
    return httpx.Response(status, json={"error": True, "reason": reason})
