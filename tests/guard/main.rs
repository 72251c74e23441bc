//! The starter policies, through the same `decide` that the hook uses.
//!
//! Every command here is only a string to decide on. None is run.

#![allow(clippy::unwrap_used, clippy::panic)]

mod cases;
mod files;
mod properties;
mod support;
