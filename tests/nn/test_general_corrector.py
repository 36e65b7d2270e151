"""The general corrector: its critics, its corpus, and the shipped weights."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_digits

import infoxide as ix
from infoxide.nn import TCCorrector, TermCorpus, TraceCorpus
from infoxide.nn.corrector import gaussian_family
from infoxide.nn.corrector.__main__ import main
from infoxide.nn.corrector._families import spacing_entropy
from infoxide.nn.corrector._terms import corpus as corpus_module
from infoxide.nn.corrector._terms import critics, families
from infoxide.nn.corrector._terms.critics import _Regression, term_traces

HERE = Path(__file__).parent
SHIPPED = TCCorrector.pretrained()
estimate = partial(SHIPPED.estimate, runs=2)
generate = partial(TermCorpus.generate, max_width=3, max_rows=600)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_critics_give_the_traces_that_the_shipped_weights_were_trained_on():
    """The file holds the shipped corpus's first problems. If this fails, rebuild the weights."""
    stored = TermCorpus.load(HERE / "shipped_corpus_start.safetensors")
    again = TermCorpus.generate(len(stored))
    np.testing.assert_allclose(again.tc, stored.tc, atol=1e-6)
    np.testing.assert_allclose(again.traces, stored.traces, atol=5e-3)


@pytest.mark.parametrize(("n", "noise"), [(500, 1), (801, 0.05), (2000, 0.3)])
def test_the_traces_do_not_depend_on_a_processors_round_off(n, noise, rng, monkeypatch):
    sample = rng.normal(size=(n, 1)) + noise * rng.normal(size=(n, 4))
    expected = [*term_traces(sample, np.random.default_rng(0))]
    basis = critics._rank_basis(n)
    perturbed = basis * rng.normal(1, 1e-15, basis.shape)
    monkeypatch.setattr(critics, "_rank_basis", lambda _: perturbed)
    found = [*term_traces(sample, np.random.default_rng(0))]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_held_out_errors_are_those_of_a_fit_without_the_row(rng):
    x, targets = rng.normal(size=(5, 30)), rng.normal(size=(2, 30))
    regression = _Regression(np.linalg.qr(x[:2].T).Q.T, targets)
    regression.add(np.vstack([x[2:], x[0] - x[3]]))
    weights = np.linalg.lstsq(x[:, 1:].T, targets[:, 1:].T, rcond=None)[0]
    np.testing.assert_allclose(regression.errors()[:, 0], targets[:, 0] - x[:, 0] @ weights)


def test_no_bound_finds_dependence_among_independent_columns(rng):
    bounds = np.array([*term_traces(rng.normal(size=(1000, 21)), rng)])[:, :17]
    assert abs(bounds[:, 0].mean()) < 0.003
    assert bounds.mean(0).max() < 0.02


@pytest.mark.parametrize("law", [stats.norm(), stats.expon(), stats.uniform(0, 3)])
def test_spacings_give_the_entropy(law, rng):
    assert spacing_entropy(law.rvs(20_000, rng)) == pytest.approx(law.entropy(), abs=0.02)


@pytest.mark.parametrize("family", [families._student, families._mixture, families._structural])
def test_a_family_has_the_total_correlation_that_it_states(family, rng):
    problems = [family(10_000, 2, rng) for _ in range(8)]
    errors = [ix.total_correlation(x, method="knn") - tc for x, tc in problems if tc < 2.5]
    assert len(errors) > 3
    assert np.abs(errors).max() < 0.06


@pytest.mark.parametrize(("width", "tc"), [(2, 3), (4, 15), (10, 12), (20, 15), (32, 1)])
def test_gaussians_of_any_width(width, tc, rng):
    found = estimate(gaussian_family(tc, 1500, width, rng))
    assert found.value == pytest.approx(tc, abs=0.1 + 0.02 * tc)  # mostly sampling error
    assert abs(found.value - tc) < 3 * found.stderr < 1.5


def test_vectors_count_only_the_dependence_between_them(rng):
    x = gaussian_family(5, 2000, 9, rng)
    parts, covariance = [slice(3), slice(3, 4), slice(4, 9)], np.cov(x.T)

    def entropy(at):
        return np.linalg.slogdet(covariance[at, at])[1] / 2

    found = estimate(*(x[:, at] for at in parts))
    assert found.value == pytest.approx(sum(map(entropy, parts)) - entropy(slice(9)), abs=0.15)
    assert list(found.terms) == [((2,), (0,)), ((2, 0), (1,))]
    others = [0, 1, 2, 4, 5, 6, 7, 8]
    rest = np.linalg.slogdet(covariance[np.ix_(others, others)])[1] / 2
    last = rest + entropy(parts[1]) - entropy(slice(9))
    assert found.terms[(2, 0), (1,)] == pytest.approx(last, abs=0.05)


