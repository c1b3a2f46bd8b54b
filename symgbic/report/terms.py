"""The evidence for each term, in words and tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from symgbic.document.figures import fixed, in_favour
from symgbic.document.parts import Document, Section, Table
from symgbic.report.evidence import (
    VerdictReport,
    because,
    by_rows,
    model_rows,
    sample_size,
    shared_table,
    term_table,
    weighed,
)

_MODELS = {"exact": "groups still differ (exact)", "pooled": "the terms alone (pooled)"}


@dataclass(frozen=True)
class TermsReport(VerdictReport):
    #: The findings, if the question was not about the terms.
    stated: Sequence[Sequence[str]] = ()

    @property
    def verdict(self) -> str:
        """A sentence for each term."""
        return " ".join(finding[0] for finding in self._on_terms())

    def findings(self) -> Sequence[Sequence[str]]:
        return self.stated or [*self._on_terms(), self._on_groups()]

    def _on_terms(self) -> list[list[str]]:
        return [
            [
                weighed(term["log_bf"], partial(self._claim, name)),
                in_favour(term["log_bf"], "an effect", "no effect"),
            ]
            for name, term in self.result.terms.items()
        ]

    def _claim(self, term: str, holds: bool) -> str:
        quantity, (first, *others) = self.wording.quantity, term.split(":")
        verb = "depends" if holds else "does not depend"
        within = any({first, *others} < {*other.split(":")} for other in self.result.terms)
        on = f"{verb} on {[first, *others][-1]}" + ", on average" * within
        if not others:
            return f"the {quantity} {on}"
        if len(others) == 1:
            return f"the effect of {first} on the {quantity} {on}"
        return f"the interaction of {' and '.join([first, *others[:-1]])} {on}"

    def _on_groups(self) -> list[str]:
        fields, found, groups = self.fields, self.wording.dispersion, self.wording.groups
        family, log_bf, misfit = fields["family"], fields["log_bf_pooled"], []
        if found and found.rows_differ:
            misfit = [by_rows(family, found)]
        elif found and not found.fits and found.ratio < 1:
            misfit = [f"{found.seen(family)}, so the evidence for a difference may be understated."]
        elif found and not found.fits:
            return [
                f"{family} does not fit these data, so it cannot say whether the {groups} still "
                "differ.",
                f"{found.seen(family)}. The terms are judged against the spread of the {groups}, "
                "which includes that.",
            ]
        if fields["saturated"]:
            return [
                "The design is saturated, so each term was tested at τ = 0.",
                f"Nothing can show whether the {groups} still differ: {fields['saturated']}.",
                *misfit,
            ]

        def claim(differ: bool) -> str:
            return f"the {groups} {'still differ' if differ else 'are alike'}, given the terms"

        return [weighed(log_bf, claim), in_favour(log_bf, "a difference", "no difference"), *misfit]

    def tables(self) -> list[Table]:
        fields, found = self.fields, [term_table(self.result.terms)]
        if fields["exact"] is not None:
            header = ("With all the terms", "log evidence", "log Bayes factor")
            found.append(Table(header, model_rows(fields, _MODELS, lambda x, _: fixed(x, 3))))
        elif not fields["saturated"]:
            row = (_MODELS["pooled"], fixed(fields["log_bf_pooled"], 3))
            found.append(Table(("Groups that still differ, against", "log Bayes factor"), [row]))
        return found

    def notes(self) -> list[str]:
        fields = self.fields
        notes = [*coding(self.result), f"Hyperprior: {fields['hyperprior']}."]
        notes += [
            f"{name} was not set, so every model integrates it out under the prior {each['prior']}."
            for name, each in fields.get("shared", {}).items()
        ]
        if fields["exact"] is None and not fields["saturated"]:
            notes.append(f"Only Bayes factors are given, {because(fields, 'exact')}")
        notes.append(
            "Logs are natural, and a positive one favours the term. Each term is tested beside "
            "every term that does not contain it."
        )
        return notes

    def document(self) -> Document:
        tables = [*self.tables(), *filter(None, [shared_table(self.fields)])]
        section = Section(tables=tables, notes=self.notes())
        return Document(self.fields["family"], sample_size(self.fields), [section], self.findings())


def coding(evidence: Any) -> list[str]:
    """How each column was taken, since numbers may have been meant as labels."""
    variables = evidence.design.variables
    factors = [f"{name} ({len(x.levels)} levels)" for name, x in variables.items() if x.levels]
    covariates = [name for name, x in variables.items() if not x.levels]
    return [
        *[f"Factors: {', '.join(factors)}."] * bool(factors),
        *[f"Covariates: {', '.join(covariates)}. If the numbers are labels, give --factors."]
        * bool(covariates),
    ]
