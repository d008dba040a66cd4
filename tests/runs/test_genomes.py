"""A person's score is the same in every form of their genome, and a doubtful genome is refused."""

import gzip
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pysam
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pysam import bcftools

import crosspgs
from crosspgs import InputError
from crosspgs.genomes import vcf, vcf_text
from crosspgs.genotypes.steps.decode_vcf import decoded_records
from genome_files import Species
from preparing import run_prepare

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SPECIES = Species()
CALLS = SPECIES.draw(1, 0)[:, 0]
TRUTH = SPECIES.weight @ CALLS
WEIGHTS = SPECIES.weights()
# As in a file of risk alleles. Which allele of an indel is the reference's can then not be told.
MIXED = SPECIES.weights(np.arange(300) % 3 == 0)[SPECIES.is_snp]


def score(genotypes, **options):
    if "model" not in options:
        options.setdefault("weights", WEIGHTS)
    return crosspgs.score(genotypes=genotypes, progress=False, **options)


def sums(genotypes, **options):
    return score(genotypes, **options).scores["weights"].to_numpy()


def numbers(genotypes, **options):
    return score(genotypes, **options).scores.select_dtypes("number").to_numpy()


@pytest.fixture(scope="module")
def fasta(tmp_path_factory):
    return SPECIES.fasta(tmp_path_factory.mktemp("reference") / "genome.fa")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    bed = SPECIES.bed(folder / "cohort.bed", map(str, range(300)), SPECIES.draw(300, 99))
    return score(bed, save_model=True).save(folder / "results") / "model"


