"""The spec of each learner, backbone, augmenter and regularizer."""

from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import Field

from taskloom.spec.base import Strict
from taskloom.spec.data import ProblemName


class Method(Strict):
    compiles: ClassVar[bool] = True
    """False if it draws noise inside the step, or changes the step's form."""


class Learner(Method):
    """What a learner can do. Planning reads this to refuse what would not work."""

    problems: ClassVar[tuple[ProblemName, ...]] = get_args(ProblemName)
    has_inner_gradient: ClassVar[bool] = False
    adapts_backbone: ClassVar[bool] = False
    takes_steps: ClassVar[bool] = True
    """Whether it trains a network on episodes. If not, it is fitted to whole tasks at once."""
    fits_weights: ClassVar[bool] = True
    """Whether adapting to a task gives weights, which a regularizer could work on."""
    takes_pixels: ClassVar[bool] = True
    takes_molecules: ClassVar[bool] = True
    gives_variance: ClassVar[bool] = False
    reads_inputs: ClassVar[bool] = False
    """Whether it compares the inputs themselves, which a mix of features would pass by."""

    @property
    def has_second_order(self) -> bool:
        """Whether the meta-gradient passes through all of adaptation."""
        return True


class Auto(Learner):
    """Auto (the default): cross-validates several learners, and combines them."""

    kind: Literal["auto"]
    takes_pixels: ClassVar[bool] = False


class Gp(Learner):
    """GP (a Gaussian process): a shared mean, and a kernel learned from the known tasks."""

    kind: Literal["gp"]
    gives_variance: ClassVar[bool] = True
    takes_molecules: ClassVar[bool] = False
    problems: ClassVar[tuple[ProblemName, ...]] = ("regression",)
    takes_steps: ClassVar[bool] = False
    fits_weights: ClassVar[bool] = False


class Attention(Learner):
    """Attention (Kim et al. 2019): a small attentive neural process. Regression only."""

    kind: Literal["attention"]
    gives_variance: ClassVar[bool] = True
    problems: ClassVar[tuple[ProblemName, ...]] = ("regression",)
    fits_weights: ClassVar[bool] = False


class WhitenedMean(Learner):
    """Whitening (and then the nearest class mean): undoes the variation within known classes."""

    kind: Literal["whitened_mean"]
    shrinkage: float = Field(0.4, gt=0, le=1)
    """How far the covariance within classes is drawn to its diagonal."""
    takes_molecules: ClassVar[bool] = False
    problems: ClassVar[tuple[ProblemName, ...]] = ("classification",)
    takes_steps: ClassVar[bool] = False
    fits_weights: ClassVar[bool] = False


class FixedKernel(Learner):
    """Fixed-kernel (an untrained Gaussian process): Tanimoto's kernel, and a smooth one."""

    kind: Literal["fixed_kernel"]
    gives_variance: ClassVar[bool] = True
    takes_steps: ClassVar[bool] = False
    fits_weights: ClassVar[bool] = False
    takes_pixels: ClassVar[bool] = False


class DeepKernel(Learner):
    """Deep-kernel (Patacchiola et al. 2020): `fixed_kernel`, with a learned mean and embedding."""

    kind: Literal["deep_kernel"]
    dropout: float = Field(0.1, ge=0, le=0.9)
    """Share of the backbone's features that each training row loses."""
    compiles: ClassVar[bool] = False
    fits_weights: ClassVar[bool] = False
    takes_pixels: ClassVar[bool] = False
    gives_variance: ClassVar[bool] = True
    reads_inputs: ClassVar[bool] = True


class GradientLearner(Learner):
    has_inner_gradient: ClassVar[bool] = True
    adapts_backbone: ClassVar[bool] = True

    inner_steps: int = Field(1, ge=1, le=50)
    """Gradient steps on the support. Default: 1 for regression, 5 for classification."""
    inner_lr: float = Field(0.01, gt=0, le=1e6)
    """Size of each step. The default depends on the data."""
    first_order: bool = False
    """Leave second derivatives out of the meta-gradient."""

    @property
    def has_second_order(self) -> bool:
        return not self.first_order


class Maml(GradientLearner):
    """MAML (Finn et al. 2017): adapt every weight by gradient steps."""

    kind: Literal["maml"]


class MetaSgd(GradientLearner):
    """Meta-SGD (Li et al. 2017): MAML with a learned step size for each weight."""

    kind: Literal["meta_sgd"]


class Anil(GradientLearner):
    """ANIL (Raghu et al. 2020): adapt the head alone."""

    kind: Literal["anil"]
    adapts_backbone: ClassVar[bool] = False


class SolvedLearner(Learner):
    calibrate: bool = True
    """Learn what the plain method fixes: the logits' scale, the ridge penalty, a prior mean."""


