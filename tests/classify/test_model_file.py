"""Files saved by this release stay readable, and no other bytes do harm."""

import copy
import json
import random
import struct
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fastcrime.classify import load_model
from fastcrime.classify.model import SENSITIVE
from fastcrime.errors import InputError
from fastcrime.io import Incidents

# Models of a synthetic city, and what they predicted when they were saved. Never make them again: if a
# change breaks this test, it breaks users' models. A new format version gets a folder of its own.
STORED = Path(__file__).parent / "version-1"
NAMES = sorted(path.stem for path in STORED.glob("*.fastcrime"))
# In version-2, no row lies so near a tree's threshold, or half a metre, that another processor's rounding matters.
EVERY_FILE = pytest.mark.parametrize(
    "path",
    sorted(STORED.parent.glob("version-*/*.fastcrime")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
ODD_VALUES = [
    None,
    -1,
    0,
    1,
    3,
    0.5,
    1e300,
    2**70,
    float("nan"),
    True,
    "",
    "x",
    "watch",
    "\ud800",
    [],
    [0],
    ["x"],
    {},
]


@pytest.fixture(scope="module")
def rows():
    return Incidents.from_table(pd.read_csv(STORED / "rows.csv"))


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    return json.loads(members.pop("model.json")), members


def packed(path, document, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in {"model.json": json.dumps(document), **members}.items():
            archive.writestr(name, data)
    return path


def slots(node):
    for key in range(min(len(node), 3)) if isinstance(node, list) else list(node):
        yield node, key
        if isinstance(node[key], list | dict):
            yield from slots(node[key])


def refused_or_sound(path, rows):
    """Whether the file is refused. If it is not, it must give probabilities."""
    try:
        model = load_model(path)
    except InputError as error:
        refusal = str(error)
    else:
        np.testing.assert_allclose(model.predict_proba(rows).sum(axis=1), np.ones(len(rows)))
        return False
    assert str(path) in refusal
    return True


@EVERY_FILE
def test_a_stored_model_predicts_what_it_always_did(path):
    rows, model = Incidents.from_table(pd.read_csv(path.with_name("rows.csv"))), load_model(path)
    expected = json.loads(path.with_name("probabilities.json").read_text())[path.stem]
    np.testing.assert_allclose(model.predict_proba(rows), expected, atol=1e-5)
    assert model.holds_incidents == (path.parent == STORED or path.stem == "knn")


@pytest.mark.parametrize("name", NAMES)
def test_a_file_of_version_1_holds_incidents_and_is_saved_again_only_when_asked(name, rows, tmp_path):
    model = load_model(STORED / f"{name}.fastcrime")
    assert model.notice == SENSITIVE
    with pytest.raises(InputError, match="keep_incidents=True"):
        model.save(tmp_path / "m")
    assert not (tmp_path / "m").exists()
    model.save(tmp_path / "m", keep_incidents=True)
    again = load_model(tmp_path / "m")
    assert again.holds_incidents
    np.testing.assert_array_equal(again.predict_proba(rows), model.predict_proba(rows))


@EVERY_FILE
def test_changed_fields_and_arrays_are_refused_or_harmless(path, rows, tmp_path):
    rng, (document, members), refusals = random.Random(0), members_of(path), 0
    for _ in range(60):
        changed, arrays = copy.deepcopy(document), dict(members)
        if rng.random() < 0.7:
            node, key = rng.choice(list(slots(changed)))
            node[key] = rng.choice(ODD_VALUES)
        else:
            member = rng.choice(list(arrays))
            arrays[member] = rng.choice([rng.randbytes, bytes])(len(arrays[member]) + rng.choice([0, 0, 8]))
        refusals += refused_or_sound(packed(tmp_path / "m", changed, arrays), rows)
    assert refusals > 30


def test_damaged_bytes_are_refused_or_harmless(rows, tmp_path):
    rng, whole, refusals = random.Random(0), (STORED / "bayes.fastcrime").read_bytes(), 0
    for _ in range(200):
        data = bytearray(whole[: rng.randrange(1, len(whole))] if rng.random() < 0.2 else whole)
        for _ in range(3):
            data[-rng.randint(1, min(rng.choice([600, len(data)]), len(data)))] = rng.randrange(256)
        (tmp_path / "m").write_bytes(data)
        refusals += refused_or_sound(tmp_path / "m", rows)
    assert refusals > 100


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    with pytest.raises(InputError, match=r"version 3.*Upgrade"):
        load_model(packed(tmp_path / "m", {"format": "fastcrime-model", "version": 3}, {}))


def test_an_oversized_file_is_refused_before_it_is_unpacked(tmp_path):
    data = bytearray((STORED / "bayes.fastcrime").read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, 3 * 2**30)
    (tmp_path / "m").write_bytes(data)
    with pytest.raises(InputError, match="limit of 2 GiB"):
        load_model(tmp_path / "m")


def test_one_member_cannot_be_unpacked_many_times(tmp_path):
    document, members = members_of(STORED / "bayes.fastcrime")
    document["learner"]["totals"] = document["prior"]
    with pytest.raises(InputError, match="damaged"):
        load_model(packed(tmp_path / "m", document, members))


def test_arrays_of_objects_are_never_read(tmp_path):
    document, members = members_of(STORED / "bayes.fastcrime")
    document["prior"]["dtype"] = "|O"
    with pytest.raises(InputError, match="wrong kind of number"):
        load_model(packed(tmp_path / "m", document, members))


def test_deeply_nested_json_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "m", "w") as archive:
        archive.writestr("model.json", "[" * 200_000)
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "m")


@pytest.mark.parametrize(
    ("name", "message"),
    [("rows.csv", "not a fastcrime model"), ("lost", "does not exist"), (".", "not a file")],
)
def test_other_paths_are_explained(name, message):
    with pytest.raises(InputError, match=message):
        load_model(STORED / name)