@settings(
    max_examples=4,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(seed=st.integers(0, 2**32 - 1), missing=st.sampled_from([0.1, 0]))
@pytest.mark.parametrize("source", ["model", "weights", "mixed"])
def test_every_form_gives_one_score_alone_and_in_a_batch(
    tmp_path, fasta, model, source, seed, missing
):
    options = {"model": {"model": model}, "weights": {}, "mixed": {"weights": MIXED}}[source]
    shifted = source == "mixed" or seed % 2 == 1
    genome_options = options | {"absent": "reference", "reference": fasta if shifted else None}
    calls = SPECIES.draw(7, seed, missing)
    names = list("abcdefg")
    expected = numbers(SPECIES.bed(tmp_path / "all.bed", names, calls), **options)
    files = [
        SPECIES.gvcf(tmp_path / "a.g.vcf", "a", calls[:, 0], shifted=shifted),
        SPECIES.gvcf(tmp_path / "b.gvcf", "b", calls[:, 1], "<*>"),
        SPECIES.variant_sites(tmp_path / "c.vcf", "c", calls[:, 2], shifted),
        SPECIES.full_vcf(tmp_path / "d.vcf", ["d"], calls[:, 3:4]),
        SPECIES.consumer(tmp_path / "e.txt", calls[:, 4], "23andMe"),
        SPECIES.consumer(tmp_path / "f.txt", calls[:, 5], "AncestryDNA"),
        SPECIES.consumer(tmp_path / "g.csv", calls[:, 6], "MyHeritage"),
    ]
    batch = score(files, **genome_options).scores
    assert batch["IID"].tolist() == names
    assert_allclose(batch.select_dtypes("number"), expected, rtol=1e-6, atol=1e-6)
    for person in (seed % 3, 3 + seed % 4):
        alone = numbers(files[person], **(genome_options if person < 3 else options))
        assert_allclose(alone[0], expected[person], rtol=1e-6, atol=1e-6)


def test_people_with_different_arrays_get_what_they_would_alone(tmp_path, model):
    calls = SPECIES.draw(3, 1)
    arrays = [np.arange(300) % 7 > 0, np.arange(300) >= 40, np.arange(300) < 100]
    files = [
        SPECIES.consumer(tmp_path / f"p{person}.txt", calls[:, person], rows=rows)
        for person, rows in enumerate(arrays)
    ]
    batch = numbers(tmp_path / "p*.txt", model=model)
    for person in (0, 1):
        bed = SPECIES.bed(tmp_path / "one.bed", ["p"], calls[:, [person]], arrays[person])
        assert_allclose(batch[person], numbers(bed, model=model)[0], rtol=1e-6, atol=1e-6)
        assert_allclose(batch[person], numbers(files[person], model=model)[0], rtol=1e-6, atol=1e-6)
    assert (batch[:2, -1] < 1).all()  # their fidelity
    assert np.isnan(batch[2]).all()


def copies_of(tmp_path, site, records, on_ref=False, **options):
    """The effect alleles that a gVCF gives at one site, whose records have {0} to {3} for places.

    {a} to {c} are the bases from the site on, and {x} and {y} its ALT and a third allele.
    """
    v = SPECIES.variants.iloc[site]
    bases = SPECIES.sequences[v.chrom]
    third = min(set("ACGT") - {v.ref, v.alt})
    letters = dict(zip("zabc", bases[v.pos - 2 :], strict=False), x=v.alt, y=third)
    lines = [f"chr1 1 . {bases[0]} <*> . . END={v.pos - 2} GT 0/0"]
    lines += ["chr1 " + line.format(*range(v.pos - 1, v.pos + 3), **letters) for line in records]
    weights = SPECIES.weights(on_ref).assign(effect_weight=1.0, allelefrequency_effect=0.25)
    earlier = weights[:site].assign(effect_weight=1e-9)
    path = SPECIES.vcf(tmp_path / "a.vcf", ["a"], lines)
    weights = pd.concat([earlier[SPECIES.is_snp[:site]], weights[site : site + 1]])
    return round(sums(path, weights=weights, min_match=0, **options)[0], 3)


UNKNOWN = 0.5  # what a missing call adds there


@pytest.mark.parametrize(
    ("records", "alt", "ref"),
    [
        ([], UNKNOWN, UNKNOWN),
        (["{0} . {z} . . PASS END={3} GT:DP 0/0:20"], 0, 2),
        (["{0} . {z} . . PASS END={0} GT:DP 0/0:20"], UNKNOWN, UNKNOWN),
        (["{0} . {z} <*> . . END={3} GT:FT 0/0:LowGQX"], UNKNOWN, UNKNOWN),
        (["{1} . {a} {x},<*> . RefCall . GT 0/0"], 0, 2),
        (["{1} . {a} {x},<*> . . . GT 1"], 2, 0),
        (["{1} . {a} {x},<*> . . . GT ./1"], UNKNOWN, UNKNOWN),
        (["{1} . {a} {x},<*> . . . GT 0/2"], UNKNOWN, UNKNOWN),
        (["{1} . {a} {y},<*> . . . GT 0/1"], 0, 1),
        (["{1} . {a} {y},{x},<*> . . . GT 1|2"], 1, 0),
        (["{1} . {a} {y} . . . GT 1/0", "{1} . {a} {x} . . . GT 0/1"], 1, 0),
        (["{1} . {a} {x} . LowQual . GT 1/1", "{1} . {a} {x} . PASS . GT 0/1"], 1, 1),
        (["{0} . {z}{a}{b} N{x}{b} . LowQual . GT 0/1"], UNKNOWN, UNKNOWN),
        (["{0} . {z}{a}{b} {y}{x}{y} . . . GT 1/1"], 2, 0),
        (["{0} . {z}{a}{b} {y}{a}{x} . . . GT 1/1"], 0, 2),
        (["{0} . {z}{a}{b} {y}{y}{x} . . . GT 0/1"], 0, 1),
        (["{0} . {z}{a}{b} {y}{x} . . . GT 1/1"], UNKNOWN, UNKNOWN),
        (["{1} . {a} {a}TTT,<*> . . . GT 1/1"], 0, 2),
        (["{0} . {z}{a}{b}{c} {z} . . . GT 0/1", "{1} . {a} {x},* . . . GT 1/2"], 1, 0),
        (["{0} . {z}{a}{b}{c} {z} . LowQual . GT 0/1"], UNKNOWN, UNKNOWN),
        (["{0} . {z} <DEL> . . END={3} GT 0/1", "{1} . {a} {x} . . . GT 1/1"], 2, 0),
    ],
)
def test_what_a_gvcf_says_of_a_snp(tmp_path, fasta, records, alt, ref):
    found = [copies_of(tmp_path, 20, records, on_ref, reference=fasta) for on_ref in (False, True)]
    assert found == [alt, ref]


def test_a_gap_in_a_gvcf_stays_missing_whatever_absent_says(tmp_path, fasta):
    assert copies_of(tmp_path, 20, [], reference=fasta, absent="reference") == UNKNOWN


def test_an_indel_that_may_be_spelt_otherwise_is_missing_without_a_fasta(tmp_path, fasta):
    path = SPECIES.gvcf(tmp_path / "a.vcf", "a", CALLS, shifted=True)
    filled = np.where(~SPECIES.is_snp & (CALLS > 0), 2 * SPECIES.frequency, CALLS)
    assert sums(path) == pytest.approx(SPECIES.weight @ filled, abs=1e-6)
    assert sums(path, reference=fasta) == pytest.approx(TRUTH, abs=1e-6)


def test_an_indel_of_unknown_direction_is_left_out_for_carriers_too(tmp_path, fasta):
    weights = SPECIES.weights(np.arange(300) % 3 == 0)
    own = np.where(np.arange(300) % 3 == 0, 2 - CALLS, CALLS)
    filled = np.where(SPECIES.is_snp, own, 2 * weights["allelefrequency_effect"])
    results = score(SPECIES.gvcf(tmp_path / "a.vcf", "a", CALLS), weights=weights, reference=fasta)
    assert results.scores["weights"][0] == pytest.approx(SPECIES.weight @ filled, abs=1e-6)
    counts = results.counts.set_index("what")["count"]
    assert counts["left out: no allele is known to be the reference's"] == 30


def test_a_base_without_a_variant_does_not_call_an_indel(tmp_path):
    records = [
        f"chr{v.chrom} {v.pos} . {f'{v.ref} {v.alt}' if call else f'{v.ref[0]} .'} . . . GT "
        + ["0/0", "0/1", "1/1"][call]
        for v, call in zip(SPECIES.variants.itertuples(), CALLS, strict=True)
    ]
    filled = np.where(SPECIES.is_snp, CALLS, 2 * SPECIES.frequency)
    found = sums(SPECIES.vcf(tmp_path / "a.vcf", ["a"], records))
    assert found == pytest.approx(SPECIES.weight @ filled, abs=1e-6)


def test_a_merge_fills_only_its_own_gaps_whether_it_is_scored_or_trains(tmp_path):
    records = ["chr1 9 . G A . . . GT:DP 0/1:20 ./.:. ./.:7 0/0:0 .:."]
    path = SPECIES.vcf(tmp_path / "a.vcf", list("abcde"), records)
    weights = pd.DataFrame({"chr_name": [1], "chr_position": 9, "effect_allele": "A"}).assign(
        other_allele="G", effect_weight=1, allelefrequency_effect=0.25
    )
    assert_allclose(sums(path, weights=weights, absent="reference"), [1, 0, np.nan, np.nan, 0])
    ((_, decoded),) = decoded_records(path, path.name, "reference")
    assert decoded.copies[0].tolist() == [1, 0, -9, -9, 0]


def test_a_score_on_both_strands_loses_only_its_ambiguous_variants(tmp_path, fasta):
    weights = WEIGHTS[SPECIES.is_snp].copy()
    alleles = ["effect_allele", "other_allele"]
    weights.loc[weights.index[::2], alleles] = weights[alleles].replace(list("ACGT"), list("TGCA"))
    options = {"weights": weights, "min_match": 0.3}
    expected = sums(SPECIES.bed(tmp_path / "a.bed", ["a"], CALLS[:, None]), **options)
    gvcf = SPECIES.gvcf(tmp_path / "a.vcf", "a", CALLS)
    assert sums(gvcf, reference=fasta, **options) == pytest.approx(expected, abs=1e-6)
    text = SPECIES.consumer(tmp_path / "a.txt", CALLS)
    assert sums(text, **options) == pytest.approx(expected, abs=1e-6)
    beside_another = numbers(text, weights=[weights, WEIGHTS], min_match=0.3)
    assert beside_another[0, 0] == pytest.approx(expected[0], abs=1e-6)


@pytest.mark.parametrize("on_ref", [False, True, np.arange(300) % 2 == 0])
def test_a_score_without_other_alleles(tmp_path, fasta, on_ref):
    weights = SPECIES.weights(on_ref)[SPECIES.is_snp].drop(columns="other_allele")
    expected = (SPECIES.weight * np.where(on_ref, 2 - CALLS, CALLS))[SPECIES.is_snp].sum()
    gvcf = SPECIES.gvcf(tmp_path / "a.vcf", "a", CALLS)
    reference = None if isinstance(on_ref, bool) else fasta
    assert sums(gvcf, weights=weights, reference=reference) == pytest.approx(expected, abs=1e-6)
    text = SPECIES.consumer(tmp_path / "a.txt", CALLS)
    assert sums(text, weights=weights) == pytest.approx(expected, abs=1e-6)


def test_scores_that_share_variants_get_what_each_would_alone(tmp_path, fasta):
    gvcf = SPECIES.gvcf(tmp_path / "a.vcf", "a", CALLS)
    several = [MIXED, WEIGHTS[100:], MIXED.drop(columns="other_allele")]
    alone = [sums(gvcf, weights=weights, reference=fasta)[0] for weights in several]
    assert_allclose(numbers(gvcf, weights=several, reference=fasta)[0], alone, atol=1e-6)


def moved(by=17):
    return WEIGHTS.assign(chr_position=WEIGHTS["chr_position"] + by)


def test_another_build_is_reached_by_a_chain_by_harmonised_positions_or_by_id(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(vcf, "HEAD_RECORDS", 10)
    chain = tmp_path / "a.chain"
    chain.write_text(
        "".join(
            f"chain 1 chr{chrom} 99999 + 17 90017 chr{chrom} 99999 + 0 90000 {chrom}\n90000\n\n"
            for chrom in SPECIES.sequences
        )
    )
    gvcf = SPECIES.gvcf(tmp_path / "a.vcf", "a", CALLS)
    harmonised = WEIGHTS.assign(hm_chr=WEIGHTS["chr_name"], hm_pos=moved()["chr_position"])
    results = [
        sums(gvcf, weights=moved(), chain=chain),
        sums(gvcf, weights=harmonised),
        sums(SPECIES.consumer(tmp_path / "a.txt", CALLS), weights=moved()),
        sums(SPECIES.full_vcf(tmp_path / "b.vcf", ["b"], CALLS[:, None]), weights=moved()),
        sums(tmp_path / "b.vcf", weights=WEIGHTS.drop(columns=["chr_name", "chr_position"])),
    ]
    assert_allclose(results, TRUTH, atol=1e-6)


@pytest.mark.parametrize("with_fasta", [False, True])
@pytest.mark.parametrize("variants", [300, 25])
def test_a_genome_on_another_build_is_refused(tmp_path, fasta, with_fasta, variants):
    options = {"reference": fasta if with_fasta else None, "absent": "reference", "min_match": 0}
    for write in (SPECIES.gvcf, SPECIES.variant_sites):
        with pytest.raises(InputError, match=r"a\.vcf and .* same genome build"):
            score(write(tmp_path / "a.vcf", "a", CALLS), weights=moved()[:variants], **options)
    text = SPECIES.consumer(tmp_path / "a.txt", CALLS)
    with pytest.raises(InputError, match="genome build, which is GRCh37"):
        score(text, weights=moved()[:variants].drop(columns="rsID"), **options)


@pytest.mark.parametrize("with_fasta", [False, True])
def test_the_few_positions_that_two_builds_share_prove_nothing(tmp_path, fasta, with_fasta):
    unmoved = np.arange(300) < 40
    weights = moved(np.where(unmoved, 0, 17)).drop(columns="allelefrequency_effect")
    gvcf = SPECIES.gvcf(tmp_path / "a.vcf", "a", CALLS)
    assert (CALLS[unmoved & SPECIES.is_snp] > 0).sum() >= 20
    with pytest.raises(InputError, match="same genome build"):
        score(gvcf, weights=weights, reference=fasta if with_fasta else None)


def test_a_proxy_stands_in_for_a_variant_that_the_array_lacks(tmp_path):
    text = SPECIES.consumer(tmp_path / "a.txt", CALLS, rows=np.arange(300) > 0)
    lacking, proxy = SPECIES.variants.iloc[[0, 299]].itertuples()
    pairs = f"{lacking.alt}={proxy.alt},{lacking.ref}={proxy.ref}"
    proxies = pd.DataFrame({"variant": [lacking.id], "proxy": proxy.id, "alleles": pairs})
    expected = SPECIES.weight[:299] @ np.r_[CALLS[299], CALLS[1:299]]
    assert sums(text, weights=WEIGHTS[:299], proxies=proxies) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: Species(1).fasta(text).read_text(), "REF is another base"),
        (lambda text: text.read_text()[:-5000], "truncated"),
        (lambda text: text.read_text().replace(">chr", ">NC_"), "has the sequences NC_1"),
        (lambda text: "rsid\tchromosome\n", "cannot be read as FASTA"),
    ],
)
@pytest.mark.parametrize("lengths", [False, True])
def test_a_fasta_that_does_not_match_is_refused(tmp_path, change, cause, lengths):
    other = tmp_path / "other.fa"
    other.write_text(change(SPECIES.fasta(other)))
    path = SPECIES.variant_sites(tmp_path / "a.vcf", "a", CALLS, lengths=lengths)
    with pytest.raises(InputError, match=f"--reference: other.fa .*{cause}"):
        score(path, absent="reference", reference=other)


