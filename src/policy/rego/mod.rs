//! Reads Rego files into rules whose names are resolved and whose steps are in running order.
//!
//! It refuses what `opa check` refuses for its meaning: unknown functions, unsafe variables,
//! conflicting rules and recursion. It does not check types.

mod file;
mod ir;
mod lower;
mod module;
mod names;
mod order;
mod ruleset;
mod template;

pub use file::{File, LIBRARY, is_test_file};
pub use ir::{
    Branch, Callee, Definition, Kind, Mock, Origin, Replacement, Rule, RuleId, Step, Target, Term,
    Var,
};
pub use names::{DECISIONS, GUIDANCES};
pub use ruleset::{MAX_DEPTH, RuleSet};
