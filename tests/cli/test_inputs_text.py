import gzip
import os
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcluster_nb._cli.inputs import Layout, Selection, open_source

CLEAN = "x,y,kind\n1.5,20,a\n-2.25,7,b\n3,11,a\n0.5,4,b\n"
BARE = "1.5,20\n-2.25,7\n3,11\n0.5,4\n"
X = np.array([[1.5, 20], [-2.25, 7], [3, 11], [0.5, 4]])
LONG = "x,y\n" + "1.5,2\n2.5,7\n" * 200  # Longer than the first look.


@pytest.fixture
def read(tmp_path):
    def run(content, **flags):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        layout = Layout(**{name: flags.pop(name) for name in Layout._fields if name in flags})
        return open_source(str(path), layout).read(Selection(**flags))

    return run


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (CLEAN, {}),
        (CLEAN.rstrip(), {}),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r"), {}),
        ("\n" + CLEAN.replace("\n", "\n\n"), {}),
        (CLEAN.replace("\n", "\n  \n"), {}),
        (CLEAN + ",,\n,,\n", {}),
        (CLEAN.replace("\n", ",\n"), {}),
        (CLEAN.replace("a\n", "a,\n").replace("b\n", "b,\n"), {}),
        (CLEAN.replace(",", ", "), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", "|"), {}),
        (CLEAN.replace(",", " "), {}),
        (CLEAN.replace(",", " \t  ").replace("\n", " \n  "), {}),
        (CLEAN.replace(",", ";").replace(".", ","), {}),
        (CLEAN.replace(",", " ").replace(".", ","), {}),
        (re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN).replace(".", ","), {}),
        (CLEAN.replace(",a", ',"one,\n\n""two"""'), {}),
        ("Café report\nRows:,4\n\n" + CLEAN, {}),
        ("Report,,\n,,\n" + CLEAN, {}),
        ("sep=;\n" + CLEAN.replace(",", ";"), {}),
        ("# made today\n# x y\n" + BARE.replace(",", " "), {}),
        ("# x,y\n" + BARE, {}),
        ('"x" "y"\n"1" 1.5 20\n"2" -2.25 7\n"3" 3 11\n"4" .5 4\n"5" NA NA', {"drop_missing": True}),
        (gzip.compress(("Title\n" + CLEAN).encode()), {}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (CLEAN.replace("a", "é").encode("cp1252"), {"encoding": "cp1252"}),
        (CLEAN.replace(",", ":"), {"delimiter": ":"}),
        (CLEAN.replace(",", "\t"), {"delimiter": "\\t"}),
        ('1,2,"3\n' + CLEAN, {"skip": 1}),
    ],
)
def test_ways_to_save_a_table_read_alike(read, content, flags):
    data = read(content, **flags)
    assert_array_equal(data.X, X)
    assert data.X.flags.c_contiguous
    assert (data.columns, data.has_names) == (["x", "y"], True)


