"""What the alerts are, in sentences."""

from typing import TYPE_CHECKING

import pandas as pd

from fastcrime.errors import Note
from fastcrime.messages.wording import counted, day_name, listed, percent
from fastcrime.report.place_names import around, in_prose, name_of, with_preposition

if TYPE_CHECKING:
    from fastcrime.alerts import Alerts
    from fastcrime.alerts.chains import Chains
    from fastcrime.alerts.zones import Reach

_PRINTED = 5  # Clusters in the summary.
_SHORT_DAYS = 90  # A convention. In a shorter file, shuffled dates often fall within a week too.
_UNTESTED = "There is no backtest of these zones: the earlier incidents are too few, or show no near repeats."
_READ_FIRST = ("still_filling", "not_mappable", "short_baseline", "hidden_place")  # Codes of notes.


def summary(found: "Alerts") -> str:
    """What the command prints."""
    clusters = [f"{no}. {on_cluster(found, row)}" for no, row in found.clusters.head(_PRINTED).iterrows()]
    lines = [_how_many(found), *clusters, on_chains(found), *on_zones(found), on_scan(found)]
    return "\n".join(filter(None, [*lines, *(note for note in found.notes if note.code == "rare_type")]))


def warnings(found: "Alerts") -> list[Note]:
    """What a reader must know first."""
    first = (next((note for note in found.notes if note.code == code), None) for code in _READ_FIRST)
    return list(filter(None, first))


def headline(found: "Alerts") -> str:
    """How many clusters there are, and the strongest."""
    if found.clusters.empty:
        return _how_many(found)
    first = found.clusters.iloc[0]
    place = around(first) or (f", in {beat}," if (beat := beat_of(found, first)) else "")
    subject = "The strongest" if len(found.clusters) > 1 else "The cluster"
    kind = f"{in_prose(first['type'])} " if several(found) else ""
    counts = f"{first.observed:,} {kind}incidents where {amount(first.expected)} were expected"
    return f"{_how_many(found)} {subject}{place} has {counts}."


def several(found: "Alerts") -> bool:
    """Whether several types were scanned apart."""
    return len(found.baseline.types) > 1


def _how_many(found: "Alerts") -> str:
    number = counted(len(found.clusters), "unusual cluster") if len(found.clusters) else "No unusual cluster"
    return f"{number} up to {up_to(found)}."


def up_to(found: "Alerts") -> str:
    """The last day or month scanned."""
    last_day = found.baseline.last_day
    return day_name(last_day) if found.baseline.unit == "day" else f"the end of {last_day:%B %Y}"


def since(found: "Alerts", day: pd.Timestamp) -> str:
    """A recent day, without its year if that is the last day's."""
    text = f"{day.day} {day:%b}"
    return text if day.year == found.baseline.last_day.year else f"{text} {day.year}"


def amount(expected: float) -> str:
    """An expected count, with a decimal only where it matters."""
    return (
        "under 0.1" if 0 < expected < 0.05 else f"{expected:.1f}" if expected < 9.95 else f"{expected:,.0f}"
    )


def rarity(found: "Alerts", p: float) -> str:
    """How often shuffled dates give a cluster as strong."""
    least = round(p * (found.scan.permutations + 1)) == 1
    return f"1 in {round(1 / p):,}{' or less' if least else ''}"


def beat_of(found: "Alerts", row: pd.Series) -> str:
    """An alert's beat, as in "Beat 7"; empty if it has none."""
    return found.beats.title(row.beat) if found.beats and isinstance(row.beat, str) else ""


def where(found: "Alerts", row: pd.Series) -> str:
    """An alert's place and beat."""
    return f"{name_of(row)} ({beat})" if (beat := beat_of(found, row)) else name_of(row)


def concentration(row: pd.Series) -> str:
    """Whether an alert's events are at one address or point."""
    if isinstance(row.main_address, str):
        return f"{row.at_address:,} {with_preposition('at', row.main_address)}"
    return "all at one point" if row.get("points") == 1 else ""


def on_cluster(found: "Alerts", row: pd.Series) -> str:
    """One cluster."""
    most, place = f" ({text})" if (text := concentration(row)) else "", where(found, row)
    if several(found):
        place = f"{row.type} {with_preposition('around', place)}"
    return (
        f"{place}: {row.observed:,} incidents within {row.radius_m:,g} m since "
        f"{since(found, row.first_day)}{most}, where {amount(row.expected)} were expected. "
        f"Chance of one so strong: {rarity(found, row.p)}."
    )


