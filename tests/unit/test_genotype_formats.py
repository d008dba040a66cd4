"""Reading .pgen and .bgen: values, alleles, people, and what is refused."""

import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from bgen import BgenWriter
from pgenlib import PgenWriter

import naive
from crosspgs.errors import InputError
from crosspgs.genotypes.blocks import Dosages, dosages
from crosspgs.genotypes.counts import frequencies, survey
from genotype_files import blurred, read_all, write_bgen, write_pgen, write_sample
from in_process import run_weights
from preparing import counts, run_prepare, write_genotypes, write_table

PEOPLE = [f"f{i} p{i} {1 + i % 2}" for i in range(301)]
VARIANTS = [f"1 rs{i} {100 + i} A G" for i in range(40)]
CALLS = naive.random_dosages(np.random.default_rng(1), len(VARIANTS), len(PEOPLE))
IMPUTED = blurred(np.random.default_rng(2), CALLS)
STEP = 2.0**-14
PERSON = ["FID", "IID", "male", "female"]


def write(path, people=PEOPLE, variants=VARIANTS, values=CALLS):
    if path.suffix == ".bed":
        return write_genotypes(path, people, variants, np.nan_to_num(values, nan=-1))
    return (write_pgen if path.suffix == ".pgen" else write_bgen)(path, people, variants, values)


@pytest.mark.parametrize("suffix", [".pgen", ".bgen"])
@pytest.mark.parametrize("values", [CALLS, IMPUTED], ids=["calls", "imputed"])
def test_dosages_calls_and_frequencies_of_the_chosen(tmp_path, suffix, values):
    path = write(tmp_path / f"a{suffix}", values=values)
    (tmp_path / "remove").write_text("f0 p0\nf7 p7\n")
    (tmp_path / "exclude").write_text("rs0\nrs20\n")
    lists = {name: tmp_path / name for name in ("remove", "exclude")}
    cohort, decoded = read_all(tmp_path, path, **lists)
    expected = np.delete(np.delete(values, [0, 7], axis=1), [0, 20], axis=0)
    np.testing.assert_allclose(decoded, expected, atol=STEP)
    assert set(cohort.variants().a1) == {"A"}
    assert cohort.people.loc[1, PERSON].tolist() == ["f2", "p2", True, False]

    genotypes = cohort.open(path, 0)
    assert isinstance(genotypes, Dosages) == (suffix == ".bgen" or values is IMPUTED)
    tallies, sample = survey(genotypes, np.arange(100), threads=2)
    np.testing.assert_array_equal(dosages(sample, np.arange(38)), expected[:, :100].round())
    known = frequencies(tallies, genotypes)
    mean, variance = np.nanmean(expected, axis=1), np.nanvar(expected, axis=1)
    info = variance / (mean * (1 - mean / 2)) if values is IMPUTED else 1
    np.testing.assert_allclose(known.mean, mean, atol=STEP)
    np.testing.assert_allclose(known.sd**2, variance, atol=STEP)
    np.testing.assert_allclose(known.info, info, atol=1e-3)
    np.testing.assert_allclose(known.missing, np.isnan(expected).mean(axis=1))


@pytest.mark.parametrize("suffix", [".bed", ".pgen", ".bgen"])
def test_people_whom_the_x_file_lacks_stay_with_missing_calls(tmp_path, suffix):
    in_x = np.random.default_rng(3).permutation(len(PEOPLE))[:190]
    on_x = [variant.replace("1", "X", 1) for variant in VARIANTS]
    x = write(tmp_path / f"x{suffix}", [PEOPLE[i] for i in in_x], on_x, CALLS[:, in_x])
    sexless = [person.rsplit(" ", 1)[0] for person in PEOPLE]
    paths = x, write(tmp_path / f"a{suffix}", sexless)
    cohort, decoded = read_all(tmp_path, *paths)
    present = np.isin(np.arange(len(PEOPLE)), in_x)
    np.testing.assert_array_equal(decoded, np.vstack([np.where(present, CALLS, np.nan), CALLS]))
    np.testing.assert_array_equal(cohort.people.male, present & (np.arange(len(PEOPLE)) % 2 == 0))
    genotypes = cohort.open(x, 0)
    known = frequencies(survey(genotypes, np.arange(9))[0], genotypes)
    np.testing.assert_allclose(known.missing, np.isnan(CALLS[:, in_x]).mean(axis=1))
    notes = run_prepare(tmp_path, paths)[1]
    assert counts(notes, x.name) == {"not in this file: their calls are missing": 111}


