"""Read a tool's definition: what it is about, and what kind of value each parameter wants."""

from ..request import Function
from .lexicon import LEXICON, W, group, pattern, stem, vocabulary
from .schemas import Node, Source, entry
from .words import read_about, read_name, senses_of, topics_of


class Parameter:
    def __init__(self, node: Node) -> None:
        # `least` is the evidence that a value needs.
        self.node, self.least, name = node, 0 if node.needed else 1, read_name(node.name)
        about = pattern("misleading").sub("", entry(node.outer, "description", "")[:300])
        described = read_about(about)
        self.named, self.senses = senses_of(name), senses_of(name + described)
        self.words = words = name + read_about(pattern("examples").sub("", about))
        self.typical = self.senses | topics_of(described) & group("classes")
        self.role = next((r for t in words for r in ("from", "to") if t.means(r + "_role")), "")
        self.unit = next((u for t in words for u in LEXICON["scales"] if stem(u) in t.senses), "")
        # "Ticker" says most about the kind, "code" least, and failing those an example shows it.
        clues = sorted(name[::-1] + words, key=lambda t: t.means("code") - t.means("initials"))
        kinds = [k for t in clues for w, k in LEXICON["kinds"].items() if t.means(w)]
        kinds += [t.kind for t in described if t.kind in LEXICON["stages"][0]]
        kinds += ["expression" if pattern("formula").search(about) else "name"]
        self.kind: str = "enum" if node.options else LEXICON["typed"].get(node.type, kinds[0])
        self.untyped = node.type == "any" and self.kind == "name"
        table = next((k for k in LEXICON["codes"] if stem(k) in self.senses), "stock")
        rows = LEXICON["codes"][table].split(",") if self.kind == "symbol" else []
        self.codes = {stem(word): code for code, *row in map(str.split, rows) for word in row}
        # An option goes by its own name, and by what the description says of it: "C for Celsius".
        glosses = LEXICON["glosses"] | dict(pattern("gloss").findall(about))
        names = [(o, text) for o in node.options for text in (str(o), glosses.get(str(o), ""))]
        self.options = [(option, read_name(text) or read_about(text)) for option, text in names]
        # A word that is none of these names no option, and need not be compared with each.
        self.option_cues = {sense for _, words in self.options for t in words for sense in t.senses}
        self.option_cues |= {cue for o in node.options for cue in (str(o), stem(str(o)))}


class Tool:
    def __init__(self, function: Function) -> None:
        self.name, schema = function.name, function.parameters
        self.root = Node("", schema | {"type": "object"}, Source(schema), True, 0)
        self.parameters = [Parameter(leaf) for leaf in self.root.leaves]
        self.main = [p.node for p in self.parameters if p.node.needed or p.kind == "place"]
        about, verb = function.description[:600], read_name(self.name)[:1]
        self.title = [token for token in read_name(self.name) if token.kind == "word"]
        described = self.title + read_about(about)
        self.purpose, self.named = senses_of(described), senses_of(self.title)
        reports = bool(pattern("reports").search(about))  # then "order" in order_status is a noun
        self.actions = set() if reports else senses_of(verb) & group("actions")
        self.looks_up = any(token.senses & group("look_ups") for token in verb)
        # Words of its name that a request should use. A value stands in for a parameter's name.
        slots = self.actions.union(group("weak"), *(p.named for p in self.parameters))
        known = [t.senses for t in self.title if stem(t.text) in vocabulary()]
        self.keywords = [senses for senses in known if not senses & slots]
        # A tool that speaks of wind and rain is about the weather, though it never says so.
        implied = topics_of([t for t in described if t.kind == "word"])
        subjects, fragments = implied & group("subjects"), {s for s in implied if s[0] == "~"}
        # Words that describe the tool are not values for it; its examples may well be.
        self.own_words = self.named | senses_of(read_about(pattern("examples").sub("", about)))
        self.own_words |= subjects | senses_of([t for p in self.parameters for t in p.words])
        options = senses_of([t for p in self.parameters for _, words in p.options for t in words])
        options |= {LEXICON["implies"].get(p.unit or p.kind, "") for p in self.parameters}
        details = {s for p in self.parameters if p.kind != "place" for s in p.senses}
        # A word counts for most in the name. A weak one counts fully only if it is all the name.
        weak = group("tenses" if all(t.senses & group("weak") for t in self.title) else "weak")
        layers = [(details, W.in_detail), (options, W.in_option), (fragments, W.in_part)]
        layers += [(self.purpose | subjects, W.in_purpose), (self.named, W.in_name)]
        self.weights = {s: n * (W.weak if s in weak else 1) for layer, n in layers for s in layer}
