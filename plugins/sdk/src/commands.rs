//! The bindings that [`calls`](crate::calls) and [`exec`](crate::exec) share.

#![allow(missing_docs, reason = "generated")]

wit_bindgen::generate!({ path: "wit/commands", world: "imports" });
