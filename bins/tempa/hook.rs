//! `tempa hook`: one short process per event, which prints its answer and nothing else.

use std::io::{IsTerminal, Write};
use std::panic::{self, AssertUnwindSafe};

use tempa::client;
use tempa::harness::{self, Answer, EventKind, Harness, Payload, Reply};

use crate::{args, machine, watchdog};

#[derive(clap::Args)]
pub struct Args {
    /// The harness that is calling
    #[arg(long, value_name = "ID", value_parser = args::one_harness())]
    harness: &'static dyn Harness,
    /// The event, for payloads that do not name it or cannot be read
    #[arg(long, value_name = "NAME")]
    event: Option<String>,
}

/// Answers before Rust's runtime starts, which reads `/proc/self/maps` and costs a tenth of the
/// hook's time. glibc has handed the arguments to the standard library by then.
#[cfg(all(target_os = "linux", target_env = "gnu", not(test)))]
#[expect(unsafe_code, reason = "a constructor is the only way to run before the runtime")]
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn answer_early() {
        if let Some(hook) = Args::from_plain() {
            let code = hook.run();
            // SAFETY: the reply is flushed, and nothing else needs cleaning up.
            unsafe { libc::_exit(code.into()) }
        }
    }
    answer_early
};

impl Args {
    /// Reads the spelling that Tempa's own hook entries use. Any other goes to the full parser.
    pub fn from_plain() -> Option<Self> {
        let mut words = std::env::args_os().skip(1);
        let Some(first) = words.next() else {
            // Cursor runs Claude Code's entries, and may drop their arguments. A usage error would block every call.
            return is_started_by_cursor()
                .then_some(Self { harness: harness::DEFAULT, event: None });
        };
        if first != "hook" || words.next()? != "--harness" {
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

    /// Returns the exit code.
    pub fn run(self) -> u8 {
        panic::set_hook(Box::new(|_| {}));
        let named = self.event.as_deref().map(|name| self.harness.about().event_kind(name));
        let mut hook = Hook {
            harness: self.harness,
            kind: named.filter(|kind| *kind != EventKind::Unknown).unwrap_or(EventKind::PreTool),
        };
        let answer = match panic::catch_unwind(AssertUnwindSafe(|| hook.answer(self.event))) {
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
    fn answer(&mut self, event_name: Option<String>) -> Result<Answer, String> {
        self.watch();
        let mut payload =
            Payload::read(std::io::stdin().lock()).map_err(|error| error.to_string())?;
        payload.process_dir = std::env::current_dir().ok();
        payload.entry = (self.harness.about().id, event_name);

        let harness = harness::receiver(self.harness, &payload);
        let kind = harness.kind_of(&payload).unwrap_or(EventKind::PreTool);
        if (harness, kind) != (self.harness, self.kind) {
            *self = Self { harness, kind };
            self.watch();
        }
        let machine = machine::try_machine().ok_or(machine::NO_HOME)?;
        let event = harness.decode(kind, payload, &machine).map_err(|error| error.to_string())?;
        Ok(client::hook::answer(&machine, harness, &event))
    }

    fn watch(&self) {
        let answer = Answer::failure(self.kind, "it ran out of time or memory");
        watchdog::arm(self.kind.deadline(), self.harness.encode(self.kind, &answer));
    }
}

pub fn send(reply: &Reply) -> u8 {
    // Whoever has stopped listening still gets the exit code.
    let mut stdout = std::io::stdout();
    let _ = stdout.write_all(reply.stdout.as_bytes()).and_then(|()| stdout.flush());
    let _ = std::io::stderr().write_all(reply.stderr.as_bytes());
    reply.exit_code
}

/// Cursor sets both variables for a hook.
fn is_started_by_cursor() -> bool {
    ["CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR"].iter().all(|name| std::env::var_os(name).is_some())
        && !std::io::stdin().is_terminal()
}
