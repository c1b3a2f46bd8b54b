"""The page on a model with terms."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType

from symgbic.document.figures import counted
from symgbic.document.html import fill
from symgbic.document.parts import Document, Section
from symgbic.files import write_atomically
from symgbic.report.comparisons import interval_name
from symgbic.report.effects import EffectsReport
from symgbic.report.evidence import sample_size
from symgbic.report.page.methods import formulas, methods_with_terms
from symgbic.report.page.parts import picture, with_powers
from symgbic.report.plots.effects import effects as forest
from symgbic.report.terms import TermsReport

#: In inches: the plot's axis and legend, and one line of an effect's label.
_FRAME, _LINE = 1.1, 0.22


def write_terms_report(
    module: ModuleType,
    evidence: TermsReport,
    effects: EffectsReport,
    path: Path,
    about: Mapping[str, str],
) -> None:
    fields, posterior, spec = evidence.fields, effects.result, tomllib.loads(module.SPEC)
    lines = len(posterior.effects) * max(len(each["levels"]) for each in posterior.effects)
    caption = f"Each {posterior.kind}, with its {interval_name(posterior)}."
    sections = [
        Section(title="Evidence", tables=evidence.tables(), notes=evidence.notes()),
        Section(
            title="Effects",
            pictures=[picture(forest, posterior, caption, _FRAME + _LINE * lines)],
            tables=[effects.effect_table(), *effects.other_tables()],
            notes=effects.notes(),
        ),
    ]
    # A claim holds the user's names, which might look like numbers.
    findings = [[claim, *map(with_powers, grounds)] for claim, *grounds in evidence.findings()]
    title = "Do the groups differ?" if effects.of_groups else "Which terms matter?"
    page = fill(
        "evidence",
        Document(title, f"{fields['family']}: {sample_size(fields)}", sections, findings),
        family=fields["family"],
        groups=counted(fields["groups"], "group"),
        description=spec.get("description", ""),
        about=about,
        methods=[*effects.lead(), *methods_with_terms(fields, module.MODEL, posterior.level)],
        formulas=formulas(spec),
    )
    write_atomically(path, page)
