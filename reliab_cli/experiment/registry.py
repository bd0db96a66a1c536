"""The built-in methods: one line each, imported only when used."""

from importlib import import_module
from typing import Any, NamedTuple


class Method(NamedTuple):
    task: str
    title: str  # as printed in tables
    target: str  # module:name, within the package of the task


METHODS = {
    "reliab": Method("multilabel", "RELIAB", "reliab:Reliab"),
    "reliab-nonreg": Method("multilabel", "RELIAB-nonREG", "reliab:ReliabNonReg"),
    "reliab-kernel": Method("multilabel", "RELIAB-kernel", "kernel:KernelReliab"),
    "br": Method("multilabel", "BR", "br:BinaryRelevance"),
    "clr": Method("multilabel", "CLR", "clr:CalibratedLabelRanking"),
    "ecc": Method("multilabel", "ECC", "ecc:EnsembleOfClassifierChains"),
    "rakel": Method("multilabel", "RAkEL", "rakel:RAkEL"),
    "br-l2": Method("multilabel", "BR-L2", "tuned:TunedBinaryRelevance"),
    "ecc-l2": Method("multilabel", "ECC-L2", "tuned:TunedClassifierChains"),
    "mlknn": Method("multilabel", "ML-kNN", "mlknn:MLkNN"),
    "forest": Method("multilabel", "Forest", "forest:Forest"),
    "msmfs": Method("multiview", "MSMFS", "msmfs:MSMFS"),
    "msmfs-whitened": Method("multiview", "MSMFS-whitened", "msmfs:WhitenedMSMFS"),
    "laplacian": Method("multiview", "Laplacian", "laplacian:LaplacianScore"),
    "spec": Method("multiview", "SPEC", "spec:SPEC"),
    "mcfs": Method("multiview", "MCFS", "mcfs:MCFS"),
    "udfs": Method("multiview", "UDFS", "udfs:UDFS"),
    "aumfs": Method("multiview", "AUMFS", "aumfs:AUMFS"),
    "mvfs": Method("multiview", "MVFS", "mvfs:MVFS"),
    "all-features": Method("multiview", "All features", "yardsticks:AllFeatures"),
    "random": Method("multiview", "Random", "yardsticks:RandomSelector"),
    "lp": Method("importance", "LP", "synthetic:importance_study"),
    "non-lp": Method("importance", "nonLP", "synthetic:importance_study"),
}


def method_names(task: str) -> list[str]:
    return [name for name, method in METHODS.items() if method.task == task]


def canonical_name(method: str) -> str:
    """A built-in name may be typed in any letter case."""
    return method.lower() if method.lower() in METHODS else method


def method_title(name: str) -> str:
    """How tables print a method: the papers' spelling for a built-in name, else the name itself."""
    return METHODS[name].title if name in METHODS else name


def module_of(name: str) -> str:
    method = METHODS[name]
    package = "multiview" if method.task == "multiview" else "multilabel"
    return f"reliab_cli.{package}.{method.target.partition(':')[0]}"


def load_method(name: str) -> Any:
    """The class of a built-in method."""
    return getattr(import_module(module_of(name)), METHODS[name].target.partition(":")[2])
