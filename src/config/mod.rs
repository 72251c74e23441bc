//! Turns a config folder into a checked tree, and that tree into one node's settings.

mod issue;
mod settings;
mod source;

pub use issue::{Issue, Location, Severity, closest};
pub use settings::Decision;
pub use source::SourceFile;
