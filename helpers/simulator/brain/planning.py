"""From a message to calls: choose a tool for each clause, and find the values that it omits."""

from collections.abc import Sequence
from datetime import date
from itertools import dropwhile

from ..script import Call
from .history import Exchange, Turn, look_up
from .reading import Reading
from .tools import Tool
from .words import LONGEST, Tokens, clauses, has, mood, pattern, read, spell

MOST = 80  # tokens in a clause that is still read as a request


class Plan:
    """The `steps` that the last message asks for, and its clauses that are `unclear`."""

    def __init__(self, tools: Sequence[Tool], turns: Sequence[Turn], today: date | None) -> None:
        (text, _), self.tools, self.today = turns[-1], tools, today
        self.tokens, self.clauses = read(text), clauses(read(text))
        last = next((done for said, done in turns[-2:-5:-1] if done or has(read(said), "news")), [])
        self.earlier, self.moods = [e for e in last if not e.error], {*map(mood, self.clauses)}
        self.steps, self.unclear = list[Reading](), [self.tokens]
        if len(text) <= LONGEST and all(len(clause) <= MOST for clause in self.clauses):
            answered = self._answered(turns) if turns[2:] and not turns[-2][1] else []
            self.steps, self.unclear = (answered, []) if answered else self._requests()

    def nearest(self, tokens: Tokens) -> Reading:
        """The likeliest reading, whatever it leaves unexplained."""
        readings = (Reading(tool, tokens[:MOST], self.today) for tool in self.tools)
        return max(readings, key=lambda reading: reading.evidence)

    def _answered(self, turns: Sequence[Turn]) -> list[Reading]:
        """The last turn's request, if this message is the value that it lacked, such as "Leeds"."""
        steps = Plan(self.tools, turns[-4:-1], self.today).steps
        lacked = steps[0].missing if len(steps) == 1 and 0 < len(self.tokens) <= MOST else []
        guess = self.moods == {"fragment"} and not has(self.tokens, "not", "holds")
        taken = lacked and self._absorb(self.tokens, steps[0], guess)
        return steps if taken and steps[0].missing != lacked else []

    def _requests(self) -> tuple[list[Reading], list[Tokens]]:
        steps = [step for c in self.clauses if mood(c) != "remarks" for step in self._choose(c)]
        # In "And Oslo? In fahrenheit, please", the second clause only adds to the first.
        steps = [step for step in steps if step.is_meant() or not step.missing] or steps
        asides = [c for c in self.clauses if not any(step.tokens[0] in c for step in steps)]
        unread = [c for c in asides if True not in [self._absorb(c, step) for step in steps]]
        unread = [c for c in unread if not all(t.has("glue", "asking") for t in c)]
        unclear = [c for c in unread if mood(c) != "remarks"]
        # "In kelvin." or "Sorry, I meant Perth" may change any request, and "If so..." an action.
        later = [*dropwhile(asides.__contains__, self.clauses)]
        loose = [c for c in unclear if c in later or (has(c, "number", "when") > has(c, "end"))]
        if "fragment" in map(mood, loose) or has([t for c in later for t in c][1:], "corrects"):
            return [], unclear or [self.tokens]
        for step in steps:
            self._complete(step, [other for other in steps if other is not step])
        doubts = [c for c in asides if has(c, "holds") or pattern("runs_on").search(spell(c))]
        doubts += [c for c in unread if mood(c) == "asks" or (c in later and not has(c, "story"))]
        doubts += [s.tokens for s in steps[-1:] if pattern("unfinished").search(spell(s.tokens))]
        kept = [step for step in steps if not (doubts and step.tool.acts)]
        return kept, unclear or (doubts if kept != steps else [])

    def _choose(self, clause: Tokens) -> list[Reading]:
        """The one tool that accounts for the whole clause, or one for each side of an "and"."""
        readings = [Reading(tool, clause, self.today) for tool in self.tools]
        meant = [self._supply(reading) for reading in readings if reading.is_meant()]
        # Free text fits anything, so it does not make up for another tool's better claim.
        best = max((reading.evidence for reading in meant), default=None)
        whole = [r for r in meant if not r.strays and (r.evidence == best or not r.guessed)]
        ranks = [(reading.evidence, not reading.missing) for reading in whole]
        if whole and ranks.count(max(ranks)) == 1:
            return [whole[ranks.index(max(ranks))]]
        # "And in Leeds?" repeats the last look-up.
        again = [r for r in readings if r.tool.name in {e.name for e in self.earlier} and r.values]
        again = [r for r in again if has(clause, "again") or (mood(clause) == "asks") > r.guessed]
        if again := [r for r in again if not r.strays and not r.tool.acts]:
            return again
        i = next((i for i, token in enumerate(clause[:-1]) if i and token.has("and") and meant), 0)
        right = self._choose(clause[i + 1 :]) if i and (left := self._choose(clause[:i])) else []
        return left + right if right else []

    def _supply(self, step: Reading) -> Reading:
        """In "the weather where booking 7 goes", the strays ask for a look-up with the place."""
        wanted = [] if step.tool.acts or (self.earlier and not step.strays) else step.missing[:1]
        for tool in (t for p in wanted for t in self.tools if p.named & t.gives and not t.acts):
            other = Reading(tool, step.strays, self.today, guess=False)
            if not (step.supplier or other.strays or other.missing):
                step.supplier, step.strays = other, []
        return step

    def _absorb(self, aside: Tokens, step: Reading, guess: bool = False) -> bool:
        """Take values from a clause that is no request. True if that accounts for the clause."""
        extra = Reading(step.tool, aside, self.today, guess)
        acts, own = step.tool.acts, [offer.parameter for offer in step.taken]
        agrees = all(step.values.get(p, v) == v for p, v in extra.values.items())
        # "It is 28 degrees" tells how things are. Only its id or its reason can serve an action.
        if agrees and not extra.strays and not (acts and extra.values and mood(aside) == "remarks"):
            step.values |= extra.values
            return True
        rest = Reading(step.tool, [t for t in aside if t not in extra.used], self.today, False)
        for p, _, _, score in extra.taken:
            if p not in own and (acts or score >= 1 or p.kind not in ("number", "id")):
                serves = step.points and score >= 1 if p.kind == "id" else "reason" in p.named
                doubtful = p.kind != "id" and has(extra.strays, "not", "past", "holds", "when")
                doubtful |= p in rest.values or not agrees or (acts and not serves)
                step.values[p] = [None] if doubtful else extra.values[p]  # nor will a default do
        return False

    def _complete(self, step: Reading, others: list[Reading]) -> None:
        """Find what "there" or "it" stands for: in another clause, or else in the last turn."""
        acts, missing, points = step.tool.acts, step.missing, step.points
        repeats = missing or has(step.tokens, "again") or not step.is_meant()
        for p in (p for p in step.tool.parameters if p not in step.values and not step.supplier):
            given, shown = (look_up(p, self.earlier, part) for part in ("arguments", "result"))
            alike = [x for o in others for q, v in o.values.items() if q.kind == p.kind for x in v]
            found = list(dict.fromkeys(alike if others else given or shown))
            if p not in missing:
                given = [value for value in given[:1] if value != p.node.outer.get("default")]
                if given and not others and (repeats or acts):
                    step.values[p] = [None] if acts else given  # 2 nights were searched for
            elif p.kind not in ("number", "text") and (not acts or (points and not p.role)):
                step.values |= {p: found} if len(found) == 1 or (found and not points) else {}
                step.supplier = others[0] if others and points and not found else None


def next_calls(step: Reading, done: list[Exchange]) -> list[Call]:
    """The step's calls that are still to make. A value from a supplier waits for its result."""
    if (other := step.supplier) and not other.tool.acts:
        if waiting := next_calls(other, done):
            return waiting
        own = [e for e in done if e.name == other.tool.name and not e.error]
        step.values |= {p: v for p in step.missing if len(v := look_up(p, own, "result")) == 1}
    calls = [] if step.missing else step.calls()
    return [call for call in calls if not any(_covers(e, call, step.tool) for e in done)]


def _covers(earlier: Exchange, call: Call, tool: Tool) -> bool:
    """A failed call rules out only itself; a successful one, all with its required arguments."""
    keys = [p.name for p in tool.parameters if p.node.needed or p.kind == "place"]
    both = [x if isinstance(x, dict) else {} for x in (earlier.arguments, call.arguments)]
    old, new = ([str(arguments.get(key)).casefold() for key in keys] for arguments in both)
    same = earlier.arguments == call.arguments if earlier.error else old == new
    return earlier.name == call.name and same
