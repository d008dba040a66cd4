"""The variants that a run's scores need, and the parts of a genome that can speak of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from crosspgs.genomes.loci import NOWHERE, POSITION_MASK, Regions, chromosome_start, loci_of
from crosspgs.genotypes.builds import Liftover
from crosspgs.genotypes.chromosomes import normalise_chromosomes
from crosspgs.model.matching import ALLELE_ROLES, VARIANT_IDENTITY
from crosspgs.model.saved import Model
from crosspgs.notes import Notes
from crosspgs.tables.names import files_by_score
from crosspgs.weights.placing import TERM_KEYS
from crosspgs.weights.proxies import proxy_rows, read_proxies
from crosspgs.weights.scoring_file import WEIGHT_LAYOUTS, read_parts

# An indel in a repeat can be written anywhere along it. Short reads span few longer repeats.
INDEL_REACH = 100
# Outside the pseudoautosomal regions of every human build. A man's calls there may be haploid.
X_PROBE = (20_000_000, 20_500_000)


@dataclass(frozen=True)
class Wanted:
    """The variants of one scoring file, of a model, or of --proxies."""

    name: str  # for messages
    # By the name of a build: `id chrom pos effect_allele other_allele`, with the same rows in each.
    # The first build is the one on which later steps will look for them.
    builds: dict[str, pd.DataFrame]
    frequency: np.ndarray  # of each effect allele, or NaN
    required: bool = True  # else a genome may have none of them

    @property
    def variants(self) -> pd.DataFrame:
        """The variants on the first build."""
        return next(iter(self.builds.values()))

    def in_species(self, human: bool) -> Self:
        """With chromosomes 23 to 26 as X, Y, XY and MT, if they are `human`."""
        builds = {
            name: table.assign(chrom=normalise_chromosomes(table["chrom"], human))
            for name, table in self.builds.items()
        }
        return replace(self, builds=builds)

    def with_lifted(self, chain: Liftover) -> Self:
        """With the other end of the chain as a further build for each."""
        lifted = {f"{name}, lifted": chain.lift(table)[0] for name, table in self.builds.items()}
        return replace(self, builds=self.builds | lifted)


def wanted_by_model(model: Model) -> Wanted:
    """The variants of the model's scores and PCs. It does not know its build."""
    variants = model.variants[VARIANT_IDENTITY].rename(columns=ALLELE_ROLES)
    return Wanted("--model", {"NR": variants}, model.variants["mean"].to_numpy() / 2)


def wanted_by_weights(
    paths: list[Path], columns: str | None, build: str | None
) -> Iterator[Wanted]:
    """The variants of each score. As in `place_terms`, only positions on `build` count, if any."""
    column_map = WEIGHT_LAYOUTS.parse_map(columns or "", "--weights_columns")
    for name, parts in files_by_score(paths).items():
        # MATCH_WEIGHTS reads the files again, and leaves the notes.
        for _, file in read_parts(name, parts, False, Notes(), column_map):
            tables = file.on_builds(build)
            distinct = ~next(iter(tables.values())).duplicated(TERM_KEYS)
            builds = {
                name: _in_capitals(table.loc[distinct, TERM_KEYS].reset_index(drop=True))
                for name, table in tables.items()
            }
            yield Wanted(file.name, builds, file.terms["frequency"][distinct].to_numpy())


def wanted_by_proxies(path: Path) -> Wanted:
    """The variants that may stand in for others."""
    rows = proxy_rows(read_proxies(path)).drop_duplicates("id", ignore_index=True)
    return Wanted(path.name, {"NR": _in_capitals(rows)}, np.full(len(rows), np.nan), required=False)


def _in_capitals(variants: pd.DataFrame) -> pd.DataFrame:
    variants = variants.astype(dict.fromkeys(["id", "chrom", *ALLELE_ROLES.values()], "str"))
    return variants.assign(**{role: variants[role].str.upper() for role in ALLELE_ROLES.values()})


def variant_loci(variants: pd.DataFrame) -> np.ndarray:
    """The locus of each wanted variant."""
    return loci_of(variants["chrom"].replace("XY", "X"), variants["pos"])


@dataclass(frozen=True)
class Targets:
    """What must be read of each genome."""

    regions: Regions
    ids: pd.Series  # in lower case; a file that is on another build may still have these
    human: bool

    @classmethod
    def of(cls, scores: Sequence[Wanted], human: bool) -> Self:
        """The places of all the `scores`' variants on each of their builds, and their IDs."""
        probe = chromosome_start("X") + np.array(X_PROBE)
        firsts = [probe[:1]]
        lasts = [probe[1:]]
        for table in (table for score in scores for table in score.builds.values()):
            locus = variant_loci(table)
            lengths = [table[role].str.len().to_numpy(float) for role in ALLELE_ROLES.values()]
            length = np.nan_to_num(np.fmax(*lengths), nan=1).astype(np.int64)
            reach = np.where(length > 1, INDEL_REACH, 0)
            first = locus - np.minimum(reach, (locus & POSITION_MASK) - 1)
            firsts.append(first[locus != NOWHERE])
            lasts.append((locus + length - 1 + reach)[locus != NOWHERE])
        regions = Regions.covering(np.concatenate(firsts), np.concatenate(lasts))
        ids = pd.concat([score.variants["id"] for score in scores]).dropna().str.lower()
        return cls(regions, ids, human)
