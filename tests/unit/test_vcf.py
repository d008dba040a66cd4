"""Reading VCF and BCF: each field, ploidy, filters, and what is refused."""

import gzip

import numpy as np
import pandas as pd
import pytest
from numpy import nan

from crosspgs.errors import InputError
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from genotype_files import blurred, lists_of_bed, read_all, write_pgen
from in_process import cross_predict, files_of, surveyed
from preparing import counts, run_prepare
from vcf_files import write_vcf

PEOPLE = ["007", "b", "c"]


def read(folder, *records, suffix=".vcf"):
    return read_all(folder, write_vcf(folder / f"a{suffix}", PEOPLE, records))


@pytest.mark.parametrize("suffix", [".vcf", ".vcf.gz", ".bcf"])
def test_each_way_to_state_genotypes(tmp_path, suffix):
    cases = [
        ("chr1", "A", "GT 0/0 1|0 1/1", [[0, 1, 2]]),
        ("chr1", "A", "GT ./. ./1 .", [[nan, nan, nan]]),
        ("chr1", ".", "GT 0/0 0/0 ./.", [[0, 0, nan]]),
        ("chr1", "A,TT", "GT 1/2 2/2 0/1", [[1, 0, 1], [1, 2, 0]]),
        ("chr1", "A", "GT:DS 0/0:0.25 0/1:. ./.:1.5", [[0.25, 1, 1.5]]),
        ("chr1", "A", "GT:DS 1/1 .:0.5 ./.:.", [[2, 0.5, nan]]),
        ("chr1", "A,T", "DS 0.5,1 0,2 .", [[0.5, 0, nan], [1, 2, nan]]),
        ("chr1", "A,T", "GT:DS 0/1:. 2/2:. ./.:.", [[1, 0, nan], [0, 2, nan]]),
        ("chr1", "A", "GP 0.5,0.25,0.25 0,0,0 .", [[0.75, nan, nan]]),
        ("chr1", "A,T", "GP 0,.5,0,0,.5,0 0,0,.25,.25,0,.5 .", [[1, 0.5, nan], [0.5, 1.25, nan]]),
        ("chr1", "A", "GT:GP:DS 0/0:1,0,0:0.125 0/1:0,1,0:1 1/1:0,0,1:2", [[0.125, 1, 2]]),
        ("chrX", "A", "GT 1 0/1 0", [[2, 1, 0]]),
        ("chrX", "A", "GT:DS 1:0.75 0/1:0.75 .:0.5", [[1.5, 0.75, 1]]),
        ("chrX", "A", "GP 0.25,0.75 0.25,0.75,0 1,0", [[1.5, 0.75, 0]]),
        ("chrX", "A", "HDS 0.75 0.5,0.25 .", [[1.5, 0.75, nan]]),
    ]
    records = [f"{c} {n + 1} . G {alt} . . . {cells}" for n, (c, alt, cells, _) in enumerate(cases)]
    cohort, decoded = read(tmp_path, *records, suffix=suffix)
    np.testing.assert_array_equal(decoded, [row for *_, rows in cases for row in rows])
    assert cohort.variants().id[3:5].tolist() == ["1:4:G:A", "1:4:G:TT"]
    assert cohort.people.IID.tolist() == PEOPLE
    assert cohort.people.male.tolist() == [True, False, True] == (~cohort.people.female).tolist()


def test_sites_that_failed_a_filter_are_counted(tmp_path):
    filters = enumerate(["PASS", "LowQual", ".", "GENOTYPED", "GENOTYPED;LowQual"])
    records = [f"chr1 {n + 1} v{n} G A . {verdict} . GT 0/0 0/1 1/1" for n, verdict in filters]
    cohort, notes = run_prepare(tmp_path, [write_vcf(tmp_path / "a.vcf", PEOPLE, records)])
    assert cohort.variants().id.tolist() == ["v0", "v2", "v3"]
    assert counts(notes)["left out: its FILTER is not PASS"] == 2
    assert not (cohort.people.male | cohort.people.female).any()


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ("chr1 9 . G A . . . GT 0/0 0/1", "record 1 cannot be read"),
        ("chr1 9 . G A . . . DS 0 one 2", "record 1 cannot be read"),
        ("chr1 9 . G A . . . GT 0/0 0/2 0/0", "chr1:9: its GT has an allele that ALT"),
        ("chr1 9 . G A . . . GT 0/0 0/0/1 0/0", "one or two alleles"),
        ("chr1 9 . G A . . . DS 0 2.5 1", "more than a person has"),
        ("chr1 9 . G A,T . . . DS 0 1 1", "a value for each ALT"),
        ("chrX 9 . G A . . . GT:DS 1:2 0/1:1 0:0", "more than a person has"),
        ("chrX 9 . G A . . . DS 1 1 0", "who has one X"),
        ("chr1 9 . G A . . . GP 0,30,90 30,0,30 90,30,0", "Phred"),
        ("chr1 9 . G A . . . DP 3 4 5", "none of GT, DS"),
    ],
)
def test_records_that_cannot_be_right(tmp_path, record, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, record)


