//! Keeps rendered files out of `git status`, with one block for each owner in `.git/info/exclude`.

use std::collections::BTreeSet;

use super::apply::Step;
use super::block;
use super::book::Book;
use super::manifest::Manifest;
use crate::disk::{self, Access, DiskError, RealPath, Replace};
use crate::git::Repo;

/// The steps to take before any file is written, and those to take after all are.
pub fn steps(repo: &Repo, books: &[Book<'_>]) -> Result<[Vec<Step<'static>>; 2], DiskError> {
    let folder = repo.common_dir.join("info");
    let path = folder.join("exclude");
    let path = path.real().unwrap_or(path);
    let before = disk::read(&path)?.unwrap_or_default();
    let (mut ahead, mut after) = (before.clone(), before.clone());
    // All worktrees share this file, so a block covers what each of them holds.
    let other_worktrees = repo.other_git_dirs();
    let has_two_stages = books.iter().any(|book| book.ahead != book.after);
    for book in books {
        let owner = book.request.owner;
        let others: Vec<_> = other_worktrees
            .iter()
            .filter_map(|dir| Manifest::load(&dir.join(owner.manifest_name())).ok()?)
            .collect();
        let mut paths: BTreeSet<_> = others.iter().flat_map(Manifest::hidden_paths).collect();
        // An edited file that outlives a clean is the user's from then on, and must show.
        paths.extend(book.after.hidden_paths().filter(|path| {
            book.request.wanted.is_some() || book.after.settings.contains_key(*path)
        }));
        after = block::replace(&after, &owner.block_name(), &patterns(&paths));
        if has_two_stages {
            paths.extend(book.ahead.hidden_paths());
            ahead = block::replace(&ahead, &owner.block_name(), &patterns(&paths));
        }
    }

    let write = |bytes: &[u8]| Step::Write {
        path: path.clone(),
        bytes: bytes.to_vec().into(),
        how: Replace { access: Access::Shared, precious: true },
    };
    let last = match after.is_empty() {
        _ if after == ahead => Vec::new(),
        true => vec![Step::Remove(path.clone()), Step::RemoveFolder(folder)],
        false => vec![write(&after)],
    };
    Ok([Vec::from_iter((ahead != before).then(|| write(&ahead))), last])
}

/// One pattern for each file, so that the user's files beside them still show.
fn patterns(paths: &BTreeSet<&str>) -> String {
    let mut lines = String::new();
    for path in paths {
        lines.push('/');
        for c in path.chars() {
            if matches!(c, '*' | '?' | '[' | '\\' | ' ') {
                lines.push('\\');
            }
            lines.push(c);
        }
        lines.push('\n');
    }
    lines
}
