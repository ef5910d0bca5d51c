"""From incidents to the Louisville study's balanced parts and its three sets of features."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.arrays import Indices
from fastcrime.association import cramers_v_matrix
from fastcrime.classify.inputs import RESTATES, Screening, screen
from fastcrime.classify.labels import Classes
from fastcrime.classify.split import split_by_time
from fastcrime.errors import InputError, Note
from fastcrime.features import Calendar
from fastcrime.features.calendar import PARTS
from fastcrime.features.place_type import PlaceType
from fastcrime.features.rain import Rain
from fastcrime.features.rules import DerivedFeatures, Rules
from fastcrime.features.sampling import balanced_rows
from fastcrime.io import Incidents
from fastcrime.io.arguments import DateLike
from fastcrime.io.context.weather import Weather
from fastcrime.io.recognise.columns import listed
from fastcrime.io.recognise.subjects import AFTERWARDS
from fastcrime.io.values import name_key
from fastcrime.report.study_louisville import (
    BALANCED,
    DERIVED,
    LEAKING,
    LEAST_V,
    NATURAL,
    SELECTED,
    TRAINING,
    VALIDATION,
)
from fastcrime.selection import Selection
from fastcrime.studies import sampling

_LEAST_CLASS_ROWS, _ROWS_A_ZONE, _MOST_BANDS = 5, 200, 16  # Conventions.


@dataclass(frozen=True, eq=False)
class BalancedSamples:
    """The offences of each part, as row numbers. All parts but the natural test are balanced."""

    selection: Selection
    incidents: Incidents
    classes: Classes
    label: NDArray[np.int32]
    rows: dict[str, Indices]
    earliest: Indices
    shares: NDArray[np.float64]
    located: bool
    notes: list[Note]

    @classmethod
    def draw(
        cls,
        selection: Selection,
        rules: Rules,
        top: int,
        test_from: DateLike | None,
        most: int | None,
        seed: int,
    ) -> "BalancedSamples":
        """Split by time, keep the `top` types of the earliest part, and under-sample each part by itself."""
        split = split_by_time(selection, test_from, seed=seed)
        incidents = sampling.regrouped(selection.incidents, rules)
        types = incidents.table["type"]
        classes = Classes.commonest(types.iloc[split.tuning], incidents.weights[split.tuning], top)
        counts = np.bincount(classes.kinds(types.iloc[split.tuning]), minlength=len(classes.types))
        classes = Classes(
            tuple(t for t, n in zip(classes.types, counts, strict=False) if n >= _LEAST_CLASS_ROWS)
        )
        if len(classes.types) < 2:
            raise InputError(
                f"After regrouping, the Louisville study needs two types with at least {_LEAST_CLASS_ROWS} training "
                f"rows each, and there are {len(classes.types)}. Give more data, a larger `top` or other `rules`.",
                "too_few_rows",
            )
        label, notes = classes.kinds(types), list(split.notes)
        kept: dict[str, Indices] = {}
        rows, sizes = {}, {}
        for name, part in ((TRAINING, split.tuning), (VALIDATION, split.validation), (BALANCED, split.test)):
            if not len(kept.setdefault(name, part[label[part] < len(classes.types)])):
                message = f"No {name} row is of {listed(classes.types)}. Give another `test_from` or `top`."
                raise InputError(message, "no_rows")
            every = sampling.offences(incidents, kept[name], None, seed)
            limit = most if most is None or name == TRAINING else most // 2
            rows[name] = every[balanced_rows(label[every], most=limit, random_state=seed)]
            if len(found := np.unique(label[every], return_counts=True)[1]) < len(classes.types):
                text = f"The {name} part holds only {len(found)} of the {len(classes.types)} types."
                notes.append(Note(text, "absent_types"))
            sizes[f"balanced {name.split()[-1]} offences"] = len(rows[name]), found.min() * len(found)
        rows[NATURAL] = sampling.offences(incidents, kept[BALANCED], most and most // 2, seed)
        sizes["natural test offences"] = len(rows[NATURAL]), incidents.weights[kept[BALANCED]].sum()
        notes += sampling.sampling_note(sizes)
        shares = np.bincount(label[kept[TRAINING]], incidents.weights[kept[TRAINING]])
        selection = split.selection.without(other_label=label >= len(classes.types))
        shares = shares / shares.sum()
        return cls(selection, incidents, classes, label, rows, kept[TRAINING], shares, split.located, notes)


@dataclass(frozen=True, eq=False)
class FeatureSets:
    """Each part's frame of categories, the columns of each set of features, and how they were chosen."""

    frames: dict[str, pd.DataFrame]
    sets: dict[str, list[str]]
    association: pd.DataFrame
    derived_association: pd.DataFrame
    screening: Screening
    notes: list[Note]

    @classmethod
    def make(
        cls,
        parts: BalancedSamples,
        rules: Rules,
        weather: Weather | None,
        linker: PlaceType | None,
        use: Iterable[str],
        ignore: Iterable[str],
    ) -> "FeatureSets":
        """Select by Cramér's V on the training part, apply the rules, and select among their features too."""
        incidents, ignore = parts.incidents, list(ignore)
        offered = [name for name in rules.inputs if name_key(name) in map(name_key, incidents.table)]
        screening = screen(
            incidents.subset(parts.earliest), parts.classes, place=True, use=[*offered, *use], ignore=ignore
        )
        table, candidates, notes = _with_context(parts, screening, weather, linker, ignore)
        if not candidates:
            raise InputError(
                "The Louisville study needs categories to learn from, such as the time of day, a premise, a district "
                "or coordinates, and these files have none. Name one with `columns` or `use`.",
                "missing_column",
            )
        training = table.loc[TRAINING]
        association = pd.DataFrame(cramers_v_matrix(training[["type", *candidates]]))
        strength = association["type"].drop("type").fillna(0).sort_values(ascending=False, kind="stable")
        if not (selected := strength.index[strength > LEAST_V].tolist()):
            selected = [strength.index[0]]
            text = f"No feature has a Cramér's V above {LEAST_V}, so the strongest, {selected[0]}, is kept."
            notes.append(Note(text, "weak_features"))

        verdicts = screening.verdicts["reason"]
        label_columns = ["type", *verdicts.index[verdicts.isin([RESTATES, AFTERWARDS])]]
        derived = DerivedFeatures(rules.features, label_columns=label_columns, leak=True).fit(training)
        table = derived.transform(table)
        varied = [name for name in derived.added_ if table.loc[TRAINING, name].nunique() > 1]
        if lacking := sorted(set().union(*derived.lacking_.values()) - {*rules.features}):
            text = f"Features left out for want of {listed(lacking)}: {', '.join(derived.lacking_)}."
            notes.append(Note(text, "missing_column", "rules"))
        if constant := [name for name in derived.added_ if name not in varied]:
            text = f"Features left out as their rule fits every training row or none: {', '.join(constant)}."
            notes.append(Note(text, "constant_input", "rules"))
        second = pd.DataFrame(cramers_v_matrix(table.loc[TRAINING, ["type", *varied]]))
        kept = [name for name in varied if second.loc[name, "type"] > LEAST_V]
        if weak := [name for name in varied if name not in kept]:
            text = f"Derived features left out for a Cramér's V of {LEAST_V} or less: {', '.join(weak)}."
            notes.append(Note(text, "weak_features", "rules"))
        leak_free = selected + [name for name in kept if name not in derived.leaking_]
        leaking = [name for name in kept if name in derived.leaking_]
        sets = {SELECTED: selected}
        if leak_free != selected:  # A set that adds nothing would only repeat the one before it.
            sets[DERIVED] = leak_free
        if leaking:
            sets[LEAKING] = leak_free + leaking
        return cls(
            {name: table.loc[name] for name in parts.rows}, sets, association, second, screening, notes
        )


