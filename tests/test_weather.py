"""The mock tools: fixed, plausible answers, and the two kinds of error."""

import pytest

from helpers.weather import get_current_weather, get_forecast, get_time
from helpers.weather.places import read_table

TOOLS = [get_current_weather, get_forecast, get_time]


def week(location):
    return get_forecast(location, 7)["forecast"]


def test_current_weather_is_the_same_on_every_run():
    assert get_current_weather("Tokyo") == {
        "location": "Tokyo",
        "country": "Japan",
        "temperature": 18,
        "unit": "celsius",
        "conditions": "rainy",
        "source": "mock data",
    }


def test_japanese_changes_only_the_words():
    japanese = {"location": "東京", "country": "日本", "conditions": "雨"}
    assert get_current_weather("東京都") == get_current_weather("Tokyo, Japan") | japanese
    assert get_current_weather("ｻｯﾎﾟﾛ")["location"] == "札幌"
    assert get_current_weather("Ｔｏｋｙｏ")["location"] == "Tokyo"


def test_forecast():
    assert get_forecast("Paris", 2) == {
        "location": "Paris",
        "country": "France",
        "unit": "celsius",
        "forecast": [
            {"date": "2027-04-06", "high": 12, "low": 6, "conditions": "rainy"},
            {"date": "2027-04-07", "high": 15, "low": 5, "conditions": "cloudy"},
        ],
        "source": "mock data",
    }
    assert get_forecast("Paris")["forecast"] == week("Paris")[:3]


def test_tomorrow_is_the_places_own():
    assert week("New York")[0]["date"] == "2027-04-05"


def test_fahrenheit_is_a_true_conversion():
    assert get_current_weather("Tokyo", "fahrenheit")["temperature"] == 64
    (day,) = get_forecast("Paris", 1, "fahrenheit")["forecast"]
    assert (day["high"], day["low"]) == (54, 43)


@pytest.mark.parametrize(
    ("location", "time", "zone"),
    [
        ("Tokyo", "2027-04-05 12:00", "Asia/Tokyo"),
        ("ロンドン", "2027-04-05 04:00", "Europe/London"),
        ("NYC", "2027-04-04 23:00", "America/New_York"),
        ("Kathmandu", "2027-04-05 08:45", "Asia/Kathmandu"),
    ],
)
def test_time(location, time, zone):
    result = get_time(location)
    assert list(result) == ["location", "country", "time", "timezone", "source"]
    assert (result["time"], result["timezone"]) == (time, zone)


@pytest.mark.parametrize(
    ("location", "about"),
    [("Sapporo", 5), ("Naha", 21), ("London", 9), ("Moscow", 4), ("Singapore", 28), ("Dubai", 27)]
    + [("La Paz", 9), ("Quito", 14), ("Bogotá", 14), ("Mexico City", 18), ("Addis Ababa", 17)]
    + [("Lhasa", 8), ("Denver", 8), ("Sydney", 20), ("Ushuaia", 6)],
)
def test_temperatures_are_plausible_for_early_april(location, about):
    assert abs(sum(day["high"] + day["low"] for day in week(location)) / 14 - about) <= 3


@pytest.mark.parametrize("location", ["Timbuktu", "Aswan", "Agadez", "Cairo"])
def test_no_rain_in_the_sahara(location):
    assert {day["conditions"] for day in week(location)} == {"sunny"}


def test_every_city_has_sensible_weather():
    for row in read_table("cities.tsv"):
        name, _, region, *_ = row.split("\t")
        now = get_current_weather(f"{name}, {region[:2]}")
        assert -45 < now["temperature"] < 45, name
        assert now["conditions"] != ("snowy" if now["temperature"] > 1 else "rainy"), name


@pytest.mark.parametrize("tool", TOOLS)
def test_an_unknown_place_is_returned(tool):
    assert tool("Sapporro") == {"error": "Unknown place: Sapporro", "suggestions": ["Sapporo"]}
    assert tool("x" * 10**6) == {"error": f"Unknown place: {'x' * 100}...", "suggestions": []}


@pytest.mark.parametrize("tool", TOOLS)
def test_a_location_that_is_no_string_raises(tool):
    with pytest.raises(TypeError, match=r"^location must be a string, not \['Tokyo'\]$"):
        tool(["Tokyo"])


@pytest.mark.parametrize("tool", [get_current_weather, get_forecast])
@pytest.mark.parametrize("unit", [None, "kelvin", []])
def test_a_bad_unit_raises(tool, unit):
    with pytest.raises(ValueError) as raised:
        tool("Atlantis", unit=unit)
    assert str(raised.value) == f"unit must be 'celsius' or 'fahrenheit', not {unit!r}"


@pytest.mark.parametrize(
    ("days", "error"), [(0, ValueError), (8, ValueError), ("3", TypeError), (True, TypeError)]
)
def test_bad_days_raise(days, error):
    with pytest.raises(error, match=f"^days must be .*1 to 7, not {days!r}$"):
        get_forecast("Tokyo", days)
