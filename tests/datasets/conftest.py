import numpy as np
import pytest

from reliab_cli.datasets.encoding import RowEncoder
from reliab_cli.datasets.loading import load_dataset, read_new_rows
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.table import stack
from reliab_cli.utils.errors import InputError


@pytest.fixture
def write(tmp_path):
    """Write text or bytes, exactly as given, to a file in a folder of the test's own."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def load_features():
    """All of a file's rows in one matrix, encoded by the columns of the training data."""

    def load_features(source, columns):
        blocks = [rows.X for rows in read_new_rows(source, RowEncoder(columns, ReadOptions(), 1000))]
        return stack(blocks, axis=0, dense=isinstance(blocks[0], np.ndarray))

    return load_features


@pytest.fixture
def refusal(tmp_path):
    """The one-line message with which a data set is refused, without the test's folder."""

    def refusal(source, **options):
        with pytest.raises(InputError) as caught:
            load_dataset(source, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value).replace(str(tmp_path), "")

    return refusal
