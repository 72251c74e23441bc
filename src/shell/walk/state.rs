//! The variables and working folder of one shell, each with every value it could have.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::shell::limits::MAX_CASES;
use crate::shell::text::listed;

/// The working folder is kept as a variable, under a name that no variable can have.
pub const CWD: &str = ".";
/// The folders that `pushd` has left.
pub const FOLDER_STACK: &str = "/";
pub const ARGUMENTS: &str = "@";

/// A variable's elements, or `None` for whatever the shell inherited.
pub type Value = Option<Rc<[String]>>;

#[derive(Debug, Clone, PartialEq)]
struct Variable {
    values: Rc<[Value]>,
    is_exported: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct State {
    variables: Rc<BTreeMap<Rc<str>, Variable>>,
    /// Whether `exit` or a jump came before, so that these values do not reach the code after a branch.
    pub has_ended: bool,
}

impl State {
    pub fn len(&self) -> usize {
        self.variables.len()
    }

    pub fn values(&self, name: &str) -> &[Value] {
        self.variables.get(name).map_or(&[None], |variable| &variable.values)
    }

    pub fn is_inherited(&self, name: &str) -> bool {
        self.values(name) == [None]
    }

    pub fn set(&mut self, name: &str, elements: Vec<String>) {
        self.set_values(name, Rc::new([Some(elements.into())]));
    }

    pub fn set_values(&mut self, name: &str, values: Rc<[Value]>) {
        let is_exported = self.variables.get(name).is_some_and(|variable| variable.is_exported);
        Rc::make_mut(&mut self.variables).insert(name.into(), Variable { values, is_exported });
    }

    pub fn export(&mut self, name: &str) {
        let variables = Rc::make_mut(&mut self.variables);
        let inherited = || Variable { values: Rc::new([None]), is_exported: true };
        variables.entry(name.into()).or_insert_with(inherited).is_exported = true;
    }

    /// Gives `name` the values that it has in `other`.
    pub fn restore(&mut self, name: &str, other: &Self) {
        let variables = Rc::make_mut(&mut self.variables);
        match other.variables.get_key_value(name) {
            Some((name, variable)) => variables.insert(Rc::clone(name), variable.clone()),
            None => variables.remove(name),
        };
    }

    /// The variables that a program would find changed, each with one of its values.
    pub fn environment(&self) -> impl Iterator<Item = (&str, &[String])> {
        let passed_on =
            self.variables.iter().filter(|(name, it)| it.is_exported || steers_programs(name));
        passed_on.filter_map(|(name, it)| Some((&**name, &**it.values.iter().flatten().next()?)))
    }

    /// Forgets what a new shell would not inherit.
    pub fn keep_environment(&mut self) {
        let is_kept = |name: &str| name == CWD || name == "TMPDIR" || steers_programs(name);
        Rc::make_mut(&mut self.variables).retain(|name, it| it.is_exported || is_kept(name));
    }

    /// The state after either of two paths.
    pub fn merged(&self, other: Option<&Self>) -> Self {
        let Some(other) = other.filter(|other| self.has_ended || !other.has_ended) else {
            return self.clone();
        };
        if self.has_ended && !other.has_ended || Rc::ptr_eq(&self.variables, &other.variables) {
            return other.clone();
        }
        let mut variables = BTreeMap::clone(&self.variables);
        let only_in_other =
            other.variables.iter().filter(|(name, _)| !self.variables.contains_key(*name));
        variables.extend(
            only_in_other
                .map(|(name, it)| (Rc::clone(name), Variable { values: Rc::new([None]), ..*it })),
        );
        for (name, variable) in &mut variables {
            let theirs = other.variables.get(name);
            variable.is_exported |= theirs.is_some_and(|theirs| theirs.is_exported);
            if !theirs.is_some_and(|theirs| Rc::ptr_eq(&theirs.values, &variable.values)) {
                variable.add(other.values(name));
            }
        }
        Self { variables: Rc::new(variables), has_ended: self.has_ended }
    }

    /// Lets each variable that a loop keeps changing be `unknown` too.
    pub fn widen_changed(&mut self, before: &Self, unknown: char) {
        for (name, variable) in Rc::make_mut(&mut self.variables) {
            if *variable.values != *before.values(name) {
                variable.add(&[Some(Rc::new([unknown.to_string()]))]);
            }
        }
    }
}

impl Variable {
    fn add(&mut self, values: &[Value]) {
        let is_new = |value: &&Value| !self.values.contains(value);
        // One value over the limit is kept, so that using this variable is a gap.
        if self.values.len() <= MAX_CASES && values.iter().any(|value| is_new(&value)) {
            self.values = self.values.iter().chain(values.iter().filter(is_new)).cloned().collect();
        }
    }
}

/// Whether a variable changes which code a program runs. These are taken to be exported already.
pub fn steers_programs(name: &str) -> bool {
    const NAMES: &str = "PATH HOME BASH_ENV ENV ZDOTDIR SHELLOPTS PS4 PROMPT_COMMAND XDG_CONFIG_HOME \
        PAGER MANPAGER EDITOR VISUAL BROWSER LESSOPEN LESSCLOSE SSH_ASKPASS GIT_SSH GIT_SSH_COMMAND \
        GIT_PAGER GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_ASKPASS GIT_EXTERNAL_DIFF GIT_EXEC_PATH \
        GIT_PROXY_COMMAND GIT_DIR GIT_WORK_TREE GIT_TEMPLATE_DIR GH_PAGER NODE_OPTIONS NODE_PATH \
        PYTHONPATH PYTHONHOME PYTHONSTARTUP RUBYOPT RUBYLIB PERL5OPT PERL5LIB JAVA_TOOL_OPTIONS \
        RUSTC_WRAPPER RIPGREP_CONFIG_PATH TAR_OPTIONS";
    name.len() > 2
        && (listed(NAMES, name)
            || ["LD_", "DYLD_", "GIT_CONFIG", "BASH_FUNC_"].iter().any(|it| name.starts_with(it)))
}
