//! The kinds of text that config files hold.

use jiff::civil::{Date, date};
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

use super::shape::Shape;
use super::{McpServer, RepoKey, permission};

/// Leaves room for the `tempa-` prefix within the 64 characters that a skill's name may have.
const MAX_NAME_LENGTH: usize = 58;
const DAY: i64 = 24 * 60 * 60;
const EPOCH: Date = date(1970, 1, 1);

/// YAML reads an item that is indented too far, or follows a comma, as more of the one before.
pub const ONE_ON_EACH_LINE: &str =
    "put each on its own line after `- `, all indented alike, with no comma or semicolon";

pub const NAME: Shape = Shape::Format { noun: "a name", check: check_name };

pub const DURATION: Shape = Shape::Format {
    noun: "a length of time",
    check: |text| {
        parse_duration(text)
            .map(drop)
            .ok_or_else(|| "write a number and a unit, such as `15m`, `12h` or `7d`".into())
    },
};

pub const REPO: Shape = Shape::Format { noun: "a repo's address", check: check_repo };

pub const PERMISSION: Shape = Shape::Format { noun: "a permission rule", check: permission::check };

pub const CHECK: Shape = Shape::Format {
    noun: "the start of a command",
    check: |command| {
        check_typed(command)?;
        permission::check(&format!("Bash({command})"))
            .map_err(|_| "write one simple command, such as `cargo test`".into())
    },
};

pub const RISKY_PATH: Shape = Shape::Format {
    noun: "a path's pattern",
    check: |pattern| match pattern.trim().is_empty() || pattern.contains('\\') {
        true => Err("write a pattern as in .gitignore, such as `src/auth/**`".into()),
        false if pattern.starts_with('!') => {
            Err("`!` cannot take a path out: list only those that are risky".into())
        }
        false => permission::check(&format!("Edit({pattern})")),
    },
};

pub const URL: Shape = Shape::Format {
    noun: "a web address",
    check: |text| {
        let rest = text
            .strip_prefix("https://")
            .or_else(|| text.strip_prefix("http://"))
            .unwrap_or_default();
        let valid =
            !rest.is_empty() && !rest.contains(|c: char| c.is_whitespace() || c.is_control());
        if valid {
            Ok(())
        } else {
            Err("write an address that starts with `https://` and has no spaces".into())
        }
    },
};

pub const MCP_URL: Shape = Shape::Format {
    noun: "an MCP server's address",
    check: |text| Ok(McpServer::address(text).map(drop)?),
};

pub const VERSION: Shape = Shape::Format { noun: "a version", check: check_version };

pub const PACK: Shape =
    Shape::Format { noun: "a library pack", check: |text| text.parse::<super::PackId>().map(drop) };

pub const REGEX: Shape = Shape::Format {
    noun: "a regular expression",
    check: |text| {
        let cause = |error: regex::Error| {
            error.to_string().lines().last().unwrap_or_default().replace("error: ", "")
        };
        regex::Regex::new(text)
            .map(drop)
            .map_err(|error| format!("mend the pattern: {}", cause(error)))
    },
};

pub const EXPIRY: Shape = Shape::Format {
    noun: "a date or a time",
    check: |text| {
        parse_expiry(text).map(drop).ok_or_else(|| {
            "write a date such as `2030-06-30`, or a time with its offset such as `2030-06-30T17:00:00Z`".into()
        })
    },
};

pub const EMAIL: Shape = Shape::Format {
    noun: "an e-mail address",
    check: |text| {
        check_typed(text)?;
        let is_plain = |part: &str| {
            !part.is_empty()
                && !part
                    .contains(|c: char| c.is_whitespace() || c.is_control() || "@*<>,:".contains(c))
        };
        match text.split_once('@') {
            Some((name, domain)) if is_plain(name) && is_plain(domain) => Ok(()),
            _ => {
                Err("write the one address that they sign in with, such as `ana@example.com`"
                    .into())
            }
        }
    },
};

pub const REASON: Shape = Shape::Format {
    noun: "a reason",
    check: |text| if text.trim().is_empty() { Err("say why it is needed".into()) } else { Ok(()) },
};

pub const RULE_ID: Shape =
    Shape::Format { noun: "the id of a rule that can be lifted", check: check_rule_id };

fn check_rule_id(text: &str) -> Result<(), String> {
    let is_place = text
        .rsplit_once(".rego:")
        .is_some_and(|(_, line)| line.starts_with(|c: char| c.is_ascii_digit()));
    if text.starts_with("tempa/") {
        Err("delete the file: Tempa's own rules have no exceptions".into())
    } else if is_place {
        Err("give the rule an id, and name that: a line number moves with every edit".into())
    } else if text.trim().is_empty() || text.contains(char::is_control) {
        Err("write the id that `tempa policy check` shows, on one line".into())
    } else {
        Ok(())
    }
}

