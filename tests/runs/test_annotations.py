"""--annotations: how its files are read, and what the prior learns from them."""

import gzip

import numpy as np
import pandas as pd
import pytest

from annotation_experiments import enriched_cohort, regions, write_annot
from crosspgs import store
from crosspgs.errors import InputError
from crosspgs.ld.annotations import Annotations
from crosspgs.ld.steps.annotate import AnnotateSettings, annotate
from crosspgs.notes import Notes
from methods_experiments import on_own_folds
from preparing import run_prepare, write_genotypes

SHAPE = {"people": 4000, "variants": 12_000, "causal": 500, "h2": 0.6, "missing": 0, "pcs": 0}
SHAPE |= {"folds": 2}
SITES = ["1 rs1 100 A G", "1 rs2 101 A G", "1 rs3 200 A G", "1 rs4 201 A G", "23 rs5 150 A G"]


@pytest.fixture
def read(tmp_path):
    bed = write_genotypes(tmp_path / "g.bed", ["a a 1", "b b 2"], SITES)
    (weights := tmp_path / "w.txt").write_text("rsID effect_allele effect_weight\nrs1 A 1\n")
    roster, _ = run_prepare(tmp_path, [bed], weights=[weights])

    def from_texts(texts):
        for name, text in texts.items():
            data = text.encode()
            (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        annotate(AnnotateSettings([tmp_path / name for name in texts]), roster.folder, tmp_path)
        annotations = store.load(tmp_path / "variants.annotations", Annotations)
        return dict(
            zip(annotations.names, (annotations.levels / 255).round(2).tolist(), strict=True)
        )

    return from_texts


@pytest.mark.parametrize(
    "text",
    [
        "chr1\t100\t200\nchr1\t100\t150\nchr2\t0\t900\nchrX\t149\t150\n",
        'browser hide all\ntrack name="a b"\n1 100 200 p1 0 +\r\n\r\n23 149 150 p2 0 -\r\n',
        "#chrom,chromStart,chromEnd\n1,100,200\nX,149,150",
        "1\t100\t200\tstop\nX\t149\t150\tstart\n2\t5\t9\tstop\n",
    ],
)
def test_a_bed_region_excludes_its_start_and_includes_its_end(read, text):
    assert read({"open.v2.bed.gz": text}) == {"open.v2": [0, 1, 1, 0, 1]}


def test_regions_on_other_chromosomes_are_counted(read, tmp_path):
    read({"a.bed": "1\t100\t200\nNC_000023.10\t149\t150\n"})
    counts = Notes.load([tmp_path / "annotate.notes.json"]).counts
    assert {count.unit: count.count for count in counts if count.scope == "a.bed"} == {
        "regions": 1,
        "variants": 2,
    }


@pytest.mark.parametrize("position", ["200.0", "2e+02"])
def test_a_position_is_a_number_however_it_is_written(read, position):
    text = f"CHR BP SNP c\n1 100 rs1 0\n1 101 rs2 0\n1 201 rs4 0\n1.0 {position} . 1\n"
    assert read({"a.annot": text}) == {"c": [0, 0, 1, 0, 0.25]}


def test_annot_files_match_by_id_before_position_and_fill_in_the_mean(read, tmp_path):
    top = "CHR\tBP\tSNP\tCM\tbase\tcoding\tempty\n"
    first = "1\t101\trs1\t0\t1\t1\t0\n1\t7\trs2\t0\t1\t0\t0\n1\t200\t.\t0\t1\t0\t0\n"
    texts = {"b.1.annot.gz": top + first, "b.X.annot": top + "X\t150\trs9\t0\t1\t0\t0\n"}
    assert read(texts) == {"coding": [1, 0, 0, 0.25, 0]}
    notes = Notes.load([tmp_path / "annotate.notes.json"])
    assert notes.warnings == ["--annotations: left out, as the same for every variant: empty."]
    assert [count.count for count in notes.counts if "not listed" in count.what] == [1]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"a.annot": "coding\n1\n0\n"}, "not the thin one"),
        ({"a.annot": "CHR BP SNP c\n1 100 rs1 1\n1 101 rs2 0\n"}, "only 40% of"),
        ({"a.annot": "CHR BP SNP c\n1 100 rs1 yes\n"}, "line 2, column c"),
        ({"a.annot": "CHR BP SNP c\n1 4.293 rs1 1\n"}, "not a whole number"),
        ({"a.bed": "1\t500\t100\n"}, "is not an end"),
        ({"a.bed": "rs1\nrs2\n"}, "a start and an end"),
        ({"a.bed": "9\t0\t500\n"}, "the same for every variant"),
        ({"a.bed": "1\t0\t100\n", "a.bed.gz": "1\t0\t100\n"}, "twice"),
        ({f"{k}.bed": "" for k in range(251)}, "at most 250"),
    ],
)
def test_faults_are_named(read, texts, message):
    with pytest.raises(InputError, match=message):
        read(texts)


@pytest.fixture(scope="module")
def enriched(tmp_path_factory):
    """A function that runs with one true annotation among 30 useless ones, and the truth."""
    prefix = tmp_path_factory.mktemp("annotations") / "c"
    variants, inside, pheno, genetic = enriched_cohort(prefix, SHAPE, "number", 1)
    rng = np.random.default_rng(2)
    columns = {f"a{k}": regions(rng, len(inside)) * rng.random(len(inside)) for k in range(30)}
    annot = write_annot(prefix.with_suffix(".annot"), variants, true=inside * 1, **columns)
    options = {"pheno": pheno, "annotations": annot, "methods": "full", "negative_control": False}
    return lambda **other: on_own_folds(prefix.parent, prefix, **options | other), genetic, pheno


def test_the_prior_finds_the_true_annotation_and_gains(enriched):
    run, genetic, _ = enriched
    plain, informed = run(annotations=None), run()
    r2 = [(genetic.corrwith(run.scores) ** 2).mean() for run in (plain, informed)]
    assert r2[1] > 1.03 * r2[0]
    learnt = informed.table("annotations.tsv").groupby("annotation")["enrichment"].max()
    assert 3 < learnt.pop("true") < 20 and learnt.between(0.8, 1.25).mean() > 0.9
    assert "true" in informed.section("methods")


def test_annotations_leak_nothing(enriched):
    run, _, pheno = enriched
    before, table = run(), pd.read_csv(pheno, sep="\t")
    victims = (before.scores["fold"] == 1) & (before.scores["half"] == 2)
    table.loc[victims, "T0"] = np.random.default_rng(1).standard_normal(victims.sum())
    table.to_csv(noisy := pheno.with_name("noisy.tsv"), sep="\t", index=False)
    after = run(pheno=noisy)
    change = (before.scores["T0"] - after.scores["T0"]).abs()
    assert change.notna().all() and change[victims].max() == 0 < change[~victims].max()


def test_annotations_need_a_method_with_a_prior(enriched):
    with pytest.raises(InputError, match="informs `bayes` and `full`"):
        enriched[0](methods="ct,lassosum")
