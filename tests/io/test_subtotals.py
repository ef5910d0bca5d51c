import numpy as np
import pandas as pd
import pytest

from fastcrime import read_incidents

HEADER = "Month,District,Offence,Count"
JANUARY = "2024-01,North,Theft,4", "2024-01,North,Arson,3"
SOUTH = "2024-01,South,Theft,6", "2024-01,South,Arson,2"
FEBRUARY = "2024-02,North,Theft,5", "2024-02,North,Arson,1"


@pytest.mark.parametrize(
    "rows",
    [
        [*JANUARY, *SOUTH, *FEBRUARY, ",,,21"],
        [",,,21", *JANUARY, *SOUTH, *FEBRUARY],
        [*JANUARY, *SOUTH, "Subtotal,,,15", *FEBRUARY, "Subtotal,,,6", "Grand Total,,,21"],
        [*JANUARY, *SOUTH, "2024-01 Total,,,15", *FEBRUARY, "2024-02 Total,,,6", ",,,21"],
        [
            *JANUARY,
            "2024-01,North,Total,7",
            *SOUTH,
            "2024-01,South,Total,8",
            *FEBRUARY,
            "2024-02,North,Total,6",
        ],
        ["2024-01,All districts,Theft,10", "2024-01,All districts,Arson,5", *JANUARY, *SOUTH, *FEBRUARY],
        ["2024-01,North,All crime,7", *JANUARY, "2024-01,South,All crime,8", *SOUTH, *FEBRUARY],
        [
            *(*JANUARY, "2024-01,North,,7", *SOUTH, "2024-01,South,,8", "2024-01,,,15"),
            *(*FEBRUARY, "2024-02,North,,6", "2024-02,,,6", ",,,21"),
        ],
    ],
    ids=range(8),
)
@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_rows_that_add_up_others_are_left_out(write, tmp_path, rows, ending):
    path = write("\n".join([HEADER, *rows]) + "\n")
    if ending == "xlsx":
        pd.read_csv(path).to_excel(path := tmp_path / "crimes.xlsx", index=False)
    incidents = read_incidents(path)
    assert incidents.weights.tolist() == [4, 3, 6, 2, 5, 1]
    assert incidents.quality.has("not_data")


@pytest.mark.parametrize("size", [3, 3000])
def test_totals_between_single_incidents_are_left_out(read, size):
    rows = ["2024-01-25,Theft,1 High St,41.9,-87.6"] * size
    assert len(read("Date,Type,Address,Lat,Lon", *rows, f",Theft Total,{size},,", *rows)) == 2 * size


def test_a_shop_called_total_and_a_row_without_a_type_are_incidents(read):
    rows = [
        "2024-01-25,Theft,TOTAL,1",
        "2024-01-26,Theft,Total Wine,2",
        "2024-01-27,,Park,1",
        "2024-01-28,Theft,,9",
    ]
    assert read("Date,Type,Premise,Count", "2024-01-24,Theft,Park,1", *rows).weights.tolist() == [
        1,
        1,
        2,
        1,
        9,
    ]


def test_all_other_offences_are_no_total(read):
    rows = [
        "2024-01,All,Theft,4",
        "2024-01,All,Arson,3",
        "2024-01,All,All Other Offenses,7",
        "2024-01,All,Total,14",
    ]
    assert read(HEADER, *rows).weights.tolist() == [4, 3, 7]


@pytest.mark.parametrize("seed", range(8))
def test_gaps_at_random_are_not_taken_for_subtotals(write, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"Date": "2024-01-25", "Type": "Theft", "Beat": "A", "Street": "High St"}, range(300)
    )
    frame = frame.mask(rng.random(frame.shape) < rng.uniform(0.01, 0.4)).assign(Count=rng.geometric(0.7, 300))
    assert len(read_incidents(write(frame.to_csv(index=False)))) == 300
