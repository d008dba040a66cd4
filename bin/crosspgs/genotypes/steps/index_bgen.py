"""Lists what a .bgen holds, so that the cohort can be prepared without it."""

from pathlib import Path

from crosspgs.genotypes.formats.bgen_index import list_people, list_sites, open_bgen
from crosspgs.genotypes.formats.filesets import SAVED_SITES, save_people
from crosspgs.graph import Step, each


@Step(
    "INDEX_BGEN",
    "Lists a .bgen's variants and people, so that PREPARE need not stage it.",
    workflow="PREPARE_INPUTS",
    jobs=lambda plan: each(file=plan.files_of_kind("bgen")),
    takes={"sample": "bgen_sample"},
    makes={"variant_lists": "*.variants.parquet", "people_lists": "*.people.parquet"},
    labels=["bgen_index"],
)
def index_bgen(bgen: Path, sample: list[Path], out: Path) -> None:
    """`sample` is the file's .sample, or empty."""
    with open_bgen(bgen, bgen.name) as reader:
        save_people(out, list_people(reader, bgen.name, sample[0] if sample else None))
        sites = list_sites(reader, bgen.name, bgen.stat().st_size)
        sites.to_parquet(out / (bgen.name + SAVED_SITES))
