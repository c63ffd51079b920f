//! Runs a property with [bolero], starting from hand-written seeds.
//!
//! A target is a `#[test]` in a module called `fuzz`, so it can reach what is private. As a test it
//! is brief and always the same. Under `scripts/fuzz`, libFuzzer then goes on, guided by coverage.

mod corpus;
mod input;
mod seeded;
mod tokens;
mod variant;

use std::panic::AssertUnwindSafe;

#[doc(hidden)]
pub use bolero::check;
use bolero::{BorrowedInput, ByteSliceGenerator, DefaultEngine, TestTarget};

use self::input::Input;

/// Tries `property` on each of `seeds`, and then on `runs` variants of them.
///
/// The property takes `&[u8]`. It panics where it does not hold, and returns `None` where it does
/// not apply.
///
/// # Panics
///
/// With a shrunk input on which the property fails, or if it hardly ever applies.
#[macro_export]
macro_rules! bytes {
    ($runs:expr, $seeds:expr, $property:expr) => {
        $crate::run_bytes($crate::check!(), $runs, $seeds, $property)
    };
}

/// [`bytes!`], for a property that takes `&str`.
#[macro_export]
macro_rules! text {
    ($runs:expr, $seeds:expr, $property:expr) => {
        $crate::run_text($crate::check!(), $runs, $seeds, $property)
    };
}

/// What `check!` returns. It must expand in the test, which is how cargo-bolero finds a target.
type Target = TestTarget<ByteSliceGenerator, DefaultEngine, BorrowedInput>;

#[doc(hidden)]
pub fn run_bytes(
    target: Target,
    runs: usize,
    seeds: &[&str],
    property: impl Fn(&[u8]) -> Option<()>,
) {
    let property = AssertUnwindSafe(property);
    seeded::run(runs, seeds, |input| (*property)(input));
    corpus::export(seeds).expect("the corpus can be written");
    // Bolero's random inputs differ from run to run and know nothing of the seeds, so a test asks
    // for none and only replays saved crashes. LibFuzzer ignores the number.
    target.with_iterations(0).with_type::<Input>().for_each(|input: &Input| {
        (*property)(&input.0);
    });
}

#[doc(hidden)]
pub fn run_text(
    target: Target,
    runs: usize,
    seeds: &[&str],
    property: impl Fn(&str) -> Option<()>,
) {
    run_bytes(target, runs, seeds, |input| property(&String::from_utf8_lossy(input)));
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    #[test]
    #[should_panic(expected = r#"fails on "\0""#)]
    fn a_failing_input_is_shrunk() {
        text!(0, &["a seed that is long, with \0 in the middle of it"], |text| {
            assert!(!text.contains('\0'));
            Some(())
        });
    }

    #[test]
    #[should_panic(expected = "the property fails on")]
    fn a_fault_that_no_seed_has_is_found() {
        text!(2000, &["some words"], |text| {
            assert!(!text.contains('\u{feff}'));
            Some(())
        });
    }

    #[test]
    #[should_panic(expected = "hardly ever applies")]
    fn a_property_that_never_applies_fails() {
        text!(100, &["some words"], |_| None);
    }

    #[test]
    fn the_inputs_are_always_the_same_and_begin_with_the_seeds() {
        let tried: [RefCell<Vec<Vec<u8>>>; 2] = Default::default();
        for inputs in &tried {
            bytes!(100, &["one", "two"], |input| {
                inputs.borrow_mut().push(input.to_vec());
                Some(())
            });
        }
        let [first, second] = tried.map(RefCell::into_inner);
        assert_eq!(first, second);
        assert_eq!(first[..2], [b"one", b"two"]);
        assert_eq!(first.len(), 102);
    }
}
