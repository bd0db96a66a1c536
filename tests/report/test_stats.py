import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reliab_cli.report.sheets.score_sheet import read_score_sheet
from reliab_cli.report.sheets.sheet_tests import compare_sheet
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.resources import DATA_DIR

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


@pytest.mark.usefixtures("no_figures")
def test_a_long_table_gives_each_metric_its_own_direction(reliab, tmp_path):
    metrics = json.loads(reliab("stats", PUBLISHED, "--json", "--lower-is-better", "-o", tmp_path).stdout)[
        "metrics"
    ]
    assert all(min(each["mean_ranks"], key=each["mean_ranks"].get) == "reliab" for each in metrics.values())
    assert metrics["average_precision"]["f_statistic"] == pytest.approx(18.8193, abs=5e-5)
    assert metrics["one_error"]["critical_value"] == pytest.approx(2.5153, abs=5e-5)
    assert (metrics["micro_f1"]["n_datasets"], len(metrics["micro_f1"]["left_out"])) == (8, 9)


@pytest.mark.usefixtures("no_figures")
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
        ",a,b\nx,0.5 (0.1)●,0.25(2)\ny,0.75±.1 (1),–\nW/T/L,1/0/1,0/0/2\n",
        "set;a;b\nx;0,5 [0,4-0,6];0,25*\ny;0,75†;OOM\n",
        "Algorithms,x,y,Avg.\na,0.5,0.75,1\nb,0.25,,2\n",
        "Method \\ Data set,Venue,x,y\na,ICML 2019,0.5,0.75\nb,KDD 2020,0.25,\n",
        "No.,Name,#features,a,a_std,b\n1,x,72,0.5,0.1,0.25\n2,y,103,0.75,0.1,\n",
        "clf,suite,task,acc\na,v2.1,x,0.5\nb,v2.1,x,0.25\na,v2.1,y,0.75\n",
        "dataset,variant,f1\nx,a,0.5\nx,b,0.25\ny,a,0.75\n",
        "benchmark,dataset,trial_id,a,b\nuci,x,1.0,0.4,0.25\nuci,x,2.0,0.6,0.25\nuci,y,1.0,0.75,\n",
        "dataset,a,b\nx,0.4,0.25\ny,0.75,\nx,0.6,0.25\ny,0.75,\n",
        "dataset,method,fold0,fold1\nx,a,0.4,0.6\n,b,0.25,0.25\ny,a,0.75,0.75\n",
        '"a"\t"b"\t"Mean"\n"x"\t0.5\t0.25\t1\n"y"\t0.75\tNA\t1\n"Average"\t1\t2\t1\n',
        "\\begin{tabular}{lrr}& x & y\\\\ method & &\\\\ a & .5 & .75\\\\ b & .25 & NaN\\end{tabular}",
        "      x    y\nmethod\na   0.5 0.75\nb  0.25  NaN\n",
        '"a" "b"\n"x" 0.5 0.25\n"y" 0.75 NA\n',
        "          a     b\ndataset\nx   0.5 ± 0.1  0.25\ny      0.75   NaN\n",
        "# Scores\n\n| | a | `b` |\n|:--|--:|--:|\n| x | **0.5** | <u>0.25</u> |\n| y | 0.75 | |\n\nDone.\n",
        "set | a | b\n--- | --- | ---\nx | 0.5 | 0.25\ny | 0.75 | -\n",
        r"""\begin{table}\begin{tabular}{@{}l*{2}{r}@{}} % typed
        \toprule Data set & \a & \textsc{b}~\cite{k}\\ \cmidrule(lr){2-3}
        x & $\mathbf{0.5}_{\pm .1}$ & 0.25$^\bullet$\\[2pt]
        y & \textbf{0.75} & --\\\hline
        \end{tabular}\end{table}""",
    ],
)
def test_every_layout_gives_the_same_table(sheet, text):
    (means,) = read_score_sheet(sheet(text)).means.values()
    assert means.fillna(-1).to_dict("index") == {"x": {"a": 0.5, "b": 0.25}, "y": {"a": 0.75, "b": -1}}


