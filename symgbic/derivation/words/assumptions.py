"""Assumptions (A) to (G) and equations (22) to (25) of Chakrabarti and Ghosh, for one A."""

import sympy as sp

from symgbic.derivation.rates.records import Rates
from symgbic.derivation.rates.sizes import L, delta, r
from symgbic.derivation.words.suprema import LONG, MLE, magnitude, supremum
from symgbic.document.parts import Entry, Math, Section, Value, prose
from symgbic.spec.family import Family

_VANISHES = prose(r"$-> 0|\to 0$")


def assumptions(family: Family, rates: Rates) -> Section:
    slope, variance, third = _sizes(family, rates)
    exponent = family.alpha[0] * family.theta[0] + family.beta * family.A
    log_prior = exponent if sp.count_ops(family.A) <= LONG else _GENERAL_PRIOR
    trivial = prose("holds, since $A''' = 0$") if rates.derivatives[2] == 0 else None
    statements = {
        "A": prose("The window $W$ lies inside the domain."),
        "B": prose("{} {}", _times(L / sp.sqrt(r), slope), _VANISHES),
        "C.1": prose("On $W$, $-A''$ stays within constant factors of {}.", variance),
        "C.2": prose(
            r"{} is at least of order {} and at most of order "
            r"$r^(c3 L^(1 - delta) - 1/2)|r^{c_3 L^{1 - \delta} - 1/2}$.",
            *(variance, L**-delta),
        ),
        "D.1": trivial
        or prose(
            "{} is within constant factors of {}.", third, magnitude(family.theta[0], rates, 3)
        ),
        "D.2": trivial or prose("{} {}", _times(L**3 / sp.sqrt(r), third), _VANISHES),
        "E": prose(
            r"$log pi = log C +|\log\pi = \log C + {}$ {} rises by a bounded amount on $W$, and "
            r"at {} is at least of order $-L^(2 - delta')|-L^{2 - \delta'}$.",
            *(log_prior, MLE),
        ),
        "F": prose(
            r"The hyperprior has bounded support, with "
            r"$(alpha_hat, beta_hat)|(\hat\alpha, \hat\beta)$ inside it. There, it and "
            r"$log C|\log C$ are smooth, and it and $det M|\det M$ are bounded away from 0."
        ),
        "G": prose(r"The sum over groups of $E1 + E2 + E3 + E4|E_1 + E_2 + E_3 + E_4$ tends to 0."),
    }
    notes = (
        prose(
            r"There are $p$ groups of size $r$. (A) to (E) must hold for all of them at once as "
            r"$r -> oo|r \to \infty$."
        ),
        prose(
            "As printed, (D.1) fails wherever $A'''$ passes through 0. With the supremum in (D.2), "
            "as here, the proof does not need it."
        ),
    )
    entries = tuple(Entry(key, f"({key})", value) for key, value in statements.items())
    return Section("assumptions", "Assumptions of Theorem 1", entries, notes)


_GENERAL_PRIOR = Math("alpha theta + beta A(theta)", r"\alpha\theta + \beta A(\theta)")


def error_terms(family: Family, rates: Rates) -> Section:
    slope, variance, third = _sizes(family, rates)
    terms = (
        prose(
            r"$r^(-c3 L V) sqrt(r V) / pi(theta_hat)|r^{-c_3 L V} \sqrt{r V} / \pi(\hat\theta)$, "
            "with $V =$ {}",
            variance,
        ),
        prose(r"$r^(-c^2 L V / 2) / (L sqrt(V))|r^{-c^2 L V / 2} / (L \sqrt{V})$"),
        sp.S.Zero
        if rates.derivatives[2] == 0
        else prose("$u exp(u)|u e^u$, with $u =$ {}", _times(L**3 / sp.sqrt(r), third)),
        prose("{} $(1 +|(1 + {}$ {}$)$", L / sp.sqrt(r), slope),
    )
    entries = tuple(
        Entry(f"E{n}", Math(f"E{n} ({21 + n})", rf"E_{n}\ ({21 + n})"), term)
        for n, term in enumerate(terms, 1)
    )
    note = prose(
        r"One group's relative error is of the order of their sum. $c3|c_3$ is "
        r"$c^2 / 2$ times the lower factor in (C.1). On the admissible range, $E1|E_1$ and "
        r"$E2|E_2$ fall faster than any power of $r$."
    )
    return Section("error_terms", "Error terms", entries, (note,))


def _sizes(family: Family, rates: Rates) -> tuple[Value, Value, Value]:
    """sup |A′|, −A″ at the MLE, and sup |A‴|."""
    (theta,) = family.theta
    return supremum(theta, rates, 1), magnitude(theta, rates, 2), supremum(theta, rates, 3)


def _times(factor: sp.Expr, size: Value) -> Value:
    return factor * size if isinstance(size, sp.Expr) else prose("{} {}", factor, size)