def test_a_fasta_may_be_compressed_or_indexed(tmp_path):
    plain = SPECIES.fasta(tmp_path / "genome.fa")
    (tmp_path / "packed.fa.gz").write_bytes(gzip.compress(plain.read_bytes()))
    pysam.faidx(str(plain))
    gvcf = SPECIES.gvcf(tmp_path / "a.vcf", "a", CALLS, shifted=True)
    before = sorted(tmp_path.iterdir())
    for reference in (plain, tmp_path / "packed.fa.gz"):
        assert sums(gvcf, reference=reference) == pytest.approx(TRUTH, abs=1e-6)
    assert sorted(tmp_path.iterdir()) == before


def bgzipped(path):
    return Path(pysam.tabix_index(str(path), preset="vcf"))


def zipped(path):
    with zipfile.ZipFile(path.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, "genome_Full_2020.txt")
    return path.with_suffix(".zip")


def gzipped(path):
    path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes()))
    return path.with_name(path.name + ".gz")


@pytest.mark.parametrize(
    ("name", "pack", "cut"),
    [
        ("a.vcf", None, 3),
        ("a.vcf", bgzipped, 28),
        ("a.vcf", bgzipped, 500),
        ("a.vcf", gzipped, 500),
        ("a.txt", None, 3),
        ("a.txt", None, 4),
        ("a.txt", gzipped, 500),
        ("a.txt", zipped, 500),
    ],
)
def test_a_truncated_file_is_refused(tmp_path, name, pack, cut):
    path = tmp_path / name
    SPECIES.consumer(path, CALLS) if name == "a.txt" else SPECIES.gvcf(path, "a", CALLS)
    path = pack(path) if pack else path
    assert sums(path) == pytest.approx(TRUTH, abs=1e-6)
    path.write_bytes(path.read_bytes()[:-cut])
    with pytest.raises(InputError, match=f"{path.name}.*truncated"):
        score(path)


