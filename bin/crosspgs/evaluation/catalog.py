"""The rows of the PGS Catalog's sheets "Sample Descriptions" and "Performance Metrics".

The columns are those of its template, in their order, and the cells are in the forms that its
parser reads. They are meant to be published, so --min_cell holds for them.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.cells import coarse, is_strict, rounding_step
from crosspgs.evaluation.scores import Score
from crosspgs.evaluation.tested import Tested
from crosspgs.model.covariates import cohort_covariates, genotyped_male
from crosspgs.report.withholding import has_few, hidden_parts
from crosspgs.tables.header import column_key

Row = Mapping[Any, Any]

SAMPLE_COLUMNS = [
    *("score_names", "study_stage", "sample_set", "gwas_catalog_id", "pmid_or_doi"),
    *("individuals", "cases", "controls", "percent_male", "age"),
    *("broad_ancestry", "ancestry", "country", "ancestry_description"),
    *("phenotype_description", "followup_time", "cohorts", "additional_information"),
]
PERFORMANCE_COLUMNS = [
    *("score", "sample_set", "trait", "hazard_ratio", "odds_ratio", "beta"),
    *("auroc", "c_index", "r2", "other_metrics", "covariates", "details"),
]
TRAINING_STAGES = ("GWAS/Variant associations", "Score development")
TESTING = "Testing"
# The template's column for each of the run's measures, or their name among its other metrics.
OWN_COLUMNS = {
    "or_per_sd": "odds_ratio",
    "effect_per_sd": "beta",
    "auc_with": "auroc",
    "r2_with": "r2",
}
OTHER_METRICS = {
    "r": "Partial correlation",
    "r2_gain": "Incremental R2",
    "auc_gain": "Incremental AUROC",
    "auc": "Covariate-adjusted AUROC",
    "r2_liability": "Liability-scale R2",
}

UNKNOWN_ANCESTRY = "Not reported"
SEVERAL_ANCESTRIES = "Multiple Ancestries (report in Additional Ancestry Description column)"
# The template's broad categories, and the labels that leave no doubt of one, besides its own name.
BROAD_ANCESTRIES = {
    "European": ("eur",),
    "East Asian": ("eas",),
    "South Asian": ("sas",),
    "African unspecified": ("afr", "african"),
    "African American or Afro-Caribbean": ("african american", "afro-caribbean"),
    "Asian unspecified": ("asian",),
    "Hispanic or Latin American": ("amr", "hispanic", "latino"),
    "Greater Middle Eastern (Middle Eastern, North African, or Persian)": ("mid", "gme"),
    "Other": ("oth",),
}
AGE_COLUMNS = ("age", "age at recruitment", "age at baseline", "age at entry")
CROSS_PREDICTED = (
    "Cross-predicted in the development sample: each person's score was trained without their fold "
    "and tuned without their half of it. The submitted weights are the mean of those sets"
)


class Sheets:
    """`results` has the columns of metrics.tsv and effects.tsv, for each score, trait and group."""

    def __init__(self, tested: Tested, results: pd.DataFrame) -> None:
        self.tested = tested
        self._male, self._age = _sex_and_age(tested)
        self._samples: list[Row] = []
        self._set_names: dict[tuple[str, str, bytes], str] = {}
        scores = {score.column: score for score in tested.scores}
        performance = []
        for row in results[results["r"].notna()].to_dict("records"):
            score = scores[row["score"]]
            sample_set = self._sample_set(score, row["trait"], row["group"])
            if sample_set:
                performance.append(self._performance(score, row) | {"sample_set": sample_set})
        listed = dict.fromkeys(scores[row["score"]] for row in performance)
        training = [row for score in listed for row in self._training(score)]
        self.samples = _sheet([*training, *self._samples], SAMPLE_COLUMNS)
        self.performance = _sheet(performance, PERFORMANCE_COLUMNS)

    def _training(self, score: Score) -> Iterator[Row]:
        """The people who trained a score, if this run knows them."""
        cohort = self.tested.cohort
        if score.trait is None or score.trait not in cohort.layout.kinds:
            return
        values = cohort.phenotypes([score.trait])[:, 0]
        samples = list(self._by_ancestry(score.trait, ~np.isnan(values)).values())
        for stage in TRAINING_STAGES:
            for sample in samples:
                yield {"score_names": score.column, "study_stage": stage} | sample

    def _sample_set(self, score: Score, trait: str, group: str) -> str | None:
        """Describe the people of a result, once, and return their set's name. None if too few."""
        values = self.tested.cohort.measured([trait])[:, 0]
        people = ~np.isnan(values) & ~np.isnan(self.tested.values([score])[0])
        key = (trait, group, np.packbits(people).tobytes())
        if key not in self._set_names:
            by_ancestry = self._by_ancestry(trait, people)
            samples = [row for label, row in by_ancestry.items() if group in ("all", label)]
            if not samples:
                return None
            name = trait if group == "all" else f"{trait}_{group}"
            while name in self._set_names.values():  # other people have another of the scores
                name += f"_{score.column}"
            self._set_names[key] = name
            self._samples += [{"study_stage": TESTING, "sample_set": name} | row for row in samples]
        return self._set_names[key]

    def _by_ancestry(self, trait: str, people: np.ndarray) -> dict[str | None, dict[str, Any]]:
        """Describe the masked `people` of each ancestry. None pools those of small ones or none."""
        cohort = self.tested.cohort
        status = cohort.kind(trait).groups(self.tested.units(trait))
        groups = {label: mask & people for label, mask in self.tested.groups() if label != "all"}
        unlabelled = people & ~np.any([np.zeros_like(people), *groups.values()], axis=0)
        parts = [*groups.values(), unlabelled]
        counts = [[(part & who).sum() for part in parts] for who in (people, *status.values())]
        is_hidden = hidden_parts(*counts)[:-1]

        described: dict[str | None, dict[str, Any]] = {}
        rest = unlabelled
        pooled = []
        for (label, members), hidden in zip(groups.items(), is_hidden, strict=True):
            if hidden:
                rest = rest | members
                pooled.append(label)
            elif members.any():
                ancestry = {"broad_ancestry": _broad_ancestry(label), "ancestry_description": label}
                described[label] = self._describe(members, status) | ancestry
        if rest.any() and not any(
            has_few((rest & who).sum()) for who in (people, *status.values())
        ):
            described[None] = self._describe(rest, status) | {
                "broad_ancestry": SEVERAL_ANCESTRIES if pooled else UNKNOWN_ANCESTRY,
                "ancestry_description": ", ".join(pooled),
            }
        return described

    def _describe(self, people: np.ndarray, status: dict[str, np.ndarray]) -> dict[str, Any]:
        row: dict[str, Any] = {who: coarse((people & mask).sum()) for who, mask in status.items()}
        row["individuals"] = sum(row.values()) or coarse(people.sum())
        male = self._male[people].dropna()
        if len(male) == people.sum() and not has_few(len(male), male.sum()):
            row["percent_male"] = f"{100 * coarse(male.sum()) / coarse(len(male)):.1f}"
        if self._age is not None:
            age = self._age[people]
            row["age"] = f"mean = {age.mean():.1f}; sd = {np.nan_to_num(age.std()):.1f}"
        if is_strict():
            row["additional_information"] = f"Counts are rounded to multiples of {rounding_step()}"
        return row

    def _performance(self, score: Score, result: Row) -> dict[str, Any]:
        layout = self.tested.cohort.layout
        cells = {measure: _estimate(result, measure) for measure in (*OWN_COLUMNS, *OTHER_METRICS)}
        others = [f"{name} = {cells[key]}" for key, name in OTHER_METRICS.items() if cells[key]]
        covariates = layout.covariate_columns
        if layout.pcs:
            covariates.append(f"{len(layout.pcs)} genetic PCs")
        details = ["Effects are per SD of the score after adjustment for the covariates"]
        if cells["effect_per_sd"]:
            details.append("Beta is in the trait's own units")
        if score.trained:
            details.append(CROSS_PREDICTED)
        # A spreadsheet takes a leading hyphen for a formula. The Catalog reads a dash as a minus.
        own = {
            column: re.sub("^-", "\N{EN DASH}", cells[key]) for key, column in OWN_COLUMNS.items()
        }
        return own | {
            "score": score.column,
            "trait": result["trait"],
            "other_metrics": "; ".join(others),
            "covariates": ", ".join(covariates),
            "details": ". ".join(details) + ".",
        }


