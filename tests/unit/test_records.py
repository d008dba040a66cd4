"""Health records become cases and first dates, in every form in which they are handed over."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import record_examples as examples
from crosspgs.errors import InputError
from crosspgs.records import columns, one_file
from crosspgs.tables import text
from record_examples import counted, found, generate, naive, read

FORMS = ["as_long", "as_typed", "as_parquet", "as_cells", "as_hesin", "as_omop"]
PEOPLE = pd.DataFrame({"IID": list("abcd")})


def statuses(diagnoses, people=PEOPLE):
    """Each endpoint as a word such as `10--`, with a letter for each person."""
    table = found(diagnoses, people)
    letters = table["status"].map({1: "1", 0: "0"}).fillna("-")
    return letters.groupby(table["endpoint"]).agg("".join).to_dict()


def first_dates(diagnoses, people=PEOPLE):
    return found(diagnoses, people)["first_date"].dt.strftime("%F").fillna("").tolist()


def long(*rows, header="IID code date"):
    return {"records.tsv": "\n".join([header, *rows]).replace(" ", "\t") + "\n"}


@pytest.mark.parametrize(("seed", "form"), list(enumerate(FORMS)))
def test_cases_and_first_dates_are_those_of_a_naive_join(tmp_path, seed, form):
    people, records = generate(seed)
    diagnoses, notes = read(tmp_path, getattr(examples, form)(records))
    expected = naive(people, records)
    assert expected["status"].value_counts(dropna=False).min() > 100
    assert_frame_equal(found(diagnoses, people), expected)
    assert counted(notes, "repeats a person") == records.duplicated().sum() > 0


@pytest.mark.parametrize("form", ["showcase", "exporter", "extract"])
def test_summary_fields_pair_each_code_with_its_date(tmp_path, form):
    people, records = generate(7)
    once = examples.ENDPOINTS.replace(", min_dates: 2", "").replace(", min_dates: 3", "")
    diagnoses, _ = read(tmp_path, examples.as_fields(people, records, form), once)
    assert_frame_equal(found(diagnoses, people), naive(people, records, min_dates=1))


@pytest.mark.parametrize("form", ["as_cells", "as_parquet", "as_hesin"])
def test_a_table_is_the_same_in_many_batches(tmp_path, monkeypatch, form):
    monkeypatch.setattr(columns, "BATCH_ROWS", 200)
    monkeypatch.setattr(one_file, "BATCH_ROWS", 170)
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 3000)
    people, records = generate(8)
    diagnoses, _ = read(tmp_path, getattr(examples, form)(records))
    assert_frame_equal(found(diagnoses, people), naive(people, records))


def test_deaths_and_the_cancer_registry_date_their_codes(tmp_path):
    files = {
        "participant.csv": "eid,p31,p40000_i0,p40001_i0,p40002_i0_a1,p40005_i0,p40005_i1,"
        "p40006_i0,p40006_i1\n"
        "a,0,2019-05-06,I219,C189,,,,\n"
        "b,1,,,,2003-02-01,2011-04-03,C61,C187 Sigmoid colon\n"
        "c,1,,,,,,,\n",
        "death.txt": "eid\tins_index\tdate_of_death\nc\t0\t02/03/2020\n",
        "death_cause.txt": "eid\tins_index\tarr_index\tlevel\tcause_icd10\nc\t0\t0\t1\tC20\n",
    }
    diagnoses, _ = read(tmp_path, files, "bowel: {codes: [C18-20], sex: male}")
    assert first_dates(diagnoses) == ["2019-05-06", "2011-04-03", "2020-03-02", ""]
    assert statuses(diagnoses) == {"bowel": "-11-"}


def test_only_a_table_of_those_covered_takes_the_status_from_the_others(tmp_path):
    records = long("a C18 2001-02-03", "b I21 2001-02-03")
    assert statuses(read(tmp_path, records, "x: [C18]")[0]) == {"x": "1000"}
    period = {"period.csv": "person_id,observation_period_end_date\nc,2020-01-01\n"}
    assert statuses(read(tmp_path, records | period, "x: [C18]")[0]) == {"x": "100-"}


def test_an_empty_date_of_cover_means_not_covered(tmp_path):
    cover = {"c.csv": "IID,cover_start,cover_end\nb,,\nc,2001-01-01,\nd,,2020-01-01\n"}
    diagnoses, _ = read(tmp_path, long("a C18 2001-02-03") | cover, "x: [C18]")
    assert statuses(diagnoses) == {"x": "1-00"}


def test_ranges_follow_the_tabular_list_of_icd_10_cm(tmp_path):
    expected = {
        "C43-C44": "1001",
        "C45-C50, C43": "0001",
        "C76-C80, C43": "0001",
        "C7A-C7B": "0100",
        "C00-C96": "1101",
        "C4*": "1001",
        "M05-M14": "0010",
        "M1*": "0010",
        "M15-M25, C4A.1": "1000",
    }
    endpoints = "\n".join(f"e{number}: [{codes}]" for number, codes in enumerate(expected))
    records = long("a C4A.10", "b C7A.0", "c M1A.0", "d C43.9", header="IID code")
    assert list(statuses(read(tmp_path, records, endpoints)[0]).values()) == [*expected.values()]


@pytest.mark.parametrize("cell", ["I10 E11", "I10/E11", "I10+E11", "H36.0*E11.3†", "I10|K50 E11"])
def test_every_code_of_a_cell_counts_but_no_word_of_a_label(tmp_path, cell):
    table = pd.DataFrame({"IID": list("abc"), "code": [cell, "D51.0 Vitamin B12 lack", "B12"]})
    diagnoses, _ = read(tmp_path, {"r.csv": table}, "x: [E11]\ny: [B12]")
    assert statuses(diagnoses) == {"x": "1000", "y": "0010"}


def test_icd9_is_never_taken_for_icd10(tmp_path):
    rows = ["a E880 ICD9", "b E880 ICD10", "c V10 ICD9", "d V10 ICD10"]
    endpoints = "fall: [E880.9, ICD9:E880]\nprotein: [E88.0]\nhistory: [ICD9:V10]\ncyclist: [V10]"
    diagnoses, _ = read(tmp_path, long(*rows, header="IID code system"), endpoints)
    expected = {"fall": "1000", "protein": "0100", "history": "0010", "cyclist": "0001"}
    assert statuses(diagnoses) == expected

    unlabelled = long("a E880", "b 1531", "c C18", header="IID code")
    assert statuses(read(tmp_path, unlabelled, "x: [153, C18]")[0]) == {"x": "0110"}
    with pytest.raises(InputError, match="E880 could be of either"):
        read(tmp_path, unlabelled, "x: [E88]")
    with pytest.raises(InputError, match=r"no record has any of its codes \(E88\)"):
        read(tmp_path, long("a E880", "b 1531", header="IID code"), "x: [E88]")


def test_other_systems_keep_their_own_rules(tmp_path):
    files = {
        "gp.txt": "eid\tevent_dt\tread_2\tread_3\na\t01/02/2003\tC10F.\t\nb\t01/02/2003\tc10F.\t\n",
        "oper.txt": "eid\topdate\toper4\nc\t01/02/2003\tC101\n",
        "omop.csv": "person_id,condition_source_value,condition_start_date\n"
        "a,440540061,2001-01-01\nd,44054006,2001-01-01\n",
    }
    diagnoses, _ = read(tmp_path, files, "r: [READ2:C10*]\no: [OPCS4:C10]\ns: [44054006]")
    assert statuses(diagnoses) == {"r": "1000", "o": "0010", "s": "0001"}
    with pytest.raises(InputError, match="no record has any"):
        read(tmp_path, files, "x: [C10]")


def test_a_system_that_goes_unused_is_named(tmp_path):
    rows = ["a C18 ICD-10-GM", "b C18 ICD10PCS", "c C18 hospital", "d C18 OPCS-4"]
    diagnoses, notes = read(tmp_path, long(*rows, header="IID code system"), "x: [C18]")
    assert statuses(diagnoses) == {"x": "1000"}
    assert counted(notes, "which no endpoint has") == 3
    assert "the system ICD10PCS, HOSPITAL." in notes.warnings[0]


def test_codes_that_were_saved_as_numbers(tmp_path):
    table = pd.DataFrame({"eid": list("abc"), "p53_i0": "2008-01-01"})
    table["p20002_i0_a0"] = [1223, None, 1065]
    files = {"p.csv": table} | long("b 008.5", "c 250.1", header="IID icd9")
    diagnoses, _ = read(tmp_path, files, "x: [20002:1223]\ny: [008.5]")
    assert statuses(diagnoses) == {"x": "100-", "y": "010-"}


def test_an_impossible_date_is_counted_and_never_a_first_date(tmp_path):
    files = long(
        "a C18 1949-12-31", "a C18 2005-06-07", "b C18 2999-01-01", "c C18 1900-01-01", "d C18 NA"
    )
    files["people.csv"] = "IID,birth_date\na,1950-01-01\n"
    diagnoses, notes = read(tmp_path, files, "x: [C18]")
    assert statuses(diagnoses) == {"x": "1111"}
    assert first_dates(diagnoses) == ["2005-06-07", "", "", ""]
    for reason in ("before the birth", "in the future", "placeholder", "none was given"):
        assert counted(notes, reason) == 1
    assert statuses(read(tmp_path, files, "x: [C18]", min_dates=2)[0]) == {"x": "----"}


def test_people_whom_only_their_families_tell_apart(tmp_path):
    files = long("f1 1 C18", "f2 1 I21", "f2 2 C18", header="FID IID code")
    diagnoses, notes = read(tmp_path, files, "x: [C18]")
    assert diagnoses.of(diagnoses.people, None, notes).status("x").tolist() == [1, 0, 1]


def test_a_column_map_holds_in_the_files_that_have_its_columns(tmp_path):
    files = long("a C18 2001-02-03") | {"own.csv": "id,patient,dg,seen\n7,b,C18,2002-02-03\n"}
    diagnoses, _ = read(tmp_path, files, "x: [C18]", columns="IID=patient,code=dg,date=seen")
    assert first_dates(diagnoses) == ["2001-02-03", "2002-02-03", "", ""]


def test_an_item_that_matches_nothing_is_named(tmp_path):
    _, notes = read(tmp_path, long("a C18 2001-02-03"), "x: {codes: [C18, C91], exclude: [K51]}")
    assert "no record has C91 (x), K51 (x)" in notes.warnings[0]
    assert counted(notes, "in no record") == 2


@pytest.mark.parametrize(
    ("files", "endpoints", "message"),
    [
        (None, "x: [C19]", r"'x': no record has any of its codes \(C19\).* such as ICD10:C18"),
        (None, "x: [C20-C18]", "neither a code nor a rising range"),
        (None, "x: [C18.0-9]", "neither a code nor a rising range"),
        (None, "x: [C18 C19]", "neither a code nor a rising range"),
        (None, "x: [C18, 153, V10]", "Write ICD9:V10 or ICD10:V10"),
        (None, "x: {code: [C18]}", "'code' is none of codes"),
        (None, "x: {codes: [ICD9: 153]}", "no space after"),
        (None, "x: {codes: [C18], sex: 2}", "sex is male or female"),
        (None, "x: {codes: [C18], min_dates: 0}", "min_dates is a whole number"),
        (None, "x: [C18]\nx: [C19]", "'x' is given twice"),
        (None, "x: []", "it needs a name"),
        (None, "C18", "it must define endpoints"),
        (None, "phecode,ICD,flag\n250,E11,10\n", "no record has any of its codes"),
        (long("a C18 2001-02-03", "b C18 soon"), None, 'line 3, column date: "soon" is not a date'),
        (long("a C18 01/02/2003"), None, "does not show whether day or month"),
        (long("a C18 2001-02-03", header="IID code seen"), None, "date=<that column>"),
        (long("a C18 2001-02-03", header="IID dg date"), None, "code=<that column>"),
        (long("a C18 2001-02-03", header="who code date"), None, "IID=<that column>"),
        (long("a C18 2001-02-03", " C18 2001-02-03"), None, "line 3.*is no ID"),
        (long("a 0 C18", header="eid ins_index diag_icd10"), None, "in the table hesin"),
        (long("a C18", header="eid p41270"), None, "Export all of field 41280"),
        (long("a 85", "b 389", header="IID icd9"), None, "stored as numbers"),
        (long("a 250.1", "b 38.9", header="IID code"), None, '"38.9" shows that ICD-9'),
        ({"r.parquet": pd.DataFrame({"IID": ["a"], "code": 250.1})}, None, "stored as numbers"),
        (None, "x: {codes: [C18], exclude: [C18]}", r"exclusions \(C18\) take out every"),
        (
            long("a C18 2001-02-03")
            | {"c.csv": "IID,cover_start,cover_end\na,2009-01-01,2001-01-01"},
            None,
            'the cover of "a" ends before it starts',
        ),
        (long("a C18|C19 2001-01-01", header="eid p41270 p41280_a0"), None, "every column"),
        (long("1 C18 2001-01-01") | {"b.csv": "IID,code\n1.0,C18\n"}, None, "respelt IDs"),
        (
            long("a 1 C18", "a 2 C18", header="eid ins_index diag_icd10")
            | {"hesin.csv": "eid,ins_index,epistart\na,0,2001-01-01\n"},
            None,
            "no episode in hesin",
        ),
        (long(), None, "there is no code"),
        ({"cut.parquet": "PAR1 and no more"}, None, "cannot be read as a Parquet table"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, files, endpoints, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, files or long("a C18 2001-02-03"), endpoints or "x: [C18]")


CATALOGUE_MAP = """ICD10,PHECODE,Exl. Phecodes,sex
E10.9,250.1,249-250.99,Both
E11.2,250.22,249-250.99,Both
E11.9,250.2,249-250.99,Both
S72.0,800.1,,Both
C61,185,,Male
"""


def test_phecodes_roll_up_need_two_dates_and_exclude_related_codes(tmp_path):
    rows = ["a E112 2001-01-01", "a E119 2002-01-01", "b E109 2001-01-01", "b E109 2002-01-01"]
    rows += ["c S7200 2001-01-01", "c S7201 2003-01-01", "d E112 2001-01-01", "d E119 2001-01-01"]
    diagnoses, notes = read(tmp_path, long(*rows), CATALOGUE_MAP)
    assert statuses(diagnoses) == {
        "250": "110-",
        "250.1": "-10-",
        "250.2": "1-0-",
        "250.22": "--0-",
        "800": "0010",
        "800.1": "0010",
    }
    assert counted(notes, "taken as their parent") == 2


def test_one_date_makes_a_phecode_where_each_code_is_listed_once(tmp_path):
    summary = {"participant.csv": "eid,p41270,p41280_a0\na,E109,2001-01-01\nb,,\n"}
    assert statuses(read(tmp_path, summary, CATALOGUE_MAP)[0])["250.1"] == "10--"
    _, notes = read(tmp_path, long("a E109 2001-01-01"), CATALOGUE_MAP)
    assert "--min_dates 1" in notes.first[0]


def test_the_public_examples_of_uk_biobank_and_omop_are_read(tmp_path, public_data):
    def files(folder):
        return {
            path.name: path.read_text() for path in (public_data / "records" / folder).iterdir()
        }

    people = pd.DataFrame({"IID": ["1", "2", "3"]})
    endpoints = "hospital: [X71]\ncancer: [C85]\ngp: [READ2:C109]\nreported: [20002:1665]"
    diagnoses, _ = read(tmp_path, files("ukb_dummy"), endpoints)
    assert statuses(diagnoses, people) == {
        "hospital": "100",
        "cancer": "100",
        "gp": "010",
        "reported": "101",
    }
    assert first_dates(diagnoses, people)[:6] == ["1955-11-12", "", "", "1962-09-04", "", ""]

    diagnoses, _ = read(
        tmp_path, files("omop_synthea"), "code: [195662009]\nconcept: [OMOP:4112343]"
    )
    table = pd.read_csv(tmp_path / "CONDITION_OCCURRENCE.csv", dtype=str)
    sore = table[table["condition_source_value"] == "195662009"]
    first = sore.groupby("person_id")["condition_start_date"].min()
    everybody = pd.read_csv(tmp_path / "PERSON.csv", dtype=str)["person_id"]
    expected = first.reindex(everybody).fillna("").tolist()
    assert first_dates(diagnoses, everybody.to_frame("IID")) == 2 * expected
    assert np.isfinite(diagnoses.male).all()
