"""The type of place at which an incident happened, from an offline catalogue."""

from dataclasses import astuple, fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.errors import InputError, Note
from fastcrime.features.addresses import Address, parse_address
from fastcrime.features.frames import named_column
from fastcrime.features.stateless import Stateless
from fastcrime.geo import Projection
from fastcrime.io.values import TEXT
from fastcrime.neighbors import nearest_centroid

NO_PLACE = "none"
BY_ADDRESS, BY_DISTANCE, UNMATCHED = "address", "distance", "unmatched"
WITHIN_M = 50.0  # A convention: about half a city block.
SAME_ADDRESS_M = 1000.0  # A convention: farther apart, two equal addresses are in different towns.


class PlaceType(Stateless):
    """Link each incident to a place: by its address, or else the nearest one. It learns nothing.

    `X` is a frame with ``address``, with ``longitude`` and ``latitude``, or with all three. A block such as
    ``12XX MAIN ST`` matches each place from 1200 to 1299. Of several, the nearest is taken or, without
    coordinates, the commonest category.

    Parameters
    ----------
    places : pandas.DataFrame
        As `fastcrime.io.read_places` gives it.
    within_m : float
        How far the nearest place may be, in metres, where no address matches.

    Examples
    --------
    >>> places = pd.DataFrame(
    ...     {"longitude": [-87.6, -87.7], "latitude": 41.9, "category": ["bar", "bank"],
    ...      "address": ["1234 North Main Street", None]}
    ... )
    >>> incidents = pd.DataFrame(
    ...     {"address": ["012XX N MAIN ST", None, None], "longitude": [None, -87.7001, -87.8], "latitude": 41.9}
    ... )
    >>> PlaceType(places).link(incidents)
      place_type matched_by
    0        bar    address
    1       bank   distance
    2       none  unmatched
    """

    def __init__(self, places: pd.DataFrame, within_m: float = WITHIN_M) -> None:
        self.places = places
        self.within_m = within_m

    def transform(self, X: Any) -> pd.DataFrame:
        """Give the column ``place_type``: a category of the catalogue, or "none"."""
        return self.link(X)[["place_type"]]

    def link(self, X: Any) -> pd.DataFrame:
        """Give ``place_type`` and how it was ``matched_by``: "address", "distance" or "unmatched"."""
        if not 0 <= self.within_m < np.inf:
            raise InputError(f"`within_m` must be 0 or a positive number of metres, not {self.within_m!r}.")
        if "category" not in self.places or self.places["category"].isna().all():
            raise InputError("`places` needs a column 'category', as read_places gives.", "missing_column")
        # In this order, equally near places give the same answer however the catalogue is sorted.
        catalogue = self.places.dropna(subset="category").sort_values("category", kind="stable")
        category, names = pd.factorize(catalogue["category"])
        place_points, place_address = _degrees_and_addresses(catalogue, "places")
        points, address = _degrees_and_addresses(X, "X")
        if not np.isnan(place_points.sum(axis=1)).all():
            projection = Projection.around(*place_points.T)
            place_points, points = projection.to_metres(*place_points.T), projection.to_metres(*points.T)

        found = _by_address(address, points, place_address, place_points, category)
        matched_by = np.where(found >= 0, 0, 2)
        rows = np.flatnonzero((found < 0) & np.isfinite(points.sum(axis=1)))
        if len(rows) and len(located := np.flatnonzero(np.isfinite(place_points.sum(axis=1)))):
            metres, nearest = nearest_centroid(points[rows], place_points[located])
            near = metres <= self.within_m
            found[rows[near]], matched_by[rows[near]] = category[located[nearest[near]]], 1
        recode, levels = pd.factorize(pd.Index([*names, NO_PLACE]))
        columns = {
            "place_type": pd.Categorical.from_codes(recode[found], levels),
            "matched_by": pd.Categorical.from_codes(matched_by, [BY_ADDRESS, BY_DISTANCE, UNMATCHED]),
        }
        return pd.DataFrame(columns, index=getattr(X, "index", None))

    def describe(self, links: pd.DataFrame) -> Note:
        """The match rate of what `link` gave, as a sentence."""
        shares = links["matched_by"].value_counts(normalize=True)
        return Note(
            f"The catalogue of {len(self.places):,} places gave a type of place to {1 - shares[UNMATCHED]:.1%} of "
            f"{len(links):,} rows: {shares[BY_ADDRESS]:.1%} by address, and {shares[BY_DISTANCE]:.1%} by the "
            f"nearest place within {self.within_m:g} m.",
            "places_matched",
            "places",
        )

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output column."""
        return np.array(["place_type"], dtype=object)


def _degrees_and_addresses(table: Any, name: str) -> tuple[NDArray[np.float64], pd.Series]:
    """Longitude and latitude, and the addresses; missing where the table lacks them."""
    degrees = [named_column(table, role) for role in ("longitude", "latitude")]
    addressed = "address" in getattr(table, "columns", ())
    if any(column is None for column in degrees):
        if not addressed:
            raise InputError(
                f"`{name}` needs a column 'address', or longitude and latitude.", "missing_column"
            )
        degrees = [np.full(len(table), np.nan)] * 2
    address = pd.Series(table["address"]) if addressed else pd.Series(index=range(len(table)), dtype=TEXT)
    return np.column_stack(degrees).astype(np.float64), address


def _blocks(addresses: pd.Series) -> tuple[NDArray[np.intp], pd.DataFrame]:
    """Number the distinct addresses, and give each a row for every hundred house numbers that it touches."""
    codes, texts = pd.factorize(addresses)
    rows = [
        (code, block, *astuple(address))
        for code, text in enumerate(texts)
        if (address := parse_address(str(text)))
        for block in range(address.low // 100, address.high // 100 + 1)
    ]
    return codes, pd.DataFrame(rows, columns=["address", "block", *(field.name for field in fields(Address))])


def _by_address(
    address: pd.Series,
    points: NDArray[np.float64],
    place_address: pd.Series,
    place_points: NDArray[np.float64],
    category: NDArray[np.intp],
) -> NDArray[np.intp]:
    """The category of the place at each row's address, or -1."""
    found = np.full(len(points), -1)
    place_codes, theirs = _blocks(place_address)
    if theirs.empty:
        return found
    codes, ours = _blocks(address)
    if ours.empty:
        return found
    pairs = ours.merge(theirs, on=["name", "direction", "block"], suffixes=("", "_place"))
    same_kind = (pairs["kind"] == pairs["kind_place"]) | (pairs["kind"] == "") | (pairs["kind_place"] == "")
    pairs = pairs[same_kind & (pairs["low"] <= pairs["high_place"]) & (pairs["low_place"] <= pairs["high"])]
    catalogue = pd.DataFrame(
        {"address_place": place_codes, "category": category, "place": place_points @ [1, 1j]}
    )
    pairs = pairs[["address", "address_place"]].drop_duplicates().merge(catalogue)

    rows = np.flatnonzero(np.isin(codes, pairs["address"]))
    sites = pd.DataFrame({"address": codes[rows], "x": points[rows, 0], "y": points[rows, 1]})
    sites["site"] = sites.groupby(list(sites), dropna=False).ngroup()
    pairs = sites.drop_duplicates("site").merge(pairs)
    pairs["metres"] = np.abs(pairs["x"] + 1j * pairs["y"] - pairs["place"])
    pairs = pairs[~(pairs["metres"] > SAME_ADDRESS_M)]
    pairs["others"] = -pairs.groupby(["site", "category"])["site"].transform("size")
    best = pairs.sort_values(["metres", "others", "category"]).drop_duplicates("site").set_index("site")
    found[rows] = best["category"].reindex(sites["site"], fill_value=-1)
    return found
