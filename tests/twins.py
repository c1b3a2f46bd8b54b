"""Made-up twins of the real data sets: the same columns, and about the same sizes and rates."""

import itertools
import zlib

import numpy as np
import pandas as pd
from scipy import special


def _groups(rng, p, rows):
    """The group of each row. The sizes are unequal, and none is 0."""
    return np.sort(np.r_[np.arange(p), rng.choice(p, rows - p, p=rng.dirichlet(np.full(p, 2)))])


def _crossed(**levels):
    return pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))


def _successes(rng, names, p, trials, shape):
    n = np.exp(rng.uniform(*np.log(trials), p)).round().astype(int)
    return dict(zip(names, (rng.binomial(n, rng.beta(*shape, p)), n), strict=True))


def _events(rng, names, p, exposures, shape, mean):
    e = np.exp(rng.uniform(*np.log(exposures), p)).round(2)
    return dict(zip(names, (rng.poisson(e * rng.gamma(shape, mean / shape, p)), e), strict=True))


def _counts(rng, names, p, rows, shape, mean):
    g = np.tile(np.arange(p), rows)
    return dict(zip(names, (rng.poisson(rng.gamma(shape, mean / shape, p)[g]), g), strict=True))


def _measured(rng, names, g, mean, between, within):
    y = rng.normal(mean, between, g.max() + 1)[g] + rng.normal(0, within, len(g))
    return dict(zip(names, (y.round(3), g), strict=True))


def _regressors(rng, rows, p):
    """Correlated, in units far apart, and a linear predictor from the first two."""
    z = rng.normal(size=(rows, p)) + rng.normal(size=(rows, 1))
    x = (z + 5) * 10 ** rng.uniform(-2, 2, p)
    return {f"x{j + 1}": x[:, j] for j in range(p)}, z[:, 0] - z[:, 1] / 2


def _linear(rng, rows, p):
    x, eta = _regressors(rng, rows, p)
    return x | {"y": 100 + 10 * eta + rng.normal(0, 5, rows)}


def _pima(rng):
    x, eta = _regressors(rng, 532, 7)
    return x | {"type": np.where(rng.random(532) < special.expit(eta - 1), "Yes", "No")}


def _aircon(rng):
    g = _groups(rng, 13, 213)
    return {"aircraft": g, "time": np.ceil(rng.exponential(600 / rng.gamma(7, 1, 13)[g]))}


def _contraception(rng):
    g = _groups(rng, 60, 1934)
    return {"district": g, "use": np.where(rng.random(1934) < rng.beta(5, 8, 60)[g], "Y", "N")}


def _schools(rng):
    sigma = rng.integers(9, 19, 8)
    return {"y": rng.normal(8, np.hypot(sigma, 4)).round(), "sigma": sigma}


def _housing(rng):
    levels = ["Low", "Medium", "High"]
    table = _crossed(Cont=levels[::2], Type=list("abcd"), Infl=levels, Sat=levels)
    return table.assign(Freq=3 + rng.negative_binomial(2, 0.1, len(table)))


def _mites(rng):
    arm, rates = np.repeat([0, 1], [44, 26]), rng.beta(1.5, 1.5, (2, 35))
    present = rng.binomial(1, np.where(rng.random(35) < 0.4, rates, rates[0])[arm])
    return {"Topo": np.array(["Blanket", "Hummock"])[arm]} | {
        f"m{j}": present[:, j] for j in range(35)
    }


def _pigeons(rng):
    g = _groups(rng, 3, 108)
    angles = rng.vonmises(np.array([0.1, 0.3, 2])[g], np.array([2, 2.5, 0.2])[g])
    return {
        "treatment": np.array(["c", "v1", "on"])[g],
        "bearing": np.degrees(angles).round() % 360,
    }


def _sleep(rng):
    table = _crossed(Subject=range(18), Days=range(10))
    start, slope = rng.normal([250, 10], [25, 7], (18, 2))[table.Subject].T
    return table.assign(Reaction=start + slope * table.Days + rng.normal(0, 25, 180))


def _teeth(rng):
    table = _crossed(supp=["OJ", "VC"], dose=[0.5, 1, 2], animal=range(10))
    return table.assign(len=rng.normal(6 + 10 * table.dose + 3 * (table.supp == "OJ"), 4).round(1))


TWINS = {
    "aircon_proschan": _aircon,
    "cancer_mortality": lambda rng: _successes(rng, ("y", "n"), 20, (300, 50_000), (2, 2000)),
    "cbpp": lambda rng: (
        _successes(rng, ("incidence", "size"), 56, (2, 34), (1, 8)) | {"herd": _groups(rng, 15, 56)}
    ),
    "contraception": _contraception,
    "dyestuff": lambda rng: _measured(rng, ("Yield", "Batch"), np.arange(30) // 5, 1500, 40, 50),
    "efron_morris": lambda rng: _successes(rng, ("Hits", "At-Bats"), 18, (45, 45), (200, 550)),
    "eight_schools": _schools,
    "hald_cement": lambda rng: _linear(rng, 13, 4),
    "heart_transplants": lambda rng: _events(rng, ("y", "e"), 94, (500, 12_000), 8, 1e-3),
    "horse_kicks": lambda rng: _counts(rng, ("deaths", "corps"), 14, 20, 20, 0.7),
    "housing": _housing,
    "insect_sprays": lambda rng: _counts(rng, ("count", "spray"), 6, 12, 2, 9),
    # Fewer rows and trials, since the oracle's time grows with the number of distinct counts.
    "lahman_career": lambda rng: _successes(rng, ("H", "AB"), 2500, (1, 200), (75, 222)),
    "mite_presence": _mites,
    "morley": lambda rng: _measured(rng, ("Speed", "Expt"), np.arange(100) // 20, 850, 30, 75),
    "orobanche": lambda rng: (
        _successes(rng, ("y", "n"), 16, (5, 80), (2, 1)) | {"dilution": _groups(rng, 3, 16)}
    ),
    "pigeons": _pigeons,
    "pima": _pima,
    "pumps": lambda rng: _events(rng, ("x", "t"), 10, (1, 125), 1, 0.7),
    "radon": lambda rng: _measured(
        rng, ("log.radon", "county"), _groups(rng, 85, 919), 1, 0.3, 0.8
    ),
    "rat_tumours": lambda rng: _successes(rng, ("y", "K"), 71, (10, 52), (2.4, 14)),
    "scotland_lip": lambda rng: _events(rng, ("y", "E"), 56, (1, 90), 2, 1.4),
    "sleepstudy": _sleep,
    "surgical": lambda rng: _successes(rng, ("y", "K"), 12, (47, 810), (6, 75)),
    "toothgrowth": _teeth,
    "uscrime": lambda rng: _linear(rng, 47, 15),
}


def write_twins(folder):
    for name, make in TWINS.items():
        table = pd.DataFrame(make(np.random.default_rng(zlib.crc32(name.encode()))))
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder
