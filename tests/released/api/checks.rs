//! Statements about a type that compile only while they are true.

use std::panic::{RefUnwindSafe, UnwindSafe};

/// Auto traits, which a change to a private field can take away.
pub(super) trait ThreadSafe: Send + Sync + Unpin {}
impl<T: Send + Sync + Unpin> ThreadSafe for T {}

/// The auto traits that `catch_unwind` asks for.
pub(super) trait PanicSafe: UnwindSafe + RefUnwindSafe {}
impl<T: UnwindSafe + RefUnwindSafe> PanicSafe for T {}

/// The future can be spawned on a runtime with several threads.
pub(super) fn sendable<F: Future + Send>(future: F) -> F {
    future
}

/// The type has these traits.
macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {
        const _: () = {
            const fn check<T: $($bounds)+>() {}
            check::<$type>();
        };
    };
}

/// The struct has these public fields. Without `..` it has no others, so a literal can build it.
macro_rules! fields {
    ($type:ty: $fields:tt) => {
        const _: () = {
            type It = $type;
    $crate::released::api::checks::shape!([It] $fields);
        };
    };
}

/// The enum has these variants. Without `..` it has no others, so a `match` needs no wildcard.
macro_rules! variants {
    ($type:ty: { $($name:ident $(($($tuple:tt)*))? $({ $($named:tt)* })?,)* .. }) => {
        const _: () = {
            type It = $type;
            $($crate::released::api::checks::shape!(
                [It::$name] $(($($tuple)*))? $({ $($named)* })?
            );)*
        };
    };
    ($type:ty: { $($name:ident $(($($tuple:tt)*))? $({ $($named:tt)* })?),* $(,)? }) => {
        variants!($type: { $($name $(($($tuple)*))? $({ $($named)* })?,)* .. });
        const _: fn(&$type) = |it| {
            type It = $type;
            match it {
                $(It::$name { .. } => {})*
            }
        };
    };
}

/// What a struct or a variant of `It` holds. Fields are compared as raw pointers, since a reference
/// would coerce to whatever the field derefs to.
macro_rules! shape {
    ([$($path:tt)+]) => {
        const _: fn() -> It = || $($path)+;
    };
    ([$($path:tt)+] ($($type:ty),*)) => {
        const _: fn($($type),*) -> It = $($path)+;
    };
    ([$($path:tt)+] { $($field:ident: $type:ty,)* .. }) => {
        #[allow(irrefutable_let_patterns, reason = "a struct always matches")]
        const _: fn(&It) = |it| {
            if let $($path)+ { $($field,)* .. } = it {
                $(let _: *const $type = $field;)*
            }
        };
    };
    ([$($path:tt)+] { $($field:ident: $type:ty),* $(,)? }) => {
        $crate::released::api::checks::shape!([$($path)+] { $($field: $type,)* .. });
        const _: fn($($type),*) -> It = |$($field),*| $($path)+ { $($field),* };
    };
}

pub(super) use {fields, implements, shape, variants};
