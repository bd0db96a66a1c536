"""The built-in feature selectors: name, title in tables, class within `multiview/`, and revision."""

SELECTORS = {
    "msmfs": ("MSMFS", "msmfs:MSMFS", 1),
    "msmfs-whitened": ("MSMFS-whitened", "msmfs:WhitenedMSMFS", 1),
    "laplacian": ("Laplacian", "laplacian:LaplacianScore", 1),
    "spec": ("SPEC", "spec:SPEC", 1),
    "mcfs": ("MCFS", "mcfs:MCFS", 1),
    "udfs": ("UDFS", "udfs:UDFS", 1),
    "aumfs": ("AUMFS", "aumfs:AUMFS", 1),
    "mvfs": ("MVFS", "mvfs:MVFS", 1),
    "ndfs": ("NDFS", "ndfs:NDFS", 1),
    "jmvfg": ("JMVFG", "jmvfg:JMVFG", 1),
    "acsl": ("ACSL", "acsl:ACSL", 1),
    "all-features": ("All features", "yardsticks:AllFeatures", 1),
    "random": ("Random", "yardsticks:RandomSelector", 1),
}
