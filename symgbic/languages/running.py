"""Running generated files in their own languages."""

import contextlib
import importlib.util
import json
import math
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import psutil
lazy import jax

from symgbic.engine.base import Array, InputError
from symgbic.interrupts import unwinding_on_signals
from symgbic.languages.file import Translation
from symgbic.languages.interface import Signature
from symgbic.languages.stan import OPENING
from symgbic.waiting import counting_seconds

_R_CALL = """
options(warn = 2)
source("{file}")
x <- matrix(readBin("points", "double", {size}), {count})
writeBin(as.double({call}), "values")
"""
#: One model calls every function, since each model takes long to compile.
_STAN_MODEL = """
functions {{
{functions}
  vector chosen(int which, vector x, array[] int counts) {{
{calls}
    reject("There is no such function.");
  }}
}}
data {{
  int which, N, width, results, slopes;
  array[N] vector[width] points;
  array[N, width] int counts;
}}
parameters {{
  vector[N * width * slopes] x;
}}
model {{
  for (n in 1:N * slopes) {{
    target += chosen(which, segment(x, (n - 1) * width + 1, width), counts[n])[1];
  }}
}}
generated quantities {{
  vector[N * results] values;
  for (n in 1:N) {{
    values[(n - 1) * results + 1:n * results] = chosen(which, points[n], counts[n]);
  }}
}}
"""


class Runner(Protocol):
    def __call__(self, file: Translation, name: str, points: Array, slopes: bool = False) -> Array:
        """A row of results for each row of arguments' components, or else the gradient by them."""


def absence(language: str) -> str | None:
    """What must be installed to run this language's files, if anything."""
    if language == "jax" and importlib.util.find_spec("jax") is None:
        return "JAX is not installed. Install it, as in: pip install 'symgbic[jax]'"
    if language == "r" and shutil.which("Rscript") is None:
        return "Rscript is not on the PATH. Install R."
    if language == "stan" and not (_cmdstan() and shutil.which("make")):
        return "CmdStan and make were not found. Install them, and set CMDSTAN to its folder."
    return None


@contextlib.contextmanager
def running(files: Sequence[Translation]) -> Iterator[Runner]:
    """The files are all in one language."""
    if reason := absence(language := files[0].language):
        raise InputError(reason)
    if language == "jax":
        yield from _in_jax(files)
        return
    with unwinding_on_signals(), tempfile.TemporaryDirectory() as folder:
        yield (_in_stan if language == "stan" else _in_r)(files, Path(folder))


def run_tool(folder: Path, *command: str | Path) -> str:
    """What it printed. However this returns, it has ended, and so have those that it started."""
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    ) as process:
        try:
            printed, _ = process.communicate()
        except BaseException:
            with contextlib.suppress(psutil.Error):
                root = psutil.Process(process.pid)
                for each in (root, *root.children(recursive=True)):
                    with contextlib.suppress(psutil.NoSuchProcess):
                        each.kill()
            raise
    if process.returncode:
        last = "\n".join(printed.strip().splitlines()[-8:])
        raise InputError(f"{Path(command[0]).name} failed. It ended with:\n{last}")
    return printed


def _in_jax(files: Sequence[Translation]) -> Iterator[Runner]:
    def run(file: Translation, name: str, points: Array, slopes: bool = False) -> Array:
        own, signature = file.functions[name]
        function: Callable[..., Any] = modules[file.text][own]

        def of_rows(x: Any) -> Any:
            spans = signature.spans()
            given = {a.name: x[:, j.start : j.stop] if j[1:] else x[:, j.start] for a, j in spans}
            return function(**given)

        rows = jax.grad(lambda x: of_rows(x).sum()) if slopes else of_rows
        return np.array(jax.jit(rows)(points)).reshape(len(points), -1)

    modules: dict[str, dict[str, Any]] = {file.text: {} for file in files}
    before = jax.config.read("jax_enable_x64")
    try:
        for text, names in modules.items():
            exec(text, names)
        yield run
    finally:
        jax.config.update("jax_enable_x64", before)


