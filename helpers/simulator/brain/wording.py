"""Word the replies. Every fact in one comes from a tool's result or from the user."""

from typing import Any

from .history import Exchange, Turn, fields
from .lexicon import LEXICON, pattern
from .tools import Tool
from .words import read, topics_of


def _clip(text: str, limit: int = 400) -> str:
    return text if len(text) <= limit else text[:limit] + "…"


def _are_records(values: list[Any]) -> bool:
    return len(values) > 1 and all(isinstance(value, dict) for value in values[:16])


def _bulleted(items: list[str]) -> str:
    return "\n".join("- " + item.replace("\n", "\n  ") for item in items)


def _first_argument(exchange: Exchange) -> list[Any]:
    return [value for key, value in fields(exchange.arguments, "") if key][:1]


def _supersedes(later: Exchange, earlier: Exchange, question: str) -> bool:
    """Is the later call the failed one done right, or the reason that a list was fetched?"""
    old, new = _first_argument(earlier), _first_argument(later)
    if not earlier.error:
        picked = [value for value in new if isinstance(value, str) and value not in question]
        rows = earlier.result[:100] if picked and isinstance(earlier.result, list) else []
        return any(value in picked for row in rows for _, value in fields(row, ""))
    garbled = later.name == earlier.name and not any(str(value) in question for value in old)
    return not later.error and (old in ([], new) or garbled)


def _identified(exchange: Exchange) -> Any:
    """The result, headed by the id that was looked up if it does not say which it was."""
    data, arguments = exchange.result, exchange.arguments
    if isinstance(data, dict) and isinstance(arguments, dict) and len(arguments) == 1:
        [(key, value)] = arguments.items()
        if key.endswith("_id") and value not in data.values():
            return {"name": value} | data
    return data


class Voice:
    def __init__(self, question: str) -> None:
        japanese = pattern("japanese").search(pattern("quotation").sub("", question))
        self.question = question
        self.phrases = LEXICON["replies"]["ja" if japanese else "en"]

    def say(self, phrase: str, *values: Any) -> str:
        return str(self.phrases[phrase].format(*values))

    def join(self, parts: list[str], separator: str = "comma") -> str:
        return self.say(separator).join(parts) or self.say("nothing")

    def label(self, key: str) -> str:
        return str(self.phrases["labels"].get(key, key.replace("_", " ")))

    def describe(self, data: Any, depth: int = 0, sign: str = "") -> str:
        """Any JSON as prose: "Tokyo: temperature 16 °C". Several records get a line each."""
        if isinstance(data, list) and depth < 4:
            shown = data if len(data) <= 16 else [*data[:16], "…"]
            items = [self.describe(item, depth + 1, sign) for item in shown]
            return _bulleted(items) if _are_records(data) else self.join(items)
        if not isinstance(data, dict) or depth > 3:
            return "…" if isinstance(data, dict | list) else _clip(str(data)) or self.say("nothing")
        record = {key: value for key, value in list(data.items())[:30] if value not in (None, "")}
        if _are_records(list(record.values())):
            texts = {key: self.describe(value, depth + 1, sign) for key, value in record.items()}
            return _bulleted([self._headed(key, text) for key, text in texts.items()])
        if str(record.get("unit")) in LEXICON["unit_signs"] and len(record) > 1:
            sign = LEXICON["unit_signs"][record.pop("unit")]
        source = record.pop("source", "") if len(record) > 2 else ""
        title = [self.describe(record.pop(k), 4) for k in LEXICON["headings"] if k in record]
        title = [self.say("heading", title[0], self.join(title[1:]))] if title[1:] else title
        parts, blocks = [], []
        for key, value in record.items():
            text = self.describe(value, depth + 1, sign)
            if key in LEXICON["degrees"]:
                text += sign
            if isinstance(value, dict | list) and "\n" in text:
                blocks.append(self.say("block", self.label(key), text))
            elif isinstance(value, dict | list):
                parts.append(self._headed(self.label(key), text))
            else:
                parts.append(self.say("field", self.label(key), text))
        text = self.say("colon").join(self.join(x) for x in (title, parts) if x)
        text = self.say("copula", text) if parts and not depth else text
        text = self.say("source", text, self.describe(source, 4)) if source else text
        return "\n".join(filter(None, [text, *blocks])) or self.say("nothing")

    def _headed(self, key: str, text: str) -> str:
        """The key of {"Oslo": {"city": "Oslo", ...}} is not said twice."""
        phrase = "block" if "\n" in text else "nested"
        return text if text.startswith(key) else self.say(phrase, key, text)

    def result(self, exchange: Exchange) -> str:
        data, tool = exchange.result, exchange.name
        if error := exchange.error:
            text = _clip(self.describe(error, 1), 1200)
            if pattern("declined").search(text):
                return self.say("declined", tool)
            ideas = isinstance(data, dict) and data.get("suggestions")
            advice = self.say("suggestions", _clip(self.describe(ideas, 1))) if ideas else ""
            phrase = "failed_plainly" if text.startswith(tool) else "failed"
            return self.say(phrase, tool, text.rstrip(".。")) + advice
        text = _clip(self.describe(_identified(exchange)), 1200)
        if not isinstance(data, dict | list):
            return self.say("plain", tool, text)
        text = text[:1].upper() + text[1:]
        return text if "\n" in text else self.say("sentence", text.rstrip(".。"))

    def answer(self, done: list[Exchange]) -> str:
        return "\n".join(
            self.result(exchange)
            for i, exchange in enumerate(done)
            if not any(_supersedes(later, exchange, self.question) for later in done[i + 1 : i + 9])
        )

    def quote_earlier(self, turns: list[Turn]) -> str:
        asked = topics_of([token for token in read(turns[-1].text) if token.kind == "word"])
        said = [t.text for t in turns[-2:-50:-1] if t.text and not pattern("recall").search(t.text)]
        best = max(said, key=lambda text: len(asked & topics_of(read(text[:2000]))), default="")
        return self.say("recall" if best else "no_recall", _clip(best))

    def example(self, tool: Tool) -> str:
        """A phrasing that works: the tool's own name, then its values."""
        slots = [f"<{self.label(node.name)}>" for node in tool.root.missing({})]
        names = [token.text for token in tool.title]
        if known := [self.label(name) for name in names if name in self.phrases["labels"]]:
            owners = "".join(self.say("translated_slot", slot) for slot in slots)
            return self.say("translated_example", owners, "".join(known))
        return self.say("example", " ".join(names + slots))
