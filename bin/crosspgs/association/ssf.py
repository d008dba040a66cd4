"""Writes GWAS-SSF, the GWAS Catalog's format, with its metadata and index."""

import hashlib
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pysam
import yaml
from pyarrow import csv

from crosspgs.parallel import chunks
from crosspgs.stats.p_values import p_text

SITE_COLUMNS = ["chromosome", "base_pair_location", "effect_allele", "other_allele"]
COLUMNS = [
    *SITE_COLUMNS,
    *("beta", "standard_error", "effect_allele_frequency", "p_value"),
    *("rsid", "n", "info", "name"),
]
ROWS_AT_ONCE = 100_000
LAST_POSITION_OF_TBI = 1 << 29  # longer chromosomes need a .csi
LINES = csv.WriteOptions(
    include_header=False, delimiter="\t", quoting_style="none", null_string="#NA"
)


def site_columns(chromosome: str, sites: pd.DataFrame) -> pa.Table:
    """The columns that all traits share, from `pos id a1 a2 info`."""
    names, a1, a2 = (_plain(sites[column]) for column in ("id", "a1", "a2"))
    described = [pa.repeat(chromosome, len(sites)), pa.array(sites["pos"]), a1, a2]
    return pa.table(
        dict(zip(SITE_COLUMNS, described, strict=True))
        | {
            "rsid": pc.if_else(pc.match_substring_regex(names, "^rs[0-9]+$"), names, None),
            "info": pa.array(sites["info"], from_pandas=True),
            "name": names,
        }
    )


def _plain(texts: pd.Series) -> pa.Array:
    """The format has no quoting."""
    return pc.replace_substring_regex(pa.array(texts, pa.string()), r'["\t\r\n]', "_")


def rows(sites: pa.Table, found: np.ndarray) -> pa.Table:
    """The COLUMNS, from `site_columns` and the same variants' STATISTICS."""
    statistics = {
        "beta": found["beta"],
        "standard_error": found["se"],
        "effect_allele_frequency": found["frequency"],
        "p_value": p_text(found["z"]),
        "n": np.rint(found["n"]).astype(np.int32),
    }
    return pa.table(
        {name: statistics[name] if name in statistics else sites[name] for name in COLUMNS}
    )


class SsfWriter:
    """One trait's table. Give it the chromosomes one by one, and then `finish` it."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        self.path = path
        self.last_position = 0
        # The digit asks htslib for its quickest compression.
        self.file = pysam.BGZFile(str(path), "wb1", None)  # type: ignore[arg-type]
        self.file.write("\t".join(COLUMNS).encode() + b"\n")

    def add(self, sites: pa.Table, found: np.ndarray) -> None:
        """Write a row for each of the variants that has a statistic."""
        for part in chunks(len(found), ROWS_AT_ONCE):
            tested = ~np.isnan(found["z"][part])
            lines = pa.BufferOutputStream()
            csv.write_csv(rows(sites[part].filter(tested), found[part][tested]), lines, LINES)
            self.file.write(lines.getvalue().to_pybytes())
        self.last_position = max(self.last_position, sites["base_pair_location"][-1].as_py())

    def finish(self, metadata: dict[str, Any]) -> None:
        """Close the table, and write its index and its `metadata` beside it."""
        self.file.close()
        is_long = self.last_position >= LAST_POSITION_OF_TBI
        pysam.tabix_index(
            str(self.path), seq_col=0, start_col=1, end_col=1, line_skip=1, csi=is_long
        )
        with self.path.open("rb") as table:
            digest = hashlib.file_digest(table, lambda: hashlib.md5(usedforsecurity=False))
        of_file = {
            "date_metadata_last_modified": date.today(),
            "coordinate_system": "1-based",
            "data_file_name": self.path.name,
            "file_type": "GWAS-SSF v1.0",
            "data_file_md5sum": digest.hexdigest(),
            "is_harmonised": False,
            "is_sorted": True,
        }
        text = yaml.safe_dump(metadata | of_file, sort_keys=False, allow_unicode=True)
        self.path.with_name(f"{self.path.name}-meta.yaml").write_text(text, encoding="utf-8")
