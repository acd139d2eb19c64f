"""Invented hotels for every place that the mock weather knows, the same on every run."""

from collections import Counter
from collections.abc import Callable
from functools import cache, partial, wraps
from hashlib import sha256
from typing import Any

from helpers.weather import report, unknown_place
from helpers.weather.places import Place, all_places, find_place, split_words

Hotels = dict[str, dict[str, Any]]  # from a hotel's id to its location, price and commission
City = Place | str  # a name, where the weather does not know it

_LOWEST_PRICES = (50, 100, 150)  # a cheap, a middling and a dear hotel for each place


class MockAgency:
    """A travel agency with your own table of hotels, and invented ones in every other city.

    `hotels` is one table of them all, so any id can be priced and booked.
    """

    def __init__(self, own: Hotels) -> None:
        listed: dict[City, Hotels] = {}
        for hotel_id, row in own.items():
            listed.setdefault(_city(row["location"]), {})[hotel_id] = row
        self._by_city = _invented() | listed
        rows = {key: row for hotels in self._by_city.values() for key, row in hotels.items()}
        self.hotels = rows | own

    def searching_with(self, search: Callable[..., Any]) -> Callable[..., Any]:
        """A tool like `partial(search, hotels)`, which takes a city in any spelling.

        `search` is given that city's rows alone, with `location` spelt as it was asked for.
        """

        @wraps(search)
        def tool(by_city: dict[City, Hotels], location: str, **options: Any) -> Any:
            if (city := _city(location)) not in by_city:
                return unknown_place(location)
            rows = {key: row | {"location": location} for key, row in by_city[city].items()}
            found = search(rows, location, **options)
            if isinstance(city, Place) and isinstance(found, dict):
                return report(city, location, found)  # which city it was, and that this is mock
            return found

        return partial(tool, self._by_city)


def _city(name: str) -> City:
    return find_place(name) or name.casefold()


@cache
def _invented() -> dict[City, Hotels]:
    """An id is three letters of the place's name, and a count of the hotels that share them."""
    by_city: dict[City, Hotels] = {}
    counts: Counter[str] = Counter()
    for place in all_places():
        letters = "".join(filter(str.isalpha, "".join(split_words(place.name))))
        letters = letters.upper()[:3].ljust(3, "X")
        dice = sha256(f"{place.latitude} {place.longitude}".encode()).digest()
        by_city[place] = {}
        for lowest, roll in zip(_LOWEST_PRICES, dice, strict=False):
            counts[letters] += 1
            price = lowest + roll % 10 * 5
            row = {"location": place.name, "price": price, "commission": price // 10}
            by_city[place][f"{letters}-{counts[letters]}"] = row
    return by_city
