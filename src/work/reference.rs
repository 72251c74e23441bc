//! Finds the reference to an issue in an address, a key, a prompt or a branch's name.
//!
//! A reference is rebuilt from its key, so no title, query or password comes along.

use regex::Regex;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::config::RepoKey;
use crate::shell::listed;

const MAX_KEY_BYTES: usize = 200;
/// A reference is near the start of a prompt. What follows is mostly pasted logs.
const SEARCHED_BYTES: usize = 16 << 10;
/// Standards, algorithms, models and products, which are written as keys are.
const NOT_PROJECTS: &str = "ADR AES AGPL AMD ANSI ARM ASCII BASE BCP BIP BLAKE BSD CAPEC CC CHACHA CLAUDE COVID CP CRC CSS CVE CWE DES \
    DIN ECDSA ECMA ED EIP EN EPL EPSG ERC ES EUC FIPS GB GBK GCC GEMINI GHSA GMT GPL GPT HMAC HS HTML HTTP IEC IEEE INT IP IPV ISBN ISO JAVA \
    JDK JEP JSR KOI LATIN LGPL LLAMA LLVM MD MIL MPEG MPL NIST NODE PBKDF PEP PHP PKCS POSIX PSR PYSEC PYTHON RFC RHEL RS RSA RUSTSEC SECP SHA \
    SOC SP SQL SSL TCP TLS UBUNTU UCS UDP UINT USB UTC UTF UUID WCAG WEST EAST WIN WINDOWS X86";
/// What a number follows in a branch's name without being an issue's.
const NOT_PROJECTS_IN_BRANCHES: &str = "ATTEMPT BACKPORT BACKUP BUG BUGFIX BUILD BUMP CHORE DAY DEMO DEV EXPERIMENT FEAT FEATURE FIX HOTFIX MAIN \
    MASTER PART PATCH PHASE PR RC RELEASE REVERT SPRINT STABLE STAGE STEP TEMP TEST TMP TRY UPDATE UPGRADE VERSION WEEK WIP WORKTREE \
    ADD ALLOW HANDLE LIMIT PYTHON3 REMOVE RETRY RETURN SHOW SUPPORT TOP USE";
/// In a branch's name, one of these before one of [`AFTER_STATUSES`] is HTTP's and not an issue's.
const STATUSES: &str =
    "301 302 304 307 308 400 401 403 404 405 409 410 413 422 429 500 502 503 504";
const AFTER_STATUSES: &str =
    "ERROR ERRORS HANDLER HANDLING NOT PAGE PAGES REDIRECT REDIRECTS RESPONSE RESPONSES STATUS";
/// After these, `#123` is an issue and not a colour or a list's item.
const BEFORE_NUMBERS: &str = "address bug close closes finish fix fixes implement issue on resolve resolves solve story task ticket";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    /// Such as `ABC-123` or `github.com/org/repo#123`.
    pub key: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

/// One of the setting `work_references`.
#[derive(Deserialize)]
struct Tracker {
    pattern: String,
    url: Option<String>,
}

pub struct Finder<'a> {
    repo: Option<&'a RepoKey>,
    trackers: Vec<(Regex, Option<String>)>,
}

impl<'a> Finder<'a> {
    pub fn new(repo: Option<&'a RepoKey>, work_references: &serde_json::Value) -> Self {
        let trackers = Vec::<Tracker>::deserialize(work_references).unwrap_or_default().into_iter();
        Self {
            repo,
            trackers: trackers
                .filter_map(|one| Some((Regex::new(&one.pattern).ok()?, one.url)))
                .collect(),
        }
    }

    /// What someone named on purpose, so any key will do, in either case.
    pub fn given(&self, text: &str) -> Option<Reference> {
        let text = text.trim();
        let number = text.strip_prefix('#').unwrap_or(text);
        let as_key = || key(&text.to_ascii_uppercase()).map(|key| self.with_url(key));
        self.at_address(text)
            .or_else(|| self.of_tenant(text))
            .or_else(as_key)
            .or_else(|| self.in_repo(number))
    }

    /// An address wins, then the tenant's own pattern, then the first key or number.
    pub fn in_prompt(&self, prompt: &str) -> Option<Reference> {
        let prompt = &prompt[..prompt.floor_char_boundary(SEARCHED_BYTES)];
        // Every other piece is a block of code.
        let prose = Vec::from_iter(prompt.split("```").step_by(2)).join(" ");
        let words = prose.split(|c: char| c.is_whitespace() || "()<>[]{}\"'`*,;".contains(c));
        let words = Vec::from_iter(
            words
                .map(|word| word.trim_end_matches(['.', ':', '!', '?']))
                .filter(|word| !word.is_empty()),
        );
        let plain = |(index, word): (usize, &&str)| match word.strip_prefix('#') {
            Some(number) => {
                let before = index
                    .checked_sub(1)
                    .map_or("issue".into(), |before| words[before].to_lowercase());
                self.in_repo(number).filter(|_| listed(BEFORE_NUMBERS, &before))
            }
            None => key(word)
                .filter(|key| !listed(NOT_PROJECTS, project(key)))
                .map(|key| self.with_url(key)),
        };
        let address = words.iter().find_map(|word| self.at_address(word));
        address
            .or_else(|| self.of_tenant(&prose))
            .or_else(|| words.iter().enumerate().find_map(plain))
    }

