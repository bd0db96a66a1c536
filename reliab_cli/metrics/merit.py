"""Moved to `multilabel`."""

from reliab_cli.metrics.multilabel import average_precision, f1_along, micro_f1

__all__ = ["average_precision", "f1_along", "micro_f1"]
