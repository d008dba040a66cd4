"""The CPU time and memory of turning health records into all phecodes, beside PheTK's.

    python benchmarks/records.py --map phecodeX.csv --people 500000 --records 50000000 \
        --phetk path/to/the/python/that/has/phetk

Both read one table, and write each person's phecodes with their first dates.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

PEOPLE_AT_ONCE = 20_000
VISITS_A_CODE = 3  # on average, since chronic diseases are recorded again and again
OURS = """
import crosspgs, sys
crosspgs.find_endpoints(records=sys.argv[1], endpoints=sys.argv[2]).save(sys.argv[3])
"""
PHETK = """
import sys
from phetk.phecode import Phecode
Phecode(platform="custom", icd_file_path=sys.argv[1]).count_phecode(
    sys.argv[4], "custom", sys.argv[2], sys.argv[3]
)
"""


def write_records(path: Path, phecode_map: Path, people: int, records: int) -> None:
    """Write records in which a few codes are common and most are rare, as are frequent visitors."""
    rng = np.random.default_rng(1)
    codes = pd.read_csv(phecode_map, dtype=str)[["ICD", "flag"]].drop_duplicates()
    codes = codes.sample(frac=1, random_state=1)
    frequency = 1 / (np.arange(len(codes)) + 10)
    icd, vocabulary = pa.array(codes["ICD"]), pa.array("ICD" + codes["flag"] + "CM")
    names = ["person_id", "date", "ICD", "vocabulary_id"]
    with path.open("wb") as file:
        for first in range(0, people, PEOPLE_AT_ONCE):
            size = min(PEOPLE_AT_ONCE, people - first)
            rows = records * size // people
            diseases = rows // VISITS_A_CODE
            visits = rng.gamma(1.5, size=size)
            person = 1_000_000 + first + rng.choice(size, diseases, p=visits / visits.sum())
            code = rng.choice(len(codes), diseases, p=frequency / frequency.sum())
            disease = np.append(np.arange(diseases), rng.integers(diseases, size=rows - diseases))
            rng.shuffle(disease)
            day = np.datetime64("1998-01-01") + rng.integers(9000, size=rows)
            columns = [
                person[disease],
                day,
                icd.take(code[disease]),
                vocabulary.take(code[disease]),
            ]
            options = csv.WriteOptions(
                include_header=not first,
                delimiter="\t",
                quoting_style="none",
                quoting_header="none",
            )
            csv.write_csv(pa.table(columns, names), file, options)


def measure(name: str, *command: object) -> None:
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{name} failed"
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{name}: {seconds:.1f} CPU seconds, {usage.ru_maxrss / 1e6:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--map", type=Path, required=True, help="a map of PheTK's, not compressed")
    parser.add_argument("--version", default="X", help="of the map: X or 1.2")
    parser.add_argument("--people", type=int, default=50_000)
    parser.add_argument("--records", type=int, default=5_000_000)
    parser.add_argument("--phetk", help="a Python that can import phetk")
    parser.add_argument("--folder", type=Path, default=Path("work/benchmark"))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    table = options.folder / f"records_{options.people}_{options.records}.tsv"
    if not table.exists():
        write_records(table, options.map, options.people, options.records)
    results = options.folder / f"endpoints_{os.getpid()}"
    measure("crosspgs", sys.executable, "-c", OURS, table, options.map, results)
    if options.phetk:
        counts = results / "phetk.tsv"
        measure("PheTK", options.phetk, "-c", PHETK, table, options.map, counts, options.version)


if __name__ == "__main__":
    main()
