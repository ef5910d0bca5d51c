"""`fastcrime classify`."""

from typing import Annotated

import typer

from fastcrime.cli import options
from fastcrime.cli.options import Source, need, weather_near


def command(
    source: Source,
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
    test_from: options.TestFrom = None,
    use: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Add this column to the inputs. Repeatable.")
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="Leave out this column, or hour, weekday, day or month. Repeatable."
        ),
    ] = None,
    places: options.Places = None,
    weather: options.Weather = None,
    station: options.Station = None,
    keep_incidents: Annotated[
        bool,
        typer.Option(
            "--keep-incidents",
            help="Save knn if it is the best model, though its file holds every incident's place, day and type.",
        ),
    ] = False,
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
) -> "options.Result":
    """Compare crime-type models on the latest incidents, then refit the best on everything and save it."""
    from fastcrime.classify import classify
    from fastcrime.classify.catalogue import chosen_models
    from fastcrime.io.context.places import read_places

    need("--station", station, "--weather", weather)
    names = None if models is None else chosen_models(models)  # Before a long read.
    catalogue = read_places(places) if places else None
    selection = source.select()
    return classify(
        selection,
        top=top,
        models=names,
        test_from=test_from,
        use=use or (),
        ignore=ignore or (),
        places=catalogue,
        weather=weather_near(selection, weather, station),
        keep_incidents=keep_incidents,
        seed=seed,
    )
