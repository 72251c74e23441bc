//! Hides the secrets that can be recognised in a command, by their name or by their shape.
//!
//! This runs on every tool call, where compiling one regular expression would cost as much as the
//! whole decision.

use std::ops::Range;

const MASK: &str = "***";

/// A name that ends in one of these has a secret for its value.
const SECRET_NAMES: [&str; 18] = [
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "pass",
    "pwd",
    "apikey",
    "_key",
    "-key",
    "accountkey",
    "auth",
    "authorization",
    "credential",
    "credentials",
    "cookie",
    "signature",
    "_pat",
];

const TOKEN_PREFIXES: [&str; 24] = [
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "xoxb-",
    "xoxp-",
    "xoxa-",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "npm_",
    "pypi-",
    "hf_",
    "eyJ",
    "tct_",
];

/// Programs, and their short option that takes a password.
const PASSWORD_OPTIONS: [(&str, &str); 8] = [
    ("mysql", "-p"),
    ("mysqldump", "-p"),
    ("mariadb", "-p"),
    ("mongosh", "-p"),
    ("sshpass", "-p"),
    ("login", "-p"),
    ("sqlcmd", "-P"),
    ("redis-cli", "-a"),
];

pub fn secrets(text: &str) -> String {
    let (mut masked, mut done, mut position) = (String::with_capacity(text.len()), 0, 0);
    let mut password_option = None;
    while let Some(word) = next_word(text, position) {
        if text[position..word.start].contains([';', '|', '&', '\n']) {
            password_option = None;
        }
        let name = &text[word.clone()];
        password_option = PASSWORD_OPTIONS
            .iter()
            .find(|(program, _)| *program == name)
            .map(|(_, option)| *option)
            .or(password_option);
        position = word.end;
        if let Some(secret) =
            secret_at(text, word, password_option).filter(|secret| !secret.is_empty())
        {
            masked.extend([&text[done..secret.start], MASK]);
            (done, position) = (secret.end, secret.end);
        }
    }
    masked + &text[done..]
}

fn next_word(text: &str, from: usize) -> Option<Range<usize>> {
    let in_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.' | '+');
    let start = from + text[from..].find(in_word)?;
    Some(start..text[start..].find(|c| !in_word(c)).map_or(text.len(), |length| start + length))
}

/// The secret that `word` is or introduces.
fn secret_at(
    text: &str,
    word: Range<usize>,
    password_option: Option<&str>,
) -> Option<Range<usize>> {
    let (name, rest) = (&text[word.clone()], &text[word.end..]);
    let position = |rest: &str| text.len() - rest.len();
    if let Some(address) = rest.strip_prefix("://") {
        let address = address.split(|c: char| c.is_whitespace() || "'\"".contains(c)).next()?;
        let credentials = &address[..address.rfind('@')?];
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let is_login = !user.contains('/') && (name.starts_with("http") || !password.is_empty());
        let is_port = password.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
        return (is_login && !is_port).then(|| word.end + 3..word.end + 3 + credentials.len());
    }
    if name == "-----BEGIN" && rest.lines().next()?.contains("PRIVATE KEY") {
        let body = word.end + rest.find("-----")? + "-----".len();
        return Some(
            body..text[body..].find("-----END").map_or(text.len(), |length| body + length),
        );
    }
    if looks_like_token(name) {
        return Some(word);
    }
    if let Some(option) = password_option.filter(|option| name.starts_with(option)) {
        return Some(value_at(
            text,
            position(text[word.start + option.len()..].trim_start_matches(' ')),
        ));
    }
    if name == "--user" || (name.starts_with("-u") && (name == "-u" || rest.starts_with(':'))) {
        let start = if name == "--user" { word.end } else { word.start + "-u".len() };
        let login = value_at(text, position(text[start..].trim_start_matches([' ', '='])));
        let (user, password) = text[login.clone()].split_once(':')?;
        let are_ids = [user, password].iter().all(|id| id.parse::<u32>().is_ok());
        return (!are_ids && !user.contains('/')).then(|| login.start + user.len() + 1..login.end);
    }
    if matches!(name, "echo" | "printf")
        && rest.split([';', '&', '\n']).next()?.contains("--password-stdin")
    {
        let piped = rest[..rest.find('|')?].trim();
        let start = position(rest.trim_start());
        return (!piped.contains('$')).then_some(start..start + piped.len());
    }
    if name.eq_ignore_ascii_case("bearer") && rest.starts_with(' ') {
        return Some(value_at(text, word.end + 1));
    }

    let lower = name.to_ascii_lowercase();
    if !SECRET_NAMES.iter().any(|ending| lower.ends_with(ending))
        && !["key", "sig"].contains(&lower.as_str())
        && !lower.contains("secret_")
    {
        return None;
    }
    let after_name = rest.trim_start_matches(['"', '\'', '\\']).trim_start_matches(' ');
    let value = match after_name.strip_prefix(['=', ':']) {
        Some(value) => value.trim_start_matches(' '),
        // `--token X`, `aws configure set aws_secret_access_key X` and SQL's `PASSWORD 'X'`.
        None if rest.starts_with(' ')
            && (name.starts_with('-') || name.contains('_') || after_name.starts_with('\'')) =>
        {
            after_name
        }
        None => return None,
    };
    let value = ["Bearer ", "bearer ", "Basic ", "token ", "Token "]
        .iter()
        .find_map(|scheme| value.strip_prefix(scheme))
        .unwrap_or(value);
    if ["authorization", "cookie"].iter().any(|header| lower.ends_with(header))
        && rest.starts_with(':')
        && !value.starts_with('$')
    {
        // A header's value has spaces and semicolons, and ends with the quotes around the header.
        let quote = text[..word.start].chars().next_back().filter(|c| "'\"".contains(*c));
        let length =
            value.find(|c| c == '\n' || quote.map_or("'\"".contains(c), |quote| c == quote));
        return Some(position(value)..position(value) + length.unwrap_or(value.len()));
    }
    // In single quotes, `$` starts no variable.
    Some(value_at(text, position(value)))
        .filter(|found| value.starts_with('\'') || !text[found.clone()].starts_with(['$', '-']))
}

