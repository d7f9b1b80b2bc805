//! A project of slow kernels and an empty home folder, with what an editor should show and write there.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Serialize;

use crate::support::Project;

const FILES: [(&str, &str); 9] = [
    ("matmul.cu", include_str!("../../examples/matmul.cu")),
    ("scale.cuh", include_str!("fixtures/scale.cuh")),
    ("flip.hip", include_str!("fixtures/flip.hip")),
    ("flip.py", include_str!("fixtures/flip.py")),
    ("scatter.ptx", include_str!("fixtures/scatter.ptx")),
    ("scatter.wgsl", include_str!("fixtures/scatter.wgsl")),
    ("sum.s", include_str!("fixtures/sum.s")),
    ("plain.cpp", include_str!("fixtures/plain.cpp")),
    // clangd runs beside warplens. With no toolkit, it would bury each file in errors.
    (
        ".clangd",
        "CompileFlags: {Add: [-xc++, -D__global__=, -D__shared__=, -ferror-limit=0]}\nDiagnostics: {Suppress: '*'}",
    ),
];

/// The file, its finding's rule, its fix, and some code with a word of its hover.
const CASES: [(&str, &str, Option<&str>, &str, &str); 7] = [
    ("matmul.cu", "tiling-opportunity", Some("tile-loop"), "matmul(", "limited by"),
    ("scale.cuh", "double-precision", Some("float-literals"), "scale(", "limited by"),
    ("flip.hip", "bank-conflict", Some("pad-shared-array"), "tile[hipThreadIdx_x]", "LDS load"),
    ("flip.py", "bank-conflict", Some("pad-shared-array"), "tile[threadIdx.x]", "shared load"),
    ("scatter.ptx", "uncoalesced-access", None, "scatter(", "limited by"),
    ("scatter.wgsl", "uncoalesced-access", None, "scatter(", "limited by"),
    ("sum.s", "register-spill", None, "sum:", "registers"),
];

#[derive(Serialize)]
pub struct Place {
    /// From 1.
    pub line: usize,
    /// The line up to the place, since each editor counts columns in a unit of its own.
    pub before: String,
}

/// The wording and the edits are the command line's, which the editor must agree with.
#[derive(Serialize)]
pub struct Case {
    pub file: &'static str,
    pub finding: Place,
    pub message: String,
    pub hover: Place,
    pub hover_shows: &'static str,
    pub fix: Option<Fix>,
}

#[derive(Serialize)]
pub struct Fix {
    pub title: String,
    pub result: String,
}

pub struct Desk {
    pub project: Project,
    pub home: Project,
    pub cases: Vec<Case>,
}

fn case((file, rule, fix, hovered, hover_shows): (&'static str, &str, Option<&str>, &str, &'static str)) -> Case {
    let twin = Project::new(&FILES);
    let (text, report) = (twin.read(file), twin.check(&[file, "--with-fixes"]));
    let findings = report["files"][0]["findings"].as_array().unwrap();
    let found = findings.iter().find(|found| found["rule"] == rule).unwrap_or_else(|| panic!("{file}: {findings:#?}"));
    let [line, column] = ["line", "column"].map(|key| found[key].as_u64().unwrap() as usize);
    let finding = Place { line, before: text.lines().nth(line - 1).unwrap().chars().take(column - 1).collect() };
    let above = &text[..text.find(hovered).unwrap()];
    let hover = Place { line: above.split('\n').count(), before: above.rsplit('\n').next().unwrap().into() };
    let fix = fix.map(|id| {
        let offer = found["fixes"].as_array().unwrap().iter().find(|offer| offer["id"] == id);
        let title = offer.unwrap_or_else(|| panic!("{file}: {found:#}"))["title"].as_str().unwrap().into();
        assert_eq!(twin.run(&["fix", file, "--fix", id]).status, 0);
        assert_ne!(twin.read(file), text);
        Fix { title, result: twin.read(file) }
    });
    Case { file, finding, message: found["message"].as_str().unwrap().into(), hover, hover_shows, fix }
}

impl Desk {
    pub fn new() -> Desk {
        Desk { project: Project::new(&FILES), home: Project::new(&[]), cases: CASES.map(case).into() }
    }

    /// For the drivers that are scripts.
    pub fn cases_file(&self) -> PathBuf {
        self.home.write("cases.json", serde_json::to_string(&self.cases).unwrap());
        self.home.path("cases.json")
    }

    /// Runs in the project, with the warplens under test first on PATH, and none of the user's configuration.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let (path, server) = (std::env::var_os("PATH").unwrap(), server());
        let folders = server.parent().map(Path::to_owned).into_iter().chain(std::env::split_paths(&path));
        let mut command = Command::new(program);
        command.current_dir(self.project.path("")).stdin(Stdio::null()).env_remove("TMUX");
        command.env("PATH", std::env::join_paths(folders).unwrap()).env("HOME", self.home.path(""));
        for kind in ["CONFIG", "DATA", "CACHE", "STATE"] {
            command.env(format!("XDG_{kind}_HOME"), self.home.path(&kind.to_lowercase()));
        }
        command.env("LC_ALL", "C.UTF-8").env("SHELL", "/bin/sh");
        command
    }

    pub fn assert_fixed(&self) {
        for (file, fix) in self.cases.iter().filter_map(|case| Some((case.file, case.fix.as_ref()?))) {
            assert_eq!(self.project.read(file), fix.result, "{file}");
            assert_eq!(self.project.run(&["check", file]).status, 0, "{file}");
        }
    }
}

pub fn server() -> PathBuf {
    env!("CARGO_BIN_EXE_warplens").into()
}

pub fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(path)
}

/// The output of a command that must succeed.
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{:?} failed\n{stdout}\n{stderr}", command.get_program());
    stdout.into_owned()
}

/// Like `support::tool`, for what is not a program.
pub fn skip(reason: &str) {
    assert!(std::env::var_os("WARPLENS_REQUIRE_TOOLS").is_none(), "{reason}");
    say(&format!("skipped: {reason}"));
}

/// The test runner hides what `eprintln!` prints.
pub fn say(line: &str) {
    writeln!(std::io::stderr(), "{line}").ok();
}
