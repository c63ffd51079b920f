//! The standard `calc` plugin.

mod functions;
mod number;
mod parser;

use paddock_sdk::{plugin, tool};

plugin! { tools: [calculate] }

/// Evaluates arithmetic: + - * / % ^, parentheses, and functions such as sqrt, round, min and max.
#[tool(read_only)]
fn calculate(
    /// Such as (17.5 + 3) * 2
    expression: String,
) -> Result<String, Error> {
    Ok(parser::evaluate(&expression)?.to_string())
}

/// Why an expression has no value, in words that let a model correct it.
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("the expression ends where {0} should follow")]
    Incomplete(&'static str),
    #[error(
        "expected {expected} at character {position}, but found `{found}`. Write plain numbers \
         without units or separators, * for every product, and 15% as 0.15"
    )]
    Unexpected { expected: &'static str, position: usize, found: char },
    #[error("`{0}` is not a number")]
    BadNumber(String),
    #[error("`{0}` is unknown. There are pi, e and the functions {names}", names = functions::SIGNATURES)]
    UnknownName(String),
    #[error("no function `{0}` takes those arguments. There are {names}", names = functions::SIGNATURES)]
    UnknownFunction(String),
    #[error("the expression is nested more than {} deep; work it out in parts", parser::MAX_DEPTH)]
    TooDeep,
    #[error("division by zero")]
    DivisionByZero,
    #[error("the result is infinite or too large")]
    Infinite,
    #[error("the result is not a real number")]
    NotReal,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expressions_give_what_a_person_would_write() {
        for (expression, expected) in [
            ("7/2", "3.5"),
            ("6 / 2", "3"),
            ("2.50 * 4", "10"),
            ("1 + 2 * 3 - 4", "3"),
            ("100 / 10 / 5", "2"),
            ("-2^2", "-4"),
            ("2^3^2", "512"),
            ("2 ** -2", "0.25"),
            ("3 × (8 ÷ 2) − +1", "11"),
            ("7.5 % 2", "1.5"),
            ("0.1 + 0.2", "0.3"),
            ("1234.56 - 1234", "0.56"),
            ("1/3", "0.333333333333333"),
            ("1/3 * 3", "1"),
            ("123456789 * 987654321", "121932631112635269"),
            ("2^100", "1267650600228229401496703205376"),
            ("2^200", "1.60693804425899e60"),
            ("1.5e3 + .5 + 25E-2", "1500.75"),
            ("1e-20", "1e-20"),
            ("-sin(0)", "0"),
            ("sqrt(2)^2", "2"),
            ("9^0.5", "3"),
            ("round(2.675, 2)", "2.68"),
            ("round(-2.5) + floor(1.9) + ceil(1.1) + abs(-4)", "4"),
            ("MAX(1, 5, 3) - min(4, 2)", "3"),
            ("ln(e) + log10(1000) + cos(pi)", "3"),
        ] {
            assert_eq!(calculate(expression.into()).unwrap(), expected, "{expression}");
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (expression, expected) in [
            ("", "ends where a number"),
            ("(1 + 2", "ends where `)`"),
            ("1,000 + 1", "character 2, but found `,`"),
            ("2 × 三", "character 5, but found `三`"),
            ("15% * 80", "15% as 0.15"),
            ("1.2.3", "`1.2.3` is not a number"),
            ("x + 1", "`x` is unknown"),
            ("sqrt(1, 2)", "no function `sqrt` takes"),
            ("1 / (0.3 - 0.1 - 0.2)", "division by zero"),
            ("1 % 0", "division by zero"),
            ("0^-1", "infinite"),
            ("9^9^9", "too large"),
            ("1e999", "too large"),
            ("sqrt(-1)", "not a real number"),
        ] {
            let error = calculate(expression.into()).unwrap_err().to_string();
            assert!(error.contains(expected), "{expression}: {error}");
        }
    }

    #[test]
    fn every_kind_of_nesting_is_limited_but_length_is_not() {
        for opening in ["(", "-", "1^", "abs("] {
            assert!(matches!(calculate(opening.repeat(100_000)), Err(Error::TooDeep)), "{opening}");
        }
        assert_eq!(calculate(format!("{}1{}", "(".repeat(50), ")".repeat(50))).unwrap(), "1");
        assert_eq!(calculate("1+".repeat(10_000) + "0").unwrap(), "10000");
    }

    #[test]
    fn extreme_operands_never_overflow() {
        let operands = ["0", "1e35", "-1e35", "1e-35", "(-2)^127", "2^126", "1/3", "-2147483648"];
        for (a, b) in operands.iter().flat_map(|a| operands.map(|b| (a, b))) {
            for operator in ["+", "-", "*", "/", "%", "^", ","] {
                if let Ok(text) = calculate(format!("round(({a}) {operator} ({b}))")) {
                    assert!(text.parse::<f64>().unwrap().is_finite(), "{a} {operator} {b}");
                }
            }
        }
    }
}
