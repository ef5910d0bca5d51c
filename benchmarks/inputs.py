"""The incidents that cases run on: real police files if they are there, else the synthetic city."""

import hashlib
import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("FASTCRIME_DATA", ROOT.parent / "shared" / "data"))
CACHE = ROOT / ".benchmarks"

_CHICAGO, _NORTHERN_IRELAND = DATA / "chicago" / "crimes", DATA / "northern-ireland"


def is_synthetic() -> bool:
    return not (_CHICAGO.is_dir() and _NORTHERN_IRELAND.is_dir())


def chicago(rows: int | None = None) -> pd.DataFrame:
    """The first `rows` of Chicago's 1,173,349 located incidents, in file order.

    The columns are those of ``Incidents.table``, with ``x`` and ``y`` in metres and ``day``.
    """
    if is_synthetic():
        return _synthetic(1_173_349, days=1461).iloc[:rows]
    return _cached(_CHICAGO).iloc[:rows]


def northern_ireland(rows: int | None = None) -> pd.DataFrame:
    """Like `chicago`, from Northern Ireland's 475,015 located incidents."""
    if is_synthetic():
        return _synthetic(475_015, days=1004).iloc[:rows]
    return _cached(_NORTHERN_IRELAND).iloc[:rows]


def categories(rows: int | None = None) -> pd.DataFrame:
    """Twelve categorical columns of `chicago`; the synthetic city has seven of them."""
    table = chicago(rows)
    names = [
        "type",
        "premise",
        "Arrest",
        "Domestic",
        "District",
        "district",
        "Ward",
        "Community Area",
        "FBI Code",
    ]
    time = table["time"].dt
    return table.filter(names).assign(
        hour=time.hour, month=time.month, weekday=time.day_of_week, day=time.day
    )


def codes_of(table: pd.DataFrame) -> NDArray[np.int64]:
    """Number each column's values from 0. Columns are contiguous, which suits the rivals best."""
    return np.array([pd.factorize(table[name], use_na_sentinel=False)[0] for name in table], np.int64).T


def top_types(table: pd.DataFrame, n_classes: int = 5) -> NDArray[np.int64]:
    """Labels 0, 1, ... for the commonest types; the last stands for all the others."""
    commonest = pd.Index(table["type"].value_counts().index[: n_classes - 1].tolist())
    return commonest.get_indexer(table["type"]).astype(np.int64) % n_classes


@cache
def _cached(folder: Path) -> pd.DataFrame:
    from fastcrime import read_incidents

    files = [(path.name, path.stat().st_size) for path in sorted(folder.iterdir())]
    saved = CACHE / f"{hashlib.sha256(repr(files).encode()).hexdigest()[:16]}.parquet"
    if not saved.exists():
        CACHE.mkdir(exist_ok=True)
        unfinished = saved.with_suffix(f".{os.getpid()}")
        _placed(read_incidents(folder).table).to_parquet(unfinished)
        unfinished.replace(saved)
    return pd.read_parquet(saved)


@cache
def _synthetic(n_incidents: int, days: int) -> pd.DataFrame:
    from fastcrime.datasets import synthetic_city

    return _placed(synthetic_city(n_incidents, days=days).table)


def _placed(table: pd.DataFrame) -> pd.DataFrame:
    from fastcrime.geo import place

    placement = place(table["longitude"], table["latitude"])
    day = (table["time"] - table["time"].min().normalize()).dt.days.astype(np.float64)
    table = table.assign(x=placement.points[:, 0], y=placement.points[:, 1], day=day)
    return table[placement.usable].reset_index(drop=True)
