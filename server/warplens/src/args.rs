//! The command line's grammar.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Parser, Subcommand, ValueEnum};
use warplens_engine::{Config, Engine, Result, Settings, paths};

use crate::commands::{check, diff, explain, fix, gpus, occupancy, predict, report, tune};

/// Shows what a CUDA profiler would say, as you type, with no GPU and no compiler
#[derive(Parser)]
#[command(name = "warplens", version, after_help = "Start with `warplens check FILE.cu`, or a folder.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Find wasted memory traffic, idle lanes and defects in kernels
    Check(check::Args),
    /// Rewrite kernels to remove findings
    Fix(fix::Args),
    /// Apply the chain of fixes with the least predicted time
    Tune(tune::Args),
    /// Predict each launch's time and bottleneck, or sweep a kernel's constants
    Predict(predict::Args),
    /// Show each kernel's time, occupancy, registers, roofline and accesses
    Report(report::Args),
    /// Calculate occupancy from a block size, registers and shared memory
    Occupancy(occupancy::Args),
    /// List the kernels that got worse between two outputs of `check --format json`
    Diff(diff::Args),
    /// Show a rule's manual page, or list the rules
    Explain(explain::Args),
    /// List the known GPUs
    Gpus(gpus::Args),
    /// Run the language server, for an editor
    Lsp {
        /// Talk over standard input and output, which is also the default
        #[arg(long)]
        stdio: bool,
        /// Some editors' client libraries add this by themselves.
        #[arg(long = "clientProcessId", hide = true)]
        client_process_id: Option<u32>,
    },
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    /// Print the JSON schema of warplens.toml
    Schema,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// A GPU (a100, "RTX 4090") or an architecture (sm_86, gfx942) [default: a100]
    #[arg(long, global = true)]
    gpu: Option<String>,
    /// Look for headers in this folder too
    #[arg(short = 'I', long, global = true, value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', long, global = true, value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Analyse at most this many instantiations and launches of one kernel [default: by its size]
    #[arg(long, global = true, value_name = "N")]
    max_variants: Option<std::num::NonZeroUsize>,
    /// Take registers and spills from this nvcc, in place of estimates
    #[arg(long, global = true, value_name = "PATH")]
    compiler: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Profiles {
    /// Rank by the times in this output of `ncu --page raw --csv`, and show its figures beside the predicted ones
    #[arg(long = "profile", value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

impl Common {
    pub fn or_gpu(&self, gpu: Option<String>) -> Common {
        Common { gpu: self.gpu.clone().or(gpu), ..self.clone() }
    }

    pub fn settings(&self) -> Settings {
        Settings {
            gpu: self.gpu.clone(),
            include: self.include.iter().map(|folder| paths::normalize(folder)).collect(),
            define: self.define.clone(),
            max_variants: self.max_variants,
            compiler: self.compiler.clone(),
            ..Settings::default()
        }
    }

    /// An engine for the files and folders that the user named.
    pub fn engine(&self, named: &[PathBuf]) -> Engine {
        Engine::new(self.settings(), named.iter().filter(|path| path.is_dir()).cloned().collect())
    }

    /// The settings of the current folder, unless they have a mistake.
    pub fn config_here(&self) -> Result<Arc<Config>> {
        let config = self.engine(&[]).config_here();
        config.errors.first().cloned().map_or(Ok(config), Err)
    }
}
