//! Redirects: the files they open, and the text they carry in and out.

use std::mem::{replace, take};
use std::rc::Rc;

use super::{Frame, Stream, Walker};
use crate::shell::syntax::{Node, Redirect};
use crate::shell::text;
use crate::shell::{Access, PathUse};

/// A redirect whose target has been expanded.
pub struct Opened {
    pub op: &'static str,
    pub target: String,
    pub paths: Vec<PathUse>,
}

/// Where a command's standard output goes.
pub enum Destination {
    Onward,
    Nowhere,
    File { path: String, appends: bool },
}

impl Walker<'_> {
    /// Runs a compound command that has redirects, which show on each of the parts inside it.
    pub(super) fn redirected(
        &mut self,
        body: &Node,
        redirects: &[Redirect],
        frame: &Frame,
    ) -> Stream {
        self.for_each_case(redirects.iter().flat_map(Redirect::words), |walker| {
            let outer_sinks = take(&mut walker.sinks);
            let mut inner = frame.clone();
            let destination = walker.open(redirects, &mut inner);
            let (reported, sinks) = (walker.reported, take(&mut walker.sinks));
            let output = walker.run(body, &inner);
            if walker.reported == reported {
                walker.execute(&[], &inner, false);
            }
            walker.sinks = sinks;
            walker.run_sinks(&output, frame);
            walker.sinks = outer_sinks;
            walker.deliver(output, destination)
        })
    }

    pub(super) fn open(&mut self, redirects: &[Redirect], frame: &mut Frame) -> Destination {
        let mut destination = Destination::Onward;
        for redirect in redirects {
            let outer = take(&mut self.substituted);
            let mut targets = Vec::new();
            match redirect.op {
                "<<" | "<<<" => targets.push(self.string(&redirect.target, frame)),
                _ => self.fields(&redirect.target, frame, &mut targets),
            }
            let body = redirect.body.as_ref().map(|body| self.string(body, frame));
            let from = replace(&mut self.substituted, outer);
            for target in targets {
                let input = match redirect.op {
                    "<<" => body.clone(),
                    "<<<" => Some(format!("{target}\n")),
                    "<" | "<>" => Some(self.content_or_unknown(&target, frame, &[])),
                    "<&" => self.content(&format!("/dev/fd/{target}"), frame),
                    _ => None,
                };
                match (input, redirect.descriptor) {
                    (Some(text), None | Some(0)) => {
                        frame.stdin = Some(Rc::new(Stream { text, from: from.clone() }))
                    }
                    (Some(text), Some(number)) => {
                        drop(self.files.insert(format!("/dev/fd/{number}"), text))
                    }
                    (None, None | Some(1))
                        if !redirect.op.starts_with('<') && target != "/dev/stdout" =>
                    {
                        frame.is_captured = true;
                        destination = self.destination(redirect.op, &target, frame);
                    }
                    (None, _) => {}
                }
                self.record(redirect.op, target, frame);
            }
        }
        destination
    }

    fn destination(&mut self, op: &str, target: &str, frame: &Frame) -> Destination {
        match (op, target) {
            (">&", "1") => Destination::Onward,
            (">&", _) | (_, "/dev/null") => Destination::Nowhere,
            _ => Destination::File { path: self.file_key(target, frame), appends: op == ">>" },
        }
    }

    fn record(&mut self, op: &'static str, target: String, frame: &mut Frame) {
        let is_descriptor = target.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        let accesses: &[Access] = match op {
            ">&" | "<&" if is_descriptor => return,
            "<<" | "<<<" => &[],
            "<" | "<&" => &[Access::Read],
            "<>" => &[Access::Read, Access::Write],
            _ => &[Access::Write],
        };
        let mut paths = Vec::new();
        for access in accesses {
            let cwd = self.scalar(super::state::CWD);
            self.locate(&target, &cwd, *access, false, frame, &mut paths);
        }
        frame.redirects.push(Rc::new(Opened { op, target, paths }));
        // Frames are copied for each command, so their size has to be paid for.
        self.budget.text(frame.redirects.len() * 8);
    }

    /// Sends output where its redirect says, and returns what is left for the pipe.
    pub(super) fn deliver(&mut self, output: Stream, destination: Destination) -> Stream {
        match destination {
            Destination::Onward => return output,
            Destination::Nowhere => {}
            Destination::File { path, appends } => self.remember(path, &output.text, appends),
        }
        Stream::default()
    }

    pub(super) fn run_sinks(&mut self, input: &Stream, frame: &Frame) {
        for sink in take(&mut self.sinks) {
            if self.budget.text(input.text.len()) {
                let mut from = input.from.clone();
                text::add_programs(&mut from, &self.substituted);
                let stdin = Some(Rc::new(Stream { text: input.text.clone(), from }));
                let frame = Frame { stdin, redirects: Vec::new(), ..frame.clone() };
                self.nested(|walker| walker.subshell(&sink, &frame));
            }
        }
    }
}