class R2d2(SolvedLearner):
    """R2-D2 (Bertinetto et al. 2019): a ridge regression head."""

    kind: Literal["r2d2"]
    ridge: float = Field(1.0, gt=0, le=1e6)
    """The ridge penalty, or its starting value."""


class Svm(SolvedLearner):
    """MetaOptNet-SVM (Lee et al. 2019): a Crammer-Singer head. Classification only."""

    kind: Literal["svm"]
    cost: float = Field(0.1, gt=0, le=1e6)
    """The SVM's C."""
    problems: ClassVar[tuple[ProblemName, ...]] = ("classification",)
    compiles: ClassVar[bool] = False


class ProtoNet(SolvedLearner):
    """ProtoNet (Snell et al. 2017): the nearest class mean. Classification only."""

    kind: Literal["protonet"]
    metric: Literal["euclidean", "cosine"] = "euclidean"
    """How to compare an example with a class mean. The default depends on the data."""
    pairs: bool = False
    """Train on every pair of a task's examples, in place of queries against class means."""
    problems: ClassVar[tuple[ProblemName, ...]] = ("classification",)


class Backbone(Strict):
    takes_images: ClassVar[bool] = True
    image_size: ClassVar[int | None] = None
    """At which uploads are read for it, if not at the usual size."""

    def trained(self) -> Mlp | Conv4:
        """The network that meta-training changes."""
        assert isinstance(self, Mlp | Conv4)
        return self

    def downloads(self) -> list[str]:
        """The models that it fetches by name."""
        return []


class Mlp(Backbone):
    """A multilayer perceptron, for tables."""

    kind: Literal["mlp"]
    hidden: list[Annotated[int, Field(ge=1, le=2048)]] = Field([64, 64], min_length=1, max_length=8)
    """Width of each hidden layer."""
    activation: Literal["relu", "silu"] = "relu"
    """Between layers. The default depends on the data."""
    identity: bool = False
    """Add the layers' output to the inputs, starting at zero. Default for classification."""
    takes_images: ClassVar[bool] = False


class Conv4(Backbone):
    """Four blocks of convolution, normalisation, ReLU and pooling, for images."""

    kind: Literal["conv4"]
    filters: int = Field(32, ge=4, le=256, multiple_of=4)
    """Channels of each block, or with `widen` of the first."""
    widen: bool = False
    """Each block has twice the channels of the one before."""
    readout: Literal["last", "pooled"] = "last"
    """For `protonet`, `pooled` adds averages of the earlier blocks after training, and whitens."""
    norm: Literal["batch", "group", "transductive"] = "batch"
    """`batch` (fixed statistics once trained) and `group` keep queries independent;
    `transductive`, as in the papers, does not. MAML and Meta-SGD cannot use `batch`, and
    default to `group`."""

    @property
    def channels(self) -> list[int]:
        return [self.filters * (2**block if self.widen else 1) for block in range(4)]


class Pretrained(Backbone):
    """Frozen features of a Hugging Face image model, under an MLP that starts at the identity."""

    kind: Literal["pretrained"]
    model: str = Field("facebook/dinov2-small", max_length=200)
    """The operator lists the models that are allowed."""
    size: int = Field(224, ge=28, le=518)
    """Pixels a side that the model sees."""
    image_size: ClassVar[int | None] = 112

    def trained(self) -> Mlp:
        return Mlp(kind="mlp", hidden=[64], identity=True)

    def downloads(self) -> list[str]:
        return [self.model]


class NoAugment(Method):
    """Real tasks alone."""

    kind: Literal["none"]


class Upsampling(Method):
    upsampler: Literal["pointset", "residual", "process", "function", "transform", "relabel"] = (
        "process"
    )
    """Default: `process` for regression, `transform` for classification, and `relabel` for shared
    labels, molecules and text."""
    fraction: float = Field(0.8, gt=0, le=1)
    """Share of training tasks that are generated. The default depends on the data."""
    stray: float = Field(1.0, ge=0, le=2)
    """How far training tasks stray from their patch: 0 stays. The default varies."""
    ramp: int = Field(0, ge=0, le=100_000)
    """Images: passes over the training pictures before `fraction` is reached. 0 starts there."""
    singles: float = Field(0.0, ge=0, le=1)
    """Images: the share of steps whose classes are single pictures, each seen in two views."""
    every: int = Field(20, ge=1, le=1000)
    """Learner steps for each update of the up-sampler."""
    warmup: int = Field(2500, ge=0, le=100_000)
    """Most steps spent fitting the up-sampler before the learner starts."""
    consistency_weight: float = Field(0.1, ge=0, le=1e3)
    """Eta 3, on the EMD between support and query. `pointset` alone needs it."""


class Tu(Upsampling):
    """Task Up-sampling (Wu et al. 2022): ATU without the adversarial terms."""

    kind: Literal["tu"]


