"""The page and the terminal summary of `fastcrime study`."""

from typing import TYPE_CHECKING, Any

from fastcrime.io import Incidents
from fastcrime.report import Page, about_the_data, study_halifax, study_louisville, study_uk
from fastcrime.report.blocks import show
from fastcrime.report.score_tables import BASELINE

if TYPE_CHECKING:
    from fastcrime.studies.result import StudyResult

_PAGES: dict[str, Any] = {"uk": study_uk, "halifax": study_halifax, "louisville": study_louisville}


def study_page(result: "StudyResult", incidents: Incidents) -> Page:
    """Draw a study's tables and figures.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> from fastcrime.studies import uk_study
    >>> city = synthetic_city(500)
    >>> study_page(uk_study(city), city).title
    'The UK study'
    """
    page = _PAGES[result.study].draw(result, incidents)
    about_the_data(page, incidents, *result.notes)
    return page


def summary(result: "StudyResult") -> str:
    """What the command prints."""
    if result.study == "uk":
        title, rows = "Accuracy", result.scores[["accuracy"]].map(show, format=".1%").set_axis([""], axis=1)
    elif result.study == "halifax":
        title, rows = "AUC", result.scores["auc"].drop(BASELINE).unstack(sort=False).map(show, format=".3f")
    else:
        accuracy = result.scores["accuracy"].xs(study_louisville.BALANCED).drop(BASELINE, level="model")
        title, rows = "Balanced accuracy", accuracy.unstack(sort=False).map(show, format=".1%")
    scores = [
        f"  {line}".rstrip() for line in rows.rename_axis(index=None, columns=title).to_string().splitlines()
    ]
    return "\n".join(
        [_PAGES[result.study].headline(result), *scores, *getattr(result, "cautions", ()), *result.notes]
    )
