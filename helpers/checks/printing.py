"""Letting an answer print while it is checked, but not flood the notebook."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest.mock import patch

from helpers.language import _

ROOM = 12_000  # characters, for one call of an answer
_LEAST_WRITE = 20  # many short lines fill a screen too
_DISPLAY = 600  # what one `show` or `display` counts as


class Printing:
    def __init__(self) -> None:
        self.has_printed = False
        self._room = ROOM

    @contextlib.contextmanager
    def limited(self) -> Iterator[None]:
        # Each stream stays in place, since a logger may hold on to the one that it first saw.
        with contextlib.ExitStack() as patches:
            for stream in (sys.stdout, sys.stderr):
                write = partial(self._write, stream.write)
                patches.enter_context(patch.object(stream, "write", write))
            ipython = sys.modules.get("IPython")
            if shell := ipython and ipython.get_ipython():
                publish = partial(self._publish, shell.display_pub.publish)
                patches.enter_context(patch.object(shell.display_pub, "publish", publish))
            try:
                yield
            finally:
                patches.close()
                if self._room < 0:
                    print("\n" + _("(The rest of what your code printed is not shown.)"))

    def _write(self, write: Callable[[str], int], text: str) -> int:
        self.has_printed = True
        if self._room > 0:
            write(text[: self._room])
        self._room -= max(len(text), _LEAST_WRITE)
        return len(text)

    def _publish(self, publish: Callable[..., None], *arguments: Any, **options: Any) -> None:
        self.has_printed = True
        if self._room > 0:
            publish(*arguments, **options)
        self._room -= _DISPLAY
