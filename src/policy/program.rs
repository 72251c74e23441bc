//! One group of rules, loaded and ready to decide.

use regorus::Value;

use super::Outcome;
use super::excerpt::Excerpt;
use super::vm::Machine;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EvalError {
    #[error("the compiled policy cannot be read: {0}")]
    Unreadable(String),
    #[error("{0}")]
    Failed(String),
    #[error("the policy did too much work and was stopped")]
    OverBudget,
    #[error("the rule at {location} gave a malformed result: {cause}")]
    Malformed { location: String, cause: String },
}

impl EvalError {
    pub(super) fn unreadable(cause: impl ToString) -> Self {
        Self::Unreadable(cause.to_string())
    }
}

pub struct Program(Machine);

impl Program {
    /// Loads [`super::Group::bytecode`] that was compiled for this [`super::ENGINE`].
    pub fn load(bytecode: &[u8]) -> Result<Self, EvalError> {
        Machine::load(bytecode).map(Self)
    }

    /// Compiles [`super::Group::source`], whichever engine wrote it.
    pub fn from_source(source: &[u8]) -> Result<Self, EvalError> {
        Self::load(&Excerpt::compile(source)?)
    }

    /// Nothing carries over from one evaluation to the next, not even a failure.
    pub fn evaluate(&mut self, input: &Value) -> Result<Outcome, EvalError> {
        Outcome::read(&self.0.run(input)?)
    }
}