@pytest.mark.parametrize("top", ["", "\ufeff", "My report\n\n", "Report,\n,\n", "# a note\n"])
def test_columns_without_names_are_numbered(read, top):
    data = read(top + BARE)
    assert_array_equal(data.X, X)
    assert (data.columns, data.has_names, data.is_used) == (["1", "2"], False, None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("x,delta 15 N\n", "no rows"),
        ("a,b\nc,d\n", "no columns of numbers"),
        (CLEAN + "\n?,1,a\n", "line 7, column 'x': '?' is a missing value; --drop-missing"),
        (CLEAN + "1,inf,a\n", "line 6, column 'y': 'inf'"),
        (CLEAN + "1e999,1,a\n", "line 6, column 'x': '1e999'"),
        (LONG + "12 kg,1\n", "line 402, column 'x': '12 kg' is not a finite number"),
        (LONG + LONG, "line 402, column 'x': 'x'"),
        (LONG + '"1,234",1\n', "line 402, column 'x': '1,234' may have a decimal mark"),
        (LONG + "1\n" + BARE, "line 402: 1 fields where 2"),
        (CLEAN.replace("kind\n", "kind\ncm,kg,\n"), "line 2, column 'x': 'cm'"),
        (CLEAN.replace("3,11,a", ",,"), "line 4, column 'x': ''"),
        (CLEAN + "2.75,42,Total\n", "line 6, column 'x': the row with '2.75' holds the totals"),
        (BARE + "2.75,42\n", "totals"),
        ("x,y\n1,45%\n2,50%\n", "'45%'"),
        ("x;y\n1,234;5\n2,500;6\n", "--decimal"),
        ("x;y\n1.234;5\n950;6\n", "--decimal"),
        ("x\n1,5\n2,5\n3,25\n", "--decimal"),
        ("0,1\n" + BARE, "--header or --no-header"),
        ("land,1990,2000\nPeru,1.5,3\nChad,2.5,1\n", "--header or --no-header"),
        ("oops,3\n" + BARE, "--header or --no-header"),
        ("1\n" + BARE, "--skip 1"),
        ("x,y,z\n" + BARE, "--skip 1"),
        ("1 2 3 4,a\n5 6 7 8,b\n", "--delimiter"),
        ("x,note\n" + "1,a\n" * 300 + '2,"b\n3,c\n', "line 302: a quote"),
        (LONG.encode() * 9 + b"\xe9,1\n", "line 3610: byte 0xe9 is not utf-8 text"),
        (CLEAN.encode("utf-16"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        (gzip.compress(LONG.encode() * 99)[:-30], "not a whole gzip file"),
        (b"PK\x03\x04....", "spreadsheet"),
    ],
    ids=lambda value: ascii(value[-20:]),
)
def test_what_cannot_be_read_is_named_in_one_line(read, content, cause):
    with pytest.raises(ValueError, match=re.escape(cause)) as raised:
        read(content)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("content", "flags", "expected"),
    [
        ("x;y\n1,234;5\n950;6\n", {"decimal": ","}, [[1.234, 5], [950, 6]]),
        ("x;y\n1,234;5\n950;6\n", {"decimal": "."}, [[1234, 5], [950, 6]]),
        ("x;y\n1.234,5;5\n9;6\n", {"decimal": ","}, [[1234.5, 5], [9, 6]]),
        ("x;y\n1,5;5\n2.5;6\n3,5;1\n", {"drop_missing": True}, [[1.5, 5], [3.5, 1]]),
        ("x\n1,5\n2,5\n", {"decimal": ","}, [[1.5], [2.5]]),
        ("0,1\n" + BARE, {"header": True}, X),
        ("0,1\n" + BARE, {"header": False}, [[0, 1], *X]),
        ("1\n" + BARE, {"skip": 1}, X),
        (CLEAN + "2.75,42,Total\n", {"drop_missing": True}, X),
        ("#f00,1,5\n#0f0,3,4\n", {}, [[1, 5], [3, 4]]),
        ("1 2\n" * 300 + "  3\t 4 \n", {}, [[1, 2]] * 300 + [[3, 4]]),
    ],
)
def test_flags_settle_what_is_ambiguous(read, content, flags, expected):
    assert_array_equal(read(content, **flags).X, expected)


@pytest.mark.parametrize(
    "flags", [{"delimiter": "ab"}, {"skip": -1}, {"decimal": ";"}, {"encoding": "rot13"}]
)
def test_bad_flags_are_named(read, flags):
    with pytest.raises(ValueError, match=f"--{next(iter(flags))}"):
        read(CLEAN, **flags)


def test_dropped_rows_keep_their_places_and_cells(read):
    text = "code,x,kind,w\n0001,1.50,2,1\n\n0002,NA,2,1\n0003,oops,1,1\n0004,4,,1\n0005,5,1,0.5\n"
    data = read(text, drop_missing=True, keep=("code,x",), class_column="kind", weights="w")
    assert (data.n_rows, data.is_used.tolist()) == (5, [True, False, False, False, True])
    assert data.X.tolist() == [[1.5], [5]]
    assert (data.classes.tolist(), data.weights.tolist()) == ([2, 1], [1, 0.5])
    assert data.kept["code"].to_pylist() == ["0001", "0002", "0003", "0004", "0005"]
    assert data.kept["x"].to_pylist() == ["1.50", "NA", "oops", "4", "5"]
    assert data.left_out == {"code": "id", "kind": "class", "w": "weights"}


