"""Who and what the cohort takes from .fam files, .bim files and lists."""

import numpy as np
import pytest

from crosspgs.errors import InputError
from preparing import counts, run_prepare, write_genotypes, write_table

PEOPLE = ["0 007 1", "0 7 2", "-1 -1", "0 c 1", "0 d 2"]


@pytest.fixture
def prepare(tmp_path):
    def run(*variants, people=PEOPLE, **lists):
        bed = write_genotypes(tmp_path / "g.bed", people, variants or ["1 rs1 5 A G"])
        for option, text in lists.items():
            (tmp_path / option).write_text(text)
        return run_prepare(tmp_path, [bed], **{option: tmp_path / option for option in lists})

    return run


def test_withdrawn_people_are_left_out_and_counted(prepare):
    cohort, notes = prepare()
    assert cohort.people.IID.tolist() == ["007", "7", "c", "d"]
    assert cohort.people.male.tolist() == [True, False, True, False]
    assert cohort.places(0).tolist() == [0, 1, 3, 4]
    assert counts(notes)["left out: withdrawn (a negative ID)"] == 1


def test_files_with_other_people_in_other_orders_are_joined_by_id(tmp_path):
    first = write_genotypes(tmp_path / "a.bed", PEOPLE, ["2 a 1 A G", "2 b 2 A G"])
    second = write_genotypes(tmp_path / "b.bed", ["0 d", "0 x", "0 7", "0 007"], ["1 c 1 A G"])
    cohort, notes = run_prepare(tmp_path, [first, second])
    assert cohort.people.IID.tolist() == ["007", "7", "d"]
    assert [cohort.places(file).tolist() for file in (0, 1)] == [[0, 1, 4], [3, 2, 0]]
    assert [(f.people, f.start, f.stop) for f in cohort.layout.files] == [(5, 0, 2), (4, 2, 3)]
    people = counts(notes, unit="people")
    left_out = sum(count for what, count in people.items() if what.startswith("left out"))
    assert (people["in the genotypes"], left_out) == (6, 3)


@pytest.mark.parametrize(
    "text",
    ["7\nd\n", "0 7\n0 d\n", "#FID\tIID\n0\td\n0\t7\n", "eid\n7\nd", "0 7 0 0 1 -9\n0 d 0 0 1 -9"],
)
def test_lists_of_people(prepare, text):
    assert prepare(keep=text)[0].people.IID.tolist() == ["7", "d"]
    assert prepare(remove=text)[0].people.IID.tolist() == ["007", "c"]


def test_a_remove_list_may_name_other_people_but_not_our_people_in_another_form(prepare):
    cohort, notes = prepare(remove="x\ny\n")
    assert len(cohort.people) == 4
    assert "none of its IDs" in notes.warnings[0]
    with pytest.raises(InputError, match="c_c"):
        prepare(remove="c_c\n")


def test_variants_are_normalised_sorted_and_counted(prepare):
    cohort, notes = prepare(
        *("23 x 5 A G", "chr10 ten 1 A G", "02 two 9 a g", "chr2 . 3 ACGTACGT A"),
        *("2 again 9 G A", "2 two 9 T G", "25 par 1 A G", "Y y 1 A G", "chrM m 1 A G"),
        *("0 nowhere 5 A G", "1 negative -9 A G", "1 zero 0 A G"),
    )
    assert cohort.variants(["chrom", "pos", "id", "a1", "a2", "row"]).to_numpy().tolist() == [
        ["2", 3, "2:3:A:ACGTACGT", "ACGTACGT", "A", 3],
        ["2", 9, "two", "A", "G", 2],
        ["2", 9, "two", "T", "G", 5],
        ["10", 1, "ten", "A", "G", 1],
        ["X", 5, "x", "A", "G", 0],
        ["XY", 1, "par", "A", "G", 6],
    ]
    assert counts(notes, unit="variants") == {
        "in the genotypes": 12,
        "left out: no position": 3,
        "left out: on chromosome Y or MT": 2,
        "left out: repeats a position and alleles": 1,
        "in use": 6,
    }


@pytest.mark.parametrize("last", ["29", "X"])
def test_beside_x_or_higher_numbers_23_to_26_are_autosomes(prepare, last):
    cohort, _ = prepare(*(f"{chrom} v 1 A G" for chrom in ("23", "24", "26", last)))
    assert cohort.variants().chrom.tolist() == ["23", "24", "26", last]
    assert not cohort.layout.human