def test_a_vector_that_lies_on_a_curve():
    task = ix.datasets.beyond_normal()["normal-swiss-roll"]
    assert estimate(*task.sample(1000)[::-1]).value == pytest.approx(task.value, abs=0.1)


def test_redundant_columns_of_a_vector_add_nothing():
    x, y = ix.datasets.gaussian_pair(1.0, dim=2).sample(1000)
    padded = np.column_stack([y, y.sum(1), np.exp(y[:, 0])])
    assert estimate(x, padded).value == estimate(x, y).value


def test_two_halves_of_real_images_are_independent_once_shuffled(rng):
    pixels = load_digits().data
    pixels = pixels + rng.random(pixels.shape)
    top, bottom = pixels[:, 10:14], pixels[:, 50:54]
    found = estimate(top, rng.permutation(bottom))
    assert abs(found.value) < min(found.stderr, 0.2)


def test_families_outside_its_corpus(rng):
    shares = rng.dirichlet(np.ones(5), 2000)[:, :4]
    a, b = rng.random((2, 2000, 2))
    for x, truth in [
        (shares, 4 * stats.beta(1, 4).entropy() + np.log(24)),
        (np.c_[a, (abs(2 * a - 1) + b / 4) % 1], 2 * np.log(4)),
    ]:
        copula = ix.total_correlation(x, method="gaussian")
        assert abs(estimate(x).value - truth) < abs(copula - truth) / 3


def test_marginals_containers_and_units(rng):
    x = gaussian_family(2, 800, 3, rng)
    found = estimate(x)
    assert estimate(pd.DataFrame(1e6 * x**3)).value == found.value == estimate(*x.T).value
    assert estimate(x, base=2).value == pytest.approx(found.value / np.log(2))
    assert estimate(np.vstack([x, [np.nan] * 3]), nan_policy="omit").value == found.value


def test_ties_in_sorted_rows_are_no_dependence(rng):
    x = rng.integers(15, size=(1000, 2)).astype(float)
    assert abs(estimate(x[x[:, 0].argsort()]).value) < 0.05


@pytest.mark.parametrize("third", [lambda x: x.sum(1), lambda x: np.exp(x[:, 0])])
def test_an_exact_relation_is_saturated(third, rng):
    x = rng.normal(size=(1000, 2))
    with pytest.warns(ix.EstimateWarning, match="saturated"):
        assert estimate(np.c_[x, third(x)]).value > 4


def test_dependence_that_the_critics_miss_is_flagged(rng):
    x = rng.random((5000, 5))
    x[:, 4] = (x[:, :4].sum(1) + x[:, 4] / 4) % 1
    with pytest.warns(ix.EstimateWarning, match="outside"):
        assert estimate(x).extrapolated


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((499, 2), "needs 500"),
        ((600, 200), "needs 1,000"),
        ((20, 257), "256"),
        ((600, 1), "one col"),
    ],
)
def test_sizes_that_it_cannot_take(shape, message, rng):
    with pytest.raises(ValueError, match=message):
        estimate(rng.normal(size=shape))


def test_shards_executors_and_resuming_change_nothing(tmp_path, monkeypatch):
    whole = generate(4)
    with ThreadPoolExecutor(2) as executor:
        generate(4, shard_size=3, executor=executor, cache=tmp_path)
    monkeypatch.delattr(corpus_module, "term_traces")
    np.testing.assert_array_equal(generate(4, shard_size=3, cache=tmp_path).traces, whole.traces)
    np.testing.assert_array_equal(whole[[3, 1]].raw("linear"), whole.raw("linear")[[3, 1]])


def test_the_rebuild_command_gives_a_corrector_that_beats_the_copula(tmp_path, monkeypatch):
    corpus = generate(100)
    monkeypatch.setattr("infoxide.nn.corrector.__main__.processes", ThreadPoolExecutor)
    monkeypatch.setattr("infoxide.nn.corrector.__main__.GENERAL_STEPS", 150)
    monkeypatch.setattr(TermCorpus, "generate", lambda *args, **options: corpus[::2])
    monkeypatch.setattr("sys.argv", [""])
    monkeypatch.chdir(tmp_path)
    main()
    test, corrector = corpus[1::2], TCCorrector.load("general.safetensors")
    error, copula = (
        abs(v - test.tc) for v in (corrector.predict(test), test.raw("Gaussian copula"))
    )
    assert error.mean() < copula.mean() / 2


def test_the_two_kinds_do_not_mix():
    curves = TraceCorpus.load(HERE / "format_1/corpus.safetensors")
    with pytest.raises(TypeError, match=r'pretrained\("paper"\)'):
        SHIPPED.predict(curves)
    with pytest.raises(ValueError, match="need a TraceCorpus"):
        TCCorrector.fit(generate(1)[[0] * 20], loss="mse")
    with pytest.raises(ValueError, match="4 scalars"):
        TCCorrector.pretrained("paper").estimate(*ix.datasets.gaussian_pair(1, dim=2).sample(2000))
