//! Emits the steps and terms of one rule.
//!
//! A failed `Guard` goes on with the innermost loop's next entry, or leaves the innermost attempt,
//! or fails the rule. A variable's register always holds a defined value.

use regorus::Value;
use regorus::rvm::Instruction;
use regorus::rvm::instructions::{
    ComprehensionBeginParams, ComprehensionMode, GuardMode, LoopMode, LoopStartParams,
};

use super::emit::{Assembly, TooLarge};
use crate::policy::rego::{Branch, Callee, Replacement, Step, Target, Term, Var};

pub type Register = u8;
pub type Emitted<T = ()> = Result<T, TooLarge>;
/// The `with` replacements in force, sorted by target.
pub type Mocks<V> = Vec<(Target, Replacement<V>)>;

pub const RESULT: Register = 0;

pub struct Frame<'a> {
    pub(super) assembly: &'a mut Assembly,
    pub(super) mocks: Mocks<Register>,
    variables: Vec<Register>,
    /// Registers are a stack: those below this one are in use.
    next: Register,
    size: Register,
}

impl<'a> Frame<'a> {
    pub fn new(assembly: &'a mut Assembly) -> Self {
        Self {
            assembly,
            mocks: Vec::new(),
            variables: Vec::new(),
            next: RESULT + 1,
            size: RESULT + 1,
        }
    }

    pub fn size(&self) -> Register {
        self.size
    }

    pub fn emit(&mut self, instruction: Instruction) {
        self.assembly.program.instructions.push(instruction);
    }

    /// Runs `keep` for each result of the first branch that has any.
    pub fn first_of(
        &mut self,
        branches: &[Branch],
        keep: impl Fn(&mut Self, &Branch) -> Emitted,
    ) -> Emitted {
        if let [branch] = branches {
            return self.attempt(|frame| frame.steps(&branch.steps, |frame| keep(frame, branch)));
        }
        let found = self.fresh()?;
        self.emit(Instruction::LoadFalse { dest: found });
        for branch in branches {
            self.attempt(|frame| {
                frame.guard(found, GuardMode::Not);
                frame.steps(&branch.steps, |frame| {
                    frame.emit(Instruction::LoadTrue { dest: found });
                    keep(frame, branch)
                })
            })?;
        }
        self.next = found;
        Ok(())
    }

    /// Emits code that may fail without failing what is around it: a comprehension that yields nothing.
    pub fn attempt(&mut self, code: impl FnOnce(&mut Self) -> Emitted) -> Emitted {
        let unused = self.fresh()?;
        let (params_index, body_start) = (
            self.assembly.program.instruction_data.comprehension_begin_params.len(),
            self.here()? + 1,
        );
        self.assembly.program.instruction_data.comprehension_begin_params.push(
            ComprehensionBeginParams {
                mode: ComprehensionMode::Array,
                collection_reg: unused,
                result_reg: unused,
                key_reg: unused,
                value_reg: unused,
                body_start,
                comprehension_end: 0,
            },
        );
        self.emit(Instruction::ComprehensionBegin { params_index: params_index as u16 });
        code(self)?;
        self.emit(Instruction::ComprehensionEnd {});
        self.assembly.program.instruction_data.comprehension_begin_params[params_index]
            .comprehension_end = self.here()?;
        self.next = unused;
        Ok(())
    }

    /// Runs `then` each time all the steps hold.
    pub fn steps(&mut self, steps: &[Step], then: impl FnOnce(&mut Self) -> Emitted) -> Emitted {
        let mut loops = Vec::new();
        steps.iter().try_for_each(|step| self.step(step, &mut loops))?;
        then(self)?;
        loops.into_iter().rev().try_for_each(|open| self.close_loop(open).map(drop))
    }

    fn step(&mut self, step: &Step, loops: &mut Vec<usize>) -> Emitted {
        let first_free = self.next;
        match step {
            Step::Test(term) => {
                self.term(term).map(|value| self.guard(value, GuardMode::Condition))?
            }
            Step::Not(term) => self.term(term).map(|value| self.guard(value, GuardMode::Not))?,
            Step::Unify([left, right]) => {
                let (left, right) = (self.term(left)?, self.term(right)?);
                self.emit(Instruction::AssertEq { left, right });
            }
            Step::Bind(var, term) => return self.defined(term).map(|value| self.bind(*var, value)),
            Step::Each { key, value, of } => {
                loops.push(self.open_loop(LoopMode::ForEach, *key, *value, of)?);
                return Ok(());
            }
            Step::Every { key, value, of, steps } => {
                let (every, mut inner) =
                    (self.open_loop(LoopMode::Every, *key, *value, of)?, Vec::new());
                steps.iter().try_for_each(|step| self.step(step, &mut inner))?;
                // A loop in the body holds if one of its entries does.
                for open in inner.into_iter().rev().chain([every]) {
                    self.close_loop(open).map(|held| self.guard(held, GuardMode::Condition))?;
                }
            }
            Step::Line(_) => {}
            Step::With(mocks, steps) => {
                let outer = self.mocks.clone();
                mocks.iter().try_for_each(|mock| self.mock(mock))?;
                steps.iter().try_for_each(|step| self.step(step, loops))?;
                self.mocks = outer;
                return Ok(());
            }
        }
        self.next = first_free;
        Ok(())
    }

