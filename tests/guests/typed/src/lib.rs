//! A component that knows nothing of Paddock. `wit/typed.wit` lists what it exports.

// The exported names are not valid symbols for a native linker.
#![cfg(target_family = "wasm")]

use bindings::Guest;
use bindings::exports::test::typed::counters::{self, CounterBorrow, GuestCounter};
use bindings::exports::test::typed::shapes::{self, Access, Color, Person, Shape};

#[allow(unsafe_code, reason = "generated")]
mod bindings {
    use super::Component;

    wit_bindgen::generate!();
    export!(Component);
}

struct Component;

macro_rules! echo {
    ($($name:ident: $ty:ty,)*) => {
        $(fn $name(value: $ty) -> $ty { value })*
    };
}

impl Guest for Component {
    echo! {
        echo_bool: bool,
        echo_u8: u8,
        echo_u16: u16,
        echo_u32: u32,
        echo_u64: u64,
        echo_s8: i8,
        echo_s16: i16,
        echo_s32: i32,
        echo_s64: i64,
        echo_f32: f32,
        echo_f64: f64,
        echo_char: char,
        echo_string: String,
        echo_bytes: Vec<u8>,
        echo_list: Vec<String>,
        echo_lists: Vec<Vec<i32>>,
        echo_tuple: (u8, String, bool),
        echo_option: Option<u32>,
        echo_nested_option: Option<Option<u32>>,
        echo_result: Result<u32, String>,
        echo_bare_result: Result<(), ()>,
        echo_results: Vec<Result<u32, String>>,
    }

    fn divide(dividend: f64, divisor: f64) -> f64 {
        dividend / divisor
    }

    fn no_params() -> u32 {
        42
    }

    fn no_result(value: String) {
        eprintln!("{value}");
    }

    fn read_file(path: String) -> Result<String, String> {
        std::fs::read_to_string(path).map_err(|error| format!("{:?}", error.kind()))
    }
}

impl shapes::Guest for Component {
    echo! {
        echo_record: Person,
        echo_records: Vec<Person>,
        echo_enum: Color,
        echo_flags: Access,
        echo_variant: Shape,
    }
}

struct Counter(u32);

impl GuestCounter for Counter {
    fn new(start: u32) -> Self {
        Self(start)
    }

    fn get(&self) -> u32 {
        self.0
    }
}

impl counters::Guest for Component {
    type Counter = Counter;

    fn read_counter(counter: CounterBorrow<'_>) -> u32 {
        counter.get::<Counter>().0
    }

    fn add(left_side: i32, right_side: i32) -> i64 {
        i64::from(left_side) + i64::from(right_side)
    }
}
