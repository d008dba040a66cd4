"""A table as users save it reads like a clean one, or is refused with the cause."""

import bz2
import gzip
import lzma
import re

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from crosspgs.errors import InputError
from crosspgs.tables import text
from crosspgs.tables.header import find_header
from crosspgs.tables.table import read_table, stream_table

CLEAN = "IID,height,site\n007,1.5,Leeds\n8,NA,York\n9,-20,Leeds\n"
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "padded": "  " + CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "tabs above, spaces below": CLEAN.replace(",", "\t", 2).replace(",", " "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "quoted after spaces": re.sub(r"[^,\n]+", r' "\g<0>"', CLEAN),
    "CRLF and a byte-order mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "no last line break": CLEAN.strip(),
    "hash before the header": "#" + CLEAN,
    "comments": "# made today\n##source=x\n" + CLEAN + "# end\n",
    "title": "Heights, by site, 2020\n\n" + CLEAN,
    "padded title": "Heights,,\n,,\n" + CLEAN,
    "title of as many words": "Our height data\n" + CLEAN.replace(",", " "),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "capitals": CLEAN.replace("IID,height", "iid,HEIGHT"),
    "row names": '"",' + re.sub(r"\n(?=.)", "\n1,", CLEAN),
    "R's write.table": '"IID" "height" "site"\n"a" "007" 1.5 "Leeds"\n"b" "8" NA "York"\n'
    '"c" "9" -20 "Leeds"\n',
    "R's write.table, unquoted": "IID height site\n1 007 1.5 Leeds\n2 8 NA York\n4 9 -20 Leeds\n",
}


@pytest.fixture
def table(tmp_path):
    def read(content, name="t.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name)

    return read


@pytest.fixture
def column(table):
    return lambda *cells: table("IID\tx\n" + "".join(f"a\t{cell}\n" for cell in cells))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_cells(table, form):
    read = table(FORMS[form])
    assert [name.lower() for name in read.columns] == ["iid", "height", "site"]
    assert read.raw("IID").tolist() == ["007", "8", "9"]
    assert_array_equal(read.numbers("height"), [1.5, np.nan, -20])
    assert read.text("site").tolist() == ["Leeds", "York", "Leeds"]


def test_gzip_in_several_members_is_read_and_a_truncated_one_refused(table):
    packed = gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode())
    assert len(table(packed, "t.bgz")) == 3
    with pytest.raises(InputError, match="truncated"):
        table(packed[:-9], "t.gz")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("IID,x\n", "no rows"),
        ("IID,x\na,1,2\nb,3,4\n", "line 2: it has 3 cells"),
        (CLEAN[:-9], "line 4: it has 2 cells where 3 .* truncated"),
        (CLEAN.replace("York", "York,UK"), "line 3: it has 4 cells"),
        (CLEAN.replace("York", '"York'), "line 3: a quote"),
        (CLEAN.replace("Leeds", '"Leeds'), "line 2: a quote"),
        (CLEAN + '10,2,"Hull', "line 5: a quote"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(table, content, message):
    with pytest.raises(InputError, match=message):
        table(content)


def test_a_bad_cell_is_named_by_its_line_in_the_file(table):
    read = table('Title\n\nIID,x,note\n1,2,"two\nlines"\n\n2,tall,\n')
    with pytest.raises(InputError, match='line 7, column x: "tall" is not a number'):
        read.numbers("X")


def test_block_boundaries_change_nothing(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    notes = rng.choice(["a", '"b\nc"', '"d,e"', ""], 300)
    rows = [f"{row},{note}\n" + "\n" * (row % 7 == 0) for row, note in enumerate(notes)]
    (path := tmp_path / "t.csv").write_text("IID,note\n" + "".join(rows))
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 50)
    assert len(list(stream_table(find_header(path)))) > 20
    read = read_table(path)
    assert read.raw("note").tolist() == [note.strip('"') for note in notes]
    assert_array_equal(read.lines, 2 + np.cumsum([0] + [row.count("\n") for row in rows[:-1]]))


def test_columns_are_found_loosely_and_misspellings_get_a_suggestion(table):
    read = table("eid,Entry Date,x,x\n1,2,3,4\n")
    assert read.find("entry_date") == "Entry Date"
    assert [read.numbers(name)[0] for name in read.columns[2:]] == [3, 4]
    with pytest.raises(InputError, match='Did you mean "Entry Date"'):
        read.require("entry_dat")
    with pytest.raises(InputError, match="could be any of"):
        read.find("x")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["NA", "nan", ".", "", "#N/A", "1"], [np.nan] * 5 + [1]),
        (["9.9e+7", "+2", "1e-500", "\N{MINUS SIGN}3"], [9.9e7, 2, 0, -3]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "1,234.5"], [1234, 1234.5]),
        (["1.234,5", "1 234,5"], [1234.5, 1234.5]),
    ],
)
def test_numbers(column, cells, expected):
    assert_array_equal(column(*cells).numbers("x"), expected)


@pytest.mark.parametrize("cells", [["1,234", "12"], ["1,5", "2.5"], ["inf"], ["<5"]])
def test_doubtful_numbers_are_refused(column, cells):
    with pytest.raises(InputError, match=r"line 2.*(ambiguous|not a number)"):
        column(*cells).numbers("x")


def test_a_point_beside_decimal_commas_may_mark_thousands(table):
    with pytest.raises(InputError, match="ambiguous"):
        table("IID;x;y\n1;1.234;0,5\n2;900;1\n").numbers("x")


