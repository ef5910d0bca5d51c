import pandas as pd
import pytest

from fastcrime.errors import InputError
from fastcrime.features.rules import DerivedFeatures, Regroup, read_rules
from fastcrime.studies import example_rules


def test_the_first_group_that_fits_wins_and_other_types_stay():
    types = pd.Series(["Motor Vehicle Theft", "THEFT/LARCENY", "Theft", "Arson", None], index=[5, 4, 3, 2, 1])
    grouped = Regroup({"vehicle": "*vehicle*", "theft": ["*theft*"]}).fit_transform(types.to_frame("type"))[
        "type"
    ]
    assert grouped.dropna().to_dict() == {5: "vehicle", 4: "theft", 3: "theft", 2: "Arson"}


def test_the_example_rules():
    rules = read_rules(example_rules("louisville"))
    table = pd.DataFrame(
        {
            "type": ["BATTERY", "VEHICLE BREAK-IN/THEFT", "DRUGS/ALCOHOL VIOLATIONS"],
            "premise": ["RESIDENCE / HOME", "PARKING LOT/GARAGE(NON.RESID.)", "APARTMENT"],
            "hour": [23, 1, -1],
            "latitude": [41.95, 41.88, 41.88],
            "longitude": -87.63,
        }
    )
    found = DerivedFeatures(rules.features, leak=True).fit_transform(Regroup(rules.groups).transform(table))
    assert found["type"].tolist() == ["violent", "vehicle crime", "drugs and alcohol"]
    assert found["time_of_day"].tolist() == ["night", "night", "no"]
    assert found["residential_at_night"].tolist() == found["human_loss"].tolist() == ["yes", "no", "no"]
    assert found["downtown_at_night"].tolist() == found["financial_damage"].tolist() == ["no", "yes", "no"]


def test_leakage_is_followed_through_other_features_and_left_out_by_default():
    rules = {
        "loss": {"yes": {"Type": "theft"}},
        "loss_or_beat": {"yes": [{"loss": "yes"}, {"beat": 25}]},
        "coded": {"yes": {"iucr": "08*"}},
        "north": {"yes": {"beat": "025"}},
        "wet": {"yes": {"rain": 1}},
    }
    table = pd.DataFrame({"type": ["theft", "arson"], "IUCR": "0820", "Beat": [7.0, 25.0]})
    derived = DerivedFeatures(rules, label_columns=["type", "IUCR"]).fit(table)
    assert derived.leaking_ == ["loss", "loss_or_beat", "coded"]
    assert derived.lacking_ == {"wet": ["rain"]}
    assert derived.transform(table[["Beat"]]).to_dict("list") == {"Beat": [7, 25], "north": ["no", "yes"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[groups\n", "not TOML.*line 1"),
        ("[group]\na = 'b'", "'group' is none of"),
        ("groups = 3", "groups must be a table"),
        ("[groups]\na = [['b']]", "groups.a must be text"),
        ("[features.home]\npremise = ['house']", "features.home.premise must be a table"),
        ("[features.home]", "features.home has no rule"),
        (
            "[features.centre]\nyes.within = {latitude = 141, longitude = 0, metres = 5}",
            "within must be like",
        ),
        ("#" * 2**21, "at most 1 MB"),
    ],
    ids=range(8),
)
def test_a_faulty_file_names_the_place(tmp_path, text, message):
    (path := tmp_path / "rules.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_rules(path)
