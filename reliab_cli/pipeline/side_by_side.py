"""Decide how many fits of one method may run at once, in the threads of `reliab fit`."""

from typing import Any

from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.estimators.multilabel.common.costs import estimate_cost
from reliab_cli.pipeline.classifying import holds_out_rows
from reliab_cli.utils.arrays import LabelTable, Matrix
from reliab_cli.utils.memory import available_memory
from reliab_cli.utils.threads import n_threads

_MEMORY_SHARE = 0.5  # the estimates are rough


def fits_at_once(estimator: Any, data: MultiLabelData, X: Matrix, Y: LabelTable) -> int:
    """Count the fits that the threads and the memory allow, and that cannot disturb one another.

    Others' code may draw from the global generators, and an encoder's tokeniser serves one thread at a time.
    A method that holds out rows itself spreads its own work, and may be timing it.
    """
    is_ours = type(estimator).__module__.startswith("reliab_cli.") and getattr(
        estimator, "_is_thread_safe", False
    )
    if n_threads() == 1 or not is_ours or data.encoder or holds_out_rows(estimator):
        return 1
    params = estimator.get_params(deep=False)
    if params.get("estimator") is not None or not isinstance(params.get("random_state", 0), int):
        return 1
    estimator._validate_params()
    room = _MEMORY_SHARE * available_memory() / max(estimate_cost(estimator, X, Y).bytes, 1)
    return max(1, int(min(n_threads(), room)))