def on_chains(found: "Alerts") -> str:
    """How many chains are active, against shuffled dates."""
    if (chains := found.chains) is None:
        return "The source gives only months, so there are no chains or zones."
    total = chains.by_type.sum()
    said = _active_chains(chains)
    if chains.active.empty:
        return said
    said += f" Chains of five incidents or more: {int(total['long']):,}, against {amount(total['long_shuffled'])}."
    if several(found):
        return said
    return f"{said} {'That is more than chance explains' if total['beyond_chance'] else 'Chance can explain that'}."


def _active_chains(chains: "Chains") -> str:
    number = len(chains.active)
    return (
        f"{counted(number, 'near-repeat chain')} {'is' if number == 1 else 'are'} active, where chance alone would "
        f"give {amount(chains.by_type['active_shuffled'].sum())}."
    )


def reach_in_words(reach: "Reach") -> str:
    """Where and for how long risk is raised."""
    return f"{f'within {reach.radius_m} m' if reach.radius_m else 'at the same point'} for {reach.days} days"


def on_zones(found: "Alerts") -> list[str]:
    """The zones, and what such zones caught in the past."""
    if (zones := found.zones) is None:
        return []
    if not zones.reach:
        short = f" {found.baseline.span} days may be too few to tell." * (found.baseline.span < _SHORT_DAYS)
        return [f"No zones at raised risk are drawn: these incidents show no near repeats.{short}"]
    if several(found):
        verdicts = [past.difference.verdict for past in zones.backtests.values()]
        share = f"{len(zones.reach)} of the {len(found.baseline.types)} types"
        said = f"Near repeats occur in {share}, and the report maps their zones at raised risk."
        if verdicts:
            fewer, more = (verdicts.count(verdict) or "none" for verdict in ("worse", "better"))
            said += (
                f" In a backtest of {counted(len(verdicts), 'type')}, zones caught fewer incidents than the busiest "
                f"places for {fewer}, and more for {more}."
            )
        return [said] if verdicts else [said, _UNTESTED]
    ((name, reach),) = zones.reach.items()
    said = (
        f"After an incident, another is {reach.ratio:.1f} times as likely {reach_in_words(reach)}. That puts "
        f"{zones.table['area_km2'].sum():,.1f} km² at raised risk for the coming week, in "
        f"{counted(len(zones.table), 'zone')}."
    )
    if (past := zones.backtests.get(name)) is None:
        return [said, _UNTESTED]
    advice = {
        "better": "So zones are the better guide for patrols.",
        "similar": "Neither is clearly better.",
        "worse": "So the busiest places are the better guide for patrols.",
    }
    tested = (
        f"In a backtest of {past.weeks} weeks, zones of {past.area_km2:,.1f} km² on average caught "
        f"{percent(past.caught / past.events)} of the incidents. The busiest places by past counts caught "
        f"{percent(past.caught_by_past_counts / past.events)} on the same area. {advice[past.difference.verdict]}"
    )
    return [said, tested]


def in_brief(found: "Alerts") -> str:
    """The chains against chance, and the zones on the map against past counts."""
    if found.chains is None or found.zones is None:
        return ""
    said = [_active_chains(found.chains)]
    for past in () if several(found) else found.zones.backtests.values():
        shares = (percent(caught / past.events) for caught in (past.caught, past.caught_by_past_counts))
        said.append(
            "In a backtest, zones caught {} of the incidents, and the busiest places {}.".format(*shares)
        )
    return " ".join(said)


def on_scan(found: "Alerts") -> str:
    """What was scanned."""
    baseline, types = found.baseline, found.scan.by_type
    apart = f" Each type was scanned separately: {listed([*types.index], 3)}." if len(types) > 1 else ""
    return (
        f"Scanned {counted(types['events'].sum(), 'incident')} since "
        f"{day_name(baseline.first_day(baseline.span))} for clusters of up to {found.scan.radius_m:,g} m in radius "
        f"and {counted(baseline.longest, baseline.unit)}.{apart}"
    )
