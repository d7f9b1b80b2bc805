//! Helix, typed into through tmux.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::desk::{Case, Desk, Place, run};
use crate::support::tool;

/// In the status line, before the number of warnings.
const WARNING: char = '●';
const PATIENCE: Duration = Duration::from_secs(120);

struct Helix<'a> {
    desk: &'a Desk,
    /// Each has a tmux of its own, since the last one may still be on its way out.
    socket: PathBuf,
}

impl Helix<'_> {
    fn open<'a>(desk: &'a Desk, file: &str) -> Helix<'a> {
        let helix = Helix { desk, socket: desk.home.path(&format!("{file}.tmux")) };
        run(helix.tmux().args(["new-session", "-d", "-x", "240", "-y", "60", "hx", file]));
        helix.wait("the file", |screen| status_line(screen).contains(file));
        helix
    }

    fn tmux(&self) -> Command {
        let mut command = self.desk.command("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(&self.socket);
        command
    }

    fn press(&self, keys: &[&str]) {
        run(self.tmux().arg("send-keys").args(keys));
    }

    fn screen(&self) -> String {
        run(self.tmux().args(["capture-pane", "-p"]))
    }

    fn wait(&self, what: &str, is_shown: impl Fn(&str) -> bool) -> String {
        let start = Instant::now();
        loop {
            let screen = self.screen();
            if is_shown(&screen) {
                return screen;
            }
            assert!(start.elapsed() < PATIENCE, "Helix does not show {what}:\n{screen}");
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    fn wait_for(&self, text: &str) -> String {
        self.wait(text, |screen| screen.contains(text))
    }

    fn go_to(&self, place: &Place) {
        let column = place.before.chars().count() + 1;
        self.press(&[&format!("{}G{column}g|", place.line)]);
        self.wait("the cursor there", |screen| status_line(screen).contains(&format!(" {}:{column}", place.line)));
    }

    fn hover(&self, shows: &str) {
        self.press(&["Space", "k"]);
        self.wait_for(shows);
        self.press(&["Escape"]);
        self.wait("the hover closed", |screen| !screen.contains(shows));
    }

    /// From the start of the line, where Helix sends no diagnostics with its request.
    fn apply(&self, line: usize, title: &str) {
        self.go_to(&Place { line, before: String::new() });
        self.press(&["Space", "a"]);
        self.wait_for(start_of(title));
        self.press(&["Enter"]);
    }
}

impl Drop for Helix<'_> {
    fn drop(&mut self) {
        self.tmux().arg("kill-server").output().ok();
    }
}

fn status_line(screen: &str) -> &str {
    screen.lines().rfind(|line| line.starts_with(" NOR ")).unwrap_or_default()
}

/// The rest may be wrapped or cut off.
fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(30)]
}

fn work_through(desk: &Desk, case: &Case) {
    let helix = Helix::open(desk, case.file);
    helix.wait("a warning", |screen| status_line(screen).contains(WARNING));
    helix.go_to(&case.finding);
    helix.wait_for(start_of(&case.message));
    helix.go_to(&case.hover);
    helix.hover(case.hover_shows);
    let Some(fix) = &case.fix else { return };
    helix.apply(case.finding.line, &fix.title);
    helix.wait("the warning gone", |screen| {
        status_line(screen).contains("[+]") && !status_line(screen).contains(WARNING)
    });
    helix.press(&[":w", "Enter"]);
    helix.wait_for("written");
}

#[test]
fn helix() {
    let (Some(_), Some(_), Some(_)) = (tool("hx"), tool("tmux"), tool("clangd")) else { return };
    let desk = Desk::new();
    desk.home.write("config/helix/languages.toml", include_str!("../helix/languages.toml"));
    desk.cases.iter().for_each(|case| work_through(&desk, case));
    desk.assert_fixed();

    let helix = Helix::open(&desk, "plain.cpp");
    helix.go_to(&Place { line: 1, before: "int ".into() });
    let screen = helix.wait("clangd's hover", |screen| {
        // Nothing shows when clangd has started, and until then a request for a hover is dropped.
        screen.contains("Parameters") || {
            helix.press(&["Space", "k"]);
            std::thread::sleep(Duration::from_secs(1));
            false
        }
    });
    assert!(!screen.contains("warplens") && !screen.contains(WARNING), "{screen}");
}
