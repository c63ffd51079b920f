//! Causal attention over a KV cache that can be cut back to any length.
//!
//! Keys and values are kept as bfloat16, as in training, which halves the cache and the time to
//! read it. Both are laid out so that one routine, [`weigh`], makes the scores and the outputs.

use std::array;

use half::bf16;

use crate::parallel;

/// The positions of a block of keys, and the dimensions of a column of values.
pub(crate) const WIDTH: usize = 16;
/// The queries that share one pass over the cache.
const QUERIES: usize = 4;

type Packed = [bf16; WIDTH];

/// The keys and values of one layer.
#[derive(Clone)]
pub(crate) struct LayerCache {
    heads: Vec<Head>,
    head_size: usize,
    length: usize,
}

#[derive(Clone)]
struct Head {
    /// For each block of positions, one entry for each dimension.
    keys: Vec<Packed>,
    /// For each column of dimensions, one entry for each position.
    values: Vec<Vec<Packed>>,
}

impl LayerCache {
    /// `head_size` is a multiple of [`WIDTH`].
    pub(crate) fn new(heads: usize, head_size: usize) -> Self {
        let head = Head { keys: Vec::new(), values: vec![Vec::new(); head_size / WIDTH] };
        Self { heads: vec![head; heads], head_size, length: 0 }
    }

    /// Forgets every position from `length` on.
    pub(crate) fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
        for head in &mut self.heads {
            head.keys.truncate(length.div_ceil(WIDTH) * self.head_size);
            head.keys.shrink_to_fit();
            for column in &mut head.values {
                column.truncate(length);
                column.shrink_to_fit();
            }
        }
    }

    /// Adds the keys and values of some tokens, and lets each token's queries attend to all up to
    /// its own. Every argument, like the result, is ordered by token, then head, then dimension.
    pub(crate) fn attend(&mut self, queries: &[f32], keys: &[f32], values: &[f32]) -> Vec<f32> {
        let (size, heads, start) = (self.head_size, self.heads.len(), self.length);
        for (keys, values) in keys.chunks(heads * size).zip(values.chunks(heads * size)) {
            for (head, (key, value)) in
                self.heads.iter_mut().zip(keys.chunks(size).zip(values.chunks(size)))
            {
                head.push(self.length, key, value);
            }
            self.length += 1;
        }

        let group = queries.len() / keys.len();
        let mut outputs = vec![0.0; queries.len()];
        let mut by_head: Vec<Vec<Query<'_>>> = (0..heads).map(|_| Vec::new()).collect();
        for (at, (input, output)) in queries.chunks(size).zip(outputs.chunks_mut(size)).enumerate()
        {
            let visible = start + at / (group * heads) + 1;
            by_head[at / group % heads].push(Query { input, output, visible });
        }
        let jobs = self.heads.iter().zip(&mut by_head).flat_map(|(head, queries)| {
            queries.chunks_mut(QUERIES).map(move |queries| (head, queries))
        });
        parallel::for_each(jobs, |(head, queries)| head.attend(queries, size));
        outputs
    }
}

struct Query<'a> {
    input: &'a [f32],
    output: &'a mut [f32],
    /// How many positions it may look at.
    visible: usize,
}

impl Head {
    fn push(&mut self, position: usize, key: &[f32], value: &[f32]) {
        let block = position / WIDTH * key.len();
        self.keys.resize(block + key.len(), Packed::default());
        for (entry, x) in self.keys[block..].iter_mut().zip(key) {
            entry[position % WIDTH] = bf16::from_f32(*x);
        }
        for (column, part) in self.values.iter_mut().zip(value.as_chunks().0) {
            column.push(part.map(bf16::from_f32));
        }
    }

