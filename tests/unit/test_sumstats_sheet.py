import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosspgs.errors import InputError
from crosspgs.external.sheet import Study, read_sheet
from crosspgs.notes import Notes

TRAITS = ["Height", "cad"]
HEIGHT = Study("Height", "a b.gz", {"n": 250_000}, {"effect_allele": "EA", "beta": "B"}, False)
CAD = Study("cad", "/data/chr*.tsv", {"n_cases": 100, "n_controls": 900}, reverse=True)
EXPECTED = [HEIGHT, CAD], [CAD]


def read(tmp_path, text, notes=None):
    (tmp_path / "sheet.csv").write_bytes(text.encode())
    return read_sheet(tmp_path / "sheet.csv", TRAITS, notes or Notes())


@pytest.mark.parametrize(
    "text",
    [
        "trait\tfile\tn\tn_cases\tn_controls\tcolumns\toverlap\treverse\n"
        "Height\ta b.gz\t250,000\t\t\teffect_allele=EA,beta=B\t\tno\n"
        "cad\t/data/chr*.tsv\tNA\t100\t900\tNA\tnone\tyes\n",
        "\ufeffMy studies,,,,,,,,\r\n"
        "Trait,File,N,N cases,N controls,Columns,Overlap,Reverse,Notes\r\n"
        'height,a b.gz,2.5E+05,,,"Effect_Allele = EA, beta = B",test,no,GIANT\r\n,,,,,,,,\r\n'
        "CAD,/data/chr*.tsv,,100,900,,None,TRUE,\r\n",
    ],
)
def test_a_sheet_as_typed_or_saved(tmp_path, text):
    assert read(tmp_path, text) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SNP,A1,BETA\nrs1,A,1\n", "takes a table with the columns trait and file"),
        ("trait,file\ncad,a\nCAD,./a\n", "line 3.*listed twice"),
        ("trait,file,name\ncad,a,x\ncad,b,X\n", "line 3.*names two studies"),
        ("trait,file,related\ncad,a,ldl\n", "line 2, column related"),
        ("trait,file\n" + "".join(f"cad,{k}\n" for k in range(21)), "over 20 studies"),
        ("trait,file\ncad,\n", "line 2, column file.*empty"),
        ("trait,file,n\ncad,a,-5\n", "not a number of people"),
        ("trait,file,n\ncad,a,2.5\n", "not a number of people"),
        ("trait,file,n\ncad,a,1e12\n", "not a number of people"),
        ("trait;file;n\ncad;a;250.000\n", "Write it as 250000"),
        ("trait,file,n_cases\ncad,a,50\n", "both n_cases and n_controls"),
        ("trait,file,n_case\ncad,a,50\n", 'Did you mean "n_cases"'),
        ("trait,file,overlap\ncad,a,yes\n", "Use one of: none, test"),
        ("trait,file,columns\ncad,a,EA=effect_allele\n", "The names are effect_allele"),
    ],
)
def test_a_bad_sheet_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_the_sheets_names_need_no_separators(tmp_path):
    (study,), _ = read(tmp_path, "trait,file,ncases,nControls\ncad,a,50,70\n")
    assert study.sizes == {"n_cases": 50, "n_controls": 70}


def test_a_traits_studies_are_numbered_and_named(tmp_path):
    studies, declared = read(
        tmp_path,
        "trait,file,name,ancestry,related,overlap\ncad,x/a.tsv.gz,,EUR,,\nHeight,h,,,,\n"
        "CAD,b,BBJ 2020,eur,no,none\ncad,1/ldl.tsv,,NA,yes,\ncad,2/ldl.tsv,,,yes,\n",
    )
    assert [(study.label, study.number, study.ancestry, study.related) for study in studies] == [
        ("cad (a)", 0, "EUR", False),
        ("Height", 0, "", False),
        ("cad (BBJ 2020)", 1, "EUR", False),
        ("cad (line 5)", 2, "", True),
        ("cad (line 6)", 3, "", True),
    ]
    assert declared == [studies[2]]


CELLS = {
    "n": ["5000", "1e5", "0"],
    "N cases": ["100", "-1"],
    "ncontrols": ["900"],
    "n_effective": ["360"],
    "columns": ["beta=B", "n=", "B"],
    "overlap": ["none", "some"],
    "Reverse": ["yes", "no"],
    "related": ["yes"],
    "partial": ["yes"],
    "name": ["giant"],
    "ancestry": ["EUR"],
    "build": ["GRCh38"],
    "weight": ["2"],
    "reversed": ["yes"],
}
ROWS = st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in CELLS.items()})


@pytest.mark.slow
@settings(max_examples=60, deadline=None, derandomize=True)
@given(ROWS)
def test_every_cell_changes_the_study_or_is_named(tmp_path_factory, cells):
    folder = tmp_path_factory.mktemp("sheet")

    def outcome(row, notes):
        row = {"trait": "cad", "file": "a"} | row
        try:
            return read(folder, "\t".join(row) + "\n" + "\t".join(row.values()) + "\n", notes)
        except InputError:
            return None

    notes = Notes()
    if studies := outcome(cells, notes):
        unread = [count.what.removeprefix("not read: ").split(", ") for count in notes.counts]
        for column in cells:
            matters = outcome(cells | {column: ""}, Notes()) != studies
            assert matters != any(column in names for names in unread)
