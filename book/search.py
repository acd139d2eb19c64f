"""The text that static/search.js looks through, one entry for each section of a page.

It is whole text, not a list of words. Japanese has no spaces, and an index that splits it into
words misses a compound such as プロンプトインジェクション when the query is split another way.
"""

import copy
import json
from collections.abc import Iterable, Iterator

from bs4 import BeautifulSoup
from bs4.element import Comment, NavigableString, Tag

from book.contents import Page

_BLOCKS = {"div", "p", "li", "td", "th", "pre", "summary", "br"}


def sections(page: Page, title: str, article: BeautifulSoup) -> Iterator[dict[str, str]]:
    article = copy.copy(article)
    for solution in article.select(".solution"):  # an excerpt would give the answer away
        solution.decompose()
    found: list[tuple[Tag, list[str], list[str]]] = []
    for node in article.descendants:
        if isinstance(node, Tag) and node.name in ("h1", "h2", "h3"):
            found.append((node, [], []))
        elif not found or isinstance(node, Comment):
            continue
        elif isinstance(node, Tag) and node.name in _BLOCKS:
            found[-1][1].append(" ")
            found[-1][2].append(" ")
        elif isinstance(node, NavigableString) and not node.find_parent(["h1", "h2", "h3"]):
            is_code = node.find_parent(class_=["code", "output"])
            found[-1][2 if is_code else 1].append(node)
    for heading, text, code in found:
        yield {
            "address": page.address if heading.name == "h1" else f"{page.address}#{heading['id']}",
            "language": page.language,
            "page": title,
            "heading": heading.get_text(),
            "text": " ".join("".join(text).split()),
            "code": " ".join("".join(code).split()),
        }


def script(edition: str, entries: Iterable[dict[str, str]]) -> bytes:
    """A script, because a page opened from a disk may not fetch JSON."""
    data = json.dumps(list(entries), ensure_ascii=False, separators=(",", ":"))
    return f"(window.bookSections ??= {{}}).{edition} = {data};\n".encode()
