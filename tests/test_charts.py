"""The bar chart and the progress bar."""

import re

import IPython
import pytest

from helpers.charts import WIDTH, bar_chart, progress


@pytest.fixture
def displayed(monkeypatch):
    """What a notebook would be given."""
    bundles = []
    monkeypatch.setattr(IPython, "get_ipython", lambda: True)
    monkeypatch.setattr("IPython.display.display", lambda bundle, **_: bundles.append(bundle))
    return bundles


def widths(bundle):
    return re.findall(r";width:([\d.]+)%", bundle["text/html"])


def test_outside_a_notebook_the_chart_is_text(capsys):
    bar_chart({"東京": 2000, "Oslo": 500, "none": 0}, "Tokens")
    assert capsys.readouterr().out.splitlines() == [
        "Tokens",
        "████████████████████ 2,000  東京",
        "█████···············   500  Oslo",
        "····················     0  none",
    ]


def test_bars_are_shares_of_full_and_never_overflow(displayed):
    bar_chart({"a": 0.25, "b": 1.5}, full=1, spec=".0%")
    assert widths(displayed[0]) == ["25.0", "100.0"]
    assert "150%" in displayed[0]["text/html"] and "150%" in displayed[0]["text/plain"]


def test_large_and_small_values_stay_readable(capsys):
    bar_chart({"a": 12_345_678, "b": 0.0025})
    assert re.findall(r"(\S+)  [ab]", capsys.readouterr().out) == ["12,345,678", "0.0025"]


def test_labels_and_titles_are_escaped(displayed):
    bar_chart({"<i>a</i> & b": 1}, "<u>title</u>")
    page = displayed[0]["text/html"]
    assert "&lt;i&gt;a&lt;/i&gt; &amp; b" in page and "&lt;u&gt;title" in page


def test_text_keeps_the_themes_colour(displayed):
    bar_chart({"a": 1}, "title")
    assert not re.search(r'[";]color:|<style', displayed[0]["text/html"])


def test_all_zeros_and_no_values_are_drawn(displayed):
    bar_chart({"a": 0})
    bar_chart({})
    assert widths(displayed[0]) == ["0.0"]
    assert all("(no values)" in form for form in displayed[1].values())


@pytest.mark.parametrize("value", [-1, float("nan"), float("inf"), None, "3"])
def test_a_value_that_is_no_length_is_named(value):
    with pytest.raises(ValueError, match="'missed' needs a number"):
        bar_chart({"missed": value})


def test_other_bad_arguments_are_explained():
    with pytest.raises(TypeError, match="takes a dict"):
        bar_chart([1, 2])
    with pytest.raises(ValueError, match="above 0"):
        bar_chart({"a": 1}, full=0)


@pytest.mark.parametrize("count", [1, 3, WIDTH, 1000])
def test_progress_yields_everything_and_ends_the_same(count, capsys):
    assert list(progress(iter(range(count)))) == list(range(count))
    assert capsys.readouterr().out == f"Working through {count:,} items {'.' * WIDTH} done\n"


def test_progress_counts_only_finished_work_and_ends_its_line(capsys):
    for number in progress(range(4)):
        if number == 1:
            break
    assert capsys.readouterr().out == "Working through 4 items .....\n"


def test_progress_over_nothing(capsys):
    assert list(progress([])) == []
    assert capsys.readouterr().out == "Nothing to do.\n"
