"""What follows if the groups differ: their estimates, their population and their contrasts."""

import math
from collections.abc import Callable
from typing import Any, cast

from symgbic.engine.base import Undefined
from symgbic.engine.evidence.conjugate import ConjugateEvidence
from symgbic.engine.notebook import NOTEBOOK_ROWS, html_table
from symgbic.engine.posterior.contrasts import contrasts_of, place_of
from symgbic.engine.posterior.estimates import GroupEstimates
from symgbic.engine.posterior.joint import interval_of
from symgbic.engine.posterior.options import check_margin
from symgbic.engine.posterior.population import Population, new_group_quantiles
from symgbic.engine.result import computed, optional, records_of, without_overflow


class Posterior(GroupEstimates):
    FIELDS = (
        "hyperprior", "level", "quantiles", "means", "maximum", "shared", "piled_on",
        "sensitivity", "scale_y", "overall", "spread", "typical", "new_group", "contrasts",
        "p_D", "dic", "complexity", "terms",
    )  # fmt: skip

    def __init__(
        self,
        under: Callable[..., ConjugateEvidence],
        level: float,
        versus: object,
        margin: float | None,
    ) -> None:
        super().__init__(under, level)
        check_margin(margin)
        self.margin, self._reference = margin, place_of(self._result.groups.labels, versus, margin)

    @computed
    def _population(self) -> Population:
        return Population(self._strata, self._levels)

    def _require_scale(self) -> None:
        if not self._likeliest.data.model.linear and self.scale_y is None:
            raise Undefined(self.reasons["scale_y"])

    def _require_order(self) -> None:
        if self._likeliest.data.model.angles:
            raise Undefined("of two angles neither is the greater")
        if self._mean_strata[0].response.constant is not None:
            raise Undefined("the mean of y is the same in every group")

    @optional
    def overall(self) -> dict[str, Any]:
        """The mean of y at the centre of the groups' prior."""
        self._require_scale()
        return interval_of(self._population.centre())

    @optional
    def spread(self) -> dict[str, Any]:
        """τ, the spread of the groups on the scale of the default hyperprior's link."""
        return interval_of(self._population.spread())

    @optional
    def typical(self) -> dict[str, Any]:
        """τ as a `kind` of departure from the overall mean: a ratio, odds ratio or difference.

        It is `capped` if the groups spread more widely than any conjugate prior can.
        """
        self._require_order()
        # A verdict quotes this, so the groups are estimated only if y may have no mean.
        found = Population(self._mean_strata, self._levels).typical(self._distinct[1])
        if math.isfinite(found["upper"]):
            return found
        self._require_scale()
        return self._population.typical(self._distinct[1])

    @optional
    def new_group(self) -> dict[str, Any]:
        """The mean of y in another group from the same population."""
        self._require_scale()
        return interval_of(new_group_quantiles(self._strata, self._levels))

    @optional
    def contrasts(self) -> list[dict[str, Any]]:
        """Each other group against `versus`, on the scale of y."""
        if (reference := self._reference) is None:
            raise Undefined("no group was named to compare the others with")
        self._require_order()
        self._require_scale()
        labels, index = self._likeliest.groups.labels.tolist(), self._distinct[1]
        found = contrasts_of(self._strata, index[reference], self._levels, self.margin)
        return [{"group": x, **found[index[j]]} for j, x in enumerate(labels) if j != reference]

    @property
    def versus(self) -> Any:
        """The label of the group that `contrasts` are against."""
        labels = self._likeliest.groups.labels
        return None if self._reference is None else labels[[self._reference]].tolist()[0]

    @property
    def family(self) -> str:
        return self._likeliest.data.model.name

    @property
    def categories(self) -> tuple[Any, ...] | None:
        """The labels of y's columns, if they are classes."""
        return cast(tuple[Any, ...] | None, self._likeliest.groups.categories)

    @property
    def notes(self) -> dict[str, str]:
        notes = super().notes
        if self.sensitivity and "sensitivity" in self.reasons:
            notes["sensitivity"] = self.reasons["sensitivity"]
        return notes

    def as_dict(self) -> dict[str, Any]:
        """Every field, ready for JSON, with a record for each group."""
        return self.summary() | {"groups": records_of(self.groups)}

    def summary(self) -> dict[str, Any]:
        """Every field but the groups."""
        fields = {name: getattr(self, name) for name in (*self.FIELDS, "versus", "margin", "notes")}
        return {"family": self.family, **without_overflow(fields)}

    def _repr_html_(self) -> str:
        spread = [{"quantity": name, **found} for name, found in self.quantiles.items()]
        first = zip(*(x[:NOTEBOOK_ROWS].tolist() for x in self.groups.values()), strict=True)
        rows = [dict(zip(self.groups, row, strict=True)) for row in first]
        caption = f"The posterior, with {100 * self.level:g}% intervals"
        return html_table(caption, spread) + html_table("Groups", rows, len(self.groups["group"]))

    def __repr__(self) -> str:
        return f"Posterior({len(self._likeliest.groups)} groups, quantiles={self.quantiles})"
