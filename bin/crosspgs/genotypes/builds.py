"""Genome builds: their names, and lifting variants from one to another with a chain file."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genotypes.chromosomes import normalise_chromosomes

BUILDS = {"grch37": "GRCh37", "hg19": "GRCh37", "grch38": "GRCh38", "hg38": "GRCh38"}
COMPLEMENTS = dict(zip("ACGTacgt", "TGCAtgca", strict=True))
ALLELES = ["effect_allele", "other_allele"]
NOT_LIFTED, REVERSED = "with no place through --chain", "lifted to the other strand"


def build_name(name: str | None) -> str | None:
    """The PGS Catalog's name for a build, if it is a known one."""
    return BUILDS.get((name or "").lower())


class Chain:
    def __init__(self, path: Path, human: bool) -> None:
        from liftover import ChainFile  # slow to load

        try:
            chain = ChainFile(str(path), one_based=True)
        except (ValueError, RuntimeError, IndexError, OSError) as error:
            raise InputError(f"{path.name} cannot be read as a chain file ({error}).") from None
        if not len(chain):
            raise InputError(f"{path.name} has no chain. Give one such as hg19ToHg38.over.chain.")
        names = normalise_chromosomes(pd.Series(list(chain.keys())), human)
        self.targets, self.human = dict(zip(names, chain.values(), strict=True)), human

    def lift(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, int]]:
        """The rows on the other build, and how many were `NOT_LIFTED` or `REVERSED`.

        A row loses its position if it has no single place there. So does an indel that changes
        strand, since only the genome knows its new first base.
        """
        chrom, pos = np.full(len(rows), None), np.full(len(rows), np.nan)
        reverse, given = np.zeros(len(rows), bool), rows["pos"].to_numpy(float)
        placed = (given > 0) & (given < 2**40)
        for name, own in rows.groupby(rows["chrom"].replace("XY", "X").to_numpy()).indices.items():
            if (target := self.targets.get(name)) is not None:
                own = own[placed[own]]
                for row, place in zip(own.tolist(), given[own].astype(int).tolist(), strict=True):
                    if len(found := target[place]) == 1:
                        chrom[row], pos[row], strand = found[0]
                        reverse[row] = strand == "-"

        alleles = rows.filter(ALLELES).astype("str")
        mirrored = alleles[reverse].apply(lambda own: own.map(COMPLEMENTS)).astype("str")
        indel = (mirrored.isna() & alleles[reverse].notna()).any(axis=1).to_numpy(bool)
        pos[np.flatnonzero(reverse)[indel]] = np.nan
        lost = np.isnan(pos)
        alleles.loc[reverse & ~lost] = mirrored[~indel]
        moved = normalise_chromosomes(pd.Series(chrom, rows.index, dtype="str"), self.human)
        lifted = rows.assign(chrom=moved.mask(lost, rows["chrom"]), pos=pos, **alleles)
        counts = {NOT_LIFTED: placed & lost, REVERSED: reverse & ~lost}
        return lifted, {what: int(mask.sum()) for what, mask in counts.items()}