/// A quoted value without its quotes, or a bare one.
fn value_at(text: &str, start: usize) -> Range<usize> {
    let rest = &text[start..];
    let quote = ["\\\"", "\"", "'"].into_iter().find(|quote| rest.starts_with(quote));
    let start = start + quote.map_or(0, str::len);
    let length = match quote {
        Some(quote) => text[start..].find(quote),
        None => rest.find(|c: char| c.is_whitespace() || "\"'&;|".contains(c)),
    };
    start..length.map_or(text.len(), |length| start + length)
}

fn looks_like_token(word: &str) -> bool {
    let count = |class: fn(&u8) -> bool| word.bytes().filter(class).count();
    let has_prefix = word.len() >= 16
        && TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
        && count(u8::is_ascii_digit) + count(u8::is_ascii_uppercase) > 0;
    // Hashes have one letter case, and names have few digits.
    has_prefix
        || (word.len() >= 24
            && !word.contains('.')
            && [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit]
                .map(count)
                .iter()
                .all(|count| *count >= 4))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::secrets;

    #[test]
    fn secrets_are_hidden_and_the_command_stays_readable() {
        for (command, expected) in [
            ("GITHUB_TOKEN=abc123 gh pr list", "GITHUB_TOKEN=*** gh pr list"),
            ("export DB_PASSWORD='two words' && run", "export DB_PASSWORD='***' && run"),
            ("SECRET_KEY_BASE=abc rails s", "SECRET_KEY_BASE=*** rails s"),
            (
                "git clone https://me:p@ss/word@example.com/x.git",
                "git clone https://***@example.com/x.git",
            ),
            (
                "git clone https://t0ken@example.com/x.git",
                "git clone https://***@example.com/x.git",
            ),
            ("psql postgres://app:hunter2@db/app", "psql postgres://***@db/app"),
            ("curl -H 'Authorization: Bearer abc.def' x", "curl -H 'Authorization: Bearer ***' x"),
            (
                "curl -H \"X-Api-Key: abc\" -u me:hunter2 x",
                "curl -H \"X-Api-Key: ***\" -u me:*** x",
            ),
            (
                "curl 'https://x.test/?page=2&access_token=abc&n=1'",
                "curl 'https://x.test/?page=2&access_token=***&n=1'",
            ),
            (
                r#"curl -d '{"password": "a b"}' -d "{\"token\":\"t\"}""#,
                r#"curl -d '{"password": "***"}' -d "{\"token\":\"***\"}""#,
            ),
            (
                "curl -H 'Cookie: a=1; session=abc' -ume:123456 x",
                "curl -H 'Cookie: ***' -ume:*** x",
            ),
            ("curl -H 'Authorization: ApiKey id=\"a\", key=b' x", "curl -H 'Authorization: ***' x"),
            ("PASSWORD='$uper' run", "PASSWORD='***' run"),
            (
                "echo hunter2 | docker login --password-stdin",
                "echo *** | docker login --password-stdin",
            ),
            ("deploy --api-key abc --force", "deploy --api-key *** --force"),
            ("mysql -uroot -phunter2 app; mkdir -p out", "mysql -uroot -p*** app; mkdir -p out"),
            ("docker login -p hunter2 registry", "docker login -p *** registry"),
            (
                "aws configure set aws_secret_access_key a/b+c",
                "aws configure set aws_secret_access_key ***",
            ),
            (
                "psql -c \"ALTER USER app PASSWORD 'hunter2'\"",
                "psql -c \"ALTER USER app PASSWORD '***'\"",
            ),
            ("echo ghp_0123456789abcdefghij | gh auth login", "echo *** | gh auth login"),
            ("use Zq81LmP0aa93KdX7bTyy2VnR now", "use *** now"),
            (
                "-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----",
                "-----BEGIN RSA PRIVATE KEY-----***-----END RSA PRIVATE KEY-----",
            ),
        ] {
            assert_eq!(secrets(command), expected);
        }
    }

    #[test]
    fn ordinary_commands_are_left_alone() {
        for command in [
            "git show 9fceb02d0ae598e95dc970b74767f19372d61af8 -- src/token.rs",
            "git push -u origin feature/password-reset",
            "git clone ssh://git@example.com/x.git",
            "curl http://localhost:3000/@vite/client https://example.com/@scope/pkg",
            "TOKEN=$(get-token) docker run -u 1000:1000 -p 80:80 app",
            "docker login --password-stdin; rg 'the token is' -n",
            "cargo test résumé_parses_as_utf8",
        ] {
            assert_eq!(secrets(command), command);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2048))]

        #[test]
        fn any_text_can_be_masked(text in r#"(token|Cookie|echo|--password-stdin|\||://|@|é|-u|-p|mysql|Bearer|-----BEGIN| PRIVATE KEY|-----|[ =:'"\\/\n]){0,12}"#) {
            prop_assert!(secrets(&text).len() <= 3 * text.len());
        }
    }
}
