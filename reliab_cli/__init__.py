"""reliab: from raw benchmark files to a paper's finished tables. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reliab_cli.datasets.loading import load_dataset
    from reliab_cli.errors import InputError
    from reliab_cli.experiment.model_file import load_model
    from reliab_cli.experiment.runner import run_experiment
    from reliab_cli.multilabel.br import BinaryRelevance
    from reliab_cli.multilabel.clr import CalibratedLabelRanking
    from reliab_cli.multilabel.ecc import EnsembleOfClassifierChains
    from reliab_cli.multilabel.forest import Forest
    from reliab_cli.multilabel.kernel import KernelReliab
    from reliab_cli.multilabel.mlknn import MLkNN
    from reliab_cli.multilabel.rakel import RAkEL
    from reliab_cli.multilabel.reliab import Reliab, ReliabNonReg
    from reliab_cli.multilabel.tuned import TunedBinaryRelevance, TunedClassifierChains
    from reliab_cli.multiview.aumfs import AUMFS
    from reliab_cli.multiview.laplacian import LaplacianScore
    from reliab_cli.multiview.mcfs import MCFS
    from reliab_cli.multiview.msmfs import MSMFS, WhitenedMSMFS
    from reliab_cli.multiview.mvfs import MVFS
    from reliab_cli.multiview.spec import SPEC
    from reliab_cli.multiview.udfs import UDFS
    from reliab_cli.multiview.yardsticks import AllFeatures, RandomSelector

__all__ = [
    "AUMFS",
    "MCFS",
    "MSMFS",
    "MVFS",
    "SPEC",
    "UDFS",
    "AllFeatures",
    "BinaryRelevance",
    "CalibratedLabelRanking",
    "EnsembleOfClassifierChains",
    "Forest",
    "InputError",
    "KernelReliab",
    "LaplacianScore",
    "MLkNN",
    "RAkEL",
    "RandomSelector",
    "Reliab",
    "ReliabNonReg",
    "TunedBinaryRelevance",
    "TunedClassifierChains",
    "WhitenedMSMFS",
    "load_dataset",
    "load_model",
    "run_experiment",
]

# Each is imported on first use, so that the command starts quickly.
_MODULES = {
    "load_dataset": "datasets.loading",
    "InputError": "errors",
    "load_model": "experiment.model_file",
    "run_experiment": "experiment.runner",
    "BinaryRelevance": "multilabel.br",
    "CalibratedLabelRanking": "multilabel.clr",
    "EnsembleOfClassifierChains": "multilabel.ecc",
    "Forest": "multilabel.forest",
    "KernelReliab": "multilabel.kernel",
    "MLkNN": "multilabel.mlknn",
    "RAkEL": "multilabel.rakel",
    "Reliab": "multilabel.reliab",
    "ReliabNonReg": "multilabel.reliab",
    "TunedBinaryRelevance": "multilabel.tuned",
    "TunedClassifierChains": "multilabel.tuned",
    "AUMFS": "multiview.aumfs",
    "LaplacianScore": "multiview.laplacian",
    "MCFS": "multiview.mcfs",
    "MSMFS": "multiview.msmfs",
    "WhitenedMSMFS": "multiview.msmfs",
    "MVFS": "multiview.mvfs",
    "SPEC": "multiview.spec",
    "UDFS": "multiview.udfs",
    "AllFeatures": "multiview.yardsticks",
    "RandomSelector": "multiview.yardsticks",
}

if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
