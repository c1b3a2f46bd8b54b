"""Run symgbic from this checkout, first installing what it needs in .venv.

python3 tools/run.py ARGUMENT...          the symgbic command; try --help
python3 tools/run.py test [ARGUMENT...]   pytest, on every core
python3 tools/run.py lint                 ruff and mypy
"""

# So that an old Python gets as far as the message that it is too old.
from __future__ import annotations

import hashlib
import importlib.util
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST = (3, 15)
LINTERS = (("ruff", "check", "."), ("ruff", "format", "--check", "."), ("mypy",))


def pip_command() -> list[str]:
    """A pip that installs into .venv, which is made if need be."""
    has_ensurepip = importlib.util.find_spec("ensurepip") is not None
    if not PYTHON.exists():
        venv.create(VENV, symlinks=os.name != "nt")
    own = [str(PYTHON), "-m", "pip"]
    if subprocess.run([*own, "--version"], capture_output=True).returncode == 0:
        return own
    if has_ensurepip:
        subprocess.run([PYTHON, "-m", "ensurepip"], stdout=subprocess.DEVNULL, check=True)
        return own
    # Debian and Ubuntu package ensurepip apart from Python.
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", "--python", str(PYTHON)]
    sys.exit("This Python has no pip. On Debian or Ubuntu, run: sudo apt install python3-venv")


def install(extra: str = "") -> None:
    """Install the project, unless it has been since it last moved or changed its requirements."""
    target = f"{ROOT}[{extra}]" if extra else str(ROOT)
    digest = hashlib.sha256(os.fsencode(target) + (ROOT / "pyproject.toml").read_bytes())
    stamp = VENV / f"installed-{extra or 'symgbic'}"
    if PYTHON.exists() and stamp.is_file() and stamp.read_text() == digest.hexdigest():
        return
    print(f"Installing into {VENV}. This is done once.", file=sys.stderr, flush=True)
    options = ["--quiet", "--disable-pip-version-check", "--editable", target]
    subprocess.run([*pip_command(), "install", *options], stdout=sys.stderr, check=True)
    # pip compiles all but an editable project, and Python may have been told not to.
    subprocess.run([PYTHON, "-m", "compileall", "-q", ROOT / "symgbic"], stdout=sys.stderr)
    stamp.write_text(digest.hexdigest())


def call(*arguments: str, cwd: Path | None = ROOT) -> int:
    return subprocess.call([PYTHON, "-m", *arguments], cwd=cwd)


def main(arguments: list[str]) -> int:
    if sys.version_info < OLDEST:
        sys.exit(f"symgbic needs Python 3.15 or later, and this is {sys.version.split()[0]}.")
    if arguments[:1] == ["test"]:
        install("lint,test")
        # Each core already has a worker, so BLAS threads would only compete.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        return call("pytest", "-n", "auto", "--dist", "worksteal", *arguments[1:])
    if arguments == ["lint"]:
        install("lint,test")
        layers = subprocess.call([PYTHON.with_stem("lint-imports"), "--no-cache"], cwd=ROOT)
        return max(abs(layers), *(abs(call(*linter)) for linter in LINTERS))
    install()
    return call("symgbic", *arguments, cwd=None)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Could not set up {VENV}: {error}\nRemove the cause, then run this again.")
    except KeyboardInterrupt:
        sys.exit(130)
