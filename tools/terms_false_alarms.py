"""How often a term with no effect has a Bayes factor over 3.

    python tools/terms_false_alarms.py [--studies 200] [--clusters 8] [--tau 0.3 1]

Studies take turns between a treatment given to half the clusters and a covariate. The clusters'
effects are normal on the scale of the link, which is not the model's own prior for counts.
"""

import argparse
import itertools
import math

import numpy as np
from scipy import special

import symgbic

FAMILIES = ("binomial", "poisson", "normal")
#: A cluster's trials, exposure or rows.
_SIZE = 20


def false_alarms(family: str, clusters: int, tau: float, largest: int, studies: int) -> int:
    """The first cluster is `largest` times the size of the others."""
    module, count = symgbic.build(family), 0
    rng = np.random.default_rng([FAMILIES.index(family), clusters, round(100 * tau), largest])
    size = _SIZE * np.where(np.arange(clusters), 1, largest)
    for study in range(studies):
        eta = rng.normal(-0.5, tau, clusters)
        if family == "binomial":
            groups = module.summarize(rng.binomial(size, special.expit(eta)), trials=size)
        elif family == "poisson":
            groups = module.summarize(rng.poisson(size * np.exp(eta)), exposure=size)
        else:
            cluster = np.arange(clusters).repeat(size)
            groups = module.summarize(rng.normal(eta[cluster]), cluster, sigma=1)
        column = rng.normal(size=clusters) if study % 2 else np.resize(["a", "b"], clusters)
        count += module.evidence(groups, terms={"x": column}).terms["x"]["log_bf"] > math.log(3)
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--clusters", type=int, default=8)
    parser.add_argument("--tau", type=float, nargs="+", default=[0.3, 1])
    options = parser.parse_args()
    print("| Family | τ | Equal clusters, % | One 100 times the rest, % |")
    for family, tau in itertools.product(FAMILIES, options.tau):
        cells = []
        for largest in 1, 100:
            count = false_alarms(family, options.clusters, tau, largest, options.studies)
            share = count / options.studies
            error = math.sqrt(share * (1 - share) / options.studies)
            cells.append(f"{100 * share:.1f} ± {100 * error:.1f}")
        print("", family, tau, *cells, "", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
