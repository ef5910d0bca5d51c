"""A saved model has nothing of a group of under five events."""

import json
import zipfile
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from fastcrime.classify import classify, load_model
from fastcrime.classify.encoding import Examples
from fastcrime.classify.model import SENSITIVE
from fastcrime.classify.neighbour_features import NeighbourFeatures
from fastcrime.classify.site_counts import SMOOTHING, SiteShares
from fastcrime.errors import InputError
from fastcrime.features.sites import Circle
from fastcrime.io import Incidents

POINT, NEAREST = Circle(cell_m=1), Circle(cell_m=1, cells=3)


def examples(x, days=0, kind=0, weight=1, is_event=True, **codes):
    frame = pd.DataFrame({"x": np.asarray(x, float), "y": 0.0, "day": days, **codes})
    frame["time"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(frame.pop("day"), "D")
    kind, weight, is_event = (np.broadcast_to(values, len(frame)) for values in (kind, weight, is_event))
    return Examples(frame, kind, weight, is_event, 2, {name: max(codes[name]) + 1 for name in codes})


def tables(past, *circles):
    (shares,) = SiteShares.before([len(past)], circles, past, past.label)
    return [(table.sites.tolist(), table.counts.tolist()) for table in shares.tables]


def document_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("model.json"))


def test_a_point_needs_five_events_not_five_rows_or_offences():
    x = [7] * 5 + [5_007] * 4 + [10_007] * 6 + [15_007]
    past = examples(x, weight=[1] * 15 + [50], is_event=[True] * 10 + [False] * 5 + [True])
    assert tables(past, POINT, NEAREST) == [([[7, 0]], [[5]])] * 2


def test_rare_points_are_pooled_on_the_grid():
    past = examples([1, 2, 3, 4, 49, 101, 102, 103, 160, 199])
    assert tables(past, POINT, NEAREST) == [([], []), ([[25, 25], [150, 50]], [[5], [5]])]


def test_the_tables_show_neither_the_day_nor_the_order_of_incidents():
    def counted(x, day):
        days = [0] * 5 + [day] + [400] * 6
        past = examples(x, days, kind=[0] * 5 + [1] + [0] * 6, weight=1000)
        return tables(past, Circle(cell_m=1, half_life_days=365))

    assert (
        counted([3] * 6 + [9] * 6, 320) == counted([3] * 6 + [9] * 6, 399) != counted([3] * 6 + [9] * 6, 300)
    )
    assert counted([9] * 6 + [3] * 6, 320)[0][0] == [[3, 0], [9, 0]]


def test_subtracting_nested_groups_gives_a_type_at_a_stored_address_or_in_a_square():
    """What docs/privacy.md says that it gives: the odd incident's type, but not its premise or its point."""
    circles = Circle(("address",)), Circle(("address", "premise")), Circle(cell_m=100), NEAREST

    def counted(x, premise):
        return tables(
            examples([7] * 5 + [x], kind=[0] * 5 + [1], address=[0] * 6, premise=[0] * 5 + [premise]),
            *circles,
        )

    address, with_premise, square, point = (counts for _, counts in counted(20, 1))
    assert np.subtract(address, with_premise).tolist() == np.subtract(square, point).tolist() == [[0, 1]]
    assert counted(20, 1) == counted(93, 2)


