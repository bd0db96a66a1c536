import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reliab_cli.errors import InputError
from reliab_cli.report.sheets.score_sheet import read_score_sheet
from reliab_cli.resources import DATA_DIR

PUBLISHED = DATA_DIR / "published/multilabel.csv"


@pytest.fixture
def sheet(tmp_path):
    def write(text):
        (tmp_path / "mine.csv").write_text(text, "utf-8")
        return tmp_path / "mine.csv"

    return write


def test_the_papers_one_error_table(reliab, sheet, tmp_path):
    wide = (
        pd.read_csv(PUBLISHED).query("metric == 'one_error'").pivot(index="dataset", columns="method")["mean"]
    )
    result = reliab("stats", sheet(wide.to_csv()), "--lower-is-better", "--control", "RELIAB", "-o", tmp_path)
    assert "25.3596" in result.stdout and "1.3546" in result.stdout
    assert "reliab against each method" in result.stdout
    pdf = (tmp_path / "mine-cd.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/FontFile2" in pdf and b"/Type3" not in pdf
    assert "CD = 1.35" in (tmp_path / "mine-cd.svg").read_text("utf-8")


def test_a_long_table_gives_each_metric_its_own_direction(reliab, tmp_path):
    metrics = json.loads(reliab("stats", PUBLISHED, "--json", "--lower-is-better", "-o", tmp_path).stdout)[
        "metrics"
    ]
    assert all(min(each["mean_ranks"], key=each["mean_ranks"].get) == "reliab" for each in metrics.values())
    assert metrics["average_precision"]["f_statistic"] == pytest.approx(18.8193, abs=5e-5)
    assert metrics["one_error"]["critical_value"] == pytest.approx(2.5153, abs=5e-5)
    assert (metrics["micro_f1"]["n_datasets"], len(metrics["micro_f1"]["left_out"])) == (8, 9)


def test_json_stays_valid_when_f_is_infinite(reliab, sheet, tmp_path):
    result = reliab("stats", sheet("set,a,b\nx,.9,.1\ny,.9,.1\nz,.9,.1\n"), "--json", "-o", tmp_path)
    record = json.loads(result.stdout, parse_constant=pytest.fail)
    assert (record["f_statistic"], record["outcome"]) == ("Infinity", "too few data sets")
    assert record["p_value"] == pytest.approx(0.25)


@pytest.mark.parametrize(
    "text",
    [
        "dataset,a,b\nx,0.5,0.25\ny,0.75,\n",
        ",a,b\nx,0.5,0.25\ny,0.75,NA\n",
        "Results\n\nData set;a;b\nx;0,5;0,25\ny;0,75;\n;;\n",
        "set,a,b,Average\nx,**0.5** ± 0.1,0.25+/-0.1,1\ny,0.75,,1\nAvg. rank,1,2,\n",
        "Method,Dataset,Score\na,x,0.5\nb,X,0.25\nA,y,0.75\n",
        "dataset,a,b,Remarks\nx,0.5,0.25,checked\ny,0.75,,\n",
        "dataset,method,mean\nx,a,0.5\nx,b,0.25\ny,ａ.,0.75\n",
        "dataset,method,fold,value\nx,a,0,0.4\nx,a,1,0.6\nx,b,0,0.25\ny,a,0,0.75\n",
        "dataset,method,accuracy,std\nx,a,0.5,0\nx,b,0.25,0\ny,a,0.75,0\n",
        "dataset,metric,a,b\nx,Macro F1,0.5,0.25\ny,macro_f1,0.75,\n",
    ],
)
def test_every_layout_gives_the_same_table(sheet, text):
    (means,) = read_score_sheet(sheet(text)).means.values()
    assert means.fillna(-1).to_dict("index") == {"x": {"a": 0.5, "b": 0.25}, "y": {"a": 0.75, "b": -1}}


def test_a_method_may_be_called_model(sheet):
    assert list(read_score_sheet(sheet("set,Model,b\nx,0.5,0.4\n")).means["score"]) == ["Model", "b"]


@given(rows=st.lists(st.lists(st.floats(-1e6, 1e6), min_size=3, max_size=3), min_size=1, max_size=4))
def test_wide_and_long_tables_read_back(tmp_path_factory, rows):
    wide = pd.DataFrame(rows, columns=["c", "a", "b"]).rename(index="set {}".format).rename_axis("dataset")
    path = tmp_path_factory.mktemp("sheets") / "scores.csv"
    for frame in (wide, wide.melt(var_name="method", ignore_index=False)):
        frame.to_csv(path)
        pd.testing.assert_frame_equal(read_score_sheet(path).means["score"], wide, check_names=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dataset,a,b\nx,0.5,0.4\ny,good,0.4\n", "line 3.*not a number"),
        ("dataset,a,b\nx,0.5,inf\n", "line 2"),
        ("dataset,a,b\nx,0.5,0.4\nx,0.6,0.4\n", "line 3: a second score"),
        ("dataset,a,a\nx,0.5,0.4\n", "two columns named 'a'"),
        ("dataset,a,b\nx,0.5,0.4\n,0.6,0.4\n", "line 3: the dataset has no name"),
        ("a,b,c\n0.5,0.4,0.3\n", "holds scores"),
        ("method,x,y\na,0.5,0.4\n", "transpose"),
        ("dataset,std\nx,0.1\n", "no scores"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(sheet, text, message):
    with pytest.raises(InputError, match=message):
        read_score_sheet(sheet(text))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("set,ours,b\nx,1,2\n", ["--control", "our"], "Did you mean 'ours'"),
        ("set,a,b\nx,1,2\n", ["--alpha", "5"], "between 0 and 1"),
        ("set,a,b\nx,1,2\n", ["--metric", "acc"], "no metric 'acc'"),
        ("set,a\nx,1\n", [], "two or more"),
        ("set,a,b\nx,1,\ny,2,\n", [], "No data set has a score of every method"),
    ],
)
def test_bad_use_exits_with_one_line(reliab, sheet, tmp_path, text, options, message):
    result = reliab("stats", sheet(text), *options, "-o", tmp_path)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