def test_variant_sites_need_a_word_on_what_is_absent(tmp_path, fasta):
    path = SPECIES.variant_sites(tmp_path / "a.vcf", "a", CALLS)
    for options in ({}, {"reference": fasta}, {"weights": WEIGHTS[:8]}):
        with pytest.raises(InputError, match=r"variant sites only.*--absent reference"):
            score(path, min_match=0, **options)
    with pytest.raises(InputError, match="Give --reference"):
        score(path, absent="reference", weights=MIXED)
    with pytest.raises(InputError, match="gives no positions"):
        score(path, absent="reference", weights=WEIGHTS.drop(columns=["chr_name", "chr_position"]))
    with pytest.warns(UserWarning, match="these scores are biased"):
        found = sums(path, absent="missing", min_match=0)
    filled = np.where(CALLS > 0, CALLS, 2 * SPECIES.frequency)
    assert found == pytest.approx(SPECIES.weight @ filled, abs=1e-6)


def test_a_chromosome_without_any_record_is_not_taken_as_reference(tmp_path):
    on_first = (SPECIES.variants.chrom == "1").to_numpy()
    first = SPECIES.variant_sites(tmp_path / "a1.vcf", "a", CALLS * on_first)
    SPECIES.variant_sites(tmp_path / "a2.vcf", "a", CALLS * ~on_first)
    filled = np.where(on_first, CALLS, 2 * SPECIES.frequency)
    half = sums(first, absent="reference", min_match=0.3)
    assert half == pytest.approx(SPECIES.weight @ filled, abs=1e-6)
    assert sums(tmp_path / "a?.vcf", absent="reference") == pytest.approx(TRUTH, abs=1e-6)


