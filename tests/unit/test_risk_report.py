"""The whole step: what it writes, and what the report must not show."""

import re

import numpy as np
import pandas as pd
import pytest

from crosspgs import predict_risk
from crosspgs.errors import InputError
from crosspgs.report.sections import draw_sections
from crosspgs.risk.report.withholding import withhold
from crosspgs.risk.steps.validate import validate_risk
from risk_examples import Run, example, settings, stage

NAME = "<b>$x/../y"


def page_of(folder):
    return "".join(draw_sections([folder / "risk.section"], folder / "plots").values())


def with_a_small_group():
    files = example()
    people = files["followup"].assign(site="<i>big", prevalent=0, screen_time=np.nan)
    cases = people.index[(people["status"] == 1) & (people["time"] < 5)]
    healthy = people.index[people["time"] > 5]
    people.loc[[*cases[:3], *healthy[:200]], "site"] = "small"
    people.loc[[*cases[3:20], *healthy[200:400]], "site"] = "middle"
    people.loc[healthy[-2:], "prevalent"] = 1
    return files | {"followup": people}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder, files = tmp_path_factory.mktemp("step"), with_a_small_group()
    people = files["followup"]
    files["scores"] = people[["IID"]].assign(fold=people.index % 5 + 1, half=1, crc=people["score"])
    files["risk_models"] = f'"{NAME}": {{terms: [score]}}\nplain: {{terms: [endoscopy]}}'
    chosen = settings(risk_score="crc", validation="stack", subgroups="site")
    validate_risk(chosen, stage(folder / "in", files | {"development": None}), folder)
    return folder


@pytest.mark.parametrize(
    ("name", "columns"),
    {
        "predictions": "IID model horizon risk",
        "calibration": "model horizon group level n observed expected eo eo_low eo_high "
        "expected_gera eo_gera eo_gera_low eo_gera_high",
        "deciles": "model horizon decile n predicted observed observed_low observed_high",
        "relative_risk": "model ancestry stratum n cases expected observed observed_low",
        "discrimination": "model horizon group level auc auc_low auc_high brier",
        "coefficients": "model term log_rr se",
        "auc_differences": "model against horizon group level difference",
        "classification": "model horizon threshold flagged sensitivity",
        "decision_curves": "model horizon threshold net_benefit treat_all",
        "risk_by_age": "model horizon sex percentile age risk",
    }.items(),
)
def test_tables_have_their_columns_and_say_when_they_overfit(out, name, columns):
    table = pd.read_csv(out / "risk" / f"{name}.tsv", sep="\t")
    assert " ".join(table).startswith(columns)
    uses_score = (table["model"] == NAME) | (table.get("against") == NAME)
    assert (table["note"].fillna("").str.contains("overfitted") == uses_score).all()


@pytest.mark.slow
def test_the_section_escapes_names_and_shows_no_person(out):
    page = re.sub(r'src="[^"]*"', "", page_of(out))
    assert "&lt;b&gt;$x" in page
    assert "&lt;i&gt;big" in page
    assert not re.search(r"<b>|<i>|G\d+", page)
    assert "overfitted" in page
    assert "Internal validation" in page
    assert re.search(r"<td>small</td>(<td>withheld</td>){5}", page)
    assert page.count("<img") == len(list(out.glob("plots/*.png"))) == 10
    assert len(list(out.glob("plots/*.pdf"))) == 10
    saved = [path.read_text() for path in out.glob("risk/models/*.json")]
    assert sorted("overfitted" in text for text in saved) == [False, True]


def test_small_counts_cannot_be_had_by_subtraction(tmp_path):
    shown = withhold(Run(tmp_path, with_a_small_group(), subgroups="site").tables())
    for name, column in (("calibration", "eo"), ("discrimination", "auc")):
        table = shown[name]
        assert set(table.loc[table[column].isna(), "level"]) == {"small", "middle"}
    for name in ("deciles", "relative_risk"):
        assert not shown[name]["cases"].between(1, 4).any()
    assert shown["flow"]["people"][:3].tolist() == ["about 3,000", "<5", "2,998"]