@pytest.mark.parametrize(
    "spelt",
    [
        *("2020-03-14", "2020/3/14", "20200314", "14/03/2020", "3/14/2020", "14.03.2020"),
        *("14MAR2020", "14-Mar-2020", "March 14, 2020", "2020-03-14T10:00:00Z"),
        *("14MAR2020:00:00:00", "3/14/2020 9:30 PM"),
    ],
)
def test_dates(column, spelt):
    assert column(spelt, "NA").dates("x").astype(str).tolist() == ["2020-03-14", "NaT"]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2020"], "ambiguous"),
        (["13/02/2020", "02/13/2020"], "ambiguous"),
        (["14/03/20"], "four-digit year"),
        (["43904"], "not a date"),
        (["2021-02-29"], "calendar"),
    ],
)
def test_doubtful_dates_are_refused(column, cells, cause):
    with pytest.raises(InputError, match=cause):
        column(*cells).dates("x")


def test_another_column_can_show_the_order_of_day_and_month(table):
    assert str(table("IID,a,b\n1,01/02/2020,25/02/2020\n").dates("a")[0]) == "2020-02-01"


def test_answers_and_sex(column):
    assert_array_equal(
        column("Yes", "FALSE", "1.0", "control", "").flags("x"), [1, 0, 1, 0, np.nan]
    )
    assert_array_equal(column("M", "female").male("x"), [1, 0])
    assert_array_equal(column("1", "2", "2", "0").male("x"), [1, 0, 0, np.nan])
    for cells in ("10", "11", "10102"):
        with pytest.raises(InputError, match="1 may mean male or female"):
            column(*cells).male("x")
    with pytest.raises(InputError, match='"3" is not a sex'):
        column("1", "2", "3").male("x")


def test_an_eigenvec_needs_no_header(table):
    read = table("f a 0.1 0.2\nf b 0.3 0.4\n", "pca.eigenvec")
    assert read.columns == ["FID", "IID", "PC1", "PC2"] and read.raw("IID").tolist() == ["a", "b"]
    assert table("#IID\tPC1\na\t0.1\n", "pca.eigenvec").columns == ["IID", "PC1"]


@pytest.mark.parametrize(
    "pack",
    [gzip.compress, bz2.compress, lzma.compress, lambda data: pa.compress(data, "zstd", True)],
)
def test_compression_is_known_by_content(table, pack):
    packed = pack(CLEAN.encode())
    assert len(table(packed, "t.tsv")) == len(table(CLEAN, "t.tsv.gz")) == 3
    for damaged in (packed[:-9], packed[:12] + bytes(9) + packed[21:]):
        with pytest.raises(InputError, match=r"t\.txt"):
            table(damaged)


def test_names_match_without_separators_unless_one_is_closer(table):
    read = table("ParticipantID,PC_1,PC1,Entry Date\n1,2,3,4\n")
    columns = map(read.find, ["participant_id", "pc.1", "pc1", "entrydate"])
    assert list(columns) == read.columns


def test_a_person_called_like_a_title_is_no_header(table, tmp_path):
    read = table("ID_7 ID_7 0.1\nID_2 ID_2 0.2\nID_3 ID_3 0.3\n", "pca.eigenvec")
    assert read.raw("IID").tolist() == ["ID_7", "ID_2", "ID_3"]
    (tmp_path / "keep").write_text("id1\nid2\nid3\n")
    assert len(read_table(find_header(tmp_path / "keep", optional=True))) == 3


def test_only_some_rows_may_end_in_separators(table):
    for content in ("IID,x\na,1,,\nb,2\nc,,\n", "IID,x,\na,1,\nb,2\nc,,\n"):
        read = table(content)
        assert read.raw("x").tolist() == ["1", "2", ""] and read.lines.tolist() == [2, 3, 4]


def test_two_spellings_of_an_accent_are_one_in_titles_and_cells(table):
    one, two = "fum\u00e9", "fume\u0301"
    read = table(f"IID,{two},file\n{two},{one},{two}\nb,{two},x\n")
    assert read.columns[1] == read.find(two) == one
    assert read.text(one).tolist() == [one, one] and read.raw("IID")[0] == one
    assert read.raw("file")[0] == two
    assert read.blank([two]).text(one).isna().all()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('IID,n\na,"250,000"\nb,"9,137"\n', [250_000, 9137]),
        ("IID\tn\trate\na\t250,000\t0.5\nb\t913\t1\n", [250_000, 913]),
        ("IID;n\na;1.250.000\nb;9.137\n", [1_250_000, 9137]),
        ("IID;n\na;1.250,5\nb;9,137\n", [1250.5, 9.137]),
        ("IID,n\na,250.000\nb,9137.250\n", [250, 9137.25]),
        ("IID,n,rate\na,250.125,0.001\nb,9.137,0.002\n", [250.125, 9.137]),
        ("IID;n\na;250.000\nb;913\n", None),
        ("IID,n\na,250.000\nb,9.137\n", None),
        ("IID;n\na;250,000\nb;9,137\n", None),
    ],
)
def test_a_mark_in_a_count_is_read_only_where_the_table_shows_its_meaning(table, content, expected):
    if expected:
        assert table(content).counts("n").tolist() == expected
    else:
        with pytest.raises(InputError, match=r"line 2, column n.*ambiguous.*thousands"):
            table(content).counts("n")