def test_a_workbook_with_margins_and_merged_cells(tmp_path):
    keys = pd.MultiIndex.from_product([["x", "y"], ["a", "b"]], names=["Data set", "Method"])
    pd.DataFrame({"Error": [0.5, 0.25, 0.75, 1]}, keys).to_excel(
        tmp_path / "mine.xlsx", startrow=2, startcol=1
    )
    means = read_score_sheet(tmp_path / "mine.xlsx").means["Error"]
    assert means.to_dict("index") == {"x": {"a": 0.5, "b": 0.25}, "y": {"a": 0.75, "b": 1}}


def test_a_method_may_be_called_model(sheet):
    assert list(read_score_sheet(sheet("set,Model,b\nx,0.5,0.4\n")).means["score"]) == ["Model", "b"]


@settings(max_examples=12)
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
        ("dataset,a,b\nx,0.5,0.4\nx,0.6,0.4\n", "line 3: a second score"),
        ("dataset,a,a\nx,0.5,0.4\n", "two columns named 'a'"),
        ("dataset,a,b\nx,0.5,0.4\n,0.6,0.4\n", "line 3: the dataset has no name"),
        ("a,b,c\n3,500,400\n7,600,300\n", "may hold scores or the data sets' names"),
        ("dataset,a,b\nx,0.5 kg,0.4\ny,0.6 kg,0.4\n", "line 2.*not a number"),
        ("dataset,a,b\nx,50%,0.4\n", "one unit"),
        ("dataset,a,b\nx,.5,.4\nx,.6,.4\ny,.5,.4\n", "line 3: a second score.*'repeat'"),
        ("set,noise,a,b\nx,low,.5,.4\nx,high,.6,.3\ny,low,.7,.2\ny,high,.8,.1\n", "'noise' tells them apart"),
        ("set,method,epoch,acc\nx,a,1,.4\nx,a,2,.3\ny,a,1,.2\ny,a,2,.1\n", "'epoch' tells them apart"),
        ("set,split,a,b\nx,train,.5,.4\nx,test,.6,.4\n", "not repeated runs"),
        ("Method,SVM,kNN\nyeast,.5,.4\n", "--methods-in columns"),
        ("x,0.5,0.4\ny,0.6,0.3\n", "looks like a row of scores"),
        ("folds:,0,1,2\nx,.5,.4,.3\n", "folds of one method"),
        ("dataset,Fold 1,Fold 2\nx,.5,.4\n", "folds of one method"),
        ("dataset,Accuracy,Macro F1,time (s)\nx,.5,.4,3\n", "look like metrics"),
        ("Model,precision,recall\na,.5,.4\nb,.5,.4\n", "look like metrics"),
        ("set,method,metric,low,high\nx,a,f1,.5,.6\n", "Name that column 'value'"),
        ("|set|a|\n|-|-|\n|x|1|\n\n|set|a|\n|-|-|\n|x|1|\n", "2 Markdown tables"),
        ("|set|a|b|\n|-|-|-|\n|x|1|\n", "line 3: the row has 2 cells"),
        ("\\begin{tabular}{lrr}\n&\\multicolumn{2}{c}{F1}\\\\\n\\end{tabular}", "line 2.*spans"),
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
        ("set,a,b\nx,1,2\n", ["--rope", "-1"], "0 or more"),
        ("set,method,time to accuracy\nx,a,1\nx,b,2\n", [], "--lower-is-better"),
        ("set,a\nx,1\n", [], "two or more"),
        ("set,a,b\nx,1,\ny,2,\n", [], "No data set has a score of every method"),
    ],
)
def test_bad_use_exits_with_one_line(reliab, sheet, tmp_path, text, options, message):
    result = reliab("stats", sheet(text), *options, "-o", tmp_path)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


