"""Generated health records, the forms in which biobanks hand them over, and a naive join."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.notes import Notes
from crosspgs.records.days import as_dates
from crosspgs.records.join import RecordsSettings, diagnose
from crosspgs.tables.ids import Ids

ICD10 = ["C17.9", "C18", "C18.1", "C18.7", "C19", "C20", "C21.0", "C50.4", "C61", "D12.6", "E10.9"]
ICD10 += ["E11.2", "E11.9", "E88.0", "I21.0", "I25.1", "K51.9", "V10.0"]
ICD9 = ["008.5", "153.1", "153.9", "154.0", "174.9", "250.00", "410.1", "E880.9", "V10.05"]
CODES = pd.DataFrame(
    {"code": ICD10 + ICD9, "system": ["ICD10"] * len(ICD10) + ["ICD9"] * len(ICD9)}
)
ENDPOINTS = """
bowel: {codes: [C18-C20, 153, 154.0, "ICD9:V10.05"], exclude: [C18.1, D12, K50-K52]}
diabetes: {codes: [e11, "250"], exclude: [E10-E14], min_dates: 2}
breast: {codes: [C50, 174], sex: female}
metabolic: [E88.0]
infection: {codes: [008], min_dates: 3}
"""
# The same, spelt out by hand: the codes, the excluding codes, the dates needed and the sex.
SPELT_OUT = {
    "bowel": (
        {"C18", "C18.7", "C19", "C20", "153.1", "153.9", "154.0", "V10.05"},
        {"C18.1", "D12.6", "K51.9"},
        1,
        None,
    ),
    "diabetes": ({"E11.2", "E11.9", "250.00"}, {"E10.9"}, 2, None),
    "breast": ({"C50.4", "174.9"}, set(), 1, "female"),
    "metabolic": ({"E88.0"}, set(), 1, None),
    "infection": ({"008.5"}, set(), 3, None),
}


def generate(seed, people=150, rows=1500):
    """Return the people and their records. Dates are few, so that many coincide."""
    rng = np.random.default_rng(seed)
    everybody = pd.DataFrame({"IID": (1000 + np.arange(people)).astype(str)})
    everybody["sex"] = rng.choice(["male", "female"], people)
    records = CODES.sample(rows, replace=True, random_state=seed).reset_index(drop=True)
    records.insert(0, "IID", rng.choice(everybody["IID"][: people - 10], rows))
    records["date"] = np.datetime64("2001-01-13") + 397 * rng.integers(12, size=rows)
    return everybody, records


def naive(people, records, min_dates=None):
    """Each endpoint's status and first date, one person at a time."""
    rows = []
    by_person = {iid: list(own.itertuples()) for iid, own in records.groupby("IID")}
    for name, (codes, exclude, needed, sex) in SPELT_OUT.items():
        for person in people.itertuples():
            own = by_person.get(person.IID, [])
            dates = {record.date for record in own if record.code in codes}
            if sex and person.sex != sex:
                status = np.nan
            elif len(dates) >= (min_dates or needed):
                status = 1.0
            elif dates or any(record.code in exclude for record in own):
                status = np.nan
            else:
                status = 0.0
            rows.append((name, person.IID, status, min(dates, default=pd.NaT)))
    table = pd.DataFrame(rows, columns=["endpoint", "IID", "status", "first_date"])
    return table.astype({"first_date": "datetime64[s]"})


def found(diagnoses, people):
    """What the product says, in the form of `naive`."""
    male = (people["sex"] == "male").to_numpy(float) if "sex" in people else None
    ours = diagnoses.of(Ids("people", None, people["IID"]), male, Notes())
    tables = [
        people[["IID"]].assign(
            endpoint=name,
            status=ours.status(name),
            first_date=as_dates(ours.first_days(diagnoses.endpoints[name].codes)),
        )
        for name in diagnoses.names
    ]
    return pd.concat(tables, ignore_index=True)[["endpoint", "IID", "status", "first_date"]]


def read(folder, files, endpoints=ENDPOINTS, columns=None, min_dates=None):
    """Write tables or texts under their names, and return their `Diagnoses` and the notes."""
    paths = []
    for name, content in files.items():
        paths.append(path := folder / name)
        if isinstance(content, str):
            path.write_text(content)
        elif path.suffix == ".parquet":
            content.to_parquet(path)
        else:
            content.to_csv(path, sep="," if ".csv" in path.suffixes else "\t", index=False)
    if not isinstance(endpoints, Path):
        path = folder / (
            "map.csv" if endpoints.lower().startswith(("phecode", "icd")) else "e.yaml"
        )
        path.write_text(endpoints)
        endpoints = path
    notes = Notes()
    return diagnose(RecordsSettings(paths, columns, endpoints, min_dates), notes), notes


