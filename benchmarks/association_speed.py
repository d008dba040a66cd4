"""The CPU time of --association's own steps, beside plink2's GWAS of the same traits.

The scores are trained on a few variants, and all are then tested through --test_genotypes. The cost
per genotype is the difference between two sizes of file, so it leaves out the null models.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from bed_reader import open_bed

from crosspgs import Design, store
from crosspgs.graph.jobs import File
from crosspgs.validation.score_parts import ScoreParts
from genotype_files import blurred, lists_of_bed, write_bgen, write_pgen
from measure import ROOT, first_variants, simulated
from preparing import new_run

TRAITS = 32
PLANNING = ["INDEX_TEST_BGEN", "LIST_TEST_VARIANTS", "PLAN_ASSOCIATION"]


def write_traits(prefix: Path) -> dict[str, Path]:
    """Traits that depend a little on the covariates. Diseases have a prevalence of 1% to 10%."""
    rng = np.random.default_rng(1)
    covariates = pd.read_csv(f"{prefix}.covar.tsv", sep="\t", index_col=["FID", "IID"])
    values = rng.standard_normal((len(covariates), TRAITS)) + 0.3 * covariates[["sex"]].to_numpy()
    limits = np.quantile(values, 1 - np.geomspace(0.01, 0.1, TRAITS))
    tables = {
        "quantitative": values,
        "10% unmeasured": np.where(rng.random(values.shape) < 0.1, np.nan, values),
        "diseases": 1 + (values > limits),
    }
    paths = {}
    for number, (name, table) in enumerate(tables.items()):
        paths[name] = Path(f"{prefix}.speed{number}.tsv")
        table = pd.DataFrame(table, covariates.index).add_prefix("T")
        if not paths[name].exists():
            table.to_csv(paths[name], sep="\t", na_rep="NA", float_format="%.4g")
    return paths


def write_dosages(prefix: Path, variants: int) -> dict[str, Path]:
    people, sites = lists_of_bed(Path(f"{prefix}.bed"))
    paths = {suffix: Path(f"{prefix}.dosages{variants}{suffix}") for suffix in (".pgen", ".bgen")}
    if not paths[".bgen"].exists():
        with open_bed(f"{prefix}.bed", num_threads=1) as bed:
            calls = np.nan_to_num(bed.read(np.s_[:, :variants]).T)
        dosages = blurred(np.random.default_rng(1), calls, noise=0.1)
        write_pgen(paths[".pgen"], people, sites[:variants], dosages)
        write_bgen(paths[".bgen"], people, sites[:variants], dosages)
    return paths


class Timer:
    """Prepares a cohort once, and times the association's steps on any file.

    A score's accuracy does not change the time, so a random one stands in for the training.
    """

    def __init__(self, prefix: Path, pheno: Path) -> None:
        self.folder = prefix.parent / "association_runs"
        self.folder.mkdir(exist_ok=True)
        self.options = {
            "beds": [f"{first_variants(prefix, 200)}.bed"],
            "pheno": pheno,
            "covar": f"{prefix}.covar.tsv",
            "relatives": "ignore",
            "pc_count": 0,
            "transform": "none",
            "association": True,
        }
        prepared = new_run(self.folder, **self.options).survey()
        kinds = "roster", "cohort", "final_cohort"
        self.files = [file for file in prepared.workspace.files if file.kind in kinds]
        people = len(pd.read_csv(prepared.folder / "folds.tsv"))
        for trait in range(TRAITS):
            score = np.random.default_rng(trait).standard_normal((1, people), np.float32)
            store.save(
                path := prepared.folder / f"{trait}.best", ScoreParts(f"T{trait}", ["2"], score)
            )
            self.files.append(File("association_parts", {"trait": [trait]}, path))

    def seconds(self, genotypes: Path | str) -> np.ndarray:
        """Of testing the file, and of writing the results."""
        run = new_run(self.folder, **self.options, test_genotypes=genotypes)
        run.workspace.files += self.files
        run.only(*PLANNING)
        times = [time.process_time()]
        for step in ("ASSOCIATE_TEST_FILE", "WRITE_ASSOCIATION"):
            run.only(step)
            times.append(time.process_time())
        return np.diff(times)


def without_missing_calls(prefix: Path) -> Path:
    """plink2 is quickest if every variant has the same people."""
    command = f"plink1.9 --bfile {prefix} --fill-missing-a2 --make-bed --out {prefix}_complete"
    if not Path(f"{prefix}_complete.bed").exists():
        subprocess.run(command.split(), check=True, capture_output=True)
    return Path(f"{prefix}_complete")


def plink_seconds(prefix: Path, pheno: Path, options: str) -> float:
    command = f"plink2 --bfile {prefix} --pheno {pheno} --threads 1 --out {prefix}.plink {options}"
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command.split(), check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT / "work/benchmark")
    parser.add_argument("--people", type=int, default=100_000)
    parser.add_argument("--variants", type=int, default=16_000)
    parser.add_argument("--only", help="crosspgs, plink2, or the name of one of its ways")
    options = parser.parse_args()
    design = Design(people=options.people, variants=options.variants, chromosomes=1, missing=0.005)
    prefix = simulated(design, options.folder / f"association_{options.people}_{options.variants}")
    traits = write_traits(prefix)

    def report(what: str, few: np.ndarray | float, many: np.ndarray | float, between: int) -> None:
        nanoseconds = 1e9 * (np.array(many) - few) / (between * options.people)
        print(f"{what}: {np.round(nanoseconds, 2)} ns a genotype; {np.round(many, 1)} s in all")

    if options.only in (None, "crosspgs"):
        print("crosspgs: [testing, writing]")
        for name, pheno in traits.items():
            timer, short = Timer(prefix, pheno), f"{first_variants(prefix, 200)}.bed"
            timer.seconds(short)  # loads the kernels
            few = timer.seconds(short)
            report(f"{name}, .bed", few, timer.seconds(f"{prefix}.bed"), options.variants - 200)
            for suffix, path in write_dosages(prefix, 1000).items():
                if name != "10% unmeasured":
                    report(f"{name}, {suffix}", few, timer.seconds(path), 1000 - 200)
        print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")

    adjusted = f"--covar {prefix}.covar.tsv --glm hide-covar"
    positions = pd.read_csv(f"{prefix}.bim", sep="\t", header=None)[3].to_numpy()
    complete = without_missing_calls(first_variants(prefix, 4000))
    ways = {
        "covariates": (prefix, "quantitative", adjusted, 200),
        "no covariates": (prefix, "quantitative", "--glm allow-no-covars", 2000),
        "no covariates or missing calls": (complete, "quantitative", "--glm allow-no-covars", 4000),
        "diseases": (prefix, "diseases", f"{adjusted} cc-residualize", 40),
    }
    for name, (files, kind, way, variants) in ways.items():
        if options.only in (None, "plink2", name):
            few, many = (
                plink_seconds(files, traits[kind], f"{way} --to-bp {bp} --chr 1")
                for bp in positions[[variants // 10 - 1, variants - 1]]
            )
            report(f"plink2, {name}", few, many, variants - variants // 10)


if __name__ == "__main__":
    main()
