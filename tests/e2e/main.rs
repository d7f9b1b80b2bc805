//! End-to-end tests of the command line and the language server, through their public surface alone.

#[path = "../support/mod.rs"]
mod support;

mod check;
mod ci;
mod commands;
mod editing;
mod files;
mod projects;
mod protocol;
mod typing;
