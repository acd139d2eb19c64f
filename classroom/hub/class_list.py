"""Read a class list: one login name a line, as an editor or a spreadsheet saves it."""

import re
import unicodedata

from bs4.dammit import UnicodeDammit
from layout import HubError

NAME = re.compile(r"[a-z][a-z0-9._-]{0,31}")
HEADINGS = {"name", "names", "username", "user name", "user", "login", "id", "名前", "ユーザー名"}
PADDING = " \t\"',;\ufeff\u200b"  # A spreadsheet adds quotes and empty columns.


def parse(saved: bytes) -> list[str]:
    """The names in order, in lower case as the hub reads them, and each only once."""
    text = UnicodeDammit(saved, user_encodings=["utf-8", "cp932"]).unicode_markup or ""
    # NFKC turns the full-width letters of a Japanese keyboard into plain ones.
    lines = [line.strip(PADDING) for line in unicodedata.normalize("NFKC", text).splitlines()]
    rows = [(n, line) for n, line in enumerate(lines, 1) if line and not line.startswith("#")]
    if rows and rows[0][1].lower() in HEADINGS:
        del rows[0]
    if bad := [
        f"  line {n}: {line[:60]!r}" for n, line in rows if not NAME.fullmatch(line.lower())
    ]:
        rule = (
            "Write one name a line, such as learner01: a letter from a to z, then at most 31 "
            "letters, digits, dots, hyphens or underscores. Nobody was added."
        )
        raise HubError("\n".join(["These are not login names:", *bad, rule]))
    if not rows:
        raise HubError("The class list has no names. Write one a line, such as learner01.")
    return list(dict.fromkeys(line.lower() for _, line in rows))
