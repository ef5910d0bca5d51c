"""The page and the terminal summary of `fastcrime study`."""

from typing import TYPE_CHECKING, Any

from fastcrime.io import Incidents
from fastcrime.report import Page, about_the_data, print_charts, study_halifax, study_louisville, study_uk
from fastcrime.report.blocks import show
from fastcrime.report.score_tables import BASELINE

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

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
    title, scores, format = _main_scores(result)
    rows = (
        scores.to_frame("")
        if scores.index.nlevels == 1
        else scores[~_is_baseline(scores)].unstack(sort=False)
    )
    table = rows.map(show, format=format).rename_axis(index=None, columns=title).to_string()
    lines = [f"  {line}".rstrip() for line in table.splitlines()]
    return "\n".join([_PAGES[result.study].headline(result), *lines, *result.notes])


def draw_scores(result: "StudyResult", ax: "Axes") -> None:
    """The study's main score for each model, as bars."""
    title, scores, format = _main_scores(result)
    print_charts.bars(ax, scores, title, format=format, grey=list(scores.index[_is_baseline(scores)]))


def _main_scores(result: "StudyResult") -> tuple[str, "pd.Series", str]:
    if result.study == "uk":
        return "Accuracy", result.scores["accuracy"], ".1%"
    if result.study == "halifax":
        return "AUC", result.scores["auc"], ".3f"
    return "Balanced accuracy", result.scores["accuracy"].xs(study_louisville.BALANCED), ".1%"


def _is_baseline(scores: "pd.Series") -> Any:
    return scores.index.get_level_values(-1) == BASELINE
