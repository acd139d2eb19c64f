"""Turn a message into calls: split it into clauses, fill gaps from the history, skip repeats."""

from copy import copy
from functools import lru_cache
from typing import Any

from ..script import Call
from .arguments import Filling
from .choosing import Chooser, Step, supplies
from .history import Exchange, Turn, fields
from .lexicon import LEXICON, W, group, pattern
from .tools import Parameter, Tool
from .words import Token, read, read_name, senses_of, spell, topics_of


def split(tokens: list[Token], at: str = "full stop") -> list[list[Token]]:
    ends = [i + 1 for i, token in enumerate(tokens) if token.kind == "end" or token.means(at)]
    return [tokens[a:b] for a, b in zip([0, *ends], [*ends, len(tokens)], strict=True) if a < b]


def is_request(sentence: list[Token]) -> bool:
    """Questions, instructions and bare keywords ask for something; remarks do not."""
    text = pattern("quotation").sub("X", spell(sentence))
    asks = pattern("request").search(text) or not pattern("remark").search(text)
    return bool(asks) and not pattern("no_request").search(text)


@lru_cache(maxsize=64)
def _clauses(chooser: Chooser, text: str) -> list[Step]:
    """Split at "and" or a full stop only where both sides ask for something of their own."""
    steps, clause, tokens, asked = list[Step](), list[Token](), read(text), False
    for sentence in split(tokens):
        asks = is_request(sentence)
        asked = asked or asks  # a remark can complete an earlier request
        for part in split(sentence, "full stop" if "correction" in senses_of(tokens) else "and"):
            if steps and asks and (own := chooser.best(part)) and _stands_alone(own, steps[-1]):
                steps, clause = [*steps, own], part
                continue
            clause = clause + part
            if asked and (step := chooser.best(clause)):
                steps = [*steps[:-1], step]
    return steps


def _stands_alone(step: Step, last: Step) -> bool:
    if step.tool is last.tool:
        return not step.missing and {n for n in step.values if not n.many} == last.values.keys()
    complete = all(p.kind in LEXICON["recallable"] for p in step.missing + last.missing)
    return bool(complete or step.supplier) and min(step.score, last.score) > W.apart


def plan(chooser: Chooser, turns: list[Turn]) -> list[Step]:
    # The clauses are cached, so a step is copied, and its values are replaced and never changed.
    steps = [copy(step) for step in _clauses(chooser, turns[-1].text)]
    tokens, earlier = read(turns[-1].text), turns[-2:-8:-1]
    follows = bool(turns[2:] and pattern("follow_up").search(spell(tokens))) and is_request(tokens)
    if follows and not steps:  # "And in Osaka?" borrows the topic of the last request
        before = next(filter(None, (_clauses(chooser, turn.text) for turn in earlier)), [])
        stale = group("tenses") if topics_of(tokens) & group("tenses") else frozenset()
        for title in (step.tool.title for step in before):
            step = chooser.best(tokens + [t._replace(topics=t.senses - stale) for t in title])
            if step and not step.strays and (step.values or stale):
                steps.append(step)
    for step in steps:
        others = [other for other in steps if other is not step and not other.missing]
        # "There" points back: to what an earlier clause looks up, or to a place already named.
        if step.missing and any(token.means("there") for token in tokens):
            step.supplier = next((s for s in others if supplies(s.tool, step.missing[0])), None)
        for p in [] if step.supplier else step.tool.parameters:
            if known := step.values.get(p.node) or _recall(p, step.tool, others, earlier, follows):
                step.values = step.values | {p.node: known}
    return steps


def _recall(p: Parameter, tool: Tool, steps: list[Step], earlier: list[Turn], follows: bool) -> Any:
    """A value that the clause leaves out, from the rest of the message or from earlier turns."""
    lasting = p.kind in LEXICON["recallable"] and p.node.needed
    alike = [s.values.get(q.node) for s in steps for q in s.tool.parameters if q.kind == p.kind]
    if any(alike) and (lasting or p.kind == "place"):
        return [value for value in next(filter(None, alike[::-1])) if p.node.fits(value)]
    for turn in earlier if lasting or follows else ():
        done = [exchange for exchange in turn.exchanges if not exchange.error]
        known = _look_up(p, [exchange.arguments for exchange in done])
        if not known and p.node.needed:
            said = Filling(tool, read(turn.text))
            sure = [] if p in said.guesses else said.values.get(p.node, [])
            known = _look_up(p, [exchange.result for exchange in done]) or sure
        if known or (done and not p.node.needed):
            return known
    return None


def _look_up(p: Parameter, records: list[Any]) -> list[Any]:
    """From each record, the value whose key is most like the parameter's name."""
    name, found = p.node.name, []
    for record in records[:20]:
        pairs = [(k, str(v) if p.node.type == "string" else v) for k, v in fields(record, name)]
        likeness = {k: len(senses_of(read_name(name)) & senses_of(read_name(k))) for k, _ in pairs}
        pairs.sort(key=lambda pair: (pair[0] != name, -likeness[pair[0]]))
        found += [v for k, v in pairs if (k == name or likeness[k]) and p.node.fits(v)][:1]
    return list(dict.fromkeys(found))


def calls_of(step: Step) -> list[Call]:
    """One call for each listed value: two places, or two places with a unit each."""
    lists = {node: values for node, values in step.values.items() if not node.many}
    count = max((len(lists[node]) for node in step.tool.main if node in lists), default=1)
    rows = ({node: v[min(n, len(v) - 1) :] for node, v in lists.items()} for n in range(count))
    return [Call(step.tool.name, step.tool.root.build(step.values | row)) for row in rows]


def next_calls(step: Step, done: list[Exchange]) -> list[Call]:
    """The step's calls that are still to make, or its supplier's if it waits for them."""
    if step.supplier and step.missing:
        if waiting := next_calls(copy(step.supplier), done):
            return waiting
        results = [e.result for e in done if e.name == step.supplier.tool.name and not e.error]
        step.values = step.values | {p.node: v for p in step.missing if (v := _look_up(p, results))}
    calls = [] if step.missing else calls_of(step)
    return [call for call in calls if not any(_covers(e, call, step.tool) for e in done)]


def _covers(earlier: Exchange, call: Call, tool: Tool) -> bool:
    """A failed call rules out only itself; a successful one, all with its main arguments."""
    old, new = earlier.arguments, call.arguments
    if earlier.name != call.name or not isinstance(old, dict) or not isinstance(new, dict):
        return False
    keys = [n.name for n in tool.root.children if n.needed or n in tool.main]
    same = all(str(old.get(key)).casefold() == str(new.get(key)).casefold() for key in keys)
    return old == new if earlier.error else same
