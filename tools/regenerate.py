"""Rewrite `generated/` from the current source."""

from pathlib import Path

from symgbic.compiler import compile_family
from symgbic.source import Source

for path in sorted((Path(__file__).parent.parent / "generated").glob("*.py")):
    path.write_text(compile_family(Source.of(path.stem).family()), encoding="utf-8", newline="\n")
