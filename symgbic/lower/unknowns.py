"""The programs that serve quantities which are left unset."""

from dataclasses import dataclass

from symgbic.derivation.records import Derivation
from symgbic.derivation.unknowns import GaussianScale, Prior, Separation, find_sharing, is_gaussian
from symgbic.lower.program import Program
from symgbic.lower.steps import magnitude, straight


@dataclass(frozen=True)
class SharedKernels:
    gaussian: bool
    #: Each prior with its log density, by the quantity's name.
    priors: dict[str, tuple[Prior, Program]]
    of_row: Program | None = None
    of_sums: Program | None = None
    scale: GaussianScale | None = None


def shared_kernels(derivation: Derivation) -> SharedKernels:
    family, sharing = derivation.family, find_sharing(derivation)
    gaussian, as_given = is_gaussian(derivation), family.observation.as_given
    priors = {}
    for j, prior in enumerate(sharing.priors, start=1):
        name, arguments = prior.known.name, [prior.known.symbol]
        doc = f"The log prior density of {name}, for when it is left unset."
        priors[name] = prior, straight(f"_log_prior_{j}", arguments, prior.log_density, doc)
    row = [*family.observation.given, *(q.symbol for q in family.known if q.prior is None)]
    match sharing.statistics:
        case GaussianScale(x=x, weight=weight, rest=rest) as scale:
            doc = "A row's Gaussian variable, its weight, and the rest of its log density."
            outputs = [*map(as_given, (*x, weight, rest))]
            of_row = straight("_shared_row", row, outputs, doc)
            return SharedKernels(gaussian, priors, of_row, scale=scale)
        case Separation(of_row=parts, sums=sums, totals=totals):
            doc = "A row's sufficient statistics, when the quantities with a prior are unset."
            of_row = straight("_shared_row", row, [*map(as_given, parts)], doc)
            of_sums = straight(
                "_shared_totals",
                [*(prior.known.symbol for prior in sharing.priors), *sums],
                [*totals, magnitude(totals[-1])],
                "From their sums: a group's t, r, Σ log h and the size of its terms.",
            )
            return SharedKernels(gaussian, priors, of_row, of_sums)
    return SharedKernels(gaussian, priors)
