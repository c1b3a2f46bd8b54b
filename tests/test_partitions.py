"""Summaries made in other processes equal those made in one."""

import os
import pickle
import sys

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import symgbic
from tests.support import finish, start_python


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(folder),
            env={"SYMGBIC_CACHE": str(folder / "cache")},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def on_cluster(client):
    with dask.config.set(scheduler=client):
        yield
    assert set(client.run(lambda: "sympy" in sys.modules).values()) == {False}


@pytest.fixture
def in_process():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def data():
    rng = np.random.default_rng(3)
    g = rng.integers(0, 12, 400)
    return pd.DataFrame(
        {
            "g": [f"site {i}" for i in g],
            "count": rng.poisson(2 + g / 3),
            "hours": rng.uniform(1, 2, 400),
            "x": rng.normal(1e6 + g / 5),
            "colour": np.sort(rng.choice(["blue", "green", "red"], 400)),
            "w": rng.integers(0, 3, 400) * (np.arange(400) >= 40),
        }
    )


def assert_same(module, found, expected):
    assert type(found) is type(expected)
    assert found.p == expected.p
    assert module.evidence(found).exact == pytest.approx(module.evidence(expected).exact, abs=1e-7)


def test_columns_and_weights(on_cluster, data):
    frame, poisson = dd.from_pandas(data, npartitions=20), symgbic.build("poisson")
    found = symgbic.summarize_dask(
        frame, "poisson", y="count", group="g", weights="w", exposure="hours"
    )
    expected = poisson.summarize(data["count"], data.g, weights=data.w, exposure=data.hours)
    assert_same(poisson, found, expected)
    assert dict(zip(found.labels, found.t, strict=True)) == dict(
        zip(expected.labels, expected.t, strict=True)
    )


def test_a_shared_unknown(on_cluster, data):
    normal = symgbic.build("normal")
    found = symgbic.summarize_dask(dd.from_pandas(data, npartitions=5), normal, y="x", group="g")
    assert_same(normal, found, normal.summarize(data.x, data.g))


def test_categories_that_partitions_lack(on_cluster, data):
    frame, module = dd.from_pandas(data, npartitions=5), symgbic.build("categorical", d=3)
    found = symgbic.summarize_dask(frame, "categorical", y="colour", group="g")
    assert found.categories == ("blue", "green", "red")
    assert_same(module, found, module.summarize(data.colour, data.g))


def test_a_bad_row_is_named(on_cluster, data):
    data.loc[205, "count"] = -1
    with pytest.raises(symgbic.InputError, match=r"-1 .*row 6 of partitions\[2\] \(index 205\)"):
        symgbic.summarize_dask(dd.from_pandas(data, npartitions=4), "poisson", y="count", group="g")


def test_a_worker_dies_midway(on_cluster, client, data, tmp_path):
    def die_at_the_tenth(part):
        (tmp_path / str(part.index[0])).touch()
        if len(list(tmp_path.iterdir())) >= 10:
            try:
                (tmp_path / "died").touch(exist_ok=False)
            except FileExistsError:
                return part
            os._exit(1)
        return part

    frame, poisson = dd.from_pandas(data, npartitions=20), symgbic.build("poisson")
    before = set(client.run(os.getpid).values())
    frame = frame.map_partitions(die_at_the_tenth, meta=frame._meta)
    found = symgbic.summarize_dask(frame, "poisson", y="count", group="g")
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert_same(poisson, found, poisson.summarize(data["count"], data.g))


def test_empty_partitions_and_no_groups(in_process, data):
    frame, poisson = dd.from_pandas(data, npartitions=10), symgbic.build("poisson")
    found = symgbic.summarize_dask(frame[frame.colour == "red"], "poisson", y="count", exposure=2)
    assert_same(poisson, found, poisson.summarize(data["count"][data.colour == "red"], exposure=2))
    with pytest.raises(symgbic.InputError, match="no rows"):
        symgbic.summarize_dask(frame[frame.w < 0], "poisson", y="count")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "gg"}, "no column 'gg'"),
        ({"exposur": 2}, "Did you mean 'exposure'"),
        ({"categories": [1, 2]}, "has no categories"),
    ],
)
def test_bad_arguments(data, options, message):
    with pytest.raises(symgbic.InputError, match=message):
        symgbic.summarize_dask(dd.from_pandas(data, npartitions=2), "poisson", y="count", **options)


def test_a_pickle_needs_neither_sympy_nor_the_cache(data, tmp_path):
    normal, path = symgbic.build("normal"), tmp_path / "summary.pickle"
    groups = normal.summarize(data.x.to_numpy(), data.w.to_numpy())
    path.write_bytes(pickle.dumps(groups))
    script = (
        "import pathlib, pickle, sys; sys.modules['sympy'] = None;"
        "path = pathlib.Path(sys.argv[1]);"
        "groups = pickle.loads(path.read_bytes()); path.write_bytes(pickle.dumps(groups + groups))"
    )
    finish(start_python("-c", script, path, SYMGBIC_CACHE=str(tmp_path / "none")))
    assert_same(normal, pickle.loads(path.read_bytes()), groups + groups)


def test_a_modules_error_survives_pickling():
    poisson = symgbic.build("poisson")
    with pytest.raises(poisson.InputError) as caught:
        poisson.summarize([1, -1])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (caught.type, str(caught.value))
