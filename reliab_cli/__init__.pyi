# Written by `make pages`, from the registry.
from reliab_cli.datasets.loading import load_dataset as load_dataset
from reliab_cli.errors import InputError as InputError
from reliab_cli.experiment.runner import run_experiment as run_experiment
from reliab_cli.models.file import load_model as load_model
from reliab_cli.multilabel.br import BinaryRelevance as BinaryRelevance
from reliab_cli.multilabel.clr import CalibratedLabelRanking as CalibratedLabelRanking
from reliab_cli.multilabel.ecc import EnsembleOfClassifierChains as EnsembleOfClassifierChains
from reliab_cli.multilabel.forest import Forest as Forest
from reliab_cli.multilabel.kernel import KernelReliab as KernelReliab
from reliab_cli.multilabel.mlknn import MLkNN as MLkNN
from reliab_cli.multilabel.rakel import RAkEL as RAkEL
from reliab_cli.multilabel.reliab import Reliab as Reliab
from reliab_cli.multilabel.reliab import ReliabNonReg as ReliabNonReg
from reliab_cli.multilabel.tuned import TunedBinaryRelevance as TunedBinaryRelevance
from reliab_cli.multilabel.tuned import TunedClassifierChains as TunedClassifierChains
from reliab_cli.multiview.aumfs import AUMFS as AUMFS
from reliab_cli.multiview.laplacian import LaplacianScore as LaplacianScore
from reliab_cli.multiview.mcfs import MCFS as MCFS
from reliab_cli.multiview.msmfs import MSMFS as MSMFS
from reliab_cli.multiview.msmfs import WhitenedMSMFS as WhitenedMSMFS
from reliab_cli.multiview.mvfs import MVFS as MVFS
from reliab_cli.multiview.spec import SPEC as SPEC
from reliab_cli.multiview.udfs import UDFS as UDFS
from reliab_cli.multiview.yardsticks import AllFeatures as AllFeatures
from reliab_cli.multiview.yardsticks import RandomSelector as RandomSelector

__all__: list[str]