class Atu(Upsampling):
    """Adversarial Task Up-sampling (Wu et al. 2022)."""

    kind: Literal["atu"]
    loss_weight: float = Field(0.5, ge=0, le=1e3)
    """Eta 1, on the query loss after adapting. The default depends on the up-sampler."""
    similarity_weight: float = Field(0.1, ge=0, le=1e3)
    """Eta 2, on the similarity of support and query gradients. The default varies too."""
    relative_loss: bool = True
    """Divide the query loss by its mean, so that eta 1 suits any data. The paper does not."""
    similarity: Literal["cosine", "inner"] = "cosine"
    """`cosine` as in the authors' code, or `inner` as in their text."""


class Stretch(Method):
    """Stretch (for regression): shift and stretch a real task a little along every axis."""

    kind: Literal["stretch"]
    fraction: float = Field(0.75, gt=0, le=1)
    """Share of training tasks that are changed."""
    strength: float = Field(1.0, gt=0, le=5)
    """At 1, inputs move by about a fifth of their spread."""


class MetaAug(Method):
    """MetaAug (Rajendran et al. 2020): shift a task's targets or permute its labels."""

    kind: Literal["meta_aug"]
    shift: float = Field(1.0, gt=0, le=1e3)
    """Regression: the largest shift, in scaled target units."""


class MetaMix(Method):
    """MetaMix (Yao et al. 2021): the outer loss sees a mixup of support and query."""

    kind: Literal["meta_mix"]
    concentration: float = Field(0.5, gt=0, le=100)
    """Both parameters of the Beta distribution of mixing weights."""
    compiles: ClassVar[bool] = False


class MetaMaxUp(Method):
    """Meta-MaxUp (Ni et al. 2021): train on the hardest of several augmentations of a task."""

    kind: Literal["meta_maxup"]
    candidates: int = Field(4, ge=2, le=16)
    """Augmentations drawn for each task."""


class Mlti(Method):
    """MLTI (Yao et al. 2022): train on interpolations of two tasks."""

    kind: Literal["mlti"]
    concentration: float = Field(2.0, gt=0, le=100)
    """Both parameters of the Beta distribution of mixing weights."""
    cutmix: float = Field(1.0, ge=0, le=1)
    """Images: the share of steps that paste a box of the other task. The rest mix a layer."""
    compiles: ClassVar[bool] = False


class Cm(Method):
    """Consistent MetaReg (Tian et al. 2020): fits to the support and the query should agree."""

    kind: Literal["cm"]
    weight: float = Field(1.0, gt=0, le=1e3)
    """Delta, not divided by the number of ways. Default for regression and `protonet`: 0.01."""


class Taml(Method):
    """TAML (Jamal and Qi 2019): the unadapted model should favour no task."""

    kind: Literal["taml"]
    weight: float = Field(0.1, gt=0, le=1e3)
    """On the entropy term (classification) or the Theil index of losses (regression)."""


class MetaDropout(Method):
    """Meta-Dropout (Lee et al. 2020): learned noise on activations while adapting."""

    kind: Literal["meta_dropout"]
    compiles: ClassVar[bool] = False


class MetaReg(Method):
    """Meta-Reg (Yin et al. 2020): a Gaussian first layer that is not adapted."""

    kind: Literal["meta_reg"]
    weight: float = Field(1e-4, gt=0, le=1e3)
    """Beta, on the KL divergence from a standard normal."""
    compiles: ClassVar[bool] = False


class DropGrad(Method):
    """DropGrad (Tseng et al. 2020): Gaussian noise multiplies the inner gradient."""

    kind: Literal["drop_grad"]
    rate: float = Field(0.1, gt=0, lt=1)
    """The noise has variance rate / (1 - rate)."""
    compiles: ClassVar[bool] = False


BY_KIND = Field(discriminator="kind")
LearnerSpec = Annotated[
    Auto
    | Gp
    | Attention
    | Maml
    | MetaSgd
    | Anil
    | R2d2
    | Svm
    | ProtoNet
    | WhitenedMean
    | FixedKernel
    | DeepKernel,
    BY_KIND,
]
BackboneSpec = Annotated[Mlp | Conv4 | Pretrained, BY_KIND]
AugmentSpec = Annotated[
    NoAugment | Tu | Atu | Stretch | MetaAug | MetaMix | MetaMaxUp | Mlti, BY_KIND
]
RegularizerSpec = Annotated[Cm | Taml | MetaDropout | MetaReg | DropGrad, BY_KIND]


def by_kind(section: Any) -> dict[str, Any]:
    """The specs that one of the four sections above takes."""
    members = get_args(get_args(section)[0])
    return {get_args(each.model_fields["kind"].annotation)[0]: each for each in members}


class Network(Strict):
    """The part of an experiment that a stored model needs to run."""

    learner: LearnerSpec
    backbone: BackboneSpec
    regularizers: list[RegularizerSpec]
