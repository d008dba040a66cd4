"""From genotypes and health records to scores, risks and a PheWAS of incident disease."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from statsmodels.duration.hazard_regression import PHReg

import documented
from crosspgs import (
    Design,
    InputError,
    cross_predict,
    evaluate,
    find_endpoints,
    predict_risk,
    write_cohort,
)
from crosspgs.simulation.records import COVER_END, health_records
from record_examples import ENDPOINTS, generate, naive, with_diagnosis

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

QUICK = {"methods": "ct", "folds": 2, "relatives": "ignore", "progress": False}
DISEASES = (
    "bowel: {codes: [C18-C20], exclude: [K51]}\nheart: [I21]\nprostate: {codes: C61, sex: male}"
)


def counts(results, words):
    return results.counts.loc[results.counts["what"].str.contains(words), "count"].sum()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The follow-up has each person's true `score`."""
    folder = tmp_path_factory.mktemp("records")
    cohort = write_cohort(Design(people=2000, variants=300, causal=15, pcs=2), folder / "c")
    people, records = health_records(cohort)
    records = records[records["code"] != "K51.9"]
    (folder / "diseases.yaml").write_text(DISEASES)
    files = {"records": records, "endpoints": folder / "diseases.yaml"}
    genotypes = {"genotypes": folder / "c.bed", "covar": folder / "c.covar.tsv"} | QUICK
    return people.assign(last_date=COVER_END, score=cohort.genetic["Q1"]), files, genotypes


def test_the_published_list_has_each_case_and_each_person_excluded(tmp_path):
    people, records = generate(3)
    (tmp_path / "e.yaml").write_text(ENDPOINTS)
    removed = people[:20]
    results = find_endpoints(
        records=[records, people], endpoints=tmp_path / "e.yaml", remove=removed[["IID"]]
    )
    expected = naive(people[20:], records).query("status != 0")
    expected["status"] = np.where(expected["status"] == 1, "case", "excluded")
    listed = results.endpoints.astype({"first_date": "datetime64[s]"})
    assert_frame_equal(
        *(
            table[listed.columns].sort_values(["endpoint", "IID"], ignore_index=True)
            for table in (listed, expected)
        )
    )
    kept = records[~records["IID"].isin(removed["IID"])]
    by_code = results.endpoint_codes.set_index(["endpoint", "system", "code"])["people"]
    assert by_code["bowel", "ICD9", "V10.05"] == kept.query("code == 'V10.05'")["IID"].nunique()
    page = (results.save(tmp_path / "out") / "report.html").read_text()
    assert f"<td>V10.05</td><td>{by_code['bowel', 'ICD9', 'V10.05']}</td>" in page
    assert documented.omissions(tmp_path / "out") == []


def test_an_endpoint_is_the_trait_that_a_column_would_be(study):
    people, files, genotypes = study
    ill = people["IID"].isin(files["records"].query("code.str.match('C18|C20')")["IID"])
    pheno = people[["IID"]].assign(bowel=ill.astype(int))
    stranger = pd.DataFrame({"IID": ["nobody"], "code": "C18", "date": pd.Timestamp("2010-01-01")})
    files = files | {"records": pd.concat([files["records"], stranger])}
    results = cross_predict(**files, **genotypes, traits="BOWEL", outcomes="prostate")
    assert_frame_equal(results.scores, cross_predict(pheno=pheno, **genotypes).scores)
    assert counts(results, "ignored: not in the cohort") == 1
    tested = results.metrics.query("score == 'bowel' and trait == 'prostate'")
    assert tested["n"].item() == (people["sex"] == "male").sum()


def test_genotypes_and_records_give_the_risks_of_a_follow_up_joined_by_hand(study, tmp_path):
    people, files, genotypes = study
    people = people.drop(columns="score")
    by_hand = cross_predict(
        followup=with_diagnosis(people, files["records"], "C18|C20"), **genotypes
    )
    results = cross_predict(followup=people, endpoint="bowel", outcomes="*", **files, **genotypes)
    assert_frame_equal(results.scores, by_hand.scores)
    assert_frame_equal(results.predictions, by_hand.predictions)
    assert counts(results, "a diagnosis before entry") > 80
    incident = results.incident.set_index("endpoint")
    assert incident["z"]["bowel"] > 4 > 3 > incident["z"].drop("bowel").abs().max()
    omitted = documented.omissions(results.save(tmp_path / "out"))
    assert not [line for line in omitted if line.startswith("incident")]


def risks(people, files, **options):
    return predict_risk(followup=people, endpoint="bowel", **files, **options, progress=False)


def test_a_washout_is_a_later_entry(study):
    people, files, _ = study
    washed = risks(people, files, washout=4)
    later = risks(people.assign(entry_date=people["entry_date"] + pd.Timedelta(days=1461)), files)
    assert_frame_equal(washed.predictions, later.predictions, rtol=1e-3)
    first = with_diagnosis(people, files["records"], "C18|C20")["diagnosis_date"]
    days = (first - people["entry_date"]).dt.days
    assert counts(washed, "diagnosed in the washout") == days.between(1, 1461).sum() > 40


