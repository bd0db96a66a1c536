"""The labels of Clus's `hierarchical` attribute: a row names its classes, which imply their ancestors."""

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate

from reliab_cli.datasets.files import shown
from reliab_cli.datasets.readers.arff_words import Fault

_ROOT = "root"  # joins a graph at its top, and is no class


class Hierarchy:
    """A tree is declared as paths (a, a/b, a/b/c), a graph as edges (root/a, a/b, b/c).

    A row names paths of the tree or nodes of the graph, with @ between them.
    """

    def __init__(self, declared: Sequence[str], cells: Iterable[str]) -> None:
        steps = [entry.split("/") for entry in declared]
        is_graph = all(len(pair) == 2 for pair in steps) and not any("/" in cell for cell in cells)
        self._parents: dict[str, set[str]] = {}
        for parts in steps:
            nodes = parts if is_graph else list(accumulate(parts, "{}/{}".format))
            for position, node in enumerate(nodes):
                self._parents.setdefault(node, set()).update(nodes[max(position - 1, 0) : position])
        try:
            TopologicalSorter(self._parents).prepare()
        except CycleError as error:
            raise Fault(f"the class {shown(error.args[1][0])} is declared as its own ancestor.") from None
        self.names = [node for node in self._parents if not (is_graph and node.lower() == _ROOT)]
        self._positions = {name: position for position, name in enumerate(self.names)}

    def labels(self, cell: str) -> list[int]:
        """Find the positions in `names` of a row's classes and all their ancestors."""
        found = {name for name in cell.split("@") if name}
        if unknown := sorted(found - self._parents.keys()):
            raise Fault(f"the class {shown(unknown[0])} is not in the hierarchy. Correct it, or declare it.")
        waiting = list(found)
        while waiting:
            new = self._parents[waiting.pop()] - found
            found |= new
            waiting += new
        return [self._positions[name] for name in found if name in self._positions]
