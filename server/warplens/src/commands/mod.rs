//! One file for each command.

pub mod check;
pub mod diff;
pub mod explain;
pub mod fix;
pub mod gpus;
mod inputs;
pub mod occupancy;
pub mod predict;
pub mod report;
pub mod tune;

use clap::CommandFactory;
use warplens_engine::{Error, Settings};

use crate::args::{Cli, Command};
use crate::{Outcome, Status, lsp, output};

pub fn run(cli: &Cli) -> Outcome {
    let common = &cli.common;
    let printed = match &cli.command {
        Command::Check(args) => return check::run(args, common),
        Command::Fix(args) => return fix::run(args, common),
        Command::Tune(args) => return tune::run(args, common),
        Command::Predict(args) => return predict::run(args, common),
        Command::Report(args) => return report::run(args, common),
        Command::Occupancy(args) => return occupancy::run(args, common),
        Command::Diff(args) => return diff::run(args),
        Command::Explain(args) => return explain::run(args),
        Command::Gpus(args) => return gpus::run(args, common),
        Command::Lsp { .. } => return lsp::run(common.settings()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "warplens", &mut script);
            output::print_raw(&script)
        }
        Command::Man => output::print_raw(&man_page().map_err(|error| Error::new(error.to_string()))?),
        Command::Schema => output::print_json(&Settings::json_schema()),
    };
    printed.map(|()| Status::Clean)
}

/// One page for all commands, so that it is one file to install.
fn man_page() -> std::io::Result<Vec<u8>> {
    let mut command = Cli::command().disable_help_subcommand(true);
    let (main, mut page) = (clap_mangen::Man::new(command.clone()), Vec::new());
    main.render_title(&mut page)?;
    main.render_name_section(&mut page)?;
    main.render_synopsis_section(&mut page)?;
    main.render_options_section(&mut page)?;
    for subcommand in command.get_subcommands_mut() {
        let mut options = Vec::new();
        clap_mangen::Man::new(subcommand.clone().disable_help_flag(true)).render_options_section(&mut options)?;
        let about = subcommand.get_about().map(ToString::to_string).unwrap_or_default().replace('-', "\\-");
        let options = String::from_utf8_lossy(&options).replace(".SH OPTIONS\n", "");
        page.extend(format!(".SH \"WARPLENS {}\"\n{about}.\n{options}", subcommand.get_name().to_uppercase()).bytes());
    }
    page.extend(b".SH \"EXIT STATUS\"\n0 if all is well; 1 for findings, nothing to fix, or a kernel that got worse; 2 for bad usage or input.\n");
    Ok(page)
}
