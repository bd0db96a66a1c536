"""The built-in multi-view feature selectors: name, title in tables, and class within `multiview/`."""

SELECTORS = {
    "msmfs": ("MSMFS", "msmfs:MSMFS"),
    "msmfs-whitened": ("MSMFS-whitened", "msmfs:WhitenedMSMFS"),
    "laplacian": ("Laplacian", "laplacian:LaplacianScore"),
    "spec": ("SPEC", "spec:SPEC"),
    "mcfs": ("MCFS", "mcfs:MCFS"),
    "udfs": ("UDFS", "udfs:UDFS"),
    "aumfs": ("AUMFS", "aumfs:AUMFS"),
    "mvfs": ("MVFS", "mvfs:MVFS"),
    "ndfs": ("NDFS", "ndfs:NDFS"),
    "jmvfg": ("JMVFG", "jmvfg:JMVFG"),
    "acsl": ("ACSL", "acsl:ACSL"),
    "all-features": ("All features", "yardsticks:AllFeatures"),
    "random": ("Random", "yardsticks:RandomSelector"),
}
