"""Reads a genotype file once for what needs no phenotype: frequencies and samples."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.io.cohort import Cohort
from crosspgs.io.external import save_overlap_sample
from crosspgs.io.genotypes import Bed
from crosspgs.prediction.overlap_sample import choose_people, choose_windows
from crosspgs.prediction.survey import frequencies, sample_rows, survey
from crosspgs.task import Settings

ROUNDING = 1e-12  # a variant that stands exactly on a limit passes


def survey_file(
    settings: Settings,
    cohort: Path,
    bed: Path,
    file: int,
    ld_people: Path,
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write the file's variant statistics, its LD sample and, if asked, its overlap sample."""
    prepared = Cohort(cohort)
    genotypes = Bed(bed, prepared, file)
    counts, sample = survey(genotypes, np.load(ld_people), threads)
    found = frequencies(counts)
    mean = np.nan_to_num(found.mean)
    statistics = pd.DataFrame({"mean": mean, "sd": np.nan_to_num(found.sd)}, genotypes.variants)
    statistics["often_missing"] = found.missing > settings["max_missing"] + ROUNDING
    rare = np.minimum(mean, 2 - mean) / 2 < settings["maf"] - ROUNDING
    statistics["rare"] = rare & ~statistics["often_missing"]
    statistics["usable"] = ~statistics["often_missing"] & ~rare
    statistics.to_parquet(out / f"statistics_{file}.parquet")
    np.save(out / f"sample_{file}.npy", sample.rows)

    if settings["external"]:
        chromosomes = prepared.variants(["chrom"])["chrom"].to_numpy()
        start, stop = genotypes.variants.start, genotypes.variants.stop
        places = choose_windows(
            chromosomes[start:stop], statistics["usable"].to_numpy(), len(chromosomes)
        )
        windows = [window + start for window in places]
        people = choose_people(len(prepared.people), settings["seed"])
        rows = sample_rows(genotypes, np.concatenate([*windows, np.arange(0)]), people, threads)
        save_overlap_sample(out / f"overlap_{file}.npz", people, windows, rows)
