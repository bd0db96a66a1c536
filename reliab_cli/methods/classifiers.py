"""The built-in multi-label classifiers: name, title in tables, and class within `multilabel/`."""

CLASSIFIERS = {
    "auto": ("Auto", "auto.classifier:AutoClassifier"),
    "reliab": ("RELIAB", "reliab:Reliab"),
    "reliab-nonreg": ("RELIAB-nonREG", "reliab:ReliabNonReg"),
    "reliab-kernel": ("RELIAB-kernel", "kernel:KernelReliab"),
    "br": ("BR", "br:BinaryRelevance"),
    "clr": ("CLR", "clr:CalibratedLabelRanking"),
    "ecc": ("ECC", "ecc:EnsembleOfClassifierChains"),
    "rakel": ("RAkEL", "rakel:RAkEL"),
    "br-l2": ("BR-L2", "tuned:TunedBinaryRelevance"),
    "ecc-l2": ("ECC-L2", "tuned:TunedClassifierChains"),
    "mlknn": ("ML-kNN", "mlknn:MLkNN"),
    "forest": ("Forest", "forest:Forest"),
    "lift": ("LIFT", "lift:LIFT"),
    "llsf": ("LLSF", "llsf:LLSF"),
    "glocal": ("GLOCAL", "glocal:GLOCAL"),
    "pml-ni": ("PML-NI", "pmlni:PMLNI"),
    "cc": ("CC", "cc:SingleClassifierChain"),
    "powerset": ("Powerset", "powerset:LabelPowerset"),
    "br-svm": ("BR-SVM", "svm:BinaryRelevanceSVM"),
    "boosted": ("Boosted", "boosted:BoostedTrees"),
}
