"""The dummy baseline of keeping no feature."""

from reliab_cli.estimators.feature_selection.dummy_selectors import FixedSelector


class NoFeatures(FixedSelector):
    """Keep no feature: the baseline of scoring each label by its training frequency.

    A selector that does no better has found nothing that the classifier can use.

    Attributes
    ----------
    n_features_in_ : int
        Columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a DataFrame with names that are all strings.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import NoFeatures
    >>> NoFeatures().fit(np.eye(3)).get_support()
    array([False, False, False])
    """

    _keeps = False
