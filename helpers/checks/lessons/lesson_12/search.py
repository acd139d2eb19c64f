import copy
from functools import partial
from typing import Any

from helpers.calling.toolbox import Toolbox
from helpers.checks.lessons.lesson_12 import HOTELS
from helpers.checks.results import require_error, require_words
from helpers.checks.trial import Trial
from helpers.language import _


def search_hotels(trial: Trial) -> None:
    def search(description: str, advice: str, **arguments: Any) -> Any:
        trial.case(description, advice, **arguments)
        table = copy.deepcopy(HOTELS)
        got = trial.run(table, **arguments)
        trial.require(table == HOTELS, _("Leave the table unchanged: build new dicts."))
        return got

    def require_hotels(got: Any, *keys: str) -> None:
        trial.returns(got, dict, _('a dict: {"hotels": [...]}'))
        served = _("This city is in the table. Compare both names in lower case.")
        if keys:
            trial.require("error" not in got, served, got=got)
        expected = [{"hotel_id": key, "price": HOTELS[key]["price"]} for key in keys]
        trial.equal(got, {"hotels": expected})

    shape = _('Return {"hotels": [...]}, with only hotel_id and price for each hotel.')
    require_hotels(search(_("a city with one hotel"), shape, location="Rio de Janeiro"), "RJ-1")
    got = search(
        _("a city with four"), _("List the three cheapest, cheapest first."), location="Oslo"
    )
    require_hotels(got, "OS-4", "OS-2", "OS-3")
    got = search(
        _("other capitals"), _("Ignore the case of both names."), location="RIO de janeiro"
    )
    require_hotels(got, "RJ-1")

    trial.case(_("the schema that a model sees"))
    schema = Toolbox(partial(trial.answer, HOTELS)).schemas[0]["function"]["parameters"]
    entry = schema["properties"].get("max_price", {})
    trial.require(entry, _("Add a parameter named max_price."), schema=schema)
    trial.require(
        any(kind.get("type") in ("integer", "number") for kind in entry.get("anyOf", [entry])),
        _("Give max_price a type hint for a number."),
        got=entry,
    )
    require_words(trial, entry.get("description", ""), _("Describe max_price, under Args."))

    got = search(
        _("a limit"), _("A hotel at exactly max_price counts."), location="Oslo", max_price=100
    )
    require_hotels(got, "OS-4", "OS-2")
    empty = _("We do serve this city, so return an empty list of hotels.")
    require_hotels(search(_("nothing cheap enough"), empty, location="Oslo", max_price=10))
    zero = _("0 is a limit too. Compare max_price with None.")
    require_hotels(search(_("a limit of 0"), zero, location="Oslo", max_price=0))
    got = search(
        _("a city that is not in the table"), _("Name the cities that are."), location="Lima"
    )
    text = require_error(trial, got, "Oslo", "Rio de Janeiro")
    trial.require(
        "commission" not in text, _("Name the cities, and leave out their rows."), got=got
    )
