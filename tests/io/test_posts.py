import pytest

from fastcrime.errors import InputError
from fastcrime.io.context.posts import read_posts


def read(tmp_path, text):
    (tmp_path / "posts.csv").write_text(text, encoding="utf-8")
    return read_posts(tmp_path / "posts.csv")


def test_utc_becomes_local_and_no_row_is_dropped(tmp_path):
    posts = read(
        tmp_path, 'author;Time;Lat;Lon;Text\nann;2017-10-28T01:00:00Z;40.7;-74;"two\nlines"\nbo;;;;\n'
    )
    assert list(posts) == ["time", "longitude", "latitude", "text"]
    assert (str(posts["time"][0]), posts["text"][0]) == ("2017-10-27 21:00:00", "two lines")
    assert posts.iloc[1].isna().all()


def test_a_post_dated_by_month_is_known_only_at_its_end(tmp_path):
    assert (
        str(read(tmp_path, "date,lat,lon,text\n2024-02,40.7,-74,hello\n")["time"][0].date()) == "2024-02-29"
    )


def test_a_file_without_text_is_named(tmp_path):
    with pytest.raises(InputError, match=r"posts\.csv has no text"):
        read(tmp_path, "date,lat,lon\n2024-02-03,40.7,-74\n")
