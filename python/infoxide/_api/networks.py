"""The directed network behind some time series."""

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .._auto.methods import read_method
from .._estimators import Method
from .._estimators.batch import Batch, report_all
from .._inputs import (
    NanPolicy,
    Options,
    Sample,
    Seed,
    Series,
    Variable,
    check_count,
    check_range,
    complete_rows,
    read_options,
    read_series,
    refuse_ids,
)
from .._utils.blas import one_blas_thread
from .._utils.executors import Executor, check_executor
from .._utils.extras import needs_extra
from .._utils.warnings import warn
from .labelled import label_matrix, label_table, names_of

if TYPE_CHECKING:
    from .._networks.inference import Inference

#: No test can pass a corrected level with fewer rows than this.
_FEWEST_ROWS = 30
_FIELDS = ("source", "target", "lag", "value", "pvalue")


@dataclass(frozen=True, eq=False)
class Network:
    """What `infer_network` found.

    Attributes
    ----------
    names : list
        The name of each series, or its position.
    adjacency : ndarray or DataFrame
        ``adjacency[source, target]`` says whether there is a link at any lag. The diagonal is
        False.
    links : structured ndarray or DataFrame
        One row for each link and lag, with the fields ``source``, ``target``, ``lag``, ``value``
        and ``pvalue``. The value is the transfer entropy given the target's other predictors. The
        p-value is adjusted for all the sources and lags that were tested for the target.
    history : dict
        For each name, the lags of its own past that it was conditioned on.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> series = np.random.default_rng(0).normal(size=(500, 2))
    >>> series[1:, 1] += series[:-1, 0]
    >>> ix.infer_network(series, level=0.01, method="knn").adjacency.tolist()
    [[False, True], [False, False]]
    """

    names: list[Any]
    adjacency: Any = field(repr=False)
    links: Any
    history: dict[Any, tuple[int, ...]] = field(repr=False)

    def to_networkx(self) -> Any:
        """Return a ``networkx.MultiDiGraph``, with an edge for each link, whose key is its lag."""
        with needs_extra("networkx", "Network.to_networkx"):
            import networkx

        graph = networkx.MultiDiGraph()
        graph.add_nodes_from(self.names)
        for source, target, lag, value, pvalue in link_rows(self):
            graph.add_edge(source, target, lag, lag=lag, value=value, pvalue=pvalue)
        return graph


def link_rows(network: Network) -> list[tuple[Any, ...]]:
    """Each link's fields, as Python values."""
    return list(zip(*(np.asarray(network.links[name]).tolist() for name in _FIELDS), strict=True))


def infer_network(
    series: Any,
    *,
    max_lag: int = 5,
    level: float = 0.05,
    given: Any = None,
    method: str | Method = "auto",
    groups: Any = None,
    weights: Any = None,
    theiler: int | None = None,
    base: float | None = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
    executor: Executor = None,
) -> Network:
    r"""Find which series drive which, and at what lags, by multivariate transfer entropy.

    There is a link from $X$ to $Y$ at lag $\ell$ if

    $$I(X_{t - \ell}; Y_t \mid Z_t) > 0,$$

    where $Z_t$ holds the other predictors of $Y_t$: its own past, and its other sources. So a
    common driver or a chain makes no link. Predictors are added one at a time, and dropped again if
    later ones explain them. The test sees linear and curved effects, effects on the scale or shape
    of the noise, and interactions.

    A link is causal only if every common driver was recorded, and nothing acts within one step.

    Parameters
    ----------
    series : array_like, DataFrame, tensor or `trials`
        One continuous or categorical series in each column, at equal steps along the first axis.
    max_lag : int
        The longest lag of a link, in rows. A target's own past is searched further back.
    level : float
        The chance that a target gets any false link.
    given : array_like, Series, DataFrame or tensor, optional
        Outside influences, such as a stimulus or the season. Each target is conditioned on those
        that predict it, at lags 0 to `max_lag`.
    method : str or method object
        The estimator of each link's value, as in `transfer_entropy`. The links do not depend on
        it. ``"auto"`` takes most of the call's time, and ``"knn"`` is far quicker.
    weights : array_like, optional
        One for each step or trial. The tests keep each step of a target with a chance in proportion
        to its weight. A step of weight 0 still serves as the past of later ones.
    theiler : int, optional
        For the values. The tests allow for memory without it.
    groups, base, nan_policy, rng, executor
        As in `lagged_mutual_info`. With ``"omit"``, a target loses only the rows where it or one
        of its predictors is missing.

    Returns
    -------
    Network

    Warns
    -----
    EstimateWarning
        For a series that is constant, and so gets no links, or that is not stationary.

    References
    ----------
    Novelli et al. (2019). Large-scale directed network inference with multivariate transfer entropy
    and hierarchical statistical testing.

    Examples
    --------
    Series 0 drives series 1, which drives series 2 with no correlation.

    >>> import numpy as np, infoxide as ix
    >>> series = np.random.default_rng(0).normal(size=(2_000, 3))
    >>> series[2:, 1] += series[:-2, 0]
    >>> series[1:, 2] += np.abs(series[:-1, 1])
    >>> ix.infer_network(series, level=0.01).links[["source", "target", "lag"]].tolist()
    [(0, 1, 2), (1, 2, 1)]
    """
    from .._networks.inference import Inference

    options = read_options(base=base, nan_policy=nan_policy, rng=rng)
    max_lag, level = check_count("max_lag", max_lag), check_range("level", level, above=0, below=1)
    check_executor(executor)
    data = read_series({"series": series, "given": given}, groups, weights, theiler, apart="series")
    estimator = read_method(method, "mutual_info", 1, data.structure)
    _check_series(data, max_lag, options.omit_missing)
    inference = Inference(data, max_lag, level, _skipped(data.structure.weights, options))
    with one_blas_thread():
        warn(_doubts(inference))
        terms = inference.run(executor)
    links = sorted(
        (term.column, target, term.lag, term.pvalue)
        for target, chosen in enumerate(terms)
        for term in chosen
        if term.pvalue is not None
    )
    pose = partial(_transfer, data, inference.columns, terms)
    batch = Batch(pose, links, len(links), len(inference.columns[0]))
    values: Any = report_all(batch.estimate(estimator, options, executor), options) if links else []
    return _network(series, terms, links, values)


