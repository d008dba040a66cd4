"""One reader for each format of --genotypes."""

from pathlib import Path
from pkgutil import resolve_name

from crosspgs.genotypes.formats.source import Contents, GenotypeReader

# By name, so that a format's library is loaded only where it is needed.
READERS = {".bed": "source:Bed", ".pgen": "pgen:open_pgen", ".bgen": "bgen:Bgen"}
CONSUMER = (".txt", ".txt.gz", ".csv", ".csv.gz", ".tsv", ".tsv.gz", ".zip")  # tests' raw data


def open_genotypes(path: Path, contents: Contents) -> GenotypeReader:
    """Open a file with its format's reader. An earlier step has turned other formats into these."""
    reader = resolve_name(f"{__name__}.{READERS[path.suffix]}")
    return reader(path, contents)


FEW_PEOPLE = 20  # fewer show no allele frequency, and leave common variants without a carrier