def test_each_alt_allele_of_a_pgen_is_a_variant(tmp_path):
    sites = ["1 skipped 1 A,C,T G", "1 two 2 A G", "1 four 3 A,C,TT G", "1 three 4 c,t g"]
    path = write_pgen(tmp_path / "a.pgen", PEOPLE, sites, CALLS[:4])
    rng, sizes = np.random.default_rng(4), [4, 2, 4, 3]
    codes = [rng.integers(size, size=(len(PEOPLE), 2), dtype=np.int32) for size in sizes]
    with PgenWriter(
        bytes(path), len(PEOPLE), 4, allele_ct_limit=4, hardcall_phase_present=True
    ) as w:
        for alleles_of_site, size in zip(codes, sizes, strict=True):
            w.append_alleles(alleles_of_site.ravel(), all_phased=True, allele_ct=size)
    (tmp_path / "exclude").write_text("skipped\n")
    cohort, decoded = read_all(tmp_path, path, exclude=tmp_path / "exclude")
    assert cohort.variants().a1.tolist() == ["A", "A", "C", "TT", "C", "T"]
    assert set(cohort.variants().a2) == {"G"}
    expected = [
        (codes[s] == allele).sum(axis=1) for s in (1, 2, 3) for allele in range(1, sizes[s])
    ]
    np.testing.assert_array_equal(decoded, expected)
    assert not isinstance(cohort.open(path, 0), Dosages)


@pytest.mark.parametrize("alleles", [2, 3])
@pytest.mark.parametrize("phased", [False, True])
@pytest.mark.parametrize("haploid", [0, 0.5, 1])
def test_bgen_of_any_phase_ploidy_and_alleles(tmp_path, alleles, phased, haploid):
    rng, people = np.random.default_rng(5), len(PEOPLE)
    first, second = rng.dirichlet(np.ones(alleles), (2, people))
    single = rng.random(people) < haploid
    pairs = [(low, high) for high in range(alleles) for low in range(high + 1)]
    joint = first[:, :, None] * second[:, None]
    unphased = np.array([joint[:, a, b] + joint[:, b, a] * (a != b) for a, b in pairs]).T
    chances = np.hstack([first, second]) if phased else unphased
    chances[single, :alleles], chances[single, alleles:] = first[single], np.nan
    chances[3] = np.nan
    write_sample(tmp_path / "a.sample", PEOPLE)
    with BgenWriter(tmp_path / "a.bgen", people, compression="zstd") as bgen:
        ploidy = 1 if single.all() else (2 - single).astype(np.uint8)
        chances = np.ascontiguousarray(chances[:, :alleles] if single.all() else chances)
        bgen.add_variant("v", ".", "X", 5, list("GAC"[:alleles]), chances, ploidy, phased, 16)
    cohort, decoded = read_all(tmp_path, tmp_path / "a.bgen")
    expected = np.where(single[:, None], 2 * first, first + second)
    expected[3] = np.nan
    np.testing.assert_allclose(decoded, expected.T[1:], atol=2e-4)
    assert cohort.variants(["id", "a1", "a2"]).iloc[0].tolist() == ["v", "A", "G"]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("#IID\tSEX\n007\t2\n7\t1\n", ["0", "007", False, True]),
        (
            "##note\n#FID IID SID PAT MAT SEX\r\nf a 0 0 0 M\r\nf b 0 0 0 F\r\n",
            ["f", "a", True, False],
        ),
        ("#IID\na\nb\n", ["0", "a", False, False]),
        ("f a 0 0 1 -9\nf b 0 0 2 -9\n", ["f", "a", True, False]),
    ],
)
def test_forms_of_psam(tmp_path, text, first):
    path = write_pgen(tmp_path / "a.pgen", PEOPLE[:2], VARIANTS, CALLS[:, :2])
    path.with_suffix(".psam").write_text(text)
    assert run_prepare(tmp_path, [path])[0].people.loc[0, PERSON].tolist() == first


def test_compressed_pvar_from_windows(tmp_path):
    path = write(tmp_path / "a.pgen")
    plain = run_prepare(tmp_path, [path])[0].variants()
    with pa.CompressedOutputStream(tmp_path / "a.pvar.zst", "zstd") as stream:
        stream.write(path.with_suffix(".pvar").read_bytes().replace(b"\n", b"\r\n"))
    path.with_suffix(".pvar").unlink()
    pd.testing.assert_frame_equal(run_prepare(tmp_path, [path])[0].variants(), plain)


@pytest.mark.parametrize(
    ("ids", "sample", "expected"),
    [
        (["a_1", "b_2"], None, ["0 a_1", "0 b_2"]),
        (["a_1_a_1", "7_7"], None, ["a_1 a_1", "7 7"]),
        (["0_a", "0_b"], None, ["0 a", "0 b"]),
        (["s1", "s2"], "ID_1 ID_2 missing\n0 0 0\nf a 0\n-1 -1 0\n", ["f a"]),
        ([], "ID sex\r\n0 D\r\na male\r\nb female\r\n", ["0 a", "0 b"]),
    ],
)
def test_people_of_a_bgen(tmp_path, ids, sample, expected):
    path = write_bgen(
        tmp_path / "a.bgen", PEOPLE[:2], VARIANTS, CALLS[:, :2], ids=ids, sample=False
    )
    if sample:
        (tmp_path / "all.sample").write_text(sample)
    people = run_prepare(tmp_path, [path], sample=sample and tmp_path / "all.sample")[0].people
    assert (people.FID + " " + people.IID).tolist() == expected


