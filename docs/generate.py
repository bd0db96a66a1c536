"""Rewrite the parts of the README and the manual that stand between `generated` marks, from stored scores."""

import re
import runpy
from dataclasses import replace
from functools import cache
from itertools import product
from math import nan
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate

import reliab_cli
from reliab_cli.experiment.config.file import load_experiment
from reliab_cli.experiment.config.suites import find_suite
from reliab_cli.experiment.runner import Run
from reliab_cli.experiment.store.results import read_results
from reliab_cli.methods.registry import method_title as title
from reliab_cli.report.analysis import Analysis
from reliab_cli.report.figures.diagrams import cd_diagram
from reliab_cli.report.render.markdown import to_markdown
from reliab_cli.report.summary import CELL, spread_out, summarise
from reliab_cli.report.tables.text_table import Block, metric_title, number
from reliab_cli.reproduction.agreement import check_published
from reliab_cli.reproduction.paper_report import make_report
from reliab_cli.stats.comparison import compare
from reliab_cli.stats.significance import holm_adjusted

ROOT = Path(__file__).resolve().parents[1]
MARKED = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
HEADLINE = ("average_precision", "micro_f1")


@cache
def results(name):
    return read_results(ROOT / "results" / name)


@cache
def summary(name):
    return summarise(results(name))


@cache
def reproduction(name):
    return check_published(results(name), summary(name))


def published_figures(name):
    return reproduction(name).cells.set_index(CELL)["published"]


def means(name, metric):
    config = results(name).config
    table = spread_out(summary(name), metric, config.dataset_names, config.method_names)
    return table.dropna(how="all")


def markdown(headers, rows):
    alignment = ["left", *["right"] * (len(headers) - 1)]
    return tabulate(rows, headers, "pipe", disable_numparse=True, colalign=alignment)


def cells(row):
    return [f"**{number(value)}**" if value == row.max() else number(value) for value in row]


def untitled(text):
    return text.split("\n\n", 1)[1].strip()


def checked(name, start):
    """Render the tables of `reliab check` whose names begin with `start`."""
    tables = (table for table in reproduction(name).tables if table.name.startswith(f"published-{start}"))
    return "\n\n".join(untitled(to_markdown([table])) for table in tables)


def failed_claims(name):
    (table,) = (table for table in reproduction(name).tables if table.name == "published-claims")
    blocks = []
    for block in table.blocks:
        failed = [row for row in block.cells if row[2].text != "held"]
        blocks.append(
            Block(failed, f"{block.heading}: {len(block.rows) - len(failed)} of {len(block.rows)} hold")
        )
    return untitled(to_markdown([replace(table, blocks=blocks, notes=table.notes[:2])]))


def beside_published(name, metric):
    """Tabulate our means, with the published ones in brackets."""
    table, published = means(name, metric)[results(name).config.ranked], published_figures(name)

    def bracket(*key):
        return f" ({published[key]:.3f})" if key in published.index else ""

    rows = [
        [
            dataset,
            *(
                text + bracket(dataset, method, metric)
                for method, text in zip(table, cells(row), strict=True)
            ),
        ]
        for dataset, row in table.iterrows()
    ]
    return markdown([metric_title(metric), *map(title, table)], rows)


def first_three_splits(name):
    return results(name).scores.query("repeat < 3").groupby(CELL)["value"].mean()


def causes(*names):
    """Tabulate variants of results/causes between the published figures and ours on the same splits."""
    variants, rows = results("causes"), []
    tried, ours = first_three_splits("causes"), first_three_splits("multilabel-halves")
    published = published_figures("multilabel-halves")
    metrics = variants.config.metric_names
    for group in variants.config.resolved_groups():
        for dataset, variant in product(group.datasets, (m for m in group.methods if m.name in names)):
            key = dataset.name, variant.method
            lines = {
                f"{title(variant.method)}, published": [published.get((*key, m), nan) for m in metrics],
                variant.name: tried[dataset.name, variant.name][metrics],
                f"{title(variant.method)}, ours": ours[key][metrics],
            }
            rows += [[f"{dataset.name}: {label}", *map(number, line)] for label, line in lines.items()]
    return markdown(["", *map(metric_title, metrics)], rows)


