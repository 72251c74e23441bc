//! `tempa-admin keys`.

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use tempa::profile::SigningKey;

use crate::failure::Failure;
use crate::output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a new private key, and print its public half
    Generate {
        /// Where to write it; never an existing file
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let Self::Generate { out, json } = self;
        let key = SigningKey::generate()?;
        key.save(&out)?;
        if json {
            output::json(&json!({"file": out.to_string_lossy(), "public_key": key.public()}));
        } else {
            say!(
                "Wrote the private key to {}. Keep it secret, and out of Git.\nPublic key: {}",
                out.display(),
                key.public()
            );
        }
        Ok(ExitCode::SUCCESS)
    }
}