def test_sparse_deciles_are_pooled_and_not_dropped(tmp_path):
    tables = Run(tmp_path, example(people=900)).tables()
    plain, pooled = tables["deciles"], withhold(tables)["deciles"]
    assert plain["cases"].between(1, 4).any() and pooled["cases"].min() >= 5
    assert pooled["observed"].notna().all()
    assert pooled[["n", "cases"]].sum().tolist() == plain[["n", "cases"]].sum().tolist()


def with_ancestries(cases_by_ancestry):
    """An example in which each named ancestry has so many cases, and 400 other people."""
    files = example()
    people = files["followup"].drop(columns="screen_time").assign(ancestry="european")
    is_case = people["status"] == 1
    for ancestry, cases in cases_by_ancestry.items():
        free = people["ancestry"] == "european"
        members = [*people.index[free & is_case][:cases], *people.index[free & ~is_case][:400]]
        people.loc[members, "ancestry"] = ancestry
    return files | {"followup": people}


def test_a_group_with_few_cases_gets_fewer_strata_of_relative_risk(tmp_path):
    files = with_ancestries({"african": 41, "asian": 9})
    tables = Run(tmp_path, files, ancestry="ancestry").tables()
    published = tables["relative_risk"].set_index("ancestry")
    shown = withhold(tables)["relative_risk"].set_index("ancestry")
    assert len(published.loc["african"]) == 7 and published.loc["african", "cases"].min() < 5
    assert sorted(shown.loc["african", "cases"]) == [13, 14, 14]
    assert shown.loc["african", "n"].sum() == 441
    assert shown["cases"].min() >= 5 and shown["observed"].notna().all()
    pd.testing.assert_frame_equal(shown.loc["european"], published.loc["european"])
    assert "asian" not in shown.index


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_report_opens_with_calibration_and_its_failure_in_one_ancestry(tmp_path):
    files = with_ancestries({"african": 9})
    files["risk_models"] = {"m": {"terms": ["score", "family_history", "endoscopy"]}}
    results = predict_risk(**files, ancestry="ancestry", horizon=10, progress=False)
    saved = results.save(tmp_path / "results")
    page = (saved / "report.html").read_text()
    header = page.split("<header>")[1].partition("</header>")[0]
    opening = page.split("<main>")[1].partition("</details>")[0]
    ratios = results.calibration.set_index("level")["eo"]
    assert "Before you publish" in header and "in ancestry african" in header
    assert 'id="calibration" open' in opening
    assert f"<td>{ratios['all']:.2f} " in opening and f"<td>{ratios['african']:.2f} " in opening
    assert "too few cases for three strata of 5 cases in african" in page
    assert not list(saved.glob("risk/*_pooled.tsv"))


def test_the_warning_gives_no_ratio_that_the_tables_withhold(tmp_path):
    """The African cases would follow from their interval, and the Asian ones by subtraction."""
    files = with_ancestries({"african": 9, "asian": 2})
    run = Run(tmp_path, files, ancestry="ancestry", horizon="10")
    shown = withhold(run.tables())["calibration"].set_index("level")
    assert shown.loc["african", "withheld"]
    assert "well above 1 in ancestry african" in run.notes.first[0]


def with_cases(folder, cases):
    files = example(600)
    people = files["followup"].drop(columns="screen_time")
    people = people.assign(
        status=1 * (people.index < cases), time=np.where(people.index < cases, 2, 6)
    )
    validate_risk(settings(), stage(folder / "in", files | {"followup": people}), folder)
    return page_of(folder)


def test_a_follow_up_without_cases_is_refused(tmp_path):
    with pytest.raises(InputError, match="Nobody in the follow-up table fell ill within 5 years"):
        with_cases(tmp_path, 0)


@pytest.mark.slow
def test_death_is_blamed_only_where_somebody_died(tmp_path, out):
    assert "competing death twice" in page_of(out)
    assert "competing death twice" not in with_cases(tmp_path, 2)
