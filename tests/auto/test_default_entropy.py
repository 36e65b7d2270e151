"""The default entropy, and its density models, against closed forms."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import infoxide as ix
from infoxide._estimators.common.special import digamma
from infoxide._estimators.density.margins import fit_margins
from infoxide._estimators.density.models import NAMES

N = 3000
NORMAL = math.log(2 * math.pi * math.e) / 2
approx = pytest.approx


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def rotated(rng, x):
    return x @ np.linalg.qr(rng.normal(size=(x.shape[1],) * 2))[0]


def ball(rng):
    z = rng.normal(size=(N, 6))
    x = z / np.linalg.norm(z, axis=1, keepdims=True) * rng.random((N, 1)) ** (1 / 6)
    return x, math.log(math.pi**3 / 6)


def banana(rng):
    z = rng.normal(size=(N, 6))
    return np.c_[0.3 * z[:, :3] + z[:, 3:] ** 2, z[:, 3:]], 6 * NORMAL + 3 * math.log(0.3)


SHAPES = {
    "normal": lambda r: (r.normal(size=(N, 6)).cumsum(axis=1), 6 * NORMAL),
    "elliptical": ball,
    "composition": lambda r: (r.dirichlet(np.ones(7), N)[:, :6], -math.lgamma(7)),
    "components": lambda r: (rotated(r, r.exponential(size=(N, 6))), 6),
    "mixture": lambda r: (
        r.normal(size=(N, 6)) + 9 * r.normal(size=(4, 6))[r.integers(4, size=N)],
        6 * NORMAL + math.log(4),
    ),
    "additive": banana,
}


@pytest.mark.parametrize("model", SHAPES)
def test_each_shape_gets_its_model_and_the_choice_can_be_pinned(model, rng):
    x, truth = SHAPES[model](rng)
    found = ix.estimate(ix.entropy, x)
    assert found.value == approx(truth, abs=0.17)
    assert (found.method, found.kind) == (ix.Density(model), "upper bound")
    assert found.confidence_interval(0.99)[1] > truth
    assert found.pointwise.mean() == approx(found.value)
    assert ix.entropy(x, method=found.method) == found.value


def test_a_funnel_and_a_product_are_straightened(rng):
    x = rng.normal(size=(N, 7))
    x[:, :3] *= np.exp(x[:, 6:])
    x[:, 3] = 0.5 * x[:, 3] + x[:, 4] * x[:, 5]
    assert ix.entropy(x) == approx(7 * NORMAL + math.log(0.5), abs=0.25)


def test_a_network_learns_what_no_closed_form_holds(rng):
    angles, radii = rng.uniform(0, 2 * np.pi, (N, 3)), rng.normal(1, 0.1, (N, 3))
    found = ix.estimate(ix.entropy, np.c_[radii * np.cos(angles), radii * np.sin(angles)])
    assert found.method.model.endswith("network")
    assert -0.1 < found.value - 3 * (math.log(0.2 * math.pi) + NORMAL) < 0.6


@pytest.mark.parametrize("model", NAMES)
def test_every_model_bounds_the_entropy_from_above(model, rng):
    x = np.exp(0.3 * rng.normal(size=(1200, 3)).cumsum(axis=1))
    truth = 3 * NORMAL + 3 * math.log(0.3)
    assert -0.15 < ix.entropy(x, method=ix.Density(model)) - truth < 1


@pytest.mark.parametrize("law", [stats.uniform(), stats.expon(), stats.norm(), stats.t(3)])
def test_a_fitted_margin_is_a_density(law, rng):
    grid = np.sinh(np.linspace(-9, 9, 400_001))
    margins = fit_margins(np.r_[law.rvs(1000, random_state=rng), grid][None], 1000)
    densities, quantiles = np.exp(margins.log_densities[0, 1000:]), margins.quantiles[0, 1000:]
    integral = np.cumsum(densities * np.gradient(grid))
    np.testing.assert_allclose(integral + quantiles[0], quantiles, atol=2e-3)
    np.testing.assert_allclose(quantiles, law.cdf(grid), atol=0.05)


def test_the_cost_of_a_wide_covariance_is_subtracted(rng):
    assert ix.entropy(rng.normal(size=(1500, 150)).cumsum(axis=1)) == approx(150 * NORMAL, abs=0.8)


def test_units_and_an_outlier_do_not_matter(rng):
    x = rng.normal(size=(1000, 5)).cumsum(axis=1)
    plain = ix.entropy(x)
    assert ix.entropy(x * 1e150) == approx(plain + 750 * math.log(10), abs=1e-3)
    x[7, 2] = 1e12
    assert ix.entropy(x) == approx(plain, abs=0.3)


def test_nearly_collinear_columns_stay_below_their_normal_fit(rng):
    z = rng.normal(size=(600, 3))
    x = np.exp(0.3 * (z[:, :1] + z * [0, 0.01, 1]))
    assert ix.entropy(x) == approx(3 * NORMAL + math.log(0.01 * 0.3**3), abs=0.25)


def test_a_table_of_every_kind_of_column(rng):
    group, counts = rng.integers(3, size=N), stats.poisson(20)
    table = {
        "group": np.array(list("abc"))[group],
        "size": (3 * group + rng.normal(size=N)).round(1),
        "rain": (rng.random(N) < 0.3) * rng.exponential(5, N),
        "count": counts.rvs(N, random_state=rng),
        "share": rng.random(N),
    }
    rain = stats.entropy([0.3, 0.7]) + 0.3 * (1 + math.log(5))
    truth = math.log(3) + NORMAL + rain + stats.entropy(counts.pmf(np.arange(99)))
    assert ix.entropy(table) == approx(truth, abs=0.12)


def test_several_point_masses(rng):
    inside = stats.norm.cdf(1) - stats.norm.cdf(-1)
    shares = [inside, (1 - inside) / 2, (1 - inside) / 2]
    truth = stats.entropy(shares) + inside * stats.truncnorm(-1, 1).entropy()
    assert ix.entropy(rng.normal(size=N).clip(-1, 1)) == approx(truth, abs=0.05)


@pytest.mark.parametrize("share", [0.003, 0.1])
def test_interpolated_values_do_not_narrow_the_rounding_step(share, rng):
    gauge = pd.Series(rng.normal(0, 5, 20_000).round(1))
    filled = gauge.mask(rng.random(len(gauge)) < share).interpolate().dropna()
    assert ix.entropy(filled) == approx(NORMAL + math.log(5), abs=0.05)


def test_categories_held_as_numbers(rng):
    codes = rng.integers(8, size=N)
    palette = rng.integers(256, size=(8, 3), dtype=np.uint8)
    for held in (np.eye(8, dtype=int)[codes], np.eye(8)[codes], palette[codes], 10.0 * codes):
        assert ix.entropy(held) == approx(math.log(8), abs=0.01)
    assert ix.entropy(ix.continuous(10.0 * codes)) == approx(math.log(80), abs=0.03)


def test_more_flags_than_can_be_counted(rng):
    chain = np.logical_xor.accumulate(rng.random((N, 30)) < 0.2, axis=1)
    assert ix.entropy(chain) == approx(30 * stats.entropy([0.2, 0.8]), abs=0.2)
    flags = rng.random((N, 16)) < 0.5
    assert ix.entropy(np.c_[flags, flags[:, :8] ^ flags[:, 8:]], base=2) == approx(16, abs=0.5)


def test_unseen_words_by_chao_wang_and_jost(rng):
    shares = 1 / np.arange(1, 3001)
    words = rng.choice(3000, 600, p=shares / shares.sum())
    sizes, n = np.unique(words, return_counts=True)[1], len(words)
    once, twice = (sizes == 1).sum(), (sizes == 2).sum()
    kept, steps = 1 - 2 * twice / ((n - 1) * once + 2 * twice), np.arange(1, n)
    unseen = once / n * kept ** (1 - n) * (-math.log(1 - kept) - (kept**steps / steps).sum())
    seen = sizes @ (special.digamma(n) - special.digamma(sizes)) / n
    assert ix.entropy(ix.labels(words)) == approx(seen + unseen, abs=1e-4)
    assert unseen > 0.2


def test_digamma():
    values = np.geomspace(1e-3, 1e9, 50)
    np.testing.assert_allclose(digamma(values), special.digamma(values), atol=1e-13, rtol=1e-13)


@pytest.mark.parametrize("alpha", [0.5, 2, 3])
def test_renyi_orders_in_many_columns(alpha, rng):
    shape = math.log(alpha) / (alpha - 1)
    normal = ix.entropy(rng.normal(size=(N, 40)), alpha=alpha)
    assert normal == approx(40 * (NORMAL + (shape - 1) / 2), abs=0.3)
    assert ix.entropy(rng.exponential(size=(N, 10)), alpha=alpha) == approx(10 * shape, rel=0.05)
    with pytest.raises(ValueError, match=r"0\.5 <= alpha"):
        ix.entropy(rng.random((100, 10)), alpha=0.3)


@pytest.mark.slow
def test_conditional_entropy(rng):
    z, noise = rng.normal(size=(2, N, 6))
    for x, given, truth in [
        (z.sum(axis=1) + 0.1 * noise[:, 0], z, NORMAL + math.log(0.1)),
        (np.sin(2 * z) + 0.5 * noise, z, 6 * (NORMAL + math.log(0.5))),
        (z[:, 0] + noise[:, 0], z[:, 0], NORMAL),
        (z[:, 0] + noise[:, 0] > 0, z[:, 0], 0.5),
    ]:
        found = ix.estimate(ix.entropy, x, given=given)
        assert found.value == approx(truth, abs=0.05 + 0.02 * np.size(x) / N)
        assert ix.entropy(x, given=given, method=found.method) == found.value


@pytest.mark.parametrize("columns", [1, 6])
def test_weights_and_groups(columns, rng):
    x = rng.normal(size=(N, columns))
    narrower = ix.entropy(x, weights=np.exp(-(x[:, 0] ** 2) / 2))
    assert narrower == approx(columns * NORMAL - math.log(2) / 2, abs=0.13)
    subject = np.arange(N) // 10
    near_copies = x[subject] + 1e-3 * rng.normal(size=x.shape)
    found = ix.estimate(ix.entropy, near_copies, groups=subject)
    assert 0.8 < found.stderr / math.sqrt(columns / 600) < 2.5
    assert found.value == approx(columns * NORMAL, abs=4 * found.stderr)


@pytest.mark.parametrize(
    ("draw", "truth"),
    [
        (lambda r: r.exponential(size=300), 1),
        (lambda r: r.integers(6, size=300), math.log(6)),
        (lambda r: r.choice(3, 300, p=[0.7, 0.2, 0.1]), stats.entropy([0.7, 0.2, 0.1])),
    ],
)
def test_intervals_cover_the_truth(draw, truth, rng):
    intervals = [ix.estimate(ix.entropy, draw(rng)).confidence_interval() for _ in range(200)]
    assert np.mean([low <= truth <= high for low, high in intervals]) > 0.9


def test_what_is_no_sample_names_the_call_that_was_meant():
    p, q = [0.5, 0.25, 0.125, 0.125], np.full(4, 0.25, np.float32)
    with pytest.raises(ValueError, match=r"scipy\.stats\.entropy\(p\)"):
        ix.entropy(p)
    with pytest.raises(ValueError, match=r"scipy\.stats\.entropy\(p, q\)"):
        ix.divergence(p, q)
    with pytest.raises(ValueError, match="jensenshannon"):
        ix.jensen_shannon(p, q)
    with pytest.raises(TypeError, match=r"list\(text\)"):
        ix.entropy("abracadabra")
    assert math.isfinite(ix.entropy(ix.continuous(np.arange(1, 10) / 45)))


@pytest.mark.parametrize(("outlier", "row"), [(1e4, 0), (1e4, 1), (1e4, 2), (1e4, 3), (1e25, 0)])
def test_one_outlier_does_no_harm_in_whichever_fold_it_falls(outlier, row, rng):
    x = rng.normal(size=(2000, 5)) + 3 * rng.normal(size=(2000, 1))
    x[row, 0] = outlier
    assert ix.entropy(x) == approx(5 * NORMAL + math.log(1 + 5 * 9) / 2, abs=0.25)


def test_values_over_many_orders_of_magnitude_keep_the_upper_bound(rng):
    logs = 20 * rng.normal(size=(1000, 6))
    truth = 6 * (NORMAL + math.log(20)) + logs.sum(axis=1).mean()
    assert truth - 0.3 < ix.entropy(np.exp(logs)) < truth + 3


@pytest.mark.parametrize(("fill", "share"), [(9.97e36, 0.03), (-1e30, 0.7), (-9999, 0.1)])
def test_a_fill_value_is_a_point_mass_however_far_it_lies(fill, share, rng):
    x = rng.normal(size=N)
    x[rng.permutation(N)[: round(share * N)]] = fill
    truth = stats.entropy([share, 1 - share]) + (1 - share) * NORMAL
    assert ix.entropy(x) == approx(truth, abs=0.06)


@pytest.mark.parametrize("alpha", [0.5, 2])
def test_renyi_entropy_of_dependent_flags_is_a_possible_value(alpha, rng):
    flags = (rng.random((1500, 1)) < 0.5) ^ (rng.random((1500, 40)) < 0.1)
    min_entropy = math.log(2) - 40 * math.log(0.9)
    found = ix.entropy(flags, alpha=alpha, method=ix.Density())
    assert min_entropy < found <= 40 * math.log(2) + 1e-9


def test_a_pinned_method_keeps_a_fair_coin_at_one_bit(rng):
    coin = rng.permutation(200) < 100
    found = ix.estimate(ix.entropy, coin)
    assert ix.entropy(coin, method=found.method) == found.value == math.log(2)


DETERMINED = {
    "a column": lambda z: z[:, 0],
    "a sum": lambda z: z.sum(axis=1),
    "a curve": lambda z: np.sin(2 * z[:, 0]),
    "a product": lambda z: z[:, 0] * z[:, 1],
    "with a point mass": lambda z: z[:, 0].clip(0),
    "in part": lambda z: np.c_[z[:, 0] + z[:, 1], z[::-1, :1] * z[::-1]],
}


@pytest.mark.parametrize("kind", DETERMINED)
def test_what_the_conditions_determine_has_no_conditional_density(kind, rng):
    z = rng.normal(size=(600, 3))
    with pytest.raises(ValueError, match="x is, at least in part, a function of given"):
        ix.entropy(DETERMINED[kind](z), given=z)


def test_exact_dependence_is_told_from_slight_noise(rng):
    z, noise = rng.normal(size=(2, 1000))
    subject = rng.integers(50, size=1000)
    assert ix.entropy(z + 1e-3 * noise, given=z) == approx(NORMAL + math.log(1e-3), abs=0.1)
    assert ix.entropy(z.round(1), given=z) == approx(math.log(0.1), abs=0.15)
    with pytest.raises(ValueError, match="minus infinity"):
        ix.entropy(z[subject], given=ix.labels(subject))
    with pytest.raises(ValueError, match="determine others"):
        ix.entropy(np.c_[z, noise, z * noise])


@pytest.mark.parametrize(("columns", "share"), [(2, 0.3), (6, 0.5), (6, 0.9)])
def test_rows_that_are_zero_throughout(columns, share, rng):
    is_zero = rng.permutation(N) < share * N
    x, other = rng.normal(size=(N, columns)) * ~is_zero[:, None], rng.normal(size=N)
    truth = stats.entropy([share, 1 - share]) + (1 - share) * columns * NORMAL
    found = ix.estimate(ix.entropy, x)
    assert found.value == approx(truth, abs=0.08)
    assert found.pointwise.mean() == approx(found.value)
    assert ix.entropy(x, method=found.method) == found.value
    assert ix.entropy(np.c_[x, other]) == approx(truth + NORMAL, abs=0.12)
    collision = share**2 + (1 - share) ** 2 * (4 * math.pi) ** (-columns / 2)
    assert ix.entropy(x, alpha=2) == approx(-math.log(collision), abs=0.03)


@pytest.mark.parametrize(("rows", "columns"), [(12, 4), (15, 10), (40, 20)])
def test_few_rows_of_many_columns(rows, columns, rng):
    found = [ix.entropy(x) for x in rng.normal(size=(12, rows, columns)).cumsum(axis=2)]
    assert np.mean(found) == approx(columns * NORMAL, abs=0.5)
    with pytest.raises(ValueError, match="10 rows are too few"):
        ix.entropy(rng.normal(size=(10, 30)))


@pytest.mark.parametrize("rows", [30, 100])
def test_fewer_rows_than_columns_are_refused(rows, rng):
    x = rng.normal(size=(400, 100)).cumsum(axis=1)
    for given in (None, rng.normal(size=rows)):
        with pytest.raises(ValueError, match=f"{rows} rows are too few"):
            ix.entropy(x[:rows], given=given)
    assert ix.entropy(x[:rows], method=ix.Density()) > 100 * NORMAL
    assert ix.entropy(x[:200]) == approx(100 * NORMAL, abs=2)


def normal_renyi(alpha):
    return (math.log(2 * math.pi) + math.log(alpha) / (alpha - 1)) / 2


def test_low_orders_reach_beyond_the_sample(rng):
    for draw, truth, error in [
        (rng.normal, normal_renyi(0.1), 0.2),
        (rng.exponential, -math.log(0.1) / 0.9, 0.25),
        (rng.uniform, 0, 0.02),
    ]:
        found = [ix.entropy(x, alpha=0.1) for x in draw(size=(20, 5_000))]
        assert np.mean(found) == approx(truth, abs=error)


@pytest.mark.parametrize(("rows", "columns"), [(2000, 4), (400, 16)])
def test_renyi_entropy_of_dependent_normal_columns(rows, columns, rng):
    covariance = 0.2 * np.eye(columns) + 0.8
    x = rng.multivariate_normal(np.zeros(columns), covariance, rows)
    truth = columns * normal_renyi(0.5) + np.linalg.slogdet(covariance)[1] / 2
    assert ix.entropy(x, alpha=0.5) == approx(truth, abs=2 * math.sqrt(columns / rows))


@pytest.mark.parametrize("alpha", [3, 10])
def test_high_orders_take_more_neighbours(alpha, rng):
    assert ix.entropy(rng.normal(size=N), alpha=alpha) == approx(normal_renyi(alpha), abs=0.06)


@pytest.mark.parametrize("alpha", [0.5, 2])
def test_renyi_entropy_of_dependent_columns(alpha, rng):
    flags = (rng.random((N, 1)) < 0.5) ^ (rng.random((N, 40)) < 0.1)
    truth = math.log(2) + 40 * math.log(0.1**alpha + 0.9**alpha) / (1 - alpha)
    assert ix.entropy(flags, alpha=alpha) == approx(truth, rel=0.15)
    wide = rng.integers(2, size=(N, 1))
    clusters = rng.normal(size=(N, 16)) * (1 + wide) + 30 * wide
    mixing = math.log(0.5**alpha * (1 + 2 ** (16 * (1 - alpha)))) / (1 - alpha)
    assert ix.entropy(clusters, alpha=alpha) == approx(16 * normal_renyi(alpha) + mixing, rel=0.05)


@pytest.mark.parametrize("alpha", [0.5, 3])
def test_arimotos_conditional_entropy(alpha, rng):
    (z, noise), power = rng.normal(size=(2, N)), (1 - alpha) / alpha
    chance = stats.norm.cdf(z)
    norms = (chance**alpha + (1 - chance) ** alpha) ** (1 / alpha)
    for x, truth in [
        (z + rng.exponential(size=N), math.log(alpha) / (alpha - 1)),
        (np.exp(z / 2) * noise, normal_renyi(alpha) + power / 8),
        (z + noise > 0, math.log(norms.mean()) / power),
    ]:
        assert ix.entropy(x, given=z, alpha=alpha) == approx(truth, abs=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_a_row_of_a_rare_class_does_not_decide_a_low_order(seed):
    random = np.random.default_rng(seed)
    counts = np.append(random.poisson(3, 800), 14)
    table = pd.DataFrame({"count": counts, "amount": counts + random.normal(size=801)})
    truth = 2 * math.log(np.sqrt(stats.poisson.pmf(np.arange(40), 3)).sum()) + normal_renyi(0.5)
    assert ix.entropy(table, alpha=0.5) == approx(truth, abs=0.3)


def test_a_small_uniform_square_does_not_get_the_normal_formula(rng):
    assert np.mean([ix.entropy(x, alpha=0.5) for x in rng.random((8, 120, 2))]) < 0.25


def test_low_orders_allow_for_unseen_classes(rng):
    x, shares = rng.poisson(10, (1_000, 2)), stats.poisson.pmf(np.arange(60), 10)
    assert ix.entropy(x, alpha=0.5) == approx(4 * math.log(np.sqrt(shares).sum()), abs=0.2)
    lower, shannon = (ix.entropy(x, alpha=a, method=ix.Discrete("coverage")) for a in (0.99, 1))
    assert 0 < lower - shannon < 0.02