def cut(size):
    return lambda data: data[:size]


def without_last_line(data):
    return data[: data.rindex(b"\n", 0, -1) + 1]


def overwritten(data):
    return data[:-80] + b"\xff" * 80


def long_header(data):
    return data[:7] + b"\x01" + data[8:]


def far_position(data):
    return data.replace(b"1\x64\0\0\0", b"1\x64\0\0\x80", 1)


@pytest.mark.parametrize(
    ("suffix", "damaged", "change", "message"),
    [
        (".pgen", ".pgen", cut(-1), "a.pgen is truncated"),
        (".pgen", ".pgen", cut(30), "a.pgen is truncated"),
        (".pgen", ".pgen", cut(0), "a.pgen does not start like"),
        (".pgen", ".pgen", gzip.compress, "a.pgen does not start like"),
        (".pgen", ".psam", without_last_line, "301 people, but its .psam lists 300"),
        (".pgen", ".pvar", without_last_line, "40 variants, but its .pvar lists 39"),
        (".pgen", ".pvar", cut(-5), "a.pvar cannot be read as a .pvar"),
        (".pgen", ".pvar", cut(0), "a.pvar cannot be read as a .pvar"),
        (".bgen", ".bgen", cut(-1), "a.bgen: .* truncated"),
        (".bgen", ".bgen", cut(3000), "a.bgen.* truncated"),
        (".bgen", ".bgen", cut(0), "a.bgen cannot be read as a .bgen"),
        (".bgen", ".bgen", gzip.compress, "a.bgen cannot be read as a .bgen"),
        (".bgen", ".bgen", overwritten, "a.bgen cannot be read as a .bgen"),
        (".bgen", ".bgen", lambda data: data[:3000].ljust(len(data), b"\0"), "a.bgen .* damaged"),
        (".bgen", ".bgen", lambda data: data + data[-900:], "a.bgen: it has .* bytes"),
        (".bgen", ".bgen", long_header, "its header does not fit"),
        (".bgen", ".bgen", far_position, "position of rs0 is over"),
        (".bgen", ".sample", without_last_line, "301 people, but a.sample lists 300"),
    ],
)
def test_damaged_files_are_named(tmp_path, suffix, damaged, change, message):
    path = write(tmp_path / f"a{suffix}", values=IMPUTED)
    path.with_suffix(damaged).write_bytes(change(path.with_suffix(damaged).read_bytes()))
    with pytest.raises(InputError, match=message):
        read_all(tmp_path, path)


def test_no_changed_byte_in_the_genotypes_of_a_zlib_bgen_is_read(tmp_path):
    path = write(tmp_path / "a.bgen", variants=VARIANTS[:1], values=IMPUTED[:1])
    cohort, intact = run_prepare(tmp_path, [path])[0], path.read_bytes()
    for place in range(intact.index(b"\x78\x9c"), len(intact), 5):
        path.write_bytes(intact[:place] + bytes([intact[place] ^ 0xFF]) + intact[place + 1 :])
        with pytest.raises(InputError, match=r"a\.bgen cannot be read"):
            survey(cohort.open(path, 0), np.arange(100))


def test_published_weights_are_not_applied_to_a_bgen_that_fails_its_checksum(tmp_path):
    path = write(tmp_path / "a.bgen", values=IMPUTED)
    intact = path.read_bytes()
    path.write_bytes(intact[:-1] + bytes([intact[-1] ^ 1]))
    weights = write_table(tmp_path / "s.txt", rsID=["rs39"], effect_allele="A", effect_weight=1)
    with pytest.raises(InputError, match="rs39 fail their checksum"):
        run_weights(tmp_path, [path], [weights])


def test_probabilities_that_add_up_to_over_one_are_refused(tmp_path):
    values = np.ones((1, len(PEOPLE)))
    path = write_bgen(tmp_path / "a.bgen", PEOPLE, VARIANTS[:1], values, compression=None)
    path.write_bytes(path.read_bytes()[:-2] + b"\xf0\xff")
    with pytest.raises(InputError, match=r"rs0.* sum to more"):
        read_all(tmp_path, path)


