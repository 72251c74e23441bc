//! `tempa hook`: one short process per event, which prints its answer and nothing else.

use std::ffi::OsString;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use tempa::client;
use tempa::harness::{self, Answer, EventKind, Harness, Payload, Reply};

use crate::{args, system, watchdog};

#[derive(clap::Args)]
pub struct Args {
    /// The harness that is calling
    #[arg(long, value_name = "ID", value_parser = args::one_harness())]
    harness: &'static dyn Harness,
    /// The event, for payloads that do not name it or cannot be read
    #[arg(long, value_name = "NAME")]
    event: Option<String>,
}

impl Args {
    /// Reads the spelling that Tempa's own hook entries use. Any other goes to the full parser.
    pub fn from_plain(mut words: impl Iterator<Item = OsString>) -> Option<Self> {
        if words.next()? != "hook" || words.next()? != "--harness" {
            return None;
        }
        let harness = harness::by_id(words.next()?.to_str()?)?;
        match (words.next(), words.next(), words.next()) {
            (None, ..) => Some(Self { harness, event: None }),
            (Some(flag), Some(name), None) if flag == "--event" => {
                Some(Self { harness, event: Some(name.into_string().ok()?) })
            }
            _ => None,
        }
    }

    pub fn run(self) -> ExitCode {
        panic::set_hook(Box::new(|_| {}));
        let named = self
            .event
            .as_deref()
            .map(|name| self.harness.event_kind(name))
            .filter(|kind| *kind != EventKind::Unknown);
        let mut hook = Hook { harness: self.harness, kind: named.unwrap_or(EventKind::PreTool) };
        let answer = match panic::catch_unwind(AssertUnwindSafe(|| {
            hook.answer(named, self.event.is_some())
        })) {
            Ok(Ok(answer)) => answer,
            Ok(Err(cause)) => Answer::failure(hook.kind, &cause),
            Err(_) => Answer::failure(hook.kind, "it hit an internal error"),
        };
        let reply = hook.harness.encode(hook.kind, &answer);
        watchdog::disarm();
        send(&reply)
    }
}

/// As much as is known of the event so far. Until more is, it counts as a tool call.
struct Hook {
    harness: &'static dyn Harness,
    kind: EventKind,
}

impl Hook {
    fn answer(&mut self, named: Option<EventKind>, has_name: bool) -> Result<Answer, String> {
        self.watch();
        let mut payload =
            Payload::read(std::io::stdin().lock()).map_err(|error| error.to_string())?;
        payload.process_dir = std::env::current_dir().ok();

        let reported = payload.text("hook_event_name").map(|name| self.harness.event_kind(name));
        let kind = reported.or(named).unwrap_or(if has_name {
            EventKind::Unknown
        } else {
            EventKind::PreTool
        });
        if kind != self.kind {
            self.kind = kind;
            self.watch();
        }
        let event = self.harness.decode(kind, payload).map_err(|error| error.to_string())?;
        let machine = system::try_machine().ok_or(system::NO_HOME)?;
        Ok(client::hook::answer(&machine, self.harness, &event))
    }

    fn watch(&self) {
        let answer = Answer::failure(self.kind, "it ran out of time or memory");
        watchdog::arm(self.kind.deadline(), self.harness.encode(self.kind, &answer));
    }
}

pub fn send(reply: &Reply) -> ExitCode {
    // Whoever has stopped listening still gets the exit code.
    let mut stdout = std::io::stdout();
    let _ = stdout.write_all(reply.stdout.as_bytes()).and_then(|()| stdout.flush());
    let _ = std::io::stderr().write_all(reply.stderr.as_bytes());
    reply.exit_code.into()
}