def struck_splits(dataset):
    """Tabulate CLR on the splits where its empty-pair fault changes the scores, and on the others."""
    metrics, rows = results("causes").config.metric_names, results("causes").scores
    table = rows[rows["dataset"] == dataset].pivot_table("value", ["method", "repeat"], "metric")[metrics]
    faulty = table.loc["clr-faulty"]
    struck = (faulty != table.loc["clr-correct"]).any(axis=1)
    published = published_figures("multilabel-halves")
    lines = {
        "published": [published[dataset, "clr", metric] for metric in metrics],
        f"{struck.sum()} splits struck": faulty[struck].mean(),
        f"{(~struck).sum()} splits spared": faulty[~struck].mean(),
    }
    cells = [[label, *map(number, line)] for label, line in lines.items()]
    return markdown([f"CLR on {dataset}", *map(metric_title, metrics)], cells)


def mean_leads(method, other, *names):
    """Tabulate one method's scores less another's, averaged over each experiment's data sets."""
    metrics = results(names[0]).config.metric_names

    def lead(table):
        return f"{(table[method] - table[other]).mean():+.4f}"

    rows = [[name, *(lead(means(name, metric)) for metric in metrics)] for name in names]
    return markdown([f"{title(method)} less {title(other)}", *map(metric_title, metrics)], rows)


def agreement(name, method, *variants):
    """Count the published cells that a method and its variants meet, where all of them have scores."""
    ours = summary(name).pivot(index=["dataset", "metric"], columns="method", values="mean")
    ours = ours[[method, *variants]].dropna()
    cells = (
        reproduction(name).cells.query("method == @method").set_index(["dataset", "metric"]).loc[ours.index]
    )
    rows = []
    for column in ours:
        gaps = (ours[column] - cells["published"]).abs()
        rows.append(
            [title(column), f"{(gaps <= cells['tolerance']).sum()} of {len(gaps)}", number(gaps.mean())]
        )
    return markdown(
        [f"Against the published {title(method)}", "Cells within tolerance", "Mean absolute gap"], rows
    )


def stored_table(name, table):
    return untitled((ROOT / "results" / name / "tables" / f"{table}.md").read_text(encoding="utf-8"))


def scores(name, metric, *methods):
    table = means(name, metric)[list(methods) or results(name).config.ranked].dropna()
    rows = [[dataset, *cells(row)] for dataset, row in table.iterrows()]
    return markdown([metric_title(metric), *map(title, table)], rows)


def pair_tests(columns, pairs):
    """Tabulate Wilcoxon's test of each pair. `columns` maps a title to means by data set and method."""
    rows = [[f"{title(first)} against {title(second)}"] for first, second in pairs]
    for table in columns.values():
        for row, pair_test in zip(
            rows, compare(table, higher_is_better=True, pairs=pairs).wilcoxon, strict=True
        ):
            leads = table[pair_test.method] - table[pair_test.other]
            lead = leads[np.isfinite(leads)].mean()
            row.append(f"{lead:+.3f}, {pair_test.outcome} ({p_value(pair_test)})")
    return markdown(["Mean lead, Wilcoxon (p)", *columns], rows)


def p_value(pair_test):
    return "<0.001" if pair_test.p_value < 0.001 else f"{pair_test.p_value:.3f}"


def standings(tables, seconds):
    """Tabulate each method's mean, mean rank and Wilcoxon's p against `auto`, for each metric."""
    headers, columns, ranks = [f"Means over {len(tables[HEADLINE[0]])} sets"], [], 0
    for metric, table in tables.items():
        tests = compare(table, higher_is_better=True, control="auto")
        rank, mean = pd.Series(tests.ranking.mean_ranks), table.mean()
        ranks += rank
        headers += [metric_title(metric), "Rank", "p"]
        columns += [
            mean[np.isfinite(mean)].map(number),
            rank.map("{:.1f}".format),
            {pair_test.other: p_value(pair_test) for pair_test in tests.wilcoxon},
        ]
    columns.append(seconds.dropna().map("{:.1f}".format))
    order = ranks.sort_values(kind="stable").index
    rows = [[auto_title(method), *(column.get(method, "") for column in columns)] for method in order]
    return markdown([*headers, "CPU seconds"], rows)


