"""Genotypes that are cut anywhere, into files of any names, are the same genotypes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosspgs.cohort.variant_order import file_rows, order_variants
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from genotype_files import lists_of_bed
from in_process import cross_predict, files_of
from preparing import counts, run_prepare, write_genotypes

PEOPLE = ["a a 1", "b b 2"]
GENOME = pd.DataFrame(
    {"chrom": np.repeat(["1", "2", "10", "X"], 5), "pos": np.tile([5, 6, 70, 80, 900], 4)}
).assign(a1="A", a2="G")


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sets(st.sampled_from([k for k in range(1, 20) if k % 5]), min_size=1), st.data())
def test_the_order_of_the_variants_is_that_of_one_file(cuts, data):
    stretch = np.searchsorted(sorted(cuts), GENOME.index, side="right")
    numbers = np.array(data.draw(st.permutations(range(len(cuts) + 1))))
    variants = GENOME.assign(file=numbers[stretch]).sample(frac=1, random_state=0)
    ordered = order_variants(variants, [str(number) for number in numbers], Notes())
    pd.testing.assert_frame_equal(ordered.drop(columns="file"), GENOME)
    for file, rows in enumerate(file_rows(ordered, len(numbers))):
        assert list(rows) == np.flatnonzero(numbers[stretch] == file).tolist()


def prepare(folder, **sites_by_file):
    beds = [
        write_genotypes(
            folder / f"{name}.bed",
            PEOPLE,
            ["{} . {} A G".format(*site.split(":")) for site in sites],
        )
        for name, sites in sites_by_file.items()
    ]
    return run_prepare(folder, beds)


def test_stretches_may_overlap_at_their_ends(tmp_path):
    cohort, notes = prepare(tmp_path, late=["1:2", "1:3", "1:4"], early=["1:1", "1:2", "1:3"])
    assert cohort.variants().pos.tolist() == [1, 2, 3, 4]
    assert counts(notes)["left out: repeats a position and alleles"] == 2


def test_files_that_take_turns_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"snps\.bed and indels\.bed take turns.*1:3.*concat"):
        prepare(tmp_path, snps=["1:1", "1:3"], indels=["1:2"])


def test_the_pseudoautosomal_regions_may_stand_apart(tmp_path):
    first, middle, last = "X:100000", "X:50000000", "X:155800000"
    cohort, _ = prepare(tmp_path, par1=[first], par2=[last], x=[middle])
    assert cohort.variants().id.tolist() == [f"{site}:G:A" for site in (first, middle, last)]
    cohort, notes = prepare(tmp_path, par=[first, last], x=[middle])
    assert sorted(cohort.variants().chrom) == ["X", "XY", "XY"]
    assert counts(notes, "par.bed") == {"pseudoautosomal: taken as XY": 2}


@pytest.mark.parametrize("options", [{"methods": "ct,lassosum,bayes"}, {"methods": "full"}])
def test_training_gives_the_scores_of_one_file(tmp_path, options):
    design = Design(people=500, variants=300, causal=20, pcs=0, folds=2)
    write_cohort(design, tmp_path / "c")
    people, variants = lists_of_bed(tmp_path / "c.bed")
    calls = simulate_cohort(design)[1]
    stretches = [slice(200, 300), slice(0, 70), slice(70, 200)]  # the last has both chromosomes
    parts = [
        write_genotypes(tmp_path / f"part{number}.bed", people, variants[rows], calls[rows])
        for number, rows in enumerate(stretches)
    ]
    options |= files_of(tmp_path / "c") | {"folds": 2, "pc_count": 2, "negative_control": False}
    whole = cross_predict(tmp_path, **options)
    split = cross_predict(tmp_path, **options | {"beds": parts})
    pd.testing.assert_frame_equal(split.scores, whole.scores, atol=1e-4, rtol=0)


def test_thinning_counts_the_variants_of_every_file(tmp_path):
    design = Design(people=300, variants=300, causal=20, pcs=1, folds=2)
    write_cohort(design, tmp_path / "c")
    people, variants = lists_of_bed(tmp_path / "c.bed")
    calls = simulate_cohort(design)[1]
    early, late = (
        write_genotypes(tmp_path / f"from{rows.start}.bed", people, variants[rows], calls[rows])
        for rows in (slice(0, 70), slice(70, 300))
    )
    options = {"pheno": tmp_path / "c.pheno.tsv", "max_variants": 100}
    in_order, _ = run_prepare(tmp_path, [early, late], **options)
    reversed_files, _ = run_prepare(tmp_path, [late, early], **options)
    assert len(in_order.variants()) <= 100
    assert reversed_files.variants().id.equals(in_order.variants().id)