def test_lists_of_variants(prepare):
    variants = [f"1 rs{n} {n} A G" for n in range(1, 5)]
    cohort, _ = prepare(*variants, extract='SNP\n"rs1"\nrs2,rs4\n', exclude="rs2")
    assert cohort.variants().id.tolist() == ["rs1", "rs4"]
    with pytest.raises(InputError, match=r'"1:1"; the genotypes have "rs1"'):
        prepare(*variants, extract="1:1\n")


def test_a_list_may_name_nothing_but_not_in_another_form_of_id(prepare):
    variants = [f"1 rs{n} {n} A G" for n in range(1, 5)]
    for text in ("SNP\nrs429358\n", ""):
        assert len(prepare(*variants, exclude=text)[0].variants()) == 4
    with pytest.raises(InputError, match=r'"1:2:G:A"; the genotypes have "rs1"'):
        prepare(*variants, exclude="1:2:G:A\n")
    with pytest.raises(InputError, match='"C" for "c"'):
        prepare(remove="007\nC\n")


def test_a_truncated_bed_is_refused_with_both_sizes(tmp_path):
    bed = write_genotypes(tmp_path / "g.bed", PEOPLE, ["1 a 1 A G", "1 b 2 A G"])
    bed.write_bytes(bed.read_bytes()[:-1])
    with pytest.raises(InputError, match=r"has 6 bytes.* 5 people .* 2 variants .* need 7"):
        run_prepare(tmp_path, [bed])


def test_a_chromosome_in_two_files_is_refused(tmp_path):
    merged = write_genotypes(tmp_path / "all.bed", PEOPLE, ["1 a 1 A G", "2 b 1 A G"])
    part = write_genotypes(tmp_path / "two.bed", PEOPLE, ["chr2 b 1 A G"])
    with pytest.raises(InputError, match=r"all\.bed and two\.bed both hold chromosome 2"):
        run_prepare(tmp_path, [merged, part])


def test_a_person_twice_in_the_fam_is_refused(prepare):
    with pytest.raises(InputError, match='"0 a" is on more than one row'):
        prepare(people=["0 a", "0 b", "0 a"])


@pytest.mark.parametrize(
    ("stem", "pheno", "traits", "people", "variants", "measured"),
    [
        ("mouse_hs1940/mouse_hs1940", "bglr_phenotypes.tsv", "Obesity.BMI", 1940, 10300, 1814),
        ("penncath_lite/penncath_lite", "penncath_clinical.csv", "CAD", 1401, 4367, 1401),
        ("soynam/soynam", "phenotypes_derived.tsv", "yield", 5180, 4312, 5143),
        ("lassosum/testsample", "testsample.pheno.txt", "pheno", 200, 1799, 180),
        ("regenie_example/example_3chr", "phenotype_bin_wNA.txt", "Y1", 500, 500, 450),
    ],
)
def test_public_sets_load(tmp_path, public_data, stem, pheno, traits, people, variants, measured):
    bed = public_data / "genotypes" / f"{stem}.bed"
    cohort, notes = run_prepare(tmp_path, [bed], pheno=bed.parent / pheno, traits=traits)
    assert (len(cohort.people), len(cohort.variants())) == (people, variants)
    assert counts(notes, traits)["with a value and all covariates"] == measured


def test_a_number_that_marks_the_missing_cells_among_words(tmp_path):
    names = [f"p{number}" for number in range(40)]
    bed = write_genotypes(tmp_path / "g.bed", [f"0 {name}" for name in names])
    site = ["-9", "-3", *["Leeds", "York"] * 19]
    covar = write_table(tmp_path / "c.tsv", ResearchID=names, site=site)
    with pytest.raises(InputError, match="not a number"):
        run_prepare(tmp_path, [bed], covar=covar)
    cohort, notes = run_prepare(tmp_path, [bed], covar=covar, missing_codes="-3")
    assert cohort.layout.covariates == ["site=york"]
    assert counts(notes, "site") == {"taken as missing: -9": 1, "taken as missing: -3": 1}


def test_the_kinship_table_of_all_of_us(tmp_path):
    names = [f"p{number}" for number in range(200)]
    bed = write_genotypes(tmp_path / "g.bed", [f"0 {name}" for name in names])
    pheno = write_table(tmp_path / "p.tsv", research_id=names, Q=np.sqrt(range(200)))
    pairs = write_table(
        tmp_path / "k.tsv", **{"i.s": "p1", "j.s": ["p7", "p8"], "kin": [0.25, None]}
    )
    cohort, notes = run_prepare(tmp_path, [bed], pheno=pheno, relatives=pairs)
    assert cohort.relatives[["one", "other", "kinship"]].to_numpy().tolist() == [[1, 7, 0.25]]
    assert counts(notes, "k.tsv") == {"ignored: no kinship": 1}
