"""The study of importance degrees: a task is one enhancer on one data set, real or drawn."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from reliab_cli.datasets.distributions import DistributionData
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.datasets.model import MultiLabelData
from reliab_cli.experiment.config.entries import DatasetEntry, MethodEntry
from reliab_cli.experiment.config.schema import Group
from reliab_cli.methods.registry import METHODS
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.metrics.distributions import Recovery
from reliab_cli.model_selection.protocols.degrees import Draws
from reliab_cli.model_selection.protocols.splits import derive_seed, digest
from reliab_cli.tasks.base import (
    Arrays,
    Job,
    Rows,
    Scored,
    Task,
    convergence_rows,
    objective_arrays,
)
from reliab_cli.tasks.planner import JobMaker, Planner
from reliab_cli.utils.arrays import Bools, Matrix
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.errors import InputError

if TYPE_CHECKING:
    from reliab_cli.estimators.label_enhancement.synthetic import Draw

_ENHANCING = "reliab_cli.pipeline.enhancing"


@dataclass(frozen=True)
class DrawnData:
    name: str
    instances: int
    labels: int
    notes: tuple[str, ...] = ()

    def fingerprint(self) -> None:
        """The config says all that there is to know of it."""

    def draw(self, seed: int) -> "Draw":
        from reliab_cli.estimators.label_enhancement.synthetic import draw_gaussians

        return draw_gaussians(self.instances, self.labels, seed)


@dataclass(eq=False)
class EnhancerTask(Task):
    """It holds no true degrees: those meet the answer only when it is scored."""

    recipe: MethodSpec
    seed: int

    def build(self) -> Any:
        return self.recipe.build({"random_state": self.seed})

    def cost(self, n: int, d: int, q: int) -> Cost:
        from reliab_cli.pipeline.enhancing import enhancement_cost

        return enhancement_cost(self.build(), n, d, q)

    def recover(self, X: Matrix, Y: Bools, nominal_groups: Sequence[Sequence[int]] = ()) -> Arrays:
        from reliab_cli.pipeline.enhancing import recover_distributions

        enhancer = self.build()
        degrees = recover_distributions(enhancer, X, Y, nominal_groups, self.seed)
        return {"degrees": degrees} | objective_arrays(getattr(enhancer, "objective_history_", None))


@dataclass(eq=False)
class WholeTask(EnhancerTask):
    data: MultiLabelData
    fingerprint: str

    @property
    def modules(self) -> tuple[str, ...]:
        return (_ENHANCING, "reliab_cli.preprocessing.text") if self.data.texts else (_ENHANCING,)

    def inputs(self) -> list[Any]:
        return [self.fingerprint, self.seed]

    def estimate(self) -> tuple[Cost, Hashable | None]:
        (n, d), q = self.data.X.shape, self.data.Y.shape[1]
        return self.cost(n, d, q), None

    def run(self) -> tuple[Arrays, dict[str, Any]]:
        from reliab_cli.preprocessing.text import all_features

        return self.recover(all_features(self.data), self.data.Y, self.data.nominal_groups), {}


@dataclass(eq=False)
class DrawTask(EnhancerTask):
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
        offered = {"smoothing": self.smoothing} if self.recipe.method in METHODS else {}
        return self.recipe.build({"random_state": self.seed, **offered})

    def estimate(self) -> tuple[Cost, Hashable | None]:
        return self.cost(self.data.instances, 2, self.data.labels), None

    def run(self) -> tuple[Arrays, dict[str, Any]]:
        drawn = self.data.draw(self.draw_seed)
        return self.recover(drawn.X, drawn.Y), {}


class EnhancerPlanner(Planner):
    def load(self, spec: DatasetEntry) -> Any:
        if spec.instances is not None:
            return DrawnData(spec.name, spec.instances, cast(int, spec.labels))
        source, options = self.reading(spec)
        return load_dataset(source, task=self.config.task, **options)

    def checks(self, data: Any) -> list[str]:
        return [] if isinstance(data, DrawnData) else super().checks(data)

    def describe(self, data: Any) -> dict[str, Any]:
        if isinstance(data, DrawnData):
            return {"instances": data.instances, "labels": data.labels}
        if not isinstance(data, DistributionData):
            raise InputError(
                f"{data.name} has no true degrees to score against. Load it with task='importance'."
            )
        return {"instances": data.X.shape[0], "features": data.X.shape[1], "labels": data.T.shape[1]}

    def check(self, recipe: MethodSpec, setting: dict[str, Any]) -> None:
        from reliab_cli.pipeline.enhancing import check_enhancer

        check_enhancer(recipe.build({"random_state": 0}, setting))

    @staticmethod
    def call_metric(function: Callable[..., Any], *measured: Any) -> Any:
        (recovery,) = measured
        return function(recovery.truth.copy(), recovery.recovered.copy())

    def job_maker(self, group: Group, data: Any) -> JobMaker:
        if isinstance(group.protocol, Draws):
            return self._on_draws(group.protocol, data)
        return self._on_whole(data)

    def _on_whole(self, data: DistributionData) -> JobMaker:
        seen = data.without_degrees()
        seed, fingerprint = derive_seed("method", self.config.seed, digest(data.Y)), seen.fingerprint()
        score = partial(self._score, lambda _: data)

        def make(method: MethodEntry, recipe: MethodSpec | None) -> Job:
            assert recipe is not None
            return Job(data.name, method.name, [WholeTask(recipe, seed, seen, fingerprint)], score)

        return make

    def _on_draws(self, draws: Draws, data: DrawnData) -> JobMaker:
        size = data.instances, data.labels
        seeds = [derive_seed("draw", self.config.seed, *size, repeat) for repeat in range(draws.repeats)]
        score = partial(self._score, lambda repeat: data.draw(seeds[repeat]))

        def make(method: MethodEntry, recipe: MethodSpec | None) -> Job:
            assert recipe is not None
            tasks: list[Task] = [
                DrawTask(recipe, derive_seed("method", seed), data, seed, draws.smoothing, repeat)
                for repeat, seed in enumerate(seeds)
            ]
            return Job(data.name, method.name, tasks, score)

        return make

    def _score(self, data_of: Callable[[int], "Draw | DistributionData"], arrays: list[Arrays]) -> Scored:
        scores: Rows = []
        for repeat, answer in enumerate(arrays):
            data = data_of(repeat)
            recovery = Recovery(data.T, answer["degrees"], data.Y)
            scores += [(repeat, 0, metric.name, metric.measure(recovery)) for metric in self.metrics]
        return Scored({"scores": scores, "convergence": convergence_rows(arrays[0])})
