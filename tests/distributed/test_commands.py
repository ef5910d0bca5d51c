import json
import socket
import subprocess
import sys

import pytest

from fastcrime.cli.main import main
from fastcrime.datasets import synthetic_city
from fastcrime.distributed import scheduler


@pytest.fixture(scope="module")
def incidents(tmp_path_factory):
    path = tmp_path_factory.mktemp("incidents") / "city.csv"
    synthetic_city(2_500, days=200).table.to_csv(path, index=False)
    return path


def status(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


def both_ways(cluster, folder, *arguments, tables=()):
    """Run a command here and on the cluster, and check that workers did some of it, to the same end."""
    assert status(*arguments, "--out", folder / "here") == 0
    before = cluster.scheduler.n_tasks
    assert status(*arguments, "--out", folder / "there", "--scheduler", cluster.scheduler_address) == 0
    assert cluster.scheduler.n_tasks > before
    here, there = (json.loads((folder / side / "metrics.json").read_bytes()) for side in ("here", "there"))
    assert here == there
    for name in tables:
        assert (folder / "here" / name).read_bytes() == (folder / "there" / name).read_bytes()


def test_classify_and_predict(cluster, incidents, tmp_path):
    both_ways(cluster, tmp_path, "classify", incidents, "--models", "knn", "--keep-incidents")
    model = tmp_path / "there" / "model.fastcrime"
    both_ways(cluster, tmp_path / "predict", "predict", model, incidents, tables=["predictions.csv"])


def test_forecast(cluster, incidents, tmp_path):
    both_ways(cluster, tmp_path, "forecast", incidents, "--cell", 500, tables=["forecast.csv"])


@pytest.mark.parametrize("command", [["classify"], ["predict", "model.fastcrime"], ["forecast"]])
def test_an_absent_scheduler_is_named_before_anything_is_read(command, tmp_path, capsys, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(scheduler, "CONNECT_S", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as released:
        address = f"127.0.0.1:{released.getsockname()[1]}"
    assert status(*command, tmp_path / "none.csv", "--scheduler", address, "--out", tmp_path / "out") == 2
    message = capsys.readouterr().err
    assert f"No Dask scheduler answers at {address}" in message
    assert "without --scheduler" in message
    assert not (tmp_path / "out").exists()


def test_without_a_scheduler_nothing_starts_and_nothing_listens(incidents, tmp_path):
    script = """if True:
        import atexit, sys
        import fastcrime.distributed
        from fastcrime.cli.main import main

        seen = set()
        sys.addaudithook(lambda event, _: seen.add(event))
        atexit.register(lambda: print({"socket.bind", "os.fork"} & seen, {"dask", "distributed"} & set(sys.modules)))
        main(sys.argv[1:])
    """
    arguments = ["forecast", incidents, "--cell", "500", "--out", tmp_path]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines()[-1] == "set() set()"
