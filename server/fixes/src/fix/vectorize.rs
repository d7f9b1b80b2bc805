//! `vectorize-access`: keeps a thread's record in local variables, and moves it 8 or 16 bytes at a time.
//!
//! No launch can show that every caller's pointer is aligned, so the address is tested at run time.

use warplens_ir::{FloatKind, Type};

use crate::query::{Assumptions, Body, Observed, Probes, Record, general_shapes, tree, with_hidden_guards};
use crate::rewrite::{Copier, remove_unused, replace_statements};
use crate::source::Writer;
use crate::{Candidate, Gain, Result, Run, Subject};

pub fn candidate(subject: &Subject) -> Result<Candidate> {
    let attempt = |takes_guards| subject.same_for_all_runs(|run| rewrite(subject, run, takes_guards));
    let mut candidate = attempt(false).or_else(|_| attempt(true))?;
    let kernel = subject.first().kernel;
    // Another instantiation may have elements of another size.
    if kernel.instance != kernel.name {
        subject.require_launches(&mut candidate.assumes)?;
    }
    Ok(candidate)
}

/// The toolkit's vector of this many bytes of a scalar: `float4` for 16 of `float`. Scalars that have none so long are
/// moved as bits.
fn vector_of(word: &Type, bytes: u64) -> Option<String> {
    let stem = match *word {
        Type::Float(FloatKind::Single) => "float",
        Type::Float(FloatKind::Double) => "double",
        Type::Int { bytes: 2, signed } => ["ushort", "short"][usize::from(signed)],
        Type::Int { bytes: 4, signed } => ["uint", "int"][usize::from(signed)],
        Type::Int { bytes: 8, signed } => ["ulonglong", "longlong"][usize::from(signed)],
        _ => "",
    };
    match bytes / word.size()? {
        count @ (2 | 4) if !stem.is_empty() => Some(format!("{stem}{count}")),
        4.. => Some(format!("uint{}", bytes / 4)),
        _ => None,
    }
}

fn rewrite(subject: &Subject, run: Run, takes_guards: bool) -> Result<Candidate> {
    let (body, mut assumptions) = (Body::new(run.kernel, subject.view)?, Assumptions::default());
    let hidden = takes_guards.then(|| with_hidden_guards(run.kernel));
    let (kernel, around) = (hidden.as_ref().unwrap_or(run.kernel), Vec::from_iter(body.innermost_loop(subject.span)));
    let mut trace = Probes::default().run_keeping(&around, kernel, &general_shapes(run)[0], subject.gpu)?.trace;
    let (code, record) = (&body.code, Record::find(&body, &mut trace, subject.span, takes_guards)?);
    let fitting = [16, 8].into_iter().filter(|&bytes| record.bytes().is_multiple_of(bytes));
    let (bytes, vector) = fitting
        .filter(|&bytes| record.element.align() < Some(bytes))
        .find_map(|bytes| Some((bytes, vector_of(record.word, bytes)?)))
        .ok_or_else(|| format!("the thread's {} bytes of `{}` fit no vector type", record.bytes(), record.array))?;
    let span = record.ends[0].span.to(record.ends[1].span);
    let inside = || trace.accesses().filter(|(_, event, _)| span.contains(Observed::site(event))).map(|own| own.0);
    let events = inside().min().unwrap_or(0)..inside().max().map_or(0, |last| last + 1);
    record.require_movable(&trace, events, &mut assumptions)?;
    body.require_no_local_types(code.range(span))?;

    let (mut names, range) = (body.names(), code.range(span));
    let [address, copy, used] = ["start", "part", "used"].map(|word| names.fresh(&[record.array, word]));
    let (counter, spelling) = (names.fresh(&["element"]), &record.spelling);
    let (first, mut copier) = record.first_element(Copier::new(&body, &names, Some("first"), range.start, range))?;
    let (is_struct, mut tests, mut is_whole) = (record.length == 1, Vec::new(), String::new());
    for (at, guards) in record.guards().enumerate() {
        let texts: Vec<String> = guards.iter().map(|guard| guard.copy(&mut copier)).collect::<Result<_>>()?;
        tests.push(match guards {
            [] => "true".into(),
            [only] if tree::as_written(only.test).ty != Type::Bool => format!("bool({})", texts[0]),
            _ => texts.join(" && "),
        });
        is_whole.extend((!guards.is_empty()).then(|| format!("{used}[{at}] && ")));
    }
    ensure!(is_whole.is_empty() || !is_struct, "the fields of `{}` are used only under a condition", record.array);
    let transfer = |writer: &mut Writer, stores: bool| {
        let local = if is_struct { format!("&{copy}") } else { copy.clone() };
        let [to, from] = if stores { [&address, &local] } else { [&local, &address] };
        writer.open(&format!("if ({is_whole}reinterpret_cast<size_t>({address}) % sizeof({vector}) == 0)"));
        for at in 0..record.bytes() / bytes {
            writer.line(format!(
                "reinterpret_cast<{vector}*>({to})[{at}] = reinterpret_cast<const {vector}*>({from})[{at}];"
            ));
        }
        writer.otherwise();
        let head = format!("for (int {counter} = 0; {counter} < {}; ++{counter})", record.length);
        let each = format!("{to}[{counter}] = {from}[{counter}];");
        match (is_struct, stores) {
            (true, true) => writer.line(format!("*{address} = {copy};")),
            (true, false) => writer.line(format!("{copy} = *{address};")),
            _ if is_whole.is_empty() => writer.line(format!("{head} {each}")),
            _ => {
                writer.open(&head);
                writer.line(format!("if ({used}[{counter}]) {each}"));
                writer.close();
            }
        }
        writer.close();
    };
    let uses = record.uses(&body).into_iter();
    let mut edits = uses.map(|(range, subscript)| code.replace(range, format!("{copy}{subscript}"))).collect();
    replace_statements(&body, &mut edits, record.ends, |writer, original| {
        writer.line(format!("// `{}` moves {bytes} bytes at a time, where it is aligned.", record.array));
        copier.declarations()(writer);
        writer.line(format!("{}{spelling}* {address} = &{first};", if record.is_stored() { "" } else { "const " }));
        let extent = if is_struct { String::new() } else { format!("[{}]", record.length) };
        writer.line(format!("alignas({vector}) {spelling} {copy}{extent};"));
        if !is_whole.is_empty() {
            writer.line(format!("const bool {used}{extent} = {{{}}};", tests.join(", ")));
        }
        record.is_loaded().then(|| transfer(writer, false));
        original(writer);
        record.is_stored().then(|| transfer(writer, true));
    });
    remove_unused(&body, body.root, &mut edits);
    ensure!(body.resolve(&vector, code.range(span).start).is_none(), "a variable hides the type `{vector}`");
    let title = format!("Move `{}` as `{vector}`", record.array);
    Ok(Candidate { title, assumes: assumptions.into_sentences(), gain: Gain::Global, edits })
}
