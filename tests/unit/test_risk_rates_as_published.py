"""Rates as their providers' sites export them give the risks of a plain table."""

import numpy as np
import pandas as pd
import pytest

from crosspgs.errors import InputError
from risk_examples import risks_of_people

BANDS = pd.DataFrame(
    [(sex, start) for sex in ("Female", "Male") for start in range(40, 90, 5)],
    columns=["sex", "start"],
)
AGES = BANDS["start"].map(lambda start: "85+" if start == 85 else f"{start}-{start + 4}")
PERSON_YEARS = 250_000 + 137 * BANDS.index.to_numpy()
CASES = (BANDS["start"] - 30) * np.where(BANDS["sex"] == "Male", 15, 10)
DEATHS = CASES * 9
INCIDENCE = BANDS[["sex"]].assign(age=AGES, rate=CASES / PERSON_YEARS)
MORTALITY = INCIDENCE.assign(rate=DEATHS / PERSON_YEARS)
FILES = {
    "people": pd.DataFrame({"age": [50, 62, 80], "sex": ["F", "M", "F"]}),
    "risk_models": "m: {log_rr: {}, one_minus_par: 1}",
    "rates": INCIDENCE,
    "mortality": MORTALITY,
}


def gbd(measure, rates, with_ids=False):
    rows = pd.DataFrame({"measure": measure, "location": "Utopia", "sex": BANDS["sex"]})
    rows = rows.assign(age=AGES + " years", cause="All causes", metric="Rate", year=2021)
    rows = rows.assign(val=1e5 * rates["rate"], upper=9999, lower=0)
    others = [rows.assign(**change, val=1) for change in ({"metric": "Number"}, {"year": 2019})]
    others += [rows.assign(measure="Prevalence"), rows[:1].assign(age="Age-standardized")]
    table = pd.concat([rows, *others]).sample(frac=1, random_state=1)
    for column in table.columns[:6] if with_ids else []:
        table[f"{column}_id"] = 1
        table = table.rename(columns={column: f"{column}_name"})
    return table.to_csv(index=False)


def hmd():
    lines = ["Utopia, Death rates (period 1x1), \tLast modified: 01 Jan 2025", ""]
    lines.append("  Year   Age    Female     Male    Total")
    for year, factor in ((2018, 2), (2019, 1)):
        for age in range(40, 111):
            female, male = factor * MORTALITY["rate"][BANDS["start"] == min(age // 5 * 5, 85)]
            rates = f"{female}   {male}   {(female + male) / 2}" if age < 108 else "6.0   .   6.0"
            lines.append(f"  {year}   {age}{'+' * (age == 110)}   {rates}")
    return "\n".join(lines)


def wonder(separator):
    rows = pd.DataFrame({"Notes": "", "Sex": BANDS["sex"], "Sex Code": BANDS["sex"].str[0]})
    rows["Five-Year Age Groups"] = AGES + " years"
    rows["Five-Year Age Groups Code"] = AGES
    rows = rows.assign(Deaths=DEATHS, Population=PERSON_YEARS, **{"Crude Rate": "Unreliable"})
    unknown = rows[:1].assign(**{"Five-Year Age Groups": "Not Stated"}, Population="Not Applicable")
    total = rows[:1].assign(**{"Five-Year Age Groups": ""}, Notes="Total")
    notes = [
        '"---"',
        '"Dataset: Deaths"',
        *['"1. Population figures, by age, are estimates."'] * 50,
    ]
    return pd.concat([rows, unknown, total]).to_csv(sep=separator, index=False) + "\n".join(notes)


def counts(mark, separator):
    person_years = [f"{years:,}".replace(",", mark) for years in PERSON_YEARS]
    table = BANDS[["sex"]].assign(age=AGES, cases=CASES, person_years=person_years)
    return table.to_csv(sep=separator, index=False)


SAME = {
    "GBD": {"rates": gbd("Incidence", INCIDENCE), "mortality": gbd("Deaths", MORTALITY)},
    "GBD with IDs": {"rates": gbd("Incidence", INCIDENCE, with_ids=True)},
    "HMD": {"mortality": hmd()},
    "CDC WONDER": {"mortality": wonder("\t")},
    "CDC WONDER as CSV": {"mortality": wonder(",")},
    "a column for each sex": {
        "rates": INCIDENCE.pivot(index="age", columns="sex", values="rate").reset_index()
    },
    "commas for thousands": {"rates": counts(",", ",")},
}


def risks(folder, files, **options):
    return risks_of_people(folder, FILES | files, horizon="10", **options)[0]["risk"]


@pytest.mark.parametrize("files", SAME.values(), ids=SAME)
def test_the_risks_are_those_of_a_plain_table(tmp_path, files):
    np.testing.assert_allclose(risks(tmp_path / "a", files), risks(tmp_path / "b", {}))


def test_a_providers_unit_is_its_own_and_the_year_is_named(tmp_path):
    files = FILES | {"rates": INCIDENCE.assign(rate=1e3 * INCIDENCE["rate"]), "mortality": hmd()}
    table, notes = risks_of_people(tmp_path / "a", files, horizon="10", rate_per=1000)
    np.testing.assert_allclose(table["risk"], risks(tmp_path / "b", {}))
    assert "the last, 2019, was used" in notes.warnings[0]


def test_a_map_may_choose_the_rates_of_both_sexes(tmp_path):
    total = MORTALITY.groupby("age", as_index=False)["rate"].mean()
    mapped = risks(tmp_path / "a", {"mortality": hmd()}, rates_columns="mortality=Total")
    np.testing.assert_allclose(mapped, risks(tmp_path / "b", {"mortality": total}))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"rates": counts(".", "\t")}, '"250.000" is ambiguous'),
        ({"rates": gbd("Deaths", MORTALITY)}, "needs the measure Incidence"),
        ({"rates": wonder("\t"), "mortality": INCIDENCE}, "--mortality swapped"),
        ({"rates": hmd(), "mortality": INCIDENCE}, "--mortality swapped"),
        (
            {"rates": pd.concat([INCIDENCE.assign(site=site) for site in ("colon", "rectum")])},
            "They differ in site",
        ),
    ],
)
def test_what_cannot_be_read_is_refused_by_its_cause(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        risks(tmp_path, files)


def test_deaths_can_be_the_outcome(tmp_path):
    stated = risks(tmp_path / "a", {"rates": wonder("\t")}, rates_columns="cases=Deaths")
    np.testing.assert_allclose(stated, risks(tmp_path / "b", {"rates": MORTALITY}))


@pytest.mark.parametrize("mark", ["^", "NA"])
def test_suppressed_counts_of_the_young_do_not_matter(tmp_path, mark):
    adults = BANDS[["sex"]].assign(age=AGES, Count=CASES, Pop=PERSON_YEARS)
    young = pd.DataFrame({"age": ["0-19", "20-29", "30-39"], "Count": [mark, 0, mark], "Pop": 900})
    rows = pd.concat([young.assign(sex="Female"), young.assign(sex="Male"), adults])
    rows = rows.rename(columns={"age": "Age recode with <1 year olds"})
    suppressed = risks(tmp_path / "a", {"rates": rows.to_csv(sep="\t", index=False)})
    np.testing.assert_allclose(suppressed, risks(tmp_path / "b", {}))
    rows.iloc[9, 1] = mark
    with pytest.raises(InputError, match="missing or suppressed"):
        risks(tmp_path / "c", {"rates": rows.to_csv(sep="\t", index=False)})
