"""Counts, words and censored columns: right without training, and nothing hidden in them missed."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import infoxide as ix
from infoxide._estimators.common.regression import regress
from infoxide._estimators.common.regression_terms import Terms
from infoxide._inputs import Column, Kind

N, RHO, STRONG = 2000, 0.7, 0.9
X, NOISE = np.random.default_rng(3).normal(size=(2, N, 3))
Y = RHO * X + (1 - RHO**2) ** 0.5 * NOISE
CLASSES = np.random.default_rng(4).integers(5, size=(N, 3))


def frame(*columns):
    return pd.DataFrame(dict(enumerate(columns)))


def counts(values):
    return np.floor(np.exp(values))


def cells(edges):
    """The chance of each pair of intervals, for a normal pair."""
    grid = np.linspace(-7, 7, 2801)[:, None]
    below = special.ndtr((np.r_[-np.inf, edges, np.inf] - RHO**0.5 * grid) / (1 - RHO) ** 0.5)
    return (np.diff(below) * stats.norm.pdf(grid)).T @ np.diff(below) * (grid[1] - grid[0])


#: Each form, and the edges of the intervals that it cannot tell apart.
FORMS = {
    "censored": (lambda v: np.maximum(v, 0), np.linspace(0, 5, 200)),
    "counts": (counts, np.log(np.arange(1, 200))),
    "integer counts": (lambda v: counts(v).astype(int), np.log(np.arange(1, 200))),
    "integers": (lambda v: np.floor(10 * v).astype(int), np.arange(-50, 50) / 10),
    "words": (lambda v: np.digitize(v, [-1, 0, 1]).astype(str), [-1, 0, 1]),
}


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.delattr(ix._native, "train_critics")
    monkeypatch.delattr("infoxide._estimators.common.network.Network.train")


@pytest.mark.usefixtures("no_training")
@pytest.mark.parametrize("form", FORMS)
def test_coarsened_normal_pairs_need_no_training(form):
    coarsen, edges = FORMS[form]
    table = cells(edges)
    truth = 2 * (2 * stats.entropy(table.sum(axis=0)) - stats.entropy(table.ravel()))
    truth -= np.log(1 - RHO**2) / 2
    x, y = (frame(each[:, 0], *coarsen(each[:, 1:]).T) for each in (X, Y))
    found = ix.estimate(ix.mutual_info, x, y)
    assert found.value == pytest.approx(truth, abs=0.05)
    assert ix.mutual_info(x, y, method=found.method) == found.value


def one_factor(rows, columns, seed=0):
    normal = np.random.default_rng(seed).normal(size=(rows, 1 + columns))
    return STRONG**0.5 * normal[:, :1] + (1 - STRONG) ** 0.5 * normal[:, 1:]


def as_counts(latent):
    values = counts(latent)
    return values, np.where(values > 0, np.log(values.clip(1)), -np.inf), np.log(values + 1)


def as_censored(latent):
    return latent.clip(0), np.where(latent > 0, latent, -np.inf), latent.clip(0)


def as_ratings(latent):
    edges = np.array([-np.inf, -1.5, -0.5, 0.5, 1.5, np.inf])
    values = np.digitize(latent, edges)
    return values, edges[values - 1], edges[values]


def sample_entropy(low, high):
    """Minus the mean log of the true density, for rows of intervals or exact values."""
    grid = np.linspace(-5, 5, 101)
    a, b = ((each[..., None] - STRONG**0.5 * grid) / (1 - STRONG) ** 0.5 for each in (low, high))
    exact = stats.norm.pdf(a) / (1 - STRONG) ** 0.5
    each = np.where(a == b, exact, special.ndtr(b) - special.ndtr(a))
    return -np.log(each.prod(axis=1) @ stats.norm.pdf(grid) / 10).mean()


@pytest.mark.usefixtures("no_training")
@pytest.mark.parametrize("form", [as_counts, as_censored, as_ratings])
class TestStrongDependenceNeedsNoTraining:
    @pytest.mark.parametrize("rows", [300, 2000])
    def test_mutual_info(self, form, rows):
        values, *ends = form(one_factor(rows, 6))
        x, y, both = (sample_entropy(*(e[:, at] for e in ends)) for at in np.s_[:3, 3:, :])
        found = ix.estimate(ix.mutual_info, values[:, :3], values[:, 3:])
        assert found.value == pytest.approx(x + y - both, abs=0.7 / rows**0.5)
        assert ix.mutual_info(values[:, :3], values[:, 3:], method=found.method) == found.value

    def test_entropy(self, form):
        values, *ends = form(one_factor(2000, 4))
        assert ix.entropy(values) == pytest.approx(sample_entropy(*ends), abs=0.07)

    def test_o_information(self, form):
        values, *ends = form(one_factor(2000, 4))
        own = sum(sample_entropy(*(e[:, [at]] for e in ends)) for at in range(4))
        rest = sum(sample_entropy(*(np.delete(e, at, 1) for e in ends)) for at in range(4))
        truth = 2 * sample_entropy(*ends) + own - rest
        assert ix.o_information(values) == pytest.approx(truth, abs=0.03)


def test_the_model_includes_logistic_regression():
    chances = special.expit(2 * X[:, 0] - X[:, 1])
    y = np.random.default_rng(0).random(N) < chances
    truth = np.log(2) - np.mean(special.entr(chances) + special.entr(1 - chances))
    assert ix.mutual_info(X, y, method="log-bilinear") == pytest.approx(truth, abs=0.025)


WORDS = frame(X[:, 0], *CLASSES[:, :2].astype(str).T)
IDS = np.random.default_rng(5).integers(60, size=N)
HIDDEN = {
    "xor of counts": (counts(X), counts(np.sign(X[:, 1] * X[:, 2]) * abs(NOISE[:, 1]))),
    "parity of a count": (counts(X + 2), counts(X[:, 1] + 2) % 2 + NOISE[:, 1] / 2),
    "variance by count": (counts(X), NOISE[:, 1] * np.exp(X[:, 1] / 1.5)),
    "variance by word": (WORDS, NOISE[:, 1] * (1 + 2 * (CLASSES[:, 0] % 2))),
    "sum of words": (WORDS, (CLASSES[:, :2].sum(axis=1) % 5).astype(str)),
    "slope by id": (frame(X[:, 0], X[:, 1], IDS), (-1) ** IDS * X[:, 1] + NOISE[:, 1]),
}


@pytest.mark.parametrize("case", HIDDEN)
def test_dependence_hidden_behind_a_linear_one_is_found(case):
    x, hidden = HIDDEN[case]
    y = frame(Y[:, 0], hidden)
    assert ix.mutual_info(x, y) > ix.mutual_info(x, Y[:, 0]) + 0.1


@pytest.mark.parametrize("form", [np.positive, lambda values: counts(values + 1)])
def test_an_interaction_is_found_in_few_rows(form):
    for seed in range(4):
        x, y = np.random.default_rng(seed).normal(size=(2, 150, 2))
        y[:, 0] = np.sign(x[:, 0] * x[:, 1]) * abs(y[:, 0])
        assert ix.mutual_info(form(x), form(y)) > 0.15


def test_the_parity_of_a_sum_of_counts_is_found():
    random = np.random.default_rng(0)
    x = random.poisson(3, (1000, 4))
    parity = (x[:, 0] + x[:, 1] + (random.random(1000) < 0.1)) % 2
    truth = np.log(2) - stats.entropy([0.1, 0.9])
    assert ix.mutual_info(x, np.c_[parity, NOISE[:1000, 0]]) == pytest.approx(truth, abs=0.1)


@pytest.mark.usefixtures("no_training")
def test_integer_codes_are_told_from_amounts():
    effects = np.random.default_rng(0).permutation(stats.norm.ppf((np.arange(60) + 0.5) / 60))
    target, truth = effects[IDS] + NOISE[:, 1], np.log(2) / 2
    found = ix.mutual_info(frame(X[:, 1], X[:, 2], IDS), target)
    assert found == pytest.approx(truth, abs=0.05)
    assert ix.mutual_info(IDS, target + X[:, 0], given=X[:, 0]) == pytest.approx(truth, abs=0.1)


def test_codes_that_depend_only_given_a_third_are_counted():
    x, z, noise = np.random.default_rng(0).integers(20, size=(3, 10_000))
    y = np.random.default_rng(1).permutation(20)[(x + z + noise % 5) % 20]
    assert ix.mutual_info(x, y, given=z) == pytest.approx(np.log(20 / 5), abs=0.09)


@pytest.mark.usefixtures("no_training")
@pytest.mark.parametrize("form", ["integer counts", "integers"])
def test_the_entropy_of_a_few_counts_needs_no_training(form):
    coarsen, edges = FORMS[form]
    table = coarsen(np.c_[X[:, :2], Y[:, :2]])
    assert ix.entropy(table) == pytest.approx(2 * stats.entropy(cells(edges).ravel()), abs=0.12)


@pytest.mark.usefixtures("no_training")
def test_the_entropy_of_numbers_beside_words_needs_no_training():
    table = frame(*(X + CLASSES[:, :1]).T, CLASSES[:, 0].astype(str))
    assert ix.entropy(table) == pytest.approx(np.log(5 * (2 * np.pi * np.e) ** 1.5), abs=0.07)


def test_a_checksum_adds_no_entropy():
    digits = np.random.default_rng(0).integers(12, size=(5000, 3))
    table = np.c_[digits, digits @ [1, 5, 7] % 12]
    assert ix.entropy(table) == pytest.approx(3 * np.log(12), abs=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_round_off_among_tied_conditions_predicts_nothing(seed):
    normal = np.random.default_rng(seed).normal(size=(6, 5000))
    z, noise = counts(normal[:2]), abs(normal[4:])
    targets = noise + np.outer([0.25, 0], z[0].clip(max=2))
    terms = Terms(tuple(Column("z", each, Kind.CONTINUOUS) for each in z))
    found = regress([targets - targets.mean(axis=1, keepdims=True)], terms, None)
    assert found.errors.var(axis=1) == pytest.approx(noise.var(axis=1), rel=0.015)