def test_follow_up_ends_with_the_cover_and_deaths_can_come_from_the_records(study):
    people, files, _ = study
    end = files["records"].query("date < '2015-06-01'")["date"].max()
    early = files["records"][files["records"]["date"] <= end]
    deaths = people["death_date"].where(people["death_date"] <= end)
    cut = with_diagnosis(people.assign(last_date=end, death_date=deaths), early, "C18|C20")
    expected = predict_risk(followup=cut, progress=False).predictions

    bare = people.drop(columns=["last_date", "death_date"])
    with_deaths = files | {"records": [files["records"], people[["IID", "death_date"]].dropna()]}
    stated = risks(bare, with_deaths, cover_end=f"{end:%F}")
    assert_frame_equal(stated.predictions, expected)
    assert counts(stated, "followed until cover ends") == deaths.isna().sum()
    noticed = risks(people, files | {"records": early})
    assert_frame_equal(noticed.predictions, expected)
    assert any(f"The records stop on {end:%F}" in warning for warning in noticed.warnings)
    with pytest.raises(InputError, match="nothing says when follow-up ends"):
        risks(bare, files)


def test_only_what_is_known_at_entry_takes_a_person_out_of_the_follow_up(study):
    people, files, _ = study
    plain = risks(people, files).predictions
    joined = with_diagnosis(people, files["records"], "C18|C20")
    case = joined.query("diagnosis_date > entry_date")["IID"].iloc[0]
    early, late, unborn, future = joined[joined["diagnosis_date"].isna()]["IID"].iloc[:4]
    odd = [(case, "K51", "2000-01-01"), (early, "K51", "2000-01-01"), (late, "K51", "2012-01-01")]
    odd += [(unborn, "C18", "1920-01-01"), (future, "C18", "2150-01-01")]
    more = pd.DataFrame(odd, columns=files["records"].columns)
    results = risks(people, files | {"records": [files["records"], more]})
    assert set(plain["IID"]) - set(results.predictions["IID"]) == {case, early, unborn, future}
    assert counts(results, "excluding or lone code before entry") == 2
    assert counts(results, "before the birth") == counts(results, "in the future") == 1
    assert counts(results, "a diagnosis without a date") == 2


def test_hazard_ratios_are_those_of_statsmodels(study):
    people, files, genotypes = study
    covar = pd.read_csv(genotypes["covar"], sep="\t")[["IID", "PC1", "PC2"]]
    results = evaluate(
        scores=people[["IID", "score"]],
        covar=covar,
        followup=people,
        washout=1,
        outcomes="*",
        progress=False,
        **files,
    )
    assert "predictions" not in results.tables
    for endpoint, code in [("bowel", "C18|C20"), ("heart", "I21.0"), ("prostate", "C61")]:
        table = with_diagnosis(people, files["records"], code).merge(covar)
        table["age"] = (table["entry_date"] - table["birth_date"]).dt.days / 365.25
        table["male"] = (table["sex"] == "male").astype(float)
        end = table[["diagnosis_date", "death_date", "last_date"]].min(axis=1)
        table["time"] = (end - table["entry_date"]).dt.days / 365.25 - 1
        columns = ["PC1", "PC2", "age", "male"]
        if endpoint == "prostate":
            table, columns = table[table["male"] == 1], columns[:-1]
        table = table[table["time"] > 0]
        design = np.column_stack([np.ones(len(table)), table[columns]])
        score = table["score"] - design @ np.linalg.lstsq(design, table["score"])[0]
        terms = np.column_stack([score / score.std(ddof=0), table[columns]])
        event = table["diagnosis_date"].notna()
        fit = PHReg(table["time"], terms, event, ties="efron").fit()
        ours = results.incident.set_index("endpoint").loc[endpoint]
        assert (ours["n"], ours["cases"]) == (len(table), event.sum())
        assert ours[["beta", "se"]].tolist() == pytest.approx([fit.params[0], fit.bse[0]], abs=1e-4)


def test_mishaps_are_refused_with_their_remedy(study, tmp_path):
    people, files, genotypes = study
    for table in (files["records"], files["records"].rename(columns={"code": "dg"})):
        with pytest.raises(InputError, match="Give a table of diagnoses as --records"):
            cross_predict(pheno=table, **genotypes)
    with pytest.raises(InputError, match='Did you mean "bowel"'):
        cross_predict(traits="bowl", **files, **genotypes)
    with pytest.raises(InputError, match=r"none of its .* IDs is in"):
        risks(people.assign(IID="x" + people["IID"]), files)
    with pytest.raises(InputError, match="which --endpoint would replace"):
        risks(with_diagnosis(people, files["records"], "I21.0"), files)
    with pytest.raises(InputError, match="end on 2001-01-01, before anybody enters"):
        risks(people, files, cover_end="2001-01-01")
    with pytest.raises(InputError, match="nobody is left"):
        find_endpoints(remove=people[["IID"]], **files)
    assert "name the disease in --endpoint" in find_endpoints(followup=people, **files).warnings[0]
    with pytest.raises(InputError, match="have no possible date"):
        risks(people, files | {"records": files["records"][["IID", "code"]]})
    (tmp_path / "map.csv").write_text("phecode,ICD,flag\n153,C18.7,10\n")
    with pytest.raises(InputError, match="name the phecodes to build scores for"):
        cross_predict(**files | {"endpoints": tmp_path / "map.csv"}, **genotypes)
