"""The model and the prior, in words for a methods section."""

import math
from collections.abc import Mapping
from typing import Any

from symgbic.document.figures import counted
from symgbic.report.evidence import Fields
from symgbic.report.page.parts import with_powers
from symgbic.version import __version__

_CONJUGATE = (
    "Under the first model, each group has its own natural parameter θ, drawn independently from "
    "the conjugate prior π(θ | α, β) ∝ exp{α·θ + β A(θ)}."
)
_AS_ONE_GROUP = "Under the second model, all groups share one θ, with the prior of a single group."
_HYPERPRIORS = {
    "shrinkage": "The shrinkage factor B = β / (β + m) is uniform on (0, 1), where m is the "
    "median size of a group. Given β, the centre α / β has a conjugate prior about the overall "
    "mean of the data, worth data of size B m, so the prior is centred on the data. Under the "
    "second model, all groups share one θ, whose conjugate prior has that same mean and is worth "
    "one median group.",
    "zellner-siow": "The hyperprior is of the Zellner–Siow kind: the centre α / β is the mean "
    "under the null, and β is the mean size of one observation times a χ² variable with one "
    f"degree of freedom. {_AS_ONE_GROUP}",
}
_FORMULAS = ("density", "A", "h", "psi", "size", "support", "domain", "prior", "hyperprior")


def methods(
    fields: Fields, spec: Mapping[str, Any], family: Any, null: str | None, level: float
) -> list[str]:
    """`spec` is the table of the family's file, and `family` is its module's `MODEL`."""
    model = [
        f"We modelled {counted(fields['observations'], 'observation')} in "
        f"{counted(fields['groups'], 'group')} with the {fields['family']} "
        f"{'model' if 'prior' in spec else 'family'}, taking the observations as "
        "independent given their group's parameter, and the groups as exchangeable.",
        f"We compared {'two' if null is None else 'three'} models by their marginal likelihoods.",
        *_priors(fields, spec, family),
    ]
    if null is not None:
        model.append(f"Under the third, the null, every group has {null}.")
    if fields.get("log_bf_mean") is not None:
        model.append(
            "The verdict on the null is about the overall mean alone. It compares two versions of "
            "the first model: in one the centre has the null's value, and in the other it departs "
            "from that, on the scale on which τ is measured, by a Cauchy variable of scale "
            f"√(τ² + {_scale(fields)}²)."
        )
    model += _unknowns(fields)
    error = fields["exact_error"]
    computing = [
        f"Marginal likelihoods were found by numerical integration with symgbic "
        f"{__version__}"
        + ("." if error is None else f", with an estimated error of {error:.0e} in the logarithm."),
        "Bayes factors are described on the scale of Kass and Raftery (1995).",
    ]
    if "prior" not in spec:
        computing.append(
            f"Estimates are posterior medians under the first model, with central {100 * level:g}% "
            "credible intervals, from importance sampling over the hyperparameters."
        )
        if _is_default(fields) and family.k == 1 and family.mean_range is None:
            computing.append(
                "For the estimates, though not for the Bayes factors, the centre has a flat "
                "prior on the natural scale."
            )
    if fields["gbic"] is not None:
        computing.append("GBIC is the criterion of Chakrabarti and Ghosh (2006).")
    return [" ".join(model), with_powers(" ".join(computing))]


