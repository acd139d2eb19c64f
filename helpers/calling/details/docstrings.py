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
            label, note = _label_and_note(entry)
            meant = re.findall(r"\w+", label)  # people also write "- city:" and "lat, lon:"
            if meant and all(word in names for word in meant):
                notes.update(dict.fromkeys(meant, note))
            else:
                description += f"{label}: {note}\n"
    return description.strip(), notes


def _entries(section: str) -> list[DocstringParam]:
    try:
        entries = parse("\n" + section).params  # the parser ignores a first line's indentation
    except ParseError:
        return []
    return [entry for entry in entries if entry.args[0] == "param"]  # and not an attribute


def _label_and_note(entry: DocstringParam) -> tuple[str, str]:
    """The parser splits at the first colon, even the one in "day (str, format: ISO): ..."."""
    line = " ".join(f"{entry.args[1]}: {entry.description}".split())
    label, _colon, note = re.sub(r"^([^:(]*)\(.*?\):", r"\1:", line).partition(":")
    return label.strip(), note.strip()
