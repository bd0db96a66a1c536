import pytest


@pytest.fixture(scope="session")
def awkward_names():
    return [
        "a_b&c%",
        r"\input{x}",
        "=cmd()",
        "<script>alert(1)</script>",
        "a|b",
        "$x^$ **y** #1",
        "_[1]~",
        "../../up",
        "数据 é α Ж",
    ]


@pytest.fixture
def no_figures(monkeypatch):
    """Skip the drawing, which is most of a small report's time."""
    monkeypatch.setattr("reliab_cli.report.figures.drawing.Picture._rendered", ("<svg/>", b"%PDF"))
