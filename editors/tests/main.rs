//! The integrations, each driven in its real editor: see a finding, read a hover, apply a quick fix and save.

#![cfg(unix)]

#[path = "../../tests/support/mod.rs"]
mod support;

mod desk;
mod helix;
mod report;

use desk::{Desk, in_checkout, run};
use support::tool;

#[test]
fn neovim() {
    let (Some(nvim), Some(_)) = (tool("nvim"), tool("clangd")) else { return };
    let desk = Desk::new();
    let mut command = desk.command(nvim);
    command.args(["-n", "-i", "NONE", "-u"]).arg(in_checkout("editors/nvim/test/init.lua"));
    run(command.arg("-l").arg(in_checkout("editors/nvim/test/scenario.lua")).arg(desk.cases_file()));
    desk.assert_fixed();
}

#[test]
fn vscode() {
    let (Some(code_server), Some(chromium)) = (tool("code-server"), tool("chromium")) else { return };
    let extension = in_checkout("editors/vscode");
    if !extension.join("node_modules").is_dir() {
        return desk::skip("`npm ci` has not been run in editors/vscode");
    }
    let scenario = || {
        let desk = Desk::new();
        let mut command = desk.command("node");
        command.arg(extension.join("test/scenario.mts")).arg(desk.cases_file());
        run(command.args([&code_server, &chromium, &desk::server()]));
        desk.assert_fixed();
    };
    // The workbench moves the focus when it likes, so on a busy machine a key may land in the wrong place.
    if std::panic::catch_unwind(scenario).is_err() {
        desk::say("the VS Code scenario failed, and is run once more");
        scenario();
    }
}
