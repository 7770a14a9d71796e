import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxorg as jo
from jaxorg.io import som_pak
from jaxorg.io.tables import Reading, read_table

FIXTURES = Path(__file__).parents[1] / "fixtures" / "tables"
CLEAN = "name,mass,length\nant,1.5,-2\nbee,NA,3.25\ncow,1200.5,4\n"
NUMBERS = [[1.5, -2], [np.nan, 3.25], [1200.5, 4]]
CODED = "a,b\n" + "".join(f"{i % 7 + 0.5},{-999 if i % 9 == 4 else i}\n" for i in range(30))


@pytest.fixture
def read(tmp_path):
    def read_text_table(text, encoding="utf-8", label=None, **reading):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "table.csv", Reading(**reading), label)

    return read_text_table


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " ").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200").replace("-", "−"),
        CLEAN.replace("1200.5", '"1,200.5"'),
        CLEAN.replace("\n", ",,\n,,,,\n\n"),
        "Animals, weighed in 2020\n\n" + CLEAN,
        CLEAN.replace("length\n", "length\n-,-,-\n"),
        CLEAN.replace("length\n", "length\n,g,mm\n"),
        "Animals,,\n,,\n" + CLEAN,
        f"```\n{CLEAN}```\n",
        CLEAN.replace("length\n", "length\n-,kg,m/s²\n"),
        CLEAN.replace("length\n", "length\n[text],(grains),[cubits]\n"),
        "# " + CLEAN.replace(",", " "),
        "#n mass length\n1.5 -2 ant\nNA 3.25 bee\n1200.5 4 cow\n",
        "name\t\tmass\tlength\nred ant\t1.5\t\t-2\nbee\t\tNA\t3.25\ncow\t\t1200.5\t4\n",
        'mass,length,remark\n1.5,-2,"a\n"\nNA,3.25,"b\n"\n1200.5,4,\n',
        CLEAN.replace("\n", ",\n").replace("4,", "4"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        ",name,mass,length\n0,ant,1.5,-2\n1,bee,,3.25\n2,cow,1200.5,4\n",
        '"mass" "length"\n"7" 1.5 -2\n"3" NA 3.25\n"9" 1200.5 4\n',
        "common name   mass    length\nred ant       1.5     -2\nbee           NA      3.25\n"
        "cow           1200.5  4\n",
    ],
)
def test_dialects_give_the_clean_table(read, text):
    pd.testing.assert_frame_equal(
        read(text).numbers, pd.DataFrame(NUMBERS, columns=["mass", "length"])
    )


def test_a_table_without_a_header_loses_no_row(read):
    np.testing.assert_equal(read(CLEAN.split("\n", 1)[1]).numbers.to_numpy(), NUMBERS)


def test_one_column_and_one_row(read):
    assert read("height\n1.5\n2.5\n").numbers["height"].tolist() == [1.5, 2.5]
    assert read("a,b\n1,2\n").numbers.to_numpy().tolist() == [[1, 2]]


def test_a_workbook_with_an_offset_table(tmp_path):
    frame = pd.DataFrame(NUMBERS, columns=["mass", "length"])
    frame.to_excel(tmp_path / "table.xlsx", startrow=2, startcol=1)
    pd.testing.assert_frame_equal(read_table(tmp_path / "table.xlsx").numbers, frame)


def test_the_notes_account_for_every_column_and_missing_value(read):
    notes = " ".join(read("Title\n" + CLEAN).notes)
    assert all(
        text in notes
        for text in ("Title", "Left out name: it holds text", "1 × NA", "mass, length")
    )


