"""Reads the YAML file that names the risk models."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import yaml

from crosspgs.errors import InputError
from crosspgs.risk import SCORE
from crosspgs.risk.inputs.saved_model import load_model
from crosspgs.risk.models.model import AGE, ENTRY, Given, Outside, Specification, ToFit
from crosspgs.tables.header import column_key, listing
from crosspgs.tables.text import composed, open_text

MAX_MODELS = 50
MAX_NAME = 80
MOST_PER_SD = 10
BESIDE_RATIO = ("one_minus_par", "score_mean", "score_sd", "rates_by_sex")
KEYS = {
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
    "log_rr": ("log_rr", "one_minus_par", "score_mean", "score_sd", "rates_by_sex", "frequencies"),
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
    """`saved` says where the files that the YAML names are; a `standardised` score is in SD."""
    if path.suffix.lower() == ".json" and '"format_version"' in _text(path):
        return {path.stem: load_model(path)}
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
        return composed(stream.read())  # as the cells of tables are


def _entries(path: Path) -> dict[object, Any]:
    try:
        entries = yaml.load(_text(path), _NoRepeats)
    except yaml.YAMLError as error:
        problem = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise InputError(f"{path.name}: it is not valid YAML: {problem:.300}") from None
    if not isinstance(entries, dict) or not 0 < len(entries) <= MAX_MODELS:
        raise InputError(
            f"{path.name}: it must name 1 to {MAX_MODELS} models, each as in "
            "'model1: {terms: [score], adjust: [age, sex]}'."
        )
    if len({str(name).lower() for name in entries}) < len(entries):
        raise InputError(f"{path.name}: two models' names differ only in letter case.")
    return entries


class _NoRepeats(yaml.SafeLoader):
    """YAML readers keep the last of two equal keys, which would lose a model silently."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = [str(key.value) for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        if len(set(keys)) < len(keys):
            raise yaml.YAMLError(f"'{max(keys, key=keys.count)}' is given twice")
        return super().construct_mapping(node, deep)


@dataclass(frozen=True)
class _Entry:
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
        kinds = [kind for kind in KEYS if isinstance(self.values, dict) and kind in self.values]
        if len(kinds) != 1:
            self.refuse(f"give exactly one of {listing(KEYS)}, as in {{terms: [score]}}.")
        if unknown := [key for key in self.values if key not in KEYS[kinds[0]]]:
            self.refuse(f"'{unknown[0]}' is none of {listing(KEYS[kinds[0]])}.")
        match kinds[0]:
            case "terms":
                return self._to_fit()
            case "log_rr":
                return self._given(self._by_term("log_rr"))
            case "hr_per_sd" | "or_per_sd" as key:
                ratio = self._number(key, self.values[key])
                if not 1 / MOST_PER_SD < ratio < MOST_PER_SD:
                    self.refuse(f"{key} is a ratio such as 1.6, not a percentage or a logarithm.")
                return self._given({SCORE: math.log(ratio)})
            case "risk_column":
                return self._outside(horizons)
        written = str(self.values["file"])
        if written not in saved:
            self.refuse(f"there is no file {written}. Paths are relative to {self.path.name}.")
        return load_model(saved[written])

    def _to_fit(self) -> ToFit:
        terms, adjust, varying, categorical = map(self._columns, KEYS["terms"][:4])
        scale = self.values.get("time_scale", AGE)
        if scale not in (AGE, ENTRY):
            self.refuse(f"time_scale is {AGE} or {ENTRY}.")
        if scale == AGE:
            self._check_terms(terms)
        splines, by_age = self._columns("splines"), self._columns("by_age")
        pairs = [
            tuple(map(self._column, pair.split("*"))) for pair in self._columns("interactions")
        ]
        if any(len(pair) != 2 or pair[0] == pair[1] for pair in pairs):
            self.refuse("write interactions as pairs of terms: [score * smoking].")
        paired = [column for pair in pairs for column in pair]
        named = {"by_study_type": varying, "splines": splines, "by_age": by_age}
        for key, columns in (named | {"interactions": tuple(paired)}).items():
            if stray := set(columns) - set(terms):
                self.refuse(f"{key} has {listing(sorted(stray))}, which is not in terms.")
        if by_age and scale == ENTRY:
            self.refuse("by_age needs age as the time scale. Use an interaction with the term age.")
        adjust = tuple(column for column in adjust if column not in (*terms, "study_type"))
        interactions = tuple((one, other) for one, other in pairs)
        return ToFit(
            terms,
            adjust,
            varying,
            self._by_sex(),
            categorical,
            splines,
            interactions,
            by_age,
            scale,
        )

    def _by_term(self, key: str) -> dict[str, float]:
        if not isinstance(self.values.get(key, {}), dict):
            self.refuse(f"write {key} as {{term: number, ...}}.")
        numbers = {}
        for term, value in self.values.get(key, {}).items():
            column, equals, level = str(term).partition("=")
            name = self._column(column) + equals + level.strip().lower()
            numbers[name] = self._number(f"{key} of {term}", value)
        return numbers

    def _frequencies(self, log_rr: dict[str, float]) -> dict[str, float]:
        shares = self._by_term("frequencies")
        for column in {name.partition("=")[0] for name in shares}:
            own, wanted = (
                {n for n in of if n.partition("=")[0] == column} for of in (shares, log_rr)
            )
            if own != wanted or column == SCORE:
                self.refuse(f"frequencies must name the categories of {column} as log_rr does.")
            if min(shares[name] for name in own) <= 0 or sum(shares[name] for name in own) >= 1:
                self.refuse(
                    f"the frequencies of {column} are shares such as 0.1, less than 1 in all."
                )
        return shares

    def _given(self, log_rr: dict[str, float]) -> Given:
        one_minus_par, mean, sd = (
            self._number(key, self.values[key]) if key in self.values else None
            for key in KEYS["log_rr"][1:4]
        )
        if self.standardised and mean is None and sd is None:
            mean, sd = 0.0, 1.0
        if SCORE in log_rr and (mean is None or sd is None or sd <= 0):
            self.refuse(
                "the score's effect is per SD, so give score_mean and a positive score_sd: 0 and "
                "1 for a z-score. Scores from --model need neither."
            )
        if one_minus_par is not None and not 0 < one_minus_par < 20:
            self.refuse("one_minus_par is a positive ratio such as 0.8, not a percentage.")
        given = Given(log_rr, one_minus_par, mean, sd, self._by_sex(), self._frequencies(log_rr))
        self._check_terms(given.terms)
        if set(given.categorical) & set(log_rr):
            self.refuse("log_rr has a column both as a number and by category.")
        return given

    def _outside(self, horizons: tuple[float, ...]) -> Outside:
        written = self.values["risk_column"]
        if not isinstance(written, dict):
            if len(horizons) > 1:
                self.refuse("name a column for each --horizon, as in {5: risk5, 10: risk10}.")
            written = {horizons[0]: written}
        columns = {self._number("a horizon", h): self._column(c) for h, c in written.items()}
        if absent := [f"{horizon:g}" for horizon in horizons if horizon not in columns]:
            self.refuse(f"risk_column has no column for --horizon {listing(absent)}.")
        return Outside({horizon: columns[horizon] for horizon in horizons})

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
