"""Tables and figures spell the built-in methods as their authors do; CSV and JSON keep the config's names."""

from reliab_cli.experiment.config.schema import Config
from reliab_cli.methods.registry import method_title


class Titles(dict[str, str]):
    """What is printed for each method. A name that is not listed stands for itself."""

    def __missing__(self, name: str) -> str:
        return name


def method_titles(config: Config) -> Titles:
    """A name stays if the user chose it, or if its title is another method's name."""
    names = config.method_names
    return Titles(
        (each.name, title)
        for each, title in zip(config.methods, map(method_title, names), strict=True)
        if each.method == each.name and title not in names
    )
