"""MATLAB's .mat files, in which samples are stored as rows or as columns."""

from reliab_cli.datasets.readers.matfile import read_contents
from reliab_cli.datasets.readers.variables.assembly import VariableReader

_READER = VariableReader(read_contents, rows_first=False)
read_dataset, read_features = _READER.read_dataset, _READER.read_features