def test_a_pvar_must_list_the_further_alleles(tmp_path):
    path = write_pgen(tmp_path / "a.pgen", PEOPLE, VARIANTS[:1], CALLS[:1])
    with PgenWriter(bytes(path), len(PEOPLE), 1, allele_ct_limit=3) as pgen:
        pgen.append_alleles(np.arange(2 * len(PEOPLE), dtype=np.int32) % 3, allele_ct=3)
    with pytest.raises(InputError, match=r"variant 1 has more alleles than its \.pvar"):
        read_all(tmp_path, path)


def test_a_variant_out_of_use_is_not_decoded(tmp_path):
    path = write(tmp_path / "a.bgen")
    path.write_bytes(overwritten(path.read_bytes()))
    (tmp_path / "exclude").write_text("rs39\n")
    decoded = read_all(tmp_path, path, exclude=tmp_path / "exclude")[1]
    np.testing.assert_array_equal(decoded, CALLS[:-1])


def test_a_bgen_needs_its_own_people_in_order(tmp_path):
    nameless = write_bgen(tmp_path / "a.bgen", PEOPLE, VARIANTS, CALLS, sample=False)
    with pytest.raises(InputError, match=r"a\.bgen holds no IDs .* --sample"):
        run_prepare(tmp_path, [nameless])
    ids = [f"p{i}" for i in reversed(range(len(PEOPLE)))]
    with pytest.raises(InputError, match=r'person 1 is "p300", where b\.sample has "p0"'):
        run_prepare(tmp_path, [write_bgen(tmp_path / "b.bgen", PEOPLE, VARIANTS, CALLS, ids=ids)])


def test_a_bed_loads_nothing_for_other_formats():
    code = (
        "import sys, crosspgs.gwas.steps.run, crosspgs.scoring.steps;"
        "import crosspgs.kernels.dosages as d;"
        "print(*sys.modules, *vars(d.to_steps), *vars(d.fill_tiles))"  # `compiled`, once loaded
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pgenlib", "bgen", "cyvcf2", "liftover", "compiled"} & set(loaded)


@pytest.mark.parametrize(
    ("reference", "other", "sample"),
    [
        ("cineca/cineca_synthetic_subset.bed", "cineca_synthetic_subset.pgen", None),
        ("regenie_example/example.bed", "example.pgen", None),
        ("regenie_example/example.bed", "example.bgen", None),
        ("regenie_example/example_3chr.bed", "example_3chr.bgen", None),
        ("regenie_example/example_3chr.bed", "example_3chr_zstd.bgen", "example_3chr.sample"),
    ],
)
def test_public_files_agree_with_their_bed(tmp_path, public_data, reference, other, sample):
    bed = public_data / "genotypes" / reference
    expected_cohort, expected = read_all(tmp_path, bed)
    cohort, decoded = read_all(
        tmp_path, bed.with_name(other), sample=sample and bed.with_name(sample)
    )
    ours, theirs = cohort.variants(), expected_cohort.variants()
    assert ours.id.equals(theirs.id)
    assert cohort.people[["FID", "IID"]].equals(expected_cohort.people[["FID", "IID"]])
    assert ((ours.a1 == theirs.a1) | (ours.a1 == theirs.a2)).all()
    swapped = (ours.a1 != theirs.a1).to_numpy()[:, None]
    np.testing.assert_array_equal(np.where(swapped, 2 - decoded, decoded), expected)


def test_public_bgen_agrees_with_its_vcf(tmp_path, public_data):
    folder = public_data / "genotypes" / "tiny1000g"
    cohort, decoded = read_all(tmp_path, folder / "tiny1000G.bgen")
    with gzip.open(folder / "tiny1000G.vcf.gz", "rt") as vcf:
        header, *sites = (line.split() for line in vcf if not line.startswith("##"))
    assert cohort.people.IID.tolist() == header[9:]
    by_id = {site[2]: site for site in sites}
    assert len(decoded) > 900
    for variant, row in list(zip(cohort.variants().itertuples(), decoded, strict=True))[::10]:
        site = by_id[variant.id]
        code = str(site[3:5].index(variant.a1))
        expected = [call.count(code) * (2 if len(call) == 1 else 1) for call in site[9:]]
        assert row.tolist()[:-1] == expected[:-1]  # on X, the files differ in their last person


def test_a_bgen_with_blank_chromosomes_takes_the_one_in_its_name(tmp_path):
    blank = [variant.replace("1", "NA", 1) for variant in VARIANTS]
    paths = [write(tmp_path / name, variants=blank) for name in ("u_c7_b0.bgen", "chrX.bgen")]
    assert run_prepare(tmp_path, paths)[0].variants().chrom.tolist() == ["7"] * 40 + ["X"] * 40
    for name, variants in [("a", blank), ("chr1-22", blank), ("chr1", blank[20:] + blank[:20])]:
        with pytest.raises(InputError, match="have no chromosome"):
            run_prepare(tmp_path, [write(tmp_path / f"{name}.bgen", variants=variants)])
