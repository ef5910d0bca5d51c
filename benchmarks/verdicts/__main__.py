"""Print the table of docs/verdicts.md: ``python -m benchmarks.verdicts``."""

import argparse
from importlib import import_module

import pandas as pd
from scipy.stats import binomtest

from benchmarks.inputs import DATA
from benchmarks.verdicts.places import steadiness
from fastcrime import read_incidents

PARTS = (
    *("change", "table", "operations", "times", "places", "new_places", "emerging", "alerts"),
    *("ranges", "baselines", "topics", "gains"),
)
CITIES = {
    "Chicago": "chicago/crimes",
    "Vancouver": "vancouver/crimes",
    "Northern Ireland": "northern-ireland",
}


def rate(hits: int, trials: int) -> str:
    """A percentage with its 95% Wilson interval."""
    low, high = binomtest(int(hits), trials).proportion_ci(method="wilson")
    return f"{100 * hits / trials:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=PARTS, action="append")
    given = parser.parse_args()
    sources = {name: read_incidents(DATA / folder) for name, folder in CITIES.items()}
    table = pd.DataFrame(columns=list(CITIES))
    for part in given.only or PARTS:
        for label, city, hits, trials in import_module(f"benchmarks.verdicts.{part}").rows(
            sources, given.trials, given.seed
        ):
            table.loc[label, city] = rate(hits, trials)
        if part == "places":
            label = "Robbery, a rolling 90 days: top ten within 200 m of next week's top twenty"
            table.loc[label, "Chicago"] = rate(
                *steadiness(sources["Chicago"].of_type("robbery"), given.trials)
            )
    print("| Percent of trials |", " | ".join(table.columns), "|\n|" + "---|" * (len(table.columns) + 1))
    for label, cells in table.fillna("").iterrows():
        print(f"| {label} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
