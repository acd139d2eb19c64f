"""One tool's reading of one clause: the values that it finds, and the words left over."""

from collections.abc import Iterator
from datetime import date
from itertools import dropwhile, groupby
from typing import Any

from ..script import Call
from .tools import IN_DESCRIPTION, IN_DETAIL, IN_NAME, Parameter, Tool
from .values import Offer, cues, offers
from .words import LEXICON, Token, Tokens, has, mood, pattern, senses_of, spell

TEXTS = LEXICON["free_text"]


class Reading:
    def __init__(self, tool: Tool, tokens: Tokens, today: date | None, guess: bool = True) -> None:
        self.tool, self.tokens, self.weights = tool, tokens, {t: tool.weight(t) for t in tokens}
        verbs = (t for t in tokens if (t.senses | t.topics) & tool.verbs and self._commands(t))
        self.verb, self.taken, self.used = next(verbs, None), list[Offer](), set[Token]()
        self._assign([offer for p in tool.parameters for offer in offers(tool, p, tokens, today)])
        # Evidence is how much of the clause is the tool's; then, how little of its name is unsaid.
        said = sum(n / 4 if t.has("asking", "glue") else n for t, n in self.weights.items())
        self.evidence = said + len(self.taken), -len(tool.title - {"get", *senses_of(tokens)})
        self.guessed = self._assign(list(self._free_text()) if guess else [])
        self.strays = [t for t in tokens if t not in self.used and not self._belongs(t)]
        self.values: dict[Parameter, list[Any]] = {}
        for p, _, value, _ in sorted(self.taken, key=lambda offer: tokens.index(offer.tokens[0])):
            self.values.setdefault(p, []).append(value if p.node.fits(value) else None)
        # Japanese points at what was said before by leaving it out.
        words = {s for t in tokens if t is not self.verb for s in t.senses | t.topics}
        omits = has(tokens, "japanese") and not any(p.named & words for p in self.missing)
        self.points = (omits or has(tokens, "points")) > (tool.acts and has(tokens, "indefinite"))
        self.supplier: Reading | None = None  # a look-up whose result has a missing value

    @property
    def missing(self) -> list[Parameter]:
        """What has no value, or was given one that cannot be used."""
        gaps = self.tool.root.missing({p.node: found for p, found in self.values.items()})
        counts = {p: len(found) for p, found in self.values.items() if not p.node.many}
        # In "add 3 of A and B", the 3 may be for A alone. An action shares only a switch.
        alone = (p for p in counts if counts[p] > 1 or (self.tool.acts and not p.is_switch))
        gaps += [p.node for p in alone if counts[p] < max(counts.values())]
        return [p for p in self.tool.parameters if None in self.values.get(p, ()) or p.node in gaps]

    def calls(self) -> list[Call]:
        """One call for each listed value: two places, or two places with a unit each."""
        given = {p.node: v for p, v in self.values.items() if all(map(p.node.fits, v))}
        count = max((len(found) for node, found in given.items() if not node.many), default=1)
        rows = ({k: v if k.many else v[n:] or v for k, v in given.items()} for n in range(count))
        return [Call(self.tool.name, self.tool.root.build(row)) for row in rows]

    def is_meant(self) -> bool:
        """Does the clause ask for this tool, rather than merely fit it?"""
        words = [t for t in self.tokens if self.weights[t] and t is not self.verb]
        kinds = [offer.parameter.kind for offer in self.taken]
        if self.tool.acts:  # "turn off the fan" is not for the light in a room called "fan"
            clear = not self.guessed or any(not t.has("glue", "switch") for t in words)
            if self.verb and self.verb.has("nudges") and {"number", "clock"} & {*kinds}:
                roles = [cues(p, s, self.tokens)[1] for p, s, _, _ in self.taken if not p.options]
                return "target" in roles or has([*self.used], "switch")  # not "turn it 2°"
            return self.verb is not None and (clear or not self.verb.has("broad"))
        subject = [self.weights[t] for t in {*words} - self.used if not t.has("minor")]
        if "query" in kinds:
            return has(self.tokens, "seeks") or IN_NAME in subject or "max" in senses_of(words)
        telling = {"id", "currency"} & {*kinds} or ("number" in kinds and len(kinds) > 2)
        if not (asks := mood(self.tokens) == "asks") and not kinds:  # "weather", but not "cool"
            return IN_NAME in subject and not self.tokens[-1].has("joins")
        named = (self.tool.title - {"get", "search"}) & senses_of(words) or (telling and asks)
        return bool(named) or max(subject, default=0) > IN_DETAIL

    def _commands(self, verb: Token) -> bool:
        """Is the verb given as an instruction, and not in a question, a negation or a report?"""
        i = self.tokens.index(verb)
        before, after = spell(self.tokens[:i]).lower(), spell(self.tokens[i + 1 :])
        if verb.has("japanese"):
            return bool(pattern("close").fullmatch(after))
        asks_or_reports = pattern("no_instruction").match(f"{before}\t{verb.text}\t{after}")
        return bool(pattern("lead").fullmatch(before)) and not asks_or_reports

    def _belongs(self, token: Token) -> bool:
        own, barred = self.tool.weights.keys(), "hedge" if self.tool.acts else "verb"
        if token is self.verb or token.has("glue", "not", "number", "code", "quoted", barred):
            return not token.has(barred) and (token is self.verb or token.has("glue"))
        if self.tool.acts:  # 貯蓄預金 is not the 普通預金 that it half resembles
            parts = token.text if token.has("unknown") and token.has("japanese") else ""
            return bool(token.senses & own) and {*parts} <= own
        if token.has("acts") and not token.has("may_read") and self._commands(token):
            return False  # "cancel order 7" is no job for a tool that says if it was cancelled
        # A question about a thing with an id may be about its past: "Was order 7 refunded?"
        past = token.has("past", "acts") and not token.has("thing") and has(self.tokens, "past")
        of_an_id = past and any(offer.parameter.kind == "id" for offer in self.taken)
        return of_an_id or token.has("asking", "looks") or bool(self.weights[token])

    def _assign(self, found: list[Offer]) -> bool:
        """Give each parameter its likeliest value. Words that suit two equally go to neither."""
        found.sort(key=lambda offer: (-offer.score, -len(offer.tokens)))
        for n, offer in enumerate(found * 2 + found[::-1]):  # later rounds settle ties and lists
            p, filled, late = offer.parameter, {o.parameter for o in self.taken}, n >= len(found)
            rivals = {q for q, words, _, s in found if (words, s) == (offer.tokens, offer.score)}
            wins = p not in filled and (rivals - filled == {p} or p.kind in ("number", "currency"))
            if self.used.isdisjoint(offer.tokens) and (wins or (late and self._joins(offer))):
                self.taken.append(offer)
                self.used.update(offer.tokens)
        return any(offer in found for offer in self.taken)

    def _joins(self, offer: Offer) -> bool:
        """Does it continue a list of the parameter's values, as in "Oslo and Lima"?"""
        p, at = offer.parameter, self.tokens.index
        for other in (o for o in self.taken if o.parameter is p and offer.score >= 0):
            start, end = sorted([at(offer.tokens[0]), at(other.tokens[0])])
            between = [t for t in self.tokens[start:end] if t not in (*offer.tokens, *other.tokens)]
            inside = {o.parameter.kind for o in self.taken if o.tokens[0] in between}
            joined = has(between, "and") or (has(between, "or") and not self.tool.acts)
            # "An hour and ten minutes" is not two timers, nor "salt and pepper" two searches.
            fits = p.node.many or {"number": inside, "name": not between[2:]}.get(p.kind, True)
            if joined and fits and p.kind not in {"text", "query", *inside}:
                return True
        return False

    def _free_text(self) -> Iterator[Offer]:
        """Runs of words that nothing else explains, for the parameters that take any words."""
        tokens, filled = self.tokens, [offer.parameter for offer in self.taken]
        wanting = [p for p in self.tool.parameters if p.kind in TEXTS and p not in filled]
        for p, run in ((q, run) for q in wanting for run in self._runs(q)):
            score, is_noun = cues(p, run, tokens)[0], len(run) < 3 and not has(run, "glue")
            # In "add milk to my shopping list", it is not clear where the value ends.
            before, after = tokens[: tokens.index(run[0])], tokens[tokens.index(run[-1]) + 1 :]
            runs_on = has(run, "to", "and") and bool(self.tool.gives & senses_of(after[:1]))
            if self.tool.acts and not has(before, "introduces"):  # "a private comment", "with Sam"
                cut = self.weights[run[-1]] == IN_NAME or has(before[-1:], "binds")
                runs_on = runs_on or cut or has(run, "holds", "hedge", "time", "breaks")
            likely = p.node.needed or (is_noun and wanting == [p] and not self.tool.acts)
            if (likely or score >= 1) and not (runs_on or has(run, *TEXTS[p.kind]["lacks"])):
                yield Offer(p, run, spell(run), score + 1.5 * p.node.needed)

    def _runs(self, p: Parameter) -> list[Tokens]:
        tokens, weights = self.tokens, self.weights
        labels = {t for t in tokens for q in self.tool.parameters if t.senses & q.named}
        marked = dropwhile(lambda token: not token.has("introduces"), tokens)
        rest = [t for t in marked if t.text not in (".", "。")][1:]
        if rest and (self.used | labels).isdisjoint(rest):  # all that follows a colon
            return [rest]
        loose = {t for t in tokens if t.has("acts") and not t.has("thing", "japanese", "glue")}
        loose = (loose if self.verb else set()) | {t for t in tokens if not self._belongs(t)}
        loose |= {t for t in tokens if t.has("capital") and weights[t] < IN_DESCRIPTION}
        inner = {t for t in {*tokens} - labels if t.has("word", "sign") and weights[t] < IN_NAME}
        inner |= {t for t in tokens if t.has("glue")}
        ends = {t for t in tokens if t.has("end", "ends_" + p.kind) and not t.has("capital")}
        free = (loose | inner) - ends - self.used - {self.verb}
        runs = (list(run) for is_free, run in groupby(tokens, free.__contains__) if is_free)
        return [_trim(run, loose) for run in runs if has([*loose & {*run}], *TEXTS[p.kind]["has"])]


def _trim(run: Tokens, loose: set[Token]) -> Tokens:
    """From the first loose word to the last, and on to the ends of the phrase that they are in."""
    core = [i for i, token in enumerate(run) if token in loose]
    clings = [t.has("kana", "tail") or not t.has("glue", "asking") for t in run] + [False]
    start, end = core[0], clings.index(False, core[-1] + 1)
    while clings[start - 1] and not run[start - 1].has("particle"):
        start -= 1
    for ending in ("honorific", "particle"):
        end -= end > core[-1] + 1 and run[end - 1].has(ending)
    return run[start:end]
