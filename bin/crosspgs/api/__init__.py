"""The pipeline for a notebook: the same steps and parameters, in this process."""

import weakref
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from crosspgs.api.readers import lacks_alleles
from crosspgs.api.results import LAST_STEP, Results
from crosspgs.api.run import Run
from crosspgs.errors import InputError
from crosspgs.model.saved import Model
from crosspgs.progress import shown


def cross_predict(*, threads: int = 1, progress: bool = True, **parameters: Any) -> Results:
    """Give everybody a score that their own phenotype has not touched.

    The keywords are the pipeline's parameters, of which `genotypes` and `pheno` or `followup` are
    needed. A table is a path or a DataFrame, a list is a list or text with commas, and `genotypes`
    is a path, a glob, a list of paths or a pysnptools `SnpReader`. Bad input raises `InputError`.
    """
    needed = ["genotypes", _phenotypes(parameters, "followup", "records")]
    return _run(needed, parameters, threads, progress)


def score(*, threads: int = 1, progress: bool = True, **parameters: Any) -> Results:
    """Score `genotypes` with `weights` or a `model`. See `cross_predict`.

    `weights` are scoring files or a DataFrame. `model` is the folder model/ of an earlier run or,
    to score many times, what `load_model` made of it.
    """
    needed = ["genotypes", "model" if parameters.get("model") else "weights"]
    return _run(needed, parameters, threads, progress)


def evaluate(*, threads: int = 1, progress: bool = True, **parameters: Any) -> Results:
    """Test scores against `pheno`, and train nothing. See `cross_predict`.

    The scores are a table in `scores`, or those that `weights` or a `model` give the `genotypes`.
    """
    given = [name for name in ("weights", "model") if parameters.get(name) is not None]
    needed = ["genotypes" if given else "scores", _phenotypes(parameters, "records")]
    return _run(needed, {"methods": "none"} | parameters, threads, progress)


def find_endpoints(*, threads: int = 1, progress: bool = True, **parameters: Any) -> Results:
    """List the cases of `endpoints` in the health `records`. See `cross_predict`."""
    return _run(["records", "endpoints"], parameters, threads, progress)


def predict_risk(*, threads: int = 1, progress: bool = True, **parameters: Any) -> Results:
    """Give `people` absolute risks, or validate them in a `followup`. See `cross_predict`.

    The models are those of `model`, which scores `genotypes`, or `risk_models`: a saved model, a
    YAML file, or a dict of the same form. The tables of risk/ are attributes, as `predictions` is.
    """
    needed = ["people" if parameters.get("followup") is None else "followup"]
    return _run(needed, parameters, threads, progress)


def _phenotypes(parameters: dict[str, Any], *others: str) -> str:
    """The keyword that holds the phenotypes: any of the `others` that is given, else `pheno`."""
    return next((name for name in others if parameters.get(name) is not None), "pheno")


def _run(needed: list[str], parameters: dict[str, Any], threads: int, progress: bool) -> Results:
    for name in needed:
        if parameters.get(name) is None:
            raise TypeError(f"missing a required keyword: {name!r}")
    if not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads cannot be {threads!r}. It takes a whole number from 1.")
    for name in ("weights", "sumstats"):
        if parameters.get(name) is not None and lacks_alleles(parameters.get("genotypes")):
            raise InputError(
                f"{name} cannot be matched to a reader that has no alleles. Give `genotypes` "
                "as files, or as a Bed or a subset of one, without calling .read() on it."
            )
    model = parameters.get("model")
    loaded_model = model if isinstance(model, Model) else None
    scratch = TemporaryDirectory(prefix="crosspgs-")
    try:
        run = Run(parameters, Path(scratch.name), threads=threads, loaded_model=loaded_model)
        with shown(progress):
            run.proceed(without=[LAST_STEP])
    except BaseException:
        scratch.cleanup()
        raise
    results = Results(run)
    weakref.finalize(results, scratch.cleanup)
    return results