def graph_ablations():
    columns = {metric_title(metric): means("leaderboard", metric) for metric in HEADLINE}
    return pair_tests(columns, [("reliab", "reliab-alpha0"), ("reliab", "reliab-knn")])


def totals(*names):
    def figures(fits):
        return len(fits), f"{fits['cpu'].sum() / 60:.1f}", f"{fits['peak_mb'].max() / 1024:.1f}"

    rows, timings = [], {name: results(name).timings() for name in names}
    for name, fits in timings.items():
        if not name.startswith("multilabel"):
            rows.append([name, *figures(fits)])
            continue
        for group in results(name).config.resolved_groups():
            own = fits[fits["dataset"].isin([dataset.name for dataset in group.datasets])]
            rows.append([f"{name}, {group.name}", *figures(own)])
    rows.append(["all", *figures(pd.concat(timings.values()))])
    return markdown(["Experiment", "Fits", "CPU minutes", "Peak GiB a worker"], rows)


@cache
def stored(name):
    return Analysis(Run(load_experiment({"suite": name})).suite_results())


def informed(name):
    return {dataset for datasets in find_suite(name).informed.values() for dataset in datasets}


def suite_means(metric, fresh_only):
    """Get the standard suite's means. An unfinished baseline has the worst possible score."""
    analysis, config = stored("standard"), stored("standard").config
    names = [name for name in config.dataset_names if not (fresh_only and name in informed("standard"))]
    return analysis.means(config.metric(metric), names, config.ranked)


def suite_standings():
    tables = {metric: suite_means(metric, fresh_only=True) for metric in HEADLINE}
    fits = stored("standard").results.timings()
    seconds = fits.pivot_table("cpu", "dataset", "method").loc[tables[HEADLINE[0]].index]
    return standings(tables, seconds.mean(skipna=False))


def suite_pairs(*pairs):
    tables = (
        (metric, suite_means(metric, fresh_only)) for metric in HEADLINE for fresh_only in (False, True)
    )
    columns = {f"{metric_title(metric)}, {len(table)} sets": table for metric, table in tables}
    return pair_tests(columns, [pair.split(":") for pair in pairs])


def against_chi2(*metrics):
    """Tabulate each selector's mean lead over χ² on the suite, with Holm's adjustment of Wilcoxon's p."""
    analysis, config = stored("multilabel-selection"), stored("multilabel-selection").config
    others = [name for name in config.method_names if name != "chi2"]
    rows = [[title(name)] for name in others]
    for metric in map(config.metric, metrics):
        table = analysis.means(metric, config.dataset_names, config.method_names)
        table = table if metric.higher_is_better else -table
        tests = compare(table, higher_is_better=True, pairs=[(name, "chi2") for name in others]).wilcoxon
        for row, name, p in zip(
            rows, others, holm_adjusted(np.array([each.p_value for each in tests])), strict=True
        ):
            leads = table[name] - table["chi2"]
            shown = f"{leads.mean():+.3f}, {(leads > 0).sum()} ({'<0.001' if p < 0.001 else f'{p:.3f}'})"
            row.append(f"**{shown}**" if p < config.tests.alpha else shown)
    return markdown(["Mean lead, sets won (p)", *map(metric_title, metrics)], rows)


def suite_costs():
    rows = [
        [name, f"{stored(name).results.timings()['cpu'].sum() / 60:.0f}", len(stored(name).unfinished)]
        for name in ("standard", "multilabel-selection", "multiview")
    ]
    return markdown(["Suite", "CPU minutes stored", "Cells not finished"], rows)


def suite_sets(name):
    marked = informed(name)
    return ", ".join(dataset + "†" * (dataset in marked) for dataset in find_suite(name).datasets) + "."


def suite_leaderboard(name):
    board = make_report(stored(name).results).tables[0]
    notes = [note for note in board.notes if "finished" in note or note == board.notes[0]]
    return untitled(to_markdown([replace(board, notes=notes)]))


