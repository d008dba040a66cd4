"""CPU seconds to save a model of many variants, and to score one person or many with it.

    python benchmarks/model_speed.py FOLDER --variants 700000 --reference 5000 --people 20000

Calls are random, so there is no LD and no ancestry, and the weights are a published score's.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import crosspgs
from crosspgs.api.run import Run
from crosspgs.parallel import chunks


def write_bed(path: Path, people: int, sites: pd.DataFrame) -> Path:
    rng = np.random.default_rng(people)
    calls = rng.choice(4, (1 << 22, 4), p=[0.09, 0.01, 0.42, 0.48]).astype(np.uint8)
    pool, size = (
        (calls << np.arange(0, 8, 2, dtype=np.uint8)).sum(axis=1, dtype=np.uint8),
        -(-people // 4),
    )
    rows = np.lib.stride_tricks.sliding_window_view(pool, size)
    with path.open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for part in chunks(len(sites), 4096):
            bed.write(rows[rng.integers(len(rows), size=part.stop - part.start)].tobytes())
    sites.to_csv(path.with_suffix(".bim"), sep="\t", header=False, index=False)
    path.with_suffix(".fam").write_text("".join(f"p{k} p{k} 0 0 1 -9\n" for k in range(people)))
    return path


def timed(what: str, work: Callable[[], object]) -> None:
    start = time.process_time()
    work()
    print(f"{what}: {time.process_time() - start:.1f} CPU seconds", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    for name, default in (("variants", 700_000), ("reference", 5000), ("people", 20_000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    folder, number = given.folder, np.arange(given.variants)
    folder.mkdir()
    sites = pd.DataFrame(
        {"chr_name": number * 22 // len(number) + 1, "rsID": [f"rs{k}" for k in number]}
    )
    sites = sites.assign(
        cm=0, chr_position=number % 40_000 * 4000 + 1, effect_allele="A", other_allele="G"
    )
    weights = folder / "score.tsv"
    effects = np.random.default_rng(0).standard_normal(len(sites)).astype(np.float32)
    sites.drop(columns="cm").assign(effect_weight=effects).to_csv(weights, sep="\t", index=False)

    reference = write_bed(folder / "reference.bed", given.reference, sites)
    run = Run({"genotypes": reference, "weights": weights, "save_model": True}, folder)
    run.proceed(without=["SAVE_MODEL", "REPORT"])
    timed("Saving the model", lambda: run.proceed(without=["REPORT"]))
    (saved,) = (path for path in run.paths("result") if path.name == "model")
    model, one = crosspgs.load_model(saved), write_bed(folder / "one.bed", 1, sites)
    other = write_bed(folder / "other.bed", 1, sites.sample(frac=0.8, random_state=0).sort_index())
    many = write_bed(folder / "many.bed", given.people, sites)
    for what, genotypes, scores in (
        ("One person, the first call", one, {"model": model}),
        ("One person", one, {"model": model}),
        ("One person on another array", other, {"model": model}),
        (f"{given.people:,} people, --model", many, {"model": model}),
        (f"{given.people:,} people, --weights", many, {"weights": weights}),
    ):
        timed(what, lambda: crosspgs.score(genotypes=genotypes, progress=False, **scores))  # noqa: B023


if __name__ == "__main__":
    main()
