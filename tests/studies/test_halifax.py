from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fastcrime import select
from fastcrime.errors import InputError
from fastcrime.features.rules import Rules
from fastcrime.studies import halifax, halifax_study, paired_test
from fastcrime.studies.halifax import (
    BASE,
    CONTROL,
    CONTROL_BY_LABEL,
    ENSEMBLE,
    HOTSPOT,
    HOTSPOT_BY_LABEL,
    PLACE,
)


def test_both_t_tests():
    differences = np.random.default_rng(0).normal(0.01, 0.02, 10)
    test, plain = paired_test(differences, 1 / 9), stats.ttest_1samp(differences, 0)
    assert (test.t, test.p) == pytest.approx((plain.statistic, plain.pvalue))
    assert test.corrected_t == pytest.approx(plain.statistic / np.sqrt(1 + 10 / 9))
    assert (test.high - test.difference) * test.corrected_t / test.difference == pytest.approx(
        2.262, abs=1e-3
    )
    assert astuple(paired_test(np.zeros(10), 1 / 9)) == (0, 0, 1, 0, 1, 0, 0)


def test_a_telling_catalogue_raises_the_scores(city):
    places = city.table.drop_duplicates("address").rename(columns={"premise": "category"})
    result = halifax_study(city, places=places, folds=3, rows=600)
    gain = result.tests.sort_index().loc[PLACE, BASE, ENSEMBLE, "auc"]
    auc = result.scores["auc"].xs(ENSEMBLE, level="model")
    assert gain["difference"] == pytest.approx(auc[PLACE] - auc[BASE])
    assert gain["difference"] > 0.05
    assert result.later.loc[(PLACE, ENSEMBLE), "auc"] > 0.75
    pairs = set(result.tests.index.droplevel(["model", "measure"]))
    assert {(HOTSPOT, CONTROL), (HOTSPOT_BY_LABEL, CONTROL_BY_LABEL)} <= pairs
    assert set(result.hotspots["label"]) == {"all labels", *result.labels.index}
    assert result.place_matches["address"] == 1
    assert result.labels["types"].tolist() == ["assault", "vehicle crime", "criminal damage"]
    assert any("Sampled at random: 600 of" in note for note in result.notes)


def test_a_folds_inputs_do_not_depend_on_its_other_test_rows(city):
    label = city.table["type"].cat.codes.to_numpy() % 2
    table = city.table.assign(place_type=city.table["premise"])
    runner = halifax._FoldRunner(table, label, ["a", "b"], ["hour"], 0)
    one, more = (runner._blocks(table[:rows], label[:800]) for rows in (900, 2500))
    assert len(one) == 6
    widths = [one[name].shape[1] for name in (HOTSPOT, CONTROL, HOTSPOT_BY_LABEL, CONTROL_BY_LABEL)]
    assert widths == [1, 1, 2, 2]
    for name, block in one.items():
        np.testing.assert_array_equal(block, more[name][:900])


def test_the_studys_distance_does_not_read_the_labels(city):
    label = city.table["type"].cat.codes.to_numpy() % 2
    runner = halifax._FoldRunner(city.table, label, ["a", "b"], ["hour"], 0)
    real, swapped = (runner._blocks(city.table[:900], y) for y in (label[:800], label[799::-1]))
    np.testing.assert_array_equal(real[HOTSPOT], swapped[HOTSPOT])
    assert not np.array_equal(real[HOTSPOT_BY_LABEL], swapped[HOTSPOT_BY_LABEL])


def test_folds_are_even_and_keep_an_incident_together(city):
    table = city.table.assign(case=np.arange(2500) // 2)
    cases = replace(city, table=table, quality=replace(city.quality, incident_column="case"))
    label = (np.arange(2500) >= 500).astype(np.int32)
    fold = halifax._folds(select(cases).event, np.arange(2500), label, 10, 0)
    assert (fold[::2] == fold[1::2]).all()
    assert pd.crosstab(fold, label).drop_duplicates().to_numpy().tolist() == [[50, 200]]


def test_a_hidden_hour_is_no_input(city):
    hidden = replace(city, quality=replace(city.quality, hidden_hour_types=("assault",)))
    assert halifax._calendar_parts(hidden, np.arange(2500)) == ["weekday", "month"]


def test_groups_that_do_not_fit(city):
    with pytest.raises(InputError, match=r"groups of mine\.toml give 1.*commonest types: theft"):
        halifax_study(city, rules=Rules({"a": "theft", "b": "piracy"}, source="mine.toml"))
    _, _, names, notes = halifax._labelled(select(city, types=["theft", "drugs"]), None)
    assert names == ["theft", "drugs"]
    assert "example groups do not fit" in notes[0]
