"""The code and the parameter of what the estimators, transformers and metrics refuse or note."""

import pickle

import numpy as np
import pandas as pd
import pytest

from fastcrime.association import contingency
from fastcrime.cluster import HDBSCAN
from fastcrime.datasets import synthetic_city
from fastcrime.density import choose_bandwidth
from fastcrime.errors import InputError
from fastcrime.features import Calendar, HotspotDistance, PlaceType, read_rules
from fastcrime.geo import Grid, Projection, place
from fastcrime.metrics import hit_rate
from fastcrime.model_selection import RollingTimeSplit
from fastcrime.naive_bayes import CategoricalNB
from fastcrime.neighbors import KNeighborsClassifier, nearest_centroid

ONE_DAY = np.array(["2024-01-01"], "datetime64[D]")


@pytest.mark.parametrize(
    ("call", "code", "parameter"),
    [
        (lambda: contingency([], []), "empty", "x"),
        (lambda: HDBSCAN(min_distance=-1).fit([[0], [1]]), "invalid_value", "min_distance"),
        (lambda: KNeighborsClassifier(1, ties="some").fit([[0]], [0]), "invalid_value", "ties"),
        (lambda: CategoricalNB().fit([[10**9]], [0]), "over_limit", "X"),
        (lambda: nearest_centroid([[0]], [[np.nan]]), "invalid_value", "centroids"),
        (lambda: nearest_centroid([[0]], [[0]], n_jobs=0), "invalid_value", "n_jobs"),
        (lambda: choose_bandwidth([[0, 0]], None, [0, 1], [0, 1]), "too_few_rows", "points"),
        (lambda: Calendar().transform(pd.DataFrame({"type": ["theft"]})), "missing_column", "X"),
        (lambda: HotspotDistance().fit([[np.nan]]), "no_rows", "X"),
        (lambda: read_rules("absent.toml"), "not_found", "path"),
        (lambda: Grid.covering([[0, 0], [1e6, 1e6]], 1), "over_limit", "cell_m"),
        (lambda: Projection.around([0], [91]), "invalid_value", "latitude"),
        (lambda: hit_rate([1], [1], coverage=5), "invalid_value", "coverage"),
        (lambda: RollingTimeSplit().get_n_splits(groups=ONE_DAY), "too_little_history", None),
    ],
)
def test_an_error_keeps_its_code_and_parameter_across_processes(call, code, parameter):
    with pytest.raises(InputError) as raised:
        call()
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.code, error.parameter) == (code, parameter)


def test_notes_have_codes():
    spots = pd.DataFrame({"longitude": [-87.6], "latitude": 41.9, "category": "bar"})
    linker = PlaceType(spots)
    notes = [
        *place([-87.63, -87.64, 0.0], [41.88, 41.89, 0.0]).notes,
        *synthetic_city(100).quality.notes,
        linker.describe(linker.link(spots)),
    ]
    assert [note.code for note in notes] == ["stray", "synthetic", "places_matched"]
