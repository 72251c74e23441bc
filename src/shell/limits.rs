//! The bounds on one analysis, and the gaps left where it had to stop.

pub const MAX_COMMAND_BYTES: usize = 1 << 20;
pub const MAX_DEPTH: usize = 64;
pub const MAX_PARTS: usize = 2_000;
/// Combinations of branch-dependent values that one command is tried with.
pub(super) const MAX_CASES: usize = 64;
pub(super) const MAX_VARIABLES: usize = 256;
/// Commands, words and paths, counted again each time a loop or a function repeats them.
const MAX_STEPS: usize = 50_000;
/// Text produced by expansion, or kept in parts.
const MAX_TEXT_BYTES: usize = 24 << 20;
/// Text handed to the parser, which reads nested scripts once more at each level.
const MAX_PARSED_BYTES: usize = 4 << 20;
const MAX_GAPS: usize = 8;

/// Why some of a command could not be analysed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Gap {
    #[error("the command is longer than 1 MiB")]
    TooLong,
    #[error("the command nests more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("the command has more than {MAX_PARTS} parts")]
    TooManyParts,
    #[error("the command expands to more than can be checked")]
    TooLarge,
    #[error("the command does not parse: {0}")]
    Syntax(String),
    #[error("the command uses {0}, which cannot be followed")]
    Unsupported(&'static str),
}

/// Counts the work done. Once any allowance runs out, all further work is refused.
#[derive(Debug, Default)]
pub(super) struct Budget {
    steps: usize,
    text: usize,
    parsed: usize,
    depth: usize,
    spent: bool,
    pub gaps: Vec<Gap>,
}

impl Budget {
    pub fn gap(&mut self, gap: Gap) {
        if self.gaps.len() < MAX_GAPS && !self.gaps.contains(&gap) {
            self.gaps.push(gap);
        }
    }

    pub fn stop(&mut self, gap: Gap) {
        if !self.spent {
            self.spent = true;
            self.gap(gap);
        }
    }

    pub fn is_spent(&self) -> bool {
        self.spent
    }

    pub fn step(&mut self) -> bool {
        self.steps += 1;
        self.allow(self.steps <= MAX_STEPS)
    }

    pub fn text(&mut self, bytes: usize) -> bool {
        self.text = self.text.saturating_add(bytes);
        self.allow(self.text <= MAX_TEXT_BYTES)
    }

    /// Running out here refuses only this text, so that what is already parsed is still walked.
    pub fn parse(&mut self, bytes: usize) -> bool {
        self.parsed = self.parsed.saturating_add(bytes + 128);
        if self.parsed > MAX_PARSED_BYTES {
            self.gap(Gap::TooLarge);
        }
        self.parsed <= MAX_PARSED_BYTES && !self.spent
    }

    /// Goes one level deeper, unless that is too deep. Follow a `true` with [`Self::leave`].
    pub fn enter(&mut self) -> bool {
        if self.depth == MAX_DEPTH {
            self.gap(Gap::TooDeep);
            return false;
        }
        self.depth += 1;
        true
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    pub fn depth_left(&self) -> usize {
        MAX_DEPTH - self.depth
    }

    fn allow(&mut self, within: bool) -> bool {
        if !within {
            self.stop(Gap::TooLarge);
        }
        !self.spent
    }
}
