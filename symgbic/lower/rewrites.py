"""Named rewrites that keep a formula's value and put safe primitives in.

Each takes one node, whose arguments are already rewritten, and returns None if it does not apply.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, wraps

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p

from symgbic.lower import functions as fn
from symgbic.symbolic.algebra import degree
from symgbic.symbolic.evaluate import numeric
from symgbic.symbolic.functions import ZetaDerivative
from symgbic.symbolic.special import NormalCdf

Rewrite = Callable[[sp.Basic], sp.Expr | None]

#: Where a term's behaviour at infinity is read off.
_FAR = 100
#: A polynomial of a higher degree is slow to factor.
_MAX_DEGREE = 4


def rewrite(expr: sp.Basic, rules: Sequence[Rewrite]) -> sp.Basic:
    """Apply each rule in turn to the whole of `expr`, from the leaves up."""
    for rule in rules:
        expr = _everywhere(expr, rule)
    return expr


@lru_cache(maxsize=1 << 16, typed=True)
def _everywhere(node: sp.Basic, rule: Rewrite) -> sp.Basic:
    """Remembered, since a kernel's many outputs may share a long part."""
    if not node.args:
        return node
    if not isinstance(node, sp.Derivative | sp.Subs):
        args = tuple(_everywhere(arg, rule) for arg in node.args)
        node = node if args == node.args else _rebuilt(node, args)
    result = rule(node)
    return node if result is None else result


def _rebuilt(node: sp.Basic, args: Sequence[sp.Basic]) -> sp.Basic:
    result = node.func(*args)
    # SymPy cannot tell that a primitive is real, and may answer Abs(f) with sqrt(f conj(f)).
    if isinstance(node, sp.Abs) and result.has(sp.conjugate):
        return sp.Abs(*args, evaluate=False)
    return result


def zeta_derivatives(node: sp.Basic) -> sp.Expr | None:
    """ζ and its unevaluated derivatives as one function of the order."""
    if isinstance(node, sp.Subs) and (inner := zeta_derivatives(node.expr)) is not None:
        return inner.xreplace(dict(zip(node.variables, node.point, strict=True)))
    if isinstance(node, sp.Derivative) and (inner := zeta_derivatives(node.expr)) is not None:
        return inner.diff(*node.variables)
    if isinstance(node, sp.zeta) and node.args[1:] in ((), (1,)):
        return ZetaDerivative(0, node.args[0])
    return None


def normal_tail(node: sp.Basic) -> sp.Expr | None:
    """erfc(x), 2 − erfc(x) and 1 ± erf(x) as Φ."""
    if isinstance(node, NormalCdf):
        return fn.Ndtr(*node.args)
    if isinstance(node, sp.erfc):
        return 2 * fn.Ndtr(-sp.sqrt(2) * node.args[0])
    if node.is_Add:
        for term in node.args:
            c, f = term.as_coeff_Mul()
            if isinstance(f, fn.Ndtr) and -c in node.args:
                return node - term + c - c * fn.Ndtr(-f.args[0])
            for sign in (1, -1):
                if isinstance(f, sp.erf) and sign * c in node.args:
                    tail = fn.Ndtr(sign * sp.sqrt(2) * f.args[0])
                    return node - term - sign * c + 2 * sign * c * tail
    return None


def gamma_products(node: sp.Basic) -> sp.Expr | None:
    """Factorials, binomial coefficients and beta functions as products of Γ."""
    if isinstance(node, sp.factorial):
        return sp.gamma(node.args[0] + 1)
    if isinstance(node, sp.binomial):
        n, k = node.args
        return sp.gamma(n + 1) / (sp.gamma(k + 1) * sp.gamma(n - k + 1))
    if isinstance(node, sp.beta):
        a, b = node.args
        return sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b)
    return None


