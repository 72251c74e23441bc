//! `input.parsed`: words paired left to right, with no knowledge of any program.
//!
//! Existing policies count on this exact pairing, odd as it is: `rm -rf build` has the option
//! `-rf` with the value `build`.

use std::collections::BTreeMap;

use crate::shell::Written;

const HAVE_SUBCOMMANDS: [&str; 19] = [
    "git",
    "docker",
    "podman",
    "kubectl",
    "terraform",
    "terragrunt",
    "gh",
    "az",
    "gcloud",
    "aws",
    "npm",
    "pip",
    "uv",
    "cargo",
    "ruff",
    "mypy",
    "black",
    "pytest",
    "vale",
];
const SYSTEM_FOLDERS: [&str; 8] = [
    "/bin",
    "/sbin",
    "/usr/bin",
    "/usr/sbin",
    "/usr/local/bin",
    "/usr/local/sbin",
    "/opt/homebrew/bin",
    "/opt/homebrew/sbin",
];

#[derive(Debug, Default, PartialEq)]
pub struct Parsed<'a> {
    pub executable: &'a str,
    pub subcommand: Option<&'a str>,
    pub arguments: Vec<&'a str>,
    pub flags: Vec<&'a str>,
    /// Every value of each option, in order.
    pub options: BTreeMap<&'a str, Vec<&'a str>>,
    pub test_paths: Vec<&'a str>,
}

impl<'a> Parsed<'a> {
    pub fn new(written: &'a Written) -> Self {
        let words: Vec<&str> = written.words.iter().map(|word| word.text.as_str()).collect();
        let Some((first, rest)) = words.split_first() else { return Self::default() };
        let in_system_folder =
            first.rsplit_once('/').filter(|(folder, _)| SYSTEM_FOLDERS.contains(folder));
        let executable = in_system_folder.map_or(*first, |(_, name)| name);
        let mut parsed = Self { executable, ..Self::default() };
        let mut words = rest.iter().copied().peekable();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                let is_first = parsed.subcommand.is_none() && parsed.arguments.is_empty();
                if is_first && HAVE_SUBCOMMANDS.contains(&executable) && !word.contains(['/', '.'])
                {
                    parsed.subcommand = Some(word);
                } else {
                    parsed.arguments.push(word);
                }
            } else if let Some((name, value)) = word
                .split_once('=')
                .or_else(|| Some((word, words.next_if(|next| !next.starts_with('-'))?)))
            {
                parsed.options.entry(name).or_default().push(value);
            } else {
                parsed.flags.push(word);
            }
        }
        if matches!(executable, "test" | "[") {
            parsed.test_paths = test_paths(rest);
        }
        parsed
    }
}

fn test_paths<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let mut paths = Vec::new();
    for pair in words.windows(2) {
        match pair {
            [left, "-nt" | "-ot" | "-ef"] => paths.push(*left),
            ["-nt" | "-ot" | "-ef", right] => paths.push(*right),
            [test, path] if matches!(test.as_bytes(), [b'-', letter] if b"bcdefghkprsuwxGLNOS".contains(letter)) => {
                paths.push(*path)
            }
            _ => {}
        }
    }
    paths
}
