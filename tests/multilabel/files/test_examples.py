import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import dump_svmlight_file

from crfdm.base.errors import CrfdmError, CrfdmWarning
from crfdm.base.spreadsheets import spreadsheet_safe
from crfdm.multilabel.files.examples import Feature, read_rows

ARFF = """% two rows
@RELATION 'r: -C -2'
@attribute n integer [1,5]
@Attribute\tcolour {blue,'dark red'}
@ATTRIBUTE a {0,1}
@attribute b {1,0}
@Data
"""
CSV = "size,colour,a,b\n1.5,blue,1,0\n2,dark red,0,1\n"


@pytest.fixture
def read(tmp_path):
    def run(name, text, **options):
        data = text.encode() if isinstance(text, str) else text
        (tmp_path / name).write_bytes(gzip.compress(data) if name.lower().endswith(".gz") else data)
        return read_rows(tmp_path / name, **options)

    return run


def content(rows):
    return rows.features.toarray().tolist(), rows.truths.astype(int).tolist()


def test_meka_header(read):
    rows = read("a.arff", ARFF + "3,blue,1,0\n4,'dark red',0,1\n")
    assert rows.schema.labels == ("a", "b")
    assert rows.schema.features == (Feature("n"), Feature("colour", "blue"), Feature("colour", "dark red"))
    assert content(rows) == ([[3, 1, 0], [4, 0, 1]], [[1, 0], [0, 1]])


def test_sparse_arff_omits_zero_or_the_first_value(read):
    rows = read("a.ARFF.gz", ARFF + "{ }\n{1 'dark red'}\n{0 2, 2 1, 3 0}\n")
    assert content(rows) == ([[0, 1, 0], [0, 0, 1], [2, 1, 0]], [[0, 1], [0, 1], [1, 0]])


def test_labels_follow_their_names_in_any_order(read, tmp_path):
    xml = tmp_path / "labels.xml"
    xml.write_text('<labels xmlns="urn:labels"><label name="b"><label name="a"/></label></labels>')
    rows = read("a.arff", ARFF + "3,blue,1,0\n", labels=str(xml))
    assert dict(zip(rows.schema.labels, rows.truths[0], strict=True)) == {"a": True, "b": False}
    with pytest.warns(CrfdmWarning, match="new to the model, such as 'green'"):
        later = read("b.csv", "b,colour,id,a,n\n0,green,x,1,7\n1,dark red,y,1,8\n", like=rows.schema)
    assert content(later) == ([[7, 0, 0], [8, 0, 1]], [[1, 0], [1, 1]])


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace(",", "\t"),
        CSV.replace(",", ";").replace("1.5", "1,5"),
        "sep=|\n" + CSV.replace(",", "|"),
        '\n"size", "colour", "a", "b",\n"1.5", blue ,TRUE,no,\n,,,,\n2,"dark red",False,Yes,',
        ",size,colour,a,b\n0,1.5,blue,1.0,0.0\n1,2,dark red,0.0,1.0\n",
        "a,b,size,colour\n1,0,1.5,blue\n0,1,2,dark red\n",
    ],
)
@pytest.mark.parametrize("labels", ["2", "b, a"])
def test_csv_as_people_save_it(read, text, labels):
    rows = read("a.csv", text, labels=labels)
    assert rows.schema.labels == ("a", "b")
    assert content(rows) == ([[1.5, 1, 0], [2, 0, 1]], [[1, 0], [0, 1]])


@pytest.mark.parametrize(
    ("name", "values", "is_feature"),
    [
        ("row", range(12), False),
        ("row", range(501, 513), False),
        ("post_id", [n * 37 % 101 for n in range(12)], False),
        ("ID", [f"p{n}" for n in range(12)], False),
        ("humid", [n * 37 % 101 for n in range(12)], True),
        ("shop_id", [n % 6 for n in range(12)], True),
    ],
)
def test_the_rows_ids_are_no_feature_unless_they_are_named(read, name, values, is_feature):
    text = f"{name},size,a\n" + "".join(f"{value},{n % 3},{n % 2}\n" for n, value in enumerate(values))

    def used(**options):
        schema = read("a.csv", text, labels="a", **options).schema
        return {feature.column for feature in schema.features} | {column.name for column in schema.texts}

    assert used() == ({name, "size"} if is_feature else {"size"})
    assert used(columns="size") == {"size"}
    assert used(columns=f"size,{name}") == {name, "size"}


def test_a_flawed_column_matters_only_if_it_is_read(read):
    flawed = "size,price,a\n1,$5,1\n2,7,0\n"
    rows = read("a.csv", flawed, labels="a", columns="size")
    assert content(rows) == content(read("b.csv", flawed, like=rows.schema)) == ([[1], [2]], [[1], [0]])
    with pytest.raises(CrfdmError, match=r"c.csv:2: column 'size' holds numbers, but '\$5'"):
        read("c.csv", flawed.replace("size,price", "price,size"), like=rows.schema)


