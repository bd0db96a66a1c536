import numpy as np
import pytest

from reliab_cli.experiment.config.top_level import Config
from reliab_cli.methods.label_selectors import LABEL_SELECTORS
from reliab_cli.report.analysis import Analysis
from reliab_cli.report.figures.curves import noise_pictures
from reliab_cli.report.figures.plot_styles import plot_styles


def styles(*methods):
    return plot_styles(Config.model_validate({"datasets": ["x"], "methods": list(methods)}))


def test_a_method_keeps_its_style_and_no_two_share_a_marker():
    assert styles("br", "mine")["br"] == styles("clr", "ecc", "br")["br"]
    assert styles("br", "mine", "yours") == styles("yours", "mine", "br")
    many = styles("reliab", "br", "clr", "ecc", *(f"own{n}" for n in range(12))).values()
    assert len({(style["marker"], style["fillstyle"]) for style in many}) == 16


@pytest.mark.parametrize("own", ["Sel", "Mine", "Ours"])
def test_a_users_selector_has_its_own_colour_beside_all_built_in_ones(own):
    keys = {"task": "multilabel-selection", "datasets": ["x"], "methods": [own, *LABEL_SELECTORS]}
    colours = {name: style["color"] for name, style in plot_styles(Config.model_validate(keys)).items()}
    assert colours.pop(own) not in {*colours.values(), "#707070"}  # grey is for the dummy baselines


def test_a_noise_figure_has_the_means_by_rising_level(make_results):
    means = {"x@0": 0.9, "x@1": 0.7, "x@3": 0.2}
    results = make_results(
        lambda dataset, method, _: None if (dataset, method) == ("x@1", "clr") else means[dataset],
        datasets=["x"],
        methods=["br", "clr"],
        metrics=["micro_f1"],
        noise={"kind": "add", "levels": [3, 0, 1]},
    )
    (picture,) = noise_pictures(Analysis(results))
    figure = picture.figure()
    whole, broken = figure.axes[0].lines
    np.testing.assert_allclose(whole.get_xydata(), [[0, 0.9], [1, 0.7], [3, 0.2]])
    np.testing.assert_allclose(broken.get_ydata(), [0.9, np.nan, 0.2])
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["BR", "CLR"]


@pytest.mark.parametrize(("methods", "featured"), [(["br", "mine:M"], "M"), (["br", "lift"], "BR")])
def test_the_users_method_or_else_the_control_stands_out(make_results, methods, featured):
    noise = {"kind": "add", "levels": [0, 1]}
    results = make_results(
        datasets=["x"], methods=[*methods, "clr", "ecc"], metrics=["micro_f1"], noise=noise
    )
    figure = next(noise_pictures(Analysis(results))).figure()
    lines = dict(
        zip((text.get_text() for text in figure.legends[0].get_texts()), figure.axes[0].lines, strict=True)
    )
    top = lines.pop(featured)
    assert all(
        top.get_linewidth() > 2 * each.get_linewidth() and top.zorder > each.zorder for each in lines.values()
    )
