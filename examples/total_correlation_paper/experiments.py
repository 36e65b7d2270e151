"""The experiments. Each returns plain lists and dicts."""

import warnings
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
from scipy import stats

import infoxide as ix
from infoxide.nn.corrector import TCCorrector, gaussian_family, random_correlation

BOUNDS = ("infonce", "mine", "nwj", "club")
LOSSES = ("mse", "l1")
LEVELS = range(1, 11)
SINGLES = [(bound,) for bound in BOUNDS]
PAIRS = list(combinations(BOUNDS, 2))
DISTRIBUTIONS = 5  # at each level, in the study of variance


def run(generate, problems, repeats, executor):
    corpus = generate(problems, rng=1)  # the shipped corrector was fitted on seed 0
    each = max(problems // 200, 2)
    repeated = generate(
        len(LEVELS) * DISTRIBUTIONS * each, family=fixed_distributions, max_rows=2000, rng=2
    )
    return {
        "share": error_against_share(corpus),
        "inputs": compare_inputs(corpus, [*SINGLES, *PAIRS, BOUNDS], repeats, executor, False),
        "extrapolation": compare_inputs(corpus, [*SINGLES, BOUNDS], repeats, executor, True),
        "levels": bias_and_variance(corpus, repeated, executor),
        "unseen": unseen_errors(corpus),
        "samples": sample_errors(problems // 40, executor),
        "families": compare_estimators(executor),
    }


def error_against_share(corpus):
    """Within each unit of TC, how the raw error follows the share of one term."""
    largest = corpus.gaussian_terms.max(1) / corpus.gaussian_terms.sum(1)
    bins = [np.ceil(corpus.tc) == level for level in LEVELS]
    result = {}
    for position, bound in enumerate(BOUNDS):
        terms = np.abs(corpus.traces[:, position, :, -5:].mean(-1))
        third, error = terms[:, 2] / terms.sum(1), np.abs(corpus.raw(bound) - corpus.tc)
        result[bound] = {
            name: [float(measure(share[at], error[at]).statistic) for at in bins]
            for name, measure, share in [
                ("third term, Spearman", stats.spearmanr, third),
                ("third term, Pearson", stats.pearsonr, third),
                ("largest term, Spearman", stats.spearmanr, largest),
            ]
        }
    return result


def compare_inputs(corpus, inputs, repeats, executor, extrapolate):
    """Test errors on a random 7:3 split, or above TC 6 after training below TC 5."""
    designs = [(bounds, False) for bounds in inputs] + [(BOUNDS, True)]
    error = partial(_test_error, corpus, extrapolate)
    pending = {
        loss: {
            _name(*design): [executor.submit(error, *design, loss, seed) for seed in range(repeats)]
            for design in designs
        }
        for loss in LOSSES
    }
    result = {
        loss: {name: [run.result() for run in runs] for name, runs in rows.items()}
        for loss, rows in pending.items()
    }
    test = corpus[corpus.tc > 6] if extrapolate else corpus
    return {**result, "raw": {bound: _mae(test.raw(bound), test.tc) for bound in BOUNDS}}


def _test_error(corpus, extrapolate, bounds, per_term, loss, seed):
    train = np.random.default_rng(seed).permutation(len(corpus)) < 0.7 * len(corpus)
    train, test = (corpus.tc < 5, corpus.tc > 6) if extrapolate else (train, ~train)
    return _mae(
        _correct(corpus[train], corpus[test], bounds, per_term, loss, seed), corpus.tc[test]
    )


def _correct(train, test, bounds, per_term=False, loss="l1", seed=0):
    return TCCorrector.fit(train, bounds=bounds, per_term=per_term, loss=loss, rng=seed).predict(
        test
    )


def _name(bounds, per_term):
    return ("all four" if bounds == BOUNDS else " + ".join(bounds)) + ", by term" * per_term


def _mae(values, truth):
    return float(np.abs(values - truth).mean())


def fixed_distributions(tc, n, width, rng):
    """Rounds `tc` up to a level, where neighbouring problems share a covariance."""
    group = int(tc * DISTRIBUTIONS)
    matrix = random_correlation(group // DISTRIBUTIONS + 1, width, np.random.default_rng(group))
    return rng.multivariate_normal(np.zeros(width), matrix, n)


def bias_and_variance(corpus, repeated, executor):
    """Fresh samples of fixed distributions: the mean's error, and the spread, at each level."""
    group = (repeated.tc * DISTRIBUTIONS).astype(int)
    repeated = replace(repeated, tc=np.ceil(repeated.tc))
    values = {f"raw {bound}": repeated.raw(bound) for bound in BOUNDS}
    for bound, value in zip(
        BOUNDS, executor.map(partial(_correct, corpus, repeated), BOUNDS), strict=True
    ):
        values[f"corrected {bound}"] = value
    values["the shipped corrector"] = TCCorrector.pretrained().predict(repeated)

    def by_level(statistic, errors):
        each = [statistic(errors[group == g]) for g in range(len(LEVELS) * DISTRIBUTIONS)]
        return np.reshape(each, (len(LEVELS), -1)).mean(1).tolist()

    return {
        name: {
            "bias": by_level(lambda e: abs(e.mean()), value - repeated.tc),
            "deviation": by_level(lambda e: e.std(ddof=1), value),
        }
        for name, value in values.items()
    }


def unseen_errors(unseen):
    """One run on each new covariance."""
    values = {f"raw {bound}": unseen.raw(bound) for bound in BOUNDS}
    values["corrector"] = TCCorrector.pretrained().predict(unseen)
    values["Gaussian plug-in"] = unseen.gaussian_terms.sum(1)
    return _means_apart({k: abs(v - unseen.tc) for k, v in values.items()}, unseen.saturated)


def sample_errors(count, executor):
    """The whole of `estimate`, on new covariances with cubed margins."""
    rows = list(executor.map(partial(_sample_error, count), range(count)))
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    saturated = columns.pop("saturated")
    return _means_apart(columns, saturated)


def _sample_error(count, index):
    tc, n = 10 * (index + 0.5) / count, (2000, 20_000)[index % 2]
    x = gaussian_family(tc, n, 4, np.random.default_rng(index)) ** 3
    with warnings.catch_warnings(action="ignore"):
        result = TCCorrector.pretrained().estimate(x)
    return {
        "raw infonce": abs(sum(result.terms.values()) - tc),
        "corrector": abs(result.value - tc),
        "share within 2 stderr": abs(result.value - tc) < 2 * result.stderr,
        "share extrapolated": result.extrapolated,
        "saturated": result.saturated,
    }


def _means_apart(columns, saturated):
    parts = {"all": np.ones_like(saturated), "not saturated": ~saturated, "saturated": saturated}
    return [
        {"problems": f"{part} ({at.sum()})", **{k: float(v[at].mean()) for k, v in columns.items()}}
        for part, at in parts.items()
        if at.any()
    ]


def samples(n=5000):
    """Yield a name, four columns, and their total correlation."""
    rng = np.random.default_rng(0)
    for tc in (1, 4, 7):
        matrix = np.array([random_correlation(tc, 4, rng) for _ in range(20)])
        matrix = matrix[np.linalg.eigvalsh(matrix)[:, 0].argmax()]  # the one least near singular
        x = rng.multivariate_normal(np.zeros(4), matrix, n)
        yield "Gaussian", x, tc
        if tc == 4:
            yield "the same, cubed", x**3, tc
            student = stats.multivariate_t(shape=matrix, df=2)
            yield "Student, 2 df", student.rvs(n, rng), 4 * stats.t(2).entropy() - student.entropy()
    student = stats.multivariate_t(shape=np.eye(4), df=1)
    yield "uncorrelated Cauchy", student.rvs(n, rng), 4 * stats.t(1).entropy() - student.entropy()
    a, b = rng.random((2, n, 2))
    yield "two uniform pairs, additive noise", np.c_[a, a + (b - 0.5) / 5], 2 * (0.1 - np.log(0.2))
    yield "two folded pairs", np.c_[a, (abs(2 * a - 1) + b / 4) % 1], 2 * np.log(4)
    total = (a.sum(1) + b[:, 0] + b[:, 1] / 4) % 1
    yield "a noisy sum modulo 1", np.c_[a, b[:, 0], total], np.log(4)


def compare_estimators(executor):
    return list(executor.map(_estimates, samples()))


def _estimates(sample):
    name, x, truth = sample
    with warnings.catch_warnings(action="ignore"):
        result = TCCorrector.pretrained().estimate(x)
        return {
            "data": name,
            "truth": float(truth),
            "corrector": result.value,
            "spread": result.stderr,
            "flags": ", ".join(f for f in ("saturated", "extrapolated") if getattr(result, f)),
            "gaussian": ix.total_correlation(x, method="gaussian"),
            "knn": ix.total_correlation(x, method="knn"),
            "ix.nn.total_correlation": ix.nn.total_correlation(x).value,
        }
