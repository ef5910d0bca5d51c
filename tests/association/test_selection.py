import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastcrime.association import SelectByCramersV, cramers_v
from fastcrime.errors import IdentifierWarning, InputError
from fastcrime.naive_bayes import CategoricalNB

N = 6_000
RNG = np.random.default_rng(0)
LABELS = RNG.integers(0, 3, N)
TABLE = pd.DataFrame(
    {
        "premise": np.where(RNG.random(N) < 0.5, LABELS, RNG.integers(0, 3, N)).astype(str),
        "hour": RNG.integers(0, 24, N),
        "block": RNG.integers(0, 150, N),
        "city": "Utopia",
    }
)


@pytest.mark.filterwarnings("ignore::fastcrime.errors.IdentifierWarning", "ignore:No features were selected")
@parametrize_with_checks([SelectByCramersV()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_chance_alone_selects_nothing():
    selector = SelectByCramersV().fit(TABLE, LABELS)
    assert selector.get_feature_names_out().tolist() == ["premise"]
    assert selector.scores_[0] == cramers_v(TABLE["premise"], LABELS, bias_correction=True)
    assert np.isnan(selector.scores_[3])
    plain = SelectByCramersV(bias_correction=False).fit(TABLE, LABELS)
    assert plain.get_feature_names_out().tolist() == ["premise", "block"]


@pytest.mark.parametrize("corrected", [False, True])
def test_identifiers_are_named_and_left_out(corrected):
    table = TABLE[["premise"]].assign(
        row=np.arange(N),
        case=np.arange(N) * 3 // 4 * 3 + LABELS,  # Some cases have two offences, of one type.
        crime_id=np.where(LABELS == 0, np.arange(N), np.nan),  # Blank for most types.
    )
    with pytest.warns(IdentifierWarning, match="'row', 'case', 'crime_id'"):
        selector = SelectByCramersV(bias_correction=corrected).fit(table, LABELS)
    assert selector.identifier_like_.tolist() == ["row", "case", "crime_id"]
    assert selector.get_support().tolist() == [True, False, False, False]


@pytest.mark.parametrize("make", [list, tuple])
def test_a_tiny_table_keeps_its_ordinary_column(make):
    rows = make([[5, "a", 7], [5, "b", 0], [6, "a", 8], [6, "b", 9]])
    with pytest.warns(IdentifierWarning, match="'x2'"):
        assert SelectByCramersV().fit_transform(rows, list("aabb")).tolist() == [row[:1] for row in rows]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_a_table_keeps_its_kind(make):
    kept = SelectByCramersV().fit_transform(make(TABLE), pl.Series(LABELS))
    assert type(kept) is type(make(TABLE))
    assert kept.equals(make(TABLE[["premise"]]))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_columns_in_another_order_are_refused(make):
    with pytest.raises(ValueError, match="same order"):
        SelectByCramersV().fit(make(TABLE), LABELS).transform(make(TABLE.iloc[:, ::-1]))


def test_in_a_pipeline():
    pipeline = make_pipeline(SelectByCramersV(), OrdinalEncoder(), CategoricalNB()).fit(TABLE, LABELS)
    assert pipeline.score(TABLE, LABELS) == pytest.approx(2 / 3, abs=0.03)


def test_bad_input_is_named():
    with pytest.raises(InputError, match=r"threshold.*10"):
        SelectByCramersV(10).fit(TABLE, LABELS)
    with pytest.raises(InputError, match="6,000 rows, but `y` has 5"):
        SelectByCramersV().fit(TABLE, LABELS[:5])