def scaled_bessel(node: sp.Basic) -> sp.Expr | None:
    """Take the exponential out of I and K, so that it cancels in ratios and logarithms."""
    if isinstance(node, sp.besseli):
        return fn.ScaledBesselI(*node.args) * sp.exp(sp.Abs(node.args[1]))
    if isinstance(node, sp.besselk):
        return fn.ScaledBesselK(*node.args) * sp.exp(-node.args[1])
    if node.is_Add and node.has(fn.ScaledBesselI, fn.ScaledBesselK):
        parts = [_split_exponential(term) for term in node.args]
        if len({exponent for _, exponent in parts}) == 1:
            return sp.Add(*(rest for rest, _ in parts)) * sp.exp(parts[0][1])
    return None


def size_and_sign(node: sp.Basic) -> sp.Expr | None:
    """A sum or a hypergeometric function as ± exp(log size), which cancels in ratios and logs."""
    if not node.free_symbols:
        return None
    if isinstance(node, sp.Sum):
        value = node.function
        for index, *ends in node.limits:
            parts = (sp.Lambda(index, part) for part in _log_size_and_sign(value))
            value = _unpacked(fn.SignedSeries(*parts, *ends))
        return value
    return _unpacked(fn.SIGNED[node.func](*node.args)) if node.func in fn.SIGNED else None


def _unpacked(signed: sp.Expr) -> sp.Expr:
    return fn.SignOf(signed) * sp.exp(fn.LogSize(signed))


