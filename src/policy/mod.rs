//! Checks, compiles and evaluates Rego.
