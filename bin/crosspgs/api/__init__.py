"""The pipeline for a notebook: the same steps and parameters, in this process."""

import weakref
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from crosspgs.api.parameters import read_parameters
from crosspgs.api.results import Results
from crosspgs.api.wiring import Run
from crosspgs.progress import shown


def cross_predict(*, threads: int = 1, progress: bool = True, **parameters: Any) -> Results:
    """Give everybody a score that their own phenotype has not touched.

    The keywords are the pipeline's parameters, of which `genotypes` and `pheno` are needed. A table
    is a path or a DataFrame, a list is a list or text with commas, and `genotypes` is a path, a
    glob, a list of paths or a pysnptools `SnpReader`. Bad input raises `InputError`.
    """
    return _run("pheno", parameters, threads, progress)


def score(*, threads: int = 1, progress: bool = True, **parameters: Any) -> Results:
    """Score `genotypes` with `weights`: scoring files, or a DataFrame. See `cross_predict`."""
    return _run("weights", parameters, threads, progress)


def _run(needed: str, parameters: dict[str, Any], threads: int, progress: bool) -> Results:
    for name in ("genotypes", needed):
        if parameters.get(name) is None:
            raise TypeError(f"missing a required keyword: {name!r}")
    checked, scratch = read_parameters(parameters), TemporaryDirectory(prefix="crosspgs-")
    try:
        run = Run(checked, Path(scratch.name), threads)
        with shown(progress):
            run.everything()
    except BaseException:
        scratch.cleanup()
        raise
    results = Results(run)
    weakref.finalize(results, scratch.cleanup)
    return results
