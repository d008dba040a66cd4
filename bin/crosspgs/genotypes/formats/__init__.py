"""One reader for each format of --genotypes."""

from pathlib import Path
from pkgutil import resolve_name

from crosspgs.genotypes.formats.source import Contents, Source

# By name, so that a format's library is loaded only where it is needed.
READERS = {".bed": "source:Bed", ".pgen": "pgen:open_pgen", ".bgen": "bgen:Bgen"}
DECODED = (".vcf", ".vcf.gz", ".vcf.bgz", ".bcf")  # read from the .pgen that `decode_vcf` makes
READERS |= dict.fromkeys(DECODED, READERS[".pgen"])


def open_genotypes(path: Path, contents: Contents) -> Source:
    """The format goes by the name that the user gave, whatever `path` is called."""
    (reader,) = (own for suffix, own in READERS.items() if contents.file.name.endswith(suffix))
    return resolve_name(f"{__name__}.{reader}")(path, contents)