def _in_r(files: Sequence[Translation], folder: Path) -> Runner:
    def run(file: Translation, name: str, points: Array, slopes: bool = False) -> Array:
        own, signature = file.functions[name]
        arguments = ", ".join(f"x[, {j.start + 1}:{j.stop}]" for _, j in signature.spans())
        (folder / "family.R").write_text(file.text, "utf-8")
        # As bytes, since R does not always read a decimal to its last bit.
        points.T.tofile(folder / "points")
        script = _R_CALL.format(
            file="family.R", size=points.size, count=len(points), call=f"{own}({arguments})"
        )
        (folder / "call.R").write_text(script, "utf-8")
        run_tool(folder, "Rscript", "--vanilla", "--default-packages=stats", "call.R")
        return np.fromfile(folder / "values").reshape(-1, len(points)).T

    return run


def _cmdstan() -> Path | None:
    """Where the variable says, or else the newest that CmdStanPy, CmdStanR or conda put there."""
    named = [Path(place)] if (place := os.environ.get("CMDSTAN")) else []
    installed = sorted(Path.home().glob(".cmdstan/cmdstan-*"), reverse=True)
    installed += [Path(each) / "cmdstan" for each in os.get_exec_path()]
    return next((x for x in named or installed if (x / "makefile").is_file()), None)


def stan_tool(name: str) -> Path:
    """Such as stanc."""
    home = _cmdstan()
    assert home is not None
    return home / "bin" / name


def compile_stan(model: Path, optimisation: int) -> Path:
    """The program, beside its source."""
    program = model.with_suffix(".exe" if os.name == "nt" else "")
    # A precompiled header serves only the optimisation for which it was made.
    home, options = stan_tool("").parent, [f"O={optimisation}", "PRECOMPILED_HEADERS=false"]
    if "CXX" not in os.environ:
        # Conda's build links only with the compiler that is installed beside it.
        options += [f"CXX={each}" for each in home.parent.glob("*-conda-*-c++")]
    with counting_seconds("Compiling the Stan model"):
        run_tool(home, "make", *options, program.as_posix())
    return program


def stan_table(path: Path) -> dict[str, Array]:
    """The columns of CmdStan's output."""
    header, *rows = (x for x in path.read_text("utf-8").splitlines() if x and x[0] != "#")
    return dict(zip(header.split(","), np.loadtxt(rows, delimiter=",", ndmin=2).T, strict=True))


def _in_stan(files: Sequence[Translation], folder: Path) -> Runner:
    def run(file: Translation, name: str, points: Array, slopes: bool = False) -> Array:
        own, signature = file.functions[name]
        whole = [each.whole for each, span in signature.spans() for _ in span]
        data = {
            "which": [*offered].index(own),
            "N": len(points),
            "width": len(whole),
            "results": math.prod(signature.shape),
            "slopes": int(slopes),
            "points": points.tolist(),
            "counts": np.where(whole, points, 0).astype(int).tolist(),
        }
        (folder / "data.json").write_text(json.dumps(data), "utf-8")
        (folder / "x.json").write_text(json.dumps({"x": points.ravel().tolist()}), "utf-8")
        method = (
            ("log_prob", "constrained_params=x.json")
            if slopes
            else ("sample", "algorithm=fixed_param", "num_samples=1")
        )
        run_tool(folder, program, *method, "data", "file=data.json", "output", "sig_figs=18")
        columns, stem = stan_table(folder / "output.csv"), "g_x" if slopes else "values"
        found = [values for label, values in columns.items() if label.startswith(stem)]
        return np.reshape(found, (len(points), -1))

    offered = dict(each for file in files for each in file.functions.values())
    bodies = (file.text.partition(f"\n{OPENING}\n")[2].removesuffix("}\n") for file in files)
    calls = (
        f"    if (which == {j}) return {_stan_call(*each)};"
        for j, each in enumerate(offered.items())
    )
    text = _STAN_MODEL.format(functions="".join(bodies), calls="\n".join(calls))
    (model := folder / "model.stan").write_text(text, "utf-8")
    program = compile_stan(model, optimisation=0)
    return run


def _stan_call(name: str, signature: Signature) -> str:
    """As a vector."""
    first, *others = (
        f"{'counts' if each.whole else 'x'}[{j.start + 1}{f':{j.stop}' * (each.length > 1)}]"
        for each, j in signature.spans()
    )
    separator = " | " if signature.name == "logpdf" else ", " * bool(others)
    call = f"{name}({first}{separator}{', '.join(others)})"
    return f"to_vector({call})" if signature.shape else f"[{call}]'"
