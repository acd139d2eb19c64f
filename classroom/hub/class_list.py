"""Read a class list as an editor or a spreadsheet saves it, and say what was passed over."""

import csv
import re
import sys
import unicodedata
from typing import NamedTuple

from bs4.dammit import UnicodeDammit
from layout import HubError

NAME = re.compile(r"[a-z][a-z0-9._-]{0,31}", re.IGNORECASE | re.ASCII)
COMMENT = re.compile(r"[\s\"',;]*#(?![,;]\w)")  # `#,Login` is a row of headings.
PADDING = " \t\"',;\ufeff\u200b"  # A spreadsheet adds quotes and empty columns.

LOGIN_WORDS = "log[ -]?in|logon|user|account|ログイン|ユーザー?|アカウント"
OTHER_WORDS = (
    "student|learner|pupil|participant|attendee|trainee|member|person|people|class|list|roster|"
    "name|nickname|handle|full|id|uid|number|e-?mail|github|"
    "学生|生徒|学習者|受講者|受講生|参加者|利用者|学籍|出席|社員|番号|氏名|名前|名簿|名|一覧"
)
# Such as `User name` or ログインID. In a table, that column wins over `Student` or 氏名.
LOGIN_HEADING = re.compile(rf"({LOGIN_WORDS})[ _.-]?(name|id|名)?s?:?", re.IGNORECASE)
HEADING = re.compile(rf"(({LOGIN_WORDS}|{OTHER_WORDS})s?[ _.:-]*)+", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def text(self) -> str:
        return ",".join(cell for cell in self.cells if cell)

    def only(self, column: int) -> "Row":
        return Row(self.line, self.cells[column : column + 1])

    def __str__(self) -> str:
        return f"line {self.line}: {self.text[:60]!r}"


def parse(saved: bytes) -> list[str]:
    """The names in order, in lower case as the hub reads them, and each only once."""
    rows = _logins(_rows(saved))
    if bad := [f"  {row}" for row in rows if not NAME.fullmatch(row.text)]:
        rule = (
            "Write one name a line, such as learner01: a letter from a to z, then at most 31 "
            "letters, digits, dots, hyphens or underscores. In a table, give their column the "
            "heading login. Nobody was added."
        )
        raise HubError("\n".join(["These are not login names:", *bad, rule]))
    if not rows:
        raise HubError("The class list has no names. Write one a line, such as learner01.")
    names: list[str] = []
    for row in rows:
        if row.text.lower() in names:
            _tell(f"Listed again, and given only one account: {row}")
        else:
            names.append(row.text.lower())
    return names


def _tell(remark: str) -> None:
    print(remark, file=sys.stderr)  # Unlike stdout, it takes Japanese in any locale.


def _rows(saved: bytes) -> list[Row]:
    text = UnicodeDammit(saved, user_encodings=["utf-8", "cp932"]).unicode_markup if saved else ""
    # NFKC turns the full-width letters of a Japanese keyboard into plain ones.
    lines = unicodedata.normalize("NFKC", text or "").splitlines()
    lines = ["" if COMMENT.match(line) else line.strip(" ") for line in lines]
    delimiter = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
    # Unless it is strict, a stray quotation mark swallows the learners after it.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        rows = [Row(reader.line_num, [cell.strip(PADDING) for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise HubError(
            f"The class list cannot be read at line {reader.line_num}: {error}. Look for a stray "
            "quotation mark there or above, or write one name a line. Nobody was added."
        ) from None
    return [row for row in rows if row.text]


def _logins(rows: list[Row]) -> list[Row]:
    """The rows without their title and heading, cut down to the column of login names."""
    heading = _heading(rows)
    if heading is None:
        _refuse_a_doubtful_start(rows)
        return rows
    body = []
    for row in rows:
        if row.line < heading.line or row.cells == heading.cells:
            _tell(f"Taken for a heading, and not a learner: {row}")
        else:
            body.append(row)
    if heading.text in heading.cells:  # There is only one column.
        return body
    column = _login_column(heading, body)
    _tell(f"The login names are from the column {heading.cells[column]!r}.")
    return [row.only(column) for row in body]


def _heading(rows: list[Row]) -> Row | None:
    """A row of headings that comes before anything that could be a learner."""
    for row in rows:
        if any(map(HEADING.fullmatch, row.cells)):
            return row
        if any(map(NAME.fullmatch, row.cells)):
            break
    return None


def _refuse_a_doubtful_start(rows: list[Row]) -> None:
    """No list of headings is complete, but `Cohort` above `sato` and `diaz` stands out."""
    if len(rows) < 2 or not re.fullmatch(r"[A-Z][A-Za-z._-]*", rows[0].text):
        return
    if all(row.text[0].islower() for row in rows[1:]):
        raise HubError(
            f"This could be a heading or a learner: {rows[0]}. Delete a heading, or write a "
            "learner in lower case. Nobody was added."
        )


def _login_column(heading: Row, body: list[Row]) -> int:
    def holds_names(column: int) -> bool:
        cells = (row.only(column).text for row in body)
        return all(NAME.fullmatch(cell) and not HEADING.fullmatch(cell) for cell in cells)

    titles = list(enumerate(heading.cells))
    columns = [column for column, title in titles if LOGIN_HEADING.fullmatch(title)]
    if not columns:
        columns = [n for n, title in titles if HEADING.fullmatch(title) and holds_names(n)]
    if len(columns) != 1:
        raise HubError(
            f"It is not clear which column has the login names: {heading}. Give that column, and "
            "no other, the heading login, or write one name a line. Nobody was added."
        )
    return columns[0]
