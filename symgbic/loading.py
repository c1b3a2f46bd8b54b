"""Run a module's text, and let its objects be pickled with that text.

A process of the same release reads such a pickle without SymPy or the writer's cache.
"""

import contextlib
import copyreg
import hashlib
import importlib.util
import pkgutil
import py_compile
import sys
import threading
import zlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from symgbic.version import engine_digest

_LOADING = threading.RLock()


@dataclass(frozen=True, eq=False)
class Portable:
    """A module that pickles as its text."""

    module: ModuleType
    text: str

    @cached_property
    def _packed(self) -> bytes:
        return zlib.compress(self.text.encode())

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (self._packed, engine_digest())

    def reduce_member(self, value: Any) -> tuple[Any, ...]:
        if value is self.module.MODEL:
            return _model, (self,)
        arguments = value.args if isinstance(value, BaseException) else ()
        return _blank, (self, type(value).__name__, arguments), vars(value)


_PORTABLE: dict[str, Portable] = {}


def _name_of(text: str) -> str:
    """The same in every process."""
    return f"symgbic_built_{hashlib.sha256(text.encode()).hexdigest()[:24]}"


def module_of(text: str, path: Path | None = None) -> ModuleType:
    """One module for each text."""
    name = _name_of(text)
    with _LOADING:
        if name not in _PORTABLE:
            whole = _PORTABLE[name] = Portable(_execute(name, path, text), text)
            for kind in vars(whole.module).values():
                if isinstance(kind, type) and kind.__module__ == name and kind.__dictoffset__:
                    copyreg.pickle(kind, whole.reduce_member)
    return _PORTABLE[name].module


def portable(module: ModuleType) -> Portable:
    """For a module that was built, or imported from a generated file."""
    if module.__name__ not in _PORTABLE:
        module = module_of(Path(str(module.__file__)).read_text("utf-8"))
    return _PORTABLE[module.__name__]


def _execute(name: str, path: Path | None, text: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path) if path else None
    module = importlib.util.module_from_spec(spec) if spec else ModuleType(name)
    # Dataclasses look their module up while it runs.
    sys.modules[name] = module
    try:
        exec(_code(name, path, text), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _code(name: str, path: Path | None, text: str) -> CodeType:
    if path:
        try:
            # Through the import system, so that the bytecode is kept as well.
            if code := SourceFileLoader(name, str(path)).get_code(name):
                return code
        except EOFError, ValueError, TypeError, ImportError:
            # Python checks only the bytecode's header, and a crash may have cut the rest short.
            with contextlib.suppress(OSError):
                py_compile.compile(str(path))
    return compile(text, path or name, "exec")


@lru_cache(maxsize=16)
def _unpack(packed: bytes, engine: str = "") -> Portable:
    """Another release's module is built afresh from its SPEC, so that today's verbs serve it."""
    text = zlib.decompress(packed).decode()
    if engine == engine_digest():
        return portable(module_of(text))
    module = pkgutil.resolve_name("symgbic.cache:rebuilt")(text)
    # The pickle names a known quantity's formulas by their module.
    sys.modules.setdefault(_name_of(text), module)
    return portable(module)


def _model(whole: Portable) -> Any:
    return whole.module.MODEL


def _blank(whole: Portable, name: str, arguments: tuple[Any, ...]) -> Any:
    kind = getattr(whole.module, name)
    return kind.__new__(kind, *arguments)
