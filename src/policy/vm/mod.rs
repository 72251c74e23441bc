//! Bytecode for regorus's virtual machine: how it is written, stored and run.
//!
//! The machine treats most of its own errors as "this body failed", which could hide a deny. So the
//! emitter uses only instructions that cannot fail, and leaves arithmetic and conflicts to builtins.

mod body;
mod calls;
mod emit;

use std::sync::Arc;

use regorus::Value;
use regorus::rvm::program::{BuiltinInfo, DeserializationResult};
use regorus::rvm::vm::VmError;
use regorus::rvm::{Program, RegoVM};

pub use emit::{Root, TooLarge, emit};

use super::rego::MAX_DEPTH;
use super::{EvalError, builtins};

/// Enough to look at each word of a 1 MiB command a few dozen times.
const MAX_INSTRUCTIONS: usize = 50_000_000;

/// The builtins' names are kept apart from regorus's format, which would bind them to its own.
fn encode(program: &Program, builtins: &[&str]) -> Result<Vec<u8>, TooLarge> {
    let mut bytes = postcard::to_allocvec(&builtins.join(" ")).map_err(|_| TooLarge::Program)?;
    bytes.extend(program.serialize_binary().map_err(|_| TooLarge::Program)?);
    Ok(bytes)
}

pub struct Machine(RegoVM);

impl Machine {
    pub fn load(bytecode: &[u8]) -> Result<Self, EvalError> {
        let (names, rest) =
            postcard::take_from_bytes::<&str>(bytecode).map_err(EvalError::unreadable)?;
        let DeserializationResult::Complete(mut program) =
            Program::deserialize_binary(rest).map_err(EvalError::unreadable)?
        else {
            return Err(EvalError::unreadable("it is for another version"));
        };
        for name in names.split_terminator(' ') {
            let (_, builtin) = builtins::find(name)
                .ok_or_else(|| EvalError::unreadable(format!("there is no builtin `{name}`")))?;
            program
                .builtin_info_table
                .push(BuiltinInfo { name: String::new(), num_args: builtin.1.into() });
            program.resolved_builtins.push(builtin);
        }
        let mut vm = RegoVM::new();
        vm.set_max_instructions(MAX_INSTRUCTIONS);
        vm.set_max_native_rule_call_depth(MAX_DEPTH);
        vm.load_program(Arc::new(program));
        Ok(Self(vm))
    }

    /// Returns an array in which each result of a [`Root`] follows that root's tag.
    pub fn run(&mut self, input: &Value) -> Result<Value, EvalError> {
        self.0.set_input(input.clone());
        self.0.execute().map_err(|error| match (builtins::take_failure(), error) {
            (Some(cause), _) => EvalError::Failed(cause),
            (None, VmError::InstructionLimitExceeded { .. }) => EvalError::OverBudget,
            (None, other) => EvalError::Failed(other.to_string()),
        })
    }
}