def _estimate(result: Row, measure: str) -> str:
    """`1.52 [1.40 - 1.65]`. The Catalog reads no exponent, so small numbers get more decimals."""
    value, low, high = np.array([result.get(measure + end) for end in ("", "_low", "_high")], float)
    if np.isnan(value):
        return ""
    has_interval = np.isfinite([low, high]).all()
    margin = (high - low) / 2 if has_interval else 0
    digits = max(3, 1 - math.floor(math.log10(margin))) if margin > 0 else 3
    if not has_interval:
        return f"{value:z.{digits}f}"
    return f"{value:z.{digits}f} [{low:z.{digits}f} - {high:z.{digits}f}]"


def _broad_ancestry(label: str) -> str:
    """The Catalog's category of a label of --ancestry, or nothing if the user must choose it."""
    for category, labels in BROAD_ANCESTRIES.items():
        if column_key(label) in map(column_key, (category, *labels)):
            return category
    return ""


def _sex_and_age(tested: Tested) -> tuple[pd.Series, pd.Series | None]:
    """Who is male, with NaN where that is not known, and the covariate of age, if there is one."""
    values, covariates = cohort_covariates(tested.cohort)
    male = genotyped_male(tested.cohort)
    age = None
    for covariate in covariates:
        name = column_key(covariate.name)
        if name == "sex" and "male" in covariate.codes:
            male = (values[covariate.name].round() == covariate.codes["male"]).astype(float)
        # An age that has been centred, or coded, is in no years.
        if name in map(column_key, AGE_COLUMNS) and covariate.lowest >= 0 and not covariate.codes:
            age = values[covariate.name]
    return male, age


def _sheet(rows: Sequence[Row], columns: list[str]) -> pd.DataFrame:
    """All cells are text, and those that the run cannot fill are empty."""
    return pd.DataFrame(
        [[str(row.get(name, "")) for name in columns] for row in rows], columns=columns
    )
