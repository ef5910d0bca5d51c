"""The page of `fastcrime predict`."""

from typing import TYPE_CHECKING

from fastcrime.io import Incidents
from fastcrime.messages.wording import counted
from fastcrime.report import Page, about_the_data, charts, start_page
from fastcrime.report.blocks import show
from fastcrime.report.classify import TITLES, model_table, score_lines

if TYPE_CHECKING:
    from fastcrime.classify import Prediction, TypeModel


def summary(result: "Prediction") -> str:
    """What the command prints."""
    scored = f"On the {result.scored_rows:,} later rows that have {needed_to_score(result.model)}:"
    scores = [scored, *score_lines(result.scores)] if result.scored_rows else []
    return "\n".join([headline(result), *scores])


def headline(result: "Prediction") -> str:
    """One sentence on what was predicted."""
    shares = result.shares["predicted"]
    return (
        f"Predicted the type of {counted(len(result.table), 'row')}; the commonest prediction is "
        f"{shares.idxmax()} ({shares.max():.0%})."
    )


def needed_to_score(model: "TypeModel") -> str:
    """What a row must have for the model to be scored on it."""
    return "a type and a place" if model.encoding.plane else "a type"


def predict_page(result: "Prediction", model: "TypeModel", incidents: Incidents) -> Page:
    """Draw what was predicted, how much of the input the model knew, and its scores if types were given."""
    page = start_page(result, "Predicted crime types", headline(result), incidents)
    page.section(
        "Predictions",
        f"{TITLES[model.name]}, fitted on rows from {show(model.first_day)} to {show(model.last_day)}.",
    )
    page.add(
        charts.bar(
            result.shares.set_axis(
                ["Likeliest type", "Mean probability", "When the model was fitted"], axis=1
            ),
            "Shares of the classes",
            format=".0%",
            caption="A rare type is seldom the likeliest. To estimate its number, add up its probabilities.",
        ),
        charts.bar(
            result.known,
            "Rows with a value that the model knows",
            format=".0%",
            caption="A row is predicted from the inputs that it has. A missing or new value is passed over.",
        ),
    )
    if result.scored_rows:
        page.section(
            "Scores",
            f"On the {counted(result.scored_rows, 'row')} that have {needed_to_score(model)}, and are later than "
            "all that the model learned from.",
        )
        page.add(
            model_table(
                result.scores,
                "All classes",
                model.name,
                "In brackets, 95% intervals for the gain over a year.",
            )
        )
    about_the_data(page, incidents)
    return page
