"""The explicit bound in words."""

from symgbic.derivation.rates.records import Bound
from symgbic.document.parts import Section, Value, entries, prose


def bound_section(bound: Bound) -> Section:
    """It has no key, since programs find the bound under `rates`."""
    low, high, alpha, beta, size = (
        f"{number:.15g}" for number in (*bound.range, bound.alpha, bound.beta, bound.from_size)
    )
    claim: Value = f"none can be certified: {bound.undetermined}"
    if bound.K is not None:
        error = prose(r"$abs(log(I / I_hat))|\lvert\log(I / \hat I)\rvert$")
        claim = prose(r"{} $<= K / r|\le K / r$, with $K =$ {}", error, f"{bound.K:g}")
    means = prose(r"{} $<= mean <=|\le \mathrm{mean} \le$ {}", low, high)
    rows = (
        ("bound", claim),
        ("groups", prose(r"{}, and $r >=|r \ge$ {}", means, size)),
        ("prior", prose(r"$alpha =|\alpha =$ {}, $beta =|\beta =$ {}", alpha, beta)),
    )
    note = prose(
        r"$I$ is one group's integral over $theta|\theta$, and $I_hat|\hat I$ is its Laplace "
        "approximation. $K$ is certified by interval arithmetic, so that $p$ such groups err by at "
        "most $p K / r$ in all."
    )
    return Section("", "Explicit bound", entries(rows), [note] * (bound.K is not None))
