"""A synthetic national archive on a local cluster with capped workers: ``python -m benchmarks.archive``.

Each result is checked against totals that were noted while the files were written.
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from fastcrime import distributed
from fastcrime.datasets import synthetic_city
from fastcrime.features import HotspotDistance, SpaceTime
from fastcrime.forecast import StudyArea
from fastcrime.neighbors import KNeighborsClassifier

FILE_ROWS, FILE_DAYS = 500_000, 7
MEMORY_LIMIT = "2GB"
BOUNDARY = shapely.box(-35.1, 39.9, -34.9, 40.1)


def write_week(folder: Path, week: int) -> pd.DataFrame:
    """Write one file, unless an earlier run left it, and give its rows by type and premise."""
    path = folder / f"week-{week:04}.parquet"
    if not path.exists():
        start = str(np.datetime64("2022-01-03") + week * FILE_DAYS)
        synthetic_city(FILE_ROWS, seed=week, days=FILE_DAYS, start=start).table.to_parquet(path)
    return pd.read_parquet(path, columns=["type", "premise"]).value_counts().unstack(fill_value=0)


@contextmanager
def timed(step: str, rows: int) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds = time.perf_counter() - start
    print(f"| {step} | {seconds:.1f} | {rows / seconds / 1e6:.1f} |", flush=True)


def measure(client: Any, paths: list[Path], truth: pd.DataFrame) -> None:
    from sklearn.pipeline import make_pipeline

    rows, area = int(truth.to_numpy().sum()), StudyArea.within(BOUNDARY, cell_m=200)
    print(
        f"{rows:,} rows in {len(paths)} files\n\n| Step | Seconds | Million rows a second |\n|---|---:|---:|"
    )
    with timed("`read_incidents`: both passes", rows):
        archive = distributed.read_incidents(paths)
    with timed("Reading the rows into the workers: `persist`", rows):
        table = archive.table.persist()
        assert table.map_partitions(len).sum().compute() == rows
    with timed("`contingency`", rows):
        counts = distributed.contingency(table, "type", "premise")
    assert np.array_equal(counts, truth.loc[counts.index, counts.columns])
    with timed("`cramers_v_matrix`, 3 columns", rows):
        matrix = distributed.cramers_v_matrix(table[["type", "premise", "district"]])
    assert np.isclose(matrix.loc["type", "premise"], _cramers_v(truth), rtol=1e-9)
    with timed("`fit_naive_bayes`, 3 features", rows):
        bayes = distributed.fit_naive_bayes(table, ["premise", "district", "address"])[-1]
    assert np.array_equal(bayes.category_count_[0], counts)
    with timed("`density_grid`, 250 m Gaussian", rows):
        density = distributed.density_grid(table, area.projection, area.grid, bandwidth=250)
    assert np.isclose(density.sum() * 200**2, rows, rtol=1e-4)
    with timed("`forecast_counts` by day and cell", rows):
        by_day = distributed.forecast_counts(table, area, by=["day", "cell"])
    assert by_day["count"].sum() == rows

    inputs, sample = ["time", "longitude", "latitude"], archive.sample
    knn = make_pipeline(SpaceTime(), KNeighborsClassifier(10)).fit(sample[inputs], sample["type"])
    hotspots, first = HotspotDistance(min_cluster_size=10).fit(sample), table.partitions[0].compute()
    predicted = distributed.predict(knn, table[inputs])
    distances = distributed.hotspot_distance(hotspots, table)
    with timed(f"`predict`, 10 neighbours among {len(sample):,}", rows):
        assert predicted["predicted"].count().compute() == rows
    assert np.array_equal(predicted.head(1000).iloc[:, 1:], knn.predict_proba(first[inputs][:1000]))
    with timed(f"`hotspot_distance`, {len(hotspots.centroids_)} hotspots", rows):
        assert distances["hotspot_distance_m"].count().compute() == rows
    assert np.array_equal(distances.head(1000), hotspots.transform(first[:1000]))
    peaks = client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)  # KiB on Linux.
    print(f"\nPeak memory of a worker: {max(peaks.values()) * 1024 / 1e9:.2f} GB, capped at {MEMORY_LIMIT}.")


def _cramers_v(table: pd.DataFrame) -> float:
    from scipy.stats.contingency import association

    return association(table.to_numpy(np.int64))


def main() -> None:
    from distributed import LocalCluster

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000_000, help="rounded up to whole files")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--folder", type=Path, help="keep the files here, and use them again")
    options = parser.parse_args()
    weeks = range(-(-options.rows // FILE_ROWS))
    with (
        tempfile.TemporaryDirectory() as scratch,
        LocalCluster(
            n_workers=options.workers,
            threads_per_worker=1,
            memory_limit=MEMORY_LIMIT,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=scratch,
        ) as cluster,
        cluster.get_client() as client,
    ):
        folder, workers = (options.folder or Path(scratch)).absolute(), set(client.nthreads())
        folder.mkdir(parents=True, exist_ok=True)
        truth = pd.concat(client.gather([client.submit(write_week, folder, week) for week in weeks]))
        measure(client, [folder / f"week-{week:04}.parquet" for week in weeks], truth.groupby(level=0).sum())
        assert set(client.nthreads()) == workers, "A worker passed its memory limit and was restarted."


if __name__ == "__main__":
    main()