    /// Such as `feature/ABC-123-login`, `eng-42-login`, `123-login` and `issue-123`.
    pub fn in_branch(&self, branch: &str) -> Option<Reference> {
        let upper = branch.to_ascii_uppercase();
        if listed("DEPENDABOT RENOVATE RELEASE", upper.split('/').next()?) {
            return None;
        }
        let in_segment = |segment: &str| match Vec::from_iter(segment.split(['-', '_']))[..] {
            ["ISSUE" | "ISSUES" | "GH", number, ..] => self.in_repo(number),
            [status, next, ..] if listed(STATUSES, status) && listed(AFTER_STATUSES, next) => None,
            // Not a date.
            [number, next, ..] if is_number(number) => self
                .in_repo(number)
                .filter(|_| !next.starts_with(|c: char| c.is_ascii_digit()) && number.len() < 8),
            [name, number, ..]
                if !listed(NOT_PROJECTS, name) && !listed(NOT_PROJECTS_IN_BRANCHES, name) =>
            {
                key(&format!("{name}-{number}")).map(|key| self.with_url(key))
            }
            _ => None,
        };
        self.of_tenant(branch)
            .or_else(|| self.of_tenant(&upper))
            .or_else(|| upper.split('/').find_map(in_segment))
    }

    fn of_tenant(&self, text: &str) -> Option<Reference> {
        self.trackers.iter().find_map(|(pattern, url)| {
            let key = pattern.find(text)?.as_str().trim();
            let encoded: String = url::form_urlencoded::byte_serialize(key.as_bytes()).collect();
            let reference = Reference {
                key: key.to_owned(),
                url: url.as_ref().map(|url| url.replace("{key}", &encoded)),
            };
            Some(reference).filter(|_| {
                (1..=MAX_KEY_BYTES).contains(&key.len()) && !key.contains(char::is_control)
            })
        })
    }

    fn with_url(&self, key: String) -> Reference {
        self.of_tenant(&key)
            .filter(|known| known.key == key)
            .unwrap_or(Reference { key, url: None })
    }

    fn in_repo(&self, number: &str) -> Option<Reference> {
        let repo = self.repo.filter(|_| is_number(number))?.as_str();
        let address = match Vec::from_iter(repo.split('/'))[..] {
            ["dev.azure.com", organisation, project, ..] => {
                format!("https://dev.azure.com/{organisation}/{project}/_workitems/edit/{number}")
            }
            [host, ..] if host.contains("gitlab") => format!("https://{repo}/-/issues/{number}"),
            _ => format!("https://{repo}/issues/{number}"),
        };
        self.at_address(&address)
            .or_else(|| Some(Reference { key: format!("{repo}#{number}"), url: None }))
    }

    fn at_address(&self, text: &str) -> Option<Reference> {
        let address =
            Url::parse(text).ok().filter(|address| listed("https http", address.scheme()))?;
        let (host, path) = (
            address.host_str()?,
            Vec::from_iter(address.path_segments()?.filter(|name| !name.is_empty())),
        );
        let numbered = |place: &[&str], number: &str| {
            is_number(number)
                .then(|| format!("{}#{number}", [&[host], place].concat().join("/").to_lowercase()))
        };
        let upper = |text: &str| key(&text.to_ascii_uppercase());
        let at = |name: &str| path.iter().position(|segment| *segment == name);
        let selected = address
            .query_pairs()
            .find(|(name, _)| name == "selectedIssue")
            .and_then(|(_, key)| upper(&key));
        let (key, kept) = match path[..] {
            _ if let Some(key) = selected => (key.clone(), format!("browse/{key}")),
            [workspace, "issue", key, ..] if host == "linear.app" => {
                (upper(key)?, format!("{workspace}/issue/{}", upper(key)?))
            }
            _ if let Some(at) = at("_workitems")
                && path.get(at + 1) == Some(&"edit") =>
            {
                // An id is unique in its organisation, which the older addresses have as their host's name.
                let organisation =
                    host.strip_suffix(".visualstudio.com").or(path.first().copied())?;
                let (host, number) = (
                    if host.ends_with(".visualstudio.com") { "dev.azure.com" } else { host },
                    path.get(at + 2).filter(|id| is_number(id))?,
                );
                (
                    format!("{host}/{}#{number}", organisation.to_lowercase()),
                    path[..at + 3].join("/"),
                )
            }
            _ if let Some(at) = at("-")
                && listed("issues work_items", path.get(at + 1)?) =>
            {
                (numbered(&path[..at], path.get(at + 2)?)?, path[..at + 3].join("/"))
            }
            [_, _, "issues", number, ..] if is_number(number) => {
                (numbered(&path[..2], number)?, path[..4].join("/"))
            }
            _ if let Some(at) = at("browse") => {
                (upper(path.get(at + 1)?)?, path[..at + 2].join("/"))
            }
            _ => return None,
        };
        let url = format!("{}/{kept}", address.origin().ascii_serialization());
        Some(Reference { key, url: Some(url) }).filter(|found| found.key.len() <= MAX_KEY_BYTES)
    }
}

fn is_number(text: &str) -> bool {
    (1..=9).contains(&text.len())
        && !text.starts_with('0')
        && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn project(key: &str) -> &str {
    key.split('-').next().unwrap_or_default()
}

/// As Jira and Linear write one.
fn key(word: &str) -> Option<String> {
    let (project, number) = word.split_once('-')?;
    let is_project = (2..=10).contains(&project.len())
        && project.starts_with(|c: char| c.is_ascii_uppercase())
        && project
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
    (is_project && is_number(number)).then(|| word.to_owned())
}