@pytest.mark.parametrize(
    ("name", "text", "columns", "message"),
    [
        ("a.csv", CSV, "size,shade", "no column 'shade'"),
        ("a.csv", CSV, "size,a", "column 'a' holds labels"),
        ("a.csv", "id,a,b\n" + "".join(f"{n},1,0\n" for n in range(12)), None, "only the rows' ids"),
        ("a.svm", "1 1:1\n", "size", "LIBSVM has no column names"),
    ],
)
def test_a_bad_choice_of_columns_is_named(read, name, text, columns, message):
    with pytest.raises(CrfdmError, match=message):
        read(name, text, labels="2", columns=columns)


def test_csv_without_a_header_loses_no_row(read):
    assert content(read("a.csv", "0.5,1,0\n2,0,1\n", labels="2")) == ([[0.5], [2]], [[1, 0], [0, 1]])


def test_indices_counted_from_one_against_a_model_that_counts_from_zero(read):
    with pytest.warns(CrfdmWarning, match="one off"):
        read("test.svm", "0 1:1 2:1\n", like=read("train.svm", "0 0:1 1:1\n").schema)


def test_categories_spelt_two_ways(read):
    with pytest.warns(CrfdmWarning, match="both 'Rosé' and 'rosé'"):
        rows = read("a.csv", "wine,a\nros\xe9,1\nrose\u0301,0\nRos\xe9,1\n", labels="1")
    assert content(rows)[0] == [[0, 1], [0, 1], [1, 0]]


def test_libsvm_forms(read):
    rows = read("a.svm", "3 9 3\n1, 2 5:1\n 3:2 1:4 # no label\n0\n")
    assert rows.schema.labels == ("0", "1", "2")
    assert content(rows) == (
        [[0, 0, 0, 0, 0, 1], [0, 4, 0, 2, 0, 0], [0] * 6],
        [[0, 1, 1], [0, 0, 0], [1, 0, 0]],
    )
    assert read("b.svm", "1,3 1:1\n", labels="3").schema.labels == ("1", "2", "3")


@pytest.mark.parametrize(("text", "expected"), [("7 1:5\n", [0, 5, 0]), ("7 2:5 9:1\n", [0, 0, 5])])
def test_a_libsvm_index_means_the_same_in_every_file(read, text, expected):
    schema = read("train.svm", "4 0:1 1:2\n7 2:3\n").schema
    later = read("test.svm", text, like=schema)
    assert later.matrix(schema).toarray().tolist() == [expected]
    assert later.truths.tolist() == [[False, True]]


@pytest.mark.parametrize(
    ("name", "text", "labels", "message"),
    [
        ("a.svm", "1 1:1\n\n2 3:1 3:2\n", None, "a.svm:3: index 3 is repeated"),
        ("a.svm", "1 1:1\n2 3:nan\n", None, "a.svm:2: a value is NaN"),
        ("a.svm", "1 1:1\nsport 3:1\n", None, "a.svm:2: .*sport"),
        ("a.svm", "1 99999999999:1\n", None, "a.svm:1: .*limit"),
        ("a.svm", "5 1:1\n", "3", "label 5 is not one of the 3"),
        ("a.txt", CSV, "2", "(?s)a.txt:1: .*`format`"),
        ("a.arff", ARFF + "3,blue,1,0\n3,blue,1,0,5%\n", None, "a.arff:9: .*one value for each"),
        ("a.arff", ARFF + "3,green,1,0\n", None, "a.arff:8: .*not among"),
        ("a.arff", ARFF + "{0 1,0 2}\n", None, "a.arff:8: .*repeated"),
        ("a.arff", ARFF + "?,blue,1,0\n", None, "a.arff:8: column 'n' has no value"),
        ("a.arff", ARFF + "1,blue,?,0\n", None, "a.arff:8: column 'a' has no value"),
        ("a.arff", ARFF.replace("integer [1,5]", "date"), None, "a.arff:3: date attributes .*type must be"),
        ("a.arff", ARFF.replace("integer [1,5]", "whole"), None, "a.arff:3: not valid .*type must be"),
        ("a.arff", ARFF.replace(" b {", " 'a' {"), None, "a.arff:6: .*two attributes have this name"),
        ("a.arff", ARFF, None, "no rows"),
        ("a.csv", CSV, None, "`labels`"),
        ("a.csv", CSV, "a,c", "no column 'c'"),
        ("a.csv", CSV, "3", "a.csv:2: column 'colour' has 'blue'; a label must be"),
        ("a.csv", CSV + "3,blue,1\n", "2", "a.csv:4: 3 cells"),
        ("a.csv", CSV + "3O,blue,1,0\n", "2", "a.csv:4: column 'size' holds numbers, but '3O'"),
        ("a.csv", 'x,a\n"1,5",1\n"2,5",0\n', "1", "a.csv:2: .*not a plain one"),
        ("a.csv", "x;y;a\n1,5;1.200;1\n", "1", "a.csv:2: .*'1.200' is not a plain one, such as 1234,5"),
        ("a.csv", "My data,,,\n" + CSV, "2", "a.csv:1: .*title"),
        ("a.csv", "My data\n" + CSV.replace(",", ";"), "2", "a.csv:2: .*title"),
        ("a.csv", CSV.replace("size", "a"), "2", "two columns are named 'a'"),
        ("a.csv", CSV.replace("blue", "bl\xe5").encode("latin-1"), "2", "a.csv:2: .*`encoding`"),
    ],
)
def test_faults_are_named(read, name, text, labels, message):
    with pytest.raises(CrfdmError, match=message):
        read(name, text, labels=labels)


