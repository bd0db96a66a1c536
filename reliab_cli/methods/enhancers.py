"""The built-in label enhancers: name, title in tables, class within `importance/`, and revision."""

ENHANCERS = {
    "lp": ("LP", "lp:PropagatedDegrees", 1),
    "reliab-degrees": ("RELIAB-degrees", "lp:ReliabDegrees", 1),
    "km": ("KM", "km:KernelDegrees", 1),
    "ml": ("ML", "ml:ManifoldDegrees", 1),
    "glle": ("GLLE", "glle:GLLE", 1),
    "fcm": ("FCM", "fcm:FuzzyDegrees", 1),
    "non-lp": ("nonLP", "yardsticks:EqualShares", 1),
    "uniform": ("Uniform", "yardsticks:UniformDegrees", 1),
    "soft-labels": ("Soft labels", "yardsticks:SoftLabels", 1),
}
