"""The cells and outputs that the slides and the book share."""

import subprocess
import sys

import pytest
from nbformat.v4 import new_code_cell, new_output
from support import ROOT

from helpers.notebook_html import has_static_form, render_cell


def shown(data):
    return new_output("display_data", {"text/plain": "repr", **data})


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (new_output("stream", text=["<b>\n", "two\n"]), "<pre>&lt;b&gt;\ntwo</pre>"),
        (new_output("error", traceback=["\x1b[31mOops\x1b[0m", "<"]), "<pre>Oops\n&lt;</pre>"),
        (shown({}), "<pre>repr</pre>"),
        (shown({"text/html": ["<b>", "x</b>"], "image/png": "AA=="}), "<b>x</b>"),
        (shown({"text/markdown": "prose"}), "PROSE"),
        (shown({"image/svg+xml": "<svg/>"}), "<svg/>"),
        (shown({"image/png": "AA=="}), '<img alt="" src="data:image/png;base64,AA==">'),
    ],
)
def test_an_output_is_shown_in_its_richest_form_and_text_stays_text(output, expected):
    cell = new_code_cell(outputs=[output])
    assert render_cell(cell, markdown=str.upper) == f'<div class="output">{expected}</div>'
    assert has_static_form(output)


def test_a_live_widget_has_no_static_form():
    assert not has_static_form(shown({"application/vnd.jupyter.widget-view+json": {}}))


def test_it_needs_none_of_the_packages_that_the_book_is_built_without():
    program = (
        "import sys; before = set(sys.modules); import helpers.notebook_html\n"
        "loaded = {name.partition('.')[0] for name in set(sys.modules) - before}\n"
        "print(*sorted(loaded - sys.stdlib_module_names))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)
    assert loaded.split() == ["helpers", "pygments"]
