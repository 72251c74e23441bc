//! Decides one tool call against one profile, the same way for every harness.

mod call;
pub mod input;

pub use call::{Action, Edit, Places, ToolCall};
