"""Where the package's data and its cache live."""

import os
from pathlib import Path

PACKAGE = Path(__file__).parent


def data_folder(name: str) -> Path:
    """`templates` or `compiled`: inside an installed package, or beside it in a checkout."""
    installed = PACKAGE / "_data" / name
    return installed if installed.is_dir() else PACKAGE.parent / name


def cache_folder() -> Path:
    if chosen := os.environ.get("SYMGBIC_CACHE"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("symgbic")