@pytest.mark.parametrize(
    ("suffix", "change"),
    [
        (".vcf", lambda data: data[:-2]),
        (".vcf", lambda data: b""),
        (".vcf", lambda data: data[: data.index(b"chr1\t")]),
        (".vcf", lambda data: gzip.compress(data)[:-20]),
        (".vcf.gz", lambda data: data[:-28]),
        (".vcf.gz", lambda data: data[:-50] + bytes([data[-50] ^ 1]) + data[-49:]),
        (".bcf", lambda data: data[:-60]),
        (".bcf", lambda data: data[:-50] + bytes([data[-50] ^ 1]) + data[-49:]),
        (".bcf", lambda data: gzip.decompress(data)[:-5]),
    ],
)
def test_a_truncated_or_damaged_file_is_refused(tmp_path, suffix, change):
    records = [f"chr1 {n + 1} . G A . . . DS 0 1 1.25" for n in range(5000)]
    path = write_vcf(tmp_path / f"a{suffix}", PEOPLE, records)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(InputError, match=path.name):
        run_prepare(tmp_path, [path])


def test_a_vcf_trains_as_its_pgen_does_but_for_the_stated_r2(tmp_path):
    design = Design(people=400, variants=120, causal=20, pcs=1, folds=2)
    write_cohort(design, tmp_path / "c")
    people, variants = lists_of_bed(tmp_path / "c.bed")
    calls = simulate_cohort(design)[1].clip(0).astype(float)
    values = (blurred(np.random.default_rng(0), calls, 0.1) * 64).round() / 64
    options = files_of(tmp_path / "c") | {"methods": "ct", "folds": 2, "relatives": "ignore"}

    def as_vcf(name, infos):
        records = [
            "{0} {2} {1} {4} {3} . . {5} DS ".format(*variant.split(), info)
            + " ".join(map(str, row))
            for variant, info, row in zip(variants, infos, values, strict=True)
        ]
        return [write_vcf(tmp_path / name, ["_".join(p.split()[:2]) for p in people], records)]

    pgen = [write_pgen(tmp_path / "a.pgen", people, variants, values)]
    expected, decoded = (
        cross_predict(tmp_path, **options | {"beds": beds}).scores
        for beds in (pgen, as_vcf("a.vcf", ["."] * 120))
    )
    pd.testing.assert_frame_equal(decoded, expected, check_exact=True)

    stated = as_vcf("b.vcf", ["R2=0.69", "R2=0.7", *["R2=1"] * 118])
    folder, _ = surveyed(tmp_path, **options | {"beds": stated, "maf": 0, "min_info": 0.7})
    poor = pd.read_parquet(folder / "statistics.parquet").poorly_imputed
    assert np.flatnonzero(poor).tolist() == [0]


@pytest.mark.parametrize("name", ["cineca/cineca_synthetic_subset", "tiny1000g/tiny1000G"])
def test_public_files_agree_with_their_other_format(tmp_path, public_data, name):
    prefix = public_data / "genotypes" / name
    theirs, expected = read_all(tmp_path, next(prefix.parent.glob("*.?gen")))
    ours, decoded = read_all(tmp_path, prefix.with_suffix(".vcf.gz"))
    assert ours.people.IID.equals(theirs.people.IID)
    assert ours.variants().pos.equals(theirs.variants().pos)
    swapped = (ours.variants().a1 != theirs.variants().a1).to_numpy()[:, None]
    # On X, the second pair of files differ in their last person.
    np.testing.assert_array_equal(np.where(swapped, 2 - decoded, decoded)[:, :-1], expected[:, :-1])
