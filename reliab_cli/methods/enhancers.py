"""The built-in label enhancers: name, title in tables, class in `label_enhancement/`, and revision."""

ENHANCERS = {
    "lp": ("LP", "lp:PropagationEnhancer", 1),
    "reliab-degrees": ("RELIAB-degrees", "lp:ReliabEnhancer", 1),
    "km": ("KM", "km:KernelEnhancer", 1),
    "ml": ("ML", "ml:ManifoldEnhancer", 1),
    "glle": ("GLLE", "glle:GLLE", 1),
    "fcm": ("FCM", "fcm:FuzzyEnhancer", 1),
    "non-lp": ("nonLP", "dummy_enhancers:NormalisedLabels", 1),
    "uniform": ("Uniform", "dummy_enhancers:UniformEnhancer", 1),
    "soft-labels": ("Soft labels", "dummy_enhancers:SoftLabels", 1),
}
