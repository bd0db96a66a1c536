"""A results folder's report, with the papers' figures beside ours where they apply."""

from pathlib import Path

from reliab_cli.report import build
from reliab_cli.reproduction.check import check_published


def build_report(folder: Path) -> str:
    return build.build_report(folder, lambda results, summary: check_published(results, summary).tables)
