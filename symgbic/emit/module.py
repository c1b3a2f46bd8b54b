"""The head of a family's module: all that is particular to the family."""

import json
import math
import textwrap
from collections.abc import Sequence
from functools import cache
from typing import Any

import jinja2
import sympy as sp

from symgbic.derivation.records import Derivation
from symgbic.derivation.unknowns import Prior
from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import argument_name
from symgbic.lower.numpy_backend import source
from symgbic.lower.pipeline import Bound, Kernels
from symgbic.lower.program import Program
from symgbic.paths import data_folder
from symgbic.spec.expression import as_text
from symgbic.spec.family import Family


def emit(derivation: Derivation, kernels: Kernels) -> str:
    """The same derivation always gives the same bytes."""
    for known in derivation.family.known:
        taken = (
            "MODEL",
            *("components_of", "evaluated", "refuse_unless"),
            "Evidence",
            "COMPLETE",
            "EvidenceEach",
            "summarize_plainly",
            "hyperprior",
            "null",
            "summarize_rows",
            "summarize_shared",
            *["categories"] * derivation.family.categories,
        )
        if known.name in taken:
            raise InputError(f"A generated module needs the name {known.name!r}. Rename it.")
    return render_head("module.py.jinja", _slots(derivation, kernels))


def render_head(name: str, slots: dict[str, Any]) -> str:
    return _environment().get_template(name).render(slots)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(data_folder("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(literal=_literal, prose=_prose, kernel=_kernel_name, bound=_bound)
    environment.filters["python"] = source
    return environment


def _literal(value: Any) -> str:
    """A Python literal, so that no text from a family file can become code."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def _prose(text: str, indent: int = 0) -> str:
    """Text that is safe inside a triple-quoted string."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    lines = textwrap.wrap(escaped, 96 - indent, break_long_words=False, break_on_hyphens=False)
    return ("\n" + " " * indent).join(lines)


def _kernel_name(kernel: Program | None) -> str:
    return "None" if kernel is None else kernel.name


def _slots(derivation: Derivation, kernels: Kernels) -> dict[str, Any]:
    family, normaliser = derivation.family, derivation.normaliser
    own, mle = family.parameters, derivation.mle
    priors = {name: _prior_slots(*pair) for name, pair in kernels.shared.priors.items()}
    return {
        "family": family,
        "kernels": kernels,
        "sharing": bool(kernels.shared.priors),
        "spec": spec_lines(family),
        "formulas": {
            "A(θ)": "computed from h and ψ" if family.computed else as_text(family.A),
            "h(y)": as_text(family.h),
            "ψ(y)": ", ".join(map(as_text, family.psi)),
            "size": as_text(family.size),
            **({"θ": ", ".join(map(as_text, own.to_theta))} if own else {}),
            "MLE": "by Newton's method" if mle is None else ", ".join(map(as_text, mle)),
            "log C": "by quadrature" if normaliser.log_C is None else as_text(normaliser.log_C),
        },
        "mean_range": _mean_range(derivation),
        "traits": _traits(derivation, kernels),
        "parameters": own
        and {
            "names": tuple(map(str, own.symbols)),
            "example": tuple(map(float, own.example)),
        },
        "units": derivation.units if set(derivation.units) - {1.0} else (),
        **known_slots(family, kernels.admits, **priors),
    }


def _mean_range(derivation: Derivation) -> tuple[float, float] | None:
    """For one parameter, unless it is the whole line. Each margin is ± (mean − end)."""
    if derivation.family.k > 1 or not derivation.mean_space:
        return None
    (mean,) = derivation.family.mean
    ends = {x.diff(mean): float(-x.subs(mean, 0) / x.diff(mean)) for x in derivation.mean_space}
    return ends.get(1, -math.inf), ends.get(-1, math.inf)


def _traits(derivation: Derivation, kernels: Kernels) -> dict[str, Any]:
    """The model's plain values. One that is false or empty is left to its default."""
    family, scale = derivation.family, kernels.shared.scale
    shape, cycle, words = family.observation, family.cycle, derivation.conditions
    return {
        "k": family.k if family.k > 1 else None,
        "domain_text": words["domain"],
        "propriety": words["proper"],
        "support": words["support"],
        "discrete": family.discrete,
        "binary": is_binary(family),
        "psi_is_y": family.psi == family.y,
        "linear": shape.columns == family.k == 1
        and family.psi[0].as_poly(*family.y) is not None
        and sp.degree(family.psi[0], family.y[0]) == 1,
        "gaussian": kernels.shared.gaussian,
        "dirichlet": family.softmax,
        "shifts_log": bool(derivation.shift and derivation.shift.of_log),
        "columns": shape.columns if shape.columns > 1 else None,
        "any_dimension": family.dimension == shape.columns,
        "categorical": family.categories,
        "total_text": shape.total is not None and as_text(shape.total),
        "angles": cycle and tuple((j, closed) for j, _, closed in cycle.angles),
        "period_text": cycle and as_text(cycle.period),
        "shared": bool(kernels.shared.priors),
        "precision_power": scale and float(scale.power),
        "log_uniform_scale": scale and scale.log_uniform,
    }


def known_slots(
    family: Family, tests: Sequence[Program | None], /, **priors: Any
) -> dict[str, Any]:
    required = [argument_name(q.name) for q in family.known if q.default is q.prior is None]
    return {
        "known": [
            {
                "name": known.name,
                "argument": argument_name(known.name),
                "default": known.default,
                "domain": ", ".join(map(as_text, known.domain)),
                "admits": admits,
                "integer": known.integer,
                "fixed": known.default if known.fixed else None,
                "prior": priors.get(known.name),
            }
            for known, admits in zip(family.known, tests, strict=True)
        ],
        "example_known": "".join(f", {name}={name}" for name in required),
    }


def _prior_slots(prior: Prior, log_density: Program) -> dict[str, Any]:
    return {
        "text": as_text(prior.known.prior),
        "bounds": (float(prior.interval.low), float(prior.interval.high)),
        "log_density": log_density,
        "proper": prior.proper,
    }


def _bound(end: Bound) -> str:
    if isinstance(end, Program):
        return f"lambda theta: {end.name}(*theta)"
    return repr(end).replace("inf", "np.inf")


def spec_lines(family: Family) -> list[str]:
    """Pieces short enough for a line each, which join to the family file."""
    lines = family.to_toml().splitlines(keepends=True)
    return [line[first : first + 80] for line in lines for first in range(0, len(line), 80)]


def is_binary(family: Family) -> bool:
    y, support = family.y[0], sp.And(*family.support)
    if not family.discrete or family.observation.columns > 1 or support.free_symbols != {y}:
        return False
    return [value for value in range(-1, 3) if support.subs(y, value)] == [0, 1]
