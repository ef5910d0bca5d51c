import numpy as np
import pandas as pd
import pytest

from fastcrime.io import Incidents
from fastcrime.studies import uk_study
from fastcrime.studies.sampling import offences
from fastcrime.studies.uk import FIRST_TIED, METRES


def test_change_the_future_and_the_predictions_stay(city, other_future):
    one, other = (uk_study(incidents, test_from="2023-10-01") for incidents in (city, other_future))
    pd.testing.assert_frame_equal(one.probabilities, other.probabilities)
    pd.testing.assert_frame_equal(one.tuning, other.tuning)
    assert one.scores.loc[METRES, "accuracy_gain_low"] > 0 > other.scores.loc[METRES, "log_loss_gain"]


def test_monthly_files_sorted_by_type_at_two_points():
    month = pd.DataFrame({"type": ["Arson"] * 260 + ["Theft"] * 340 + ["Drugs"] * 100})
    month = month.assign(latitude=54.6, longitude=np.repeat([-5.9, -5.95], [600, 100]))
    months = [month.assign(time=f"2016-{number:02}-01") for number in (1, 2, 4, 5, 6)]
    months[0].loc[0, "latitude"], months[0].loc[1, "latitude"] = np.nan, 10.0
    result = uk_study(Incidents.from_table(pd.concat(months), precision="month"), rows=None)
    assert result.scores.loc[METRES, "accuracy"] == pytest.approx(440 / 700)
    assert result.scores.loc[FIRST_TIED, "accuracy"] == pytest.approx(360 / 700)
    assert result.removed == 2
    assert result.months.fillna(-1).tolist() == [698, 700, -1, 700, 700, 700]


def test_a_row_counts_for_its_offences():
    incidents = Incidents.from_table(pd.DataFrame({"count": [2, 5, 0, 3]}))
    assert offences(incidents, np.array([0, 2, 3]), None, 0).tolist() == [0, 0, 3, 3, 3]
    assert len(offences(incidents, np.arange(4), 6, 0)) == 6
