"""One reader for each format of --genotypes."""

from pathlib import Path
from pkgutil import resolve_name

from crosspgs.genotypes.formats.source import Contents, GenotypeReader

# By name, so that a format's library is loaded only where it is needed.
READERS = {".bed": "source:Bed", ".pgen": "pgen:open_pgen", ".bgen": "bgen:Bgen"}
DECODED = (".vcf", ".vcf.gz", ".vcf.bgz", ".bcf")  # read from the .pgen that `decode_vcf` makes
READERS |= dict.fromkeys(DECODED, READERS[".pgen"])


def open_genotypes(path: Path, contents: Contents) -> GenotypeReader:
    """Open a file with its format's reader, which goes by the name that the user gave it."""
    suffix = next(suffix for suffix in READERS if contents.file.name.endswith(suffix))
    reader = resolve_name(f"{__name__}.{READERS[suffix]}")
    return reader(path, contents)
