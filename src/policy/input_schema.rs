//! The JSON Schema of the `input` document.

use serde_json::{Map, Value, json};

/// The schema that every document matches. It allows no other field, and requires all of these.
pub fn input_schema() -> Value {
    let mut schema = record(
        "What a Tempa policy reads as `input`.",
        [
            ("tool", tool()),
            ("call", call()),
            ("paths", list("The files and folders that it uses.", path())),
            ("event", event()),
            ("parsed", parsed()),
            (
                "resolved_paths",
                map(
                    "Word to path, where they differ: relative inside the workspace, absolute outside.",
                    json!({"type": "string"}),
                ),
            ),
            (
                "expanded_words",
                map("The words whose value is only known at run time.", json!({"const": true})),
            ),
            (
                "session_flags",
                map("The flags that this bundle has set in this session.", json!({})),
            ),
            (
                "file_path",
                json!({"description": "The file that was just edited; otherwise false.", "anyOf": [{"type": "string"}, {"const": false}]}),
            ),
        ],
    );
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    schema["title"] = "Tempa policy input".into();
    schema
}

fn tool() -> Value {
    record(
        "The tool, in the same terms for every harness.",
        [
            (
                "kind",
                one_of(
                    "What sort of tool it is.",
                    &["shell", "read", "write", "fetch", "mcp", "other"],
                ),
            ),
            ("server", text("The MCP server.")),
            ("name", text("The MCP tool, or else the harness's name for the tool.")),
            ("host", text("The host that is fetched from, in lower case.")),
        ],
    )
}

fn call() -> Value {
    record(
        "One simple command, split with knowledge of its program.",
        [
            ("program", text("The program's name, without folder or `.exe`.")),
            ("argv", texts("All of its words.")),
            (
                "operands",
                texts("The words that are neither options nor their values; subcommands first."),
            ),
            ("flags", texts("The name of every option, with clusters opened.")),
            ("options", map("The options that have values.", texts("Each value, in order."))),
            ("wrappers", texts("The programs that it runs under, outermost first.")),
            (
                "env",
                map("The variables that the command line sets for it.", json!({"type": "string"})),
            ),
            ("cwd", text("Its folder after any `cd`; empty when that is only known at run time.")),
            (
                "dynamic",
                flag("Whether the program, or the code it is given, is only known at run time."),
            ),
            ("input_from", texts("The programs whose output reaches it.")),
            ("code_from", texts("The programs whose output it runs as code.")),
        ],
    )
}

fn path() -> Value {
    record(
        "One use of a path.",
        [
            ("path", text("Absolute and with `/`, unless its start is unknown.")),
            ("name", text("Its last component.")),
            ("access", one_of("What is done to it.", &["read", "write", "delete", "other"])),
            (
                "place",
                one_of(
                    "Where it is, after symlinks.",
                    &["workspace", "temp", "home", "outside", "unknown"],
                ),
            ),
            ("recursive", flag("Whether everything below it is affected too.")),
            ("glob", flag("Whether it holds wildcards.")),
            ("unknown", flag("Whether some of it is only known at run time.")),
        ],
    )
}

fn event() -> Value {
    record(
        "The tool call as a whole.",
        [
            ("session_id", text("The harness's id for the session.")),
            ("source_client", text("The harness, such as `claude-code`.")),
            ("tool_name", text("The harness's name for the tool.")),
            ("tool_is_bash", flag("Whether the tool is a shell.")),
            ("command", text("The whole command line.")),
            (
                "parameters",
                json!({"description": "The tool's arguments as the harness sent them."}),
            ),
            ("enabled_bundles", texts("The policy bundles in force.")),
            (
                "workspace_root",
                text("Where the session started; empty when there is no workspace."),
            ),
        ],
    )
}

fn parsed() -> Value {
    let redirect = record(
        "One redirect.",
        [
            ("op", text("The operator, without a descriptor.")),
            ("path", text("The file or delimiter.")),
        ],
    );
    record(
        "One simple command, paired with no knowledge of its program.",
        [
            ("executable", text("The first word, without its folder if that is a system one.")),
            (
                "subcommand",
                json!({"description": "The first argument, for some programs.", "anyOf": [{"type": "string"}, {"type": "null"}]}),
            ),
            ("arguments", texts("The words that belong to no option.")),
            ("flags", texts("The dash words that have no value.")),
            ("options", map("The last value of each option.", json!({"type": "string"}))),
            (
                "repeated_options",
                map("The options given more than once.", texts("The earlier values.")),
            ),
            ("test_paths", texts("The file operands of `test` and `[`.")),
            ("redirects", list("Its redirects.", redirect)),
            ("original", text("The whole command line.")),
        ],
    )
}

fn record<const N: usize>(description: &str, fields: [(&str, Value); N]) -> Value {
    let properties: Map<String, Value> =
        fields.into_iter().map(|(name, field)| (name.to_owned(), field)).collect();
    let required: Vec<&String> = properties.keys().collect();
    json!({"description": description, "type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn map(description: &str, values: Value) -> Value {
    json!({"description": description, "type": "object", "additionalProperties": values})
}

fn list(description: &str, items: Value) -> Value {
    json!({"description": description, "type": "array", "items": items})
}

fn texts(description: &str) -> Value {
    list(description, json!({"type": "string"}))
}

fn text(description: &str) -> Value {
    json!({"description": description, "type": "string"})
}

fn flag(description: &str) -> Value {
    json!({"description": description, "type": "boolean"})
}

fn one_of(description: &str, values: &[&str]) -> Value {
    json!({"description": description, "enum": values})
}
