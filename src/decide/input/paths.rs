//! Follows symlinks and globs on disk, and says which place a path is in.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::globs::Globs;
use crate::shell::{Access, Context, Location, PathUse, Pattern, Reach, normalise, split_root};

const TEMP_FOLDERS: [&str; 7] = [
    "/tmp",
    "/var/tmp",
    "/dev/shm",
    "/private/tmp",
    "/private/var/tmp",
    "/var/folders",
    "/private/var/folders",
];
/// As many as Linux follows.
const MAX_LINKS: usize = 40;
/// Bytes of path handed to the system, in all.
const MAX_LOOKUP_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Workspace,
    /// Inside a temp folder, but not the folder itself or all that is in it.
    Temp,
    Home,
    Outside,
    Unknown,
}

impl Place {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Workspace => "workspace",
            Self::Temp => "temp",
            Self::Home => "home",
            Self::Outside => "outside",
            Self::Unknown => "unknown",
        }
    }
}

/// A path that a call uses. One that goes through a symlink is listed both as it was named and as
/// where it leads, and a glob both as written and as each file that it matches now.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TouchedPath {
    /// Absolute and with `/`, unless its start is unknown. Wildcards and unknowns are as written.
    pub path: String,
    /// The word that named it.
    pub word: String,
    pub access: Access,
    /// Where it really is, after symlinks.
    pub place: Place,
    pub recursive: bool,
    pub glob: bool,
    /// Whether some of it is only known at run time.
    pub unknown: bool,
    /// The literal start of `path`, and the rest.
    start: String,
    pattern: Pattern,
}

impl TouchedPath {
    /// The last component.
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// Whether it could be above, equal to or below the absolute path `target`, in any letter case
    /// where it is literal. A wholly unknown path, such as `$X`, reaches nothing.
    pub fn reach(&self, target: &Path) -> Reach {
        let target = path_text(target);
        let components =
            |path| str::split(path, '/').filter(|it| !it.is_empty()).collect::<Vec<_>>();
        let (start, target) = (components(&self.start), components(&target));
        if !start.iter().zip(&target).all(|(ours, theirs)| ours.eq_ignore_ascii_case(theirs)) {
            return Reach::default();
        }
        target
            .get(start.len()..)
            .map_or(Reach { below: true, ..Reach::default() }, |rest| self.pattern.reach(rest))
    }
}

/// A path as policies see it: normalised, and with `/` on every system.
pub fn path_text(path: &Path) -> String {
    let text = path.to_string_lossy();
    let text = text.strip_prefix(r"\\?\").unwrap_or(&text);
    match split_root(text) {
        (root, rest) if root.len() > 1 => {
            normalise(&format!("{}:/{}", root[..1].to_ascii_uppercase(), rest.replace('\\', "/")))
        }
        _ => normalise(text),
    }
}

/// With links followed, to compare with a call's own paths.
pub fn real_path(path: &Path) -> String {
    Resolver::new(&Context::default()).real(&path_text(path), true)
}

/// The same for many paths, looking only once at the folders that they share.
pub fn real_paths<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<String> {
    let context = Context::default();
    let mut resolver = Resolver::new(&context);
    paths.map(|path| resolver.real(&path_text(path), true)).collect()
}

/// The rest of `path`, if it is `folder` or inside it.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let folder = folder.trim_end_matches('/');
    let (start, rest) = path.split_at_checked(folder.len())?;
    let is_same =
        start == folder || split_root(folder).0.len() > 1 && start.eq_ignore_ascii_case(folder);
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }.filter(|_| is_same)
}

pub struct Resolver<'a> {
    context: &'a Context<'a>,
    /// The real workspace, home and temp folders, found when first needed.
    roots: Option<Vec<(String, Place)>>,
    /// Where each path looked at so far leads, if it is a symlink.
    links: BTreeMap<String, Option<String>>,
    lookup_bytes: usize,
    globs: Globs,
}

