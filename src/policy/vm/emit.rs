//! Lays out a program: its roots first, then each rule that they reach.

use std::collections::BTreeMap;
use std::sync::Arc;

use regorus::Value;
use regorus::rvm::instructions::GuardMode;
use regorus::rvm::program::{FunctionInfo, RuleInfo, RuleType};
use regorus::rvm::{Instruction, Program};

use super::body::{Frame, Mocks, RESULT};
use crate::policy::rego::{
    Branch, Definition, Kind, Replacement, Rule, RuleId, Step, Target, Term,
};

/// A body whose values a program reports. Later branches are its `else`.
pub struct Root<'a> {
    pub tag: Value,
    pub branches: &'a [Branch],
}

#[derive(Debug, thiserror::Error)]
pub enum TooLarge {
    #[error("a body holds more than 255 values at once")]
    Body,
    #[error("it needs more than 65,535 instructions or 4,000 rules")]
    Program,
}

/// A rule under a set of `with` replacements. Their values arrive as extra arguments.
pub type Instance = (RuleId, Mocks<()>);

/// What the frames of one program share.
#[derive(Default)]
pub struct Assembly {
    pub program: Program,
    literals: BTreeMap<Value, u16>,
    builtins: Vec<&'static str>,
    instances: Vec<Instance>,
    instance_ids: BTreeMap<Instance, u16>,
}

pub fn emit<'a>(
    rules: &[Rule],
    roots: impl IntoIterator<Item = Root<'a>>,
) -> Result<Vec<u8>, TooLarge> {
    let mut assembly = Assembly::default();
    let mut frame = Frame::new(&mut assembly);
    frame.emit(Instruction::ArrayNew { dest: RESULT });
    for root in roots {
        frame.first_of(root.branches, |frame, branch| {
            for term in [&Term::Const(root.tag.clone()), &branch.value] {
                let value = frame.term(term)?;
                frame.emit(Instruction::ArrayPush { arr: RESULT, value });
            }
            Ok(())
        })?;
    }
    frame.emit(Instruction::Return { value: RESULT });
    assembly.program.dispatch_window_size = frame.size();

    while let Some((rule, mocks)) =
        assembly.instances.get(assembly.program.rule_infos.len()).cloned()
    {
        let info = emit_rule(&mut assembly, &rules[rule], &mocks)?;
        assembly.program.max_rule_window_size =
            assembly.program.max_rule_window_size.max(info.num_registers);
        assembly.program.rule_infos.push(info);
    }
    let metadata = &mut assembly.program.metadata;
    (metadata.compiler_version, metadata.compiled_at, metadata.source_info) = Default::default();
    super::encode(&assembly.program, &assembly.builtins)
}

fn emit_rule(
    assembly: &mut Assembly,
    rule: &Rule,
    mocks: &[(Target, Replacement<()>)],
) -> Result<RuleInfo, TooLarge> {
    let start = assembly.program.instructions.len() as u32;
    let mut frame = Frame::new(assembly);
    let arity = if let Kind::Function { arity } = rule.kind { arity } else { 0 };
    let arguments = frame.receive(arity, mocks)?;
    match rule.kind {
        Kind::Value | Kind::Function { .. } => emit_value(&mut frame, rule)?,
        Kind::Set => {
            frame.emit(Instruction::SetNew { dest: RESULT });
            each_result(&mut frame, &rule.definitions, |frame, _, branch| {
                let value = frame.term(&branch.value)?;
                frame.emit(Instruction::SetAdd { set: RESULT, value });
                Ok(())
            })?;
        }
        Kind::Object | Kind::Package => {
            gather(&mut frame, rule, "internal.object", |definition, branch| {
                let tail = [branch.value.clone(), Term::constant(definition.is_member)];
                Term::Array([&branch.keys[..], &tail].concat())
            })?;
        }
    }
    frame.emit(Instruction::RuleReturn {});

    let (definitions, size) = (Arc::new(vec![vec![start]]), frame.size());
    let mut info = RuleInfo::new(String::new(), RuleType::Complete, definitions, RESULT, size);
    // The machine copies this record on every call, so it holds nothing that needs allocating.
    (info.destructuring_blocks, info.else_bodies) = Default::default();
    info.function_info = (arguments > 0)
        .then(|| FunctionInfo { param_names: Vec::new(), num_params: arguments as u32 });
    Ok(info)
}

