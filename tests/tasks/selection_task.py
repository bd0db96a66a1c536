"""A task that is made of other tasks' parts: a selector keeps two features, and ML-kNN classifies by them."""

from dataclasses import dataclass

from reliab_cli.methods.spec import MethodSpec, build_estimator
from reliab_cli.model_selection.outer_splits import CrossValidation, Split, digest
from reliab_cli.tasks.classification import ClassifierPlanner, SharedData
from reliab_cli.tasks.fits import Fit, Job
from reliab_cli.tasks.task import Task
from reliab_cli.utils.cost import Cost


@dataclass(eq=False)
class SelectionFit(Fit):
    spec: MethodSpec
    shared: SharedData
    split: Split
    modules = ()

    def inputs(self):
        return [self.shared.fingerprint, digest(self.split.train), self.split.seed]

    def estimate(self):
        return Cost(seconds=0.1, bytes=0), None

    def run(self):
        X, Y, train = self.shared.data.X, self.shared.data.Y, self.split.train
        kept = self.spec.build({"random_state": self.split.seed}).fit(X[train]).ranking_[:2]
        classifier = build_estimator("mlknn", {}).fit(X[train][:, kept], Y[train])
        test = X[self.split.test][:, kept]
        return {"scores": classifier.predict_proba(test), "predictions": classifier.predict(test)}, {}


class SelectionPlanner(ClassifierPlanner):
    @classmethod
    def check(cls, spec, setting):
        spec.build({}, setting)

    def job(self, method):
        fits = [SelectionFit(method.spec, self.shared, split) for split in self.splits]
        return Job(self.data.name, method.name, fits, self.score_fits)


TASK = Task(
    "two-features",
    data_kind="multilabel",
    method_family="feature_selection",
    metric_family="multilabel",
    protocols=(CrossValidation,),
    planner=SelectionPlanner,
    tune_by="average_precision",
    has_conventions=True,
    dummy_baselines=("random",),
)