    fn attend(&self, queries: &mut [Query<'_>], size: usize) {
        let scale = (size as f32).sqrt().recip();
        let inputs: Vec<[f32; QUERIES]> = (0..size)
            .map(|at| array::from_fn(|row| queries.get(row).map_or(0.0, |it| it.input[at] * scale)))
            .collect();
        let visible = queries.iter().map(|query| query.visible).max().unwrap_or(0);

        let mut scores: Vec<[f32; QUERIES]> = Vec::with_capacity(visible + WIDTH);
        for block in self.keys.chunks(size).take(visible.div_ceil(WIDTH)) {
            let sums = weigh(&inputs, block);
            scores.extend((0..WIDTH).map(|at| array::from_fn(|row| sums[row][at])));
        }
        let mut totals = [0.0; QUERIES];
        for (row, query) in queries.iter().enumerate() {
            let (past, future) = scores.split_at_mut(query.visible);
            let top = past.iter().fold(f32::MIN, |top, score| top.max(score[row]));
            for score in past {
                score[row] = (score[row] - top).exp();
                totals[row] += score[row];
            }
            future.iter_mut().for_each(|score| score[row] = 0.0);
        }
        for (at, column) in self.values.iter().enumerate() {
            let sums = weigh(&scores[..visible], column);
            for ((query, sums), total) in queries.iter_mut().zip(sums).zip(totals) {
                query.output[at * WIDTH..][..WIDTH].copy_from_slice(&sums.map(|sum| sum / total));
            }
        }
    }
}

/// For each query, the sum of `entries` with that query's `weights`.
fn weigh(weights: &[[f32; QUERIES]], entries: &[Packed]) -> [[f32; WIDTH]; QUERIES] {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            let mut sums = [[0.0; WIDTH]; QUERIES];
            for (weights, entry) in weights.iter().zip(entries) {
                for (sums, weight) in sums.iter_mut().zip(weights) {
                    for (sum, x) in sums.iter_mut().zip(entry) {
                        // `to_f32` tests for NaN, which would keep this loop from being vectorised.
                        *sum += weight * f32::from_bits(u32::from(x.to_bits()) << 16);
                    }
                }
            }
            sums
        },
    )
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const SIZE: usize = 32;

    /// Six query heads on two key heads, straight from the definition.
    fn by_definition(queries: &[f32], keys: &[f32], values: &[f32]) -> Vec<f32> {
        let mut outputs = Vec::new();
        for (at, query) in queries.chunks(SIZE).enumerate() {
            let own = |all: &'_ [f32]| -> Vec<Vec<f32>> {
                let heads = all.chunks(SIZE).skip(at % 6 / 3).step_by(2);
                heads.take(at / 6 + 1).map(Vec::from).collect()
            };
            let dot = |key: &Vec<f32>| key.iter().zip(query).map(|(k, q)| k * q).sum::<f32>();
            let weights: Vec<f32> =
                own(keys).iter().map(|key| (dot(key) / (SIZE as f32).sqrt()).exp()).collect();
            outputs.extend((0..SIZE).map(|dimension| {
                let sum =
                    own(values).iter().zip(&weights).map(|(v, w)| v[dimension] * w).sum::<f32>();
                sum / weights.iter().sum::<f32>()
            }));
        }
        outputs
    }

    #[test]
    fn attention_is_the_same_in_any_batches_and_after_a_cut() {
        let mut rng = StdRng::seed_from_u64(2);
        let mut random = |heads: usize| -> Vec<f32> {
            (0..40 * heads * SIZE).map(|_| rng.random_range(-1.5..1.5)).collect()
        };
        let (queries, keys, values, noise) = (random(6), random(2), random(2), random(2));
        let mut cache = LayerCache::new(2, SIZE);
        let mut outputs = Vec::new();
        for (from, to) in [(0, 1), (1, 19), (19, 20), (20, 32), (32, 40)] {
            let part = |all: &[f32]| all[from * all.len() / 40..to * all.len() / 40].to_vec();
            outputs.extend(cache.attend(&part(&queries), &part(&keys), &part(&values)));
            cache.attend(&queries, &noise, &noise);
            cache.truncate(to);
        }
        let expected = by_definition(&queries, &keys, &values);
        assert_eq!(outputs.len(), expected.len());
        assert!(outputs.iter().zip(expected).all(|(got, expected)| (got - expected).abs() < 0.01));
    }
}
