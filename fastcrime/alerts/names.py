"""Where an alert is, in words: an address, a crossing and a beat."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fastcrime._engine.arrays import Integers
from fastcrime.alerts.baseline import Baseline
from fastcrime.io.context.streets import StreetLines
from fastcrime.io.disclosure import LEAST_EVENTS
from fastcrime.selection.areas import Areas
from fastcrime.selection.labels import crossings_near, leading
from fastcrime.selection.landmarks import Surroundings

_MOST_CROSSINGS = 50  # Of each kind of alert: more than a page lists. Each takes a search of the streets.


@dataclass(frozen=True, eq=False)
class Namer:
    """Names alerts from the incidents of every type in the baseline."""

    baseline: Baseline
    beats: Areas | None
    streets: StreetLines | None

    def named(
        self,
        table: pd.DataFrame,
        events: ArrayLike,
        rows: Integers | None = None,
        place: Integers | None = None,
    ) -> pd.DataFrame:
        """The `table` of `geometry`, `longitude` and `latitude`, with more columns before its geometry.

        Each alert gets a `beat` and a `crossing`, which follow from its shape. From five `events` up, it gets a
        landmark as its `address`. Given their own `rows`, each with the position of its `place` in the table, alerts
        also get any `main_address` that holds five of those, and how many as `at_address`. If that is most of them,
        it is the `address` too.
        """
        selection, first_day = self.baseline.selection, self.baseline.first_day(self.baseline.span)
        places, sizes = table.reset_index(drop=True), np.asarray(events)
        around = Surroundings.of(
            selection, places, (selection.incidents.table["time"] >= first_day).to_numpy()
        )
        columns = {"address": around.landmarks().reindex(places.index).where(sizes >= LEAST_EVENTS)}
        if rows is not None and place is not None:
            once = ~pd.MultiIndex.from_arrays(
                [rows, place]
            ).duplicated()  # A row with a count is one event here.
            main = leading(selection.addresses.array[rows[once]], place[once], least=LEAST_EVENTS)
            main = main.reindex(places.index)
            columns["address"] = columns["address"].mask(2 * main["rows"] > sizes, main["name"])
            columns |= {"main_address": main["name"], "at_address": main["rows"].astype("Int64")}
        if self.streets is not None:
            columns["crossing"] = crossings_near(self.streets, places.head(_MOST_CROSSINGS))
        if self.beats is not None:
            columns["beat"] = leading(self.beats.of_rows[around.rows], around.place)["name"]
        names = {name: values.reindex(places.index).array for name, values in columns.items()}
        return table.drop(columns="geometry").assign(**names, geometry=table["geometry"])
