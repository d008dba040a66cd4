"""Cross-prediction as a careful PLINK user does it: the tests' oracle and the speed baseline.

For each fold: one `plink2 --glm` for all traits, `plink1.9 --clump` per trait, one
`plink2 --score` per trait into threshold bins, then split-validation in NumPy. It shares no
code with crosspgs. Its tables must list the same people in the order of the .fam.
"""

import os
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

THRESHOLDS = np.array(
    [float(f"{m}e{e}") for e in range(-20, -2) for m in (1, 5)] + [i / 100 for i in range(1, 101)]
)
FIRST_PEOPLE = slice(5000)


def plink(program: str, *words: object) -> None:
    command = [program, *map(str, words), "--threads", "1", "--memory", "4000"]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stdout[-1000:]}{done.stderr}")


def residuals(values: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    design = np.column_stack([np.ones(len(covariates)), covariates])
    return values - design @ (np.linalg.pinv(design) @ values)


def write_ids(path: str | Path, people: pd.Index) -> str | Path:
    people.to_frame().to_csv(path, sep="\t", index=False, header=False)
    return path


def run_gwas(
    prefix: Path, stem: Path, pheno: pd.DataFrame, covar: pd.DataFrame, exact: bool
) -> None:
    if not exact:
        pheno = pheno.copy()
        for trait in pheno:
            seen = pheno[trait].notna()
            pheno.loc[seen, trait] = residuals(pheno[trait][seen].values, covar[seen].values)
    pheno.to_csv(f"{stem}.pheno", sep="\t", na_rep="NA", float_format="%.9g")
    model = ["--covar", f"{prefix}.covar.tsv"] if exact else ["allow-no-covars"]
    people = "--keep", write_ids(f"{stem}.train", pheno.index), "--pheno", f"{stem}.pheno"
    glm = "--glm", "hide-covar", "omit-ref", *model
    plink("plink2", "--bfile", prefix, "--no-psam-pheno", *people, "--out", stem, *glm)


def run_clump(reference: Path, stem: str) -> pd.DataFrame:
    """Return the index variants' A1, BETA and P."""
    limits = "--clump-p1", 1, "--clump-p2", 1, "--clump-r2", 0.2, "--clump-kb", 250
    report = "--clump", f"{stem}.glm.linear", "--clump-snp-field", "ID"
    plink("plink1.9", "--bfile", reference, *report, *limits, "--out", stem)
    index = pd.read_csv(f"{stem}.clumped", sep=r"\s+", usecols=["SNP"], dtype=str)["SNP"]
    gwas = pd.read_csv(f"{stem}.glm.linear", sep="\t", dtype={"ID": str, "P": str}, index_col="ID")
    return gwas.loc[index, ["A1", "BETA", "P"]].astype({"P": float})


def run_score(prefix: Path, stem: Path, people: pd.Index, weights: pd.DataFrame) -> np.ndarray:
    """Return people x thresholds. Each variant is scored once, into its bin."""
    bins = np.searchsorted(THRESHOLDS, weights["P"])
    weights.assign(P=bins).to_csv(f"{stem}.weights", sep="\t", header=False)
    Path(f"{stem}.extract").write_text("\n".join(weights.index))
    Path(f"{stem}.ranges").write_text("".join(f"{b} {b} {b}\n" for b in np.unique(bins)))
    subset = "--keep", write_ids(f"{stem}.test", people), "--extract", f"{stem}.extract"
    score = "--score", f"{stem}.weights", 1, 2, 3, "cols=scoresums"
    ranges = "--q-score-range", f"{stem}.ranges", f"{stem}.weights", 1, 4
    frequencies = "--read-freq", stem.with_name("cohort.afreq")
    plink("plink2", "--bfile", prefix, *subset, *frequencies, *score, *ranges, "--out", stem)
    steps = np.zeros((len(people), len(THRESHOLDS)))
    for b in np.unique(bins):
        steps[:, b] = pd.read_csv(f"{stem}.{b}.sscore", sep="\t", usecols=["SCORE1_SUM"]).iloc[:, 0]
        os.remove(f"{stem}.{b}.sscore")
    return steps.cumsum(axis=1)


def split_validate(
    scores: np.ndarray, y: np.ndarray, covar: np.ndarray, half: np.ndarray
) -> np.ndarray:
    spread, final = scores.std(axis=0), np.empty(len(y))
    for own in (1, 2):
        other = (half != own) & ~np.isnan(y)
        adjusted = residuals(np.column_stack([y, scores])[other], covar[other])
        norm = np.linalg.norm(adjusted[:, 1:], axis=0)
        fit = np.full(len(norm), -np.inf)
        np.divide(adjusted[:, 0] @ adjusted[:, 1:], norm, out=fit, where=spread * norm > 0)
        best = np.argmax(fit >= fit.max() - 1e-9 * abs(fit.max()))
        final[half == own] = (scores[half == own, best] - scores[:, best].mean()) / spread[best]
    return final


def plink_loop(
    prefix: Path,
    out: Path,
    exact: bool = True,
    only_folds: int | None = None,
    ld_people: np.ndarray | slice = FIRST_PEOPLE,
    hard_call_threshold: float = 0.499,
) -> Counter:
    """Write out/scores.tsv for a simulated cohort, and return the CPU seconds of each stage.

    Unless `exact`, covariates are regressed out of the traits first, which is approximate.
    For LD, a dosage within `hard_call_threshold` of a call is that call; plink2's default is 0.1.
    """
    spent: Counter = Counter()

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        start = sum(os.times()[:4])
        yield
        spent[name] += sum(os.times()[:4]) - start

    out.mkdir(parents=True)
    with stage("once"):
        pheno, covar, folds = (
            pd.read_csv(f"{prefix}.{name}.tsv", sep="\t", dtype={"FID": str, "IID": str}).set_index(
                ["FID", "IID"]
            )
            for name in ("pheno", "covar", "folds")
        )
        plink("plink2", "--bfile", prefix, "--freq", "--nonfounders", "--out", out / "cohort")
        sample = write_ids(out / "ld.keep", pheno.index[ld_people])
        calls = "--make-bed", "--hard-call-threshold", hard_call_threshold
        plink("plink2", "--bfile", prefix, "--keep", sample, *calls, "--out", out / "ld")
    final = pheno * np.nan
    for k in sorted(folds["fold"].unique())[:only_folds]:
        stem, test = out / f"fold{k}", (folds["fold"] == k).to_numpy()
        with stage("gwas"):
            run_gwas(prefix, stem, pheno[~test], covar[~test], exact)
        for trait in pheno:
            with stage("clump"):
                weights = run_clump(out / "ld", f"{stem}.{trait}")
            with stage("score"):
                scores = run_score(prefix, stem, pheno.index[test], weights)
            with stage("validate"):
                known = pheno[trait].values[test], covar.values[test], folds["half"].values[test]
                final.loc[test, trait] = split_validate(scores, *known)
    final.to_csv(out / "scores.tsv", sep="\t", na_rep="NA", float_format="%.6g")
    return spent
