//! The web console: one tenant's pages, each showing what the visitor's roles allow.

mod audit;
mod config;
mod devices;
mod exceptions;
mod library;
mod mcp;
mod members;
mod overview;
mod paging;
mod rules;
mod seat;
mod tokens;
mod tree;
mod usage;
mod work;

pub use seat::Seat;

use crate::http::Route;

pub fn routes() -> Vec<Route> {
    let sections = [
        overview::routes,
        tree::routes,
        config::routes,
        rules::routes,
        exceptions::routes,
        usage::routes,
        work::routes,
        devices::routes,
        members::routes,
        tokens::routes,
        mcp::routes,
        library::routes,
        audit::routes,
    ];
    sections.into_iter().flat_map(|routes| routes()).collect()
}
