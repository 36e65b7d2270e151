"""One small, valid call of each public function and class, for `test_public_battery.py` to vary."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression

import infoxide as ix
from infoxide import datasets, kernel, matrix, nn, plot, sklearn
from infoxide.nn import functional

MODULES = (ix, kernel, matrix, nn, functional, datasets, plot, sklearn)
PUBLIC = {f"{m.__name__}.{name}": getattr(m, name) for m in MODULES for name in m.__all__}
#: Public names that take no input from users.
RESULTS = (
    ix.BottleneckSolution,
    ix.EstimateWarning,
    ix.GeneralizationBound,
    ix.InformationValue,
    ix.Significance,
    ix.SignificanceResult,
    ix.Network,
    ix.PartialInformation,
    ix.SubsetSearch,
    ix.show_config,
    nn.Estimate,
    nn.LayerSimilarity,
    nn.Bound,  # abstract, like the next
    nn.Bottleneck,
)


@dataclass(frozen=True)
class Case:
    """`public(*data, **options)`, or with `use`, `use(public(**options), *data)`."""

    public: Any
    data: tuple[np.ndarray, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    use: Callable[..., Any] | None = None
    around: Callable[..., Any] | None = None  # makes the call, given the function and the data
    #: "samples" must take every container. "arrays" may refuse some. "tensors" get tensors, and
    #: like torch's own functions may pass on a NaN or an infinity. So may "layers", which
    #: hand them to a torch layer and leave it to object. "plots" may show a gap.
    takes: str = "samples"
    given: bool = False  # whether the last of the data goes to `given=`
    paired: bool = True  # whether the data must have equally many rows
    ranked: bool = False  # whether the result ignores units
    tolerates: tuple[str, ...] = ()  # variations that it is documented to take, or return NaN for

    @property
    def subject(self):
        return getattr(self.public, "func", self.public)

    @property
    def exported(self):
        """The public function, or the class that it belongs to."""
        owner = getattr(self.subject, "__self__", self.subject)
        return owner if hasattr(owner, "__qualname__") else type(owner)

    def __str__(self):
        module = next(name for name, each in PUBLIC.items() if each is self.exported)
        labelled = any(a.dtype != float for a in self.data) and self.takes == "samples"
        notes = [self.options.get("method"), "given" * self.given, "labels" * labelled]
        name = f"{module.rpartition('.')[0]}.{self.subject.__qualname__}".removeprefix("infoxide.")
        return "-".join([name, *filter(None, notes)])

    def __call__(self, data, **changes):
        options = self.options | changes
        if self.given:
            *data, options["given"] = data
        if self.subject.__module__.startswith("infoxide.plot"):
            options.setdefault("ax", _axes())
        torch.default_generator.manual_seed(0)
        if self.use:
            return self.use(self.public(**options), *data)
        call = partial(self.public, **options)
        return self.around(call, *data) if self.around else call(*data)


def _axes():
    return Figure().add_subplot()


def _grid(values):
    """Distinct values with the same order, which even float16 holds exactly."""
    ranks = values.ravel().argsort().argsort()
    levels = np.sort(RNG.choice(np.arange(-900, 900), values.size, replace=False)) / 256
    return levels[ranks].reshape(values.shape)


RNG = np.random.default_rng(0)
N = 40
_BASE = RNG.normal(size=(N, 1))
X, Y, Z = (_grid(_BASE + RNG.normal(size=(N, 2))) for _ in range(3))
WIDE = _grid(_BASE + RNG.normal(size=(N, 4)))
x, y = (_grid(_BASE[:, 0] + RNG.normal(size=N)) for _ in range(2))
LONG = tuple(_grid(RNG.normal(size=(2, 400)).cumsum(axis=0)))
CLASSES = (x > 0).astype(np.int64)
P, Q = np.array([[1, 0.5], [0.5, 1]]), np.array([[2, -0.25], [-0.25, 1]])
JOINT, SCORES = np.array([[4.0, 1], [3, 1], [1, 5]]), _grid(RNG.normal(size=(6, 6)))
FEW = {"n_resamples": 19}
GAPS = ("NaN", "a masked entry", "None in an entry")


def _population():
    ranked = partial(Case, ranked=True)
    for method in ("auto", "knn", "kde", "gaussian"):
        yield Case(ix.entropy, (X,), {"method": method})
        yield Case(ix.divergence, (X, Y), {"method": method}, paired=False)
        yield ranked(ix.mutual_info, (X, y), {"method": method})
    yield Case(ix.entropy, (x, Z), given=True)
    yield Case(ix.jensen_shannon, (x, y + 2), paired=False, tolerates=GAPS)
    yield Case(ix.drift_scores, (X, Y + 2), FEW, paired=False, tolerates=GAPS)
    yield Case(ix.Density, (X,), use=lambda method, a: ix.entropy(a, method=method))
    yield Case(
        ix.Histogram, (x, y + 2), use=lambda m, *ab: ix.divergence(*ab, method=m), paired=False
    )
    yield ranked(ix.mutual_info, (x, y, Z), given=True)
    yield ranked(ix.mutual_info, LONG, {"method": "edge"})
    yield ranked(ix.mutual_info, (x.round(), y.round()), {"method": "discrete"})
    yield ranked(ix.mutual_info, (X, CLASSES))
    yield ranked(ix.mutual_info, (x > 0, y > 0, CLASSES[::-1].copy()), given=True)
    yield ranked(ix.total_correlation, (X, Y, Z))
    yield ranked(ix.mutual_info_scores, (X, y))
    yield ranked(ix.mutual_info_gap, (X, y), {"bins": 3})
    yield ranked(ix.mutual_info_matrix, (X,), tolerates=("pvalue=True",))
    yield ranked(ix.mutual_info_matrix, (X, Y), tolerates=("None",))
    yield ranked(ix.lagged_mutual_info, (x, y), {"lags": [-1, 0, 2]})
    yield ranked(ix.transfer_entropy, (x, y))
    for method in ("knn", "hsic", "matrix"):
        yield ranked(ix.independence_test, (X, y), {"method": method, **FEW})
    yield ranked(ix.independence_test, (x, y, Z), FEW, given=True)
    for method in ("mmd", "cs", "knn"):
        yield Case(ix.two_sample_test, (X, Y), {"method": method, **FEW}, paired=False)
    yield ranked(partial(ix.standard_error, ix.mutual_info), LONG)
    yield ranked(partial(ix.select_method, ix.mutual_info), (X, Y))
    yield ranked(
        partial(ix.estimate, ix.mutual_info), (x, y), around=lambda f, *ab, **kw: f(*ab, **kw).value
    )
    yield Case(ix.continuous, (x,), around=lambda continuous, a: ix.entropy(continuous(a)))
    yield Case(ix.wasserstein, (X, Y), paired=False)
    for method in (
        ix.KNN,
        ix.KDE,
        ix.Gaussian,
        ix.EDGE,
        ix.Chain,
        ix.Copula,
        ix.Critic,
        ix.KernelCCA,
        ix.LogBilinear,
        ix.Detrended,
        ix.Residual,
        ix.Subset,
    ):
        yield Case(method, use=lambda method: ix.mutual_info(*LONG, method=method))
    yield Case(ix.Discrete, use=lambda method: ix.mutual_info(x > 0, y > 0, method=method))
    yield Case(
        ix.labels,
        (x.round(),),
        around=lambda labels, a: ix.entropy(labels(a)),
        tolerates=("other objects",),
    )
    yield Case(ix.trials, (x,), around=lambda trials, a: ix.entropy(trials([a, a]), method="knn"))
    yield Case(ix.set_num_threads, options={"n": None}, use=lambda _: ix.set_num_threads(None))
    yield Case(ix.information_bottleneck, (JOINT,), {"beta": 0.1}, takes="arrays")
    yield Case(ix.bottleneck_curve, (JOINT,), {"betas": [0.1, 0.5]}, takes="arrays")
    for problem in ({"variance": 2.0}, {"prior": [1, 3]}, {"utility": JOINT}):
        yield Case(
            ix.value_of_information, (P[0] / 4,), problem, takes="arrays", tolerates=("infinity",)
        )
    losses, trained = np.abs(WIDE).reshape(N, 2, 2) / 4, (X > 0).astype(np.int64)
    yield Case(
        ix.generalization_bound,
        (losses, trained),
        around=lambda bound, *xs: bound(*xs).value,
        takes="arrays",
    )


def _kernels():
    for measure in (kernel.cka, kernel.hsic, kernel.quadratic_mutual_info, matrix.mutual_info):
        yield Case(measure, (X, y))
    for measure in (kernel.cka, matrix.mutual_info):
        yield Case(measure, (X, Y), {"kernel": ("linear", "cosine")})
    yield Case(kernel.hsic, (X, y > 0))
    yield Case(kernel.hsic, (X, Y), {"given": y > 0})
    yield Case(kernel.squared_loss_mutual_info, (X, y))
    for measure in ("cs_divergence", "euclidean_divergence", "lutwak_divergence", "mmd_squared"):
        yield Case(getattr(kernel, measure), (X, Y), paired=False)
    yield Case(kernel.mmd_squared, (x > 0, y > 0), paired=False)
    for measure in (kernel.quadratic_entropy, kernel.select_bandwidth):
        yield Case(measure, (X,))
    for measure in (matrix.entropy, matrix.gram, matrix.spectrum, matrix.correntropy_matrix):
        yield Case(measure, (X,))
    yield Case(matrix.entropy, (X, Z), given=True)
    for measure in (matrix.total_correlation, matrix.dual_total_correlation):
        yield Case(measure, (WIDE,))
    yield Case(matrix.conditional_divergence, (X, x, Y, y))
    for measure in ("frobenius", "logdet", "von_neumann"):
        yield Case(getattr(matrix, f"{measure}_divergence"), (P, Q), takes="arrays")
    yield Case(
        kernel.precomputed,
        (P,),
        around=lambda mark, gram: matrix.entropy(mark(gram)),
        takes="arrays",
    )
    for measure in (matrix.task_divergences, matrix.task_relatedness):
        yield Case(measure, (X, x, Y, y), around=lambda call, *xs: call([xs[:2], xs[2:]]))


@cache
def _model():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.Tanh(), torch.nn.Linear(3, 2))


def _forward(module, *data):
    return module(*data)


def _bottleneck(module, features):
    return module(features), module.penalty(features)


def _consolidate(ewc, inputs):
    ewc.consolidate(inputs)
    return ewc.penalty()


def _train(beta):
    return torch.nn.Sequential(nn.VariationalBottleneck(2, 2), torch.nn.Linear(2, 2))


def _tensors():
    case = partial(Case, takes="tensors")
    for bound in ("club", "donsker_varadhan", "infonce", "js", "js_objective", "l1out", "mine"):
        yield case(getattr(functional, bound), (SCORES,))
    for bound in (functional.nwj, functional.smile, functional.wdm):
        yield case(bound, (SCORES,))
    yield case(functional.f_divergence, (x, y), paired=False)
    yield case(functional.gaussian_kl, (X, Y))
    yield case(functional.corex_objective, (X, Y, Z))
    yield case(functional.minibatch_total_correlation, (X, Y, Z), {"dataset_size": 1000})
    yield case(functional.multitask_penalty, (Q, P))
    yield case(functional.residual_offset, (x, y))
    losses = [
        (functional.cauchy_schwarz_loss, nn.CauchySchwarzLoss, (X, CLASSES)),
        (functional.dmi_loss, nn.DMILoss, (X, CLASSES)),
        (functional.clustering_loss, nn.ClusteringLoss, (X, Y)),
        (functional.correntropy_loss, nn.CorrentropyLoss, (x, y)),
        (functional.error_entropy_loss, nn.ErrorEntropyLoss, (x, y)),
        (functional.independence_loss, nn.IndependenceLoss, (x, y, Z)),
        (functional.max_entropy_loss, nn.MaxEntropyLoss, (X,)),
    ]
    for function, module, data in losses:
        yield case(function, data)
        yield case(module, data, use=_forward)
    dims = {"x_dim": 2, "y_dim": 2}
    for bound in (nn.CLUB, nn.InfoNCE, nn.JS, nn.L1Out, nn.MINE, nn.NWJ, nn.SMILE, nn.WDM):
        yield case(bound, (X, Y), dims, use=lambda b, *xs: (b(*xs), b.critic_loss(*xs)))
    for critic in (nn.GaussianCritic, nn.JointCritic, nn.SeparableCritic):
        yield case(critic, (X, Y), dims, use=_forward, paired=False)
    yield case(nn.CategoricalCritic, (X, CLASSES), dims, use=_forward, paired=False)
    yield case(nn.FDivergence, (X, Y), {"dim": 2}, use=_forward, paired=False)
    yield case(nn.TotalCorrelation, (WIDE,), {"dims": [1, 2, 1]}, use=_forward)
    for name in ("MINE", "Matrix", "Nonlinear", "Variational"):
        sizes = {"in_features": 2, "out_features": 2}
        yield case(
            getattr(nn, f"{name}Bottleneck"),
            (X,),
            sizes,
            use=_bottleneck,
            takes="layers",
            tolerates=("no rows",),
        )
    sizes = {"feature_shape": (1, 2, 2), "code_features": 2, "embedding": 4}
    yield case(nn.DeepInfoMax, (WIDE.reshape(N, 1, 2, 2), X), sizes, use=_forward)
    yield case(nn.unit_importance, (WIDE, y))
    yield case(nn.unit_redundancy, (WIDE,))
    case = partial(Case, takes="layers")
    yield case(partial(nn.EWC, _model()), (X,), use=_consolidate)
    yield case(partial(nn.fisher_information, _model()), (X,))
    yield case(partial(nn.activations, _model(), "1"), (X,))
    yield case(partial(nn.layer_entropy, _model()), (X,))
    yield case(partial(nn.layer_similarity, _model(), None), (X,))
    attribution = partial(nn.bottleneck_attribution, _model(), "1")
    yield case(attribution, (X[:2], Y), {"steps": 2}, paired=False)
    yield case(partial(nn.layerwise_loss, [_model()]), (X, CLASSES))
    yield case(partial(nn.bottleneck_sweep, _train, [0.1]), (X, CLASSES))
    plane = partial(nn.InformationPlane, _model(), ["1"])
    yield case(plane, (X, CLASSES), use=lambda plane, *xs: plane.record(*xs)["label_info"])


def _trained():
    yield Case(nn.mutual_info, LONG, {"max_steps": 1}, ranked=True)
    yield Case(nn.total_correlation, LONG, {"max_steps": 1}, ranked=True)
    tiny = {"width": 2, "bounds": ("club",), "steps": 3, "points": 3, "rows": 200, "batch": 8}
    yield Case(nn.TraceSettings, options=tiny)
    settings = nn.TraceSettings(**tiny)
    generate = {"problems": 20, "settings": settings, "max_rows": 400}
    yield Case(nn.TraceCorpus.generate, options=generate, use=lambda corpus: corpus.traces)
    corpus = nn.TraceCorpus.generate(**generate)
    fit = partial(nn.TCCorrector.fit, corpus)
    yield Case(fit, options={"steps": 4}, use=lambda corrector: corrector.predict(corpus))
    yield Case(fit(steps=4).estimate, (np.column_stack(LONG),), {"runs": 2})
    generate = {"problems": 2, "max_width": 2, "max_rows": 500}
    yield Case(nn.TermCorpus.generate, options=generate, use=lambda corpus: corpus.traces)
    general = partial(nn.TCCorrector.pretrained().estimate, runs=2)
    yield Case(general, tuple(_grid(RNG.normal(size=(2, 500)).cumsum(axis=0))), ranked=True)


def _learners():
    case = partial(Case, takes="arrays")
    yield case(sklearn.mutual_info_regression, (X, y), {"random_state": 0}, ranked=True)
    yield case(sklearn.mutual_info_classif, (X, CLASSES), {"random_state": 0}, ranked=True)
    usable = partial(sklearn.usable_information, LinearRegression())
    yield case(usable, (X, y), {"cv": 2})
    selector, one = sklearn.MutualInfoSelector, {"n_features_to_select": 1}
    yield case(
        selector,
        (X, y),
        one,
        use=lambda s, *xs: s.fit(*xs).get_support(),
        ranked=True,
        tolerates=("NaN", "None in an entry"),
    )
    yield case(sklearn.CorEx, (WIDE,), {"n_components": 1}, use=sklearn.CorEx.fit_transform)
    yield case(sklearn.PRI, (X,), {"beta": 2.0}, use=sklearn.PRI.fit_transform)


def _datasets():
    def draw(task):
        return task.value, task.sample(20)

    yield Case(datasets.beyond_normal, use=lambda tasks: draw(tasks["normal"]))
    yield Case(datasets.gaussian_pair(1.0).sample, options={"n": 5})
    required = {
        datasets.gaussian: "entropy",
        datasets.gaussian_common_cause: "mutual_info",
        datasets.gaussian_equicorrelated: "total_correlation",
        datasets.gaussian_pair: "mutual_info",
        datasets.gaussian_shift: "divergence",
        datasets.gaussian_two_pairs: "total_correlation",
    }
    for make, option in required.items():
        yield Case(make, options={option: 1.0}, use=draw)
    for name in ("coupled_autoregression", "gaussian_classes", "noisy_labels", "rectified"):
        yield Case(getattr(datasets, name), use=draw)
    for make in (datasets.overlapping_classes, datasets.thresholded):
        yield Case(make, use=draw)


def _plots():
    case = partial(Case, takes="plots")
    yield case(plot.scores, (x[:4],))
    yield case(plot.trace, (x[:4],))
    yield case(plot.matrix, (P,))
    yield case(plot.relatedness, (P,))
    yield case(plot.layer_similarity, (P,))
    yield case(plot.layer_entropy, options={"tables": nn.layer_entropy(_model(), torch.eye(2))})
    yield case(partial(plot.relevant_points, sklearn.PRI(2.0).fit(X)), (X,))
    yield case(plot.factors, options={"corex": sklearn.CorEx(1).fit(WIDE)})
    yield case(plot.bottleneck_curve, options={"sweeps": ix.bottleneck_curve(JOINT, [0.1, 0.5])})
    plane = nn.InformationPlane(_model(), ["1"])
    plane.record(torch.tensor(X).float(), torch.tensor(CLASSES))
    yield case(plot.information_plane, options={"plane": plane})


def _networks():
    ranked = partial(Case, ranked=True)
    yield ranked(
        ix.search_subsets,
        (WIDE,),
        FEW,
        around=lambda search, a: [*search(a).redundant["o_information"]],
    )
    yield ranked(
        ix.infer_network,
        (X,),
        {"max_lag": 2},
        around=lambda infer, a: np.asarray(infer(a).adjacency),
    )
    yield ranked(ix.active_information_storage, (x,))
    yield Case(plot.network, options={"network": ix.infer_network(X)}, takes="plots")
    for measure in (ix.o_information, ix.dual_total_correlation, ix.interaction_information):
        yield ranked(measure, (x, y, WIDE[:, 0].copy()), {"method": "gaussian"})
    yield ranked(ix.partial_information, (x, y, WIDE[:, 0].copy()), {"method": "gaussian"})
    yield ranked(ix.partial_information, (x > 0, y > 0, WIDE[:, 0] > 0))
    yield Case(ix.prune_network, (SCORES + SCORES.T,), takes="plots")


GROUPS = (_population, _networks, _kernels, _tensors, _trained, _learners, _datasets, _plots)
CASES = [case for group in GROUPS for case in group()]
