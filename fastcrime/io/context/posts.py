"""Geotagged posts: a time, a place and a text."""

from typing import Any

import pandas as pd

from fastcrime.errors import InputError
from fastcrime.io.files.sources import PathLike
from fastcrime.io.recognise.columns import matching, rank
from fastcrime.io.tables import find_places, find_times, lacking_options, read_table
from fastcrime.io.values import TEXT

_TEXT = ("fulltext", "text", "(tweet|post)text", "tweet", "post", "content", "body", "message", "caption")
# These have dates and places of their own, such as when an account was opened.
_OF_OTHERS = "(user|author|account|retweeted|quoted).*"


@lacking_options("columns", "allow_cut")
def read_posts(
    path: PathLike, *, crs: Any = None, day_first: bool | None = None, time_zone: str | None = None
) -> pd.DataFrame:
    """Read posts from a table or GIS file. Authors and all other columns are left behind.

    Parameters
    ----------
    path : path
    crs, day_first, time_zone : optional
        As for `read_incidents`.

    Returns
    -------
    pandas.DataFrame
        `time` (local), `longitude`, `latitude` and `text`, for every row; missing where a row has none.
        Posts that are dated by month alone get the month's last day, so that none is used before it exists.

    Examples
    --------
    >>> file = getfixture("tmp_path") / "posts.csv"
    >>> _ = file.write_text("user,created_at,lat,lon,Tweet\\nx,2017-10-27 16:30,40.79,-73.97,Busy night\\n")
    >>> read_posts(file)
                     time  longitude  latitude        text
    0 2017-10-27 16:30:00     -73.97     40.79  Busy night
    """
    table = read_table(path)
    column = min(matching(table, _TEXT), key=lambda name: rank(name, _TEXT) or 0, default=None)
    if column is None:
        message = f"{path} has no text of posts. Name one of its columns text: {', '.join(table)}."
        raise InputError(message, "missing_column")
    text = table.pop(column).astype(TEXT)
    table = table.drop(columns=matching(table, _OF_OTHERS))
    longitude, latitude = find_places(table, crs=crs, source=str(path))
    time = find_times(table, day_first=day_first, time_zone=time_zone, crs=crs, source=str(path))
    if (time.dropna() == time.dropna().dt.to_period("M").dt.start_time).all():
        time += pd.offsets.MonthEnd(0)
    return pd.DataFrame({"time": time, "longitude": longitude, "latitude": latitude, "text": text})
