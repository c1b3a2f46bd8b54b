"""The evidence that the groups differ, beside the models that it is compared with."""

from typing import Any, ClassVar

from symgbic.engine.base import Undefined
from symgbic.engine.notebook import html_fields
from symgbic.engine.parts import COMPLETE
from symgbic.engine.result import Result, optional


class Evidence(Result):
    """Natural-log marginal likelihoods of the rows as given; larger is better.

    Fields are computed when first read. A subclass gives `separate`, `together` and `at_null`.
    """

    FIELDS: ClassVar[tuple[str, ...]] = (
        "exact", "exact_error", "laplace", "gbic", "bic", "alpha_hat", "beta_hat", "null",
        "pooled", "log_bf_null", "log_bf_pooled", "log_bf_mean", "ebic", "ebic_star",
        "ebic_log_bf",
    )  # fmt: skip

    groups: Any
    #: The hyperprior, in words.
    hyperprior: str
    #: The log evidence with a θ for each group and its error, with one θ, and with θ₀. An improper
    #: prior is taken as it is written.
    separate: tuple[float, float]
    together: float
    at_null: float
    #: The MLE of the pooled rows and of each group, by name. One on the boundary is None.
    estimates: dict[str, Any]
    #: The priors that have no finite integral, in words, and those that the null model lacks.
    improper: tuple[str, ...] = ()
    improper_beyond_null: tuple[str, ...] = ()

    def normalised(self, value: float) -> float:
        if COMPLETE and self.improper:
            raise Undefined(
                f"an improper prior ({'; '.join(self.improper)}) leaves an arbitrary constant in "
                "the evidence"
            )
        return value

    @property
    def unnormalised(self) -> float:
        return self.separate[0]

    @optional
    def exact(self) -> float:
        """log m₂: each group has its own θ."""
        return self.normalised(self.separate[0])

    @optional
    def exact_error(self) -> float:
        """An estimate of its numerical error."""
        return self.separate[1]

    @optional
    def pooled(self) -> float:
        """The log evidence when all groups share one unknown θ."""
        return self.normalised(self.together)

    @optional
    def null(self) -> float:
        """log m₁: every group has θ = θ₀."""
        return self.normalised(self.at_null)

    @optional
    def log_bf_pooled(self) -> float:
        """The log Bayes factor for differing groups against one shared θ."""
        return self.separate[0] - self.together

    @optional
    def log_bf_null(self) -> float:
        """The log Bayes factor for differing groups against the null."""
        simpler = self.at_null
        if COMPLETE and self.improper_beyond_null:
            improper = " and ".join(self.improper_beyond_null)
            raise Undefined(f"{improper} is improper, and the null does not share it")
        return self.separate[0] - simpler

    def as_dict(self) -> dict[str, Any]:
        """Every field, ready for JSON."""
        groups, names = self.groups, ("hyperprior", *self.FIELDS, "boundary_groups", "notes")
        about = {"family": groups.name, "groups": groups.p, "observations": groups.observations}
        return about | {name: getattr(self, name) for name in names}

    def estimates_as_json(self) -> dict[str, Any]:
        each = {str(label): value for label, value in self.estimates["groups"].items()}
        return {"estimates": self.estimates | {"groups": each}}

    def __repr__(self) -> str:
        return f"Evidence({', '.join(f'{name}={getattr(self, name)!r}' for name in self.FIELDS)})"

    def _repr_html_(self) -> str:
        caption = f"{self.groups.name}: the log evidence for {self.groups.p:,} groups"
        return html_fields(caption, self, (*self.FIELDS, "hyperprior"))
