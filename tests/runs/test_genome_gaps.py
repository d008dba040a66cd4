"""Gaps that depend on the genotype stop a run. Random gaps and other ancestries do not."""

import numpy as np
import pandas as pd
import pysam
import pytest
from pysam import bcftools

import crosspgs
from crosspgs import InputError
from crosspgs.genomes.balance import Balance, lacks_usual_alleles
from genome_files import Species
from preparing import run_prepare

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SPECIES = Species(variants=4000)
SPECIES.frequency = np.random.default_rng(0).beta(0.5, 0.7, 4000).clip(0.02, 0.98)
FAMILY = SPECIES.draw(5, 0)
WEIGHTS = SPECIES.weights()


def score(genotypes, weights=WEIGHTS, **options):
    return crosspgs.score(
        genotypes=genotypes, weights=weights, min_match=0, progress=False, **options
    )


def without_depths(path):
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if "<ID=DP," not in line))
    return path


@pytest.mark.parametrize("kept", [1, 2])
def test_part_of_a_familys_sequenced_vcf_is_not_an_array_even_for_a_short_score(tmp_path, kept):
    path = SPECIES.full_vcf(
        tmp_path / "a.vcf", list("ab")[:kept], FAMILY[:, :kept], FAMILY.any(axis=1)
    )
    path.write_text(path.read_text().replace("PASS\t.\tGT", "PASS\t.\tGT:DP"))
    weights = WEIGHTS[:80].drop(columns="allelefrequency_effect")
    with pytest.raises(InputError, match=r"called from reads.*--absent reference"):
        score(path, weights)
    results = score(path, weights, absent="reference")
    truth = SPECIES.weight[:80] @ FAMILY[:80, :kept]
    assert results.scores["weights"].to_numpy() == pytest.approx(truth, abs=1e-6)
    assert not any("arrays" in warning for warning in results.warnings)


def test_without_depths_the_alleles_tell_a_relative_from_an_array(tmp_path):
    varies = FAMILY[:, :3].any(axis=1)
    with pytest.raises(InputError, match="too many other alleles for any ancestry"):
        score(SPECIES.full_vcf(tmp_path / "a.vcf", ["a"], FAMILY[:, :1], varies))
    # This array lacks as many variants at each frequency, but whatever the person has there.
    on_array = SPECIES.draw(3, 1).any(axis=1)
    found = score(SPECIES.full_vcf(tmp_path / "a.vcf", ["a"], FAMILY[:, :1], on_array))
    filled = np.where(on_array, FAMILY[:, 0], 2 * SPECIES.frequency)
    assert found.scores["weights"][0] == pytest.approx(SPECIES.weight @ filled, abs=1e-5)


@pytest.mark.parametrize("as_genomes", [False, True])
def test_a_whole_familys_variant_sites_are_refused(tmp_path, as_genomes):
    path = SPECIES.full_vcf(tmp_path / "a.vcf", list("abcde"), FAMILY, FAMILY.any(axis=1))
    with pytest.raises(InputError, match="variant sites only"):
        score(path if as_genomes else without_depths(path))


def test_gvcfs_must_be_merged_as_gvcfs(tmp_path):
    species = Species()
    calls = species.draw(2, 0)
    fasta = species.fasta(tmp_path / "genome.fa")
    files = [
        pysam.tabix_index(str(species.gvcf(tmp_path / f"{name}.vcf", name, own)), preset="vcf")
        for name, own in zip("ab", calls.T, strict=True)
    ]
    merged = tmp_path / "merged.vcf"
    weights = species.weights()[species.is_snp]
    bcftools.merge("-o", str(merged), *files, catch_stdout=False)
    with pytest.raises(InputError, match="plain merge of gVCFs"):
        score(merged, weights)
    bcftools.merge("--gvcf", str(fasta), "-o", str(merged), *files, catch_stdout=False)
    truth = (species.weight * species.is_snp) @ calls
    assert score(merged, weights).scores["weights"].to_numpy() == pytest.approx(truth, abs=1e-6)


def test_lost_records_are_not_taken_as_reference(tmp_path):
    kept = np.random.default_rng(0).random(4000) > 0.3
    path = SPECIES.variant_sites(tmp_path / "a.vcf", "a", FAMILY[:, 0] * kept)
    with pytest.raises(InputError, match="has lost records"):
        score(path, absent="reference")
    # Without alleles that nearly everybody has, a distant ancestry could explain as much.
    with pytest.warns(UserWarning, match="distant ancestry, or the VCFs have lost records"):
        score(path, WEIGHTS[SPECIES.frequency < 0.8], absent="reference")


def test_no_ancestry_is_stopped_with_the_frequencies_of_any_other(public_data):
    prefix = public_data / "genotypes" / "1000g_five_ancestries" / "kg"
    ancestry = pd.read_csv(f"{prefix}.pop.tsv", sep="\t")["pop"].to_numpy()
    packed = np.fromfile(f"{prefix}.bed", np.uint8)[3:].reshape(-1, len(ancestry) // 4)
    codes = np.stack([packed >> shift & 3 for shift in (0, 2, 4, 6)], axis=2)
    calls = np.array([2, -1, 1, 0], np.int8)[codes.reshape(len(packed), -1)]
    chance = np.random.default_rng(0).random(len(calls))
    for source in set(ancestry):
        frequency = calls[:, ancestry == source].mean(axis=1) / 2
        rarer = np.minimum(frequency, 1 - frequency)
        arrays = [chance > 0.02, chance > 0.5, rarer > 0.05, chance > np.exp(-rarer / 0.08)]
        for copies in calls.T[::50]:
            assert not lacks_usual_alleles(frequency, copies)
            for typed in arrays:
                balance = Balance.of(frequency[typed], copies[typed])
                assert not balance.gaps_are_reference(frequency[~typed])


def test_a_score_that_nobody_could_have_is_withheld(tmp_path):
    species = Species()
    cohort = species.bed(tmp_path / "cohort.bed", map(str, range(300)), species.draw(300, 99))
    model = score(cohort, species.weights(), save_model=True).save(tmp_path / "out") / "model"
    calls = species.draw(2, 0)
    # As many ALT alleles and heterozygotes as ever, but the most where they weigh most.
    for band in np.array_split(np.argsort(species.frequency), 15):
        calls[band[np.argsort(species.weight[band])], 0] = np.sort(calls[band, 0])
    both = species.bed(tmp_path / "both.bed", ["a", "b"], calls)
    with pytest.warns(UserWarning, match="further than its variants can explain"):
        scores = score(both, None, model=model).scores
    assert scores["weights"].isna().tolist() == [True, False]
    with pytest.raises(InputError, match="further than its variants can explain"):
        score(species.bed(tmp_path / "a.bed", ["a"], calls[:, :1]), None, model=model)


def test_a_consumer_file_with_two_letters_on_x_shows_the_sex(tmp_path):
    for name, calls in {"he": ["AA", "GG"] * 40, "she": ["AA", "GG", "AG", "GG"] * 20}.items():
        rows = [f"rs{n}\tX\t{n}\t{call}\n" for n, call in enumerate(calls, 1)]
        (tmp_path / f"{name}.txt").write_text("rsid\tchrom\tpos\tgenotype\n" + "".join(rows))
    weights = pd.DataFrame({"rsID": ["rs1", "rs2"]}).assign(
        effect_allele="A", other_allele="G", effect_weight=1
    )
    cohort, _ = run_prepare(tmp_path, [tmp_path / "he.txt", tmp_path / "she.txt"], weights=weights)
    assert cohort.people[["male", "female"]].to_numpy().tolist() == [[True, False], [False, True]]
