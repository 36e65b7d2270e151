"""`infer_network`, on systems whose links are known by construction."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy.signal import lfilter

import infoxide as ix

infer = partial(ix.infer_network, level=0.01, method="gaussian")


def links_of(network):
    return set(zip(*(network.links[name] for name in ("source", "target", "lag")), strict=True))


def remembered(noise, memory):
    return lfilter([1], [1, -memory], noise, axis=0)


def later(values, lag):
    return np.roll(values, lag, axis=0)


def chain(rows=1500, seed=0):
    """0 drives 1 and 3, and 1 drives 2. All have memory, so every pair is dependent."""
    noise = np.random.default_rng(seed).normal(size=(4, rows))
    a = remembered(noise[0], 0.9)
    b = remembered(noise[1] + 0.3 * later(a, 2), 0.8)
    c = remembered(noise[2] + 0.2 * later(b, 1), 0.8)
    d = remembered(noise[3] + 0.3 * later(a, 4), 0.8)
    return np.column_stack([a, b, c, d])


CHAIN = {(0, 1, 2), (1, 2, 1), (0, 3, 4)}


@pytest.mark.parametrize("warp", [np.positive, lambda x: np.exp(x / 3), lambda x: x**3 * 1e-30])
def test_chains_and_common_drivers_make_no_links(warp):
    assert links_of(infer(warp(chain()))) == CHAIN


@pytest.mark.parametrize(
    "effect",
    [
        lambda x, noise: x**2 + 2 * noise,
        lambda x, noise: np.sin(4 * x) + noise,
        lambda x, noise: np.exp(x / 3) * noise,
        lambda x, noise: np.where(x > 0, np.sign(noise), noise) + later(noise, 99) / 5,
        lambda x, noise: x,
    ],
    ids=["even", "wavy", "scale", "shape", "copy"],
)
@pytest.mark.filterwarnings("ignore:.*determine others")
def test_each_kind_of_effect_is_found(effect):
    x, noise, other = np.random.default_rng(1).normal(size=(3, 1500))
    series = np.column_stack([x, effect(later(x, 3), noise), other])
    assert links_of(infer(series)) == {(0, 1, 3)}


def test_coupled_logistic_maps():
    series = np.random.default_rng(2).normal(0, 0.1, (3000, 3))
    for t in range(4, len(series)):
        inputs = [0, series[t - 2, 0], (series[t - 4, 0] + series[t - 1, 1]) / 2]
        a = 0.5 * series[t - 1] + 0.4 * np.array(inputs)
        series[t] = (4 * a * (1 - a) + series[t]) % 1
    assert links_of(infer(series)) == {(0, 1, 2), (0, 2, 4), (1, 2, 1)}


def test_sources_that_tell_nothing_alone():
    random = np.random.default_rng(3)
    (a, b), flips = random.random((2, 1000)) < 0.5, random.random((2, 1000)) < 0.1
    xor = later(a, 1) ^ later(b, 2) ^ flips[0]
    toggle = np.cumsum(later(xor, 1) ^ flips[1]) % 2 == 1  # the XOR of its source and its own past
    assert links_of(infer(np.column_stack([a, b, xor, toggle]))) == {
        (0, 2, 1),
        (1, 2, 2),
        (2, 3, 1),
    }


@pytest.mark.parametrize("freedom", [3, 100])
def test_a_precise_sibling_does_not_hide_the_shared_sources(freedom):
    a, b, first, second = np.random.default_rng(4).standard_t(freedom, (4, 2000))
    series = np.column_stack([a, b, later(a + b, 1) + first / 10, later(a + b, 2) + second / 10])
    assert links_of(infer(series)) == {(0, 2, 1), (1, 2, 1), (0, 3, 2), (1, 3, 2)}


NO_LINKS = {
    "strong memory": lambda noise: remembered(noise[0], 0.98),
    "memory under noise": lambda noise: remembered(noise[0], 0.98) + 4 * noise[1],
    "volatility": lambda noise: np.exp(remembered(noise[0], 0.97) / 5) * noise[1],
    "rare events": lambda noise: noise[0] > 2,
    "sticky classes": lambda noise: ix.labels(np.cumsum(noise[0] > 1.5, axis=0) % 3),
}


@pytest.mark.filterwarnings("ignore:.*not look stationary")
@pytest.mark.parametrize("kind", NO_LINKS)
@pytest.mark.parametrize("sets", [3, pytest.param(30, marks=pytest.mark.slow)])
def test_false_links_keep_to_the_level(kind, sets):
    noise = np.random.default_rng(5).normal(size=(sets, 2, 1000, 12))
    hit = [infer(NO_LINKS[kind](each), level=0.1).adjacency.any(axis=0) for each in noise]
    assert np.mean(hit) <= 0.1 + 2.5 * np.sqrt(0.09 / np.size(hit))


def test_the_value_is_the_transfer_entropy():
    task = ix.datasets.coupled_autoregression(0.8)
    [link] = ix.infer_network(np.column_stack(task.sample(3000)), level=0.001, base=2).links
    assert link["value"] == pytest.approx(task.value / np.log(2), abs=0.05)
    assert link["pvalue"] < 1e-20


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_with_categories_and_gaps(library):
    series, random = chain(3000), np.random.default_rng(6)
    weather = np.array(["sun", "rain", "fog"])[random.integers(3, size=3000)]
    series[:, 2] += 3 * (later(weather, 3) == "rain")
    series[random.random(series.shape) < 0.03] = np.nan
    frame = library.DataFrame(
        {
            "a": series[:, 0],
            "$b$": series[:, 1],
            "sky": weather,
            "wet": random.normal(size=3000) + (later(weather, 3) == "fog"),
        }
    )
    with pytest.raises(ValueError, match="nan_policy"):
        infer(frame)
    network = infer(frame, nan_policy="omit")
    assert isinstance(network.links, library.DataFrame)
    assert set(network.to_networkx().edges) == {("a", "$b$", 2), ("sky", "wet", 3)}
    assert np.argwhere(network.adjacency.to_numpy()).tolist() == [[0, 1], [2, 3]]
    ax = ix.plot.network(network, ax=Figure().add_subplot())
    assert [text.get_text() for text in ax.texts] == ["a", "$b$", "sky", "wet", "2", "3"]


def test_a_response_that_all_trials_share_is_no_link():
    random = np.random.default_rng(7)
    data, response = random.normal(size=(40, 60, 3)), 2 * random.normal(size=60)
    data[..., 0] += response
    data[..., 1] += later(response, 2)
    data[:, 3:, 2] += 0.4 * data[:, :-3, 1]
    assert links_of(infer(ix.trials(data))) == {(1, 2, 3)}


def test_a_baseline_of_each_trial_is_no_link():
    random = np.random.default_rng(11)
    data = random.normal(size=(12, 100, 3)) + 2 * random.normal(size=(12, 1, 1))
    data[:, 3:, 2] += 0.4 * data[:, :-3, 1]
    assert links_of(infer(ix.trials(data[:, 3:]))) == {(1, 2, 3)}


def test_lags_stay_within_groups_however_the_rows_are_mixed():
    data = np.stack([chain(300, seed) for seed in range(5)])
    mixed = infer(
        data.transpose(1, 0, 2).reshape(-1, 4), groups=np.tile(range(5), 300), method="knn"
    )
    assert links_of(mixed) == links_of(infer(ix.trials(data))) == CHAIN


def test_a_given_driver_makes_no_link():
    series = chain()
    assert infer(series[:, 1:]).adjacency[0, 2]
    assert links_of(infer(series[:, 1:], given=series[:, 0])) == {(0, 1, 1)}


def test_threads_and_executors_give_the_same_bits():
    series, found = chain(600), []
    try:
        for threads in (1, 3):
            ix.set_num_threads(threads)
            found.append(infer(series).links.tolist())
    finally:
        ix.set_num_threads(None)
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        assert infer(series, executor=executor).links.tolist() == found[0] == found[1] != []


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (lambda noise: 0 * noise, "is constant"),
        (np.cumsum, "does not look stationary"),
        (
            lambda noise: noise + np.linspace(0, 4, len(noise)),
            "does not look stationary: its level",
        ),
        (
            lambda noise: noise * np.geomspace(1, 30, len(noise)),
            "does not look stationary: its scale",
        ),
        (lambda noise: np.where(np.arange(len(noise)) % 2, noise, np.nan), "has only 0 values"),
    ],
)
def test_a_doubtful_series_is_named(values, message):
    frame = pd.DataFrame(chain()).assign(odd=values(np.random.default_rng(8).normal(size=1500)))
    with pytest.warns(ix.EstimateWarning, match=f"'odd'. {message}"):
        assert links_of(infer(frame, nan_policy="omit")) == CHAIN


def test_the_axes_of_an_array_are_checked():
    with pytest.raises(ValueError, match=r"pass ix\.trials\(series\)"):
        infer(np.zeros((200, 20, 3)))
    with pytest.raises(ValueError, match="transpose"):
        infer(chain().T)


def test_too_few_rows_are_refused():
    with pytest.raises(ValueError, match="max_lag=20 leaves 25 of the 45 rows"):
        infer(chain(45), max_lag=20)


def test_an_automatic_history_removes_a_false_reverse_flow():
    noise = np.random.default_rng(9).normal(size=(2, 4000))
    cause = lfilter([1], [1, 0, 0, 0, 0, 0, -0.8], noise[0])
    effect = later(cause, 5) + noise[1] / 2
    reverse = partial(ix.transfer_entropy, effect, cause, method="gaussian")
    assert reverse(history=1) > 0.3
    assert reverse(history="auto") == pytest.approx(0, abs=0.005)
    assert infer(np.column_stack([cause, effect])).history[0] == (1, 6)


def test_the_storage_of_an_autoregression():
    x = lfilter([1], [1, -0.5, 0.4], np.random.default_rng(10).normal(size=5000))
    variance = (1 + 0.4) / (1 - 0.4) / ((1 + 0.4) ** 2 - 0.5**2)
    storage = partial(ix.active_information_storage, x, method="gaussian")
    assert storage() == pytest.approx(np.log(variance) / 2, abs=0.02)
    assert storage(history=1) == pytest.approx(-np.log(1 - (0.5 / 1.4) ** 2) / 2, abs=0.02)
    found = ix.estimate(ix.active_information_storage, np.tile([*"aabb"], 100), base=2)
    assert found.value == pytest.approx(1, abs=0.02)


def test_weights_choose_the_steps_whose_links_count():
    series = np.random.default_rng(0).normal(size=(3_000, 3))
    is_odd = np.arange(3_000) % 2 == 1
    series[1:, 2] += np.where(is_odd[1:], series[:-1, 0], series[:-1, 1])
    for source, weights in enumerate((is_odd, ~is_odd)):
        [link] = ix.infer_network(series, level=0.01, weights=weights, theiler=0).links
        assert (link["source"], link["target"], link["lag"]) == (source, 2, 1)
        assert link["value"] == pytest.approx(np.log(2) / 2, abs=0.07)
    with pytest.raises(ValueError, match="too uneven"):
        ix.infer_network(series, weights=np.r_[1e6, np.ones(2_999)])


@pytest.mark.parametrize("combine", [np.maximum, np.multiply, lambda a, b: np.tanh(2 * a + 2 * b)])
def test_a_nearly_noiseless_sibling_is_told_from_a_source(combine):
    a, b, first, second = np.random.default_rng(6).standard_t(5, (4, 1500))
    elder = later(combine(a, b), 1) + first / 100
    for younger, sources in [
        (later(combine(a, b), 2), {(0, 3, 2), (1, 3, 2)}),
        (later(elder, 1), {(2, 3, 1)}),
    ]:
        series = np.column_stack([a, b, elder, younger + second / 100])
        assert links_of(infer(series)) == {(0, 2, 1), (1, 2, 1)} | sources
