"""Whatever a VCF gives is used, or its neglect is counted."""

import gzip
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosspgs.errors import InputError
from crosspgs.genotypes.formats.filesets import read_decoding_counts
from genotype_files import read_all
from preparing import counts, run_prepare
from vcf_files import HEADER, write_vcf

PEOPLE = ["a", "/data/b.bam", "c"]
WITH_FILTERS = HEADER + (
    '##FILTER=<ID=RefCall,Description="">\n'
    '##FORMAT=<ID=FT,Number=1,Type=String,Description="">\n'
    '##FORMAT=<ID=GQ,Number=1,Type=Integer,Description="">\n'
)
PHRED = "30,0.01,60"


@pytest.mark.parametrize("suffix", [".vcf", ".bcf"])
def test_calls_that_fail_ft_are_missing_and_counted(tmp_path, suffix):
    records = [
        "chr1 1 . G A,T . . . GT:FT 1/2:lowGQ;lowDP 0/1:PASS 2/2",
        "chr1 2 . G A . . . GT:DS:FT 0/0:0.25:. 1/1:1.75:low ./.:.:low",
    ]
    vcf = write_vcf(tmp_path / f"a{suffix}", PEOPLE, records, WITH_FILTERS)
    expected = [[np.nan, 1, 0], [np.nan, 0, 2], [0.25, np.nan, np.nan]]
    np.testing.assert_array_equal(read_all(tmp_path, vcf)[1], expected)
    _, notes = run_prepare(tmp_path, [vcf])
    assert counts(notes, vcf.name) == {"taken as missing: FT is not PASS": 2}


def test_phred_scaled_gp_gives_way_to_gt(tmp_path):
    record = f"chr1 1 . G A . . . GT:GP 0/1:{PHRED} 0/0:0,45,450 1/1:90,30,0"
    vcf = write_vcf(tmp_path / "a.vcf", PEOPLE, [record])
    assert read_all(tmp_path, vcf)[1].tolist() == [[1, 0, 2]]


def test_a_site_called_as_reference_is_no_failure(tmp_path):
    record = "chr1 1 . G A . RefCall . GT 0/0 0/0 0/0"
    vcf = write_vcf(tmp_path / "a.vcf", PEOPLE, [record], WITH_FILTERS)
    assert read_all(tmp_path, vcf)[1].tolist() == [[0, 0, 0]]


@pytest.mark.parametrize("compressed", [False, True])
def test_a_call_may_start_with_its_phase_from_version_4_4(tmp_path, compressed):
    records = ["chr1 1 . G A . . . GT |0|1 /1/1 0/0", "chrX 1 . G A . . . GT:DS |1:1 /0/1:1 |.:."]
    vcf = write_vcf(tmp_path / "a.vcf", PEOPLE, records, HEADER.replace("v4.2", "v4.4"))
    if compressed:
        (tmp_path / "a.vcf.gz").write_bytes(gzip.compress(vcf.read_bytes()))
        vcf = tmp_path / "a.vcf.gz"
    cohort, dosages = read_all(tmp_path, vcf)
    np.testing.assert_array_equal(dosages, [[1, 2, 0], [2, 1, np.nan]])
    assert cohort.people.IID.tolist() == PEOPLE


def test_a_fault_in_a_file_of_version_4_4_names_that_file(tmp_path):
    records = ["chr1 9 . G A . . . GT |0|2 0/0 0/0"]
    vcf = write_vcf(tmp_path / "a.vcf", PEOPLE, records, HEADER.replace("v4.2", "v4.4"))
    with pytest.raises(InputError, match=r"^a\.vcf, at chr1:9"):
        read_all(tmp_path, vcf)


PERSON = st.fixed_dictionaries(
    {
        "GT": st.sampled_from(["0/0", "0|1", "1/1", "./.", "./1"]),
        "DS": st.sampled_from(["0.25", "1.5", "."]),
        "GP": st.sampled_from(["0.5,0.25,0.25", "0,0.25,0.75", PHRED]),
        "GQ": st.sampled_from(["30", "0", "."]),
        "FT": st.sampled_from(["PASS", ".", "low"]),
    }
)
RECORD = st.tuples(
    st.lists(st.sampled_from(["DS", "GP", "GQ", "FT"]), unique=True),
    st.lists(PERSON, min_size=3, max_size=3),
)


def naive_record(fields, people, neglected):
    """Everyone's dosage by the documented rules. What is passed over is added to `neglected`."""
    source = "GT"
    if "DS" in fields:
        source = "DS"
    elif "GP" in fields and all(person["GP"] != PHRED for person in people):
        source = "GP"
    read = {source, "FT", "GQ"} if source == "GT" else {source, "FT"}
    for field in set(fields) - read:
        neglected[f"with {field} not read, but {source}"] += 1

    dosages = []
    for person in people:
        dosage = np.nan if "." in person["GT"] else person["GT"].count("1")
        if source == "DS" and person["DS"] != ".":
            dosage = float(person["DS"])
        elif source == "GP":
            dosage = np.dot([float(chance) for chance in person["GP"].split(",")], [0, 1, 2])
        if np.isnan(dosage) and person["GT"] == "./1":
            neglected["taken as missing: only one allele is called"] += 1
        if not np.isnan(dosage) and "FT" in fields and person["FT"] == "low":
            neglected["taken as missing: FT is not PASS"] += 1
            dosage = np.nan
        if not np.isnan(dosage) and "GQ" in read & set(fields) and person["GQ"] == "0":
            neglected["taken as missing: DP, MIN_DP or GQ is 0"] += 1
            dosage = np.nan
        dosages.append(dosage)
    return dosages


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(RECORD, min_size=1, max_size=8))
def test_every_field_is_read_or_counted(tmp_path_factory, records):
    folder = tmp_path_factory.mktemp("fields")
    lines = []
    for position, (fields, people) in enumerate(records, 1):
        keys = ["GT", *fields]
        cells = [":".join(person[key] for key in keys) for person in people]
        lines.append(f"chr1 {position} . G A . . . {':'.join(keys)} {' '.join(cells)}")
    cohort, dosages = read_all(folder, write_vcf(folder / "a.vcf", PEOPLE, lines, WITH_FILTERS))

    neglected = Counter()
    expected = [naive_record(fields, people, neglected) for fields, people in records]
    np.testing.assert_array_equal(dosages, expected)
    counted = read_decoding_counts(next(cohort.folder.parent.glob("*/*.people.parquet")))
    assert {count.what: count.count for count in counted} == neglected
