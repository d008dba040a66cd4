"""Reads the raw data of 23andMe, AncestryDNA, MyHeritage, FamilyTreeDNA and others like them.

Each has a row for each site of its array, with the two bases on the forward strand. None says
which base is the reference's, or names a base that the person lacks.
"""

import re
import shutil
import zipfile
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genomes.genome import MISSING, NO_ALLELE, Genome
from crosspgs.genomes.loci import loci_of, plain_chromosomes
from crosspgs.genotypes.formats import CONSUMER
from crosspgs.tables.header import Header, find_header, listing
from crosspgs.tables.table import Table, read_table

ID_TITLES = ["rsid", "name", "markername", "snp", "snp_name"]
CHROMOSOME_TITLES = ["chromosome", "chrom", "chr"]
POSITION_TITLES = ["position", "pos"]
GENOTYPE_TITLES = ["genotype", "result", "gt"]
ALLELE_TITLES = ["allele1", "allele2"]
# I and D are the longer and the shorter allele of an indel. -, 0 and ? are no calls.
GENOTYPE = r"[ACGTID0N?-]{1,2}"
CALLED = r"[ACGTID]{1,2}"
BUILD = re.compile(r"(?i)(?:build|GRCh)\s*(3[678])")
BUILD_NAMES = {"36": "NCBI36", "37": "GRCh37", "38": "GRCh38"}
# The shares of the calls on X that are heterozygous. A man's are errors, or pseudoautosomal.
MOST_IN_MEN = 0.02
LEAST_IN_WOMEN = 0.1
FEWEST_ON_X = 50
MOST_BYTES = 2 * 10**9  # when unzipped; the largest arrays give a twentieth of that


def read_consumer_file(path: Path) -> Genome:
    """The person is named after the file, since none holds a name."""
    suffix = next(suffix for suffix in CONSUMER if path.name.endswith(suffix))
    with TemporaryDirectory() as scratch:
        text = _unzipped(path, Path(scratch)) if suffix == ".zip" else path
        header = find_header(text, [*CHROMOSOME_TITLES, *POSITION_TITLES, *GENOTYPE_TITLES])
        names, chromosomes, positions, *calls = _columns(header)
        table = read_table(header, [names, chromosomes, positions, *calls])

    chrom = plain_chromosomes(table.raw(chromosomes), human=True)
    pos = np.nan_to_num(table.numbers(positions))
    genotype = _genotypes(table, calls)
    is_haploid = (genotype.str.len() == 1).to_numpy()
    is_halved = is_haploid & ~chrom.isin(["X", "Y", "MT"]).to_numpy()
    is_called = genotype.str.fullmatch(CALLED).to_numpy()
    if is_halved[-1] and is_called[-1]:
        raise InputError(f"{path.name} is truncated: its last line is cut. Download it again.")

    # A genotype becomes a VCF's record: AG as 0/1 of A and G, and AA as 0/0 of A alone.
    usable = is_called & ~is_halved
    one = genotype.str[:1]
    other = genotype.str[-1:]
    differ = (one != other) & usable
    locus = loci_of(chrom, pos)
    rows = pd.DataFrame({"chrom": chrom, "pos": pos.astype(np.int64), "id": table.raw(names)})
    rows = rows.assign(first=locus, last=locus, record=np.arange(len(rows)), candidate=False)
    rows = rows.assign(ref=one.where(usable, NO_ALLELE), alt=other.where(differ, NO_ALLELE))
    copies = np.where(usable, differ, MISSING).astype(np.int8)[:, None]
    # An array may have several probes at one site. Those with a call and an rsID come first.
    order = np.lexsort((~rows["id"].str.startswith("rs").to_numpy(), ~usable))
    order = order[usable[order] | ~np.isin(locus[order], locus[usable])]
    build = BUILD.search("\n".join(header.preamble))
    return Genome(
        path.name,
        [path.name.removesuffix(suffix)],
        rows.iloc[order].reset_index(drop=True).assign(failed=False),
        copies[order],
        haploid_excess=np.where(is_haploid, 1, -1)[is_called & (chrom == "X")].sum(keepdims=True),
        chromosomes=set(chrom.unique()),
        has_reference=False,
        sex=_sex(differ[is_called & (chrom == "X").to_numpy()]),
        build=BUILD_NAMES[build[1]] if build else None,
    )


def _sex(is_heterozygous: np.ndarray) -> int:
    """1 for male, 2 for female or 0 for unknown, by the calls on X."""
    if len(is_heterozygous) < FEWEST_ON_X:
        return 0
    share = is_heterozygous.mean()
    return 1 if share < MOST_IN_MEN else 2 if share > LEAST_IN_WOMEN else 0


def _columns(header: Header) -> list[str]:
    """The columns of the ID, chromosome and position, then the genotype's or its two alleles'."""
    place = [header.find(*titles) for titles in (ID_TITLES, CHROMOSOME_TITLES, POSITION_TITLES)]
    genotype = header.find(*GENOTYPE_TITLES)
    columns = place + ([genotype] if genotype else list(map(header.find, ALLELE_TITLES)))
    if not all(columns):
        raise InputError(
            f"--genotypes: {header.name} is not the raw data of a consumer test, which has the "
            "columns rsid, chromosome, position, and either genotype or allele1 and allele2. Its "
            f"columns are {listing(header.columns)}. Convert other files with plink2 --make-pgen."
        )
    return list(filter(None, columns))


def _genotypes(table: Table, columns: list[str]) -> pd.Series:
    cells = [table.raw(column).fillna("").str.upper() for column in columns]
    if (cells[-1].iloc[-1] == "") and (cells[-1].iloc[:-1] != "").all():
        raise InputError(f"{table.name} is truncated: its last line is cut. Download it again.")
    genotype = sum(cells[1:], cells[0]).str.replace(r"[/| ]", "", regex=True).replace("", "-")
    problem = "is no genotype, such as AG, A, DI or --. The file is damaged; download it again."
    table.refuse(columns[-1], ~genotype.str.fullmatch(GENOTYPE).to_numpy(), problem)
    return genotype


def _unzipped(path: Path, scratch: Path) -> Path:
    """The one table in a download, under the download's name."""
    try:
        with zipfile.ZipFile(path) as archive:
            tables = [
                member
                for member in archive.infolist()
                if member.filename.endswith(CONSUMER) and not member.filename.startswith("__MACOSX")
            ]
            if len(tables) != 1 or tables[0].file_size > MOST_BYTES:
                raise InputError(
                    f"{path.name} does not hold just one .txt or .csv of under 2 GB. Unzip it, and "
                    "name the file of genotypes."
                )
            with archive.open(tables[0]) as packed, (scratch / path.name).open("wb") as text:
                shutil.copyfileobj(packed, text)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{path.name} is truncated, damaged or locked ({error}). Download it again."
        ) from None
    return scratch / path.name