def test_an_exome_is_not_taken_for_a_whole_genome(tmp_path, fasta):
    path = SPECIES.variant_sites(tmp_path / "a.vcf", "a", CALLS * (np.arange(300) % 20 == 0))
    with pytest.raises(InputError, match="not of a whole genome"):
        score(path, absent="reference", reference=fasta)


def test_an_array_that_is_filled_in_as_a_genome_is_pointed_out(tmp_path):
    path = SPECIES.full_vcf(tmp_path / "a.vcf", ["a"], CALLS[:, None], np.arange(300) % 9 > 0)
    with pytest.warns(UserWarning, match="Score arrays in a run without it"):
        score(path, absent="reference")


def test_two_people_with_one_name_are_not_joined(tmp_path):
    for number, calls in enumerate(SPECIES.draw(2, 0).T):
        SPECIES.gvcf(tmp_path / f"p{number}.vcf", "SAMPLE", calls)
    with pytest.raises(InputError, match=r"p0\.vcf and p1\.vcf both have calls of SAMPLE"):
        score(tmp_path / "p*.vcf")


@pytest.mark.parametrize("suffix", [".vcf.gz", ".bcf"])
def test_the_index_gives_what_the_whole_file_does(tmp_path, fasta, monkeypatch, suffix):
    calls = SPECIES.draw(1, 3, missing=0.1)[:, 0]
    text = SPECIES.gvcf(tmp_path / "a.vcf", "a", calls, shifted=True)
    options = {"weights": WEIGHTS[5::4], "reference": fasta, "min_match": 0.5}
    expected = sums(text, **options)
    path = tmp_path / f"a{suffix}"
    bcftools.view("-o", str(path), str(text), catch_stdout=False)
    monkeypatch.setattr(vcf_text, "CHUNK_BYTES", 1000)
    assert sums(path, **options) == expected

    bcftools.index("--csi" if suffix == ".bcf" else "--tbi", str(path))
    monkeypatch.setattr(vcf, "HEAD_RECORDS", 10)
    monkeypatch.setattr(vcf_text, "BYTES_A_LOOK_UP", 1)
    monkeypatch.setattr(vcf_text, "all_lines", None)
    assert sums(path, **options) == expected


