"""How often the reader's question on UTC is asked, rightly and wrongly: ``python -m benchmarks.time_zones``.

Real local times are drawn by city and type, written in four ways, and judged as the reader judges them.
"""

from collections import Counter

import numpy as np
import pandas as pd

from benchmarks.inputs import DATA
from fastcrime import read_incidents
from fastcrime.io.recognise.coordinates import Coordinates
from fastcrime.io.recognise.zones import Zone, looks_local, looks_utc

# Each source's zone, and whether it has all kinds of crime.
SOURCES = {
    "chicago/crimes/chicago-2014.csv.gz": ("America/Chicago", True),
    "vancouver/crimes/*2022*": ("America/Vancouver", True),
    "portals/atlanta*": ("America/New_York", True),
    "portals/boston*": ("America/New_York", True),
    "portals/houston*": ("America/Chicago", True),
    "portals/san-francisco-2018*": ("America/Los_Angeles", True),
    "portals/washington-dc.geojson.gz": ("America/New_York", True),
    "portals/baltimore*": ("America/New_York", False),
    "portals/cincinnati*": ("America/New_York", False),
    "portals/denver*": ("America/Denver", False),
    "portals/louisville-assaulted*": ("America/Kentucky/Louisville", False),
    "new-york/nyc*": ("America/New_York", False),
}
SIZES, DRAWS = (30, 100, 300, 1_000, 5_000), 40


def kind_of(time: pd.Series) -> str:
    hour = time.dt.hour[time != time.dt.normalize()]
    if hour.between(4, 19).mean() < 0.6:
        return "A type of the night"
    return "A type of the day" if hour.between(8, 17).mean() > 0.6 else "Another type"


def questions(local: pd.DatetimeIndex, name: str) -> dict[str, bool]:
    utc = local.tz_localize(name, ambiguous=np.zeros(len(local), bool), nonexistent="shift_forward")
    as_local, as_utc, rows = local.to_numpy(), utc.tz_convert(None).to_numpy(), np.ones(len(local), bool)
    nowhere = Coordinates(np.full(1, np.nan), np.full(1, np.nan), Counter())
    known, unknown = Zone(nowhere, name, judge_cycle=True), Zone(nowhere, judge_cycle=True)
    return {
        "Local, no mark: asked wrongly": looks_utc(as_local, rows, known),
        "Local, no mark or coordinates: asked wrongly": looks_utc(as_local, rows, unknown),
        "UTC, marked: asked wrongly": looks_local(as_utc, rows, known),
        "UTC, no mark: caught": looks_utc(as_utc, rows, known),
        "UTC, no mark or coordinates: caught": looks_utc(as_utc, rows, unknown),
        "Local, marked as UTC: caught": looks_local(as_local, rows, known),
    }


def main() -> None:
    rng, found = np.random.default_rng(0), []
    for path, (zone, mixed) in SOURCES.items():
        incidents = read_incidents(DATA / path, utc=path.endswith("geojson.gz"))
        table = incidents.table[incidents.timed]
        types = table.groupby("type", observed=True)["time"] if "type" in table else [("", table["time"])]
        groups = [(kind_of(time), name, time) for name, time in types if len(time) >= 100]
        for kind, name, time in groups + [("All types", "", table["time"])] * mixed:
            for size in (size for size in SIZES if size <= len(time)):
                for _ in range(DRAWS):
                    asked = questions(pd.DatetimeIndex(time.sample(size, random_state=rng)), zone)
                    found += [(case, kind, f"{path} {name}", size, answer) for case, answer in asked.items()]
    draws = pd.DataFrame(found, columns=["case", "kind", "group", "rows", "asked"])
    print(draws.groupby("kind")["group"].nunique().to_string())
    print((100 * draws.pivot_table("asked", ["case", "kind"], "rows")).round(1).to_string())
    wrong = draws[draws["case"].str.endswith("wrongly")].groupby(["case", "group", "rows"])["asked"].mean()
    print(wrong.nlargest(12).to_string())


if __name__ == "__main__":
    main()
