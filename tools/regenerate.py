"""Rewrite `compiled/` and `generated/` from the current source."""

from pathlib import Path

from symgbic.compiler import compile_head
from symgbic.link.module import link
from symgbic.link.stamp import for_keeping
from symgbic.source import Source

ROOT = Path(__file__).parent.parent
PAPERS_FAMILIES = ("bernoulli", "binomial", "exponential", "normal", "poisson")


def shipped_files(name: str) -> dict[Path, str]:
    head = compile_head(Source.of(name).family())
    return {
        ROOT / "compiled" / f"{name}.txt": head,
        ROOT / "generated" / f"{name}.py": for_keeping(link(head, ("gbic", "laplace", "evidence"))),
    }


if __name__ == "__main__":
    for name in PAPERS_FAMILIES:
        for path, text in shipped_files(name).items():
            path.write_text(text, encoding="utf-8", newline="\n")
