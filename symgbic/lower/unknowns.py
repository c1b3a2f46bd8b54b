"""The programs that serve quantities which are left unset."""

from dataclasses import dataclass

from symgbic.derivation.records import Derivation
from symgbic.derivation.unknowns import GaussianScale, Prior, Separation, find_sharing, is_gaussian
from symgbic.lower.program import Kernel
from symgbic.lower.straight import magnitude, straight_kernel


@dataclass(frozen=True)
class SharedKernels:
    gaussian: bool
    #: Each prior with its log density, by the quantity's name.
    priors: dict[str, tuple[Prior, Kernel]]
    of_row: Kernel | None = None
    of_sums: Kernel | None = None
    scale: GaussianScale | None = None

    def all(self) -> list[Kernel | None]:
        return [*(kernel for _, kernel in self.priors.values()), self.of_row, self.of_sums]


def shared_kernels(derivation: Derivation) -> SharedKernels:
    family, sharing = derivation.family, find_sharing(derivation)
    gaussian, as_given = is_gaussian(derivation), family.observation.as_given
    priors = {
        prior.known.name: (
            prior,
            straight_kernel(
                f"_log_prior_{j + 1}",
                [prior.known.symbol],
                prior.log_density,
                f"The log prior density of {prior.known.name}, for when it is left unset.",
            ),
        )
        for j, prior in enumerate(sharing.priors)
    }
    row = [*family.observation.given, *(q.symbol for q in family.known if q.prior is None)]
    match sharing.statistics:
        case GaussianScale(x=x, weight=weight, rest=rest) as scale:
            doc = "A row's Gaussian variable, its weight, and the rest of its log density."
            outputs = [*map(as_given, (*x, weight, rest))]
            of_row = straight_kernel("_shared_row", row, outputs, doc)
            return SharedKernels(gaussian, priors, of_row, scale=scale)
        case Separation(of_row=parts, sums=sums, totals=totals):
            doc = "A row's sufficient statistics, when the quantities with a prior are unset."
            of_row = straight_kernel("_shared_row", row, [*map(as_given, parts)], doc)
            of_sums = straight_kernel(
                "_shared_totals",
                [*(prior.known.symbol for prior in sharing.priors), *sums],
                [*totals, magnitude(totals[-1])],
                "From their sums: a group's t, r, Σ log h and the size of its terms.",
            )
            return SharedKernels(gaussian, priors, of_row, of_sums)
    return SharedKernels(gaussian, priors)
