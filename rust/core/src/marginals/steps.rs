//! Constant pieces in some series of one length, such as a table sorted by class shows.

/// Keeps the variance of an exact fit above 0.
const ROUND_OFF: f64 = 1e-12;

/// Where the pieces start, and the nats that describe their places and heights.
pub type Steps = (Vec<usize>, f64);

/// The pieces of shortest description that binary segmentation of all pieces at once finds.
/// The `series` are `rows` long each, and standardised.
pub fn steps(series: &[f64], rows: usize) -> Option<Steps> {
    let (n, count) = (rows as f64, (series.len() / rows) as f64);
    let (mut edges, mut best, mut shortest) = (vec![0, rows], None, f64::INFINITY);
    let (mut left, mut gains) = (vec![0.0; rows], vec![0.0; rows]);
    while 4 * (edges.len() - 1) <= rows {
        let pieces = || edges.windows(2).map(|pair| pair[0]..pair[1]);
        let place = (n / pieces().len() as f64).ln() + 1.0;
        let (mut cost, mut length) = (place * (pieces().len() - 1) as f64, 0.0);
        gains.fill(0.0);
        for values in series.chunks(rows) {
            let levels: Vec<_> = pieces().map(|piece| mean(&values[piece])).collect();
            let (mut sum, mut squares) = (0.0, 0.0);
            for (piece, level) in pieces().zip(&levels) {
                for (total, value) in left[piece.clone()].iter_mut().zip(&values[piece]) {
                    sum += value - level;
                    squares += (value - level) * (value - level);
                    *total = sum;
                }
            }
            let (variance, middle) = (squares / n + ROUND_OFF, mean(&levels));
            let spread = mean(&Vec::from_iter(levels.iter().map(|each| (each - middle).powi(2))));
            let height = |size: usize| (1.0 + (size as f64 * spread / variance).ln_1p()) / 2.0;
            cost += pieces().skip(1).map(|piece| height(piece.len())).sum::<f64>();
            length += n / 2.0 * variance.ln();
            let scale = 0.5 / variance;
            gains.iter_mut().zip(&left).for_each(|(gain, sum)| *gain += scale * sum * sum);
        }
        if edges.len() > 2 && length + cost < shortest {
            (best, shortest) = (Some((edges[..edges.len() - 1].to_vec(), cost)), length + cost);
        }
        // The large steps come first, since the variance that they leave is the measure of the rest.
        let peaks: Vec<_> =
            pieces().map(|piece| best_cut(piece.start, &mut gains[piece])).collect();
        let least = peaks.iter().fold(place + count, |least, &(_, gain)| least.max(gain / 8.0));
        let before = edges.len();
        edges.extend(peaks.iter().filter(|&&(_, gain)| gain > least).map(|&(cut, _)| cut));
        if edges.len() == before {
            break;
        }
        edges.sort_unstable();
    }
    best
}

fn mean(values: &[f64]) -> f64 {
    super::affine::sum(values, |value| value) / values.len() as f64
}

/// Where to cut the piece that begins at `start`, and the nats gained, from its squared sums.
fn best_cut(start: usize, sums: &mut [f64]) -> (usize, f64) {
    let (size, inner) = (sums.len() as f64, sums.len() - 1);
    for (before, sum) in (1..).map(f64::from).zip(&mut sums[..inner]) {
        *sum *= size / (before * (size - before));
    }
    let cuts = (start + 1..).zip(sums[..inner].iter().copied());
    cuts.fold((start, 0.0), |best, cut| if cut.1 > best.1 { cut } else { best })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::marginals::scramble;

    #[test]
    fn steps_are_found_where_they_are_and_nowhere_in_noise() {
        let noise = |row: usize| scramble(row as u64) as f64 / u64::MAX as f64 - 0.5;
        let level = |row: usize| f64::from(u8::from(row >= 70) + 2 * u8::from(row >= 200));
        let series = Vec::from_iter((0..300).map(|row| level(row) + noise(row) / 2.0));
        assert_eq!(steps(&series, 300).unwrap().0, [0, 70, 200]);
        assert!(steps(&Vec::from_iter((0..300).map(noise)), 300).is_none());
    }
}
