import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsm import InputError
from rsm.tables import Table, to_number

CLEAN = "name,size,note\ncafé,0.5,a\nmug,12,\n"
ROWS = [("café", "0.5", "a"), ("mug", "12", "")]


@pytest.fixture
def table(tmp_path):
    def write(content, encoding="utf-8", **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return Table(path, ["name", "size"], ["note"], **options)

    return write


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings(table, encoding):
    assert list(table(CLEAN, encoding)) == [(2, ROWS[0]), (3, ROWS[1])]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("杯子", "gbk"), ("书", "gbk"), ("Größe", "cp1252"), ("ações", "cp1252"), ("kid’s", "cp1252")],
)
def test_one_name_many_times_shows_its_encoding(table, name, encoding):
    rows = table("name,size\n" + "".join(f"{name},{n}\n" for n in range(40)), encoding)
    assert {cells[0] for _, cells in rows} == {name}


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",,\n", "\n,,\n")),
        CLEAN.rstrip(",\n"),
        'sep=,\n"My things, by size\n\n' + CLEAN,
        "# " + CLEAN + "# the end\n",
        f"```csv\n{CLEAN}```\n",
        'NOTE,extra, Size ,"Name"\na,x,0.5, "café" \n,y,12,\xa0mug\n',
        "name,size,note\ncafé,0.5,a\n\ufeffname,size,note\nmug,12,\n",
    ],
)
def test_layouts(table, content):
    assert [cells for _, cells in table(content)] == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_down_a_file(table, encoding):
    *_, (_, last) = table("name,size\n" + "mug,1\n" * 50_000 + "café,2\n", encoding)
    assert last[0] == "café"


def test_rows_are_numbered_by_line(table):
    rows = table('Title\n\nname,size\n"two\nlines",1\n\nmug,2\n')
    assert [row for row, _ in rows] == [4, 7]
    assert rows.columns == ["name", "size"]


def test_an_alias_yields_to_the_name_itself(table):
    aliases = {"label": "name"}
    assert list(table("label,size\na,1\n", aliases=aliases)) == [(2, ("a", "1", ""))]
    assert list(table("label,name,size\na,b,1\n", aliases=aliases)) == [(2, ("b", "1", ""))]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n \n", "the file is empty"),
        ("Title\nname,weight\na,1\n", "row 2: there is no column 'size'; the header has"),
        ("a,1\n", "row 1: .* a header is needed"),
        ("name,size,Size\n", "row 1: there are two columns for 'size'"),
        ("name,size\na,1\nb,0,5\n", "row 3: 3 cells under 2 headings"),
        ('name,size\n"a,1\nb,2\n', "row 2: a quotation mark is never closed"),
        pytest.param('name,size\n"a' + ",1\nb" * 50_000, "row 2: .* left open", id="long"),
        (b"PK\x03\x04\x14\x00", "workbook"),
    ],
)
def test_bad_tables(table, content, message):
    with pytest.raises(InputError, match=message):
        list(table(content))


def test_a_missing_file_or_a_folder(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        Table(tmp_path / "none.csv", ["name"])
    with pytest.raises(InputError, match="folder"):
        Table(tmp_path, ["name"])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (
            ["0,5", "1,234", "1.234,5", "1 234,5", "1.234.567"],
            [0.5, 1.234, 1234.5, 1234.5, 1234567],
        ),
        (["0.5", "1,234", "1.234", "1,234.5", "1'234"], [0.5, 1234, 1.234, 1234.5, 1234]),
        (["57%", "7,5 %", "−2", "1e3", "1,5E+03"], [0.57, 0.075, -2, 1000, 1500]),
        (["1,234"], [1.234]),
        (["1.234"], [1.234]),
    ],
)
def test_numbers_follow_the_file(table, cells, expected):
    rows = table("name;size\n" + "".join(f"a;{cell}\n" for cell in cells))
    assert [to_number(size, rows.decimal) for _, (_, size, _) in rows] == expected


@pytest.mark.parametrize(
    ("text", "decimal", "message"),
    [
        ("1,234", None, "could mean 1234 or 1.2340"),
        ("1.234", ",", "could mean"),
        ("NaN", None, "not a finite number"),
        ("1,2,3", None, "not a number"),
        ("", None, "not a number"),
    ],
)
def test_bad_numbers(text, decimal, message):
    with pytest.raises(InputError, match=message):
        to_number(text, decimal)


CELL = st.text('ab é,;"\t\n#|', min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(CELL, CELL, CELL), max_size=4), st.sampled_from(",;\t|"))
def test_what_csv_writes_is_read_back(tmp_path_factory, rows, separator):
    text, path = io.StringIO(), tmp_path_factory.getbasetemp() / "written.csv"
    csv.writer(text, delimiter=separator).writerows([("name", "size", "note"), *rows])
    path.write_bytes(text.getvalue().encode())
    assert [cells for _, cells in Table(path, ["name", "size", "note"])] == rows


@given(st.binary(max_size=60), st.sampled_from([b"", b"name,size\n"]))
def test_any_bytes_give_rows_or_one_line(tmp_path_factory, content, header):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(header + content)
    try:
        assert all(len(cells) == 2 for _, cells in Table(path, ["name", "size"]))
    except InputError as error:
        assert "\n" not in str(error)
