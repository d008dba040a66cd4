"""Saved risk models. A file of any released format version must open in every later release."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.risk.models.distribution import Distribution, Margin
from crosspgs.risk.models.factors import Factor, design
from crosspgs.risk.models.hazards import Hazards, Rates
from crosspgs.risk.models.model import AGE, ENTRY, ParBand, RiskModel, ScoreName
from crosspgs.tables.text import open_text

FORMAT = "crosspgs risk model"
FORMAT_VERSION = 2
NEW_IN_2: dict[str, Any] = {
    "score": None,
    "time_scale": AGE,
    "death_log_rr": {},
    "distribution": None,
}


def save_model(model: RiskModel, path: Path) -> None:
    baseline = [
        {
            "sex": sex,
            "ancestry": ancestry,
            "age_edges": hazards.edges.tolist(),
            "disease": hazards.disease.tolist(),
            "mortality": hazards.mortality.tolist(),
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
        "time_scale": model.time_scale,
        "death_log_rr": model.death_log_rr,
        "distribution": model.distribution and asdict(model.distribution),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(saved, indent=1, allow_nan=False, default=np.ndarray.tolist) + "\n")


def load_model(path: Path) -> RiskModel:
    try:
        with open_text(path) as stream:
            saved = json.load(stream)
        if saved["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path.name}: its format version is {saved['format_version']}, and this release "
                f"reads up to {FORMAT_VERSION}. Update crosspgs."
            )
        return _model(NEW_IN_2 | saved if saved["format_version"] == 1 else saved)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path.name}: it is not a saved risk model, or is damaged ({error!r:.100}). Use a "
            "file from a run's risk/models folder."
        ) from None


def _model(saved: dict[str, Any]) -> RiskModel:
    factors = tuple(map(_factor, saved["factors"]))
    log_rr = {term: float(value) for term, value in saved["log_rr"].items()}
    terms = design(
        factors, pd.DataFrame(columns=list({"age", *(f.column for f in factors)}), dtype=float)
    )
    if set(terms) != set(log_rr) or not np.isfinite(list(log_rr.values())).all():
        raise ValueError("log_rr does not fit the factors")
    strata = {(h["sex"], h["ancestry"]): _hazards(h) for h in saved["baseline_hazards"]}
    bands = tuple(ParBand(**band) for band in saved["one_minus_par"])
    baseline = Rates(strata, saved["ancestry_column"])
    fitted_on = tuple(map(int, saved["fitted_on"].split()))
    deaths = {term: float(value) for term, value in saved["death_log_rr"].items()}
    if saved["time_scale"] not in (AGE, ENTRY) or set(deaths) not in (set(), set(terms)):
        raise ValueError("the time scale is unknown, or death_log_rr does not fit the factors")
    return RiskModel(
        factors,
        log_rr,
        baseline,
        saved["se"],
        bands,
        fitted_on,
        saved["warning"],
        saved["distribution"] and _distribution(saved["distribution"]),
        saved["time_scale"],
        deaths,
        saved["score"] and ScoreName(**saved["score"]),
    )


def _factor(saved: dict[str, Any]) -> Factor:
    own: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in saved.items()}
    own["times"] = tuple(map(_factor, own.get("times", ())))
    return Factor(**own)


def _distribution(saved: dict[str, Any]) -> Distribution:
    margins = tuple(
        Margin(own["column"], tuple(own["values"]), tuple(own["scores"]))
        for own in saved["margins"]
    )
    width = sum(margin.width for margin in margins)
    mean = np.array(saved["mean"], float).reshape(width)
    covariance = np.array(saved["covariance"], float).reshape(width, width)
    if not np.isfinite(mean + covariance).all():
        raise ValueError("the distribution is not finite")
    return Distribution(margins, mean, covariance, saved["at_birth"])


def _hazards(saved: dict[str, Any]) -> Hazards:
    edges = np.array(saved["age_edges"], float)
    rates = np.array([saved["disease"], saved["mortality"]], float)
    if rates.shape != (2, len(edges) - 1) or not ((np.diff(edges) > 0) & (rates >= 0)).all():
        raise ValueError("the hazards do not fit the age bands")
    return Hazards(edges, *rates)
