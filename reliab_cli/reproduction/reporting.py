"""The report of some results, with the papers' figures beside ours where they apply."""

from reliab_cli.experiment.store.results import Results
from reliab_cli.report import build
from reliab_cli.reproduction.check import check_published


def make_report(results: Results) -> build.Report:
    return build.make_report(results, lambda results, summary: check_published(results, summary).tables)
