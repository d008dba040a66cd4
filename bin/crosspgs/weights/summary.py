"""How much of each score could be used, and whether that is enough."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from crosspgs.errors import InputError


@dataclass
class Summary:
    score: str
    file: str
    trait: str
    columns: str  # those that were read
    variants: int
    used: int  # proxies included
    variance: float  # the share of the score's that the used terms carry
    proxies: int
    matched_by: str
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


def save_summaries(summaries: list[Summary], path: Path) -> None:
    path.write_bytes(msgspec.json.encode(summaries))


def load_summaries(path: Path) -> list[Summary]:
    return msgspec.json.decode(path.read_bytes(), type=list[Summary])
