"""The lists of variants and people that go with a genotype file, whatever its format.

The lists of a .bgen or a VCF are in the file itself, so a task of its own saves them here first.
"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from crosspgs.genotypes.formats.plink import People, read_bim, read_fam, read_psam, read_pvar
from crosspgs.notes import Count
from crosspgs.tables.ids import Ids

# What follows a genotype file's name in the names of its saved lists.
SAVED_SITES = ".variants.parquet"
SAVED_PEOPLE = ".people.parquet"


def read_sites(path: Path) -> pd.DataFrame:
    """`chrom pos id a1 a2 row allele alleles`, with a variant for each allele but a site's first.

    `row` is the site's number, or in a .bgen its offset in bytes. Of its `alleles`, a2 is number 0
    and a1 is number `allele`. A VCF adds its `stated_info`, whether a site is `filtered`, and the
    number of its `record`, which the ALT alleles of one line share.
    """
    if path.name.endswith(SAVED_SITES):
        sites = pd.read_parquet(path)
    else:
        sites = read_bim(path) if path.suffix == ".bim" else read_pvar(path)
    a1 = sites.a1.str.upper()
    a2 = sites.a2.str.upper()
    by_case = (a1 == a2) & (sites.a1 != sites.a2)  # PLINK's simulated alleles are D and d
    sites = sites.assign(a1=a1.mask(by_case, sites.a1), a2=a2.mask(by_case, sites.a2))
    return sites.astype({"allele": "uint16", "alleles": "uint16"})


def read_people(path: Path) -> People:
    """Everyone in a .fam, a .psam or a saved list."""
    if not path.name.endswith(SAVED_PEOPLE):
        return read_psam(path) if path.suffix == ".psam" else read_fam(path)
    saved = pd.read_parquet(path)
    ids = Ids(path.name.removesuffix(SAVED_PEOPLE), saved.FID, saved.IID)
    return People(ids, saved.sex.to_numpy(), saved.father, saved.mother)


def save_people(folder: Path, people: People, counts: Sequence[Count] = ()) -> None:
    """Save the list under the name of the file that it came from, which messages cite.

    `counts` say what decoding that file left out. They travel with the list to the run's notes.
    """
    columns = {"FID": people.ids.fid, "IID": people.ids.iid, "sex": people.sex}
    table = pd.DataFrame(columns).assign(father=people.father, mother=people.mother)
    table.attrs["counts"] = [asdict(count) for count in counts]
    table.to_parquet(folder / (people.ids.name + SAVED_PEOPLE))


def read_decoding_counts(path: Path) -> list[Count]:
    """The counts that were saved with a list of people. A .fam or .psam has none."""
    if not path.name.endswith(SAVED_PEOPLE):
        return []
    return [Count(**count) for count in pd.read_parquet(path, columns=["sex"]).attrs["counts"]]
