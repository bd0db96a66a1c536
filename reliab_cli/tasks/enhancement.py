"""Label enhancement. A fit is one enhancer on one data set, real or synthetic."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from reliab_cli.datasets.dataset import DistributionData, MultiLabelData
from reliab_cli.methods.registry import METHODS
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.metrics.recovery import Recovery
from reliab_cli.model_selection.outer_splits import derive_seed, digest
from reliab_cli.model_selection.protocols import Draws, Whole
from reliab_cli.tasks.fits import (
    Arrays,
    Fit,
    Job,
    Rows,
    Scored,
    convergence_rows,
    objective_arrays,
)
from reliab_cli.tasks.task import PlannedMethod, Planner, Task
from reliab_cli.utils.arrays import Bools, Matrix
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.errors import InputError

if TYPE_CHECKING:
    from reliab_cli.estimators.label_enhancement.synthetic import Draw

_ENHANCING = "reliab_cli.pipeline.enhancing"


@dataclass(frozen=True)
class DrawnData:
    """The size of a synthetic data set, which is drawn anew for each repeat."""

    name: str
    instances: int
    labels: int
    notes: tuple[str, ...] = ()

    def fingerprint(self) -> None:
        """Return None, since the config describes this data in full."""

    def draw(self, seed: int) -> "Draw":
        from reliab_cli.estimators.label_enhancement.synthetic import draw_gaussians

        return draw_gaussians(self.instances, self.labels, seed)


@dataclass(eq=False)
class EnhancerFit(Fit):
    """One fit of an enhancer. It never holds the true label distributions, so they cannot leak."""

    spec: MethodSpec
    seed: int

    def build(self) -> Any:
        return self.spec.build({"random_state": self.seed})

    def cost(self, n: int, d: int, q: int) -> Cost:
        from reliab_cli.pipeline.enhancing import enhancement_cost

        return enhancement_cost(self.build(), n, d, q)

    def recover(self, X: Matrix, Y: Bools, nominal_groups: Sequence[Sequence[int]] = ()) -> Arrays:
        from reliab_cli.pipeline.enhancing import recover_distributions

        enhancer = self.build()
        degrees = recover_distributions(enhancer, X, Y, nominal_groups, self.seed)
        return {"degrees": degrees} | objective_arrays(getattr(enhancer, "objective_history_", None))


@dataclass(eq=False)
class WholeFit(EnhancerFit):
    data: MultiLabelData
    fingerprint: str

    @property
    def modules(self) -> tuple[str, ...]:
        return _ENHANCING, "reliab_cli.preprocessing.text"

    def inputs(self) -> list[Any]:
        return [self.fingerprint, self.seed]

    def estimate(self) -> tuple[Cost, Hashable | None]:
        (n, d), q = self.data.X.shape, self.data.Y.shape[1]
        return self.cost(n, d, q), None

    def run(self) -> tuple[Arrays, dict[str, Any]]:
        from reliab_cli.preprocessing.text import all_features

        return self.recover(
            all_features(self.data), self.data.dense_labels("label enhancement"), self.data.nominal_groups
        ), {}


@dataclass(eq=False)
class DrawFit(EnhancerFit):
    data: DrawnData
    draw_seed: int
    smoothing: float
    repeat: int = 0

    @property
    def modules(self) -> tuple[str, ...]:
        return _ENHANCING, "reliab_cli.estimators.label_enhancement.synthetic"

    def inputs(self) -> list[Any]:
        return [self.data.instances, self.data.labels, self.draw_seed, self.smoothing]

    def build(self) -> Any:
        # A user's method may mean something else by that name.
        offered = {"smoothing": self.smoothing} if self.spec.method in METHODS else {}
        return self.spec.build({"random_state": self.seed, **offered})

    def estimate(self) -> tuple[Cost, Hashable | None]:
        return self.cost(self.data.instances, 2, self.data.labels), None

    def run(self) -> tuple[Arrays, dict[str, Any]]:
        drawn = self.data.draw(self.draw_seed)
        return self.recover(drawn.X, drawn.Y), {}


class EnhancerPlanner(Planner[DrawnData | DistributionData]):
    def describe(self) -> dict[str, Any]:
        data = self.data
        if isinstance(data, DrawnData):
            return {"instances": data.instances, "labels": data.labels}
        if not isinstance(data, DistributionData):
            raise InputError(f"{data.name} has no true label distributions. Load it with task='importance'.")
        return {"instances": data.X.shape[0], "features": data.X.shape[1], "labels": data.T.shape[1]}

    @classmethod
    def check(cls, spec: MethodSpec, setting: dict[str, Any]) -> None:
        from reliab_cli.pipeline.enhancing import check_enhancer

        check_enhancer(spec.build({"random_state": 0}, setting))

    @staticmethod
    def call_metric(function: Callable[..., Any], *measured: Any) -> Any:
        (recovery,) = measured
        return function(recovery.truth.copy(), recovery.recovered.copy())

    @cached_property
    def draw_seeds(self) -> list[int]:
        assert isinstance(self.data, DrawnData)
        size, repeats = (self.data.instances, self.data.labels), range(self.protocol.n_splits)
        return [derive_seed("draw", self.settings.seed, *size, repeat) for repeat in repeats]

    def job(self, method: PlannedMethod) -> Job:
        data, spec, protocol = self.data, method.spec, self.protocol
        assert spec is not None
        if isinstance(data, DrawnData):
            assert isinstance(protocol, Draws)
            fits: list[Fit] = [
                DrawFit(spec, derive_seed("method", seed), data, seed, protocol.smoothing, repeat)
                for repeat, seed in enumerate(self.draw_seeds)
            ]
        else:
            seen, seed = data.without_degrees(), derive_seed("method", self.settings.seed, digest(data.Y))
            fits = [WholeFit(spec, seed, seen, seen.fingerprint())]
        return Job(data.name, method.name, fits, self._score)

    def _score(self, arrays: list[Arrays]) -> Scored:
        scores: Rows = []
        for repeat, answer in enumerate(arrays):
            data = self.data.draw(self.draw_seeds[repeat]) if isinstance(self.data, DrawnData) else self.data
            recovery = Recovery(data.T, answer["degrees"], data.Y)
            scores += [(repeat, 0, metric.name, metric.measure(recovery)) for metric in self.settings.metrics]
        return Scored({"scores": scores, "convergence": convergence_rows(arrays[0])})


TASK = Task(
    "importance",
    data_kind="importance",
    method_family="label_enhancement",
    metric_family="distribution",
    protocols=(Draws, Whole),
    planner=EnhancerPlanner,
    tune_by="kl",
    own_keys=frozenset({"instances"}),
    dummy_baselines=("uniform", "soft-labels"),
    # Rounding moves which neighbours ML finds, and where the two with a random start stop.
    own_tolerances={"ml": 0.01, "glle": 0.05, "fcm": 0.05},
)