def test_shares_are_those_of_a_plain_count():
    rng = np.random.default_rng(0)
    x, premise, kind = rng.integers(-500, 500, 300), rng.integers(-1, 5, 300), rng.integers(0, 2, 300)
    past = examples(x, kind=kind, premise=premise)
    early, _ = SiteShares.before([250, 300], [Circle(("premise",), 100)], past, past.label)
    same = (premise[:, None] == premise[:250]) & (x[:, None] // 100 == x[:250] // 100) & (premise[:250] >= 0)
    counts = same @ np.eye(2)[kind[:250]] * (same.sum(axis=1, keepdims=True) >= 5)
    total = counts.sum(axis=1, keepdims=True)
    assert 0 < np.count_nonzero(total) < (premise >= 0).sum()
    expected = np.hstack([(counts + SMOOTHING * early.prior_) / (total + SMOOTHING), total])
    np.testing.assert_allclose(early.transform(past.frame), expected, rtol=1e-6)


@pytest.mark.parametrize(("most_rows", "ends"), [(999, [50, 100, 200, 300, 400]), (150, [250, 320, 400])])
def test_training_rows_are_counted_only_by_later_periods(most_rows, ends):
    past = examples([7] * 400, days=np.arange(400) // 10, kind=np.arange(400) % 2)
    past = replace(past, sizes={"hotspot distance": 1})
    width = NeighbourFeatures.by_period(past, 10**9)[1][0].width
    found, known = NeighbourFeatures.by_period(past, most_rows * width)
    assert found == ends
    assert [features.counters[0].tables[0].counts.sum() for features in known] == ends


def test_a_code_of_under_five_events_is_unknown():
    past = examples([0] * 11, is_event=[True] * 9 + [False] * 2, hour=[3] * 5 + [4] * 6)
    assert past.without_rare_codes().frame["hour"].tolist() == [3] * 5 + [-1] * 6


def planted(city, name, east):
    """The city and, far to its east, one incident of six rows, one with a count of 50, and four more."""
    table = city.table.astype({"address": str, "premise": str, "district": str, "type": str})
    table = table.assign(case=np.arange(len(table)), count=1, unit=np.arange(len(table)) % 3)
    rows = table.iloc[[1500] * 6 + [1501, 1502, 1503]].assign(longitude=table["longitude"].max() + east)
    rows = rows.assign(address=f"1 {name}", premise=name, district=name, unit=name, count=[1] * 8 + [50])
    table = pd.concat([table, rows.assign(case=rows["case"] + 10_000, type=name)]).astype({"unit": str})
    return Incidents.from_table(
        table.reset_index(drop=True), quality=replace(city.quality, incident_column="case")
    )


@pytest.mark.parametrize("name", ["boosted", "bayes", "logistic", "multinomial", "embedding"])
def test_no_model_lists_a_value_or_keeps_a_point_of_four_events(city, name, tmp_path):
    if name == "embedding":
        pytest.importorskip("torch")
    incidents = planted(city, "Secret", 0.1)
    model = classify(incidents, models=[name], top=20, use=["unit"]).model
    model.save(tmp_path / "m")
    document = document_of(tmp_path / "m")
    assert "secret" not in json.dumps(document).lower()
    assert (document["version"], document["holds_incidents"], document["notice"]) == (2, False, None)
    assert not load_model(tmp_path / "m").holds_incidents

    plane, x = model.encoding.plane, model.encode(incidents)["x"]
    assert plane.box[1, 0] - 25_000 < x.iloc[-1] - 5_000
    assert (plane.box % 1000 == 500).all()
    assert (plane.hotspots % 100 == 50).all()
    assert plane.hotspots[:, 0].max() < x.iloc[-1] - 5_000
    if name == "boosted":
        for counter in model.learner.history.counters:
            for circle, table in zip(counter.circles, counter.tables, strict=True):
                assert (table.counts.sum(axis=1) >= 5).all()
                if circle.cell_m and circle.cell_m <= 100:  # Wider squares may pool it with the city's edge.
                    assert (table.sites[:, -2] * circle.cell_m < x.iloc[-1] - 2_000).all()
    elif name in ("logistic", "embedding"):
        edges = model.learner.layout.edges["x"]
        assert (edges % 100 == 50).all()
        assert np.bincount(edges.searchsorted(x)).min() >= 5


def test_trees_see_coordinates_only_on_the_grid(result, city):
    model = result.model
    assert (model.learner.history.transform(model.encode(city))[:, -2:] % 100 == 50).all()


def test_only_the_values_that_a_model_uses_are_listed(city):
    model = classify(city, models=["bayes"]).model
    assert set(model.encoding.levels) == set(model.learner.tables) & {
        "address",
        "premise",
        "street",
        "area: district",
    }
    assert len(model.encoding.levels) < 4


def test_the_flats_of_a_house_are_one_address(city, result):
    flats = city.table["address"].astype(str) + " Apt " + (city.table.index % 2).astype(str)
    model = classify(replace(city, table=city.table.assign(address=flats)), models=["boosted"]).model
    assert model.encoding.levels == result.model.encoding.levels


def test_a_first_or_last_day_of_under_five_events_is_not_stored(city):
    incidents = city.between("2022-01-12", "2022-11-16")
    days = incidents.table["time"].dt.date.value_counts().sort_index()
    assert days.iloc[0] >= 5 <= days.iloc[-1]
    model = classify(incidents, models=["bayes"]).model
    assert (model.first_day, model.last_day) == (date(2022, 1, 12), date(2022, 11, 16))
    thin = incidents.subset(np.arange(days.iloc[0] - 4, len(incidents) - days.iloc[-1] + 4))
    model = classify(thin, models=["bayes"]).model
    assert (model.first_day, model.last_day) == (date(2022, 1, 10), date(2022, 11, 20))


def test_types_that_each_have_one_event_are_refused(city):
    table = city.table.assign(type=pd.Categorical(city.table.index.astype(str)))
    with pytest.raises(InputError, match="No type has 5 incidents"):
        classify(replace(city, table=table), models=["bayes"])


@pytest.fixture(scope="module")
def stripes(city):
    """Types that only the coordinates tell apart, so that knn beats bayes."""
    kind = np.where(city.table["latitude"] // 0.03 % 2, "theft", "assault")
    return Incidents.from_table(city.table[["time", "longitude", "latitude"]].assign(type=kind))


@pytest.mark.parametrize(
    ("models", "keep", "saved"),
    [("knn,bayes", False, "bayes"), ("knn", False, None), ("knn,bayes", True, "knn")],
)
def test_knn_is_saved_only_when_asked(stripes, models, keep, saved, tmp_path):
    result = classify(stripes, models=[models], keep_incidents=keep)
    result.save(tmp_path)
    path = tmp_path / "model.fastcrime"
    assert (result.best, result.metrics()["saved"]) == ("knn", saved)
    assert (document_of(path)["model"] if path.exists() else None) == saved
    assert ("`keep_incidents=True` saves knn" in result.summary()) != keep
    assert (SENSITIVE in result.summary()) == keep
    if keep:
        assert document_of(path)["holds_incident_coordinates"]
        assert document_of(path)["notice"] == SENSITIVE
    elif not saved:
        assert len(result.model.predict(stripes)) == len(stripes)
        with pytest.raises(InputError) as refusal:
            result.model.save(path)
        assert (refusal.value.code, refusal.value.parameter, path.exists()) == (
            "holds_incidents",
            "keep_incidents",
            False,
        )
