//! End-to-end tests of the command line and the language server, through their public surface alone.

#[path = "../support/mod.rs"]
mod support;

mod actions;
mod assembly;
mod builds;
mod check;
mod ci;
mod commands;
mod compiler;
mod crashes;
mod editing;
mod files;
mod gaps;
mod html;
mod limits;
mod measured;
mod numba;
mod printing;
mod profile;
mod projects;
mod protocol;
mod ptx;
mod targets;
mod time;
mod triage;
mod triton;
mod typing;
mod variants;
mod walkthrough;
mod wgsl;
mod writing;