    fn open_loop(&mut self, mode: LoopMode, key: Var, value: Var, of: &Term) -> Emitted<usize> {
        let collection = self.term(of)?;
        let (key_reg, value_reg, result_reg) = (self.fresh()?, self.fresh()?, self.fresh()?);
        self.bind(key, key_reg);
        self.bind(value, value_reg);
        let params = LoopStartParams {
            mode,
            collection,
            key_reg,
            value_reg,
            result_reg,
            body_start: self.here()? + 1,
            loop_end: 0,
        };
        let params_index = self.assembly.program.add_loop_params(params);
        self.emit(Instruction::LoopStart { params_index });
        Ok(params_index.into())
    }

    /// Returns the register that says whether the loop held.
    fn close_loop(&mut self, open: usize) -> Emitted<Register> {
        let loop_end = self.here()? + 1;
        let params = &mut self.assembly.program.instruction_data.loop_params[open];
        params.loop_end = loop_end;
        let (body_start, held) = (params.body_start, params.result_reg);
        self.emit(Instruction::LoopNext { body_start, loop_end });
        Ok(held)
    }

    /// Returns the register of the term's value, which may be undefined.
    pub fn term(&mut self, term: &Term) -> Emitted<Register> {
        if let Term::Var(var) = term {
            return Ok(self.variables[*var]);
        }
        let dest = self.fresh()?;
        self.term_into(term, dest)?;
        self.next = dest + 1;
        Ok(dest)
    }

    /// Like [`Self::term`], but fails the step if the value is undefined.
    pub(super) fn defined(&mut self, term: &Term) -> Emitted<Register> {
        let value = self.term(term)?;
        if !matches!(
            term,
            Term::Var(_)
                | Term::Const(_)
                | Term::Collect(_)
                | Term::Array(_)
                | Term::Set(_)
                | Term::Object(_)
        ) {
            self.guard(value, GuardMode::NotUndefined);
        }
        Ok(value)
    }

    fn term_into(&mut self, term: &Term, dest: Register) -> Emitted {
        let first_free = self.next;
        match term {
            Term::Const(value) => self.load(value, dest)?,
            Term::Var(var) => self.emit(Instruction::Move { dest, src: self.variables[*var] }),
            Term::Input => self.read(Target::Input, dest)?,
            Term::Data => self.read(Target::Data, dest)?,
            Term::Rule(rule) => self.read(Target::Rule(*rule), dest)?,
            Term::Index(pair) => {
                let container = if let Term::Var(var) = pair[0] {
                    self.variables[var]
                } else {
                    self.term_into(&pair[0], dest).map(|()| dest)?
                };
                let instruction = match &pair[1] {
                    Term::Const(key) => Instruction::IndexLiteral {
                        dest,
                        container,
                        literal_idx: self.assembly.literal(key)?,
                    },
                    key => Instruction::Index { dest, container, key: self.term(key)? },
                };
                self.emit(instruction);
            }
            Term::Array(items) | Term::Set(items) => {
                let into_set = matches!(term, Term::Set(_));
                self.start_collection(into_set, dest);
                items.iter().try_for_each(|item| self.add(into_set, dest, item))?;
            }
            Term::Object(fields) => {
                self.load(&Value::new_object(), dest)?;
                for [key, value] in fields {
                    let (key, value) = (self.defined(key)?, self.defined(value)?);
                    self.emit(Instruction::ObjectSet { obj: dest, key, value });
                    self.next = first_free;
                }
            }
            Term::Collect(collect) => {
                self.start_collection(collect.into_set, dest);
                self.attempt(|frame| {
                    frame.steps(&collect.steps, |frame| {
                        frame.add(collect.into_set, dest, &collect.item)
                    })
                })?;
            }
            Term::Call(callee, arguments) => {
                // Builtins and comparisons pass an undefined argument on by themselves.
                let passes_on = self.mocks.is_empty()
                    && matches!(callee, Callee::Builtin(name) if *name != "internal.member_2");
                let registers = arguments
                    .iter()
                    .map(|term| if passes_on { self.term(term) } else { self.defined(term) });
                let registers = registers.collect::<Emitted<Vec<_>>>()?;
                self.call(*callee, registers, dest)?;
            }
        }
        self.next = first_free;
        Ok(())
    }

    fn start_collection(&mut self, is_set: bool, dest: Register) {
        self.emit(if is_set {
            Instruction::SetNew { dest }
        } else {
            Instruction::ArrayNew { dest }
        });
    }

    fn add(&mut self, is_set: bool, to: Register, item: &Term) -> Emitted {
        let first_free = self.next;
        let value = self.defined(item)?;
        self.emit(if is_set {
            Instruction::SetAdd { set: to, value }
        } else {
            Instruction::ArrayPush { arr: to, value }
        });
        self.next = first_free;
        Ok(())
    }

    pub(super) fn load(&mut self, value: &Value, dest: Register) -> Emitted {
        let literal_idx = self.assembly.literal(value)?;
        self.emit(Instruction::Load { dest, literal_idx });
        Ok(())
    }

    fn guard(&mut self, register: Register, mode: GuardMode) {
        self.emit(Instruction::Guard { register, mode });
    }

    pub(super) fn bind(&mut self, var: Var, register: Register) {
        self.variables.resize(self.variables.len().max(var + 1), RESULT);
        self.variables[var] = register;
    }

    pub(super) fn fresh(&mut self) -> Emitted<Register> {
        self.next = self.next.checked_add(1).ok_or(TooLarge::Body)?;
        self.size = self.size.max(self.next);
        Ok(self.next - 1)
    }

    /// The next instruction's position, with room to count one past it.
    fn here(&self) -> Emitted<u16> {
        let position = u16::try_from(self.assembly.program.instructions.len());
        position.ok().filter(|position| *position < u16::MAX).ok_or(TooLarge::Program)
    }
}