def methods_with_terms(fields: Fields, family: Any, level: float) -> list[str]:
    (spread, centre), scale = _spread_and_centre(family), _scale(fields)
    model = [
        f"We modelled {counted(fields['observations'], 'observation')} in "
        f"{counted(fields['groups'], 'group')} with the {fields['family']} family, taking the "
        "observations as independent given their group's parameter.",
        "Each group has its own natural parameter θ, drawn independently from the conjugate prior "
        "π(θ | α, β) ∝ exp{α·θ + β A(θ)}.",
        f"Its centre α / β depends on the terms {', '.join(fields['terms'])}, and {spread}.",
        "The terms add on that scale. A factor has orthogonal sum-to-zero contrasts, under which "
        "its levels are exchangeable, a covariate is standardised, and an interaction is the "
        "product of its parts.",
        "Each term's coefficients have an independent multivariate Cauchy prior with scale "
        f"√(τ² + {scale}²).",
        f"We held τ at 0, because {fields['saturated']}."
        if fields["saturated"]
        else f"The spread τ has a half-Cauchy prior with scale {scale}. Whether the groups still "
        "differ was judged by comparing the model with all the terms to the same with τ = 0.",
        "The overall mean has a flat prior on the natural scale."
        if family.mean_range is None
        else f"The overall mean has a conjugate prior about that of the data, which {centre}.",
        "A term's Bayes factor compares the models with and without it, both of which keep every "
        "term that does not contain it.",
        *_unknowns(fields),
    ]
    error = max(term["error"] for term in fields["terms"].values())
    computing = (
        "The groups' parameters were integrated out first, and the coefficients then by numerical "
        f"integration with symgbic {__version__}. The estimated error of a term's "
        f"log Bayes factor is at most {error:.0e}. Bayes factors are described on the scale of "
        "Kass and Raftery (1995). Estimates are posterior medians under the model with all the "
        f"terms, with central {100 * level:g}% credible intervals, from importance sampling."
    )
    return [" ".join(model), with_powers(computing)]


def _unknowns(fields: Fields) -> list[str]:
    return [
        f"In every model, {name} is common to all groups and is integrated out under the "
        f"{'' if each['proper'] else 'improper '}prior {each['prior']}."
        for name, each in fields.get("shared", {}).items()
    ]


def formulas(spec: Mapping[str, Any]) -> dict[str, str]:
    """The model as its file states it."""
    stated = {key: spec[key] for key in _FORMULAS if key in spec}
    return {k: ", ".join(map(str, x)) if isinstance(x, list) else str(x) for k, x in stated.items()}


def _is_default(fields: Fields) -> bool:
    return bool(fields["hyperprior"].startswith("half-cauchy("))


def _scale(fields: Fields) -> str:
    return str(fields["hyperprior"].partition("(")[2].partition(")")[0])


def _spread_and_centre(family: Any) -> tuple[str, str]:
    centre = "is worth one observation"
    if family.k > 1:
        spread = f"β = {family.k}u / τ², where u is the size of one observation"
        if family.categorical or (family.total is not None and family.discrete):
            spread = f"β = 1 / (gτ²), where g^{family.k} is the product of the overall shares"
    else:
        means = "means" if family.linear else "means of ψ(y)"
        what = f"{means}, in standard deviations of one typical observation"
        if family.mean_range is not None:
            low, high = family.mean_range
            centre = "has one unit of information on that scale"
            what = f"{means} on the logit scale of their range"
            if math.isinf(high - low):
                end = high if math.isinf(low) else low
                what = f"{means} on the log scale" + f" of their distance from {end:g}" * bool(end)
        spread = (
            f"β is proportional to 1 / τ², where τ, while it is small, is the "
            f"standard deviation of the groups' {what}"
        )
    return spread, centre


def _half_cauchy(fields: Fields, family: Any) -> list[str]:
    spread, centre = _spread_and_centre(family)
    return [
        _CONJUGATE,
        f"Its centre α / β is the overall mean, and {spread}.",
        f"The spread τ has a half-Cauchy prior with scale {_scale(fields)}.",
        "Independently of τ, the centre has a conjugate prior about the overall mean of the data, "
        f"which {centre}.",
        "The second model is τ = 0: all groups share one θ, with the centre's prior.",
    ]


def _priors(fields: Fields, spec: Mapping[str, Any], family: Any) -> list[str]:
    words = fields["hyperprior"]
    if "prior" in spec:
        return [
            "Under the first model, each group has its own parameters θ, drawn independently from "
            f"the prior {spec['prior']}, whose hyperparameters have the density {words}.",
            _AS_ONE_GROUP,
        ]
    if _is_default(fields):
        return _half_cauchy(fields, family)
    if words.startswith("jzs("):
        scale = _scale(fields)
        return [
            "Under the first model, that of Rouder, Morey, Speckman and Province (2012), the "
            "groups' means θ are independent N(c, gσ²), where g is inverse gamma with shape 1/2 "
            f"and scale {scale}²/2, and the centre c has a flat prior.",
            _AS_ONE_GROUP,
        ]
    other = f"The hyperprior of (α, β) is {words}. {_AS_ONE_GROUP}"
    return [_CONJUGATE, _HYPERPRIORS.get(words.partition(" (")[0], other)]
