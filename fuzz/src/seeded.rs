//! The part of a target that `cargo test` runs: the seeds, and the same variants every time.

use std::iter;
use std::panic::RefUnwindSafe;

use bolero::bolero_engine::BorrowedGeneratorTest;
use bolero::generator::bolero_generator::driver::{ByteSliceDriver, Options};
use bolero::{Test, TypeGenerator, produce};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::input::Input;
use crate::variant::Variant;

/// A property that applies to fewer than one input in so many tests next to nothing.
const RAREST: usize = 25;

pub(crate) fn run(
    runs: usize,
    seeds: &[&str],
    property: impl Fn(&[u8]) -> Option<()> + RefUnwindSafe,
) {
    let variants = variants().take(runs).map(|variant| variant.of(seeds));
    let mut applied = 0;
    let count = |input: &Input| applied += usize::from(property(&input.0).is_some());
    let mut test = BorrowedGeneratorTest::new(count, produce::<Input>());
    for input in seeds.iter().map(|&seed| Vec::from(seed)).chain(variants) {
        if test.test(&mut input.as_slice()).is_err() {
            let Some(shrunk) = test.shrink(input.clone(), None, &Options::default()) else {
                panic!("the property fails now and then on {:?}", Input(input));
            };
            panic!("the property fails on {:?}: {}", shrunk.input, shrunk.error);
        }
    }
    let tried = seeds.len() + runs;
    println!("the property applied to {applied} of {tried} inputs");
    assert!(applied * RAREST >= tried, "the property hardly ever applies; give it better seeds");
}

fn variants() -> impl Iterator<Item = Variant> {
    let mut rng = StdRng::seed_from_u64(0);
    iter::from_fn(move || {
        let entropy: [u8; 128] = rng.random();
        Variant::generate(&mut ByteSliceDriver::new(&entropy, &Options::default()))
    })
}
