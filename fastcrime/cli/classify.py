"""`fastcrime classify`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fastcrime.cli.options import (
    Places,
    Scheduler,
    Seed,
    Source,
    Station,
    TestFrom,
    Weather,
    need,
    weather_near,
)
from fastcrime.cli.output import Output

if TYPE_CHECKING:
    from fastcrime.classify import Classification
    from fastcrime.io import Incidents


def command(
    source: Source,
    out: Output,
    top: Annotated[
        int,
        typer.Option(
            min=1, max=50, metavar="N", help="Tell the N commonest types apart; the rest are 'other'."
        ),
    ] = 5,
    models: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES",
            help="The models to compare, with commas between: boosted, knn, bayes (these three by default), "
            "logistic, multinomial, forest, svm, ensemble, mlp, embedding.",
        ),
    ] = None,
    test_from: TestFrom = None,
    use: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Add this column to the inputs. Repeatable.")
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="Leave out this column, or hour, weekday, day or month. Repeatable."
        ),
    ] = None,
    places: Places = None,
    weather: Weather = None,
    station: Station = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Compare crime-type models on the latest incidents, then refit the best on everything and save it."""
    from fastcrime.classify import classify
    from fastcrime.classify.catalogue import chosen_models
    from fastcrime.io.context.places import read_places

    need("--station", station, "--weather", weather)
    names = None if models is None else chosen_models(models)  # Before a long read.
    catalogue = read_places(places) if places else None
    incidents = source.read()
    result = classify(
        incidents,
        top=top,
        models=names,
        test_from=test_from,
        use=use or (),
        ignore=ignore or (),
        places=catalogue,
        weather=weather_near(incidents, weather, station),
        seed=seed,
    )
    write_classification(result, incidents, out)


def write_classification(result: "Classification", incidents: "Incidents", out: Output) -> None:
    """Write the report, the figures and the model, and sum them up."""
    from fastcrime.classify.model import SENSITIVE
    from fastcrime.report.classify import classify_page, headline, score_lines

    out.report(classify_page(result, incidents))
    out.metrics(
        {
            "classes": result.by_class.index,
            "best": result.best,
            "saved": result.model and result.model.name,
            "periods": result.periods.to_dict("index"),
            "scores": result.scores.to_dict("index"),
            "scores_without_other": result.scores_without_other.to_dict("index"),
            "interval_units": result.interval_units,
            "validation": result.choices,
            "by_class": result.by_class,
            "confusion": result.confusion.to_numpy(),
            "reliability": result.reliability,
            "importance": result.importance,
            "columns": result.screening.verdicts,
            "notes": [*result.screening.cautions, *result.notes, *incidents.quality.notes],
        }
    )
    out.say(headline(result), *score_lines(result.scores), *result.screening.cautions, *result.notes)
    if result.model:
        result.model.save(out.path("model.fastcrime"))
        if result.model.holds_incidents:
            out.say(SENSITIVE)
