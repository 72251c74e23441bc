//! `tempa-server`, the control plane.

#[macro_use]
#[path = "../shared/output.rs"]
mod output;
mod app;
mod audit_export;
mod cache;
mod configs;
mod console;
mod device_token;
#[path = "../shared/failure.rs"]
mod failure;
mod forwarder;
mod host;
mod http;
mod input;
mod intake;
#[path = "../shared/manual.rs"]
mod manual;
mod oidc;
mod otlp;
mod pages;
mod profiles;
#[path = "../shared/prompt.rs"]
mod prompt;
mod refusal;
mod routes;
mod secret;
mod serve;
mod storage;
mod store;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::failure::Failure;

/// As much as the main thread has, where the same configs are compiled offline.
const STACK_BYTES: usize = 8 << 20;
/// Each compiles a config or cuts a profile, and holds it in memory meanwhile.
const BLOCKING_THREADS: usize = 8;

/// Tempa's control plane. With no command it serves, on loopback and SQLite unless told otherwise
#[derive(Parser)]
#[command(name = "tempa-server", version)]
struct Cli {
    #[command(flatten)]
    storage: storage::Args,
    #[command(flatten)]
    serve: serve::Args,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Host(host::Command),
    #[command(flatten)]
    Manual(manual::Command),
}

fn main() -> ExitCode {
    let Cli { storage, serve, command } = Cli::parse();
    tempa::api::Network::choose_tls_provider();
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime
        .enable_all()
        .thread_stack_size(STACK_BYTES)
        .max_blocking_threads(BLOCKING_THREADS)
        .build();
    failure::exit(match (runtime, command) {
        (_, Some(Command::Manual(command))) => command.run(Cli::command()),
        (Ok(runtime), Some(Command::Host(command))) => {
            runtime.block_on(command.run(&storage, serve.public_url))
        }
        (Ok(runtime), None) => runtime.block_on(serve.run(&storage)),
        (Err(error), _) => {
            Err(Failure::new(error, "check this system's limits on threads and files"))
        }
    })
}
