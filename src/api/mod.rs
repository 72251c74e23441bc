//! The control plane's wire types, and the HTTP client that speaks them.
//!
//! `tempa-server` uses the same types, and derives its OpenAPI document from them.

pub mod admin;
pub mod config;
pub mod device;
mod discovery;
mod endpoint;
pub mod fleet;
mod http;
pub mod mcp;
pub mod oauth;
mod problem;
mod releases;
pub mod usage;

pub use discovery::{Discovery, signing_keys};
pub use endpoint::Endpoint;
pub(crate) use http::root_cause;
pub use http::{Answer, ApiError, Http, Network};
pub use problem::{Code, Problem};
pub use releases::{Releases, ReleasesError};
