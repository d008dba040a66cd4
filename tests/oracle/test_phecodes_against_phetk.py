"""Phecodes from PheTK's own maps equal PheTK's. It is GPL software, so it is only ever called.

Set PHETK_PYTHON to a Python that can import phetk. Without it, a plain join stands in.
"""

import gzip
import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from crosspgs.records.days import as_dates
from record_examples import read

COUNT = """
import sys
from phetk.phecode import Phecode
records, version, phecode_map, out = sys.argv[1:]
Phecode("custom", records).count_phecode(version, "custom", phecode_map, out)
"""


def counted_by_phetk(folder, version):
    files = [folder / "records.tsv", version, folder / "phetk.csv", folder / "counts.tsv"]
    subprocess.run([os.environ["PHETK_PYTHON"], "-c", COUNT, *files], check=True)
    return pd.read_csv(folder / "counts.tsv", sep="\t", dtype=str).astype({"count": int})


def counted_by_join(records, pairs):
    dates = records.merge(pairs).groupby(["person_id", "phecode"])["date"]
    return dates.agg(count="size", first_event_date="min").reset_index()


@pytest.mark.parametrize(("name", "version"), [("12", "1.2"), ("X", "X"), ("X_WHO", "X")])
def test_counts_and_first_dates_are_phetks(tmp_path, public_data, name, version):
    packed = public_data / f"records/phecodes/phetk_phecode{name}.csv.gz"
    (tmp_path / "phetk.csv").write_bytes(gzip.decompress(packed.read_bytes()))
    table = pd.read_csv(packed, dtype=str)
    pairs = table[["ICD", "flag"]].assign(phecode=table.get("phecode_unrolled", table["phecode"]))
    # PheTK counts rows where we count dates. The two agree if no person has two codes on a day,
    # and the map leads from a code to a phecode only once.
    codes = pairs.groupby(["ICD", "flag"])["phecode"].agg(["size", "nunique"])
    codes = codes[codes["size"] == codes["nunique"]].index.to_frame(index=False)
    # One map has both H74.8x9 and H74.8X9, for two phecodes. To us they are one code.
    has_twin = (
        codes["ICD"].str.upper().isin(table["ICD"][table["ICD"].str.contains("x")].str.upper())
    )
    # It also has 51.692, which is no code of ICD-9. In records, that is a sign of lost zeros.
    codes = codes[~has_twin & (codes["ICD"] != "51.692")]
    records = pd.concat([codes, codes.sample(20_000, replace=True, random_state=1)])
    records["person_id"] = np.random.default_rng(1).integers(300, size=len(records)).astype(str)
    days = records.groupby("person_id").cumcount().to_numpy()
    records["date"] = (np.datetime64("2015-01-01") - days).astype(str)

    diagnoses, _ = read(tmp_path, {"records.tsv": records}, packed)
    lists = diagnoses.lists
    ours = pd.DataFrame({"person_id": diagnoses.people.short.to_numpy()[lists.people]})
    ours["phecode"] = np.repeat(sorted(diagnoses.names), np.diff(lists.starts))
    ours["count"] = lists.dates.astype(int)
    ours["first_event_date"] = as_dates(lists.first_days).astype(str)
    if "PHETK_PYTHON" in os.environ:
        theirs = counted_by_phetk(tmp_path, version)
    else:
        theirs = counted_by_join(records, pairs)
    assert (theirs["count"] > 1).sum() > 1000
    keys = ["person_id", "phecode"]
    assert_frame_equal(*(one.sort_values(keys, ignore_index=True) for one in (ours, theirs)))
