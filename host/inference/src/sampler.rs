//! Choosing the next token.

use rand::SeedableRng;
use rand::distr::Distribution;
use rand::distr::weighted::{Error, WeightedIndex};
use rand::rngs::StdRng;

/// Below this temperature the likeliest token is taken.
const COLD: f64 = 1e-7;

pub(crate) struct Sampler {
    random: StdRng,
    temperature: Option<f64>,
    top_p: Option<f64>,
}

impl Sampler {
    pub(crate) fn new(seed: u64, temperature: Option<f64>, top_p: Option<f64>) -> Self {
        Self {
            random: StdRng::seed_from_u64(seed),
            temperature: temperature.filter(|it| *it >= COLD),
            top_p: top_p.filter(|it| 0.0 < *it && *it < 1.0),
        }
    }

    pub(crate) fn sample(&mut self, logits: &[f32]) -> Result<u32, Error> {
        let tokens = (0..).zip(logits.iter().copied());
        let (likeliest, top) =
            tokens.clone().max_by(|a, b| a.1.total_cmp(&b.1)).ok_or(Error::InvalidInput)?;
        let Some(temperature) = self.temperature else { return Ok(likeliest) };
        let weigh = |(token, logit)| (token, (f64::from(logit - top) / temperature).exp());
        let mut weighed: Vec<(u32, f64)> = tokens.map(weigh).collect();
        if let Some(share) = self.top_p {
            let mut missing = share * weighed.iter().map(|it| it.1).sum::<f64>();
            weighed.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
            weighed.retain(|(_, weight)| {
                let is_needed = missing > 0.0;
                missing -= weight;
                is_needed
            });
        }
        let choice = WeightedIndex::new(weighed.iter().map(|it| it.1))?;
        Ok(weighed[choice.sample(&mut self.random)].0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(temperature: Option<f64>, top_p: Option<f64>) -> [u32; 3] {
        let (mut sampler, mut counts) = (Sampler::new(1, temperature, top_p), [0_u32; 3]);
        for _ in 0..10_000 {
            counts[sampler.sample(&[0.3_f32, 0.6, 0.1].map(f32::ln)).unwrap() as usize] += 1;
        }
        counts.map(|count| (count + 500) / 1000)
    }

    #[test]
    fn tokens_come_as_often_as_they_are_likely() {
        assert_eq!(shares(Some(1.0), None), [3, 6, 1]);
        assert_eq!(shares(Some(0.5), None), [2, 8, 0]);
        assert_eq!(shares(Some(1.0), Some(0.8)), [3, 7, 0]);
        assert_eq!([shares(None, None), shares(Some(0.0), Some(0.9))], [[0, 10, 0]; 2]);
    }
}
