"""The kinds of task. Each names its planner, which is imported only when something is to be run."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from reliab_cli.model_selection.protocols.base import Protocol
from reliab_cli.model_selection.protocols.clustering import FairClustering, PaperClustering
from reliab_cli.model_selection.protocols.degrees import Draws, Whole
from reliab_cli.model_selection.protocols.splitting import CrossValidation, GivenSplit, Holdout


@dataclass(frozen=True)
class TaskKind:
    name: str
    methods_title: str
    planner: str  # module:Class
    protocols: tuple[type[Protocol], ...]  # the first that suits the data sets is the default
    own_keys: frozenset[str]  # of those config keys that not every task has
    tune_by: str  # the metric that settles a grid, unless the config names another
    row_tolerance: float  # how far rounding on another machine may move one score
    has_conventions: bool = False  # whether `convention` changes its metrics
    yardsticks: tuple[str, ...] = ()  # methods that every table on real data shows
    own_tolerances: Mapping[str, float] = field(default_factory=dict)  # in place of `row_tolerance`

    def protocol_kinds(self) -> dict[str, type[Protocol]]:
        return {protocol.name(): protocol for protocol in self.protocols}


TASK_KINDS = {
    kind.name: kind
    for kind in (
        TaskKind(
            "multilabel",
            "Multi-label classifiers",
            "reliab_cli.tasks.multilabel:ClassifierPlanner",
            (CrossValidation, Holdout, GivenSplit),
            frozenset({"per_label", "noise", "scores", "train_labels", "text", "min_label_count", "cut"}),
            tune_by="average_precision",
            row_tolerance=0.03,  # it moves where a logistic model stops on separable data
            has_conventions=True,
            own_tolerances={"glocal": 0.1},  # its descent is chaotic: a score on emotions moves by .06
        ),
        TaskKind(
            "multiview",
            "Multi-view feature selectors",
            "reliab_cli.tasks.multiview:SelectorPlanner",
            (FairClustering, PaperClustering),
            frozenset({"rankings"}),
            tune_by="acc",
            row_tolerance=0.05,  # it moves what k-means finds
        ),
        TaskKind(
            "importance",
            "Label enhancers, which recover degrees of importance",
            "reliab_cli.tasks.importance:EnhancerPlanner",
            (Draws, Whole),
            frozenset({"instances"}),
            tune_by="kl",
            row_tolerance=0.001,
            yardsticks=("uniform", "soft-labels"),
            # It moves which neighbours ML finds, and where the two with a random start stop.
            own_tolerances={"ml": 0.01, "glle": 0.05, "fcm": 0.05},
        ),
    )
}
