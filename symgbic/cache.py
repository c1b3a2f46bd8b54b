"""Built modules, kept on disk under a key that changes with everything they depend on."""

import contextlib
import hashlib
import importlib.util
import py_compile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import ModuleType

from symgbic.emit.stamp import stamped
from symgbic.engine.base import InputError
from symgbic.files import write_atomically
from symgbic.interrupts import unwinding_on_signals
from symgbic.loading import module_of
from symgbic.paths import PACKAGE, cache_folder, data_folder
from symgbic.source import Source
from symgbic.spec import catalogue

_LOADED: dict[str, ModuleType] = {}
#: Seconds to wait for another process, which may have been suspended, before building anyway.
_PATIENCE = 150
#: Where each library states its version. Importing them, or their metadata, would be far slower.
_VERSION_FILES = {
    "sympy": "release.py", "mpmath": "__init__.py", "numpy": "version.py", "scipy": "version.py",
}  # fmt: skip


def module_text(source: Source) -> str:
    return _locate(source)[1]


def load(source: Source) -> ModuleType:
    key = repr(source)
    if key not in _LOADED:
        path, text = _locate(source)
        _LOADED[key] = module_of(text, path)
    return _LOADED[key]


def constants(source: Source) -> set[str]:
    """The names in A or its domain. A known quantity among them needs a module of its own."""
    table = source.table()
    names = (
        _constants_of_density(Source(source.text, source.label))
        if "density" in table
        else source.names_in("A", "log_partition", "domain")
    )
    return names | ({"d"} if "dimension" in table else set())


def _constants_of_density(source: Source) -> set[str]:
    """Only the natural form tells. The answer is kept, so that the next run needs no SymPy."""
    path = cache_folder() / f"constants_{_key(source)}.txt"
    with contextlib.suppress(OSError, UnicodeDecodeError):
        return set(path.read_text("utf-8").split())
    from symgbic.limits import within_limits

    names = within_limits("symgbic.compiler:list_constants", source)
    with contextlib.suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, names)
    return set(names.split())


def _locate(source: Source) -> tuple[Path | None, str]:
    """The module's file, or None where the cache cannot be written, and its text."""
    if source.label in catalogue.names() and source == Source.of(source.label):
        shipped = data_folder("generated") / f"{source.label}.py"
        if text := _intact(shipped):
            return shipped, text
    path = cache_folder() / f"family_{_key(source)}.py"
    if text := _intact(path):
        return path, text
    from symgbic.limits import within_limits

    with _sole_builder(path):
        if text := _intact(path):
            return path, text
        text = within_limits("symgbic.compiler:compile_source", source)
        try:
            write_atomically(path, text)
        except (OSError, InputError):
            return None, text
        # As an installer does, so that later runs gain even where imports write no bytecode.
        with contextlib.suppress(OSError), unwinding_on_signals():
            py_compile.compile(str(path))
    return path, text


def _intact(path: Path) -> str | None:
    with contextlib.suppress(OSError, UnicodeDecodeError):
        text = path.read_text("utf-8")
        if stamped(text.partition("\n")[2]) == text:
            return text
    return None


@contextlib.contextmanager
def _sole_builder(path: Path) -> Iterator[None]:
    """Wait for another builder of this module. Writes are atomic, so the lock only saves work."""
    import filelock

    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, NotImplementedError):
            (locks := path.parent / "locks").mkdir(parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(locks / path.stem, timeout=_PATIENCE))
        yield


def _key(source: Source) -> str:
    inputs = repr((source.text, source.fixed, _fingerprint()))
    return hashlib.sha256(inputs.encode()).hexdigest()[:24]


@cache
def _fingerprint() -> str:
    """The generator's source and its libraries' versions, so that no module is ever stale."""
    files = sorted([*PACKAGE.rglob("*.py"), *data_folder("templates").rglob("*.jinja")], key=str)
    for library, name in _VERSION_FILES.items():
        if (spec := importlib.util.find_spec(library)) and spec.origin:
            files += filter(Path.is_file, [Path(spec.origin).with_name(name)])
    digest = hashlib.sha256()
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()
