"""Theorem 1 of Chakrabarti and Ghosh for one family, as sections of its derivation."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import sympy as sp

from symgbic.derivation.rates.correction import kappa_from
from symgbic.derivation.rates.orders import LINEAR, Order, x
from symgbic.derivation.rates.records import End, Rates
from symgbic.derivation.rates.sizes import L, c0, delta, delta_prime, epsilon, p, r
from symgbic.derivation.words.assumptions import assumptions, error_terms
from symgbic.derivation.words.suprema import MLE, mark, suprema
from symgbic.document.parts import Entry, Math, Phrase, Section, Table, Value, plain, prose
from symgbic.spec.family import Family

_NAMES = ["A" + "'" * n for n in range(4)]
_SIDES = ("lower", "upper")
_GAMMA = sp.Symbol("gamma")


def sections(family: Family, rates: Rates) -> list[Section]:
    """The assumptions, what follows from them, and the signed correction."""
    correction = _correction(family, rates)
    if rates.lower is None or rates.upper is None:
        return [_undetermined(rates, *[_UNPROVED] * (family.k > 1)), correction]
    ends = rates.lower, rates.upper
    return [
        suprema(family.theta[0], rates),
        assumptions(family, rates),
        error_terms(family, rates),
        _behaviour(ends),
        _range(ends),
        _rate(rates, ends),
        correction,
        _share(ends),
    ]


def _undetermined(rates: Rates, *others: Value) -> Section:
    notes = (f"Undetermined: {rates.undetermined}.", *others)
    return Section("rates", "Error rate", (Entry("J", "J", None),), notes, data=_as_data(rates))


def _as_data(rates: Rates) -> dict[str, Any]:
    """What programs find under `rates`, beside that section's own entries."""
    ends = zip(_SIDES, (rates.lower, rates.upper), strict=True)
    return {side: end and _end_as_data(end) for side, end in ends} | {
        "undetermined": rates.undetermined,
        "proved": rates.proved,
        "bound": rates.bound and asdict(rates.bound),
        **dict.fromkeys(["rate", "h"], None if rates.rate is None else plain(rates.rate)),
    }


def _end_as_data(end: End) -> dict[str, Any]:
    formulas = {
        key: getattr(end, key) for key in ("at", "x", "edge", "mean_edge", "E3", "E4", "share")
    }
    return {
        "binding": end.binding,
        "rivals": list(end.rivals),
        **{key: None if value is None else plain(value) for key, value in formulas.items()},
        "orders": dict(zip(_NAMES, map(plain, _orders(end)), strict=False)),
        "leading": dict(zip(_NAMES, map(plain, _with_zero(end.leading)), strict=False)),
        "proved": end.proved,
        "unproved": end.unproved,
        "caps": {assumption: plain(cap) for assumption, cap in end.caps},
        "undetermined": end.undetermined,
    }


def _orders(end: End) -> list[sp.Expr]:
    return _with_zero([order.formula() for order in end.orders])


def _with_zero(formulas: Sequence[sp.Expr]) -> list[sp.Expr]:
    """A‴ has no order if it is zero."""
    return [*formulas, *[sp.S.Zero] * (len(formulas) == 3)]


def _toward(end: End) -> Phrase:
    return prose(r"$theta ->|\theta \to {}$ {}", end.at)


def _behaviour(ends: tuple[End, End]) -> Section:
    rows: list[tuple[Value, Value, Value]] = []
    notes: list[Value] = []
    for end in ends:
        place, relation = prose("{}, $x =$ {}", _toward(end), end.x), r"$~|\sim$"
        if end.unproved:
            relation = "is of order"
            notes.append(prose("As {}, the orders are numerical: {}.", _toward(end), end.unproved))
        if not end.orders:
            rows.append((place, "undetermined", ""))
        for n, term in enumerate(_with_zero(end.leading) or _orders(end)):
            claim = prose(f"${_NAMES[n]}$ {'$=$' if term == 0 else relation} {{}}", term)
            rows.append(("" if n else place, claim, mark(end.proved)))
    note = prose(
        r"A proved term comes from an exact expansion as $x -> oo|x \to \infty$, and was checked "
        "against values at 128 bits or more. A numerical order was only read from those values."
    )
    table = Table(("End", "Leading term", "How"), rows, align=None)
    return Section("ends", "Behaviour at the ends", notes=(note, *notes), tables=(table,))


