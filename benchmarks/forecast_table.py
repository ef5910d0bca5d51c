"""Chicago's 2015 hit rates, and the cost of the whole command: ``python -m benchmarks.forecast_table``.

Our models' figures are those that ``fastcrime forecast`` writes. ``--rivals`` scores two others instead, on the
same cells and windows. Peak memory needs Linux or macOS.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.cases.forecast import Boosted
from benchmarks.cases.reading import with_pandas
from benchmarks.inputs import DATA
from fastcrime.forecast import History, KernelDensity, backtest, prepare
from fastcrime.io import read_boundary, read_incidents
from fastcrime.model_selection import Window

CRIMES, BOUNDARY = DATA / "chicago" / "crimes", DATA / "chicago" / "streets" / "city_boundary.shp"
TYPES, TEST_FROM = ("burglary", "robbery", "motor vehicle theft"), "2015-01-01"


@dataclass(frozen=True)
class Scott:
    """Density of the last 31 days, with the bandwidth of Scott's rule."""

    name: str = "density, Scott's rule, 31 days"

    def fit(self, past: History) -> "Scott":
        return self

    def predict(self, past: History, window: Window) -> np.ndarray:
        points = past.events.between(past.latest(31)[0], None).points
        bandwidth_m = np.sqrt(points.std(axis=0).prod()) * len(points) ** (-1 / 6)
        return KernelDensity(bandwidth_m, days=31).predict(past, window)


def by_the_command() -> dict[str, pd.DataFrame]:
    scores = {}
    for name in TYPES:
        with TemporaryDirectory() as out:
            options = ["--type", name, "--boundary", BOUNDARY, "--test-from", TEST_FROM, "--out", out]
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "fastcrime", "forecast", CRIMES, *map(str, options)], check=True
            )
            print(f"The command for {name}: {time.perf_counter() - start:.1f} s\n")
            written = json.loads(Path(out, "metrics.json").read_text(encoding="utf-8"))
        scores[name] = pd.DataFrame(written["backtest"]["scores"]).set_index("model")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"Its peak memory: {peak / 1e9:.2f} GB")
    files = sorted(CRIMES.iterdir())
    for label, read in (
        ("read_csv", lambda: list(map(pd.read_csv, files))),
        ("with dates", lambda: with_pandas(files)),
    ):
        start = time.perf_counter()
        read()
        print(f"pandas, {label}: {time.perf_counter() - start:.1f} s")
    return scores


def by_the_rivals() -> dict[str, pd.DataFrame]:
    incidents, boundary = read_incidents(CRIMES), read_boundary(BOUNDARY)
    studies = (
        (name, prepare(incidents, types=name, boundary=boundary, test_from=TEST_FROM)) for name in TYPES
    )
    return {
        name: backtest(study.history, [Scott(), Boosted()], study.windows).scores for name, study in studies
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rivals", action="store_true")
    rivals = parser.parse_args().rivals
    if not CRIMES.is_dir():
        parser.error(f"Chicago's files are not at {CRIMES}. Set FASTCRIME_DATA.")
    scores = by_the_rivals() if rivals else by_the_command()
    rates = {name: 100 * table[["hit_rate_1%", "hit_rate_5%"]] for name, table in scores.items()}
    rates["mean"] = sum(rates.values()) / len(TYPES)
    cells = {
        name: rate.apply(lambda row: "{:.2f} / {:.2f}".format(*row), axis=1) for name, rate in rates.items()
    }
    print("\nPercent of incidents in the top 1% / top 5% of cells")
    print(pd.DataFrame(cells).to_string())


if __name__ == "__main__":
    main()
