"""Saved risk models. A file of any released format version must open in every later release."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.family.term import FamilyScale
from crosspgs.risk.models.distribution import Distribution, Margin
from crosspgs.risk.models.factors import Factor, design
from crosspgs.risk.models.hazards import Hazards, Rates
from crosspgs.risk.models.model import (
    Correlation,
    ParBand,
    Rescaling,
    RiskModel,
    ScoreIdentity,
    Validated,
)
from crosspgs.tables.text import composed, open_text

FORMAT = "crosspgs risk model"
FORMAT_VERSION = 4


class _Stratum(msgspec.Struct):
    sex: str
    ancestry: str
    age_edges: list[float]
    disease: list[float]
    mortality: list[float]
    errors: list[list[float]] | None = None  # since version 4


class _Margin(msgspec.Struct):
    column: str
    values: tuple[Any, ...]  # categories or numbers
    scores: tuple[float, ...]


class _Distribution(msgspec.Struct):
    margins: list[_Margin]
    mean: list[float]
    covariance: list[list[float]]
    at_birth: bool


class _File(msgspec.Struct):
    """What a later version added has a default, which is what the earlier ones meant."""

    warning: str
    factors: tuple[Factor, ...]
    log_rr: dict[str, float]
    se: dict[str, float]
    one_minus_par: tuple[ParBand, ...]
    ancestry_column: str | None
    baseline_hazards: list[_Stratum]
    fitted_on: str
    # Version 2:
    score: ScoreIdentity | None = None
    time_scale: Literal["age", "entry"] = "age"
    death_log_rr: dict[str, float] = {}
    distribution: _Distribution | None = None
    # Version 3, with the score's `signature`:
    rescaling: Rescaling | None = None
    # Version 4, with the errors of the hazards and of 1 - PAR, and the score's `groups`:
    correlation: Correlation | None = None
    validated: Validated | None = None
    disease: str | None = None
    family: FamilyScale | None = None


def save_risk_model(model: RiskModel, path: Path) -> None:
    """Write `model` as JSON, in the current format version."""
    baseline = [
        {
            "sex": sex,
            "ancestry": ancestry,
            "age_edges": hazards.edges.tolist(),
            "disease": hazards.disease.tolist(),
            "mortality": hazards.mortality.tolist(),
            "errors": hazards.errors,
        }
        for (sex, ancestry), hazards in model.baseline.strata.items()
    ]
    saved = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "warning": model.warning,
        "factors": [asdict(factor) for factor in model.factors],
        "log_rr": model.log_rr,
        "se": model.se,
        "one_minus_par": [asdict(band) for band in model.one_minus_par],
        "ancestry_column": model.baseline.ancestry,
        "baseline_hazards": baseline,
        "fitted_on": " ".join(map(str, model.fitted_on)),
        "score": model.score and asdict(model.score),
        "rescaling": model.rescaling and asdict(model.rescaling),
        "time_scale": model.time_scale,
        "death_log_rr": model.death_log_rr,
        "distribution": model.distribution and asdict(model.distribution),
        "correlation": model.correlation,
        "validated": model.validated and asdict(model.validated),
        "disease": model.disease,
        "family": model.family and asdict(model.family),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(saved, indent=1, allow_nan=False, default=np.ndarray.tolist) + "\n")


def load_risk_model(path: Path) -> RiskModel:
    """Read a saved model of any released format version, and refuse a damaged one."""
    try:
        with open_text(path) as stream:
            saved = json.load(stream)
        # Older files may spell a category's accents otherwise than tables are now read.
        saved = json.loads(composed(json.dumps(saved, ensure_ascii=False)))
        if saved["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path.name}: its format version is {saved['format_version']}, and this release "
                f"reads up to {FORMAT_VERSION}. Update crosspgs."
            )
        return _model(msgspec.convert(saved, _File))
    except (ValueError, KeyError, TypeError, msgspec.ValidationError) as error:
        raise InputError(
            f"{path.name}: it is not a saved risk model, or is damaged ({error!r:.100}). Use a "
            "file from a run's risk/models folder."
        ) from None


def _model(saved: _File) -> RiskModel:
    columns = list({"age", "sex", *(factor.column for factor in saved.factors)})
    terms = set(design(saved.factors, pd.DataFrame(columns=columns, dtype=float)))
    if set(saved.log_rr) != terms or not np.isfinite(list(saved.log_rr.values())).all():
        raise ValueError("log_rr does not fit the factors")
    if set(saved.death_log_rr) not in (set(), terms):
        raise ValueError("death_log_rr does not fit the factors")
    if saved.correlation is not None:
        is_square = [len(row) for row in saved.correlation] == [len(terms)] * len(terms)
        numbers = [*saved.se.values(), *np.ravel(saved.correlation)]
        if set(saved.se) != terms or not (is_square and np.isfinite(numbers).all()):
            raise ValueError("the errors do not fit the factors")
    strata = {(item.sex, item.ancestry): _hazards(item) for item in saved.baseline_hazards}
    return RiskModel(
        factors=saved.factors,
        log_rr=saved.log_rr,
        baseline=Rates(strata, saved.ancestry_column),
        se=saved.se,
        one_minus_par=saved.one_minus_par,
        fitted_on=tuple(map(int, saved.fitted_on.split())),
        warning=saved.warning,
        distribution=_distribution(saved.distribution) if saved.distribution else None,
        time_scale=saved.time_scale,
        death_log_rr=saved.death_log_rr,
        score=saved.score,
        rescaling=saved.rescaling,
        correlation=saved.correlation,
        validated=saved.validated,
        disease=saved.disease,
        family=saved.family,
    )


def _distribution(saved: _Distribution) -> Distribution:
    margins = tuple(Margin(item.column, item.values, item.scores) for item in saved.margins)
    width = sum(margin.width for margin in margins)
    mean = np.array(saved.mean).reshape(width)
    covariance = np.array(saved.covariance).reshape(width, width)
    if not np.isfinite(mean + covariance).all():
        raise ValueError("the distribution is not finite")
    return Distribution(margins, mean, covariance, saved.at_birth)


def _hazards(saved: _Stratum) -> Hazards:
    edges = np.array(saved.age_edges)
    rates = np.array([saved.disease, saved.mortality])
    if rates.shape != (2, len(edges) - 1) or not ((np.diff(edges) > 0) & (rates >= 0)).all():
        raise ValueError("the hazards do not fit the age bands")
    errors = None if saved.errors is None else np.array(saved.errors).reshape(len(edges) - 1, -1)
    if errors is not None and not np.isfinite(errors).all():
        raise ValueError("the hazards' errors are not finite")
    return Hazards(edges, rates[0], rates[1], errors)
