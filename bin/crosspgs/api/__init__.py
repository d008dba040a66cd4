"""The pipeline for a notebook: the same steps and parameters, in this process."""

import weakref
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from crosspgs.api.inputs import with_categories
from crosspgs.api.parameters import read_parameters
from crosspgs.api.readers import lacks_alleles
from crosspgs.api.results import Results
from crosspgs.api.wiring import Run
from crosspgs.errors import InputError
from crosspgs.progress import shown


def cross_predict(*, threads: int = 1, progress: bool = True, **parameters: Any) -> Results:
    """Give everybody a score that their own phenotype has not touched.

    The keywords are the pipeline's parameters, of which `genotypes` and `pheno` or `followup` are
    needed. A table is a path or a DataFrame, a list is a list or text with commas, and `genotypes`
    is a path, a glob, a list of paths or a pysnptools `SnpReader`. Bad input raises `InputError`.
    """
    needed = ["genotypes", "pheno" if parameters.get("followup") is None else "followup"]
    return _run(needed, parameters, threads, progress)


def score(*, threads: int = 1, progress: bool = True, **parameters: Any) -> Results:
    """Score `genotypes` with `weights` or a `model`. See `cross_predict`.

    `weights` are scoring files or a DataFrame. `model` is the folder model/ of an earlier run or,
    to score many times, what `load_model` made of it.
    """
    needed = ["genotypes", "model" if parameters.get("model") else "weights"]
    return _run(needed, parameters, threads, progress)


def predict_risk(*, threads: int = 1, progress: bool = True, **parameters: Any) -> Results:
    """Give `people` absolute risks, or validate them in a `followup`. See `cross_predict`.

    The models are those of `model`, which scores `genotypes`, or `risk_models`: a saved model, a
    YAML file, or a dict of the same form. The tables of risk/ are attributes, as `predictions` is.
    """
    needed = ["people" if parameters.get("followup") is None else "followup"]
    return _run(needed, parameters, threads, progress)


def _run(needed: list[str], parameters: dict[str, Any], threads: int, progress: bool) -> Results:
    for name in needed:
        if parameters.get(name) is None:
            raise TypeError(f"missing a required keyword: {name!r}")
    if not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads cannot be {threads!r}. It takes a whole number from 1.")
    checked = read_parameters(parameters)
    checked["categorical"] = with_categories(checked)
    for name in ("weights", "sumstats"):
        if checked[name] is not None and lacks_alleles(checked["genotypes"]):
            raise InputError(
                f"{name} cannot be matched to a reader that has no alleles. Give `genotypes` "
                "as files, or as a Bed or a subset of one, without calling .read() on it."
            )
    scratch = TemporaryDirectory(prefix="crosspgs-")
    try:
        if isinstance(checked["risk_models"], Mapping):
            from crosspgs.api.risk import write_models

            checked["risk_models"] = write_models(checked["risk_models"], Path(scratch.name))
        run = Run(checked, Path(scratch.name), threads)
        with shown(progress):
            run.everything()
    except BaseException:
        scratch.cleanup()
        raise
    results = Results(run)
    weakref.finalize(results, scratch.cleanup)
    return results
