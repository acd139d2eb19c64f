"""Find the place that a name means, in English or Japanese. A wrong place is worse than none."""

import re
import unicodedata
from collections.abc import Iterator
from difflib import SequenceMatcher, get_close_matches
from functools import cache
from typing import NamedTuple

from helpers.resources import DATA

MAX_LENGTH = 100
_JAPANESE = "[ぁ-ヺー々一-鿿]"
_PLAIN = str.maketrans("øłıđðəヶヵ", "oliddaケカ", "'’‘ʻʼ`") | {
    code: code + 0x60
    for code in range(ord("ぁ"), ord("ゔ") + 1)  # hiragana to katakana
}
# Words are run together in a key, so "shi" becomes 市: Shiroi-shi is not Shiroishi.
_SPELLINGS = {"saint": "st", "mount": "mt", "fort": "ft", "shi": "市"}
_V_SOUNDS = {"ヴァ": "バ", "ヴィ": "ビ", "ヴェ": "ベ", "ヴォ": "ボ", "ヴ": "ブ"}


class Place(NamedTuple):
    name: str
    name_ja: str  # the English name where no Japanese one is known
    country: str
    country_ja: str
    region: str  # GeoNames' code, such as "US.CA"
    latitude: float
    longitude: float
    elevation: int  # metres; 0 except in the highlands
    timezone: str


def is_japanese(text: str) -> bool:
    return re.search(_JAPANESE, unicodedata.normalize("NFKC", text)) is not None


def split_words(text: str) -> list[str]:
    """Drop case, accents, width and punctuation. Each Japanese character counts as a word."""
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold())
    text = unicodedata.normalize("NFC", text).translate(_PLAIN)
    text = re.sub("ヴ[ァィェォ]?", lambda match: _V_SOUNDS[match[0]], text)
    words = re.findall(rf"{_JAPANESE}|(?:(?!{_JAPANESE})[^\W_])+", text)
    return [_SPELLINGS.get(word, word) for word in words]


def read_table(name: str) -> list[str]:
    """The rows of a table in data/, without its heading."""
    return (DATA / name).read_text(encoding="utf-8").splitlines()[1:]


class _Atlas:
    """The tables, by key: a name's words run together. A city is a row number, biggest first."""

    def __init__(self) -> None:
        self.rows = read_table("cities.tsv")
        self.cities: dict[str, list[int]] = {}
        self.preferred: set[str] = set()  # starred keys, which win over namesakes and regions
        for city, row in enumerate(self.rows):
            for key in row.rpartition("\t")[2].split():
                if key[0] == "*":
                    self.preferred.add(key[1:])
                    self.cities.setdefault(key[1:], []).insert(0, city)
                else:
                    self.cities.setdefault(key, []).append(city)
        self.region_names: dict[str, tuple[str, str]] = {}
        self.regions: dict[str, set[str]] = {}
        self.fillers: dict[str, set[str]] = {}  # "station", 駅: where each may be ignored
        for row in read_table("regions.tsv"):
            code, name, name_ja, keys, fillers = row.split("\t")
            self.region_names[code] = name, name_ja
            for key in keys.split():
                self.regions.setdefault(key, set()).add(code)
            for key in fillers.split():
                self.fillers.setdefault(key, set()).add(code)

    def place(self, city: int) -> Place:
        name, name_ja, region, lat, lon, metres, zone, _ = self.rows[city].split("\t")
        names = name, name_ja or name, *self.region_names[region[:2]]
        return Place(*names, region, float(lat), float(lon), int(metres or 0), zone)

    def is_region(self, key: str) -> bool:
        return key in self.regions and key not in self.preferred

    def is_in(self, city: int, codes: set[str]) -> bool:
        region = self.rows[city].split("\t")[2]
        around = {"*", region[:2], region}
        if not region.startswith("JP"):
            around.add("abroad")  # In Japan, 市 or "city" is part of a name, and never a filler.
        return not codes.isdisjoint(around)

    def is_part_of(self, city: int, other: int) -> bool:
        """Is it the other city, or one of that bigger city's districts?"""
        a, b = self.place(city), self.place(other)
        degrees = abs(a.latitude - b.latitude) + abs(a.longitude - b.longitude)
        return other <= city and a.region == b.region and degrees < 0.25

    def fits(self, city: int, words: list[str]) -> bool:
        """Do all these words agree with the city? "France" fits Paris, and "Idaho" does not."""
        understood = {0}
        for start, end, key in _runs(words):
            if start in understood and (
                self.is_in(city, self.regions.get(key, set()))
                or self.is_in(city, self.fillers.get(key, set()))
                or any(self.is_part_of(city, other) for other in self.cities.get(key, ()))
            ):
                understood.add(end)
        return len(words) in understood


