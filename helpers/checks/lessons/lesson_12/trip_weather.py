import asyncio
from typing import Any

from helpers.checks.results import require_error
from helpers.checks.trial import Trial
from helpers.language import _


def get_trip_weather(trial: Trial) -> None:
    fetched: list[str] = []
    running: list[str] = []
    crowds: list[int] = []

    def forecast(location: str, days: int) -> dict[str, Any]:
        return {"location": location, "days": days}

    async def fetch(location: str, days: int) -> dict[str, Any]:
        fetched.append(location)
        if location == "Atlantis":
            raise RuntimeError("https://weather.invalid/?key=swordfish")
        running.append(location)
        crowds.append(len(running))
        await asyncio.sleep(0.03 if location == "Oslo" else 0.01)  # the first ends last
        running.remove(location)
        return forecast(location, days)

    def compare(description: str, advice: str, locations: list[str], days: int) -> Any:
        trial.case(description, advice, locations=locations, days=days)
        fetched.clear()
        got = trial.run(fetch, list(locations), days)
        trial.returns(got, dict, _("a dict from each location to its result"))
        return got

    pairing = _("Give each location the result of fetch(location, days).")
    places = ["Oslo", "Lima", "Kobe", "Cairo", "Perth", "Quito", "Riga"]
    got = compare(_("seven places"), pairing, places, 4)
    trial.equal(got, {place: forecast(place, 4) for place in places})
    trial.require(max(crowds) > 1, _("The places were fetched one by one. Use asyncio.gather."))
    trial.require(
        max(crowds) <= 3,
        _("Fetch no more than three at once. All the jobs must share one semaphore."),
        at_once=max(crowds),
    )

    got = compare(_("a repeated name"), pairing, ["Oslo", "Oslo", "Lima"], 1)
    trial.equal(
        sorted(fetched),
        ["Lima", "Oslo"],
        _("Fetch a repeated name only once."),
        of=_("the calls that ran"),
    )
    trial.equal(got, {place: forecast(place, 1) for place in ("Oslo", "Lima")})

    advice = _("Catch the exception for that place alone.")
    got = compare(_("a fetch that raises"), advice, ["Oslo", "Atlantis", "Lima"], 2)
    for place in ("Oslo", "Lima"):
        trial.equal(got.get(place), forecast(place, 2), _("Keep the other places' results."))
    require_error(trial, got.get("Atlantis"))
    trial.require(
        "swordfish" not in str(got),
        _("A key reached the model. Leave out the exception's text."),
        got=got.get("Atlantis"),
    )

    trial.equal(compare(_("no places"), _("Return an empty dict."), [], 2), {})
