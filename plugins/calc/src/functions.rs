//! Named constants and functions.

use std::f64::consts;

use num_traits::Signed;

use crate::Error;
use crate::number::{Fraction, Number};

pub(crate) const SIGNATURES: &str = "abs, floor, ceil, round(x), round(x, places), sqrt, \
    pow(x, y), exp, ln, log10, log2, min(a, b, ...), max(a, b, ...), and in radians sin, cos, tan, \
    asin, acos and atan";

pub(crate) fn constant(name: &str) -> Result<Number, Error> {
    match name {
        "pi" => Ok(Number::Approximate(consts::PI)),
        "e" => Ok(Number::Approximate(consts::E)),
        _ => Err(Error::UnknownName(name.into())),
    }
}

pub(crate) fn apply(name: &str, first: Number, rest: &[Number]) -> Result<Number, Error> {
    let exact = |exact: fn(&Fraction) -> Fraction, float: fn(f64) -> f64| {
        Number::new(first.exact().as_ref().map(exact), float(first.float()))
    };
    let approximate = |float: fn(f64) -> f64| Number::new(None, float(first.float()));
    match (name, rest) {
        ("abs", []) => exact(Signed::abs, f64::abs),
        ("floor", []) => exact(Fraction::floor, f64::floor),
        ("ceil", []) => exact(Fraction::ceil, f64::ceil),
        ("round", []) => exact(Fraction::round, f64::round),
        ("round", &[places]) => {
            let scale = Number::whole(10).power(places)?;
            apply("round", first.multiply(scale)?, &[])?.divide(scale)
        }
        ("pow", &[exponent]) => first.power(exponent),
        ("min", _) => Ok(rest.iter().fold(first, |a, &b| if is_less(b, a) { b } else { a })),
        ("max", _) => Ok(rest.iter().fold(first, |a, &b| if is_less(a, b) { b } else { a })),
        ("sqrt", []) => approximate(f64::sqrt),
        ("exp", []) => approximate(f64::exp),
        ("ln", []) => approximate(f64::ln),
        ("log10", []) => approximate(f64::log10),
        ("log2", []) => approximate(f64::log2),
        ("sin", []) => approximate(f64::sin),
        ("cos", []) => approximate(f64::cos),
        ("tan", []) => approximate(f64::tan),
        ("asin", []) => approximate(f64::asin),
        ("acos", []) => approximate(f64::acos),
        ("atan", []) => approximate(f64::atan),
        _ => Err(Error::UnknownFunction(name.into())),
    }
}

fn is_less(a: Number, b: Number) -> bool {
    a.exact().zip(b.exact()).map_or(a.float() < b.float(), |(a, b)| a < b)
}
