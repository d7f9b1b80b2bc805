//! `vectorize-access`: keeps a thread's record in local variables, and moves it 8 or 16 bytes at a time.
//!
//! No launch can show that every caller's pointer is aligned, so the address is tested at run time.

use warplens_base::Span;
use warplens_ir::{FloatKind, Type};
use warplens_warp::trace::Trace;

use crate::query::{Assumptions, Body, Observed, Probes, Record, general_shapes, tree, with_hidden_guards};
use crate::rewrite::{Copier, remove_unused, replace_statements};
use crate::source::{Names, Writer};
use crate::{Candidate, Edit, Gain, Result, Run, Subject};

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

/// A record, and the vector that moves it.
struct Move<'a> {
    record: Record<'a>,
    bytes: u64,
    vector: String,
}

fn rewrite(subject: &Subject, run: Run, takes_guards: bool) -> Result<Candidate> {
    let (body, mut assumptions) = (Body::new(run.kernel, subject.view)?, Assumptions::default());
    let hidden = takes_guards.then(|| with_hidden_guards(run.kernel));
    let (kernel, around) = (hidden.as_ref().unwrap_or(run.kernel), Vec::from_iter(body.innermost_loop(subject.span)));
    let mut trace = Probes::default().run_keeping(&around, kernel, &general_shapes(run)[0], subject.gpu)?.trace;
    let mut moves = vec![Move::new(&body, &mut trace, subject.span, takes_guards, &mut assumptions)?];
    // One finding stands for all the accesses with its cause.
    let accesses = &subject.witness().facts.accesses;
    let cause = accesses.iter().find(|own| own.span == subject.span).map(|own| own.cause);
    for access in accesses.iter().filter(|own| Some(own.cause) == cause && !takes_guards) {
        let mut trial = assumptions.clone();
        if !moves.iter().any(|own| own.span().contains(access.span))
            && let Ok(other) = Move::new(&body, &mut trace, access.span, false, &mut trial)
            && moves.iter().all(|own| own.is_like(&other) && own.is_apart_from(&other))
        {
            moves.push(other);
            assumptions = trial;
        }
    }

    let (mut names, mut edits, Move { record, bytes, vector }) = (body.names(), Vec::new(), &moves[0]);
    let remark = format!("// `{}` moves {bytes} bytes at a time, where it is aligned.", record.array);
    let counter = names.inner("element");
    let shared = (moves.len() > 1).then(|| declare_movers(&body, &moves, &mut names, [&remark, &counter], &mut edits));
    let shared = shared.transpose()?;
    for own in &moves {
        edits.extend(own.edits(&body, &mut names, [&remark, &counter], shared.as_ref())?);
    }
    remove_unused(&body, body.root, &mut edits);
    let title = format!("Move `{}` as `{vector}`", record.array);
    Ok(Candidate { title, assumes: assumptions.into_sentences(), gain: Gain::Global, edits })
}

/// Declares, at the kernel's start, the lambdas that load and store each of several records, and gives their names.
fn declare_movers(
    body: &Body,
    moves: &[Move],
    names: &mut Names,
    [remark, counter]: [&str; 2],
    edits: &mut Vec<Edit>,
) -> Result<[String; 2]> {
    let (code, start, first) = (&body.code, body.range().start + 1, &moves[0]);
    body.require_no_local_types(start..code.range(first.span()).start)?;
    let at = code.after(start).map_or(start, |token| token.start);
    let (mut writer, spelling) = (body.writer(at), &first.record.spelling);
    let movers = ["load", "store"].map(|verb| names.fresh(&[verb, first.record.array]));
    let [to, from] = ["to", "from"].map(|word| names.inner(word));
    writer.line(remark);
    for (stores, name) in [false, true].into_iter().zip(&movers) {
        if moves.iter().any(|own| if stores { own.record.is_stored() } else { own.record.is_loaded() }) {
            writer.lambda(&format!("const auto {name} = []({spelling}* {to}, const {spelling}* {from})"), |writer| {
                let address = if stores { &to } else { &from };
                first.transfer(writer, &first.alignment_test(address), [&to, &from], counter, None);
            });
        }
    }
    edits.push(code.insert(start, format!("\n{}{}", code.indent_at(at), writer.finish())));
    Ok(movers)
}

