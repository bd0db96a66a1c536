"""reliab: from raw benchmark files to a paper's finished tables."""

__all__: list[str] = []
