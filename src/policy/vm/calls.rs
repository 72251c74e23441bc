//! Emits calls and reads of documents, as any `with` in force changes them.
//!
//! The machine has no `with`. A rule that is used under one is emitted again as a function, which
//! takes the replacing values after its own arguments.

use regorus::Value;
use regorus::rvm::Instruction;
use regorus::rvm::instructions::{BuiltinCallParams, FunctionCallParams};

use super::body::{Emitted, Frame, Register};
use crate::policy::rego::{Callee, Mock, Replacement, RuleId, Target, Term};

/// The machine passes this many arguments. More travel as one array.
const MAX_ARGUMENTS: usize = 8;

impl Frame<'_> {
    /// Binds a rule's parameters and replacements. Returns how many arguments the machine passes.
    pub fn receive(&mut self, arity: usize, mocks: &[(Target, Replacement<()>)]) -> Emitted<usize> {
        let count =
            arity + mocks.iter().filter(|(_, with)| *with == Replacement::Value(())).count();
        let packed = if count > MAX_ARGUMENTS { Some(self.fresh()?) } else { None };
        let mut position = 0_usize;
        let mut next_argument = |frame: &mut Self| {
            let dest = frame.fresh()?;
            if let Some(container) = packed {
                let literal_idx = frame.assembly.literal(&position.into())?;
                frame.emit(Instruction::IndexLiteral { dest, container, literal_idx });
            }
            position += 1;
            Ok(dest)
        };
        for parameter in 0..arity {
            let register = next_argument(self)?;
            self.bind(parameter, register);
        }
        for (target, replacement) in mocks {
            let replacement = match replacement {
                Replacement::Value(()) => Replacement::Value(next_argument(self)?),
                Replacement::Call(callee) => Replacement::Call(*callee),
            };
            self.mocks.push((*target, replacement));
        }
        Ok(if packed.is_some() { 1 } else { count })
    }

    pub(super) fn mock(&mut self, mock: &Mock) -> Emitted {
        let replacement = match mock.replacement {
            Replacement::Call(callee) => Replacement::Call(callee),
            Replacement::Value(var) if mock.path.is_empty() => {
                Replacement::Value(self.term(&Term::Var(var))?)
            }
            Replacement::Value(var) => {
                let whole = self.fresh()?;
                self.read(mock.target, whole)?;
                self.emit(Instruction::CoalesceUndefinedToNull { register: whole });
                let (path, part) =
                    (self.term(&Term::constant(mock.path.clone()))?, self.term(&Term::Var(var))?);
                self.call_builtin("internal.replace", &[whole, path, part], whole);
                Replacement::Value(whole)
            }
        };
        self.mocks.retain(|(target, _)| *target != mock.target);
        self.mocks.push((mock.target, replacement));
        self.mocks.sort();
        Ok(())
    }

    fn replacement(&self, target: Target) -> Option<Replacement<Register>> {
        self.mocks.iter().find(|(other, _)| *other == target).map(|(_, replacement)| *replacement)
    }

    pub(super) fn read(&mut self, target: Target, dest: Register) -> Emitted {
        match (self.replacement(target), target) {
            (Some(Replacement::Value(src)), _) => self.emit(Instruction::Move { dest, src }),
            (_, Target::Input) => self.emit(Instruction::LoadInput { dest }),
            (_, Target::Rule(rule)) => self.call_rule(rule, Vec::new(), dest)?,
            _ => self.load(&Value::new_object(), dest)?,
        }
        Ok(())
    }

    pub(super) fn call(
        &mut self,
        callee: Callee,
        arguments: Vec<Register>,
        dest: Register,
    ) -> Emitted {
        match (self.replacement(Target::Call(callee)), callee) {
            (Some(Replacement::Value(_)), _) => self.read(Target::Call(callee), dest),
            // A replacing function calls the real ones.
            (Some(Replacement::Call(other)), _) => {
                let all = self.mocks.clone();
                self.mocks.retain(|(target, _)| !matches!(target, Target::Call(_)));
                self.call(other, arguments, dest)?;
                self.mocks = all;
                Ok(())
            }
            (None, Callee::Function(rule)) => self.call_rule(rule, arguments, dest),
            (None, Callee::Builtin(name)) => {
                self.call_builtin(name, &arguments, dest);
                Ok(())
            }
        }
    }

    fn call_rule(&mut self, rule: RuleId, mut arguments: Vec<Register>, dest: Register) -> Emitted {
        let mocks = self.mocks.iter().map(|(target, replacement)| match *replacement {
            Replacement::Call(callee) => (*target, Replacement::Call(callee)),
            Replacement::Value(register) => {
                arguments.push(register);
                (*target, Replacement::Value(()))
            }
        });
        let rule_index = self.assembly.instance(&(rule, mocks.collect()))?;
        if arguments.is_empty() {
            self.emit(Instruction::CallRule { dest, rule_index });
            return Ok(());
        }
        if arguments.len() > MAX_ARGUMENTS {
            let packed = self.fresh()?;
            self.emit(Instruction::ArrayNew { dest: packed });
            for value in std::mem::replace(&mut arguments, vec![packed]) {
                self.emit(Instruction::ArrayPush { arr: packed, value });
            }
        }
        let params = FunctionCallParams {
            dest,
            func_rule_index: rule_index,
            num_args: arguments.len() as u8,
            args: padded(&arguments),
        };
        let params_index = self.assembly.program.add_function_call_params(params);
        self.emit(Instruction::FunctionCall { params_index });
        Ok(())
    }

    pub fn call_builtin(&mut self, name: &'static str, arguments: &[Register], dest: Register) {
        let instruction = match (name, arguments) {
            ("equal", &[left, right]) => Instruction::Eq { dest, left, right },
            ("neq", &[left, right]) => Instruction::Ne { dest, left, right },
            ("internal.member_2", &[value, collection]) => {
                Instruction::Contains { dest, collection, value }
            }
            _ => {
                let builtin_index = self.assembly.builtin(name);
                let params = BuiltinCallParams {
                    dest,
                    builtin_index,
                    num_args: arguments.len() as u8,
                    args: padded(arguments),
                };
                Instruction::BuiltinCall {
                    params_index: self.assembly.program.add_builtin_call_params(params),
                }
            }
        };
        self.emit(instruction);
    }
}

fn padded(arguments: &[Register]) -> [Register; MAX_ARGUMENTS] {
    std::array::from_fn(|at| arguments.get(at).copied().unwrap_or_default())
}