@given(arrays(float, (3, 2), elements=st.floats(-1e9, 1e9).map(lambda x: round(x, 3))), arrays(bool, (3, 2)))
def test_the_three_formats_round_trip(tmp_path_factory, values, truths):
    folder, features = tmp_path_factory.mktemp("rows"), np.column_stack([values, np.ones(3)])
    body = "".join(",".join(map(str, [*x, *y])) + "\n" for x, y in zip(features, truths * 1, strict=True))
    header = "".join(f"@attribute {name} {'{0,1}' if name in 'ab' else 'real'}\n" for name in "xyzab")
    (folder / "a.arff").write_text(f"@relation r\n{header}@data\n{body}")
    (folder / "a.csv").write_text(f"x,y,z,a,b\n{body}")
    dump_svmlight_file(features, truths * 1, str(folder / "a.svm"), multilabel=True)
    for name in ("a.arff", "a.csv", "a.svm"):
        rows = read_rows(folder / name, labels="2")
        np.testing.assert_allclose(rows.features.toarray(), features, rtol=1e-15)
        assert (rows.truths == truths).all()


def test_formulas_stay_text():
    texts = ["=1+1", " @x", "+a", "-2+3", "-1", "plain"]
    assert list(map(spreadsheet_safe, texts)) == ["'=1+1", "' @x", "'+a", "'-2+3", "-1", "plain"]


@pytest.mark.slow
def test_published_files(shared):
    folder = shared("multilabel/emotions")
    mulan = read_rows(folder / "emotions.arff.gz", labels=str(folder / "emotions.xml"))
    meka = read_rows(folder / "Music.arff.gz")
    assert (mulan.features.shape, meka.features.shape) == ((593, 72), (592, 71))
    assert mulan.schema.labels[0] == meka.schema.labels[0] == "amazed-suprised"


@pytest.mark.parametrize(
    "text",
    [
        ARFF + "3\tblue\t1\t0\n4 'dark red' 0, 1\n",
        ARFF + "3,blue,1,0 % it's 5%\n4,'dark red',0,1\n",
        ARFF + "3,blue,1,0,{1}\n4,'dark red',0,1 {1.0} % weighted\n",
        ARFF + "{0 3,2 1,3 0}, {1}\n{0 4,1 'dark red'}% sparse\n",
        ARFF.replace("}\n", "} % a list\n").replace("a {0,1}", "a{ 0 1 }") + "3,blue,1,0\n4,'dark red',0,1\n",
    ],
)
def test_arff_as_weka_allows_it(read, text):
    assert content(read("a.arff", text)) == ([[3, 1, 0], [4, 0, 1]], [[1, 0], [0, 1]])


def test_arff_weights_get_one_warning(read):
    with pytest.warns(CrfdmWarning, match="a.arff:8: row weights are ignored") as caught:
        rows = read("a.arff", ARFF + "3,blue,1,0,{5}\n4,blue,0,1,{2}\n")
    assert (len(caught), content(rows)[1]) == (1, [[1, 0], [0, 1]])


def test_arff_names_lose_their_escapes_and_match_a_model_that_kept_them(read, tmp_path):
    (tmp_path / "labels.xml").write_text("""<labels><label name="Ada's % tag"/></labels>""")
    text = "@relation r\n@attribute x real\n@attribute 'Ada\\'s % tag' {0,1}\n@data\n2,1\n"
    rows = read("a.arff", text, labels=str(tmp_path / "labels.xml"))
    assert rows.schema.labels == ("Ada's % tag",)
    assert content(read("a.arff", text, like=rows.schema._replace(labels=("Ada\\'s % tag",)))) == (
        [[2]],
        [[1]],
    )