def _range(ends: tuple[End, End]) -> Section:
    entries, notes = [], []
    for side, end, relation in zip(_SIDES, ends, (r"$>=|\ge$", r"$<=|\le$"), strict=True):
        value: Value = f"undetermined: {end.undetermined}"
        if end.edge is not None:
            value = prose(f"{{}} {relation} {{}}, set by ({end.binding})", MLE, end.edge)
        entries.append(Entry(side, f"{side} end", value))
        notes += [
            f"At the {side} end, ({rival}) is tighter for some values of the free exponents. "
            "S then stops at that cap, and the rate still holds."
            for rival in end.rivals
        ]
    caps = [dict(end.caps) for end in ends]
    rows = tuple(
        (f"({name})", *(each.get(name, "none") if each else "undetermined" for each in caps))
        for name in sorted(caps[0] | caps[1])
    )
    header = ("Assumption", *(prose("Greatest {} as {}", x, _toward(end)) for end in ends))
    note = prose(
        "The tightest cap at each end binds, and bounds the range $S$. Caps are orders: each "
        "holds up to a constant in the assumption behind it."
    )
    tables = (Table(header, rows, align=None),) if rows else ()
    return Section("range", "Admissible range", tuple(entries), (note, *notes), tables)


def _rate(rates: Rates, ends: tuple[End, End]) -> Section:
    if (rate := rates.rate) is None:
        return _undetermined(rates)
    free = prose(r"$0 < delta < delta' < 1|0 < \delta < \delta' < 1$")
    if traded := [end for end in ends if end.binding == "D.2"]:
        free = prose(r"{}, $0 < epsilon < 1/2|0 < \epsilon < 1/2$", free)
    entries = (
        Entry("rate", "rate", rate),
        Entry("J", Math("J(r, p)", "J(r, p)"), rates.J),
        Entry("exponents", "free exponents", free),
        Entry("growth", "(G) holds when", prose(r"{} $<<|\ll$ {}", p, 1 / rate)),
    )
    meaning = prose(
        r"If every {} is in $S$, each group's error is of the order of the rate, and the Laplace "
        r"approximation to the log evidence errs by $O(J)$. The term $1/p$ comes from the second "
        "stage. These are worst-case orders with unknown constants. For a bound with a number in "
        "it, give --range, --alpha, --beta and --from-size.",
        MLE,
    )
    trade = (_trade(traded[0]),) if traded else ()
    notes = (meaning, *trade, *_published(rate, ends))
    return Section("rates", "Error rate", entries, notes, data=_as_data(rates))


def _trade(end: End) -> Phrase:
    def edge(value: sp.Expr) -> sp.Expr:
        return dict(end.caps)["D.2"].subs(epsilon, value)

    return prose(
        r"Where (D.2) binds there is no single rate. $E3|E_3$ is {} at the edge of $S$, so a "
        r"greater {} buys a faster rate with a narrower range. As {}, {} reaches {} when "
        r"$epsilon = 1/10|\epsilon = 1/10$, but only {} when $epsilon = 2/5|\epsilon = 2/5$.",
        *(end.E3, epsilon, _toward(end), x, edge(sp.Rational(1, 10)), edge(sp.Rational(2, 5))),
    )


def _published(rate: sp.Expr, ends: tuple[End, End]) -> list[Phrase]:
    """How section 3.1 of the paper compares, where the ends are of a kind that it treats."""
    root = sp.sqrt(r)
    if rate == L**3 / root:
        text = (
            r"$A'''$ is bounded on $S$, so $E3|E_3$ in the interior sets the rate. It is the one "
            "that Chakrabarti and Ghosh give for the Bernoulli family."
        )
        return [prose(text)]
    if rate == L ** (2 - delta_prime / 2) / root:
        text = (
            r"$A'''$ is zero, so $E4|E_4$ at the cap of (E) sets the rate. With {}, which lies "
            "between $1/2$ and $1$, it is the {} that Chakrabarti and Ghosh give for the normal "
            "family."
        )
        return [prose(text, _equal(_GAMMA, 1 - delta_prime / 2), p * L ** (1 + _GAMMA) / root)]
    if rate == L ** (5 - delta_prime) / root:
        text = (
            r"$A'''$ grows as fast as $A$, so $E3|E_3$ at the cap of (E) sets the rate. With {} it "
            "is the {} that Chakrabarti and Ghosh give for the Poisson family. Correction: since "
            r"{}, the range is $0 < gamma < 1 - delta|0 < \gamma < 1 - \delta$. They print "
            r"$1 - delta < gamma < 1|1 - \delta < \gamma < 1$, which is true but slower than it "
            "need be."
        )
        gamma = _equal(_GAMMA, 1 - delta_prime)
        return [prose(text, gamma, p * L ** (4 + _GAMMA) / root, sp.Gt(delta_prime, delta))]
    pole = (LINEAR, Order(sp.Integer(2)), Order(sp.Integer(3)))
    if any(end.binding == "D.2" and end.orders[1:] == pole for end in ends):
        text = (
            r"$A$ has a logarithmic singularity, as in the exponential family. For that, "
            r"Chakrabarti and Ghosh give {} with $0 < gamma < 1/6|0 < \gamma < 1/6$, and state no "
            r"range. Correction: on the natural range, at least {} from the singularity, that is "
            r"only the term $E4|E_4$. $E3|E_3$ is larger, and the rate is {}. Their rate needs {}, "
            "and so the narrower range that keeps a distance of {}."
        )
        third = sp.Rational(1, 3)
        natural, narrow = (L * r ** (e / 3 - third / 2) for e in (3 * _GAMMA, third + _GAMMA))
        published, actual = p * r ** (-third - _GAMMA), p * r ** (-3 * _GAMMA)
        return [prose(text, published, natural, actual, _equal(epsilon, third + _GAMMA), narrow)]
    return []


