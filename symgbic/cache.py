"""Built modules, kept on disk under a key that changes with everything they depend on."""

import contextlib
import importlib.util
import py_compile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import ModuleType

from symgbic.engine.base import InputError
from symgbic.files import write_atomically
from symgbic.interrupts import unwinding_on_signals
from symgbic.link.stamp import digest, embedded_spec, for_keeping, is_intact, stamped
from symgbic.link.verbs import EVERYTHING
from symgbic.loading import module_of
from symgbic.paths import cache_folder, data_folder
from symgbic.source import Source
from symgbic.spec import catalogue
from symgbic.version import engine_digest, source_digest

_LOADED: dict[str, ModuleType] = {}
#: Seconds to wait for another process, which may have been suspended, before building anyway.
_PATIENCE = 150
#: What a head depends on. Formulas are measured with some of the engine's functions.
_COMPILER = (
    "spec", "symbolic", "derivation", "lower", "emit", "engine/formulas", "engine/numerics",
)  # fmt: skip
#: Where each library states its version. Importing them, or their metadata, would be far slower.
_VERSION_FILES = {
    "sympy": "release.py", "mpmath": "__init__.py", "numpy": "version.py", "scipy": "version.py",
}  # fmt: skip


def module_text(source: Source, only: tuple[str, ...] = ()) -> str:
    return for_keeping(_locate(source, only)[1])


def load(source: Source) -> ModuleType:
    key = repr(source)
    if key not in _LOADED:
        path, text = _locate(source, EVERYTHING)
        _LOADED[key] = module_of(text, path)
    return _LOADED[key]


def rebuilt(text: str) -> ModuleType:
    """Today's module for the family in this module's text."""
    return load(Source(embedded_spec(text) or text, "The pickled summary's family"))


def constants(source: Source) -> set[str]:
    """The names in A or its domain. A known quantity among them needs a module of its own."""
    table = source.table()
    in_A = source.names_in("A", "log_partition")
    is_computed = "h" in table and (not in_A or ("sum" in in_A and "dimension" not in table))
    names = (
        _derived_constants(Source(source.text, source.label))
        if table.keys() & {"density", "distribution", "variance"} or is_computed
        else in_A | source.names_in("domain")
    )
    return names | ({"d"} if "dimension" in table else set())


def _derived_constants(source: Source) -> set[str]:
    """Only the derivation tells. The answer is kept, so that the next run needs no SymPy."""
    path = cache_folder() / f"constants_{_key(source)}.txt"
    with contextlib.suppress(OSError, UnicodeDecodeError):
        return set(path.read_text("utf-8").split())
    from symgbic.limits import within_limits

    names = within_limits("symgbic.compiler:list_constants", source)
    with contextlib.suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, names)
    return set(names.split())


def _locate(source: Source, only: tuple[str, ...]) -> tuple[Path | None, str]:
    """The module's file, or None where the cache cannot be written, and its text."""

    def linked() -> str:
        from symgbic.link.module import link

        return link(_head(source), only)

    path = cache_folder() / f"family_{digest(repr((_key(source), only, engine_digest())))}.py"
    text, is_kept = _kept(path, linked)
    if (
        is_kept
        and only == EVERYTHING
        and not Path(importlib.util.cache_from_source(str(path))).exists()
    ):
        # As an installer does, so that later runs gain even where imports write no bytecode.
        with contextlib.suppress(OSError), unwinding_on_signals():
            py_compile.compile(str(path))
    return path if is_kept else None, text


def _head(source: Source) -> str:
    """All that needs SymPy. That of each of the paper's families comes with the package."""
    shipped = data_folder("compiled") / f"{source.label}.txt"
    if source.label in catalogue.names() and source == Source.of(source.label) and shipped.exists():
        return shipped.read_text("utf-8")
    from symgbic.limits import within_limits

    def derived() -> str:
        return stamped(within_limits("symgbic.compiler:compile_source", source))

    return _kept(cache_folder() / "heads" / _key(source), derived)[0].partition("\n")[2]


def _kept(path: Path, make: Callable[[], str]) -> tuple[str, bool]:
    """The stamped text in this file, made if need be, and whether the file now holds it."""
    if text := _intact(path):
        return text, True
    with _sole_builder(path):
        if text := _intact(path):
            return text, True
        text = make()
        with contextlib.suppress(OSError, InputError):
            write_atomically(path, text)
            return text, True
    return text, False


def _intact(path: Path) -> str | None:
    with contextlib.suppress(OSError, UnicodeDecodeError):
        if is_intact(text := path.read_text("utf-8")):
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
    return digest(repr((source.text, source.fixed, _compiler_digest())))


@cache
def _compiler_digest() -> str:
    """Of the compiler's source and its libraries' versions, so that no head is ever stale."""
    files = [*data_folder("templates").glob("*.jinja"), *data_folder("compiled").glob("*.txt")]
    for library, name in _VERSION_FILES.items():
        if (spec := importlib.util.find_spec(library)) and spec.origin:
            files += filter(Path.is_file, [Path(spec.origin).with_name(name)])
    return source_digest(_COMPILER, files)
