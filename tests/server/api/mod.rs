//! The server's routes, pages and storage.

mod access;
mod audit;
mod configs;
mod device_flow;
mod enrolment;
mod host;
mod keys;
mod mcp;
mod members;
mod operation;
pub mod plane;
mod profiles;
mod protocols;
mod refresh;
mod replicas;