@pytest.mark.parametrize("collection", ["everyday", "exports"])
def test_the_collected_tables(shared, collection):
    folder = shared / "inputs" / collection
    listing = json.loads((folder / "expected.json").read_text("utf-8"))
    cases = [case for group in listing.values() for case in group if case.get("command") == "stats"]
    assert cases
    for case in cases:
        if "must_name" in case:
            with pytest.raises(InputError, match=re.compile(case["must_name"][0], re.I)):
                read_score_sheet(folder / case["file"])
            continue
        (tested,) = compare_sheet(read_score_sheet(folder / case["file"]), **case["options"])
        assert tested.direction.higher_is_better == case["higher_is_better"], case["file"]
        assert tested.comparison.ranking.n_datasets == case["n_datasets"], case["file"]
        assert tested.comparison.ranking.mean_ranks == pytest.approx(case["mean_ranks"], abs=1e-4), case[
            "file"
        ]


@pytest.mark.parametrize(
    ("text", "datasets"),
    [
        ("a,b\n0.5,0.4\n0.7,0.8\n", ["row 1", "row 2"]),
        ("a,b\n50,40\n70,80\n", ["row 1", "row 2"]),
        ("a,b,Remarks\n0.5,0.4,new\n0.7,0.8,new\n", ["row 1", "row 2"]),
        ("a,b,name\n0.5,0.4,x\n0.7,0.8,y\n", ["x", "y"]),
        ("dataset,a,b\n0.1,50,40\n0.2,70,80\n", ["0.1", "0.2"]),
        ("a b\n50 40\n70 80\n", ["row 1", "row 2"]),
        ("task,a,b\n1,50,40\n2,70,80\n", ["1", "2"]),
        ("openml,a,b\n31,0.5,0.4\n12,0.7,0.8\n", ["31", "12"]),
    ],
)
def test_a_first_column_of_numbers(sheet, text, datasets):
    means = read_score_sheet(sheet(text)).means["score"]
    assert (list(means.index), list(means.columns)) == (datasets, ["a", "b"])


def test_the_axis_is_taken_from_the_option_or_known_names_or_else_said_to_be_assumed(sheet):
    unknown = sheet(",x,y,z\na,.1,.2,.3\nb,.4,.5,.6\n")
    assumed = read_score_sheet(unknown)
    assert "assumed" in assumed.understood[0] and "--methods-in rows" in assumed.warnings[0]
    assert list(read_score_sheet(unknown, methods_in_rows=True).means["score"]) == ["a", "b"]
    assert list(read_score_sheet(sheet(",Yeast,y\nSVM,.1,.2\nb,.4,.5\n")).means["score"]) == ["SVM", "b"]


def test_a_mean_of_fewer_runs_is_named(sheet):
    (warning,) = read_score_sheet(sheet("set,fold,a,b\nx,0,.1,.2\nx,1,.1,\n")).warnings
    assert "fewer runs" in warning and "'b' on 'x'" in warning


@pytest.mark.parametrize(
    ("header", "flag", "higher"),
    [
        ("set,method,val_loss,Error rate (%),trainTime,RMSE", None, [False] * 4),
        ("set,method,neg_log_loss,nDCG@5,lifetime,bits ↓", None, [True, True, True, False]),
        ("set,method,testerror,errorrate,trainingtime,RMSEtest", None, [False] * 4),
        ("set,method,top1error,TestERROR,valloss,loss2", None, [False] * 4),
        ("set,method,lossless,terror,Rank-1,rank5", None, [True] * 4),
        ("set,method,accuracy,seconds,bits,coverage", True, [True, False, False, False]),
    ],
)
def test_names_give_the_direction(sheet, header, flag, higher):
    read = read_score_sheet(sheet(f"{header}\nx,a,1,1,1,1\nx,b,2,2,2,2\n"))
    assert [each.direction.higher_is_better for each in compare_sheet(read, lower_is_better=flag)] == higher


