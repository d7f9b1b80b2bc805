//! Typing in the files of a real project, whose kernels are templates with many variants.

use crate::support::{Editor, Project};
use crate::{percentile, press_keys, sources};

const TYPED: &str = " int typed = threadIdx.x;";
const FRAME_MILLISECONDS: f64 = 1e3 / 60.0;

/// Just inside the brace that opens the first kernel.
fn cursor(text: &str) -> Option<usize> {
    text.match_indices("__global__").find_map(|(start, _)| {
        let end = start + text[start..].find(['{', ';'])?;
        text[end..].starts_with('{').then_some(end + 1)
    })
}

/// The median time of a keystroke in a file that has a kernel.
fn keystroke(project: &Project, name: &str) -> Option<f64> {
    let text = String::from_utf8_lossy(&std::fs::read(project.path(name)).unwrap()).into_owned();
    let (cursor, mut editor) = (cursor(&text)?, Editor::start(project));
    editor.open_text(name, &text);
    editor.diagnostics(name);
    Some(percentile(&mut press_keys(&mut editor, name, cursor, TYPED), 0.5))
}

pub fn measure() {
    let Some(folder) = std::env::var_os("WARPLENS_BENCH_FOLDER") else {
        return println!("skipped: WARPLENS_BENCH_FOLDER names no project");
    };
    let project = sources::copies(folder.as_ref(), 1);
    let names = sources::files_in(&project.path(""));
    let names = names.iter().filter(|name| name.ends_with(".cu") || name.ends_with(".cuh"));
    let mut files: Vec<_> = names.filter_map(|name| Some((keystroke(&project, name)?, name))).collect();
    files.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (slowest, name) = files.last().expect("no file of WARPLENS_BENCH_FOLDER has a kernel");
    let quick = files.iter().filter(|file| file.0 <= FRAME_MILLISECONDS).count();
    println!("{} files, {quick} within a frame at 60 Hz", files.len());
    println!("the median file: {:.1} ms; the slowest: {slowest:.0} ms, {name}", files[files.len() / 2].0);
}
