"""How often the default takes repeated rows for copies, on tables with and without any.

Usage: python benches/auto/copies_accuracy.py [--sets N] [--seed N]
"""

import argparse

import numpy as np

from infoxide._estimators.common.copies import has_copies
from infoxide._inputs import read_paired, varying


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def rounded(rng, values):
    steps = np.round(values * pick(rng, 10, 30, 100, 1000))
    return pick(rng, steps.astype(int), steps, steps / 100)


def amounts(rng, rows):
    rho, columns = pick(rng, 0, 0.5, 0.9), pick(rng, 2, 2, 3, 6)
    table = (1 - rho) ** 0.5 * rng.normal(size=(columns, rows)) + rho**0.5 * rng.normal(size=rows)
    return [rounded(rng, pick(rng, each, np.exp(0.7 * each), each.clip(-0.3))) for each in table]


def survey(rng, rows):
    answers = rng.normal(size=(pick(rng, 20, 40), rows)) + 0.5 * rng.normal(size=rows)
    return [*answers.round().clip(-2, 2).astype(pick(rng, int, str))]


def function(rng, rows):
    x = np.round(rng.normal(size=rows) * pick(rng, 10, 30, 100))
    y = pick(rng, np.round(1.8 * x + 32), x**2, np.log1p(abs(x)), np.round(50 * np.sin(x / 7)))
    return [x, y + (rng.random(rows) < pick(rng, 0, 0.1)) * rng.integers(-2, 3, rows)]


def calendar(rng, rows):
    days = rng.integers(pick(rng, 365, 1500), size=rows)
    return [days, pick(rng, days % 7, days % 30, days // 30)]


def classes(rng, rows):
    """Their number, their shares and a sample."""
    count = min(pick(rng, 25, 50, 100, 300), rows // 6)
    shares = pick(rng, np.ones(count), 1 / np.arange(2, count + 2), rng.lognormal(size=count))
    return count, shares / shares.sum(), rng.choice(count, rows, p=shares / shares.sum())


def numbered(rng, count, *columns):
    numbers = pick(rng, np.arange(count), np.sort(rng.permutation(99_999)[:count]))
    return [numbers[each] for each in columns]


def labellings(rng, rows):
    count, shares, x = classes(rng, rows)
    agrees = rng.random(rows) < pick(rng, 0.3, 0.6, 0.9, 0.98)
    y = rng.permutation(count)[np.where(agrees, x, rng.choice(count, rows, p=shares))]
    return numbered(rng, count, x, y)


def hierarchy(rng, rows):
    count, _, x = classes(rng, rows)
    return numbered(rng, count, x, rng.integers(count // 4, size=count)[x])


def routes(rng, rows):
    count, shares, _ = classes(rng, rows)
    ends = rng.choice(count, (2, count * pick(rng, 3, 8)), p=shares)
    traffic = rng.lognormal(0, pick(rng, 0.5, 1, 1.5), ends.shape[1])
    return numbered(rng, count, *rng.choice(ends, rows, p=traffic / traffic.sum(), axis=1))


def sites(rng, rows):
    count, _, site = classes(rng, rows)
    traits = rng.normal(size=(pick(rng, 1, 2, 3, 8), count)).round(pick(rng, 2, 4, 9))
    outcome = pick(rng, 0, 1, 2) * rng.normal(size=count)[site] + rng.normal(size=rows)
    return [*traits[:, site], pick(rng, outcome > 1, outcome.round().clip(-2, 2))]


def copied(draw, table):
    def sample(rng, rows):
        originals = draw(rng, rows)
        return [column[originals] for column in table(rng, rows)]

    return sample


def oversampled(rng, rows):
    originals = np.r_[:rows, rng.integers(rows // 20, size=rows)]
    return [column[originals] for column in (*amounts(rng, rows), np.arange(rows) < rows // 20)]


def bootstrap(rng, rows):
    return rng.integers(rows, size=rows)


def join(rng, rows):
    return np.arange(rows).repeat(rng.geometric(0.4, rows))


TABLES = {
    "rounded amounts": amounts,
    "a survey": survey,
    "a function of a rounded amount": function,
    "a date and a part of it": calendar,
    "two labellings": labellings,
    "classes and their groups": hierarchy,
    "the two ends of routes": routes,
    "rounded amounts, bootstrapped": copied(bootstrap, amounts),
    "rounded amounts, joined to another table": copied(join, amounts),
    "rounded amounts, with a class oversampled": oversampled,
    "a survey, bootstrapped": copied(bootstrap, survey),
    "traits of sites and a coarse outcome": sites,
}


def is_merged(table):
    variables = read_paired({str(index): column for index, column in enumerate(table)})
    return has_copies(varying(sum(variables, ())))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    for name, sample in TABLES.items():
        shares = [
            np.mean([is_merged(sample(rng, rows)) for _ in range(options.sets)])
            for rows in (300, 3_000)
        ]
        print(f"| {name} | {shares[0]:.0%} | {shares[1]:.0%} |", flush=True)


if __name__ == "__main__":
    main()
