"""The published experiments that our results can be set beside."""

from collections.abc import Sequence

import pandas as pd

from reliab_cli.datasets.catalogue.entries import catalogue
from reliab_cli.experiment.config.top_level import Config
from reliab_cli.model_selection.outer_splits import Splitting
from reliab_cli.model_selection.protocols import Clustering, Draws, Whole
from reliab_cli.reproduction.claims import WITHOUT_RCV1, claim_tables, failed_claims, judge_claims
from reliab_cli.reproduction.deviations import Deviation
from reliab_cli.reproduction.published import Conclusions, Study, read_published
from reliab_cli.reproduction.published_tests import friedman_beside, wilcoxon_beside


class ClassifierStudy(Study):
    """The RELIAB paper's Tables IV to VII."""

    protocol = Splitting
    tolerance = 0.03

    def figures(self, config: Config) -> pd.DataFrame:
        return read_published("multilabel")

    def conclusions(
        self, config: Config, summary: pd.DataFrame, cells: pd.DataFrame, deviations: Sequence[Deviation]
    ) -> Conclusions:
        published, datasets = self.published_cells(config), list(cells["dataset"].unique())
        selections = {"All data sets": datasets}
        others = [dataset for dataset in datasets if not dataset.startswith("rcv1")]
        if others and others != datasets:
            selections[WITHOUT_RCV1] = others
        claims = {name: judge_claims(summary, published, chosen) for name, chosen in selections.items()}
        failed = failed_claims(claims["All data sets"], cells, deviations)
        tests = friedman_beside(summary, published, selections) + wilcoxon_beside(summary, selections)
        return Conclusions(claim_tables(claims, failed) + tests, failed)


class SyntheticStudy(Study):
    """The RELIAB paper's Table II. Its cells go by the size of the drawn data, whatever its name."""

    protocol = Draws
    tolerance = 0.04

    def figures(self, config: Config) -> pd.DataFrame:
        sizes = [(each.name, each.instances, each.labels) for each in config.dataset_specs if each.instances]
        named = pd.DataFrame(sizes, columns=["dataset", "instances", "labels"])
        cells = named.merge(read_published("importance")).rename(columns={"non_lp": "non-lp"})
        return cells.melt("dataset", ["lp", "non-lp"], "method", "mean").assign(table="II", metric="kl")

    def unjudged(self) -> dict[str, str]:
        # As the paper states it, this divergence is infinite.
        return {
            "non-lp": "The size of non-lp is set by the smoothing constant, so it is shown but not judged."
        }


class RecoveryStudy(Study):
    """Xu, Liu and Geng's tables of label enhancement."""

    protocol = Whole
    tolerance = 0.01

    def figures(self, config: Config) -> pd.DataFrame:
        cells = read_published("recovery")
        # Outside the catalogue, nothing tells the paper's data from a user's file of the same name.
        cells = cells[cells["dataset"].isin(list(catalogue()))]
        return cells.assign(table="recovery", metric=cells["metric"].replace("kl", "kl_reverse"))

    def table_title(self, table: str) -> str:
        return "Xu, Liu and Geng"


class SelectorStudy(Study):
    """The slides on MSMFS."""

    protocol = Clustering
    tolerance = 0.05

    def figures(self, config: Config) -> pd.DataFrame:
        return read_published("multiview").assign(table="slides")

    def table_title(self, table: str) -> str:
        return "The slides"


STUDIES: tuple[Study, ...] = (ClassifierStudy(), SyntheticStudy(), RecoveryStudy(), SelectorStudy())


def study_of(config: Config) -> Study | None:
    protocol = config.resolved_groups()[0].protocol
    return next((study for study in STUDIES if isinstance(protocol, study.protocol)), None)
