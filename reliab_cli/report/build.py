"""Everything in a results folder that follows from its stored scores."""

import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from reliab_cli.datasets.writing import write_bytes, write_csv
from reliab_cli.experiment.store.results import Results, read_results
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

# What an earlier build may have left. Other files in these folders are the user's.
_OURS = re.compile(
    r"tables/(scores(-[\w-]+)?|friedman|ranks|post-hoc|wilcoxon|timings|published)\.(md|tex)"
    r"|figures/(cd|curves)-[\w-]+\.(pdf|svg)"
)


def build_report(folder: Path, published: Callable[[Results, pd.DataFrame], list[Table]]) -> str:
    """Write summary.csv, tests.csv, tables/, figures/ and report.html; return the main tables as Markdown.

    The same stored files give the same bytes.
    """
    folder = Path(folder)
    stored = read_results(folder)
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

    write_csv(summary, folder / "summary.csv", float_format=SUMMARY_FORMAT)
    names = {title: name for name, title in method_titles(stored.config).items()}
    tests = verdict_frame(comparisons).replace({"method": names, "other": names})
    write_csv(tests, folder / "tests.csv", float_format="%.6g")
    _replace_files(folder, files)
    return to_markdown(scores + verdicts)


def _replace_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        write_bytes(content, folder / name)
    for path in [*folder.glob("tables/*"), *folder.glob("figures/*")]:
        name = path.relative_to(folder).as_posix()
        if name not in files and _OURS.fullmatch(name):
            path.unlink()
