"""The page of `fastcrime study uk`."""

from typing import TYPE_CHECKING

from fastcrime.io import Incidents
from fastcrime.report import Page, charts, start_page
from fastcrime.report.blocks import show
from fastcrime.report.score_tables import BASELINE, on_intervals, plain_table, score_table

if TYPE_CHECKING:
    from fastcrime.studies import UKStudy

METRES, FIRST_TIED = "kNN, metres", "kNN, metres, first k of tied rows"
LITERAL = {"kNN, literal Manhattan": "manhattan", "kNN, literal Euclidean": "euclidean"}
BAYES = "Naive Bayes"
_MOST_TYPES = 15  # As many as a chart can label.


def headline(result: "UKStudy") -> str:
    accuracy, literal = result.scores["accuracy"], next(iter(LITERAL))
    return (
        f"Nearest neighbours named the type of {accuracy[METRES]:.1%} of later offences with distances in metres, and "
        f"{accuracy[literal]:.1%} with the study's own distance. Naive Bayes named {accuracy[BAYES]:.1%}, and the "
        f"commonest type {accuracy[BASELINE]:.1%}."
    )


def draw(result: "UKStudy", incidents: Incidents) -> Page:
    """Draw the scores, the choice of settings, the errors and the cleaned data."""
    page = start_page(result, "The UK study", headline(result), incidents)
    page.section(
        "Scores on later incidents",
        "The study's distance is |Δlatitude| + |Δlongitude| + |Δdays|, or its Euclidean form. Taken literally, one "
        "day outweighs a whole city, so only the latest training days vote. In metres, the validation rows chose "
        f"k = {result.settings[METRES]['k']:.0f} and {result.settings[METRES]['metres_per_day']:g} m for a day.",
        "Most incidents share their point with others. All rows tied with the k-th vote, since taking the first k "
        "favours whichever type the file lists first. Naive Bayes uses the location name, the month, and bands of "
        "latitude and of longitude.",
    )
    caption = on_intervals(result.interval_units)
    page.add(score_table(result.scores, "Models", [METRES], caption))
    _settings(page, result)

    page.section("Nearest neighbours in metres, by type")
    met = result.by_class[result.by_class["offences"] > 0]
    page.add(score_table(met, "Each type against the rest"))
    rest = result.confusion.index[_MOST_TYPES - 1 :] if len(result.confusion) > _MOST_TYPES + 1 else []
    folded = result.confusion.rename(index=(rarer := dict.fromkeys(rest, "rarer types")), columns=rarer)
    folded = folded.groupby(level=0, sort=False).sum().T.groupby(level=0, sort=False).sum().T
    used = folded.index[folded.sum(axis=0) + folded.sum(axis=1) > 0]
    page.add(charts.confusion_matrix(folded.loc[used, used], "Confusion matrix"))

    page.section(
        "The cleaned data", f"Rows removed as inconsistent: {show(result.removed)}. The notes below say why."
    )
    page.add(
        charts.bar(result.types.head(_MOST_TYPES), "Offences of the commonest types"),
        charts.bar(result.locations, "The commonest location names") if len(result.locations) else None,
    )
    page.add(
        charts.line(result.months, "Offences a month", caption="The first and last month may be incomplete.")
    )
    return page


def _settings(page: Page, result: "UKStudy") -> None:
    page.section(
        "Settings", "The best accuracy on the validation rows, the latest training rows, chose each."
    )
    votes = result.tuning.dropna(subset="k").astype({"k": int})
    distance = (
        votes["metres_per_day"].map("A day is {:g} m".format).where(votes["model"] == METRES, votes["model"])
    )
    by_k = votes.assign(distance=distance).pivot_table("accuracy", "k", "distance", sort=False)
    page.add(
        charts.heat_map(by_k.T.rename_axis(index=None), "Validation accuracy by k and distance", format=".1%")
    )
    chosen = {
        name: ", ".join(f"{k.replace('_', ' ')}: {v:g}" for k, v in s.items())
        for name, s in result.settings.items()
    }
    page.add(
        plain_table(result.scores.drop(BASELINE)[[]].assign(settings=list(chosen.values())), "Chosen"),
        plain_table(result.periods, "Parts"),
    )
