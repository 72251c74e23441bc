//! The names of the tools that Tempa's MCP server has of its own, which some harnesses are told to allow.

pub const WORK_ITEM: &str = "work_item";
pub const WORK_STEP: &str = "work_step";
pub const SEARCH_STANDARDS: &str = "search_standards";
pub const READ_STANDARD: &str = "read_standard";
pub const CHECK_COMMAND: &str = "check_command";

pub const ALL: [&str; 5] = [WORK_ITEM, WORK_STEP, SEARCH_STANDARDS, READ_STANDARD, CHECK_COMMAND];
