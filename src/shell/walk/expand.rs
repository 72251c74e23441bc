//! Word expansion: from the pieces of a word to the fields that a program receives.

use std::rc::Rc;

use super::state::{CWD, Value};
use super::{Frame, Stream, Walker, expand_braces};
use crate::shell::limits::{Gap, MAX_CASES};
use crate::shell::syntax::{Node, Piece, Word};
use crate::shell::text::{self, BREAK, KEEP};

impl Walker<'_> {
    /// Runs `run` once for each combination of the values that `words` depend on.
    pub(super) fn for_each_case<'w>(
        &mut self,
        words: impl IntoIterator<Item = &'w Word>,
        mut run: impl FnMut(&mut Self) -> Stream,
    ) -> Stream {
        let mut choices = Vec::new();
        for name in [CWD, "HOME", "IFS"] {
            self.add_choice(name, false, &mut choices);
        }
        words.into_iter().for_each(|word| self.add_choices(word, &mut choices));
        if choices.is_empty() {
            return run(self);
        }
        let cases =
            choices.iter().fold(1usize, |count, (_, values)| count.saturating_mul(values.len()));
        if cases > MAX_CASES {
            self.budget.gap(Gap::TooLarge);
        }
        let before = self.state.clone();
        let (mut after, mut output) = (None, Stream::default());
        for mut case in 0..cases.min(MAX_CASES) {
            if !self.budget.step() {
                break;
            }
            self.state = before.clone();
            for (name, values) in &choices {
                self.state.set_values(name, Rc::new([values[case % values.len()].clone()]));
                case /= values.len();
            }
            output.append(run(self));
            after = Some(self.state.merged(after.as_ref()));
        }
        self.state = after.unwrap_or(before);
        self.uncertain(output)
    }

    fn add_choices<'w>(&self, word: &'w Word, choices: &mut Vec<(&'w str, Vec<Value>)>) {
        for piece in word {
            if let Piece::Parameter { parameter, .. } = piece {
                let has_default = parameter.operator.ends_with(['-', '=', '+']);
                let is_positional =
                    parameter.name == "*" || parameter.name.parse::<u8>().is_ok_and(|n| n > 0);
                let name = if is_positional { super::state::ARGUMENTS } else { &parameter.name };
                self.add_choice(name, has_default, choices);
                self.add_choices(&parameter.operand, choices);
            }
        }
    }

    fn add_choice<'w>(
        &self,
        name: &'w str,
        has_default: bool,
        choices: &mut Vec<(&'w str, Vec<Value>)>,
    ) {
        let values = self.state.values(name);
        // `${X:-default}` of an unknown value can give the default.
        let is_unknown = |value: &Value| match value.as_deref() {
            Some([value]) => value.parse().is_ok_and(text::is_unknown),
            Some(_) => false,
            None => self.inherited(name).is_none(),
        };
        let may_be_unset = has_default && values.iter().any(is_unknown);
        if (values.len() > 1 || may_be_unset)
            && choices.len() < MAX_CASES
            && choices.iter().all(|(it, _)| *it != name)
        {
            let unset = may_be_unset.then(|| Some(Rc::from([])));
            choices.push((name, values.iter().cloned().chain(unset).collect()));
        }
    }

    /// Expands a word of a command, which may give any number of fields.
    pub(super) fn fields(&mut self, word: &Word, frame: &Frame, fields: &mut Vec<String>) {
        let mut expanded = String::new();
        self.expand(word, true, frame, &mut expanded);
        if !text::has_marks(&expanded) {
            fields.extend((self.budget.step() && !expanded.is_empty()).then_some(expanded));
            return;
        }
        let words = expand_braces(&expanded, &mut self.budget);
        for field in words.iter().flat_map(|word| word.split(BREAK)).filter(|it| !it.is_empty()) {
            if !self.budget.step() {
                return;
            }
            fields.push(field.replace(KEEP, ""));
        }
    }

    /// Expands a word that is not split, such as the value of an assignment.
    pub(super) fn string(&mut self, word: &[Piece], frame: &Frame) -> String {
        let mut expanded = String::new();
        self.expand(word, false, frame, &mut expanded);
        expanded
    }

    pub(super) fn expand(
        &mut self,
        word: &[Piece],
        is_split: bool,
        frame: &Frame,
        out: &mut String,
    ) {
        for (index, piece) in word.iter().enumerate() {
            let start = out.len();
            match piece {
                Piece::Bare(bare) if is_split => push_bare(bare, out),
                Piece::Quoted(quoted) if is_split && quoted.is_empty() => {
                    // `"$@"` with no arguments is no word at all.
                    let is_list =
                        matches!(word.get(index + 1), Some(Piece::Parameter { quoted: true, .. }));
                    out.extend((!is_list).then_some(KEEP));
                }
                Piece::Bare(literal) | Piece::Quoted(literal) => out.push_str(literal),
                Piece::Parameter { parameter, quoted }
                    if self.may_be_unset_temp(
                        &parameter.name,
                        parameter.operator,
                        &word[index + 1..],
                    ) =>
                {
                    let unknown = self.unknowns.value(&parameter.spelling, &[]).to_string();
                    self.push_value(&unknown, *quoted, is_split, out);
                }
                Piece::Parameter { parameter, quoted } => {
                    self.parameter(parameter, *quoted, is_split, frame, out)
                }
                Piece::Command { body, spelling, quoted } => {
                    let output = self.substitute(body, frame);
                    let mut value = output.text.trim_end_matches('\n').to_owned();
                    if let Ok(mark) = value.parse::<char>()
                        && text::is_unknown(mark)
                    {
                        value = self.unknowns.respelled(mark, spelling).to_string();
                    }
                    self.push_value(&value, *quoted, is_split, out);
                }
                Piece::Process { body, spelling, is_sink } => {
                    // It is a file whose name is one unknown value.
                    let path = self.unknowns.value(spelling, &[]);
                    let mut content = Stream::default();
                    if *is_sink {
                        self.sinks.push(Rc::clone(body));
                    } else {
                        content = self.substitute(body, frame);
                    }
                    self.remember(path.to_string(), &content.text, false);
                    self.pipes.insert(path);
                    out.push(path);
                }
                Piece::Arithmetic(inside) => out.push(self.arithmetic(inside, frame)),
            }
            if !self.budget.text(out.len() - start + 32) {
                return;
            }
        }
    }

    /// `$TMPDIR` is taken to be `/tmp` when it is not known, except where being wrong would turn
    /// the word into `/` or `/*`.
    fn may_be_unset_temp(&self, name: &str, operator: &str, after: &[Piece]) -> bool {
        let literal = |piece: &Piece| match piece {
            Piece::Bare(text) | Piece::Quoted(text) => {
                text.chars().all(|c| "/*".contains(text::unmarked(c)))
            }
            _ => false,
        };
        name == "TMPDIR"
            && operator.is_empty()
            && self.context.temp.is_none()
            && self.state.is_inherited(name)
            && !after.is_empty()
            && after.iter().all(literal)
    }

    /// Adds the result of an expansion, which is split and globbed unless it is quoted.
    pub(super) fn push_value(
        &mut self,
        value: &str,
        quoted: bool,
        is_split: bool,
        out: &mut String,
    ) {
        if !is_split || quoted {
            out.extend((is_split && value.is_empty()).then_some(KEEP));
            return out.push_str(value);
        }
        let separators = self.separators();
        out.extend(
            text::with_wildcards(value)
                .chars()
                .map(|c| if separators.contains(c) { BREAK } else { c }),
        );
    }

    pub(super) fn separators(&mut self) -> String {
        self.scalar("IFS").chars().take(16).collect()
    }

    fn substitute(&mut self, body: &Node, frame: &Frame) -> Stream {
        let frame = Frame { is_captured: true, redirects: Vec::new(), ..frame.clone() };
        let output = self.nested(|walker| walker.subshell(body, &frame));
        text::add_programs(&mut self.substituted, &output.from);
        output
    }

    fn arithmetic(&mut self, inside: &Word, frame: &Frame) -> char {
        let expression = self.string(inside, frame);
        let mark = self.unknowns.name(&format!("$(({expression}))"), &[]);
        let assigns = ["=", "++", "--"].iter().any(|operator| expression.contains(operator));
        let runs = |text: &str| text.contains('[') && (text.contains("$(") || text.contains('`'));
        let mut runs_commands = runs(&expression);
        for name in expression.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
            if text::is_name(name) && !self.state.is_inherited(name) && self.budget.step() {
                // A variable's value is evaluated in turn, and a subscript in it is expanded.
                let values = self.state.values(name).iter().flatten().flat_map(|it| it.iter());
                let size = values.clone().map(String::len).sum();
                runs_commands |= self.budget.text(size) && values.into_iter().any(|it| runs(it));
                if assigns {
                    let number = self.unknowns.name(&format!("${name}"), &[]);
                    self.state.set(name, vec![number.to_string()]);
                }
            }
        }
        if runs_commands {
            self.budget.gap(Gap::Unsupported("a command inside an arithmetic value"));
        }
        mark
    }
}

fn push_bare(bare: &str, out: &mut String) {
    if !bare.bytes().any(|byte| b"*?[{}, \t\n".contains(&byte)) {
        return out.push_str(bare);
    }
    // Only the operand of `${x:-a b}` can hold bare spaces.
    let marked = text::with_braces(&text::with_wildcards(bare));
    out.extend(marked.chars().map(|c| if " \t\n".contains(c) { BREAK } else { c }));
}
