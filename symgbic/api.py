"""The package's verbs. Each takes a Family, a catalogue name or the path of a family file."""

from collections.abc import Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

from symgbic import cache
from symgbic.engine.base import InputError
from symgbic.link.verbs import verbs_of
from symgbic.source import AnyFamily, Source
lazy from symgbic.languages.file import translation_of
lazy from symgbic.languages.measuring import verify_language

if TYPE_CHECKING:
    from symgbic.derivation.general import GeneralDerivation
    from symgbic.derivation.likelihood import LikelihoodDerivation
    from symgbic.derivation.records import Derivation
    from symgbic.planning.plan import Plan
    from symgbic.selection.screening.posterior import Screen


def derive(
    family: AnyFamily, /, **fixed: float
) -> Derivation | GeneralDerivation | LikelihoodDerivation:
    """The family's mathematics. Keywords give values to known quantities that A holds."""
    from symgbic.limits import within_limits

    return within_limits("symgbic.compiler:derive_with_rates", Source.of(family).fixing(fixed))


def generate(
    family: AnyFamily,
    /,
    only: str | Sequence[str] | None = None,
    *,
    language: str = "python",
    **fixed: float,
) -> str:
    """The text of the family's standalone module: "kernels" or some functions, if `only` those.

    In the `language` "stan", "jax" or "r", it is a file of the family's formulas.
    """
    return generate_source(Source.of(family).fixing(fixed), verbs_of(only), language)[0]


def generate_source(
    source: Source, only: tuple[str, ...], language: str
) -> tuple[str, dict[str, str]]:
    """The text, and why each function that it lacks is left out."""
    if language == "python":
        return cache.module_text(source, only), {}
    if only not in ((), ("kernels",)):
        raise InputError("Only a Python module holds more than the kernels. Leave out --only.")
    file = translation_of(source, language)
    return file.text, file.missing


def build(family: AnyFamily, /, **fixed: float) -> ModuleType:
    """The module with all its functions, loaded. It is derived on first use and then cached."""
    return cache.load(Source.of(family).fixing(fixed))


def verify(family: AnyFamily, /, *, language: str = "python", **fixed: float) -> dict[str, Any]:
    """The generated code's worst errors against mpmath, with the keys of the command's JSON."""
    return verify_source(Source.of(family).fixing(fixed), language)


def verify_source(source: Source, language: str) -> dict[str, Any]:
    from symgbic.limits import within_limits

    source.require_exponential("verify")
    if language != "python":
        return verify_language(source, language)
    cache.load(source)  # Building has limits of its own.
    return within_limits("symgbic.verification:measure", source)


def plan(
    family: AnyFamily,
    /,
    *,
    alpha: Any,
    beta: float,
    groups: int,
    tolerance: float = 1.0,
    confidence: float = 0.9,
    studies: int | None = None,
    seed: int = 0,
    **known: float,
) -> Plan:
    """How many rows each group needs for GBIC's first-stage error to stay within `tolerance`."""
    from symgbic.planning.plan import plan_source

    choices = {"tolerance": tolerance, "confidence": confidence, "seed": seed}
    return plan_source(Source.of(family), known, alpha, beta, groups, studies, **choices)


def screen(
    y: Any,
    group: Any,
    *,
    names: Sequence[str] | None = None,
    prior: float | None = None,
    strata: bool = False,
) -> Screen:
    """Which binary variables differ between the two treatments that `group` labels.

    `y` is a data frame, a mapping of columns, or a matrix with a column for each variable.
    `prior` is the probability that a variable differs, before the data are seen; by default
    it is learnt from them. `strata` splits the variables by their proportions, as the paper does.
    """
    from symgbic.selection.screening.counts import count_arrays
    from symgbic.selection.screening.posterior import screen_counts

    return screen_counts(count_arrays(y, group, names), prior, strata)
