//! Builds the documents that policies read.
