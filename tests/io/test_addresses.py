import numpy as np
import pandas as pd
import pytest

from fastcrime import read_incidents

PHRASES = [
    *("X NK_LOC ST", "OFFSET TO PROTECT PRIVACY", "99XXXX UNKNOWN", "No Location", "On or near", "UNK"),
    *("100 Block of Unknown St", "(address withheld)", "**REDACTED**", "Not available", "Não informado", "---", "0"),
]  # fmt: skip
ADDRESSES = [
    *("X W HASTINGS ST", "1200 X ST", "Dunkirk Road", "On or near Private Avenue", "No Name Rd", "12"),
    *("Missing Link Rd", "Tomb of the Unknown Soldier", "Privacy Lane", "中山路", "Тверская 7"),
]  # fmt: skip


def incidents_at(addresses, longitude):
    columns = {"date": "2024-03-25", "address": addresses, "lon": longitude, "lat": 49.28}
    return read_incidents(pd.DataFrame(columns))


def test_a_phrase_for_no_address_is_missing():
    incidents = incidents_at([*PHRASES, None, *ADDRESSES], -123.1)
    address = incidents.table["address"]
    assert address.isna().tolist() == [True] * (len(PHRASES) + 1) + [False] * len(ADDRESSES)
    assert sorted(address.cat.categories) == sorted(ADDRESSES)
    assert [note.code for note in incidents.quality.notes] == ["no_address"]
    assert incidents.quality.notes[0].startswith(f"{len(PHRASES)} row(s)")
    assert incidents.located.all()


@pytest.mark.parametrize(
    ("phrase", "step", "lost"), [("X NK_LOC ST", 1e-5, 8), ("X NK_LOC ST", 1e-3, 0), ("On or near", 0, 0)]
)
def test_only_a_pile_of_unknown_addresses_loses_its_point(phrase, step, lost):
    longitude = [*(-123.1 + step * np.arange(8)), -123.0, *[-123.1] * 6]
    incidents = incidents_at([phrase] * 9 + ["3XX MAIN ST"] * 6, longitude)
    assert np.flatnonzero(~incidents.located).tolist() == list(range(lost))
    assert sum(placeholder.rows for placeholder in incidents.quality.placeholders) == lost