@pytest.mark.parametrize("header", ["Test error,a,b", "set,a_loss,b_loss"])
def test_a_wide_tables_headings_give_the_direction_and_infinity_ranks_last(sheet, header):
    (tested,) = compare_sheet(read_score_sheet(sheet(f"{header}\nx,inf,2\ny,∞,3\n")))
    assert list(tested.comparison.ranking.mean_ranks.values()) == [2, 1]


@pytest.mark.parametrize(
    ("name", "title", "higher"),
    [
        ("errors.csv", "", False),
        ("test_RMSE_results.csv", "", False),
        ("hamming-loss.csv", "", False),
        ("coverage.csv", "", False),
        ("mine.csv", "Table 2: mean absolute error\n\n", False),
        ("mine.csv", "Bits per word (lower is better)\n", False),
        ("accuracy_of_svms.csv", "", True),
        ("terror.csv", "", True),
        ("time_series.csv", "", None),
        ("errors_of_my_models.csv", "", None),
        ("accuracy.csv", "Error\n", None),
    ],
)
def test_a_title_or_the_files_name_gives_the_direction_or_has_it_asked_for(tmp_path, name, title, higher):
    (tmp_path / name).write_text(f"{title}set,a,b\nx,.1,.2\ny,.1,.2\n")
    read = read_score_sheet(tmp_path / name)
    if higher is None:
        with pytest.raises(InputError, match="--lower-is-better or --higher-is-better"):
            compare_sheet(read)
    else:
        assert compare_sheet(read)[0].comparison.control == ("b" if higher else "a")
    assert compare_sheet(read, lower_is_better=False)[0].comparison.control == "b"


def test_a_sheets_name_or_a_caption_gives_the_direction(tmp_path):
    table = pd.DataFrame({"set": ["x", "y"], "a": 0.1, "b": 0.2})
    table.to_excel(tmp_path / "mine.xlsx", sheet_name="RMSE", index=False)
    (tmp_path / "mine.md").write_text("## Log loss\n\n" + table.to_markdown(index=False))
    (tmp_path / "mine.tex").write_text(table.to_latex(index=False, caption="Test error"))
    for path in tmp_path.iterdir():
        assert compare_sheet(read_score_sheet(path))[0].comparison.control == "a", path.name


RUNS = pd.DataFrame(
    np.random.default_rng(0).random((18, 2)).round(3),
    pd.MultiIndex.from_product([list("xyz"), list("abc"), [0, 1]], names=["dataset", "method", "fold"]),
    ["accuracy", "seconds"],
).groupby(["dataset", "method"])


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
@pytest.mark.parametrize(
    "table",
    [
        RUNS.agg(["mean", "std"]),
        RUNS.agg(["count", "std", "mean"])[["accuracy"]],
        RUNS.describe(),
        RUNS.agg(["mean", "std"]).reset_index(),
        RUNS.mean().unstack("method"),
        RUNS.mean()["accuracy"].unstack("method"),
        RUNS.mean().unstack("dataset"),
        RUNS.mean()[["accuracy"]].unstack("method"),
        RUNS.mean().unstack("method").swaplevel(axis=1).sort_index(axis=1),
        RUNS.agg(["mean", "std"]).unstack("method"),
        RUNS["accuracy"].agg(["mean", "std"]).unstack("method"),
    ],
)
def test_several_rows_of_headings_as_pandas_writes_them(tmp_path, table, suffix):
    path = tmp_path / f"mine{suffix}"
    {".csv": table.to_csv, ".xlsx": table.to_excel, ".parquet": table.to_parquet}[suffix](path)
    means = read_score_sheet(path).means
    assert list(means) in (["accuracy", "seconds"], ["accuracy"], ["score"])
    for metric, found in means.items():
        expected = RUNS.mean()["accuracy" if metric == "score" else metric].unstack()
        pd.testing.assert_frame_equal(found, expected, check_names=False)


