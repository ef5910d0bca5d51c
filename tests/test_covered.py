import pandas as pd

from fastcrime.covered import covered_days
from fastcrime.io import Incidents


def test_a_type_that_is_out_of_season_leaves_no_gap():
    time = pd.date_range("2023-01-01", "2023-12-31").repeat(10)
    season = (time < "2023-02-05") | (time > "2023-02-25")
    incidents = Incidents.from_table(pd.DataFrame({"time": time, "type": season.astype(str)}))
    assert len(covered_days(incidents.of_type("true"))) == 365


def test_a_quiet_fortnight_in_a_village_is_no_gap():
    time = pd.date_range("2023-01-01", "2023-12-31").delete(range(40, 54))
    assert len(covered_days(Incidents.from_table(pd.DataFrame({"time": time})))) == 365
