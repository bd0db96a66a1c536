"""Everything in a results folder that follows from its stored scores."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from reliab_cli.datasets.writing import csv_text
from reliab_cli.experiment.store.results import Results
from reliab_cli.report.figures.curves import curve_pictures
from reliab_cli.report.figures.diagrams import cd_diagram
from reliab_cli.report.render.latex import to_latex
from reliab_cli.report.render.markdown import to_markdown
from reliab_cli.report.render.page import Section, to_html
from reliab_cli.report.summary import SUMMARY_FORMAT, compare_all, summarise
from reliab_cli.report.tables.record import detail_tables, timing_tables
from reliab_cli.report.tables.scores import score_tables
from reliab_cli.report.tables.table import Table, metric_heading, metric_title
from reliab_cli.report.tables.verdicts import verdict_frame, verdict_tables
from reliab_cli.report.titles import method_titles, with_titles


class Report(NamedTuple):
    files: dict[str, bytes]  # by their paths within the results folder
    markdown: str  # the main tables, to print


def make_report(stored: Results, published: Callable[[Results, pd.DataFrame], list[Table]]) -> Report:
    """summary.csv, tests.csv, tables/, figures/ and report.html. The same results give the same bytes."""
    summary = summarise(stored)
    results = with_titles(stored)
    config, post_hoc = results.config, results.config.tests.post_hoc
    titled_summary = summarise(results)
    comparisons = compare_all(results, titled_summary)

    scores = score_tables(results, titled_summary)
    verdicts = verdict_tables({metric_title(metric): each for metric, each in comparisons.items()}, post_hoc)
    timings = timing_tables(results.run)
    reproduced = published(stored, summary)
    diagrams = [
        cd_diagram(f"cd-{metric}", metric_heading(metric), each, each.ranking, post_hoc)
        for metric, each in comparisons.items()
        if each.ranking
    ]
    curves = curve_pictures(results)
    sections = [
        Section("Scores", scores),
        Section("Significance", verdicts, diagrams),
        Section("Curves", pictures=curves),
        Section("Published against reproduced", reproduced),
        Section("Timings", timings),
        Section("The run", detail_tables(results.run)),
    ]

    texts = {"report.html": to_html(config.title or results.run.name, sections)}
    for table in scores + verdicts + timings:
        texts |= {
            f"tables/{table.name}.md": to_markdown([table]),
            f"tables/{table.name}.tex": to_latex(table),
        }
    if reproduced:
        texts["tables/published.md"] = to_markdown(reproduced)
    files = {name: text.encode() for name, text in texts.items()}
    for picture in diagrams + curves:
        files |= {f"figures/{name}": content for name, content in picture.files().items()}

    files["summary.csv"] = csv_text(summary, float_format=SUMMARY_FORMAT).encode()
    names = {title: name for name, title in method_titles(stored.config).items()}
    tests = verdict_frame(comparisons).replace({"method": names, "other": names})
    files["tests.csv"] = csv_text(tests, float_format="%.6g").encode()
    return Report(files, to_markdown(scores + verdicts))
