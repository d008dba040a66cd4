"""What the report keeps of one trait's association, however many variants it has."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from crosspgs.association.ssf import rows
from crosspgs.gwas.section import GENOME_WIDE
from crosspgs.stats.p_values import log10_p

LOCUS_GAP = 500_000  # significant variants that are this near each other are one locus
# The least minor allele frequency of each class of the QQ plot.
FREQUENCY_CLASSES = {"under 1%": 0, "1% to 5%": 0.01, "5% or more": 0.05}
# Heights are -log10 p. They are counted in these bins, which are finest near 0.
HEIGHT_STEP = 0.001  # in log(1 + height)
HEIGHT_BINS = 12_000
STRETCHES = 400  # of a chromosome, in each of which the Manhattan plot has one point a height
COARSER = 10  # its heights are this many bins apart


@dataclass
class AssociationSummary:
    """It grows by a chromosome at a time. Only a trait that is `drawn` gets `points`."""

    trait: str
    drawn: bool
    scale: str  # of the effects, in words
    scored: bool = False  # whether any test allowed for a score of the other chromosomes
    histograms: np.ndarray = field(
        default_factory=lambda: np.zeros((len(FREQUENCY_CLASSES), HEIGHT_BINS), np.int64)
    )
    points: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)  # by chromosome
    loci: list[pd.DataFrame] = field(default_factory=list)

    def add(self, chrom: str, sites: pa.Table, found: np.ndarray) -> None:
        """Take in one chromosome's STATISTICS, at the `sites` from `site_columns`."""
        tested = np.flatnonzero(~np.isnan(found["z"]))
        if not len(tested):
            return
        positions = sites["base_pair_location"].to_numpy()[tested]
        heights = -log10_p(found["z"][tested])
        bins = (np.log1p(heights) / HEIGHT_STEP).clip(0, HEIGHT_BINS - 1).astype(np.intp)
        minor = 0.5 - np.abs(found["frequency"][tested] - 0.5)
        classes = np.digitize(minor, list(FREQUENCY_CLASSES.values())[1:])
        np.add.at(self.histograms, (classes, bins), 1)
        if self.drawn:
            stretch = (positions - positions[0]) * STRETCHES // (np.ptp(positions) + 1)
            shown = ~pd.Index(stretch * HEIGHT_BINS + bins // COARSER).duplicated()
            self.points[chrom] = positions[shown], heights[shown].astype(np.float32)

        hits = pd.DataFrame({"row": tested, "pos": positions, "height": heights})
        hits = hits[heights > GENOME_WIDE]
        by_locus = hits.groupby((hits["pos"].diff() > LOCUS_GAP).cumsum())
        leads = hits["row"][by_locus["height"].idxmax()].to_numpy()
        extents = by_locus["pos"].agg(start="min", end="max", significant_variants="size")
        table = rows(sites.take(leads), found[leads]).drop_columns(["rsid", "info"]).to_pandas()
        self.loci.append(table.join(extents.reset_index(drop=True)))

    @property
    def tested(self) -> int:
        """The variants that have a p-value."""
        return int(self.histograms.sum())


def heights_of_bins() -> np.ndarray:
    """The height in the middle of each bin of the histograms."""
    return np.expm1((np.arange(HEIGHT_BINS) + 0.5) * HEIGHT_STEP)
