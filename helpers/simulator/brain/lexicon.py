"""What the brain knows about English and Japanese. The knowledge itself is data/lexicon.toml."""

import re
import tomllib
from functools import cache, lru_cache
from types import SimpleNamespace

from helpers.resources import DATA

LEXICON = tomllib.loads((DATA / "lexicon.toml").read_text(encoding="utf-8"))
W = SimpleNamespace(**LEXICON["weights"])  # how much each piece of evidence counts


@cache
def pattern(name: str) -> re.Pattern[str]:
    """A named pattern; any other text is itself a pattern."""
    return re.compile(LEXICON["patterns"].get(name, name), re.IGNORECASE)


@cache
def rewrites() -> list[tuple[frozenset[str], str, str]]:
    """The rules for idioms: the cues that make each worth trying, a pattern and a replacement."""
    return [(frozenset(cues.split()), old, new) for cues, old, new in LEXICON["rewrites"]["rules"]]


def cues_in(text: str) -> set[str]:
    return {"*", *pattern("cue").findall(text.lower())}


@lru_cache(maxsize=8192)
def stem(phrase: str) -> str:
    """Make "Cities" and "city", or "shipping" and "ship", the same key."""
    return pattern("ending").sub("", phrase.lower().replace("_", " "))


@cache
def group(name: str) -> frozenset[str]:
    return frozenset(map(stem, LEXICON["groups"][name].split()))


@cache
def vocabulary() -> dict[str, tuple[tuple[str, str], ...]]:
    """For each word, the entries that list it: each a section of the lexicon, and a name."""
    listings: dict[str, tuple[tuple[str, str], ...]] = dict.fromkeys(group("stop"), ())
    for section in ("synonyms", "currency", "language", "unit", "topics"):
        for name, words in LEXICON[section].items():
            entry = (section, name)
            # Language codes such as "it" are senses, but not words to look for.
            own_name = [] if section == "language" else [name]
            for word in map(stem, words.split() + own_name):
                listings[word] = (*listings.get(word, ()), entry)
    return listings


def _senses_and_topics(word: str) -> tuple[set[str], set[str]]:
    """暑 has the sense "hot", and its topics are that and "weather"."""
    listed = vocabulary().get
    senses = {word, *(stem(name) for section, name in listed(word, ()) if section != "topics")}
    broader = (entry for sense in senses for entry in listed(sense, ()))
    return senses, senses | {
        stem(name if section in ("synonyms", "topics") else section) for section, name in broader
    }


@cache
def phrase_openers() -> frozenset[str]:
    return frozenset(entry.partition(" ")[0] for entry in vocabulary() if " " in entry)


def meanings(key: str) -> tuple[set[str], set[str]]:
    """A word's senses and topics. Its fragments are topics too, so that kindred words meet."""
    typos = (key[:i] + key[i + 1] + key[i] + key[i + 2 :] for i in range(1, len(key) - 1))
    near = [key, stem(pattern("suffix").sub("", key)), *(typos if len(key) > 5 else ())]
    senses, topics = _senses_and_topics(next(filter(vocabulary().__contains__, near), key))
    return senses, topics | {"~" + part for part in pattern("fragment").findall(key)}
