"""The text of a file that a person saved, whichever editor they used."""

import json

from bs4.dammit import UnicodeDammit


def decode(saved: bytes) -> str:
    if not saved:
        return ""
    likely = [json.detect_encoding(saved), "cp932"]  # a form of Unicode, or Japanese Windows' own
    return UnicodeDammit(saved, user_encodings=likely).unicode_markup or ""