def _equal(symbol: sp.Symbol, value: sp.Expr) -> Phrase:
    return prose("{} $=$ {}", symbol, value)


_UNPROVED = prose(
    r"No admissible range or worst-case rate is proved for a vector $theta|\theta$. The "
    "correction below is the Laplace expansion at a fixed interior point. That it holds uniformly "
    "over groups, as $p$ grows with $r$, is unproved."
)
_SCALAR = prose(
    r"$g^2/(2V) - beta/2 + g A'''/(2V^2) + A''''/(8V^2) + 5 A'''^2/(24V^3)|"
    r"\frac{g^2}{2V} - \frac{\beta}{2} + \frac{g A'''}{2V^2} + \frac{A''''}{8V^2}"
    r" + \frac{5 (A''')^2}{24 V^3}$, with $V = -A''$"
)
_VECTOR = prose(
    r"$g'Wg/2 - k beta/2 + g'Wu/2 + u'Wu/8|\frac{g^\top W g}{2} - \frac{k\beta}{2}"
    r" + \frac{g^\top W u}{2} + \frac{u^\top W u}{8}$ "
    r"$+ A_abcd W_ab W_cd/8|{} + \frac{A_{abcd} W_{ab} W_{cd}}{8}$ "
    r"$+ A_abc A_def W_ad W_be W_cf/12|{} + \frac{A_{abc} A_{def} W_{ad} W_{be} W_{cf}}{12}$, "
    r"with $W = (-A'')^-1|W = (-A'')^{-1}$, $u_a = A_abc W_bc|u_a = A_{abc} W_{bc}$, subscripts of "
    "$A$ for derivatives, and sums over repeated indices"
)


def _correction(family: Family, rates: Rates) -> Section:
    own, kappa = rates.correction, sp.Symbol("kappa")
    expansion = prose(r"$kappa / r + O(1 / r^2)|\kappa / r + O(r^{-2})$")
    score = prose(r"$alpha + beta A'(theta)|\alpha + \beta A'(\theta)$")
    scores = [Entry("g", Math("g", "g"), score)]
    if own is not None:
        scores = [Entry(str(g), g, value) for g, value in zip(own.symbols, own.score, strict=True)]
    here = own and own.kappa
    data = {"kappa": None if here is None else plain(here)}
    if rates.in_mean and not rates.in_mean[1].has(*family.theta):
        forms = [kappa_from(rates.in_mean, family.beta), *([] if here is None else [here])]
        here = min(forms, key=sp.count_ops)
    entries = (
        Entry("expansion", prose(r"$log(I / I_hat)|\log(I / \hat I)$"), expansion),
        Entry("general", kappa, _SCALAR if family.k == 1 else _VECTOR),
        Entry("kappa", prose("{} here", kappa), here),
        *scores,
    )
    note = prose(
        r"$I$ is one group's integral over $theta|\theta$, and $I_hat|\hat I$ is its Laplace "
        "approximation. All is evaluated at {}. Summed over groups, this estimates the first "
        r"stage's error with its sign, of order $p / r$. It is not a bound.",
        MLE,
    )
    return Section("correction", "Signed correction", entries, (note,), data=data)


def _share(ends: tuple[End, End]) -> Section:
    entries = tuple(
        Entry(side, f"beyond the {side} end", "undetermined" if end.share is None else end.share)
        for side, end in zip(_SIDES, ends, strict=True)
    )
    notes = [
        prose(
            r"Each is the conjugate prior's mass beyond that edge of $S$, to leading order in its "
            r"logarithm, for fixed $alpha|\alpha$ and $beta|\beta$. {}Theorem 1 needs every group "
            "inside $S$, so $p$ times the share must be small too.",
            prose("$c0|c_0$ is a positive constant. ") if _has_constant(ends) else "",
        )
    ]
    far = [1 / end.edge**2 for end in ends if end.at.is_infinite and end.edge is not None]
    if far:
        text = (
            r"The Appendix of Chakrabarti and Ghosh assumes only a finite variance of "
            r"$theta|\theta$. On this $S$, Chebyshev's inequality then gives the order {} toward "
            "infinity. Their general claim uses the normal family's range, and need not carry over."
        )
        notes.append(prose(text, sp.Add(*dict.fromkeys(far))))
    return Section("outside", "Share of groups outside the range", entries, tuple(notes))


def _has_constant(ends: tuple[End, End]) -> bool:
    return any(end.share is not None and end.share.has(c0) for end in ends)