@pytest.mark.parametrize(
    ("text", "message", "flag", "shape"),
    [
        ("a;b\n1,234;5\n2,345;6\n", "`decimal=", {"decimal": ","}, (2, 2)),
        ("x\n1,5\n2,5\n", "two columns or one", {"separator": ";", "decimal": ","}, (2, 1)),
        ("land,2010,2011,2012\nA,5,3,4\nB,7,2,1\nC,1,9,9\n", "`header=1`", {"header": 1}, (3, 3)),
        (CLEAN + "dog,n.d.,5\n", "'n.d.' in data row 4", {"missing": ("n.d.",)}, (4, 2)),
        (CLEAN + "Total,1202,5.25\n", "`footer=1`", {"footer": 1}, (3, 2)),
        ("a,b\n1.416,5\n950,6\n", "'1.416' in column 'a'", {"decimal": ","}, (2, 2)),
        ("a,b\nfeet,stone\n1.5,2\n3,1\n", "Several rows", {"header": 1}, (2, 2)),
        (CLEAN + "Source: a survey\n", "`footer", {"footer": 1}, (3, 2)),
        (
            "a\tb\n" + "1.5\t2\n" * 400 + "3\t\t4\n",
            "row 401 has 3 cells.*`separator='space'`",
            {"separator": "space"},
            (401, 2),
        ),
        (CODED, r"`missing=\['-999'\]`", {"missing": ("-999",)}, (30, 2)),
        (CODED, r"`real=\[-999\]`", {"real": (-999,)}, (30, 2)),
    ],
)
def test_ambiguity_names_the_flag_that_resolves_it(read, text, message, flag, shape):
    with pytest.raises(jo.InputError, match=message):
        read(text)
    assert read(text, **flag).numbers.shape == shape


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("", "utf-8", "empty"),
        ("a,b\n", "utf-8", "no column of numbers"),
        ("größe,b\n1,2\n", "cp1252", "`encoding`"),
        (CLEAN + "elk,1,2,3\n", "utf-8", "row 4 has 4 cells"),
        (CLEAN + "elk,inf,2\n", "utf-8", "infinite in data row 4"),
        ("a,b,c\n1.5\n4,2,3\n7,1,2\n", "utf-8", "row 1 has 1 cells"),
        ("a,b,c\n" + "4.5,2,3\n" * 400 + "7,1\n", "utf-8", "row 401 has 2 cells"),
        ('a,b,c\n"x",2,3\n"y,z",1\n"x",2,3\n', "utf-8", "row 2 has 2 cells"),
        ('a,b,c\n"x\ny",2,3\nz,1\nx,2,3\n', "utf-8", "row 2 has 2 cells"),
        (CLEAN + "elk,10²,2\n", "utf-8", "'10²' in data row 4"),
        (CLEAN + "elk\0,1,2\n", "utf-8", "Line 5 holds a NUL"),
        ("a,a\n1.5,2\n", "utf-8", "named 'a'"),
        ("a b c\n1 5 3\n4 5\n7 2 9\n", "utf-8", "row 2 has 2 cells"),
    ],
)
def test_errors_name_the_cause(read, text, encoding, message):
    with pytest.raises(jo.InputError, match=message):
        read(text, encoding)


def write_workbook(path, **sheets):
    with pd.ExcelWriter(path) as writer:
        for name, rows in sheets.items():
            frame = pd.DataFrame(rows, dtype=object)
            frame.to_excel(writer, sheet_name=name, header=False, index=False)
    return path


def test_tabs_repeated_for_alignment():
    path = FIXTURES / "doubled_tabs.txt"
    np.testing.assert_allclose(read_table(path).numbers, np.loadtxt(path), rtol=1e-14)
    with pytest.raises(jo.InputError, match="row 2 has 5 cells.*`separator='space'`"):
        read_table(path, Reading(separator="tab"))


def test_an_empty_cell_between_tabs_stays_missing(read):
    numbers = read("7.5\t\t3\n4\t5\t\n\t1\t2\n").numbers.to_numpy()
    np.testing.assert_equal(numbers, [[7.5, np.nan, 3], [4, 5, np.nan], [np.nan, 1, 2]])


@pytest.mark.parametrize("decimal", [None, ","])
@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [
        ("quoted_decimal_commas.csv", "mass", [1416, 950, 2619, 3100]),
        ("thousands_points.xlsx", "mass_g", [1416, 2619, 917, 3500]),
    ],
)
def test_thousands_points(name, column, expected, decimal):
    assert (
        read_table(FIXTURES / name, Reading(decimal=decimal)).numbers[column][:4].tolist()
        == expected
    )


@pytest.mark.parametrize("separator", [";", "\t", "  "])
def test_the_decimal_mark_is_inferred_from_rows_below_the_sample(read, separator):
    rows = "name|mass|size\n" + "red ant|950|2\n" * 400 + "cow|1.416|2\n"
    with pytest.raises(jo.InputError, match="`decimal="):
        read(rows.replace("|", separator))
    numbers = read((rows + "elk|7|2,5\n").replace("|", separator)).numbers
    assert numbers[-2:].to_numpy().tolist() == [[1416, 2], [7, 2.5]]


