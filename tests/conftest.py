import itertools
import os
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import settings

# One cache for all workers and runs. Its keys change with the source, so it is never stale.
# Hypothesis would scan each built module for constants, but skips a folder named "tests".
os.environ["SYMGBIC_CACHE"] = str(Path(tempfile.gettempdir()) / "symgbic-cache" / "tests")

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run whole sweeps, not their quick slices")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        counts = defaultdict(itertools.count)
        left_out = {item for item in items if not _is_quick(item, counts[item.function])}
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [item for item in items if item not in left_out]


def _is_quick(item, count):
    kept = {name: x for mark in item.iter_markers("sliced") for name, x in mark.kwargs.items()}
    every, values = kept.pop("every", 1), item.callspec.params if hasattr(item, "callspec") else {}
    if any(values[name] not in kept[name] for name in kept.keys() & values.keys()):
        return False
    return not item.get_closest_marker("long") and next(count) % every == 0


@pytest.fixture(scope="session")
def twins(tmp_path_factory):
    """A folder of made-up twins of the real data sets."""
    from tests.twins import write_twins

    return write_twins(tmp_path_factory.mktemp("twins"))


@pytest.fixture(scope="session", params=["twin", "real"])
def data_sets(request):
    """That folder, and then that of the real data sets."""
    from tests.support import SHARED

    if request.param == "twin":
        return request.getfixturevalue("twins")
    if not SHARED.is_dir():
        pytest.skip("the reference data are not beside the checkout")
    return SHARED / "data"
