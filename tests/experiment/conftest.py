from tests.projects import project, undrawn_figures  # noqa: F401
