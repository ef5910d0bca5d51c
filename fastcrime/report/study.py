"""The page and the terminal summary of `fastcrime study`."""

from fastcrime.classify.scores import BASELINE
from fastcrime.io import Incidents
from fastcrime.report import Page, about_the_data
from fastcrime.report.blocks import show
from fastcrime.report.study_halifax import halifax_page
from fastcrime.report.study_louisville import louisville_page
from fastcrime.report.study_uk import uk_page
from fastcrime.studies import HalifaxStudy, LouisvilleStudy, UKStudy
from fastcrime.studies.louisville_inputs import BALANCED

Study = UKStudy | HalifaxStudy | LouisvilleStudy


def study_page(result: Study, incidents: Incidents) -> Page:
    """Draw a study's tables and figures.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> from fastcrime.studies import uk_study
    >>> city = synthetic_city(500)
    >>> study_page(uk_study(city), city).title
    'The UK study'
    """
    if isinstance(result, UKStudy):
        page = uk_page(result, incidents)
    elif isinstance(result, HalifaxStudy):
        page = halifax_page(result, incidents)
    else:
        page = louisville_page(result, incidents)
    about_the_data(page, incidents, *result.notes)
    return page


def summary_lines(result: Study) -> list[str]:
    """The main scores as lines for a terminal."""
    if isinstance(result, UKStudy):
        title, rows = "Accuracy", result.scores[["accuracy"]].map(show, format=".1%").set_axis([""], axis=1)
    elif isinstance(result, HalifaxStudy):
        title, rows = "AUC", result.scores["auc"].drop(BASELINE).unstack(sort=False).map(show, format=".3f")
    else:
        accuracy = result.scores["accuracy"].xs(BALANCED).drop(BASELINE, level="model")
        title, rows = "Balanced accuracy", accuracy.unstack(sort=False).map(show, format=".1%")
    return [
        f"  {line}".rstrip() for line in rows.rename_axis(index=None, columns=title).to_string().splitlines()
    ]
