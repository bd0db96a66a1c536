"""The built-in feature selectors: name, title in tables, class in `feature_selection/`, and revision."""

SELECTORS = {
    "msmfs": ("MSMFS", "msmfs:MSMFS", 1),
    "msmfs-whitened": ("MSMFS-whitened", "msmfs:WhitenedMSMFS", 1),
    "laplacian": ("Laplacian", "laplacian:LaplacianScore", 1),
    "spec": ("SPEC", "spec_selector:SPEC", 1),
    "mcfs": ("MCFS", "mcfs:MCFS", 1),
    "udfs": ("UDFS", "udfs:UDFS", 1),
    "aumfs": ("AUMFS", "aumfs:AUMFS", 1),
    "mvfs": ("MVFS", "mvfs:MVFS", 1),
    "ndfs": ("NDFS", "ndfs:NDFS", 1),
    "jmvfg": ("JMVFG", "jmvfg:JMVFG", 1),
    "acsl": ("ACSL", "acsl:ACSL", 1),
    "all-features": ("All features", "dummy_selectors:AllFeatures", 1),
    "random": ("Random", "dummy_selectors:RandomSelector", 1),
}
