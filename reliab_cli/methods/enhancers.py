"""The built-in label enhancers: name, title in tables, and class within `importance/`."""

ENHANCERS = {
    "lp": ("LP", "lp:PropagatedDegrees"),
    "reliab-degrees": ("RELIAB-degrees", "lp:ReliabDegrees"),
    "km": ("KM", "km:KernelDegrees"),
    "ml": ("ML", "ml:ManifoldDegrees"),
    "glle": ("GLLE", "glle:GLLE"),
    "fcm": ("FCM", "fcm:FuzzyDegrees"),
    "non-lp": ("nonLP", "yardsticks:EqualShares"),
    "uniform": ("Uniform", "yardsticks:UniformDegrees"),
    "soft-labels": ("Soft labels", "yardsticks:SoftLabels"),
}
