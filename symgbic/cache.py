"""Built modules, kept on disk under a key that changes with everything they depend on."""

import contextlib
import hashlib
import importlib.util
import sys
import threading
from functools import cache
from pathlib import Path
from types import ModuleType

from symgbic.emit.stamp import stamped
from symgbic.files import write_atomically
from symgbic.paths import PACKAGE, cache_folder, data_folder
from symgbic.runtime.base import InputError
from symgbic.source import Source
from symgbic.spec import catalogue

_LOADING = threading.RLock()


def module_text(source: Source) -> str:
    return _locate(source)[1]


def load(source: Source) -> ModuleType:
    name = f"symgbic_built_{_key(source)}"
    with _LOADING:
        if name not in sys.modules:
            path, text = _locate(source)
            spec = importlib.util.spec_from_file_location(name, path) if path else None
            module = importlib.util.module_from_spec(spec) if spec else ModuleType(name)
            # Dataclasses look their module up while it runs.
            sys.modules[name] = module
            try:
                if spec and spec.loader:
                    # Through the import system, so that the bytecode is kept as well.
                    spec.loader.exec_module(module)
                else:
                    exec(compile(text, name, "exec"), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def _locate(source: Source) -> tuple[Path | None, str]:
    """The module's file, or None where the cache cannot be written, and its text."""
    path = cache_folder() / f"family_{_key(source)}.py"
    shipped = data_folder("generated") / f"{source.label}.py"
    if (
        source.label in catalogue.names()
        and source == Source.of(source.label)
        and shipped.is_file()
    ):
        path = shipped
    with contextlib.suppress(OSError, UnicodeDecodeError):
        text = path.read_text("utf-8")
        if stamped(text.partition("\n")[2]) == text:
            return path, text
    from symgbic.compiler import compile_family

    text, path = compile_family(source.family()), cache_folder() / f"family_{_key(source)}.py"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text)
    except (OSError, InputError):
        return None, text
    return path, text


def _key(source: Source) -> str:
    inputs = repr((source.text, source.fixed, _fingerprint()))
    return hashlib.sha256(inputs.encode()).hexdigest()[:24]


@cache
def _fingerprint() -> str:
    """The generator's own source, so that no upgrade or local change meets a stale module."""
    files = [
        *PACKAGE.glob("*/*.py"),
        *PACKAGE.glob("*.py"),
        *data_folder("templates").glob("*.py.*"),
    ]
    digest = hashlib.sha256()
    for path in sorted(files):
        digest.update(path.read_bytes())
    return digest.hexdigest()
