"""Writes the scores without each chromosome as the second step of regenie reads them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crosspgs import store
from crosspgs.association.null_models import fit_null_model
from crosspgs.association.participants import own_values, participants_of
from crosspgs.association.pieces import whole_chromosome
from crosspgs.cohort.cohort import Cohort
from crosspgs.graph import Size, Step, each
from crosspgs.notes import Notes
from crosspgs.stats.adjust import orthonormal_basis, residuals
from crosspgs.tables.names import file_stem
from crosspgs.validation.score_parts import ScoreParts

HUMAN_AUTOSOMES = 22  # regenie finds a chromosome by its line, so all have one, and X comes last


@Step(
    "EXPORT_LOCO",
    "Writes the scores without each chromosome for regenie, on the scale of its offsets.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    when=lambda run: run.loco,
    jobs=lambda plan: each(traits=plan.batches()),
    size=lambda plan: Size(0.3 + 1500e-9 * plan.people),
    takes={"cohort": "final_cohort", "as_given": "cohort"},
    publishes=["loco"],
    personal=["loco/*.loco"],
)
def export_loco(
    cohort: Path, as_given: Path, score_parts: list[Path], traits: list[int], out: Path = Path()
) -> None:
    """Write loco/<trait>.loco. The first batch of traits also writes loco/regenie_pred.list."""
    prepared, notes = Cohort(cohort), Notes()
    names = prepared.variants(["chrom"])["chrom"].unique()
    if unknown := [name for name in names if not (name.isdecimal() or name in ("X", "XY"))]:
        notes.warn(f"--loco wrote no files for regenie, which knows no chromosome {unknown[0]}.")
        notes.save(out / "regenie.notes.json")
        return
    autosomes = max([HUMAN_AUTOSOMES, *(int(name) for name in names if name.isdecimal())])
    chromosomes = [*map(str, range(1, autosomes + 1)), "X"]
    people = participants_of(prepared, prepared.people["passed"].to_numpy())
    people = replace(people, ancestry=people.design[:, :1])  # one slope serves everybody
    ids = prepared.people.iloc[people.rows]
    header = " ".join(["FID_IID", *(ids["FID"] + "_" + ids["IID"])])

    (folder := out / "loco").mkdir()
    for score in (store.load(path, ScoreParts) for path in score_parts):
        values = own_values(prepared, Cohort(as_given), score.trait)[people.rows]
        model = fit_null_model(prepared.kind(score.trait), values, score.whole[people.rows], people)
        scale = model.slope if model else 0
        if model and model.freedom:  # regenie first gives the adjusted trait an SD of 1
            scale /= residuals(
                values[model.seen], orthonormal_basis(people.design[model.seen])
            ).std()
        with (folder / f"{file_stem(score.trait)}.loco").open("w", encoding="utf-8") as file:
            print(header, file=file)
            for number, chrom in enumerate(chromosomes, 1):
                offsets = scale * score.without(whole_chromosome(chrom))[people.rows]
                print(number, _spaced(offsets), file=file)
    if 0 in traits:
        stems = map(file_stem, prepared.layout.traits)
        lines = "".join(f"{stem} loco/{stem}.loco\n" for stem in stems)
        (folder / "regenie_pred.list").write_text(lines, encoding="utf-8")


def _spaced(numbers: np.ndarray) -> str:
    texts = pa.array(numbers.round(5).astype(np.float32)).cast(pa.string())
    return pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), " ")[0].as_py()