def _check_series(series: Series, max_lag: int, omit_missing: bool) -> None:
    nodes, given = series.variables
    if len(nodes) < 2:
        raise ValueError("series has one column; a network needs one for each of several series")
    if not omit_missing:
        complete_rows(series.variables, omit=False)
    refuse_ids(nodes + given)
    if (rows := np.maximum(series.lengths - min(max_lag, series.longest), 0).sum()) < _FEWEST_ROWS:
        raise ValueError(
            f"max_lag={max_lag} leaves {rows} of the {len(nodes[0]):,} rows of series, and a test "
            f"needs {_FEWEST_ROWS}; shorten max_lag, or pass longer series"
        )


def _skipped(weights: Any, options: Options) -> Any:
    """The rows that rejection sampling drops, so that the rest have the weighted distribution."""
    if weights is None:
        return None
    kept = options.generator("thinning").random(len(weights)) * weights.max() < weights
    if kept.sum() < _FEWEST_ROWS:
        raise ValueError(
            f"the weights are too uneven for a test, which would keep only {kept.sum()} rows; clip "
            "the largest"
        )
    return ~kept


def _doubts(inference: "Inference") -> list[str]:
    from .._networks.stationarity import drift

    found = []
    for column, channel in zip(inference.series.variables[0], inference.channels, strict=False):
        if channel is None:
            how = ", apart from its means by time and by trial" * bool(inference.timeline.factors)
            found.append(f"{column.name} is constant or missing{how}, so it has no links")
        elif (rows := (channel.present[1:] & channel.present[:-1]).sum()) < _FEWEST_ROWS:
            found.append(
                f"{column.name} has only {rows} values that follow another, too few to show its "
                "sources; resample all series to its rate, or drop it"
            )
        elif reason := drift(channel):
            found.append(
                f"{column.name} does not look stationary: {reason}. Its links may be missed or "
                "false; take its differences, detrend it, or use a shorter stretch"
            )
    return found


def _transfer(series: Series, columns: Variable, terms: list[Any], link: tuple[Any, ...]) -> Sample:
    source, target, lag, _ = link
    known = [(columns[t.column], t.lag) for t in terms[target] if t[:2] != (source, lag)]
    return series.lagged_given(((columns[source],), [lag]), ((columns[target],), [0]), given=known)


def _network(series: Any, terms: list[Any], links: list[tuple[Any, ...]], values: Any) -> Network:
    names = names_of(series, len(terms))
    table = np.array(links, float).reshape(-1, 4).T
    sources, targets, lags = table[:3].astype(np.intp)
    adjacency = np.zeros((len(names), len(names)), bool)
    adjacency[sources, targets] = True
    held = np.arange(len(names)) if names == [*range(len(names))] else np.fromiter(names, object)
    fields = held[sources], held[targets], lags, np.array(values, float), table[3]
    history = {
        names[target]: tuple(sorted(term.lag for term in chosen if term.column == target))
        for target, chosen in enumerate(terms)
    }
    table = label_table(dict(zip(_FIELDS, fields, strict=True)), series)
    return Network(names, label_matrix(adjacency, series), table, history)
