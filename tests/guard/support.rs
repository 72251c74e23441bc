//! The starter config, signed and loaded as the hook would, in a made-up workspace.

use std::sync::LazyLock;

use tempa::config::{Decision, starter};
use tempa::decide::{Action, Flags, Judge, Places, ToolCall, Verdict};
use tempa::profile::{Bundle, Claims, SigningKey};
use tempa::publish::Checked;
use tempa::shell::Dialect;

pub fn starter() -> Checked {
    Checked::new(&starter::folder(starter::DEFAULT_TENANT).unwrap())
}

static BUNDLE: LazyLock<Bundle> = LazyLock::new(|| {
    let key = SigningKey::generate().unwrap();
    Bundle::from_bytes(starter().bundle(Claims::default(), &key).unwrap(), &[key.public()]).unwrap()
});

pub fn judge(action: Action, workspace: &str, home: &str) -> Verdict {
    let places = Places { workspace: Some(workspace.into()), home: Some(home.into()), temp: None };
    let judge =
        Judge { profile: &BUNDLE.profile(None).unwrap(), places: &places, protected: None, now: 0 };
    judge.before(&ToolCall::trial(action, workspace), &Flags::default())
}

pub fn verdict(command: &str, dialect: Dialect) -> Verdict {
    let action = Action::Shell { command: command.to_owned(), dialect };
    match dialect {
        Dialect::Posix => judge(action, "/home/dev/project", "/home/dev"),
        Dialect::PowerShell | Dialect::Cmd => judge(action, "C:/Users/dev/project", "C:/Users/dev"),
    }
}

pub fn decision(command: &str) -> Decision {
    verdict(command, Dialect::Posix).decision()
}

/// The lines of a case file. `#` starts a comment line, and `⏎` stands for a line break.
pub fn lines(file: &str) -> impl Iterator<Item = String> {
    file.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(|line| line.replace('⏎', "\n"))
}
