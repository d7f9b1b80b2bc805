//! `pass-stream`: launches on the stream that the function has.

use crate::query::tree;
use crate::source::Code;
use crate::{Candidate, Gain, Result, Subject};

pub fn candidate(subject: &Subject) -> Result<Candidate> {
    const ELSEWHERE: &str = "the launch is not written out with `<<<` and `>>>`";
    let mut launches = subject.runs.iter().filter_map(|run| run.launch);
    let launch = launches.find(|launch| launch.span == subject.span).or(subject.first().launch).ok_or(ELSEWHERE)?;
    let (stream, _) = launch.ignored_stream.as_ref().ok_or("the launch has no stream at hand")?;
    let program = subject.view.host(launch).ok_or(ELSEWHERE)?;
    let written = tree::launch_at(&program, launch.whole).ok_or(ELSEWHERE)?;
    let code = Code::up_to(subject.view, launch.whole)?;
    let range = code.range(launch.span);
    let configuration =
        code.slice(range.clone()).strip_suffix(">>>").filter(|text| text.starts_with("<<<")).ok_or(ELSEWHERE)?;
    let bytes = if written.shared_bytes.is_some() { "" } else { ", 0" };
    Ok(Candidate {
        title: format!("Launch on `{stream}`"),
        assumes: vec!["no work on the default stream relies on this launch's being there".into()],
        gain: Gain::Finding,
        edits: vec![code.insert(range.start + configuration.trim_end().len(), format!("{bytes}, {stream}"))],
    })
}