impl<'a> Move<'a> {
    fn new(
        body: &Body<'a>,
        trace: &mut Trace,
        access: Span,
        takes_guards: bool,
        assumptions: &mut Assumptions,
    ) -> Result<Self> {
        let record = Record::find(body, trace, access, takes_guards)?;
        let fitting = [16, 8].into_iter().filter(|&bytes| record.bytes().is_multiple_of(bytes));
        let (bytes, vector) = fitting
            .filter(|&bytes| record.element.align() < Some(bytes))
            .find_map(|bytes| Some((bytes, vector_of(record.word, bytes)?)))
            .ok_or_else(|| format!("the thread's {} bytes of `{}` fit no vector type", record.bytes(), record.array))?;
        let own = Move { record, bytes, vector };
        let (span, range) = (own.span(), body.code.range(own.span()));
        let inside = || trace.accesses().filter(|(_, event, _)| span.contains(Observed::site(event))).map(|own| own.0);
        let events = inside().min().unwrap_or(0)..inside().max().map_or(0, |last| last + 1);
        own.record.require_movable(trace, events, assumptions)?;
        ensure!(body.resolve(&own.vector, range.start).is_none(), "a variable hides the type `{}`", own.vector);
        body.require_no_local_types(range)?;
        Ok(own)
    }

    /// The statements that use the record.
    fn span(&self) -> Span {
        self.record.ends[0].span.to(self.record.ends[1].span)
    }

    fn is_like(&self, other: &Move) -> bool {
        (&self.record.spelling, self.record.length) == (&other.record.spelling, other.record.length)
    }

    fn is_apart_from(&self, other: &Move) -> bool {
        self.span().end <= other.span().start || other.span().end <= self.span().start
    }

    fn alignment_test(&self, address: &str) -> String {
        format!("reinterpret_cast<size_t>({address}) % sizeof({}) == 0", self.vector)
    }

    /// Writes the copy from one pointer to another: as vectors where `test` holds, and else each element that is `used`.
    fn transfer(&self, writer: &mut Writer, test: &str, [to, from]: [&str; 2], counter: &str, used: Option<&str>) {
        let Move { record, bytes, vector } = self;
        writer.open(&format!("if ({test})"));
        for at in 0..record.bytes() / bytes {
            writer.line(format!(
                "reinterpret_cast<{vector}*>({to})[{at}] = reinterpret_cast<const {vector}*>({from})[{at}];"
            ));
        }
        writer.otherwise();
        let head = format!("for (int {counter} = 0; {counter} < {}; ++{counter})", record.length);
        let each = format!("{to}[{counter}] = {from}[{counter}];");
        let whole = |pointer: &str| pointer.strip_prefix('&').map_or_else(|| format!("*{pointer}"), str::to_owned);
        match used {
            _ if record.length == 1 => writer.line(format!("{} = {};", whole(to), whole(from))),
            None => writer.line(format!("{head} {each}")),
            Some(used) => {
                writer.open(&head);
                writer.line(format!("if ({used}[{counter}]) {each}"));
                writer.close();
            }
        }
        writer.close();
    }

    /// With `movers`, those load and store the record.
    fn edits(
        &self,
        body: &Body<'a>,
        names: &mut Names<'a>,
        [remark, counter]: [&str; 2],
        movers: Option<&[String; 2]>,
    ) -> Result<Vec<Edit>> {
        let (code, record, range) = (&body.code, &self.record, body.code.range(self.span()));
        let [address, copy, used] = ["start", "part", "used"].map(|word| names.fresh(&[record.array, word]));
        let (first, mut copier) = record.first_element(Copier::new(body, names, Some("first"), range.start, range))?;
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
        let declarations = copier.declarations();
        *names = copier.into_names();

        let local = if is_struct { format!("&{copy}") } else { copy.clone() };
        let transfer = |writer: &mut Writer, stores: bool| {
            let [to, from] = if stores { [&address, &local] } else { [&local, &address] };
            let (test, used) =
                (is_whole.clone() + &self.alignment_test(&address), (!is_whole.is_empty()).then_some(&*used));
            match movers {
                Some(movers) => writer.line(format!("{}({to}, {from});", movers[usize::from(stores)])),
                None => self.transfer(writer, &test, [to, from], counter, used),
            }
        };
        let uses = record.uses(body).into_iter();
        let mut edits = uses.map(|(range, subscript)| code.replace(range, format!("{copy}{subscript}"))).collect();
        replace_statements(body, &mut edits, record.ends, |writer, original| {
            let (spelling, constant) = (&record.spelling, if record.is_stored() { "" } else { "const " });
            let extent = if is_struct { String::new() } else { format!("[{}]", record.length) };
            movers.is_none().then(|| writer.line(remark));
            declarations(writer);
            writer.line(format!("{constant}{spelling}* {address} = &{first};"));
            writer.line(format!("alignas({}) {spelling} {copy}{extent};", self.vector));
            if !is_whole.is_empty() {
                writer.line(format!("const bool {used}{extent} = {{{}}};", tests.join(", ")));
            }
            record.is_loaded().then(|| transfer(writer, false));
            original(writer);
            record.is_stored().then(|| transfer(writer, true));
        });
        Ok(edits)
    }
}
