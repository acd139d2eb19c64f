"""Choose the tool that a clause asks for, and a second tool if the first needs its result."""

import json

from ..request import Function
from .arguments import Filling
from .lexicon import W, group, pattern, stem
from .tools import Parameter, Tool
from .words import Token, read_name, senses_of, spell, topics_of


class Step(Filling):
    """A tool, filled in and judged."""

    score, strays = 0.0, 0  # strays are words of the clause that the tool does not account for
    supplier: "Step | None" = None  # the step whose result will fill what is missing

    @property
    def missing(self) -> list[Parameter]:
        nodes = self.tool.root.missing(self.values)
        return [p for p in self.tool.parameters if p.node in nodes or p in self.refused]

    def rank(self) -> float:
        return self.score - 1 if self.missing and not self.supplier else self.score


class Clause:
    """What a clause says, whichever tool is tried on it."""

    def __init__(self, tokens: list[Token], tools: list[Tool]) -> None:
        self.tokens, self.topics = tokens, topics_of(tokens)
        self.overlap = {tool: self._overlap(tool) for tool in tools}
        self.text = spell([token for token in tokens if token.kind != "quoted"])
        self.wants_explaining = bool(pattern("explanation").search(self.text))
        self.enquires = bool(pattern("enquiry").search(self.text))

    def _overlap(self, tool: Tool) -> float:
        """Words shared with the tool, the best counting for most, less its name's other words."""
        if (topics := self.topics).isdisjoint(tool.weights):
            return 0
        shared = (t.topics & tool.weights.keys() for t in self.tokens if t.kind != "stop")
        hits = {max((tool.weights[s], s) for s in x) for x in shared if x}
        first, *others = sorted((weight for weight, _ in hits), reverse=True)
        unsaid = min(W.unsaid * sum(map(topics.isdisjoint, tool.keywords)), W.most_unsaid)
        late = len(when := tool.purpose & group("tenses")) == 1 and stem("future") in topics ^ when
        untimely = W.untimely if late else 0
        return float(first + W.further * sum(others[: W.counted]) - unsaid - untimely)

    def contradicts(self, tool: Tool, rest: list[Token]) -> bool:
        """Is the tool on the topic but not wanted, as a look-up is for "cancel my order"?"""
        if self.wants_explaining and not tool.purpose & group("explainers"):
            return True
        if self.enquires or tool.actions & self.topics:
            return self.enquires and bool(tool.actions)  # asking about a thing must not change it
        verb = rest[:1] if self.text.isascii() else rest[-1:]
        other = senses_of(verb) & group("actions") - tool.purpose
        return bool((tool.actions | other) & group("undoing") or (other and tool.looks_up))


class Chooser:
    def __init__(self, functions_json: str) -> None:
        self.tools = [Tool(Function(*fields)) for fields in json.loads(functions_json)]

    def best(self, tokens: list[Token], forced: bool = False) -> Step | None:
        clause = Clause(tokens, self.tools)
        likely = sorted(self.tools, key=lambda tool: -clause.overlap[tool])[: W.tried]
        steps = [s for t in likely if (s := self._attempt(t, clause)).score >= W.sure or forced]
        return max(steps, key=Step.rank, default=None)

    def _attempt(self, tool: Tool, clause: Clause, depth: int = 0) -> Step:
        """Fill the tool, and judge it by how much of the clause it accounts for."""
        step, known = Step(tool, clause.tokens), {*tool.weights, *group("fillers")}
        rest = [t for i, t in enumerate(step.tokens) if i not in step.used and t.kind == "word"]
        step.strays = min(sum(known.isdisjoint(t.topics | t.senses) for t in rest), W.counted)
        score = clause.overlap[tool] - (W.contradicted if clause.contradicts(tool, rest) else 0)
        score += W.filled * len(step.values) - W.guessed * len(step.guesses)
        step.score = score + step.telling - step.strays * (W.stray if step.values else W.stray_only)
        if step.missing and not step.refused and depth < 2:
            offers = [t for t in self.tools if t is not tool and supplies(t, step.missing[0])][:3]
            tried = (self._attempt(other, clause, depth + 1) for other in offers)
            ready = [other for other in tried if not other.missing or other.supplier]
            step.supplier = max(ready, key=lambda other: other.score, default=None)
        if step.supplier and step.supplier.values and step.score > 0:  # it explains the strays
            step.score += max(step.supplier.score, 0) + W.stray_only * step.strays
        return step


def supplies(tool: Tool, p: Parameter) -> bool:
    """Does the tool speak of this value without needing it?"""
    needs = any(q.node.name == p.node.name or q.kind == p.kind == "place" for q in tool.parameters)
    wanted = topics_of(read_name(p.node.name)) - group("vague")
    return bool(wanted & tool.purpose) and not needs and not tool.actions