def counted(notes, words):
    """The sum of the counts whose description has these words."""
    return sum(row.count for row in notes.counts if words in row.what)


def as_long(records):
    return {"records.tsv": records}


def as_typed(records):
    """In three files, each with its own spellings."""
    one, two, three = (records[start::3] for start in range(3))
    one = one.assign(code=one["code"].str.lower(), date=one["date"].dt.strftime("%d/%m/%Y"))
    two = two.assign(code=two["code"].str.replace(".", ""), system=two["system"].str[3:])
    two.columns = ["Person ID", "ICD", "flag", "Event Date"]
    three = three.assign(date=three["date"].dt.strftime("%Y-%m-%d 13:45:00"))
    three = three.assign(system=three["system"].str.replace("ICD", "icd-") + "-CM")
    return {"one.csv": one, "two.tsv.gz": two, "three.csv": three}


def as_parquet(records):
    types = {"IID": int, "code": "category"}
    timed = records.astype(types).assign(date=records["date"] + pd.Timedelta(hours=23))
    return {"records.parquet": timed}


def as_cells(records):
    """One row for each visit, with its codes as A10|B20."""
    return {"visits.csv": records.groupby(["IID", "system", "date"]).agg("|".join).reset_index()}


def as_hesin(records):
    """An episode's start is often missing, and then its admission dates it."""
    episodes = records[["IID", "date"]].drop_duplicates().sample(frac=1, random_state=1)
    episodes["ins_index"] = episodes.groupby("IID").cumcount()
    day = episodes["date"].dt.strftime("%d/%m/%Y")
    has_start = episodes["ins_index"] % 2 == 0
    hesin = episodes.assign(
        epistart=day.where(has_start), admidate=day.mask(has_start, "01/01/1999")
    )
    diag = records.merge(episodes)
    for system in ("ICD9", "ICD10"):
        code = diag["code"].str.replace(".", "")
        diag[f"diag_{system.lower()}"] = code.where(diag["system"] == system)
    tables = {"hesin_diag.txt": diag.drop(columns=["code", "system"]), "hesin.txt": hesin}
    return {
        name: table.drop(columns="date").rename(columns={"IID": "eid"})
        for name, table in tables.items()
    }


def as_omop(records):
    names = ["person_id", "condition_source_value", "source_vocabulary", "condition_start_date"]
    table = records.set_axis(names, axis=1).assign(condition_concept_id=0)
    return {"condition_occurrence.csv": table.assign(condition_end_date="2020-01-01")}


def as_fields(people, records, form):
    """UK Biobank's summary fields, which have each code once, with its first date."""
    first = records.groupby(["IID", "system", "code"], as_index=False)["date"].min()
    first["code"] = first["code"].str.replace(".", "")
    first["place"] = first.groupby(["IID", "system"]).cumcount()
    table = pd.DataFrame(index=pd.Index(people["IID"], name="eid"))
    for system, codes, dates in [("ICD10", 41270, 41280), ("ICD9", 41271, 41281)]:
        own = first[first["system"] == system]
        wide = own.pivot(index="IID", columns="place", values=["code", "date"])
        lists = own.groupby("IID")["code"].agg(list)
        if form == "showcase":
            table = table.join(wide["code"].add_prefix(f"{codes}-0."))
        elif form == "exporter":
            table[f"p{codes}"] = lists.str.join("|")
        else:  # dx extract_dataset
            table[f"participant.p{codes}"] = '["' + lists.str.join('","') + '"]'
        prefix = {"showcase": f"{dates}-0.", "exporter": f"p{dates}_a"}
        table = table.join(wide["date"].add_prefix(prefix.get(form, f"participant.p{dates}_a")))
    return {"participant.csv": table.reset_index()}


def with_diagnosis(people, records, codes):
    """The follow-up as a user would join it by hand. `codes` is a pattern for their start."""
    first = records[records["code"].str.match(codes)].groupby("IID")["date"].min()
    return people.assign(diagnosis_date=first.reindex(people["IID"]).to_numpy())
