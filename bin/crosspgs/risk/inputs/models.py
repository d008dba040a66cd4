"""Reads the YAML file that names the risk models."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from crosspgs.errors import InputError
from crosspgs.risk import SCORE
from crosspgs.risk.inputs.ratios import read_ratios
from crosspgs.risk.inputs.saved_model import load_risk_model
from crosspgs.risk.models.factors import RatioGroup
from crosspgs.risk.models.model import AGE, ENTRY, ExternalRisk, Published, Specification, ToFit
from crosspgs.tables.header import column_key, listing
from crosspgs.tables.text import open_text
from crosspgs.tables.yaml_file import read_yaml

MAX_MODELS = 50  # every pair is compared, so the work grows with the square
MAX_NAME = 80  # characters, since a model's name becomes that of a file
BESIDE_RATIO = ("se", "one_minus_par", "score_mean", "score_sd", "rates_by_sex")
# The key that marks each kind of model, and all keys that this kind may have.
MODEL_KEYS = {
    "terms": (
        "terms",
        "adjust",
        "by_study_type",
        "categorical",
        "rates_by_sex",
        "splines",
        "interactions",
        "by_age",
        "time_scale",
    ),
    "log_rr": ("log_rr", *BESIDE_RATIO, "frequencies"),
    "hr_per_sd": ("hr_per_sd", *BESIDE_RATIO),
    "or_per_sd": ("or_per_sd", *BESIDE_RATIO),
    "risk_column": ("risk_column",),
    "file": ("file",),
}
# Columns with a meaning of their own, most of which would put the outcome into the model.
RESERVED = {"iid", "fid", "time", "status", "case", "prevalent", "screen_time"}
RESERVED |= {"screened", "cohort_study", "fold"}


def read_models(
    path: Path, horizons: tuple[float, ...], saved: Mapping[str, Path], standardised: bool
) -> dict[str, Specification]:
    """Return the models of a YAML file by name, or the one model of a saved JSON file.

    `saved` says where the files that the YAML names are. A `standardised` score is in SD.
    """
    if path.suffix.lower() == ".json" and '"format_version"' in _text(path):
        return {path.stem: load_risk_model(path)}
    return {
        str(name): _Entry(path, str(name), entry, standardised).specification(horizons, saved)
        for name, entry in _entries(path).items()
    }


def saved_files(path: Path) -> list[str]:
    """The saved models that the YAML names, as written."""
    entries = [entry for entry in _entries(path).values() if isinstance(entry, dict)]
    return list(dict.fromkeys(str(entry["file"]) for entry in entries if "file" in entry))


def _text(path: Path) -> str:
    with open_text(path) as stream:
        return stream.read()


def _entries(path: Path) -> dict[object, Any]:
    entries = read_yaml(path)
    if not isinstance(entries, dict) or not 0 < len(entries) <= MAX_MODELS:
        raise InputError(
            f"{path.name}: it must name 1 to {MAX_MODELS} models, each as in "
            "'model1: {terms: [score], adjust: [age, sex]}'."
        )
    if len({str(name).lower() for name in entries}) < len(entries):
        raise InputError(f"{path.name}: two models' names differ only in letter case.")
    return entries


def _implied_reference(categories: set[str]) -> str | None:
    """Return the reference that goes without saying beside `categories`, if there is one."""
    if categories <= {"ever", "former", "previous", "current"}:
        return "never"
    opposites = {"yes": "no", "true": "false", "1": "0", "male": "female", "female": "male"}
    return opposites.get(min(categories)) if len(categories) == 1 else None


@dataclass(frozen=True)
class _Entry:
    """One model of the YAML file, as the user wrote it."""

    path: Path
    name: str
    values: Any
    standardised: bool

    def refuse(self, problem: str) -> NoReturn:
        raise InputError(f"{self.path.name}, model '{self.name}': {problem}")

    def specification(
        self, horizons: tuple[float, ...], saved: Mapping[str, Path]
    ) -> Specification:
        if not 0 < len(self.name) <= MAX_NAME:
            self.refuse(f"a name has 1 to {MAX_NAME} characters.")
        keys = list(self.values) if isinstance(self.values, dict) else []
        kinds = [kind for kind in MODEL_KEYS if kind in keys]
        if len(kinds) != 1:
            self.refuse(f"give exactly one of {listing(MODEL_KEYS)}, as in {{terms: [score]}}.")
        allowed = MODEL_KEYS[kinds[0]]
        if unknown := [key for key in keys if key not in allowed]:
            self.refuse(f"'{unknown[0]}' is none of {listing(allowed)}.")
        match kinds[0]:
            case "terms":
                return self._to_fit()
            case "log_rr":
                return self._published(self._by_term("log_rr"), self._by_term("se"))
            case "hr_per_sd" | "or_per_sd" as key:
                ratios = read_ratios(key, self.values[key], self.values.get("se"), self.refuse)
                return self._published(*ratios)
            case "risk_column":
                return self._external_risk(horizons)
        written = str(self.values["file"])
        if written not in saved:
            self.refuse(f"there is no file {written}. Paths are relative to {self.path.name}.")
        return load_risk_model(saved[written])

    def _to_fit(self) -> ToFit:
        terms = self._columns("terms")
        adjust = self._columns("adjust")
        by_study_type = self._columns("by_study_type")
        categorical = self._columns("categorical")
        time_scale = self.values.get("time_scale", AGE)
        if time_scale not in (AGE, ENTRY):
            self.refuse(f"time_scale is {AGE} or {ENTRY}.")
        if time_scale == AGE:
            self._check_terms(terms)
        splines = self._columns("splines")
        by_age = self._columns("by_age")
        interactions = self._interactions()
        for key, columns in {
            "by_study_type": by_study_type,
            "splines": splines,
            "by_age": by_age,
            "interactions": tuple(column for pair in interactions for column in pair),
        }.items():
            if stray := set(columns) - set(terms):
                self.refuse(f"{key} has {listing(sorted(stray))}, which is not in terms.")
        if by_age and time_scale == ENTRY:
            self.refuse("by_age needs age as the time scale. Use an interaction with the term age.")
        return ToFit(
            terms=terms,
            adjust=tuple(column for column in adjust if column not in (*terms, "study_type")),
            by_study_type=by_study_type,
            rates_by_sex=self._by_sex(),
            categorical=categorical,
            splines=splines,
            interactions=interactions,
            by_age=by_age,
            time_scale=time_scale,
        )

    def _interactions(self) -> tuple[tuple[str, str], ...]:
        pairs = []
        for product in self._columns("interactions"):
            columns = [self._column(name) for name in product.split("*")]
            if len(columns) != 2 or columns[0] == columns[1]:
                self.refuse("write interactions as pairs of terms: [score * smoking].")
            pairs.append((columns[0], columns[1]))
        return tuple(pairs)

    def _by_term(self, key: str) -> dict[str, float]:
        if not isinstance(self.values.get(key, {}), dict):
            self.refuse(f"write {key} as {{term: number, ...}}.")
        numbers = {}
        for term, value in self.values.get(key, {}).items():
            column, equals, level = str(term).partition("=")
            name = self._column(column) + equals + level.strip().lower()
            numbers[name] = self._number(f"{key} of {term}", value)
        return numbers

    def _references(self, log_rr: dict[str, float]) -> dict[str, str]:
        """Return the reference of each column that `log_rr` gives by category."""
        effects: dict[str, dict[str, float]] = {}
        for term, effect in log_rr.items():
            column, equals, category = term.partition("=")
            if equals:
                effects.setdefault(column, {})[category] = effect
        frequencies = self._by_term("frequencies")
        references = {}
        for column, by_category in effects.items():
            if column in log_rr:
                self.refuse("log_rr has a column both as a number and by category.")
            zeros = [category for category, effect in by_category.items() if effect == 0]
            # Only the reference can do without a frequency, so such a category goes first.
            zeros.sort(key=lambda category: f"{column}={category}" in frequencies)
            implied = _implied_reference(set(by_category))
            reference = zeros[0] if zeros and len(by_category) > 1 else implied
            if reference is None:
                self.refuse(
                    f"log_rr must list every category of {column}, and the reference with 0. Add "
                    f"it as your tables spell it: {{{column}=<that category>: 0, ...}}."
                )
            references[column] = reference
        return references

    def _frequencies(
        self, log_rr: dict[str, float], references: dict[str, str]
    ) -> dict[str, float]:
        """Return the shares by the names in `log_rr`. Each reference has the rest."""
        frequencies = self._by_term("frequencies")
        for column, reference in references.items():
            if f"{column}={reference}" in frequencies:
                terms = [term for term in frequencies if term.partition("=")[0] == column]
                total = sum(frequencies[term] for term in terms)
                if abs(total - 1) > 0.005 * len(terms):  # each may be rounded to a percent
                    self.refuse(f"with its reference, the frequencies of {column} must sum to 1.")
                del frequencies[f"{column}={reference}"]
        for column in dict.fromkeys(term.partition("=")[0] for term in frequencies):
            with_frequency = {term for term in frequencies if term.partition("=")[0] == column}
            with_effect = {term for term in log_rr if term.partition("=")[0] == column}
            if with_frequency != with_effect or column == SCORE:
                self.refuse(f"frequencies must name the categories of {column} as log_rr does.")
            shares = [frequencies[term] for term in with_frequency]
            if min(shares) <= 0 or sum(shares) >= 1:
                self.refuse(
                    f"the frequencies of {column} are shares such as 0.1, less than 1 in all."
                )
        return frequencies

    def _optional_number(self, key: str) -> float | None:
        return self._number(key, self.values[key]) if key in self.values else None

    def _published(
        self, log_rr: dict[str, float], se: dict[str, float], groups: tuple[RatioGroup, ...] = ()
    ) -> Published:
        one_minus_par = self._optional_number("one_minus_par")
        mean = self._optional_number("score_mean")
        sd = self._optional_number("score_sd")
        if self.standardised and mean is None and sd is None:
            mean, sd = 0.0, 1.0
        if (SCORE in log_rr or groups) and (mean is None or sd is None or sd <= 0):
            self.refuse(
                "the score's effect is per SD, so give score_mean and a positive score_sd: 0 and "
                "1 for a z-score. Scores from --model need neither."
            )
        if one_minus_par is not None and not 0 < one_minus_par < 20:
            self.refuse("one_minus_par is a positive ratio such as 0.8, not a percentage.")
        if one_minus_par is not None and groups:
            self.refuse("one one_minus_par cannot serve several ratios. Leave it out.")
        references = self._references(log_rr)
        reference_terms = [f"{column}={category}" for column, category in references.items()]
        log_rr = {term: effect for term, effect in log_rr.items() if term not in reference_terms}
        frequencies = self._frequencies(log_rr, references)
        se = {term: error for term, error in se.items() if term not in reference_terms}
        if se and (se.keys() != log_rr.keys() or min(se.values()) < 0):
            self.refuse(
                f"se must give the standard error of each of {listing(log_rr)}, and of nothing "
                "else. Write 0 for one that you take as exact."
            )
        published = Published(
            log_rr, one_minus_par, mean, sd, self._by_sex(), frequencies, references, se, groups
        )
        self._check_terms(published.terms)
        return published

    def _external_risk(self, horizons: tuple[float, ...]) -> ExternalRisk:
        written = self.values["risk_column"]
        if not isinstance(written, dict):
            if len(horizons) > 1:
                self.refuse("name a column for each --horizon, as in {5: risk5, 10: risk10}.")
            written = {horizons[0]: written}
        columns = {
            self._number("a horizon", horizon): self._column(name)
            for horizon, name in written.items()
        }
        if absent := [f"{horizon:g}" for horizon in horizons if horizon not in columns]:
            self.refuse(f"risk_column has no column for --horizon {listing(absent)}.")
        return ExternalRisk({horizon: columns[horizon] for horizon in horizons})

    def _check_terms(self, terms: tuple[str, ...]) -> None:
        if "age" in terms:
            self.refuse(
                "age acts through the baseline hazard, and as a term it would count twice. "
                "A fitted model takes it under adjust, or as a term with time_scale: entry."
            )

    def _columns(self, key: str) -> tuple[str, ...]:
        written = self.values.get(key) or []
        names = written.split(",") if isinstance(written, str) else written
        if not isinstance(names, list):
            self.refuse(f"write {key} as a list of columns: [a, b].")
        return tuple(dict.fromkeys(map(self._column, names)))

    def _column(self, name: Any) -> str:
        if isinstance(name, list | dict):
            self.refuse("a column's name is plain text.")
        key = column_key(str(name))
        if key in RESERVED:
            self.refuse(f"'{name}' has a meaning of its own and cannot be part of a model.")
        return key if key in ("age", "sex", SCORE) else str(name).strip()

    def _number(self, what: str, value: Any) -> float:
        try:
            number = float(value)  # YAML reads 1e-3 as text
        except (TypeError, ValueError):
            number = math.nan
        if isinstance(value, bool) or not math.isfinite(number):
            self.refuse(f"{what} must be a number.")
        return number

    def _by_sex(self) -> bool:
        by_sex = self.values.get("rates_by_sex", True)
        if not isinstance(by_sex, bool):
            self.refuse("rates_by_sex must be true or false.")
        return by_sex