fn emit_value(frame: &mut Frame, rule: &Rule) -> Result<(), TooLarge> {
    let (default, given): (Vec<_>, Vec<_>) =
        rule.definitions.iter().partition(|definition| definition.is_default);
    let mut in_turn = default;
    if can_conflict(&given) {
        frame.attempt(|frame| {
            gather(frame, rule, "internal.single", |_, branch| branch.value.clone())?;
            frame.emit(Instruction::Guard { register: RESULT, mode: GuardMode::NotUndefined });
            frame.emit(Instruction::RuleReturn {});
            Ok(())
        })?;
    } else {
        in_turn.splice(..0, given);
    }
    let mut branches = in_turn.into_iter().flat_map(|definition| &definition.branches).peekable();
    while let Some(branch) = branches.next() {
        let return_value = |frame: &mut Frame| {
            frame.steps(&branch.steps, |frame| {
                let src = frame.term(&branch.value)?;
                frame.emit(Instruction::Move { dest: RESULT, src });
                frame.emit(Instruction::RuleReturn {});
                Ok(())
            })
        };
        // When the last branch fails, so does the rule.
        if branches.peek().is_some() { frame.attempt(return_value)? } else { return_value(frame)? }
    }
    Ok(())
}

/// Whether the rule could have two values, so that the first one found is not enough.
fn can_conflict(definitions: &[&Definition]) -> bool {
    fn loops(steps: &[Step]) -> bool {
        steps.iter().any(|step| {
            matches!(step, Step::Each { .. })
                || matches!(step, Step::With(_, inner) if loops(inner))
        })
    }
    let mut branches = definitions.iter().flat_map(|definition| &definition.branches);
    if definitions.len() == 1 {
        return branches.any(|branch| branch.value.as_const().is_none() && loops(&branch.steps));
    }
    let values: Vec<_> = branches.map(|branch| branch.value.as_const()).collect();
    values.iter().any(|value| value.is_none() || *value != values[0])
}

/// Lists an item for every result of the rule, and has the builtin `combine` make them one value.
fn gather(
    frame: &mut Frame,
    rule: &Rule,
    combine: &'static str,
    item: impl Fn(&Definition, &Branch) -> Term,
) -> Result<(), TooLarge> {
    frame.emit(Instruction::ArrayNew { dest: RESULT });
    each_result(frame, &rule.definitions, |frame, definition, branch| {
        let value = frame.term(&item(definition, branch))?;
        frame.emit(Instruction::ArrayPush { arr: RESULT, value });
        Ok(())
    })?;
    let name = frame.term(&Term::constant(format!("`{}`", rule.name())))?;
    frame.call_builtin(combine, &[RESULT, name], RESULT);
    Ok(())
}

fn each_result(
    frame: &mut Frame,
    definitions: &[Definition],
    keep: impl Fn(&mut Frame, &Definition, &Branch) -> Result<(), TooLarge>,
) -> Result<(), TooLarge> {
    let mut given = definitions.iter().filter(|definition| !definition.is_default);
    given.try_for_each(|definition| {
        frame.first_of(&definition.branches, |frame, branch| keep(frame, definition, branch))
    })
}

impl Assembly {
    pub fn literal(&mut self, value: &Value) -> Result<u16, TooLarge> {
        intern(&mut self.literals, &mut self.program.literals, value)
    }

    pub fn instance(&mut self, instance: &Instance) -> Result<u16, TooLarge> {
        intern(&mut self.instance_ids, &mut self.instances, instance)
    }

    pub fn builtin(&mut self, name: &'static str) -> u16 {
        let known = self.builtins.iter().position(|other| *other == name);
        known.unwrap_or_else(|| {
            self.builtins.push(name);
            self.builtins.len() - 1
        }) as u16
    }
}

fn intern<T: Ord + Clone>(
    ids: &mut BTreeMap<T, u16>,
    items: &mut Vec<T>,
    item: &T,
) -> Result<u16, TooLarge> {
    if let Some(id) = ids.get(item) {
        return Ok(*id);
    }
    let id = u16::try_from(items.len()).map_err(|_| TooLarge::Program)?;
    ids.insert(item.clone(), id);
    items.push(item.clone());
    Ok(id)
}
