"""Families whose A comes from h and ψ: against product rules, mpmath and the catalogue's own A."""

import tomllib

import mpmath
import numpy as np
import pytest
from scipy import special

import symgbic
from symgbic.derivation.pipeline import derive
from symgbic.spec import catalogue
from tests.cases import Case
from tests.families import test_catalogue as suite
from tests.support import FAMILIES, data_file, family_file, run

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

COUNTS = {"support": "y >= 0", "discrete": True}
TABLES = {
    name: tomllib.loads(catalogue.locate(name).read_text("utf-8")) for name in catalogue.names()
}
#: The files in natural form with one parameter.
NATURAL = [
    name
    for name, table in TABLES.items()
    if table.keys() & {"A", "log_partition"}
    and "dimension" not in table
    and not isinstance(table.get("psi"), list)
]


@pytest.mark.sliced(name={"lerch"})
@pytest.mark.parametrize(
    "name", sorted(path.stem for path in (FAMILIES / "computed").glob("*.toml"))
)
def test_families_from_the_literature_match_quadrature(name):
    with np.errstate(all="ignore"):
        case = Case(FAMILIES / "computed" / f"{name}.toml")
    suite.test_the_density_normalises_and_has_the_moments_that_A_gives(case)
    if case.k == 1:
        suite.test_the_mle_inverts_the_mean(case)
        suite.test_log_C_matches_quadrature(case)
        suite.test_the_exact_evidence_matches_quadrature(case)
    else:
        # A sum over y at each node of a long rule over θ is too slow, so A is the module's.
        hyper = case.hyper(case.thetas[0], 6)
        expected = -case.book.log_mass(hyper[:, None], case.module.MODEL.A)[0]
        assert case.module.log_C(hyper[:-1], hyper[-1]) == pytest.approx(expected, abs=1e-7)


@pytest.mark.sliced(name={"topp_leone", "zeta"})
@pytest.mark.parametrize("name", NATURAL)
def test_dropping_A_keeps_the_evidence(name):
    with np.errstate(all="ignore"):
        case = Case(catalogue.locate(name))
    table = {key: x for key, x in TABLES[name].items() if key not in ("A", "log_partition")}
    family, samples = symgbic.Family(**table), case.samples()
    expected = case.module.evidence(case.summarize(samples)).exact
    case.module = symgbic.build(family, **case.fixed)
    assert case.module.evidence(case.summarize(samples)).exact == pytest.approx(expected, abs=1e-6)


def test_a_closed_form_is_found_where_h_lacks_its_constant():
    family = symgbic.Family(name="speeds", h="7*y^2", psi="y^2", support="y > 0")
    module = symgbic.build(family)
    assert module.MODEL.closed_log_C is not None
    assert module.A(-2.0) == pytest.approx(-np.log(7 * np.sqrt(np.pi) / 4 / 2**1.5), rel=1e-14)


@pytest.fixture(scope="module")
def underdispersed():
    return symgbic.build(symgbic.Family(name="underdispersed", h="1/y!^(3/2)", **COUNTS))


@pytest.mark.parametrize("theta", [-600.0, -3.1, 0.0, 2.7, 9.0])
def test_derivatives_are_cumulants(underdispersed, theta):
    with mpmath.workdps(40):
        terms = [mpmath.exp(theta * y - 1.5 * mpmath.loggamma(y + 1)) for y in range(900)]
        total = mpmath.fsum(terms)
        mean = mpmath.fdot(terms, range(900)) / total
        central = [
            mpmath.fdot(terms, [(y - mean) ** n for y in range(900)]) / total for n in (2, 3)
        ]
    assert underdispersed.A(theta) == pytest.approx(-float(mpmath.log(total)), 1e-13, 1e-13)
    found = [-underdispersed.dA(theta, order) for order in (1, 2, 3)]
    assert found == pytest.approx([*map(float, [mean, *central])], rel=1e-10, abs=0)


def test_a_peak_too_sharp_for_floating_point_keeps_its_cumulants(underdispersed):
    """Far out, the log total is 3/2 exp(2θ/3)."""
    found = [-underdispersed.dA(600.0, order) for order in range(4)]
    assert found == pytest.approx(1.5 * np.exp(400) / 1.5 ** np.arange(4), rel=1e-7)


def test_the_error_of_A_reaches_the_evidence(underdispersed, monkeypatch):
    groups = underdispersed.summarize([0, 1, 1, 2, 3, 2, 4, 2], [0, 0, 0, 0, 1, 1, 1, 1])
    before = underdispersed.evidence(groups).exact_error
    monkeypatch.setattr(underdispersed.MODEL.computed, "error", lambda theta: 1e-7 + 0 * theta)
    assert underdispersed.evidence(groups).exact_error > max(before, 8e-7)


def test_h_may_overflow_where_its_log_does_not():
    """Planck's law, tilted. Its total is 6 ζ(4, 1 − θ), which at last lies past y = 709."""
    planck = symgbic.build(symgbic.Family(name="planck", h="y^3/(exp(y) - 1)", support="y > 0"))
    theta = np.array([-1e9, -5, 0.9, 1 - 1e-5])
    assert planck.A(theta) == pytest.approx(-np.log(6 * special.zeta(4, 1 - theta)), rel=1e-9)


def test_a_group_beyond_the_means_of_a_family_that_is_not_steep():
    """The means end at 1.8, so the last group has no MLE."""
    with np.errstate(all="ignore"):
        case = Case(FAMILIES / "computed" / "lerch.toml")
    samples = np.split(np.array([[0.0, 0, 1, 0, 0, 1, 0, 2, 0, 0, 7, 3]]), [5, 10], axis=1)
    suite.assert_default_evidence(case, samples)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"h": "y!", **COUNTS}, "diverges as y tends to oo, whatever theta is"),
        ({"h": "1"}, "it needs .*theta > 0"),
        ({"h": "1", "domain": "theta < 1", **COUNTS}, "too wide: the density exists only for"),
        ({"h": "1", "psi": ["y", "y^2", "y^4"]}, "needs a formula for A .* 3 parameters"),
        ({"h": "1/y!^2", "A": "-log(sum(exp(theta*j)/j!^3, j, 0, oo))", **COUNTS}, "not normalise"),
    ],
)
def test_refusals_are_true(keys, message):
    with pytest.raises(symgbic.InputError, match=message):
        derive(symgbic.Family(name="faulty", **keys))


@pytest.mark.long
def test_every_command_takes_such_a_family(tmp_path):
    family = family_file(tmp_path, A=None, h="1/y!^nu", known={"nu": 2})
    rows = [f"{y},{j % 4},{j % 2}" for j, y in enumerate([1, 3, 0, 2, 1, 4, 1, 2, 0, 3, 2, 2] * 2)]
    data = data_file(tmp_path, "y,g,x", *rows), "--y", "y", "--family", family, "--set", "nu=1.5"
    for arguments in [
        ("evidence", *data, "--group", "g"),
        ("check", *data, "--group", "g"),
        ("evidence", *data, "--group", "g", "--terms", "x"),
        ("posterior", *data, "--group", "g"),
        ("derive", family),
        ("verify", family),
        ("plan", family, "--alpha", 8, "--beta", 4, "--groups", 5),
    ]:
        assert run(*arguments)[0] == 0, arguments