impl<'a> Resolver<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            roots: None,
            links: BTreeMap::new(),
            lookup_bytes: 0,
            globs: Globs::default(),
        }
    }

    /// Whether some symlinks or globs went unfollowed.
    pub fn is_spent(&self) -> bool {
        self.lookup_bytes > MAX_LOOKUP_BYTES || self.globs.is_spent()
    }

    /// A search reads all of a folder that it is given.
    pub fn resolve_all(&mut self, uses: Vec<PathUse>, is_search: bool) -> Vec<TouchedPath> {
        let mut paths = Vec::with_capacity(uses.len());
        for mut path in uses {
            let Location { start, pattern, .. } = &path.location;
            path.recursive |=
                is_search && (pattern.is_deep() || pattern.is_empty() && Path::new(start).is_dir());
            self.resolve(&path, &path.location, &mut paths);
            for start in self.globs.expand(&path) {
                let location = Location {
                    start,
                    rest: String::new(),
                    pattern: Pattern::default(),
                    is_folder: path.location.is_folder,
                };
                self.resolve(&path, &location, &mut paths);
            }
        }
        paths
    }

    fn resolve(&mut self, path: &PathUse, location: &Location, paths: &mut Vec<TouchedPath>) {
        let Location { start, rest, pattern, is_folder } = location;
        // Deleting a symlink leaves what it points to alone.
        let follows_last = path.access != Access::Delete || *is_folder || !pattern.is_empty();
        let (named, real) = (normalise(start), self.real(start, follows_last));
        let joined = |start: &str| match (start.trim_end_matches('/'), rest.as_str()) {
            (_, "") => start.to_owned(),
            _ if start.is_empty() => rest.clone(),
            (start, rest) => format!("{start}/{rest}"),
        };
        let place = if start.is_empty() { Place::Unknown } else { self.place(&joined(&real)) };
        for start in [(named != real).then_some(named), Some(real)].into_iter().flatten() {
            paths.push(TouchedPath {
                path: joined(&start),
                word: path.word.clone(),
                access: path.access,
                place,
                recursive: path.recursive,
                glob: pattern.is_glob(),
                unknown: pattern.has_unknown(),
                start,
                pattern: pattern.clone(),
            });
        }
    }

    /// Like `realpath`, but the path need not exist.
    fn real(&mut self, path: &str, follows_last: bool) -> String {
        let (root, rest) = split_root(path);
        let mut real = root.to_owned();
        let components = |path: &str| {
            path.rsplit('/')
                .filter(|it| !matches!(*it, "" | "."))
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let mut pending = components(rest);
        let mut followed = 0;
        while let Some(component) = pending.pop() {
            let parent = real.len();
            if component == ".." {
                real.truncate(real.rfind('/').unwrap_or(0).max(split_root(&real).0.len()));
                continue;
            }
            real.push_str(if real.ends_with('/') { "" } else { "/" });
            real.push_str(&component);
            if followed < MAX_LINKS
                && (follows_last || !pending.is_empty())
                && let Some(target) = self.link(&real)
            {
                followed += 1;
                let (root, rest) = split_root(&target);
                real = if root.is_empty() { real[..parent].to_owned() } else { root.to_owned() };
                pending.extend(components(rest));
            }
        }
        real
    }

    fn link(&mut self, path: &str) -> Option<String> {
        self.lookup_bytes += path.len() + 32;
        // Links under `/proc` would be the hook's own, and a network path can stall.
        if self.lookup_bytes > MAX_LOOKUP_BYTES
            || path.starts_with("/proc/")
            || path.starts_with("/net/")
        {
            return None;
        }
        if let Some(known) = self.links.get(path) {
            return known.clone();
        }
        let target = fs::read_link(path).ok().map(|target| path_text(&target));
        self.links.insert(path.to_owned(), target.clone());
        target
    }

    fn place(&mut self, path: &str) -> Place {
        if self.roots.is_none() {
            let Context { workspace, home, temp, .. } = *self.context;
            let given = [(workspace, Place::Workspace), (home, Place::Home), (temp, Place::Temp)];
            let real =
                given.into_iter().filter_map(|(root, place)| Some((self.real(root?, true), place)));
            self.roots = Some(real.filter(|(root, _)| !split_root(root).1.is_empty()).collect());
        }
        let given = self.roots.iter().flatten().map(|(root, place)| (root.as_str(), *place));
        // A folder that holds the workspace or the home is no scratch space, wherever it is.
        let holds_root =
            given.clone().any(|(root, place)| place != Place::Temp && below(root, path).is_some());
        let roots = given.chain(TEMP_FOLDERS.map(|root| (root, Place::Temp)));
        let around = roots.filter(|(root, place)| {
            below(path, root).is_some_and(|rest| {
                *place != Place::Temp || !matches!(rest, "" | "*" | "**/*") && !holds_root
            })
        });
        // The innermost wins, and the workspace on a tie.
        around
            .min_by_key(|(root, _)| usize::MAX - root.len())
            .map_or(Place::Outside, |(_, place)| place)
    }
}
