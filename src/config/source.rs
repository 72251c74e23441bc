//! A config file as text.

/// A text file of a config folder, with no byte order mark and only `\n` line ends.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourceFile {
    /// Relative to the config folder, with forward slashes: `policies/guard/git.rego`.
    pub path: String,
    pub text: String,
}
