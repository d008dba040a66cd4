"""--family_history as the risk models' term `family_liability`."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from crosspgs.errors import InputError
from crosspgs.family.reports import FamilyHistory, require_both_statuses
from crosspgs.family.term import FAMILY, FamilyScale
from crosspgs.notes import Notes
from crosspgs.risk.inputs.coding import Coding
from crosspgs.risk.inputs.identity import admit
from crosspgs.risk.models.model import RiskModel, Specification
from crosspgs.risk.settings import RiskSettings, Staged
from crosspgs.settings import split_list
from crosspgs.tables.header import listing
from crosspgs.tables.ids import Ids
from crosspgs.tables.table import Table


@dataclass(frozen=True)
class FamilyTerm:
    """Gives the term to the people of any table."""

    history: FamilyHistory
    scale: FamilyScale

    def of(self, table: Table, notes: Notes) -> dict[str, np.ndarray]:
        """Return the term for each row of `table`, with NaN for those who report no relative."""
        if table.find(FAMILY):
            raise InputError(
                f"{table.name}: it has a column {FAMILY}, which --family_history would replace. "
                "Rename the column, or leave out the option."
            )
        scope = f"{FAMILY} in {table.name}"
        reports = self.history.reports(self.scale.trait, Ids.of(table), notes, scope)
        self.history.count_others([self.scale.trait], notes, scope)
        return {FAMILY: self.scale.liabilities(reports, len(table))}


def read_family_term(
    settings: RiskSettings,
    staged: Staged,
    models: Mapping[str, Specification],
    coding: Coding,
) -> FamilyTerm | None:
    """The term, or None if no model takes it from --family_history.

    It has the scale of any saved model, and else one that is learnt from the reports of
    --followup or --development, whose `coding` this is. So no outcome is used, and a row of
    --people changes no other's term.
    """
    users = [model for model in models.values() if FAMILY in model.terms]
    scales = [model.family for model in users if isinstance(model, RiskModel)]
    if staged.family_history is None:
        if any(scales):
            raise InputError(f"A saved risk model has the term {FAMILY}. Add --family_history.")
        return None
    if not users:
        if settings.trains:
            return None
        raise InputError(
            f"--family_history would go unused: this run trains no score, and no risk model has "
            f"the term {FAMILY}. Add that term in --risk_models, or leave out the option."
        )
    if any(scale is None or scale != scales[0] for scale in scales):
        raise InputError(
            f"The saved risk models did not all get their term {FAMILY} from one "
            "--family_history, so its scale is not known. Apply them in separate runs."
        )
    history = FamilyHistory.read(staged.family_history, split_list(settings.missing_codes))
    file = staged.family_history.name
    if scales and scales[0]:
        if not history.find([scales[0].trait]):
            raise InputError(
                f"{file}: the saved risk model is for the trait {scales[0].trait}, and the table "
                f"has {listing(history.traits)}. If that is the same disease, rename it."
            )
        return FamilyTerm(history, scales[0])

    trait = history.of_followup(filter(None, [settings.risk_score]), settings.endpoint)
    if not trait:
        raise InputError(
            f"{file}: it has {listing(history.traits)}, so it is not clear which trait the term "
            f"{FAMILY} is for. Name that disease as in --endpoint or --risk_score."
        )
    cohort = staged.followup or staged.development
    if cohort is None:
        raise InputError(
            f"The term {FAMILY} needs the incidence in a cohort's relatives. Add --followup or "
            "--development, or give a saved risk model that has the term."
        )
    table = coding.read(cohort, [], needs_ids=True)
    table, _ = admit(table, staged.keep, staged.remove, Notes(), own_cohort=bool(staged.followup))
    reports = history.reports(trait, Ids.of(table), Notes(), FAMILY)
    require_both_statuses(reports, trait, file)
    return FamilyTerm(history, FamilyScale.learn(trait, reports))