def _with_context(
    parts: BalancedSamples,
    screening: Screening,
    weather: Weather | None,
    linker: PlaceType | None,
    ignore: list[str],
) -> tuple[pd.DataFrame, list[str], list[Note]]:
    """All parts' rows with their calendar, rain and place type; the columns to select from; and notes."""
    incidents, inputs, notes = parts.incidents, screening.inputs, []
    table = pd.concat({name: incidents.table.iloc[rows] for name, rows in parts.rows.items()})
    added = [Calendar(inputs.calendar).transform(table)]
    if parts.located and not inputs.areas:
        training = table.loc[TRAINING]
        n_bands = int(np.clip(np.sqrt(len(training) / _ROWS_A_ZONE), 2, _MOST_BANDS))
        north, east = sampling.bands(table, sampling.band_edges(training, n_bands)).values()
        added.append(pd.DataFrame({"grid_zone": north * n_bands + east}, table.index))
        text = (
            f"No beat or district is an input, so a grid of {n_bands} by {n_bands} zones stands in for them."
        )
        notes.append(Note(text, "grid_zones"))
    if weather is None:
        notes.append(
            Note("Rain was not tried: it needs NOAA's daily data, given with `weather`.", "not_tried")
        )
    elif incidents.precision == "month":
        notes.append(Note("Rain was not tried: these incidents are dated only by month.", "months_only"))
    else:
        added.append(rain := Rain(weather.days).transform(table))
        wet, unknown = (rain["rain"] > 0).mean(), (rain["rain"] < 0).mean()
        text = f"{wet:.0%} of the rows fell on wet days, and {unknown:.0%} on days that it lacks."
        notes.append(Note(f"{weather.note} {text}", "weather_used", "weather"))
    if linker is not None:
        where = table if parts.located else table.assign(longitude=np.nan, latitude=np.nan)
        added.append((links := linker.link(where))[["place_type"]])
        notes.append(linker.describe(links))
    context = pd.concat(added, axis=1)
    # A rule must not reach what the screening kept out: a hidden hour, or which rows lack a place.
    excluded = {*PARTS, *map(name_key, [*ignore, *context])}
    if not parts.located:
        excluded |= {"longitude", "latitude"}
    own = [name for name in table if name_key(name) not in excluded]
    offered = [
        name for name in (*inputs.site, *inputs.areas, *inputs.added) if name in own and name != "address"
    ]
    return pd.concat([table[own], context], axis=1), [*offered, *context], notes