def test_each_persons_imputed_dosages_are_used(tmp_path):
    dosages = np.random.default_rng(0).integers(0, 17, (300, 2)) / 8
    for person, values in enumerate(dosages.T):
        records = [
            f"chr{v.chrom} {v.pos} . {v.ref} {v.alt} . . . GT:DS:DP 0/0:{value}:0"
            for v, value in zip(SPECIES.variants.itertuples(), values, strict=True)
        ]
        path = SPECIES.vcf(tmp_path / f"p{person}.vcf", [f"p{person}"], records)
        line = '##FORMAT=<ID=DS,Number=A,Type=Float,Description="">\n#CHROM'
        path.write_text(path.read_text().replace("#CHROM", line))
    expected = SPECIES.weight * np.where(np.arange(300) % 3 == 0, 2 - dosages.T, dosages.T)
    found = sums(tmp_path / "p*.vcf", weights=MIXED)
    assert_allclose(found, expected[:, SPECIES.is_snp].sum(axis=1), atol=1e-5)


def test_a_man_is_known_by_his_one_x(tmp_path):
    head = "# rsid\tchromosome\tposition\tgenotype\n"
    for name, call in {"him": "A", "her": "AG"}.items():
        (tmp_path / f"{name}.txt").write_text(f"{head}rs1\t1\t9\tGG\nrs2\tX\t9\t{call}\n")
    weights = pd.DataFrame({"rsID": ["rs1", "rs2"]}).assign(
        effect_allele="A", other_allele="G", effect_weight=1
    )
    files = [tmp_path / "him.txt", tmp_path / "her.txt"]
    assert sums(files, weights=weights).tolist() == [2, 1]
    # A woman's call within her deletion may be haploid too.
    for name, calls in {"he": ["1", "1", "0"], "she": ["0/1", "1", "1/1"]}.items():
        records = [f"X {9 + n} rs{2 + n} G A . . . GT {call}" for n, call in enumerate(calls)]
        files += [SPECIES.vcf(tmp_path / f"{name}.vcf", [name], records)]
    cohort, _ = run_prepare(tmp_path, files, weights=weights, absent="missing")
    assert cohort.people["male"].tolist() == [True, False, True, False]


def test_what_cannot_be_read_as_a_genome_is_refused(tmp_path):
    gvcf = SPECIES.gvcf(tmp_path / "a.vcf", "a", CALLS)
    with pytest.raises(InputError, match="is a gVCF, which can be scored"):
        crosspgs.cross_predict(genotypes=gvcf, pheno=pd.DataFrame({"IID": ["a"], "y": 1}))
    cohort = SPECIES.full_vcf(tmp_path / "c.vcf", list(map(str, range(20))), SPECIES.draw(20, 0))
    with pytest.raises(InputError, match=r"c\.vcf is a cohort's"):
        score([gvcf, cohort])
    WEIGHTS.to_csv(tmp_path / "w.csv")
    with pytest.raises(InputError, match=r"w\.csv is not the raw data"):
        score(tmp_path / "w.csv")
