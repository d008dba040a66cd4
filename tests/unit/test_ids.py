"""People are joined on whatever tells them apart, as text."""

import pytest

from crosspgs.errors import InputError
from crosspgs.tables.ids import Ids, rows_of
from crosspgs.tables.names import check_names, file_stem
from crosspgs.tables.table import read_table


@pytest.fixture
def join(tmp_path):
    def ids(name, text):
        (tmp_path / name).write_text(text.replace("/", "\n"))
        return Ids.of(read_table(tmp_path / name))

    def rows(people, table):
        return rows_of(ids("people", "FID IID/" + people), ids("table", table)).tolist()

    return rows


@pytest.mark.parametrize(
    ("people", "table", "expected"),
    [
        ("0 007/0 7/0 a_b", "IID/7/a_b/x", [-1, 0, 1]),
        ("0 NA/0 1", '#IID/"1"/"NA"', [1, 0]),
        ("1 1/2 2", "eid/2/1", [1, 0]),
        ("0 a/0 b", "FID IID/b b/a a", [1, 0]),
        ("f a/g b", "FID IID/0 b/0 a", [1, 0]),
        ("f 1/g 1", "FID IID/g 1/f 1", [1, 0]),
        ("f 1/g 1", "FamID/g/f", [1, 0]),
        ("f 1/g 1", "IID/g/f", [1, 0]),
        ("f a/g b", "FID IID/x b/y a", [1, 0]),
        ("f 1/g 2", "FID IID/h 1/f 1/g 2", [1, 2]),
        ("f a/g b/h c", "FID IID/f a/g b/other c", [0, 1, -1]),
    ],
)
def test_join(join, people, table, expected):
    assert join(people, table) == expected


@pytest.mark.parametrize(
    ("people", "table", "message"),
    [
        ("1001 1001", "IID/1001_1001", 'it has "1001_1001"; people has "1001 1001"'),
        ("f 1/g 2", "FID IID/g 1", "none of its 1 IDs"),
        ("0 a/0 b", "IID/a/a", '"a" is on more than one row'),
        ("f 1/f 2/g 1", "IID/1/2", "both columns"),
        ("0 007/0 100000/0 12", "IID/7/1e+05/12", '2 IDs look like respelt .* "7" for "007"'),
        ("0 a", "a 1.5/b 2.5", "no column is named IID"),
    ],
)
def test_refusals(join, people, table, message):
    with pytest.raises(InputError, match=message):
        join(people, table)


def test_file_stems_are_safe_and_distinct():
    assert [file_stem(name) for name in ("LDL", "f.50.0.0", "a-b_c")] == [
        "LDL",
        "f.50.0.0",
        "a-b_c",
    ]
    names = ["a b", "a/b", "a_b", "../a", "-a", "$(a)", "身長", "体重", "x" * 300]
    stems = [file_stem(name) for name in names]
    assert len({*stems, file_stem(stems[0])}) == len(names) + 1
    assert all(s.isascii() and len(s) <= 100 and not set(s) & set(" /$(") for s in stems)
    assert not any(stem.startswith(("-", ".")) for stem in stems)


@pytest.mark.parametrize("names", [["Fold"], ["bmi", "BMI"], ["a", "a.cohort.ct"]])
def test_clashing_names_are_refused(names):
    with pytest.raises(InputError, match=names[-1]):
        check_names(names, "pheno.tsv")
