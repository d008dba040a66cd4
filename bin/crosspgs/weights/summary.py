"""How much of each score could be used, and whether that is enough."""

from dataclasses import dataclass

from crosspgs.errors import InputError


@dataclass
class Summary:
    score: str
    file: str
    trait: str
    variants: int
    used: int  # proxies included
    proxies: int
    matched_by: str
    ambiguous: str  # what became of A/T and C/G variants
    trained_on: int  # people, if crosspgs exported the file
    trained_mean: float  # and then the mean of the used terms' sum among those people

    def require(self, min_match: float, cause: str) -> None:
        if self.used == 0 or self.used / self.variants < min_match:
            lower = " Or lower --min_match, if part of the score will do." if self.used else ""
            raise InputError(
                f"{self.file}: only {self.used:,} of its {self.variants:,} variants "
                f"({self.used / self.variants:.1%}) can be used, and --min_match is {min_match:g}. "
                f"{cause}{lower}"
            )
