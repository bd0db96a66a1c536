"""The built-in multi-label classifiers: name, title in tables, class within `multilabel/`, and revision."""

CLASSIFIERS = {
    "auto": ("Auto", "auto.classifier:AutoClassifier", 1),
    "reliab": ("RELIAB", "reliab.linear_reliab:Reliab", 1),
    "reliab-nonreg": ("RELIAB-nonREG", "reliab.linear_reliab:ReliabNonReg", 1),
    "reliab-kernel": ("RELIAB-kernel", "reliab.kernel_reliab:KernelReliab", 1),
    "br": ("BR", "br:BinaryRelevance", 1),
    "clr": ("CLR", "clr:CalibratedLabelRanking", 1),
    "ecc": ("ECC", "ecc:EnsembleOfClassifierChains", 1),
    "rakel": ("RAkEL", "rakel:RAkEL", 1),
    "br-l2": ("BR-L2", "tuned_logistic:TunedBinaryRelevance", 1),
    "ecc-l2": ("ECC-L2", "tuned_logistic:TunedClassifierChains", 1),
    "mlknn": ("ML-kNN", "mlknn:MLkNN", 1),
    "forest": ("Forest", "forest:Forest", 1),
    "lift": ("LIFT", "lift:LIFT", 1),
    "llsf": ("LLSF", "llsf:LLSF", 1),
    "glocal": ("GLOCAL", "glocal:GLOCAL", 1),
    "pml-ni": ("PML-NI", "pmlni:PMLNI", 1),
    "cc": ("CC", "cc:SingleClassifierChain", 1),
    "powerset": ("Powerset", "powerset:LabelPowerset", 1),
    "br-svm": ("BR-SVM", "br_svm:BinaryRelevanceSVM", 1),
    "boosted": ("Boosted", "boosted:BoostedTrees", 1),
}
