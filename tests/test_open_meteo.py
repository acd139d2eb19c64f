"""The mock of Open-Meteo. Every client here has it as its transport, so none opens a connection."""

import httpx
import pytest

from helpers import get_forecast
from helpers.open_meteo_mock import OpenMeteoMock

SEARCH = "https://geocoding-api.open-meteo.com/v1/search"
FORECAST = "https://api.open-meteo.com/v1/forecast"
VARIABLES = ["weather_code", "temperature_2m_max", "temperature_2m_min"]
DOCUMENTED_CODES = {0, 1, 2, 3, 45, 48, 51, 53, 55, 56, 57, 61, 63, 65, 66, 67}
DOCUMENTED_CODES |= {71, 73, 75, 77, 80, 81, 82, 85, 86, 95, 96, 99}


@pytest.fixture
def http():
    with httpx.Client(transport=OpenMeteoMock()) as client:
        yield client


def search(http, name, **params):
    return http.get(SEARCH, params={"name": name, **params})


def forecast(http, **params):
    usual = {"latitude": 35, "longitude": 135, "daily": ",".join(VARIABLES)}
    return http.get(FORECAST, params=usual | params)


def coordinates(http, name):
    (place,) = search(http, name).json()["results"]
    return {key: place[key] for key in ("latitude", "longitude")}


def test_a_search_gives_the_place_in_the_language_asked_for(http):
    (place,) = search(http, "kyoto").json()["results"]
    assert (place["name"], place["country"], place["country_code"]) == ("Kyoto", "Japan", "JP")
    assert (round(place["latitude"]), round(place["longitude"])) == (35, 136)
    assert search(http, "Kyoto", language="ja").json()["results"][0]["country"] == "日本"


@pytest.mark.parametrize(
    ("name", "country", "zone"),
    [
        ("Paris, Texas", "", "America/Chicago"),
        ("paris,TX", "", "America/Chicago"),
        ("Paris, United States", "", "America/Chicago"),
        ("Paris, Texas, USA", "", "America/Chicago"),
        ("Paris, FR", "", "Europe/Paris"),
        ("Paris,", "", "Europe/Paris"),
        ("Paris", "us", "America/Chicago"),
        ("London, Ontario", "CA", "America/Toronto"),
        ("Ontario, California", "", "America/Los_Angeles"),
        ("Washington, D.C.", "", "America/New_York"),
        ("Kyoto, Japan", "", "Asia/Tokyo"),
        ("京都, 日本", "", "Asia/Tokyo"),
    ],
)
def test_a_country_or_a_region_narrows_a_search(http, name, country, zone):
    (place,) = search(http, name, countryCode=country).json()["results"]
    assert place["timezone"] == zone


@pytest.mark.parametrize(
    ("name", "country"),
    [
        ("Paris, Idaho", ""),
        ("Paris, Tex", ""),
        ("Paris, Texas", "FR"),
        ("Kyoto", "US"),
        ("San Francisco", "CA"),  # Canada, and not California
        ("Eiffel Tower, Paris", ""),  # A city is not a region.
        (", Tokyo", ""),
    ],
)
def test_a_place_outside_the_area_is_not_found(http, name, country):
    assert "results" not in search(http, name, countryCode=country).json()


@pytest.mark.parametrize("name", ["Xyzzyville", "", "津", "a&b#c", "x" * 500])
def test_no_match_is_a_200_with_no_results_key(http, name):
    reply = search(http, name)
    assert (reply.status_code, list(reply.json())) == (200, ["generationtime_ms"])


def test_a_forecast_is_a_week_of_columns_from_today(http):
    reply = forecast(http).json()
    assert list(reply["daily"]) == list(reply["daily_units"]) == ["time", *VARIABLES]
    assert {len(column) for column in reply["daily"].values()} == {7}
    assert (reply["timezone"], reply["daily"]["time"][0]) == ("GMT", "2027-04-05")
    assert forecast(http, daily=VARIABLES).json() == reply
    assert "daily" not in forecast(http, daily=[]).json()


@pytest.mark.parametrize("zone", ["auto", "America/Lima"])
def test_days_are_local_when_a_time_zone_is_sent(http, zone):
    reply = forecast(http, **coordinates(http, "Lima"), timezone=zone).json()
    assert (reply["timezone"], reply["daily"]["time"][0]) == ("America/Lima", "2027-04-04")


def test_the_weather_agrees_with_the_mock_tools(http):
    daily = forecast(http, **coordinates(http, "Nairobi"), timezone="auto").json()["daily"]
    highs = [day["high"] for day in get_forecast("Nairobi", 6)["forecast"]]
    assert daily["temperature_2m_max"][1:] == highs


def test_anywhere_on_earth_has_weather_with_documented_codes(http):
    codes = set()
    for latitude in range(-90, 91, 15):
        for longitude in range(-180, 181, 30):
            where = {"latitude": latitude, "longitude": longitude, "timezone": "auto"}
            codes.update(forecast(http, **where, forecast_days=16).json()["daily"]["weather_code"])
    assert {0, 3, 61, 71} <= codes <= DOCUMENTED_CODES


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({"forecast_days": 17}, "Allowed range 0 to 16. Given 17."),
        ({"forecast_days": "many"}, "many"),
        ({"latitude": 135}, "Latitude must be in range of -90 to 90°. Given: 135.0."),
        ({"latitude": "nan"}, "Latitude must be"),
        ({"longitude": 181}, "Longitude must be"),
        ({"longitude": []}, "'longitude' is required"),
        ({"timezone": "Mars/Olympus"}, "Invalid timezone"),
        ({"daily": "precipitation_sum"}, "This mock has no"),
    ],
)
def test_a_bad_parameter_is_a_400_with_a_reason(http, params, reason):
    reply = forecast(http, **params)
    assert (reply.status_code, reply.json()["error"]) == (400, True)
    assert reason in reply.json()["reason"]


def test_a_bad_search_or_path_is_refused(http):
    assert search(http, "Kyoto", count=101).status_code == 400
    assert http.get(SEARCH).status_code == 400
    assert http.get(FORECAST + "s").status_code == 404


def test_a_script_stages_one_outcome_for_each_request():
    mock = OpenMeteoMock([None, 429, "timeout", httpx.Response(502), "fire"])
    with httpx.Client(transport=mock) as http:
        assert forecast(http).status_code == 200
        limited = forecast(http)
        assert limited.status_code == 429 and "limit exceeded" in limited.json()["reason"]
        with pytest.raises(httpx.ReadTimeout):
            forecast(http)
        assert forecast(http).status_code == 502
        with pytest.raises(ValueError, match="fire"):
            forecast(http)
        assert forecast(http).status_code == 200
    assert len(mock.requests) == 6
