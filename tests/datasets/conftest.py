import pytest

from reliab_cli.datasets.loading import load_dataset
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
def refusal(tmp_path):
    """The one-line message with which a data set is refused, without the test's folder."""

    def refusal(source, **options):
        with pytest.raises(InputError) as caught:
            load_dataset(source, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value).replace(str(tmp_path), "")

    return refusal
