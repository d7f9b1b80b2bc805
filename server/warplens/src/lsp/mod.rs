//! The language server.
//!
//! ```text
//! stdin -> frames -> handlers (server) -> documents -> worker -> snapshots -> diagnostics, hovers, actions
//! ```
//!
//! Handlers store an edit before their first `await`, so edits keep their order. One worker thread analyses, and leaves
//! a snapshot for each document. Requests wait for the snapshot of the newest version, and only read it.

mod actions;
mod background;
mod carried;
mod commands;
mod diagnostics;
mod elsewhere;
mod frames;
mod hover;
mod marks;
mod params;
mod peer;
mod rule_pages;
mod server;
mod settings;
mod state;
mod transport;
mod tune;
mod worker;

use std::sync::mpsc;

use tower_lsp::{LspService, Server};
use tracing::Level;
use warplens_engine::{Engine, Error, Settings, threads};

use self::transport::Output;
use crate::{Outcome, Status};

/// `flags` are the settings from the command line. The editor's win over them.
pub fn run(flags: Settings) -> Outcome {
    let level = std::env::var("WARPLENS_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(Level::WARN);
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(level).log_internal_errors(false).init();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.map_err(|error| Error::new(format!("cannot start the server: {error}")))?;

    threads::spawn("warm-up", Engine::warm_up);
    let (output, writer) = Output::start();
    let (to_server, input) = tokio::io::duplex(1 << 20);
    let (ended, ending) = mpsc::channel();
    let (handle, answers) = (runtime.handle().clone(), output.clone());
    std::thread::spawn(move || {
        let status =
            if transport::forward_input(to_server, &handle, &answers) { Status::Clean } else { Status::Flagged };
        ended.send(status).ok();
        std::thread::sleep(transport::GRACE);
        std::process::exit(status as i32);
    });

    let handle = runtime.handle().clone();
    let (service, socket) = LspService::new(|client| server::Backend::new(client, handle, output.clone(), flags));
    // Requests wait for the worker, and must not keep the edits behind them from being read.
    runtime.block_on(Server::new(input, output.clone(), socket).concurrency_level(256).serve(service));
    output.close();
    writer.join().ok();
    runtime.shutdown_background();
    Ok(ending.recv_timeout(transport::GRACE).unwrap_or(Status::Flagged))
}
