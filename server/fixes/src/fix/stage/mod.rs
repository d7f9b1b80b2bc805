//! `stage-records`: keeps each thread's record in shared memory, which the block fills and empties together.
//!
//! A thread moves each word on behalf of its record's owner, under that owner's guards. So only records that exist are
//! read, and only those that were written are stored.

mod emit;
mod starts;
mod window;

use std::ops::Range;

use warplens_ir::{Axis, Stmt};
use warplens_warp::LaunchShape;
use warplens_warp::sym::Var;

use crate::query::{Assumptions, Body, Probes, Record};
use crate::rewrite::{Conjunct, Copier, Region, built_in_spelling};
use crate::{Candidate, Gain, Result, Run, Subject};
use window::Window;

/// Gives the text of a record's first element, and the copier that it was written with.
type FirstElement<'a> = Box<dyn for<'b> Fn(Copier<'b, 'a>) -> Result<(String, Copier<'b, 'a>)> + 'a>;

/// A record that is proven to be movable.
struct Staged<'a> {
    array: &'a str,
    /// The type of the elements, and how many each thread has.
    spelling: String,
    length: i64,
    /// The type that moves at a time unless that is the element, and how many of either a record has.
    word: Option<&'static str>,
    words: u64,
    /// Shared memory holds bare words, since the struct has a constructor, or needs a gap after it.
    is_raw: bool,
    /// A row of an even length may get one more, which no loop moves.
    has_gaps: bool,
    region: Region<'a>,
    /// The tests under which a thread has a record.
    guards: Vec<Conjunct<'a>>,
    first_element: FirstElement<'a>,
    /// The statement with the last access.
    last: &'a Stmt,
    /// Each text that names the record, with what is to stand before and after the thread's copy there.
    uses: Vec<(Range<usize>, &'static str, String)>,
    is_loaded: bool,
    is_stored: bool,
}

pub fn candidate(subject: &Subject) -> Result<Candidate> {
    let mut assumes = Vec::new();
    let blocks = subject.largest_blocks(&mut assumes)?;
    ensure!(blocks.iter().all(|block| block[1..] == [1, 1]), "the block has more than one dimension");
    let threads = blocks.iter().map(|block| block[0]).max().unwrap_or(1);
    // After the record's own elements have failed for a reason, its window is tried.
    let attempt = |failure: Option<String>| {
        subject.same_for_all_blocks(|run, shape| {
            let (body, mut assumptions) = (Body::new(run.kernel, subject.view)?, Assumptions::default());
            let staged = match &failure {
                None => spelled_out(subject, run, shape, &body, &mut assumptions)?,
                Some(why) => {
                    Window::find(subject, run, shape, &body).ok_or(why)?.stage(run, &body, &mut assumptions)?
                }
            };
            let title = format!("Move the records of `{}` through shared memory", staged.array);
            let edits = emit::edits(&body, &staged, threads)?;
            Ok(Candidate { title, assumes: assumptions.into_sentences(), gain: Gain::Global, edits })
        })
    };
    let candidate = attempt(None).or_else(|why| attempt(Some(why)))?;
    Ok(Candidate { assumes: [assumes, candidate.assumes].concat(), ..candidate })
}

/// The record whose elements neighbouring statements name one by one.
fn spelled_out<'a>(
    subject: &Subject,
    run: Run,
    shape: &LaunchShape,
    body: &Body<'a>,
    assumptions: &mut Assumptions,
) -> Result<Staged<'a>> {
    let around = Vec::from_iter(body.innermost_loop(subject.span));
    let mut observed = Probes::default().run_keeping(&around, run.kernel, shape, subject.gpu)?;
    let record = Record::find(body, &mut observed.trace, subject.span, false)?;
    let word = built_in_spelling(record.word).filter(|_| record.word != record.element);
    ensure!(record.word == record.element || word.is_some(), "the type of the record's fields cannot be spelled");
    let ((event, offset), arena) = (record.start(), &mut observed.trace.arena);
    let stride = arena.find(Var::Thread(Axis::X)).and_then(|thread| arena.linear_in(offset, thread));
    ensure!(
        stride.and_then(|(stride, _)| arena.as_int(stride)) == Some(record.bytes() as i64),
        "the records of neighbouring threads are not adjacent"
    );
    let region = Region::around(body, record.ends[0])?;
    region.require_guards_of_indices(body)?;
    let trace = &observed.trace;
    ensure!(
        observed.is_reached_together(&trace.events[event].context, |head| region.has_guard(head)),
        "only some threads reach the record, under a condition that cannot be repeated"
    );
    record.require_movable(trace, 0..trace.events.len(), assumptions)?;
    Ok(Staged {
        array: record.array,
        spelling: record.spelling.clone(),
        length: record.length,
        word,
        words: record.bytes() / record.word.size().unwrap_or(1),
        is_raw: false,
        has_gaps: word.is_none(),
        guards: region.conjuncts().map(|own| own.1).collect(),
        region,
        last: record.ends[1],
        uses: record.uses(body).into_iter().map(|(range, subscript)| (range, "", subscript)).collect(),
        is_loaded: record.is_loaded(),
        is_stored: record.is_stored(),
        first_element: Box::new(move |copier| record.first_element(copier)),
    })
}