def suite_diagram():
    analysis, metric = stored("standard"), HEADLINE[0]
    comparison, post_hoc = analysis.comparisons[None][metric], analysis.config.tests.post_hoc
    return cd_diagram(
        "standard", metric_title(metric), comparison, comparison.ranking, post_hoc, analysis.titles
    ).svg


def dummy_baselines():
    """Tabulate the best selector's lead over random features, and where it reaches all features."""
    table, curves = means("multiview-fair", "acc"), results("multiview-fair").curves
    curves = curves[(curves["metric"] == "acc") & ~curves["method"].isin(["all-features", "random"])]
    rows = []
    for dataset, row in table.iterrows():
        selectors, own = row.drop(["all-features", "random"]), curves[curves["dataset"] == dataset]
        enough = own[own["mean"] >= row["all-features"]].sort_values(
            ["n_features", "mean"], ascending=[True, False]
        )
        first = (
            f"{enough.iloc[0]['n_features']} ({title(enough.iloc[0]['method'])})" if len(enough) else "never"
        )
        rows.append([dataset, title(selectors.idxmax()), f"{selectors.max() - row['random']:+.3f}", first])
    return markdown(["ACC", "Best selector", "Its lead over random", "Fewest features that reach all"], rows)


OTHERS = {
    "random-forest": "Random forest",
    "xgboost": "XGBoost",
    "boomer": "BOOMER",
    "weighted-kernel": "Weighted kernel",
}


def auto_table(column):
    """Read a column of benchmarks/auto_peers.csv for the held-out sets; NaN where a method was not run."""
    rows = pd.read_csv(ROOT / "benchmarks" / "auto_peers.csv").query("role == 'held-out'")
    table = rows.pivot(index="dataset", columns="method", values=column)
    return table.loc[rows["dataset"].unique()].dropna(subset="auto")


def auto_title(method):
    plain = method.removesuffix("-cut")
    name = OTHERS.get(plain) or title(plain)
    return name if plain == method else f"{name}, tuned threshold"


def auto_scores(metric, *methods):
    table = auto_table(metric)[list(methods)]
    rows = [[dataset, *cells(row)] for dataset, row in table.iterrows()]
    return markdown([metric_title(metric), *(auto_title(name.removesuffix("-cut")) for name in table)], rows)


def auto_ranks(*methods):
    tables = {metric: auto_table(metric)[list(methods)].dropna() for metric in HEADLINE}
    return standings(tables, auto_table("seconds").loc[tables[HEADLINE[0]].index].mean())


PARTS = {
    part.__name__: part
    for part in (
        against_chi2,
        agreement,
        auto_ranks,
        auto_scores,
        beside_published,
        causes,
        checked,
        failed_claims,
        graph_ablations,
        mean_leads,
        scores,
        stored_table,
        struck_splits,
        suite_costs,
        suite_pairs,
        suite_leaderboard,
        suite_sets,
        suite_standings,
        totals,
        dummy_baselines,
    )
}


def public_stub():
    names = sorted(reliab_cli.__all__, key=lambda name: (getattr(reliab_cli, name).__module__, name.lower()))
    lines = [f"from {getattr(reliab_cli, name).__module__} import {name} as {name}\n" for name in names]
    return "# Written by `make pages`, from the registry.\n" + "".join(lines) + "\n__all__: list[str]\n"


def pages():
    """Yield each page's path, and its text with the generated parts filled in."""

    def fill(match):
        part, *arguments = match[2].split()
        return f"{match[1]}{PARTS[part](*arguments)}\n{match[3]}"

    for path in [
        ROOT / "README.md",
        *sorted({*(ROOT / "docs").glob("*.md")} - {ROOT / "docs" / "reference.md"}),
    ]:
        yield path, MARKED.sub(fill, path.read_text(encoding="utf-8"))
    yield ROOT / "docs" / "reference.md", runpy.run_path(str(ROOT / "docs" / "reference.py"))["page"]()
    yield ROOT / "docs" / "standard-suite.svg", suite_diagram()
    yield ROOT / "reliab_cli" / "__init__.pyi", public_stub()


if __name__ == "__main__":
    for path, text in list(pages()):
        path.write_text(text, encoding="utf-8")