@pytest.mark.parametrize("early", ["", "low"])
def test_a_column_is_judged_by_all_its_rows(read, early):
    data = read("x,late\n" + f"1,{early}\n" * 300 + "2,7\n" * 400, drop_missing=True)
    assert data.X.tolist() == [[2, 7]] * 400


@pytest.mark.parametrize(
    ("name", "is_feature"),
    [
        *((name, False) for name in ("id", "CustomerID", "user_id", "index", "Unnamed: 0", "")),
        *((name, False) for name in ("Sample Number", "row", "#", "Date Egg", "orderDate")),
        *((name, True) for name in ("sales to date", "update", "time")),
        *((name, True) for name in ("acid", "humid", "number of rooms", "body mass index")),
    ],
)
def test_ids_and_dates_are_known_by_name(read, name, is_feature):
    assert read(f"{name},x\n7,1.5\n3,2.5\n").X.shape == (2, 1 + is_feature)


def test_ids_are_known_by_value_but_sorted_features_stay(read):
    rows = (f"{i + 1},{7 * i:04},{1990 + i},{i * i},{i % 4 + 1}\n" for i in range(9))
    text = "a,b,year,age,quarter\n" + "".join(rows)
    assert read(text).left_out == {"a": "row number", "b": "id"}
    assert read(text, columns=("b", "a")).X[2].tolist() == [14, 3]


def test_columns_are_found_by_name_position_and_range(read):
    text = 'a,"b,c",d,d,1\n1,2,3,4,5\n9,7,8,6,0\n'
    assert read(text, columns=("b,c", "1,3-4")).columns == ["b,c", "1", "d", "d.1"]
    assert read(text, exclude=("2-4",)).X.tolist() == [[1, 5], [9, 0]]
    assert read(text, keep=("all",)).kept.shape == (2, 5)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"columns": ("Kinds",)}, "did you mean 'kind'"),
        ({"exclude": ("2-9",)}, "from 1 to 3"),
        ({"columns": ("kind",)}, "line 2, column 'kind': 'a'"),
        ({"class_column": "1-2"}, "takes one column"),
        ({"weights": "x"}, "line 3, column 'x': --weights may not be negative"),
        ({"weights": "absent.npy"}, "no such file"),
        ({"columns": ("kind",), "drop_missing": True}, "leaves no rows"),
    ],
)
def test_bad_selections_are_named(read, flags, cause):
    with pytest.raises(ValueError, match=cause):
        read(CLEAN, **flags)


def test_classes_are_text_unless_plain_integers(read):
    assert read(CLEAN, class_column="kind").classes.tolist() == ["a", "b", "a", "b"]
    assert read("x,c\n1,01\n2,1\n", class_column="c").classes.tolist() == ["01", "1"]


def test_weights_come_from_a_file(read, tmp_path):
    np.save(tmp_path / "w.npy", [1, 2, 0, 4])
    (tmp_path / "w.txt").write_text("weight\n1\n2\n0\n4\n")
    for name in ("w.npy", "w.txt"):
        assert read(CLEAN, weights=str(tmp_path / name)).weights.tolist() == [1, 2, 0, 4]
    with pytest.raises(ValueError, match="4 weights for 400 input rows"):
        read(LONG, weights=str(tmp_path / "w.txt"))


@pytest.mark.parametrize("shape", [(60_000, 3), (300, 700)])
def test_many_blocks_arrive_in_order(read, shape):
    values = np.random.default_rng(0).integers(10**6, size=shape)
    assert_array_equal(read("\n".join(",".join(map(str, r)) for r in values.tolist())).X, values)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_unopened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for text in (str(tmp_path / "pipe"), "-"):
        with pytest.raises(ValueError, match="a pipe"):
            open_source(text)
