"""The report of some results, with the papers' figures beside ours where they apply."""

from reliab_cli.experiment.config.sections import MethodEntry, Params
from reliab_cli.experiment.store.results import Results
from reliab_cli.report import build
from reliab_cli.report.analysis import Analysis
from reliab_cli.report.tables.text_table import TextTable
from reliab_cli.reproduction.agreement import check_published, namesakes

_BASELINES = {"br", "clr", "ecc", "rakel"}


def make_report(results: Results) -> build.Report:
    return build.make_report(results, build.Literature(_published_tables, paper_wording))


def _published_tables(analysis: Analysis) -> list[TextTable]:
    summary = analysis.summary
    genuine = summary[~summary["dataset"].isin(namesakes(analysis.results))]
    return check_published(analysis.results, genuine).tables


def paper_wording(method: MethodEntry) -> tuple[list[str], Params]:
    """Describe in words the settings that exist to reproduce the RELIAB paper, and return the rest."""
    remarks, params = [], dict(method.params)
    if method.method == "clr" and params.pop("empty_pair_fault", False):
        remarks.append(
            "MULAN's empty-pair fault is switched on, so no label pair votes after the first one "
            "that has no training rows"
        )
    if method.method in _BASELINES and params.get("dtype") == "float32":
        del params["dtype"]
        cap = f", capped at {params.pop('max_iter')} iterations" if "max_iter" in params else ""
        remarks.append(f"fitted in float32{cap}")
    return remarks, params