@pytest.mark.parametrize("decimal", [None, ","])
def test_typed_cells_are_not_parsed_again(tmp_path, decimal):
    rows = [["a", "b"], [1.125, "2,5"], ["NA", "3,5"], [2.375, 1.125], ["1.125", 7]]
    table = read_table(write_workbook(tmp_path / "t.xlsx", data=rows), Reading(decimal=decimal))
    expected = [[1.125, 2.5], [np.nan, 3.5], [2.375, 1.125], [1125, 7]]
    np.testing.assert_equal(table.numbers.to_numpy(), expected)


def test_the_only_sheet_with_numbers_is_read(tmp_path):
    rows = [["a", "flag", "grade"], [1.5, True, 1], [2.5, False, "NA"]]
    path = write_workbook(tmp_path / "t.xlsx", notes=[["Weighed in 2020"]], data=rows)
    table = read_table(path, label="grade")
    assert table.numbers.to_dict("list") == {"a": [1.5, 2.5]}
    assert table.labels.fillna("").tolist() == ["1", ""]
    write_workbook(path, first=rows, second=[["b"], [7]])
    with pytest.raises(jo.InputError, match="'first', 'second'.*`sheet`"):
        read_table(path)
    assert read_table(path, Reading(sheet="second")).numbers.to_dict("list") == {"b": [7]}


def test_isolated_zeros_are_reported_and_can_be_masked_in_one_column():
    path = FIXTURES / "zero_code_and_real_zero.csv"
    expected = pd.read_csv(path, dtype=float)
    (note,) = [note for note in read_table(path).notes if "isolated" in note]
    assert f"Column f2 has {(expected['f2'] == 0).sum()} isolated zeros" in note
    assert "`missing=['f2=0']`" in note
    masked = read_table(path, Reading(missing=("f2=0",)))
    pd.testing.assert_frame_equal(masked.numbers, expected.replace({"f2": {0: np.nan}}))
    for table in (masked, read_table(path, Reading(real=(0,)))):
        assert "isolated" not in " ".join(table.notes)
    with pytest.raises(jo.InputError, match="no column 'f22'"):
        read_table(path, Reading(missing=("f22=0",)))


def test_masking_zeros_does_not_make_the_row_index_a_feature():
    table = read_table(FIXTURES / "zero_code.csv", Reading(missing=("0",)))
    assert list(table.numbers) == ["f1", "f2"]
    assert "Taken as missing: 4 × 0 in f2." in table.notes


def test_a_marker_can_contain_an_equals_sign(read):
    numbers = read("a\n1.5\n<=0.1\n2\n", missing=("<=0.1",)).numbers
    np.testing.assert_equal(numbers["a"].to_numpy(), [1.5, np.nan, 2])


def test_a_units_row_is_not_the_header():
    path = FIXTURES / "units_row.csv"
    expected = {"depth": [1.5, 2.5, 3.7], "temp": [20.5, 19.5, 18.1]}
    assert read_table(path).numbers.to_dict("list") == expected
    assert list(read_table(path, columns=["m", "C"]).numbers) == ["m", "C"]


def test_requested_columns_match_in_any_letter_case_if_unique(tmp_path):
    (path := tmp_path / "t.csv").write_text("MASS,t,T,Ph,PH\n1.5,9,3,7,8\n")
    numbers = read_table(path, columns=["mass", "T"]).numbers
    assert numbers.to_dict("list") == {"mass": [1.5], "T": [3]}
    with pytest.raises(jo.InputError, match="no column 'pH'"):
        read_table(path, columns=["pH"])


def test_a_short_row_is_named():
    with pytest.raises(jo.InputError, match="Data row 2 has 2 cells, but the table has 3 columns"):
        read_table(FIXTURES / "short_row.csv")


def test_a_malformed_first_row_is_not_skipped(read):
    with pytest.raises(jo.InputError, match="'n.d.' in data row 1"):
        read("a,b\nn.d.,5\n1.5,2\n3,1\n", header=1)


def test_som_toolbox_names():
    path = FIXTURES / "som_toolbox.data"
    table = read_table(path)
    assert table.numbers.iloc[0].to_dict() == {"a": 5.1, "b": 3.5, "c": 1.4}
    assert table.labels.tolist() == ["x1", "x1", "x2"]
    assert read_table(path, columns=["column 2"]).numbers["column 2"].tolist() == [3.5, 3, 3.2]


