"""Every family, built, with values for its known quantities and a way to draw its rows."""

import numpy as np

import symgbic
from symgbic.derivation.partition.pipeline import with_A
from symgbic.spec import catalogue
from symgbic.spec.family import Family
from tests.product_rules import Textbook
from tests.support import FAMILIES

FILES = [*map(catalogue.locate, catalogue.names()), *sorted(FAMILIES.glob("*.toml"))]
#: Values of known quantities, by name. Any other that has no default is 1.7.
KNOWN = {"trials": 6, "exposure": 2.3, "period": 360, "direction": 40, "centre": 0.4, "growth": 0.3}
KNOWN |= {"exposed": 10, "unexposed": 12, "cases": 8}
#: Where θ is tried, on a scale that maps its domain to the whole line.
PLACES = (0.35, -0.3, 0.9)


class Case:
    def __init__(self, path):
        family = Family.from_file(path)
        free = [q for q in family.known if not q.fixed]
        self.known = {q.name: KNOWN.get(q.name, q.default or 1.7) for q in free}
        self.fixed = {name: self.known[name] for name in family.constants if name in self.known}
        self.module, self.k = symgbic.build(path, **self.fixed), family.k
        if getattr(self.module.MODEL, "computed", None):
            family = with_A(family, None)  # A density that lacks its constant shows a false one.
        self.book = Textbook(family, self.known, self.module.MODEL.domain.bounds)
        self.thetas = [self.book.theta(u + 0.2 * np.arange(self.k))[0] for u in PLACES]

    def public(self, vector):
        return vector[0] if self.k == 1 else vector

    def summarize(self, samples, unset=()):
        family, free = self.book.family, np.hstack(samples)
        y = free
        if (total := family.observation.total) is not None:
            y = np.vstack([free, float(total.subs(self.book.values)) - free.sum(0)])
        y = y.argmax(0) + 1 if family.categories else y[0] if len(y) == 1 else y.T
        group = np.repeat(np.arange(len(samples)), [each.shape[1] for each in samples])
        known = {name: value for name, value in self.known.items() if name not in unset}
        return self.module.summarize(y, group, **known)

    @np.errstate(all="ignore")
    def samples(self):
        rng = np.random.default_rng(3)
        pairs = zip(self.thetas, (5, 8, 12), strict=True)
        return [self.book.sample(theta, count, rng) for theta, count in pairs]

    def hyper(self, theta, observations):
        """The prior that is centred on θ and worth so many observations."""
        return np.append(self.book.moments(theta)[1], 1) * observations * max(self.book.size, 1)
