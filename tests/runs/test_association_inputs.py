"""--association where the tested files know other things than those that train the score."""

import numpy as np
import pandas as pd
import pytest
import yaml

from association_experiments import read_ssf
from crosspgs import InputError
from in_process import cross_predict
from preparing import counts, new_run, notes_of, write_genotypes

PEOPLE = 600
IDS = [f"p{number}" for number in range(PEOPLE)]
MALE = np.arange(PEOPLE) % 2 == 0
SEXES = np.where(MALE, 1, 2)
QUICK = {"methods": "ct", "folds": 2, "pc_count": 0, "negative_control": False}
QUICK |= {"relatives": "ignore", "association": True, "save_model": False}
rng = np.random.default_rng(0)
ARRAY = rng.binomial(2, 0.3, (60, PEOPLE))
ON_X = np.where(
    MALE, 2 * rng.binomial(1, 0.3, (2000, PEOPLE)), rng.binomial(2, 0.3, (2000, PEOPLE))
)
TRAITS = pd.DataFrame(
    {
        "IID": IDS,
        "uneven": rng.normal(size=PEOPLE) * np.where(MALE, 2.5, 1),
        "disease": (rng.random(PEOPLE) < np.where(MALE, 0.4, 0.05)).astype(int),
        "skewed": np.exp(2 * ARRAY[0] + rng.normal(size=PEOPLE)),
    }
)


def bed(path, calls, chrom=1, sexes=0, prefix="v", start=1):
    people = [f"{iid} {iid} {sex}" for iid, sex in zip(IDS, np.resize(sexes, PEOPLE), strict=True)]
    variants = [f"{chrom} {prefix}{row} {start + 50_000 * row} A G" for row in range(len(calls))]
    return write_genotypes(path, people, variants, calls)


@pytest.fixture
def start(tmp_path):
    """Set up a run that trains on one autosome."""

    def new(sexes=0, prefix="v", **options):
        array = bed(tmp_path / "array.bed", ARRAY, sexes=sexes, prefix=prefix)
        return new_run(tmp_path, [array], **QUICK | {"pheno": TRAITS} | options)

    return new


def metadata(run, trait):
    return yaml.safe_load((run.folder / f"association/{trait}.tsv.gz-meta.yaml").read_text())


def test_x_takes_sex_from_whichever_input_has_it(start, tmp_path):
    def tested(in_file=0, **options):
        x = bed(tmp_path / "x.bed", ON_X, "X", in_file, "x")
        run = start(test_genotypes=x, traits="uneven,disease", **options).everything(["evaluate"])
        tables = pd.concat(read_ssf(run.folder, trait) for trait in ("uneven", "disease"))
        return (tables["beta"] / tables["standard_error"]).to_numpy(), run

    covariate = pd.DataFrame({"IID": IDS, "sex": 1 - MALE})
    for options in (
        {"in_file": SEXES},
        {"covar": covariate},
        {"covar": covariate, "in_file": SEXES},
    ):
        z, run = tested(**options)
        assert np.allclose((z.reshape(2, -1) ** 2).mean(axis=1), 1, atol=0.1)
        assert sum("sex" in name for name in metadata(run, "uneven")["adjusted_covariates"]) == 1
    with pytest.raises(InputError, match=r"x\.bed has chromosome X, but no input says who is male"):
        tested()


def test_sexes_show_wrong_ids_in_a_file_that_shares_no_variant(start, tmp_path):
    order = np.random.default_rng(1).permutation(PEOPLE)
    for sexes, message in [(SEXES[order], "have another sex"), (SEXES, "calls of two X")]:
        x = bed(tmp_path / "x.bed", ON_X[:, order], "X", sexes, "x")
        with pytest.raises(InputError, match=message):
            start(SEXES, test_genotypes=x).survey()


def test_rsids_show_wrong_ids_and_another_build(start, tmp_path):
    options = {"prefix": "rs", "build": "hg19", "traits": "uneven"}
    lifted = bed(tmp_path / "t.bed", 2 - ARRAY, prefix="rs", start=777)
    run = start(test_genotypes=lifted, **options).everything(["evaluate"])
    assert counts(notes_of(run), "t.bed")["compared with --genotypes"] == len(ARRAY)
    assert metadata(run, "uneven")["genome_assembly"] == "NR"
    reordered = bed(tmp_path / "t.bed", ARRAY[:, ::-1], prefix="rs", start=777)
    with pytest.raises(InputError, match="other calls than in --genotypes"):
        start(test_genotypes=reordered, **options).survey()


def test_exclude_may_name_the_variants_of_any_one_file(start, tmp_path):
    files = [bed(tmp_path / "a.bed", ARRAY, prefix="rs"), bed(tmp_path / "b.bed", ARRAY, 2, 0, "b")]

    def excluding(name):
        (tmp_path / "exclude.txt").write_text(name)
        return notes_of(start(test_genotypes=files, exclude=tmp_path / "exclude.txt").survey())

    for name, scope in {"rs3": "a.bed", "v3": "cohort"}.items():
        notes = excluding(name)
        assert counts(notes, scope)["left out: in --exclude"] == 1
        assert not any("exclude.txt" in warning for warning in notes.warnings)
    assert any("names no variant" in warning for warning in excluding("rs999").warnings)
    with pytest.raises(InputError, match="names no variant"):
        excluding("1:5:A:G")


def test_the_results_state_the_scale_and_the_model_that_were_used(tmp_path):
    array = bed(tmp_path / "array.bed", ARRAY)
    run = cross_predict(tmp_path, beds=[array], pheno=TRAITS, **QUICK)
    assert metadata(run, "uneven")["adjusted_covariates"] == []
    assert "score of the other" not in run.section("association")
    assert "log odds ratio" in metadata(run, "disease")["author_notes"]
    loci = pd.read_csv(run.path("loci.tsv"), sep="\t", index_col="trait")
    for text in (loci["scale"]["skewed"], run.section("association")):
        assert "tails drawn in, not its own units" in text
    run = cross_predict(tmp_path, beds=[array], pheno=TRAITS, **QUICK, transform="none")
    assert metadata(run, "skewed")["author_notes"] == "The scale of beta: the trait's units."


def test_min_mac_is_refused_without_association(start):
    with pytest.raises(InputError, match="--min_mac needs --association"):
        start(association=False, min_mac=5).prepare()