@pytest.mark.parametrize(
    "text",
    [
        "set,a,,b,\n,mean,std,mean,std\nx,0.5,.1,0.25,.1\ny,0.75,.1,,\n",
        ",a,,b,\nset,Mean,SD,Mean,SD\nx,0.5,.1,0.25,.1\ny,0.75,.1,,\n",
        "set,a,a,b,b\n,fold1,fold2,fold1,fold2\nx,0.4,0.6,0.25,0.25\ny,0.75,0.75,,\n",
        "set,a,,b,\n,F1,time,F1,time\nx,0.5,3,0.25,4\ny,0.75,5,,\n",
    ],
)
def test_two_rows_of_headings_as_people_type_them(sheet, text):
    means = next(iter(read_score_sheet(sheet(text)).means.values()))
    assert means.fillna(-1).to_dict("index") == {"x": {"a": 0.5, "b": 0.25}, "y": {"a": 0.75, "b": -1}}


@pytest.mark.usefixtures("no_figures")
def test_without_a_control_all_pairs_are_tested(reliab, sheet, tmp_path):
    path = sheet("set,a,b,c\n" + "".join(f"s{n},.1,.2,.3\n" for n in range(9)))
    record = json.loads(reliab("stats", path, "--json", "-o", tmp_path).stdout)
    pairs = [(each["test"], each["method"], each["other"], each["outcome"]) for each in record["post_hoc"]]
    assert pairs == [
        ("nemenyi", *pair) for pair in (("a", "b", "tie"), ("a", "c", "loss"), ("b", "c", "tie"))
    ]


@pytest.mark.usefixtures("no_figures")
def test_what_was_understood_stands_above_the_result_or_on_stderr(reliab, sheet, tmp_path):
    path = sheet("dataset,method,loss\nx,a,1\nx,b,2\n")
    above, _ = reliab("stats", path, "-o", tmp_path).stdout.split("### Friedman")
    for shown in (above, reliab("stats", path, "--json", "-o", tmp_path).stderr):
        assert "Methods: 2, from column 'method': 'a', 'b'" in shown and "Lower is better for 'loss'" in shown


def test_only_our_own_unchanged_diagrams_are_replaced(reliab, sheet, tmp_path):
    pdf, svg = tmp_path / "mine-cd.pdf", tmp_path / "mine-cd.svg"
    pdf.write_bytes(b"my own figure")
    assert "earlier" in reliab("stats", sheet("set,a,b\nx,1,2\n"), "-o", tmp_path).stderr
    svg.write_bytes(retouched := svg.read_bytes().replace(b"#000000", b"#ff0000"))
    reliab("stats", sheet("set,a,b\nx,2,1\n"), "-o", tmp_path)
    kept = {path.name: path.read_bytes() for path in (tmp_path / "earlier").rglob("mine-*")}
    assert kept == {"mine-cd.pdf": b"my own figure", "mine-cd.svg": retouched}


@pytest.mark.usefixtures("no_figures")
def test_the_rope_and_the_rule_for_zeros_reach_the_result(reliab, sheet, tmp_path):
    path = sheet("set,a,b\n" + "".join(f"s{n},0.50{n},0.50\n" for n in range(8)))
    record = json.loads(
        reliab("stats", path, "--rope", 0.01, "--zeros", "split", "--json", "-o", tmp_path).stdout
    )
    assert (record["zeros"], record["rope"], record["bayes"][0]["outcome"]) == ("split", 0.01, "equivalent")


def test_the_words_of_our_own_tables_are_missing_scores(sheet):
    read = read_score_sheet(sheet("set,a,b\nw,.1,.2\nx,stale,.2\ny,undefined,.2\nz,missing (7 of 10),.2\n"))
    assert read.means["score"]["a"].isna().tolist() == [False, True, True, True]


def test_levels_of_noise_do_not_pass_for_independent_data_sets(sheet):
    (warning,) = read_score_sheet(sheet("set,a,b\nx@0,.1,.2\ny@0,.1,.2\nx@0.3,.1,.2\n")).warnings
    assert "'x@0' and 'x@0.3'" in warning and "not independent" in warning
    assert not read_score_sheet(sheet("set,a,b\nx@1,.1,.2\ny@1,.1,.2\n")).warnings
