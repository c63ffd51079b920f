//! Numbers that stay exact for as long as they can, so that sums of money come out right.

use std::fmt;

use num_rational::Ratio;
use num_traits::{CheckedAdd, CheckedDiv, CheckedMul, CheckedSub, ToPrimitive, checked_pow};

use crate::Error;

pub(crate) type Fraction = Ratio<i128>;

/// Leaves room in an `i128` for the operations of `Ratio` that have no checked form.
const EXACT_LIMIT: u128 = 10u128.pow(36);

/// A finite number.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Number {
    Exact(Fraction),
    Approximate(f64),
}

impl Number {
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        let float = text.parse().map_err(|_| Error::BadNumber(text.into()))?;
        Self::new(decimal(text), float)
    }

    pub(crate) fn whole(value: i128) -> Self {
        Self::Exact(value.into())
    }

    /// The exact value if there is one that fits, and otherwise the float.
    pub(crate) fn new(exact: Option<Fraction>, float: f64) -> Result<Self, Error> {
        let fits =
            |it: &Fraction| it.numer().unsigned_abs().max(it.denom().unsigned_abs()) <= EXACT_LIMIT;
        match exact.filter(fits) {
            Some(exact) => Ok(Self::Exact(exact)),
            None if float.is_nan() => Err(Error::NotReal),
            None if float.is_infinite() => Err(Error::Infinite),
            None => Ok(Self::Approximate(float)),
        }
    }

    pub(crate) fn exact(self) -> Option<Fraction> {
        match self {
            Self::Exact(exact) => Some(exact),
            Self::Approximate(_) => None,
        }
    }

    pub(crate) fn float(self) -> f64 {
        match self {
            Self::Exact(exact) => *exact.numer() as f64 / *exact.denom() as f64,
            Self::Approximate(float) => float,
        }
    }

    pub(crate) fn add(self, other: Self) -> Result<Self, Error> {
        self.combine(other, Fraction::checked_add, |a, b| a + b)
    }

    pub(crate) fn subtract(self, other: Self) -> Result<Self, Error> {
        self.combine(other, Fraction::checked_sub, |a, b| a - b)
    }

    pub(crate) fn multiply(self, other: Self) -> Result<Self, Error> {
        self.combine(other, Fraction::checked_mul, |a, b| a * b)
    }

    pub(crate) fn divide(self, other: Self) -> Result<Self, Error> {
        self.combine(other.divisor()?, Fraction::checked_div, |a, b| a / b)
    }

    /// Has the sign of the dividend.
    pub(crate) fn remainder(self, other: Self) -> Result<Self, Error> {
        let exact =
            |a: &Fraction, b: &Fraction| a.checked_sub(&a.checked_div(b)?.trunc().checked_mul(b)?);
        self.combine(other.divisor()?, exact, |a, b| a % b)
    }

    pub(crate) fn power(self, exponent: Self) -> Result<Self, Error> {
        let exact = |base: &Fraction, exponent: &Fraction| {
            whole_power(*base, exponent.numer().to_i32().filter(|_| exponent.is_integer())?)
        };
        self.combine(exponent, exact, f64::powf)
    }

    fn divisor(self) -> Result<Self, Error> {
        if self.float() == 0.0 { Err(Error::DivisionByZero) } else { Ok(self) }
    }

    fn combine(
        self,
        other: Self,
        exact: fn(&Fraction, &Fraction) -> Option<Fraction>,
        float: fn(f64, f64) -> f64,
    ) -> Result<Self, Error> {
        let exact = self.exact().zip(other.exact()).and_then(|(a, b)| exact(&a, &b));
        Self::new(exact, float(self.float(), other.float()))
    }
}

fn whole_power(base: Fraction, exponent: i32) -> Option<Fraction> {
    let base = if exponent < 0 { Fraction::ONE.checked_div(&base)? } else { base };
    checked_pow(base, exponent.unsigned_abs() as usize)
}

fn decimal(text: &str) -> Option<Fraction> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, places) = digits.split_once('.').unwrap_or((digits, ""));
    let digits: i128 = format!("{whole}{places}").parse().ok()?;
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(places.len().try_into().ok()?)?;
    whole_power(10.into(), exponent)?.checked_mul(&digits.into())
}

/// An exact whole number in full; any other to the 15 digits that a float is sure of.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(whole) = self.exact().filter(Fraction::is_integer) {
            return write!(f, "{}", whole.numer());
        }
        let float = self.float();
        let rounded = format!("{float:.14e}").parse().ok().filter(|it: &f64| it.is_finite());
        match rounded.unwrap_or(float) {
            0.0 => f.write_str("0"),
            plain if (1e-7..1e15).contains(&plain.abs()) => write!(f, "{plain}"),
            extreme => write!(f, "{extreme:e}"),
        }
    }
}
