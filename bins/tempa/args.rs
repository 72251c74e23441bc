//! Arguments that several commands take.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tempa::api::Endpoint;
use tempa::client::ClientError;
use tempa::disk::RealPath;
use tempa::harness::{self, Harness};
use tempa::machine::Machine;

use crate::failure::Failure;

#[derive(clap::Args)]
pub struct RepoArg {
    /// A folder in the repo [default: the current folder]
    #[arg(long, value_name = "PATH", global = true)]
    repo: Option<PathBuf>,
}

impl RepoArg {
    pub fn dir(&self) -> Result<PathBuf, Failure> {
        let given = self.repo.clone().unwrap_or_else(|| ".".into());
        let dir = given.real().ok().filter(|dir| dir.is_dir());
        dir.ok_or_else(|| {
            Failure::usage(
                format!("{} is not a folder", given.display()),
                "give `--repo` a folder in the repo",
            )
        })
    }
}

#[derive(clap::Args)]
pub struct PlaneArgs {
    /// The control plane
    #[arg(long, value_name = "URL")]
    pub endpoint: Option<Endpoint>,
    /// The tenant there
    #[arg(long, value_name = "ID")]
    pub tenant: Option<String>,
}

impl PlaneArgs {
    /// Leaves out, with a warning, what managed config says otherwise.
    pub fn unless_managed(mut self, machine: &Machine) -> Result<Self, Failure> {
        let Some(managed) = machine.binding_config().map_err(ClientError::from)? else {
            return Ok(self);
        };
        let is_other_tenant = |given: &mut String| {
            managed.endpoint.is_none()
                || managed.tenant.as_ref().is_some_and(|fixed| fixed != given)
        };
        let ignored = [
            self.endpoint
                .take_if(|given| managed.endpoint.as_ref() != Some(given))
                .map(|_| "--endpoint"),
            self.tenant.take_if(is_other_tenant).map(|_| "--tenant"),
        ];
        for flag in ignored.into_iter().flatten() {
            warn!(
                "warning: `{flag}` is ignored, since {} decides that.",
                managed.origins.join(" and ")
            );
        }
        Ok(self)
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
    one_harness_that(|_| true)
}

pub fn one_harness_that(
    fits: impl Fn(&dyn Harness) -> bool,
) -> impl TypedValueParser<Value = &'static dyn Harness> {
    PossibleValuesParser::new(ids().filter(|id| harness::by_id(id).is_some_and(&fits)))
        .try_map(|id| harness::by_id(&id).ok_or("not a harness"))
}

fn ids() -> impl Iterator<Item = &'static str> {
    harness::ALL.into_iter().map(|harness| harness.about().id)
}
