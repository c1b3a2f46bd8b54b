"""Assumptions (A) to (G) and equations (22) to (25) of Chakrabarti and Ghosh, for one A."""

from collections.abc import Sequence

import sympy as sp

from symgbic.derivation.rates.sizes import L, delta, r
from symgbic.document.parts import Entry, Math, Section, Value, prose
from symgbic.spec.family import Family

#: A derivative with more operations than this is named, since it is printed in full above.
_LONG = 14
MLE = Math("theta_hat", r"\hat\theta")
_SUP = Math("sup", r"\sup\nolimits_W")
_VANISHES = prose(r"$-> 0|\to 0$")


def assumptions(family: Family, derivatives: Sequence[sp.Expr]) -> Section:
    slope, variance, third = _sizes(derivatives)
    exponent = family.alpha[0] * family.theta[0] + family.beta * family.A
    log_prior = exponent if sp.count_ops(family.A) <= _LONG else _GENERAL_PRIOR
    trivial = prose("holds, since $A''' = 0$") if derivatives[2] == 0 else None
    statements = {
        "A": prose("The window $W$ lies inside the domain."),
        "B": prose("{} {} {} {}", L / sp.sqrt(r), _SUP, slope, _VANISHES),
        "C.1": prose("On $W$, {} stays within constant factors of its value at {}.", variance, MLE),
        "C.2": prose(
            r"At {}, {} is at least of order {} and at most of order "
            r"$r^(c3 L^(1 - delta) - 1/2)|r^{c_3 L^{1 - \delta} - 1/2}$.",
            *(MLE, variance, L**-delta),
        ),
        "D.1": trivial
        or prose("{} {} is within constant factors of the value at {}.", _SUP, third, MLE),
        "D.2": trivial or prose("{} {} {} {}", L**3 / sp.sqrt(r), _SUP, third, _VANISHES),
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
            r"There are $p$ groups of size $r$, and $L = log r|L = \log r$. A group's window $W$ "
            r"is $theta_hat +- c L / sqrt(r)|\hat\theta \pm c L / \sqrt{r}$, for a constant $c$, "
            r"and suprema are over it. (A) to (E) must hold for all groups at once as "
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


def error_terms(derivatives: Sequence[sp.Expr]) -> Section:
    slope, variance, third = _sizes(derivatives)
    terms = (
        prose(
            r"$r^(-c3 L V) sqrt(r V) / pi(theta_hat)|r^{-c_3 L V} \sqrt{r V} / \pi(\hat\theta)$, "
            "with $V =$ {} at {}",
            *(variance, MLE),
        ),
        prose(r"$r^(-c^2 L V / 2) / (L sqrt(V))|r^{-c^2 L V / 2} / (L \sqrt{V})$"),
        sp.S.Zero
        if derivatives[2] == 0
        else prose("$u exp(u)|u e^u$, with $u =$ {} {} {}", L**3 / sp.sqrt(r), _SUP, third),
        prose("{} $(1 +|(1 + {}$ {} {}$)$", L / sp.sqrt(r), _SUP, slope),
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


def _sizes(derivatives: Sequence[sp.Expr]) -> tuple[Value, Value, Value]:
    """|A′|, −A″ and |A‴|."""
    slope, curvature, third = derivatives
    return (
        _absolute(slope, "A'"),
        -curvature if sp.count_ops(curvature) <= _LONG else Math("-A''", "-A''"),
        _absolute(third, "A'''"),
    )


def _absolute(formula: sp.Expr, name: str) -> Value:
    if sp.count_ops(formula) > _LONG:
        return Math(f"abs({name})", f"|{name}|")
    size = -formula if formula.could_extract_minus_sign() else formula
    return size if size.is_nonnegative else sp.Abs(size, evaluate=False)
