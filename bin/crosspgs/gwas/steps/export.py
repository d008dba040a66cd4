"""Writes a batch's training GWAS as text."""

from pathlib import Path

from crosspgs.cohort.cohort import Cohort
from crosspgs.gwas.glm import variant_columns, write_glm
from crosspgs.parallel import in_threads
from crosspgs.tables.names import file_stem
from crosspgs.work import load_gwas, load_statistics


def export_gwas(
    cohort: Path,
    statistics: Path,
    gwas: Path,
    traits: list[int],
    folds: int,
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write gwas/<trait>.fold<k>.glm.*, from the folder `gwas`, for the variants that passed."""
    prepared = Cohort(cohort)
    usable = load_statistics(statistics)["usable"].to_numpy()
    variants = variant_columns(prepared.variants()[usable])

    def export(fold: int) -> None:
        for trait in (trait for trait in traits if trait < len(prepared.layout.traits)):
            stem = out / "gwas" / f"{file_stem(prepared.layout.traits[trait])}.fold{fold}"
            write_glm(stem, variants, load_gwas(gwas.glob(f"fold{fold}.*"), trait)[usable])

    in_threads(export, range(1, folds + 1), threads)
