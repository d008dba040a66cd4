"""The sample size that the header of a GWAS-VCF states for one of its studies."""

import re

from crosspgs.tables.header import Header

STUDY_LINE = re.compile(r"(?i)##(?:SAMPLE|trait)=<(.*)>")
PAIR = re.compile(r'(\w+)=("[^"]*"|[^,]*)')
COUNT = re.compile(r"\d+(\.\d*)?([eE]\+?\d+)?")
SIZE_KEYS = {"n": "totalsamples", "n_cases": "totalcases", "n_controls": "totalcontrols"}


def study_sizes(header: Header, study: str, keys: str) -> dict[str, float]:
    """Return those of `n`, `n_cases` and `n_controls` that the study's own header line has.

    `study` is the study's column, and `keys` is the column FORMAT, which all studies follow.
    """
    lines = [_pairs(match[1]) for line in header.preamble if (match := STUDY_LINE.match(line))]
    only_study = len(lines) == 1 and header.columns[-2:] == [keys, study]
    # A file's only study may have been renamed since its line was written.
    described = next((line for line in lines if only_study or line.get("id") == study), {})
    sizes = {
        size: float(count)
        for size, key in SIZE_KEYS.items()
        if COUNT.fullmatch(count := described.get(key, "")) and float(count) > 0
    }
    has_cases = "n_cases" in sizes or described.get("studytype", "").lower() == "casecontrol"
    if "n_controls" in sizes and not has_cases:
        # gwas2vcf counts all the people of a quantitative trait as controls.
        sizes.setdefault("n", sizes.pop("n_controls"))
    return sizes


def _pairs(text: str) -> dict[str, str]:
    return {key.lower(): value.strip('"') for key, value in PAIR.findall(text)}