_atlas = cache(_Atlas)


def _runs(words: list[str]) -> Iterator[tuple[int, int, str]]:
    for start in range(len(words)):
        for end in range(start + 1, len(words) + 1):
            yield start, end, "".join(words[start:end])


def all_places() -> list[Place]:
    """Every place in the tables, biggest first."""
    atlas = _atlas()
    return [atlas.place(city) for city in range(len(atlas.rows))]


def find_place(text: str) -> Place | None:
    """The place that all of the text names, or None. Among namesakes, the biggest."""
    return next(find_all(text), None)


def is_listed(name: str) -> bool:
    """Is this, by itself, a name of a city or a region?"""
    atlas, key = _atlas(), "".join(split_words(name))
    return key in atlas.cities or key in atlas.regions


def find_all(text: str, area: str = "") -> Iterator[Place]:
    """Each place of this name, the likeliest first. `area` is a country or region to keep to."""
    atlas = _atlas()
    if not area:
        return map(atlas.place, _matches(text))
    codes = atlas.regions.get("".join(split_words(area)), set())
    return (atlas.place(city) for city in _matches(f"{text}, {area}") if atlas.is_in(city, codes))


def _matches(text: str) -> Iterator[int]:
    """Each city that the text could name, the likeliest first."""
    if len(text) > MAX_LENGTH:
        return
    # The tables stop at cities, so 札幌市中央区 loses its ward and a street address its street.
    words = split_words(re.sub(r"(?<=市)[^市と、]{1,4}区.*|(?<=[市区])[^市区]+\d.*", "", text))
    atlas, whole = _atlas(), "".join(words)
    cities = atlas.cities.get(whole, [])
    if atlas.is_region(whole):
        # "Mexico" is not the town in the Philippines, but "Singapore" is the city.
        yield from (city for city in cities if atlas.is_in(city, atlas.regions[whole]))
        return
    yield from cities
    for start, end, key in sorted(_runs(words), key=lambda run: -len(run[2])):
        before, after = words[:start], words[end:]
        for city in atlas.cities.get(key, ()):
            # "Ontario, California" says which Ontario; "Ontario airport" does not.
            if atlas.is_region(key) and "".join(before + after) not in atlas.regions:
                continue
            if atlas.fits(city, before) and atlas.fits(city, after):
                yield city


def suggest(text: str) -> list[str]:
    """Up to three names that find_place knows and the text may have meant, in the text's script."""
    if len(text) > MAX_LENGTH or not (words := split_words(text)):
        return []
    atlas, whole = _atlas(), "".join(words)
    runs = sorted(_runs(words), key=lambda run: -len(run[2]))
    # Two letters are a country only when nothing follows them: "in" is seldom India.
    keys = [key for _, end, key in runs if len(key) > 2 or end == len(words) or not key.isascii()]
    keys = [key for key in keys if not re.fullmatch("[ァ-ー]{1,4}|.", key)]  # タイ in タイペー
    region = next((key for key in keys if key in atlas.regions and key not in atlas.cities), "")
    region = whole if whole in atlas.regions else region
    codes, name = atlas.regions.get(region, {"*"}), whole.replace(region, "", 1)

    def likeness(key: str) -> float:  # a small bonus for size: "Londn" is London, not Londrina
        return SequenceMatcher(None, name, key).ratio() - atlas.cities[key][0] / 50_000

    cutoff = 0.5 if len(name) <= 3 and is_japanese(name) else 0.72
    similar = sorted(get_close_matches(name, atlas.cities, 100, cutoff), key=likeness, reverse=True)
    # Names within the text come first, as in "Tokyo and Osaka"; but 京都 is not within 東京都.
    within = [key for key in keys if key in atlas.cities and key != region]
    within = [key for key in within if not any(key in other for other in set(within) - {key})]
    found = [c for key in within + similar for c in atlas.cities[key] if atlas.is_in(c, codes)]
    if region and not found:
        found = [city for city in range(len(atlas.rows)) if atlas.is_in(city, codes)]
    labels = (_label(atlas.place(city), is_japanese(text)) for city in found[:12])
    return list(dict.fromkeys(filter(None, labels)))[:3]


def _label(place: Place, japanese: bool) -> str | None:
    """The shortest name that leads back to this place and not to a namesake."""
    names = _atlas().region_names
    areas = [names[code] for code in (place.region[:2], place.region) if code in names]
    if japanese:
        labels = [place.name_ja, *(f"{area_ja}の{place.name_ja}" for _, area_ja in areas)]
    else:
        labels = [place.name, *(f"{place.name}, {area}" for area, _ in areas)]
    if is_japanese(labels[0]) != japanese:
        return None
    return next((label for label in labels if find_place(label) == place), None)
