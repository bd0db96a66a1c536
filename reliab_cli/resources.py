"""Where the shipped data and configs are: inside an installed package, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

DATA_DIR = _ROOT / "data"
CONFIG_DIR = _ROOT / "configs"