def test_som_pak_qualifiers_are_used_or_reported(tmp_path):
    path = tmp_path / "t.dat"
    path.write_text("2\n1.5 2 ant weight=3\n2.5 x fixed=1,1\n")
    table = read_table(path)
    assert table.weights.tolist() == [3, 1]
    assert "Ignored fixed= in 1 rows" in " ".join(table.notes)
    with pytest.warns(UserWarning, match="weight="):
        assert som_pak.read_dat(path)[1].tolist() == ["ant", None]
    path.write_text("2\n1.5 2 weight=-1\n")
    with pytest.raises(jo.InputError, match="Line 2 .* weight=-1"):
        read_table(path)


def test_identifiers_and_dates_are_excluded_with_a_note():
    table = read_table(FIXTURES / "ids.csv")
    assert list(table.numbers) == ["spend"]
    notes = " ".join(table.notes)
    reasons = {
        "customer": "serial numbers",
        "zip": "postcodes",
        "Sample Number": "identifiers",
        "date": "dates",
    }
    assert all(f"Left out {name}: it holds {reason}" in notes for name, reason in reasons.items())
    assert list(read_table(FIXTURES / "ids.csv", columns=["zip"]).numbers) == ["zip"]


@pytest.mark.parametrize(
    ("name", "values", "is_used"),
    [
        ("visit", [20240310, 20231201, 19990101, 20240310, 20200229], False),
        ("visit", [20240310120000, 20231201083000, 19990101000000, "", ""], False),
        ("StartDate", [45361.5, 45300, 45422, 45361, 45010], False),
        ("customerID", [7, 3, 7, 9, 3], False),
        ("Order No.", [5012, 77, 4100, 310, 9], False),
        ("ticket", [880001, 880002, 880003, 880004, 880005], False),
        ("population", [20240310, 20241977, 19990101, 20500000, 20200229], True),
        ("year", [2001, 2002, 2003, 2004, 2005], True),
        ("frequency", [10000, 10500, 11000, 11500, 12000], True),
        ("sales to date", [45361, 45300, 45422, 45361, 45010], True),
        ("cell number", [120, 87, 400, 310, 9], True),
        ("NO", [12, 30, 12, 7, 9], True),
        ("lipid", [120, 87, 400, 310, 9], True),
    ],
)
def test_identifiers_are_told_from_measurements(read, name, values, is_used):
    table = read(f"x,{name}\n" + "".join(f"1.5,{value}\n" for value in values))
    assert (name in table.numbers) == is_used


def test_a_column_with_units_in_its_cells_is_reported(read):
    notes = " ".join(read("x,mass\n1.5,3 kg\n2.5,4.5 kg\n").notes)
    assert "Left out mass: its cells include a unit, as in '3 kg'" in notes


@pytest.mark.parametrize(
    ("other_label", "missing", "expected"),
    [("EU", (), "NA"), ("EU", ("region=NA",), ""), ("7", (), "")],
)
def test_na_is_a_label_among_text_labels(read, other_label, missing, expected):
    table = read(f"x,region\n1.5,NA\n2.5,{other_label}\n3,\n", label="region", missing=missing)
    assert table.labels.fillna("").tolist() == [expected, other_label, ""]


def serialize_array():
    np.save(buffer := io.BytesIO(), np.ones((2, 2, 2)))
    return buffer.getvalue()


def build_zip_archive():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", CLEAN)
        archive.writestr("other.csv", CLEAN)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.parquet", b"PAR1\x15\x04\x15\x80", "Parquet"),
        ("t.csv.gz", gzip.compress(CLEAN.encode())[:-10], "compressed file .* is damaged"),
        ("t.lrn.gz", gzip.compress(CLEAN.encode()), "compressed .lrn file"),
        ("t.npy", serialize_array(), r"NumPy .* shape \(2, 2, 2\)"),
        ("t.xls", bytes.fromhex("d0cf11e0a1b11ae1"), r"\.xls or password"),
        ("t.zip", build_zip_archive(), "ZIP"),
        ("t.xlsx", build_zip_archive(), "not an .xlsx workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unsupported_formats_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(jo.InputError, match=message):
        read_table(tmp_path / name)


def test_a_header_that_resembles_a_file_signature(read):
    assert list(read("PAR1,PAR2\n1.5,2\n").numbers) == ["PAR1", "PAR2"]
