//! Tries a property on mutated inputs, from inside an ordinary test.
//!
//! A target is a `#[test]` in a module called `fuzz`, so it can reach what is private. As a test it
//! is brief and always the same. `scripts/fuzz` makes it long, random and guided by coverage.

mod coverage;
mod mutate;

use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};
use std::{env, thread};

use rand::SeedableRng;
use rand::rngs::StdRng;

/// How many times longer than as a test each target runs.
const SCALE: &str = "PADDOCK_FUZZ_SCALE";
/// A property that applies to fewer than one input in so many tests next to nothing.
const RAREST: usize = 25;

/// Tries `property` on each of `seeds`, and then on `runs` mutations of them.
///
/// The property panics where it does not hold, and returns `None` where it does not apply. Keep an
/// input that it failed on among the seeds.
///
/// # Panics
///
/// With a shortened input on which the property fails, or if it hardly ever applies.
pub fn bytes(runs: usize, seeds: &[&str], property: impl Fn(&[u8]) -> Option<()>) {
    let scale = env::var(SCALE).ok().map(|it| it.parse::<usize>().expect("a whole number"));
    let mut rng = StdRng::seed_from_u64(scale.map_or(0, |_| rand::random()));
    let mut corpus: Vec<Vec<u8>> = seeds.iter().map(|&seed| seed.into()).collect();
    let runs = seeds.len() + runs * scale.unwrap_or(1);
    let (mut applied, mut slowest) = (0, Duration::ZERO);
    let attempt = |input: &[u8]| panic::catch_unwind(AssertUnwindSafe(|| property(input)));

    for run in 0..runs {
        let input = match seeds.get(run) {
            Some(&seed) => seed.into(),
            None => mutate::mutate(&corpus, seeds.len(), &mut rng),
        };
        let (edges, began) = (coverage::edges(), Instant::now());
        let Ok(outcome) = attempt(&input) else {
            let input = shorten(input, |input| attempt(input).is_err());
            // Once more, so that the last message is about the short input.
            let _ = attempt(&input);
            panic!("run {run} fails on {}", spell(&input));
        };
        applied += usize::from(outcome.is_some());
        if run >= seeds.len() {
            slowest = slowest.max(began.elapsed());
            corpus.extend((coverage::edges() > edges).then_some(input));
        }
    }
    let (name, kept) = (thread::current(), corpus.len() - seeds.len());
    let name = name.name().unwrap_or_default();
    println!(
        "{name}: {runs} runs, {applied} applied, {kept} found new code, slowest {slowest:.0?}"
    );
    assert!(applied * RAREST >= runs, "the property hardly ever applies; give it better seeds");
}

/// [`bytes`], for a property of text.
pub fn text(runs: usize, seeds: &[&str], property: impl Fn(&str) -> Option<()>) {
    bytes(runs, seeds, |input| property(&String::from_utf8_lossy(input)));
}

/// Takes ever smaller stretches out of `input` for as long as it still `fails`.
fn shorten(mut input: Vec<u8>, fails: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    for width in [256, 64, 16, 4, 3, 2, 1] {
        let mut at = 0;
        while at + width <= input.len() {
            let shorter = [&input[..at], &input[at + width..]].concat();
            if fails(&shorter) { input = shorter } else { at += width.div_ceil(4) }
        }
    }
    input
}

/// As a Rust literal.
fn spell(input: &[u8]) -> String {
    match str::from_utf8(input) {
        Ok(text) => format!("{text:?}"),
        Err(_) => format!("b\"{}\"", input.escape_ascii()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[should_panic(expected = r#"fails on "\0""#)]
    fn a_fault_is_found_and_its_input_shortened() {
        super::text(2000, &["some words"], |text| {
            assert!(!text.contains('\0'));
            Some(())
        });
    }

    #[test]
    #[should_panic(expected = "hardly ever applies")]
    fn a_property_that_never_applies_fails() {
        super::text(100, &["some words"], |_| None);
    }
}
