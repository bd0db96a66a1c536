import numpy as np

from reliab_cli import load_dataset
from reliab_cli.report.figures.importance_plot import importance_picture


def test_the_kinds_of_label_differ_in_grey():
    data = load_dataset("emotions")
    figure = importance_picture(data, np.full((len(data.Y), 7), 1 / 7), "").figure()
    assert len({line.get_marker() for line in figure.legends[0].get_lines()}) == 3
