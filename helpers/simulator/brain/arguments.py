"""Fill a tool's parameters from the words of a clause."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from helpers.weather.places import find_place

from .lexicon import LEXICON, W, group, pattern, stem, vocabulary
from .schemas import Values
from .tools import Parameter, Tool
from .words import Token, senses_of, spell, tidy, topics_of


class Span(NamedTuple):
    """Tokens that could be a value. From strength 1 up, even an optional parameter takes it."""

    start: int
    end: int
    value: Any
    strength: float


class Filling:
    """One tool's reading of one clause: `values` for its parameters, from the `used` tokens."""

    def __init__(self, tool: Tool, tokens: list[Token]) -> None:
        self.tool, self.tokens, self.values = tool, tokens, Values()
        # Parameters filled with little evidence, and those given a number that is out of range.
        self.guesses, self.refused = set[Parameter](), set[Parameter]()
        self.used, self.telling = set[int](), 0.0  # telling: values whose form shows what they are
        # Values with a telling form go first, so that free text is whatever remains.
        for stage in LEXICON["stages"]:
            if parameters := [p for p in tool.parameters if p.kind in stage]:
                self._assign(parameters, free_text=stage == ["text"])

    def _candidates(self, p: Parameter, free_text: bool) -> list[tuple[float, Parameter, Span]]:
        """Spans with enough evidence. One after "sorry, I mean" replaces those before it."""
        spans = self._spans(p, free_text)
        scored = [(n, p, span) for span in spans if (n := self._weigh(p, span)) >= p.least]
        turn = max((i for i, t in enumerate(self.tokens) if t.means("correction")), default=0)
        return [x for x in scored if x[2].start > turn > 0 and x[2].strength >= 1] or scored

    def _assign(self, parameters: list[Parameter], free_text: bool) -> None:
        """The likeliest pairs of parameter and span go first; then a list adds its other items."""
        unfilled = [p for p in parameters if p.node not in self.values]
        found = [x for p in unfilled for x in self._candidates(p, free_text)]
        pairs = [(n, p, span) for n, p, span in found if p.node.fits(span.value)]
        taken: list[tuple[Span, Parameter]] = []
        ranked = sorted(pairs, key=lambda x: -x[0] - (W.needed if x[1].node.needed else 0))
        for n, p, span in ranked:
            if all(p is not q for _, q in taken) and self._claim(span):
                taken.append((span, p))
                if span.strength < 1 and p.kind != "number":
                    self.guesses.add(p)
                if n >= W.plain:
                    self.telling += LEXICON["telling"].get(p.kind, 0)
        for _, p, span in (x for x in pairs + pairs[::-1] if x[2].start not in self.used):
            near = [(abs(s.end - span.start), q is p) for s, q in taken if self._listed(q, span, s)]
            if near and min(near)[1] and self._claim(span):  # it joins the nearest list
                taken.append((span, p))
        for span, p in sorted(taken, key=lambda pair: pair[0].start):
            self.values.setdefault(p.node, []).append(span.value)
        left = {p for _, p, span in found if p.kind == "number" and span.start not in self.used}
        self.refused |= left - {p for _, p in taken}

    def _claim(self, span: Span) -> bool:
        free = self.used.isdisjoint(range(span.start, span.end))
        if free:
            self.used.update(range(span.start, span.end))
        return free

    def _listed(self, p: Parameter, span: Span, other: Span) -> bool:
        between = self.tokens[min(span.end, other.end) : max(span.start, other.start)]
        joins = {t.means("and") for t in between[: W.reach] if t.topics & group("joints")}
        alike = p.node.many or span.strength > min(other.strength, 1) - W.alike
        return alike and span.value != other.value and len(between) < W.reach and joins == {True}

    def _weigh(self, p: Parameter, span: Span) -> float:
        """The span's strength, and its neighbours' cues: "from Kyoto", 京都から, "3 nights"."""
        before = [t for t in self.tokens[max(span.start - 3, 0) : span.start] if not t.means("the")]
        after = self.tokens[span.end : span.end + 1]
        # English marks a word from the left, Japanese from the right.
        marks = [t for t in before[-1:] + after if t.text.isascii() != (t in after)]
        # In "how many yen is 5 dollars", the amount marks the source.
        counted = p.kind in ("currency", "unit", "enum") and before and before[-1].kind == "number"
        roles = ["from"] if counted else [r for r in ("from", "to") for t in marks if t.means(r)]
        score = (W.right_role if p.role in roles else W.wrong_role) if p.role and roles else 0.0
        marked = any(token.means(p.kind + "_mark") for token in marks)
        # "From" breaks ties, because "take 5 from 20" starts with 20.
        score += (1 if marked else 0) + (W.nudge if "from" in roles else 0)
        labels = topics_of([t for t in before[-2:] if not t.topics & group("measures")] + after)
        shared = labels.union(*(t.senses for t in marks)) & p.senses - group("vague")
        return float(span.strength + score + (1 if shared else 0) + W.nudge * len(shared))

    def _spans(self, p: Parameter, free_text: bool) -> Iterator[Span]:
        accepted = LEXICON["accepts"].get(p.kind, {})
        for i, token in enumerate(self.tokens):
            if token.kind == "number" and (p.kind == "number" or p.untyped):
                yield self._quantity(p, i)
            elif p.kind in ("enum", "boolean"):
                yield from self._choices(p, i, token) if p.options else self._flag(p, i, token)
            elif p.kind in ("currency", "language", "unit") and token.means(p.kind):
                coded = p.kind == "currency" or stem("code") in p.senses or not token.text.isascii()
                codes = [code for code in LEXICON[p.kind] if stem(code) in token.senses]
                yield from (Span(i, i + 1, c if coded else token.text, W.plain) for c in codes[:1])
            elif token.kind in accepted and not self._measure(i) and not token.means("spelt"):
                value = token.text if token.kind == "number" else token.value
                yield Span(i, i + 1, value, accepted[token.kind])
        if p.kind == "expression" and (found := pattern("formula").search(spell(self.tokens))):
            yield Span(0, 0, found[0].replace(",", ""), W.plain)
        # Free text waits for the last stage, which it has to itself.
        if p.kind in ("place", "name", "symbol") or free_text:
            yield from self._phrases(p)

    def _measure(self, i: int) -> set[str]:
        """What the number at i counts, if it is a number and says so."""
        counts = 0 <= i < len(self.tokens) and self.tokens[i].kind == "number"
        return topics_of(self.tokens[i + 1 : i + 2]) & group("measures") if counts else set()

    def _quantity(self, p: Parameter, i: int) -> Span:
        """A number, in the parameter's unit: "1 hour 30 minutes" is 90 for `minutes`."""
        scale, total, end = LEXICON["scales"].get(p.unit, {}), 0.0, i
        while sizes := [size for unit, size in scale.items() if stem(unit) in self._measure(end)]:
            total, end = total + self.tokens[end].value * sizes[0], end + 2
        if end > i:
            return Span(i, end, tidy(total), W.converted + (1 if end - i > 2 else 0))
        given, wanted = self._measure(i), p.senses & group("measures")
        match = W.same_measure if given & wanted else W.other_measure if wanted else 0
        return Span(i, i + 1, self.tokens[i].value, match if given else 1)

    def _flag(self, p: Parameter, i: int, token: Token) -> Iterator[Span]:
        if p.senses & group("switches") and (token.means("on") or token.means("off")):
            yield Span(i, i + 1, token.means("on"), W.plain)
        elif said := senses_of([token]) & (p.named | p.senses - self.tool.named - group("weak")):
            denied = any(t.means("without") for t in self.tokens[max(i - 3, 0) : i + 3])
            yield Span(i, i + 1, not denied, W.plain if said & p.named else 1)

    def _choices(self, p: Parameter, i: int, token: Token) -> Iterator[Span]:
        if token.topics.isdisjoint(p.option_cues) and str(token.value) not in p.option_cues:
            return
        for option, words in p.options:
            same = [bool(a.senses & b.senses) for a, b in zip(words, self.tokens[i:], strict=False)]
            exact = str(token.value) == str(option)  # "room A", where "a" would be an article
            if exact or stem(str(option)) in token.senses or (same and all(same)):
                fit = [*same, exact].count(True) - (1 if token.senses & self.tool.named else 0)
                yield Span(i, i + (sum(same) or 1), option, W.plain + W.nudge * fit)
            elif topics_of([token]) & senses_of(words) - self.tool.purpose - group("weak"):
                yield Span(i, i + 1, option, W.related)

    def _is_value(self, p: Parameter, i: int) -> bool:
        taken = self.tool.named if (token := self.tokens[i]).proper else self.tool.own_words
        if i in self.used or token.kind != "word" or token.senses & taken or self._measure(i - 1):
            return False
        if p.kind in ("place", "symbol") and (not token.proper or token.means("unit")):
            return not token.topics & (group("never_names") | self.tool.purpose - group("places"))
        return token.proper or not token.topics & group("fillers" if i else "openers")

    def _phrases(self, p: Parameter) -> Iterator[Span]:
        """Runs of words that nothing else explains."""
        runs: list[tuple[int, int]] = []
        for is_value, indexes in groupby(range(len(self.tokens)), lambda i: self._is_value(p, i)):
            if is_value and (run := list(indexes)):
                joined = runs and self._bridges(p, runs[-1][1], run[0])
                runs.append((runs.pop()[0] if joined else run[0], run[-1] + 1))
        for start, end in runs:
            names = [i for i in range(start, end) if self.tokens[i].proper]
            if names and p.kind in ("place", "symbol"):
                start, end = names[0] if start else 0, names[-1] + 1
            tail = spell(self.tokens[end : end + 1])  # a Japanese ending, as in 買う
            if p.kind in ("name", "text") and pattern("tail").fullmatch(tail):
                end += 1
            text, listed = spell(self.tokens[start:end]), self.tokens[start].means("toponym")
            common = len(text) < 2 or (stem(text) in vocabulary() and not listed)
            named = bool(names or listed or pattern("katakana").match(text) and not common)
            if p.kind == "place":
                looks = 1 if named else W.common if common else 0 if text.istitle() else W.unknown
                yield Span(start, end, text, looks + (W.known_place if find_place(text) else 0))
            elif p.kind != "symbol":
                typical = topics_of(self.tokens[start:end]) & p.typical - group("vague")
                looks = (W.typical if typical else 0) + (W.capitalised if named else 0)
                yield Span(start, end, text, looks + W.letter * min(len(text), W.letters))
            elif code := p.codes.get(stem(text)):
                yield Span(start, end, code, W.plain)
            elif pattern("symbol").fullmatch(text) and (names or not common):
                yield Span(start, end, text.upper(), W.plain if text.isupper() else 0)

    def _bridges(self, p: Parameter, start: int, end: int) -> bool:
        """Do the small words between two runs belong to one value, as in "Rio de Janeiro"?"""
        left, *between, right = self.tokens[start - 1 : end + 1]
        if p.kind == "text":
            free = self.used.isdisjoint(range(start, end)) and all(t.kind != "end" for t in between)
            return free and not (senses_of(between) & self.tool.named or between[0].means("break"))
        if spell(between) == ",":  # "Paris, France" is one place; "Paris, Rome" is two
            return p.kind == "place" and right.means("region") and not left.means("region")
        return bool(pattern("name_link").search(spell([left, *between, right])))