def _log_size_and_sign(product: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    size, sign = sp.S.Zero, sp.S.One
    for factor in sp.Mul.make_args(product):
        base, power = factor.as_base_exp()
        if isinstance(base, sp.gamma):
            log, side = sp.loggamma(*base.args), fn.Gammasgn(*base.args)
        elif isinstance(base, fn.Ndtr):
            log, side = fn.LogNdtr(*base.args), sp.S.One
        else:
            rest, exponent = _growth(base)
            log = exponent + sp.log(sp.Abs(rest, evaluate=rest.is_Atom))
            side = sp.sign(rest, evaluate=rest.is_Atom)
        size, sign = size + power * log, sign * side**power
    return size, sign


def log_of_product(node: sp.Basic) -> sp.Expr | None:
    """Take the logarithm of each factor that could overflow on its own."""
    if not isinstance(node, sp.log):
        return None
    logs, rest, signed = [], [], False
    for factor in sp.Mul.make_args(node.args[0]):
        base, power = factor.as_base_exp()
        if isinstance(base, sp.gamma):
            logs.append(power * sp.loggamma(base.args[0]))
            signed |= not base.args[0].is_positive
        elif isinstance(base, fn.Ndtr):
            logs.append(power * fn.LogNdtr(base.args[0]))
        elif not power.is_integer or (power.free_symbols and base.is_nonnegative):
            logs.append(power * sp.log(base))
        elif isinstance(base, sp.cosh):
            logs.append(power * sp.log(sp.exp(base.args[0]) / 2 + sp.exp(-base.args[0]) / 2))
        else:
            rest.append(factor)
    if not logs:
        return None
    # SciPy's gammaln is log |Γ|, so where Γ may be negative the other factors lose their sign too.
    return sp.Add(*logs) + sp.log(sp.Abs(sp.Mul(*rest)) if signed else sp.Mul(*rest))


def log_of_growth(node: sp.Basic) -> sp.Expr | None:
    """log(3ʸ − 2ʸ), log(y / sinh y) or log I(y, 2), with all that grows or decays taken out."""
    if not isinstance(node, sp.log | log1p):
        return None
    rest, exponent = _growth(node.args[0] + int(isinstance(node, log1p)))
    return None if exponent.is_number else exponent + sp.log(rest)


def log_sum_exp(node: sp.Basic) -> sp.Expr | None:
    """log(1 + eˣ) as softplus, and longer sums of exponentials as logaddexp."""
    if not isinstance(node, sp.log) or not (exponents := _exponents(node.args[0])):
        return None
    if len(exponents) == 2 and exponents[0].is_number:
        return exponents[0] + fn.Softplus(exponents[1] - exponents[0])
    return fn.LogAddExp(*exponents)


def _of_quotient(rule: Callable[[sp.Expr, sp.Expr, sp.Expr], sp.Expr | None]) -> Rewrite:
    """A rewrite of a product, from one that replaces exp(exponent) · base^power within it."""

    @wraps(rule)
    def in_product(node: sp.Basic) -> sp.Expr | None:
        if node.is_Mul:
            rest, exponent = _split_exponential(node)
            for factor in sp.Mul.make_args(rest):
                if (found := rule(exponent, *factor.as_base_exp())) is not None:
                    return rest / factor * found
        return None

    return in_product


@_of_quotient
def logistic(exponent: sp.Expr, base: sp.Expr, power: sp.Expr) -> sp.Expr | None:
    """exp(kx) / (1 + eˣ)ⁿ as expit(x)ᵏ expit(−x)ⁿ⁻ᵏ."""
    if power.is_Integer and power < 0 and len(pair := _exponents(base)) == 2 and pair[0] == 0:
        k = exponent / pair[1]
        if k.is_Integer and 0 < k <= -power:
            return fn.Expit(pair[1]) ** k * fn.Expit(-pair[1]) ** (-power - k)
    return None


@_of_quotient
def softmax(exponent: sp.Expr, base: sp.Expr, power: sp.Expr) -> sp.Expr | None:
    """Divide an exponential over a sum of exponentials by the sum's largest term."""
    if exponent != 0 and power.is_negative and (exponents := _exponents(base)):
        top = fn.Held(sp.Max(*exponents, evaluate=False))
        total = sp.Add(*(sp.exp(x - top) for x in exponents))
        return sp.exp(exponent + power * top) * total**power
    return None


@_of_quotient
def mills_ratio(exponent: sp.Expr, base: sp.Expr, power: sp.Expr) -> sp.Expr | None:
    """Φ(x) as erfcx, where the exp(−x²/2) that this frees cancels another factor."""
    if isinstance(base, fn.Ndtr) and sp.expand(exponent - power * base.args[0] ** 2 / 2) == 0:
        return (fn.Erfcx(-base.args[0] / sp.sqrt(2)) / 2) ** power
    return None


@_of_quotient
def exp_over_expm1(exponent: sp.Expr, base: sp.Expr, power: sp.Expr) -> sp.Expr | None:
    """exp(kx) / expm1(x)ⁿ without the exponential, which would give ∞ / ∞."""
    if isinstance(base, expm1) and power.is_Integer:
        k = exponent / base.args[0]
        if k.is_Integer and 0 < k <= -power:
            return base ** (power + k) / (-expm1(-base.args[0])) ** k
    return None


def hyperbolic_ratio(node: sp.Basic) -> sp.Expr | None:
    """sinh / cosh as tanh."""
    if not node.is_Mul:
        return None
    powers = dict(factor.as_base_exp() for factor in node.args)
    for base, power in powers.items():
        if isinstance(base, sp.sinh) and powers.get(sp.cosh(*base.args)) == -power:
            return node * (sp.tanh(*base.args) * sp.cosh(*base.args) / base) ** power
    return None


def exp_minus_one(node: sp.Basic) -> sp.Expr | None:
    """c eˣ − c as c expm1(x). A power such as y^shape counts, since its base is positive."""
    if node.is_Add:
        for term in node.args:
            c, exponent = _split_exponential(term)
            factor, power = term.as_coeff_Mul()
            if power.is_Pow and not (power.exp.is_number or power.base.is_number):
                c, exponent = factor, power.exp * sp.log(power.base)
            if exponent != 0 and -c in node.args:
                return node - term + c + c * expm1(exponent)
    return None


def log_of_expm1(node: sp.Basic) -> sp.Expr | None:
    """log(1 − eˣ) and log(eˣ − 1) through log1mexp."""
    if isinstance(node, sp.log):
        c, f = node.args[0].as_coeff_Mul()
        if isinstance(f, expm1):
            x = f.args[0]
            return sp.log(abs(c)) + (fn.Log1mexp(x) if c < 0 else x + fn.Log1mexp(-x))
    return None


def log_one_plus(node: sp.Basic) -> sp.Expr | None:
    """log(1 + x) as log1p(x)."""
    if isinstance(node, sp.log) and node.args[0].is_Add and 1 in node.args[0].args:
        return log1p(node.args[0] - 1)
    return None


def zero_times_log(node: sp.Basic) -> sp.Expr | None:
    """y log(x) as xlogy, which is 0 at y = 0 even if x is 0."""
    if not node.is_Mul:
        return None
    c, product = node.as_coeff_Mul()
    for factor in sp.Mul.make_args(product):
        if isinstance(factor, sp.log | log1p):
            x, y = factor.args[0], product / factor
            plain = isinstance(factor, sp.log)
            if x.free_symbols and not (x if plain else 1 + x).is_positive and _may_vanish(y):
                return c * (fn.Xlogy if plain else fn.Xlog1py)(y, x)
    return None


def logistic_difference(node: sp.Basic) -> sp.Expr | None:
    """expit(x) − expit(−x) as tanh(x/2)."""
    if node.is_Add and len(node.args) == 2:
        c, f = node.args[0].as_coeff_Mul()
        if isinstance(f, fn.Expit) and node.args[1] == -c * fn.Expit(-f.args[0]):
            return c * sp.tanh(f.args[0] / 2)
    return None


def logistic_product(node: sp.Basic) -> sp.Expr | None:
    """expit(x) expit(−x) as 1 / (2 + 2 cosh x), which is one call in place of two."""
    if node.is_Mul:
        for factor in node.args:
            if isinstance(factor, fn.Expit) and (twin := fn.Expit(-factor.args[0])) in node.args:
                return node / factor / twin / 2 / (1 + sp.cosh(factor.args[0]))
    return None


def exponentials(node: sp.Basic) -> sp.Expr | None:
    """sinh, cosh and powers of a constant in terms of exp."""
    if node.is_Pow and node.base.is_number and node.base.is_positive and not node.is_number:
        return sp.exp(fn.Held(sp.log(node.base)) * node.exp)
    return node.rewrite(sp.exp, deep=False) if isinstance(node, sp.sinh | sp.cosh) else None


def factor_polynomial(node: sp.Basic) -> sp.Expr | None:
    """1 − x² as (1 − x)(1 + x), which is accurate near its zeros."""
    if node.is_Add and len(node.free_symbols) == 1 and node.is_polynomial():
        return sp.factor(node) if 1 < degree(node) <= _MAX_DEGREE else None
    return None


def split_exp(node: sp.Basic) -> sp.Expr | None:
    """exp(a + x) as exp(a) exp(x) for a constant a, which may then cancel."""
    return sp.expand_power_exp(sp.expand_mul(node)) if isinstance(node, sp.exp) else None


def lower_tails(x: sp.Symbol, direction: int) -> Rewrite:
    """erf and Φ through the tail of Φ that vanishes as x runs this way, so that the 1s cancel."""

    def rule(node: sp.Basic) -> sp.Expr | None:
        if not isinstance(node, sp.erf | fn.Ndtr):
            return None
        z = node.args[0]
        rises = numeric(z, x)(direction * _FAR) > 0
        if isinstance(node, fn.Ndtr):
            return 1 - fn.Ndtr(-z) if rises else None
        sign = 1 if rises else -1
        return sign * (1 - 2 * fn.Ndtr(-sign * sp.sqrt(2) * z))

    return rule


def split_logs(x: sp.Symbol, point: sp.Expr) -> Rewrite:
    """The log of a product as a sum, wherever the factors have the signs that they have here."""

    def rule(node: sp.Basic) -> sp.Expr | None:
        if not isinstance(node, sp.log):
            return None
        logs = []
        for factor in sp.Mul.make_args(sp.factor_terms(node.args[0])):
            base, power = factor.as_base_exp()
            value = base.evalf(subs={x: point})
            logs.append(power * sp.log(-base if value.is_negative else base))
        return sp.Add(*logs)

    return rule


def dominant_exponential(x: sp.Symbol, direction: int) -> Rewrite:
    """Take out of a log the exponential that grows fastest this way. The rest is in e^−|x|."""

    def rule(node: sp.Basic) -> sp.Expr | None:
        if not isinstance(node, sp.log) or not node.args[0].is_Add:
            return None
        parts = [_split_exponential(term) for term in node.args[0].args]
        heights = [exponent.evalf(subs={x: direction * _FAR}) for _, exponent in parts]
        if not all(height.is_comparable for height in heights):
            return None
        top = parts[heights.index(max(heights))][1]
        return top + sp.log(sp.Add(*(c * sp.exp(exponent - top) for c, exponent in parts)))

    return rule


def _may_vanish(expr: sp.Expr) -> bool:
    return not (expr.is_number or expr.is_nonzero)


def _split_exponential(term: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """(c, x) such that term = c eˣ."""
    found, others = sp.sift(sp.Mul.make_args(term), lambda f: isinstance(f, sp.exp), binary=True)
    return sp.Mul(*others), sp.Add(*(f.args[0] for f in found))


def _growth(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """(c, x) such that expr = c eˣ, where c holds no exponential that could leave the range."""
    base, power = expr.as_base_exp()
    if expr.is_number:
        return expr, sp.S.Zero
    if base.is_number and base.is_positive:
        return sp.S.One, power * sp.log(base)
    if power.is_Integer and power != 1:
        rest, exponent = _growth(base)
        return rest**power, exponent * power
    if expr.is_Mul or expr.is_Add:
        rests, exponents = zip(*map(_growth, expr.args), strict=True)
        if expr.is_Mul or not any(x.free_symbols for x in exponents):
            return (sp.Mul(*rests), sp.Add(*exponents)) if expr.is_Mul else (expr, sp.S.Zero)
        top = fn.Held(sp.Max(*exponents, evaluate=False))
        return sp.Add(*(c * sp.exp(x - top) for c, x in zip(rests, exponents, strict=True))), top
    if isinstance(expr, expm1 | sp.sinh | sp.cosh):
        (x,) = expr.args
        up, down = (fn.Held(sp.Max(side * x, 0, evaluate=False)) for side in (1, -1))
        if isinstance(expr, expm1):
            return expm1(-down) - expm1(-up), up
        if isinstance(expr, sp.sinh):
            return (expm1(-2 * down) - expm1(-2 * up)) / 2, up + down
        return (1 + sp.exp(-2 * (up + down))) / 2, up + down
    # At a high order even the scaled function is out of range. Below 0, I may change sign.
    if isinstance(expr, fn.ScaledBesselK) and expr.args[0] not in (0, 1):
        return sp.S.One, fn.LogScaledBesselK(*expr.args)
    if isinstance(expr, fn.ScaledBesselI) and expr.args[0] not in (0, 1):
        return fn.BesselISign(*expr.args), fn.LogScaledBesselI(*expr.args)
    return expr, sp.S.Zero


def _exponents(total: sp.Expr) -> list[sp.Expr]:
    """The logarithms of the terms of a sum of exponentials, a constant first; else nothing."""
    if not total.is_Add:
        return []
    parts = [_split_exponential(term) for term in total.args]
    if all(x.is_number for _, x in parts) or not all(c.is_number and c > 0 for c, _ in parts):
        return []
    return sorted((x + sp.log(c) for c, x in parts), key=lambda x: not x.is_number)


#: These only name a function in a way that SymPy can differentiate and mpmath can evaluate.
CANONICAL = (zeta_derivatives, normal_tail, gamma_products)
#: These put in primitives that carry their own derivative rules.
SMOOTH = (log_of_product, log_sum_exp, exp_minus_one, log_of_expm1, log_one_plus)
#: These keep a quotient finite when its two sides overflow.
QUOTIENTS = (logistic, softmax, mills_ratio, hyperbolic_ratio, exp_over_expm1)
LOGISTIC = (logistic_difference, logistic_product)
SAFE = (*CANONICAL, scaled_bessel, size_and_sign, *SMOOTH, *QUOTIENTS)
#: For log h, whose terms may be far beyond floating point before the log is taken.
IN_LOGS = (log_of_growth,)
