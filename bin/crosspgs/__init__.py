"""Polygenic scores built inside a biobank without overfitting, and their absolute risks."""

from importlib import import_module
from typing import Any

# Loaded on first use: every task imports this package, and most need none of these.
_API = {
    "InputError": "crosspgs.errors",
    "cross_predict": "crosspgs.api",
    "score": "crosspgs.api",
    "evaluate": "crosspgs.api",
    "find_endpoints": "crosspgs.api",
    "predict_risk": "crosspgs.api",
    "load_model": "crosspgs.model.saved",
    "Design": "crosspgs.simulation.design",
    "simulate_cohort": "crosspgs.simulation.cohort",
    "write_cohort": "crosspgs.simulation.cohort",
    "Biobank": "crosspgs.simulation.biobank.design",
    "simulate_biobank": "crosspgs.simulation.biobank.cohort",
    "write_biobank": "crosspgs.simulation.biobank.cohort",
    "expected_observed": "crosspgs.api.risk",
}
__all__ = list(_API)


def __getattr__(name: str) -> Any:
    if name not in _API:
        raise AttributeError(f"module 'crosspgs' has no attribute {name!r}")
    return getattr(import_module(_API[name]), name)
