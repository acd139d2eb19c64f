"""Cut English or Japanese text into tokens, and read the numbers, dates and times in it."""

import re
import unicodedata
from functools import lru_cache
from typing import Any, NamedTuple

from .lexicon import (
    LEXICON,
    cues_in,
    group,
    meanings,
    pattern,
    phrase_openers,
    rewrites,
    stem,
    vocabulary,
)

KEPT = 100  # of a long text, only this many tokens at either end are considered


class Token(NamedTuple):
    text: str
    gap: str  # the space before it
    kind: str  # the name of a group in the lexicon's "token" pattern
    senses: set[str]
    topics: set[str]
    value: Any
    proper: bool  # capitalised, and not for starting a sentence

    def means(self, idea: str) -> bool:
        return stem(idea) in self.topics


def spell(tokens: list[Token]) -> str:
    return "".join(token.gap + token.text for token in tokens).strip()


def senses_of(tokens: list[Token]) -> set[str]:
    return {sense for token in tokens if token.kind == "word" for sense in token.senses}


def topics_of(tokens: list[Token]) -> set[str]:
    return {topic for token in tokens if token.kind != "stop" for topic in token.topics}


@lru_cache(maxsize=128)
def read(text: str) -> list[Token]:
    """Tokenise what a person wrote, after putting its idioms in plain form."""
    text = unicodedata.normalize("NFKC", text).replace("’", "'")
    present = cues_in(text)
    for cues, old, new in rewrites():
        if not cues.isdisjoint(present) and pattern(old).search(text):
            pieces = pattern("quotation").split(text)
            text = "".join(s if i % 2 else pattern(old).sub(new, s) for i, s in enumerate(pieces))
            present = cues_in(text)
    tokens = tokenise(text)
    return tokens[:KEPT] + tokens[KEPT:][-KEPT:]


@lru_cache(maxsize=2048)
def read_name(name: str) -> list[Token]:
    return tokenise(pattern("name_joint").sub(" ", name[:200]).lower())


@lru_cache(maxsize=256)
def read_about(text: str) -> list[Token]:
    return tokenise(text)


def tokenise(text: str) -> list[Token]:
    tokens, at, kind = [], 0, "end"
    while match := pattern("token").search(text, at):
        opens, kind, word = kind == "end", str(match.lastgroup), match.group()
        word = _longest_entry(text, match.start(), word) if kind in ("word", "stop") else word
        kind, senses, topics = _classify(kind, word[:60])
        proper = bool(pattern("name_like" if opens else "capital").match(text, match.start()))
        gap, at = text[at : match.start()], match.start() + len(word)
        tokens.append(Token(word, gap, kind, senses, topics, _value(kind, word), proper))
    return tokens


@lru_cache(maxsize=8192)
def _classify(kind: str, word: str) -> tuple[str, set[str], set[str]]:
    if kind in ("word", "stop") and stem(word) in vocabulary():
        kind = "stop" if stem(word) in group("stop") else "word"
    return kind, *meanings(stem(LEXICON["forms"].get(kind, word)))


def _longest_entry(text: str, start: int, run: str) -> str:
    """Japanese has no spaces, and English has phrases: the lexicon says where a word ends."""
    known = vocabulary()
    if run[0] < "ぁ":
        words = text[start : start + 40].split(" ", 3)
        if stem(words[0]).partition(" ")[0] not in phrase_openers():
            return run
        phrases = (" ".join(words[:n]).rstrip(".,?!") for n in (3, 2))
        return next((p for p in phrases if len(p) > len(run) and stem(p) in known), run)
    for at in range(start, start + len(run)):
        for entry in filter(known.__contains__, (text[at : at + n] for n in range(9, 0, -1))):
            # 円 is a word in 3万円, but not in 高円寺.
            marked = f"{text[at - 1 : at]}<{entry}>{text[at + len(entry) : at + len(entry) + 1]}"
            if not pattern("inside_name").search(marked):
                return text[start:at] or entry
    return run


def _value(kind: str, text: str) -> Any:
    if kind == "number":
        return _number(text.lower().replace(",", ""))
    digits = re.findall(r"\d+", text) if kind in ("date", "clock") else []
    if kind == "clock" and digits:
        hour = int(digits[0]) % (12 if pattern("half_day").search(text) else 24)
        if pattern("afternoon").search(text):
            hour += 12
        return f"{hour:02}:{int(digits[1]) if digits[1:] else 0:02}"
    # The simulator has no calendar, so a date without a year stays as it was written.
    if year := next((part for part in digits if len(part) == 4), None):
        month = [str(n) for n, name in enumerate(LEXICON["months"], 1) if name in text.lower()]
        return "-".join([year, *(part.zfill(2) for part in month + digits if part != year)])
    return text[1:-1] if kind == "quoted" else text.lstrip("#")


def _number(text: str) -> float:
    """Read 1.5, "two hundred five", 12万5000 or 三十五."""
    parts: list[float] = []
    for numeral in pattern("numeral").findall(text):
        size = float(LEXICON["numbers"].get(numeral, numeral))
        # A word such as "hundred" or 万 multiplies the smaller parts before it.
        smaller = [p for p in parts if p < size and numeral in LEXICON["multipliers"]]
        parts = [p for p in parts if p not in smaller] + [size * (sum(smaller) or 1)]
    return tidy(-sum(parts) if text[0] == "-" else sum(parts))


def tidy(number: float) -> float:
    return int(number) if number == int(number) else round(number, 9)
