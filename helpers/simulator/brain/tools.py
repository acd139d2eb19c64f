"""Read a tool's definition: whether it acts, its words, and what each parameter takes."""

import re
from itertools import chain, takewhile
from typing import Any

from ..request import Function
from .schemas import Node
from .words import LEXICON, Token, Tokens, has, pattern, read, read_name, senses_of, spell, stem

IN_NAME, IN_DESCRIPTION, IN_DETAIL = 3, 2, 1  # how plainly a word is the tool's
SCALES: list[dict[str, float]] = LEXICON["scales"]


class Parameter:
    def __init__(self, node: Node, notes: str) -> None:
        self.node, self.name, self.about = node, node.name, node.about
        self.is_switch = node.type == "boolean" or "off" in node.options
        name, about = read_name(node.name), read(pattern("examples").sub("", node.about))
        self.words = [*name, *(t for t in about if not t.has("glue") or t is about[-1])]
        self.kind, self.named = self._kind(name, about), senses_of(name)
        self.role = next((r for t in self.words for r in ("source", "target") if t.has(r)), "")
        units = ((s, s[u]) for t in self.words for s in SCALES for u in s if u in t.senses)
        self.scale, self.unit_size = next(units, (dict[str, float](), 1.0))
        self.options = self._options(name, about, notes) if self.kind == "option" else []
        own = senses_of(token for _, words in self.options for token in words)
        self.senses = self.named | (senses_of(self.words) - own)

    def _kind(self, name: Tokens, about: Tokens) -> str:
        if self.node.options or self.node.type == "boolean":
            return "option"
        if self.node.type in ("integer", "number"):
            return "id" if has(name[-1:], "takes_id") else "number"
        kinds = [k for words in (name, about) for k in LEXICON["forms"] if has(words, "takes_" + k)]
        if kinds[:1] == ["code"] or pattern("coded").search(self.about):
            return next((kind for kind in kinds if kind in ("currency", "language")), "code")
        return kinds[0] if kinds else "number" if self.node.type == "any" else "name"

    def _options(self, name: Tokens, about: Tokens, notes: str) -> list[tuple[Any, Tokens]]:
        """Each option with its own words, and again with those that a description gives it."""
        options, switch = self.node.options or [True, False], [(True, "on"), (False, "off")]
        flag = switch if has(name, "switch") else [(True, self.name), (True, spell(about))]
        texts = [(option, str(option)) for option in self.node.options] or flag
        for option in options[:30]:
            gloss = LEXICON["patterns"]["gloss"].replace("OPTION", re.escape(str(option)))
            texts += [(option, "".join(found)) for found in re.findall(gloss, notes[:2000])]
        listed = "".join(pattern("listed").findall(self.about)).split("、")
        texts += [*zip(options, listed, strict=True)] if len(listed) == len(options) else []
        named = [(option, read_name(text) or read(text)) for option, text in texts if text.strip()]
        return [(o, [t for t in w if not t.has("glue", "asking", "holds")] or w) for o, w in named]


class Tool:
    def __init__(self, function: Function) -> None:
        self.name, schema = function.name, function.parameters | {"type": "object"}
        self.root = Node("", schema, (schema, iter(range(1, 5000))), True, 0)
        leaves = sorted(self.root.leaves, key=lambda leaf: not leaf.needed)[:200]  # enough to read
        self.parameters = [Parameter(leaf, ", ".join(x.about for x in leaves)) for leaf in leaves]
        name, about = read_name(self.name), read(pattern("examples").sub("", function.description))
        self.verbs = _verbs(name, list(takewhile(lambda token: not token.has("end"), about)))
        self.words, self.title, self.acts = [*name, *about], senses_of(name), bool(self.verbs)
        self.gives = senses_of(self.words).difference({"get"}, *(p.named for p in self.parameters))
        kanji = re.findall("[一-鿿]", function.description)  # 残 is a word of 残日数
        implied = [stem(w) for s in self.title for w in LEXICON["implied"].get(s, "").split()]
        self.weights = dict.fromkeys(chain(kanji, *(p.senses for p in self.parameters)), IN_DETAIL)
        self.weights |= dict.fromkeys([*self.gives, *implied], IN_DESCRIPTION)
        self.weights |= dict.fromkeys(self.title - {"get"}, IN_NAME)

    def weight(self, token: Token) -> float:
        own = max(self.weights.get(sense, 0) for sense in token.senses)
        return max([own, *(self.weights.get(topic, 0) * 0.6 for topic in token.topics)])


def _verbs(name: Tokens, about: Tokens) -> set[str]:
    """The verbs that an action goes by. A tool that is known to only read has none."""
    ends = (t for i, t in enumerate(about) if pattern("conjugated").match(spell(about[i + 1 :])))
    said = [t for t in ends if not t.has("glue")][::-1] or about[:1]  # the main verb is first
    harmless = {"return"} - senses_of(name)  # "Return the time", unless it is named for returns
    reads = has(said[:1], "looks", "article") or bool(senses_of(said[:1]) & harmless)
    is_fact = has(said[:1] or name[:1], "facts") or (reads and has(name[-1:], "facts"))
    more = read(", ".join(pattern("second_verb").findall(f"{spell(name)}\n{spell(about)}")))
    verbs = [*said[:1], *more, *(t for t in said if t.has("acts")), *([] if is_fact else name[:1])]
    changes = any(t.has("acts") and not (t.has("looks") or t.senses & harmless) for t in verbs)
    if not changes and (reads or is_fact or has([*name[:1], *name[-1:]], "looks")):
        return set()
    ending = [t for t in name[-1:] if t.has("acts") or name[0].has("defers")]  # request_refill
    verbs += [token for token in ending if not token.has("thing")]
    # A verb with several senses is taken in its own: to "book" is not to "create" just anything.
    sole = [t for t in verbs if len(t.senses) < 3 and t.text.lower() not in LEXICON["synonyms"]]
    return ({stem(t.text) for t in verbs} | senses_of(sole)) - {"get", "search"} - harmless or {""}
