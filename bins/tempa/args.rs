//! Arguments that several commands take.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tempa::harness::{self, Harness};

use crate::failure::Failure;

#[derive(clap::Args)]
pub struct RepoArg {
    /// A folder in the repo [default: the current folder]
    #[arg(long, value_name = "PATH")]
    repo: Option<PathBuf>,
}

impl RepoArg {
    pub fn dir(&self) -> Result<PathBuf, Failure> {
        let given = self.repo.clone().unwrap_or_else(|| ".".into());
        let dir = given.canonicalize().ok().filter(|dir| dir.is_dir());
        dir.ok_or_else(|| {
            Failure::usage(
                format!("{} is not a folder", given.display()),
                "give `--repo` a folder in the repo",
            )
        })
    }
}

#[derive(clap::Args)]
pub struct HarnessArgs {
    /// A harness; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',', value_parser = PossibleValuesParser::new(ids().chain(["all"])))]
    harness: Vec<String>,
}

impl HarnessArgs {
    /// Those named, or with none every one that passes `by_default`.
    pub fn named_or(
        &self,
        by_default: impl FnMut(&&'static dyn Harness) -> bool,
    ) -> Vec<&'static dyn Harness> {
        if self.harness.is_empty() {
            harness::ALL.into_iter().filter(by_default).collect()
        } else {
            self.named()
        }
    }

    pub fn named(&self) -> Vec<&'static dyn Harness> {
        harness::ALL
            .into_iter()
            .filter(|harness| self.harness.iter().any(|id| id == "all" || id == harness.about().id))
            .collect()
    }
}

pub fn one_harness() -> impl TypedValueParser<Value = &'static dyn Harness> {
    PossibleValuesParser::new(ids()).try_map(|id| harness::by_id(&id).ok_or("not a harness"))
}

fn ids() -> impl Iterator<Item = &'static str> {
    harness::ALL.into_iter().map(|harness| harness.about().id)
}
