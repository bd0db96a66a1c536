"""The built-in supervised selectors: name, title in tables, class in `label_selection/`, and revision."""

LABEL_SELECTORS = {
    "chi2": ("Chi2", "chi2:ChiSquared", 1),
    "ppt-mi": ("PPT+MI", "ppt_mi:PPTMI", 1),
    "pmu": ("PMU", "greedy_filters:PMU", 1),
    "d2f": ("D2F", "greedy_filters:D2F", 1),
    "scls": ("SCLS", "greedy_filters:SCLS", 1),
    "grro": ("GRRO", "grro:GRRO", 1),
    "mdfs": ("MDFS", "mdfs:MDFS", 1),
    "rfs": ("RFS", "rfs:RFS", 1),
    "ugrfs": ("UGRFS", "ugrfs:UGRFS", 1),
    "no-features": ("No features", "no_features:NoFeatures", 1),
}
