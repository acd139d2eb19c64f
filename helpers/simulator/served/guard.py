"""Keeps web pages out. Any page that the user opens can send requests to a loopback port."""

import re

from helpers.simulator.errors import Refusal

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?", re.IGNORECASE)


def check_sender(method: str, headers: dict[str, str]) -> None:
    # A site can point its own name at 127.0.0.1, but the browser then sends that name.
    if not _LOOPBACK.fullmatch(headers.get("host", "")):
        raise Refusal("The simulator answers only at 127.0.0.1 or localhost.", status=403)
    # A browser adds these, and a page cannot remove them. "none" is an address that the user typed.
    if "origin" in headers or headers.get("sec-fetch-site", "none") != "none":
        text = "The simulator takes no requests from web pages. Call it from a program."
        raise Refusal(text, status=403)
    # A page may post a form or plain text anywhere. For JSON its browser must first ask permission.
    content_type = headers.get("content-type", "").partition(";")[0].strip().lower()
    if method == "POST" and content_type != "application/json":
        text = "Send the body as JSON, with the header 'Content-Type: application/json'."
        raise Refusal(text, status=415)
