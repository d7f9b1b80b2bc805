//! End-to-end tests of the command line and the language server, through their public surface alone.

#[path = "../support/mod.rs"]
mod support;

mod check;
mod ci;
mod commands;
mod compiler;
mod crashes;
mod editing;
mod files;
mod html;
mod limits;
mod projects;
mod protocol;
mod ptx;
mod typing;
