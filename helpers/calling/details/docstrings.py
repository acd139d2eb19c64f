"""A tool's description, and the notes under `Args:`."""

import re
from collections.abc import Collection

from docstring_parser import DocstringParam, ParseError
from docstring_parser.google import parse


def split(docstring: str, names: Collection[str]) -> tuple[str, dict[str, str]]:
    """The description, and a note for each of these parameters that has one.

    No word is lost: whatever is not a parameter's note stays in the description.
    """
    if re.match(r"Args:\n\S", docstring):  # on the first line, it costs the rest their indent
        docstring = docstring.replace("\n", "\n    ")
    description, notes = "", {}
    # A section is a line with the indented lines below it.
    for section in re.split(r"^(?=\S)", docstring, flags=re.MULTILINE):
        entries = _entries(section)
        if not entries:
            description += section
        for entry in entries:
            note = " ".join((entry.description or "").split())
            # People also write "- city: ..." and "lat, lon: ...".
            meant = [word for word in re.findall(r"\w+", entry.arg_name) if word in names]
            notes.update(dict.fromkeys(meant, note))
            if not meant:
                description += f"{entry.arg_name}: {note}\n"
    return description.strip(), notes


def _entries(section: str) -> list[DocstringParam]:
    try:
        return parse("\n" + section).params  # the parser ignores a first line's indentation
    except ParseError:
        return []
