"""How much of each score could be used, and whether that is enough."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from crosspgs.errors import InputError


@dataclass
class ScoreSummary:
    """What became of the terms of one score of --weights."""

    score: str
    file: str
    trait: str
    columns: str  # those that were read
    variants: int  # its terms, without repeated rows
    used: int  # proxies included
    variance: float  # the share of the score's that the used terms carry
    proxies: int  # the terms that are used through a proxy
    matched_by: str  # ID or position
    ambiguous: str  # what became of A/T and C/G variants
    cause: str  # why terms went unused, and what to try
    trained_on: int  # people, if crosspgs exported the file
    trained_mean: float  # and then the mean of the sum among those people
    filled: float  # what the unused terms add at the file's frequencies
    omitted: int  # the unused terms without a frequency, which add nothing
    signature: float  # the total of the `signatures` of all terms but those

    def require(self, min_match: float) -> None:
        """Stop if less than `min_match` of the variants, or of the variance, is used."""
        share = self.used / self.variants
        if self.used == 0 or min(share, round(self.variance, 9)) < min_match:
            lower = " Or lower --min_match, if part of the score will do." if self.used else ""
            raise InputError(
                f"{self.file}: only {self.used:,} of its {self.variants:,} variants ({share:.1%}) "
                f"can be used. They carry {self.variance:.1%} of the score's variance, and "
                f"--min_match is {min_match:g}. {self.cause}{lower}"
            )


def save_summaries(summaries: list[ScoreSummary], path: Path) -> None:
    """Write the summaries as JSON, for a later step."""
    path.write_bytes(msgspec.json.encode(summaries))


def load_summaries(path: Path) -> list[ScoreSummary]:
    """Read what `save_summaries` wrote."""
    return msgspec.json.decode(path.read_bytes(), type=list[ScoreSummary])