/// Names become file names and frontmatter values in every harness, so they stay plain.
pub fn check_name(text: &str) -> Result<(), String> {
    let plain = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !text.ends_with('.')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if plain && text.len() <= MAX_NAME_LENGTH {
        Ok(())
    } else {
        Err(format!(
            "use up to {MAX_NAME_LENGTH} ASCII letters, digits, `-`, `_` and `.`, starting with a letter or digit"
        ))
    }
}

/// For text that is compared: what a word processor or a web page puts in looks right, and matches nothing.
pub fn check_typed(text: &str) -> Result<(), String> {
    let is_unseen = |c: &char| {
        matches!(
            c,
            '\u{a0}' | '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'
                ..='\u{202f}' | '\u{2060}' | '\u{feff}'
        )
    };
    let is_option = |word: &str| word.strip_prefix(['–', '—']).is_some_and(|rest| !rest.is_empty());
    if let Some(unseen) = text.chars().find(is_unseen) {
        Err(format!("type it again: it holds the invisible character U+{:04X}", u32::from(unseen)))
    } else if text.contains(['“', '”', '„', '‘']) {
        Err("replace its curly quotes by straight ones".into())
    } else if text.split(' ').any(is_option) {
        Err("replace its long dash by `-` or `--`".into())
    } else {
        Ok(())
    }
}

/// A backslash escapes a bracket or the like. Any other was meant to part folders.
pub fn check_slashes(pattern: &str) -> Result<(), String> {
    let escapes =
        |after: &str| after.starts_with(['[', ']', '{', '}', '(', ')', '!', '?', '#', ' ']);
    match pattern.split('\\').skip(1).all(escapes) {
        true => Ok(()),
        false => Err("write `/` between folders, on Windows too".into()),
    }
}

fn check_repo(text: &str) -> Result<(), String> {
    check_typed(text)?;
    let is_address = |word: &&str| {
        RepoKey::from_remote(word).is_some_and(|key| {
            key.as_str().split('/').next().is_some_and(|host| host.contains('.'))
        })
    };
    if text.split([' ', ',', ';']).filter(is_address).count() > 1 || text.ends_with([',', ';']) {
        return Err(ONE_ON_EACH_LINE.into());
    }
    let key = RepoKey::from_remote(text);
    let segments: Vec<_> = key.iter().flat_map(|key| key.as_str().split('/')).collect();
    let fix = match segments[..] {
        _ if text.contains('*') => "list each repo: wildcards are not matched",
        ["github.com" | "gitlab.com" | "bitbucket.org", _] => {
            "list each repo: an organisation is not matched"
        }
        ["github.com", _, _, _, ..] => {
            "end it after the repo's name: a branch or a folder is not matched"
        }
        [_, ref path @ ..] if path.contains(&"-") => {
            "end it after the repo's name: a branch or a folder is not matched"
        }
        [host, ref path @ ..] if path.len() > 1 || host.contains('.') || text.contains(':') => {
            return Ok(());
        }
        _ => {
            "write the host and the path, such as `github.com/your-org/api`, or paste the remote's URL"
        }
    };
    Err(fix.into())
}

pub fn check_version(text: &str) -> Result<(), String> {
    let valid = text
        .parse::<semver::Version>()
        .is_ok_and(|version| version.pre.is_empty() && version.build.is_empty());
    if valid { Ok(()) } else { Err("write three numbers, such as `1.2.0`".into()) }
}

/// A positive length of time, such as `15m` or `7d`, in seconds.
pub fn parse_duration(text: &str) -> Option<u64> {
    let duration =
        text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    u64::try_from(duration.as_secs()).ok().filter(|seconds| *seconds > 0)
}

/// The Unix second at which something lapses. A date holds through its end in UTC.
pub fn parse_expiry(text: &str) -> Option<i64> {
    // As a date, a time without an offset would be read too, and lose its hour.
    if text.len() == "2030-06-30".len() {
        Some(text.parse::<Date>().ok()?.duration_since(EPOCH).as_secs() + DAY)
    } else {
        text.parse().ok().map(Timestamp::as_second)
    }
}

pub fn describe_expiry(expires_at: i64) -> String {
    let described = if expires_at % DAY == 0 {
        let last_day = EPOCH.checked_add(SignedDuration::from_secs(expires_at.saturating_sub(DAY)));
        last_day.map(|day| format!("the end of {day} UTC"))
    } else {
        Timestamp::from_second(expires_at).map(|time| time.to_string())
    };
    described.unwrap_or_else(|_| format!("Unix time {expires_at}"))
}
