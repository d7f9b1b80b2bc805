//! `transpose-through-tile`: passes the values of a strided access through shared memory.
//!
//! A block covers a patch of the data. The strided access moves into a phase of its own, on the other side of a
//! barrier, in which each thread acts for the one at the mirrored place in the patch.

use std::ops::Range;

use warplens_ir::visit::Node;
use warplens_ir::{Axis, Builtin, Expr, ExprKind, Place, Stmt, StmtKind};
use warplens_warp::sym::{Deps, Sym, Var};
use warplens_warp::trace::{AccessEvent, Event, EventKind, Origin};
use warplens_warp::{AccessKind, Space};

use crate::proof::{Assumptions, Body, Counted, Observed, Probes, general_shapes, same_memory, tree};
use crate::rewrite::{Conjunct, Copier, Layout, Walk, element_spelling, restate, sweep};
use crate::text::Writer;
use crate::{Candidate, Edit, Gain, Result, Run, Subject};

/// The strided access, and the way to it from the top of the kernel.
struct Plan<'b, 'a> {
    body: &'b Body<'a>,
    place: &'a Place,
    /// The `=` or `+=` that stores to the place, unless it is a load.
    store: Option<&'a Expr>,
    /// The statement of the kernel's outermost block that holds it.
    top: &'a Stmt,
    early_returns: Vec<&'a Stmt>,
    guards: Vec<Conjunct<'a>>,
    /// A loop in which each thread takes several rows of the patch.
    rows: Option<Counted<'a>>,
    block: [u32; 3],
    height: u32,
}

pub fn candidate(subject: &Subject) -> Result<Candidate> {
    let dims = subject.first().facts.block.dims;
    ensure!(dims[0] > 1 && dims[1] > 1, "the block has only one axis");
    let mut assumes = Vec::new();
    let [block @ [_, _, 1]] = subject.known_blocks(&mut assumes)?[..] else {
        return Err("the tile has the shape of the block, which is not the same two sides in every launch".into());
    };
    subject.agreed(|run| {
        let (body, mut assumptions) = (Body::new(run.kernel, subject.view)?, Assumptions::default());
        let mut plan = Plan::find(&body, subject, block)?;
        plan.prove(subject, run, &mut assumptions)?;
        let array = tree::base_variable(plan.place).map_or("the array", |id| body.name(id));
        let title =
            format!("{} `{array}` through a transposed tile", if plan.store.is_some() { "Write" } else { "Read" });
        let assumes = [assumes.clone(), assumptions.into_words()].concat();
        Ok(Candidate { title, assumes, gain: Gain::Global { threads: 1.0 }, edits: plan.edits(subject)? })
    })
}

impl<'b, 'a> Plan<'b, 'a> {
    fn find(body: &'b Body<'a>, subject: &Subject, block: [u32; 3]) -> Result<Self> {
        let path = body.path_to(subject.span);
        let access = tree::expressions(Node::Stmt(body.root)).find_map(|expr| match &expr.kind {
            ExprKind::Load(place) if place.span == subject.span && place.variable().is_none() => Some((&**place, None)),
            ExprKind::Assign(place, _) | ExprKind::Update { place, .. } if place.span == subject.span => {
                Some((&**place, Some(expr)))
            }
            _ => None,
        });
        let (place, store) = access
            .filter(|access| body.owns_text(access.0) && path.len() > 1)
            .ok_or("the access is in a function or a macro")?;
        let last = path[path.len() - 1];
        let is_statement =
            |store: &Expr| matches!(&last.kind, StmtKind::Expr(whole) if std::ptr::eq(tree::uncast(whole), store));
        ensure!(
            store.is_none_or(is_statement) && matches!(last.kind, StmtKind::Expr(_) | StmtKind::Declare(..)),
            "the access is part of a larger expression or of a condition"
        );
        ensure!(
            path[1..].iter().all(|stmt| body.is_spelled_out(stmt)),
            "the code around the access comes from a macro"
        );
        let mut plan = Plan {
            body,
            place,
            store,
            top: path[1],
            early_returns: Vec::new(),
            guards: Vec::new(),
            rows: None,
            block,
            height: block[1],
        };
        for pair in path.windows(2) {
            match &pair[0].kind {
                StmtKind::If { condition, yes, .. } => {
                    plan.guards.extend(Conjunct::all_of(condition, std::ptr::eq(&**yes, pair[1])))
                }
                StmtKind::Loop(_) if plan.rows.is_none() => plan.rows = Some(Counted::new(body, pair[0])?),
                StmtKind::Block(list) => plan.note_returns(
                    list.iter().take_while(|stmt| stmt.span != pair[1].span),
                    pair[0].span == body.root.span,
                )?,
                _ => return Err("the access is in nested loops".into()),
            }
        }
        Ok(plan)
    }

    fn note_returns(&mut self, before: impl Iterator<Item = &'a Stmt>, is_outermost: bool) -> Result<()> {
        for stmt in before.filter(|stmt| self.body.effects(Node::Stmt(stmt)).returns) {
            let condition = tree::early_return(stmt).filter(|_| is_outermost && self.body.is_spelled_out(stmt));
            self.guards.extend(Conjunct::all_of(
                condition.ok_or("some threads return in a way that cannot be moved past a barrier")?,
                false,
            ));
            self.early_returns.push(stmt);
        }
        Ok(())
    }

    fn prove(&mut self, subject: &Subject, run: Run, assumptions: &mut Assumptions) -> Result<()> {
        let (body, mut probes) = (self.body, Probes::default());
        let is_pure = |node: Node| body.effects(node).is_pure();
        ensure!(
            is_pure(Node::Place(self.place)) && self.guards.iter().all(|guard| is_pure(Node::Expr(guard.test))),
            "the address or its guard depends on data"
        );
        let start = self.rows.as_ref().map(|rows| probes.add(rows.stmt, rows.start));
        let mut observed = probes.run(run.kernel, &general_shapes(run)[0], subject.gpu)?;
        observed.require_solitary(0..observed.trace.events.len(), "the kernel")?;
        let own = observed.trace.accesses().filter(|(_, event, _)| event.span == self.place.span);
        let own: Vec<(usize, Event, AccessEvent)> =
            own.map(|(at, event, access)| (at, event.clone(), access.clone())).collect();
        let (at, event, access) = own
            .last()
            .filter(|last| own.iter().all(|other| other.2.offset == last.2.offset))
            .ok_or("the access is in a loop that is unrolled")?;

        let heads: Vec<_> = body
            .path_to(self.place.span)
            .into_iter()
            .chain(self.early_returns.iter().copied())
            .map(|stmt| stmt.span.start)
            .collect();
        let is_known = |span: warplens_base::Span| {
            heads[1..heads.len() - self.early_returns.len() - 1].contains(&span.start)
                || self.early_returns.iter().any(|stmt| stmt.span.start == span.start)
        };
        ensure!(
            event.context.guards.iter().all(|guard| guard.origin == Origin::Assertion || is_known(guard.span)),
            "the access is made under a condition that cannot be repeated"
        );
        let arena = &mut observed.trace.arena;
        let across = arena
            .find(Var::Thread(Axis::Y))
            .and_then(|y| arena.linear_in(access.offset, y))
            .and_then(|(slope, _)| arena.as_int(slope));
        ensure!(
            across.is_some_and(|bytes| bytes.unsigned_abs() == access.size()),
            "the access is not contiguous along `threadIdx.y` either"
        );
        if let Some(rows) = &self.rows {
            let is_from_zero = start.and_then(|start| observed.value(start)) == Some(Sym::ZERO);
            self.height = patch_height(&mut observed, rows, event, access, self.block[1])
                .filter(|_| is_from_zero)
                .ok_or("the loop around the access does not step through the rows of one tile")?;
        }
        self.require_movable(&observed, *at, access, assumptions)
    }

    /// A load moves before all that the kernel does, and a store after it.
    fn require_movable(
        &self,
        observed: &Observed,
        at: usize,
        access: &AccessEvent,
        assumptions: &mut Assumptions,
    ) -> Result<()> {
        let trace = &observed.trace;
        ensure!(
            trace.buffer(access).space == Space::Global && access.atomic.is_none(),
            "the access is not a plain one to global memory"
        );
        for (other_at, event, other) in trace.accesses().filter(|(_, event, _)| event.span != self.place.span) {
            let (write, rest) = if self.store.is_some() { (access, other) } else { (other, access) };
            if write.kind == AccessKind::Load {
                continue;
            }
            let [written, name] = [write, rest].map(|access| &trace.buffer(access).name);
            ensure!(written != name, "the kernel uses `{name}` elsewhere too, and the order of the two would change");
            ensure!(!same_memory(trace, write, rest), "a launch passes one buffer as both `{written}` and `{name}`");
            if (other_at > at) == self.store.is_some() || !event.context.loops.is_empty() {
                assumptions.keep_apart(trace, write, rest);
            }
        }
        let returns_later = self.store.is_some() && self.body.effects(Node::Stmt(self.top)).returns;
        ensure!(!returns_later, "some threads return in a way that cannot be moved past a barrier");
        Ok(())
    }

    fn edits(&self, subject: &Subject) -> Result<Vec<Edit>> {
        let (body, code) = (self.body, &self.body.code);
        let ([width, rows_at_once, _], height) = (self.block, self.height);
        let own: Walk = &|_, [x, y]| Some([y, x]);
        let mirrored: Walk = &|_, [x, y]| Some([(y * width + x) % height, (y * width + x) / height]);
        let layout = Layout::choose(
            subject.gpu,
            &[self.block],
            &self.place.ty,
            width,
            if self.store.is_some() { [own, mirrored] } else { [mirrored, own] },
        );
        let spelling =
            element_spelling(body, self.place).ok_or("the type of the elements cannot be kept in shared memory")?;
        let mut names = body.names();
        let tile = names.fresh(&["tile"]);
        let row = self.rows.as_ref().map_or("threadIdx.y".into(), |rows| format!("threadIdx.y + {}", rows.name));
        let element =
            |[row, column]: [&str; 2]| format!("{tile}{}", layout.subscripts(code, [row, column], &width.to_string()));

        // The place in the patch that a thread acts for, as its row and its column.
        let (mut mirror, mut lines) = (["threadIdx.x".to_owned(), row.clone()], Vec::new());
        if width != height {
            let [flat, down, across] =
                [&["position"][..], &["tile", "row"], &["tile", "col"]].map(|words| names.fresh(words));
            lines.push(format!(
                "const unsigned {flat} = {} * {width} + threadIdx.x;",
                code.operand(&row, crate::text::Binding::Product)
            ));
            lines.push(format!("const unsigned {down} = {flat} % {height}, {across} = {flat} / {height};"));
            mirror = [down, across];
        }
        let first = self.early_returns.first().copied().unwrap_or(self.top);
        let last = if self.store.is_some() && !self.early_returns.is_empty() {
            tree::statements(body.root).last().unwrap_or(self.top)
        } else {
            self.top
        };
        let whole = code.range(first.span.to(last.span));
        // What the early returns guarded will be in a block of its own, out of the second phase's sight.
        let seen_from = if self.store.is_some() && self.early_returns.is_empty() {
            code.range(self.top.span).start
        } else {
            whole.start
        };
        let mut copier =
            Copier::new(body, &names, Some(if self.store.is_some() { "store" } else { "load" }), seen_from, whole)
                .replacing_builtin(Builtin::ThreadIdx(Axis::Y), &mirror[0])
                .replacing_builtin(Builtin::ThreadIdx(Axis::X), &mirror[1]);
        if let Some(rows) = &self.rows {
            copier = copier.replacing(rows.counter, "0");
        }
        let guards: Vec<String> = self.guards.iter().map(|guard| guard.copy(&mut copier)).collect::<Result<_>>()?;
        let address = copier.copy(Node::Place(self.place), self.place.span)?;
        let (declarations, operator) = (copier.declarations(), self.operator()?);
        let turned = element([&mirror[0], &mirror[1]]);
        let transfer = match &operator {
            Some(operator) => format!("{address} {} {turned};", code.slice(operator.clone())),
            None => format!("{turned} = {address};"),
        };
        let header = self.rows.as_ref().map(|rows| code.of(rows.repeat.head));
        let phase = |writer: &mut Writer| {
            writer
                .line("// Each thread acts for its mirror image here, so that neighbours touch neighbouring elements.");
            header.inspect(|header| writer.open(header));
            lines.iter().for_each(|line| writer.line(line));
            declarations(writer);
            writer.guarded(&guards, |writer| writer.line(&transfer));
            header.inspect(|_| writer.close());
        };
        let declaration = format!(
            "__shared__ {spelling} {tile}[{height}][{}];{}",
            layout.extent(&width.to_string()),
            layout.remark()
        );
        let sized = format!("// Sized for blocks of {width} x {rows_at_once} threads.");

        let mut edits = vec![code.replace(code.range(self.place.span), element([&row, "threadIdx.x"]))];
        edits.extend(operator.map(|operator| code.replace(operator, "=")));
        let guarded = self.guarded_rest(last, &edits)?;
        restate(body, &mut edits, [first, last], |writer, original| {
            writer.line(sized);
            writer.line(declaration);
            if self.store.is_none() {
                phase(writer);
                writer.line("__syncthreads();");
                writer.blank();
                return original(writer);
            }
            guarded(writer, original);
            writer.line("__syncthreads();");
            writer.blank();
            phase(writer);
        });
        sweep(body, body.root, &mut edits);
        Ok(edits)
    }

    /// The text of a store's `=` or `+=`.
    fn operator(&self) -> Result<Option<Range<usize>>> {
        let (Some(store), code) = (self.store, &self.body.code) else { return Ok(None) };
        let token = code
            .after(code.range(self.place.span).end)
            .filter(|token| code.word(token).ends_with('='))
            .ok_or("the store is not an assignment")?;
        // The tile has the array's type, so `+=` must not have been computed in a wider one.
        let is_exact = match &store.kind {
            ExprKind::Update { value, .. } => {
                matches!(&value.kind, ExprKind::Binary(_, _, right) if right.ty == self.place.ty)
            }
            _ => true,
        };
        ensure!(is_exact, "the update is computed in another type than the array's");
        Ok(Some(token.range()))
    }

    /// Writes the first phase of a store, with each early return turned into an `if` around all that follows it.
    fn guarded_rest(
        &self,
        last: &Stmt,
        edits: &[Edit],
    ) -> Result<impl FnOnce(&mut Writer, &dyn Fn(&mut Writer)) + use<>> {
        let (body, code) = (self.body, &self.body.code);
        let returns = if self.store.is_some() { &self.early_returns[..] } else { &[] };
        let after = tree::statements(body.root).iter().filter(|stmt| stmt.span.start > self.top.span.start);
        ensure!(
            returns.is_empty() || !after.into_iter().any(|stmt| body.effects(Node::Stmt(stmt)).returns),
            "some threads return in a way that cannot be moved past a barrier"
        );
        let mut pieces = Vec::new();
        for (at, stmt) in returns.iter().enumerate() {
            let (own, tests) = (
                code.range(stmt.span),
                tree::early_return(stmt).into_iter().flat_map(|condition| Conjunct::all_of(condition, false)),
            );
            let whole = code.with_comments(own.clone());
            let end = returns.get(at + 1).map_or(code.with_comments(code.range(last.span)).end, |next| {
                code.with_comments(code.range(next.span)).start
            });
            let comments: Vec<String> =
                code.trivia_in(whole.clone()).map(|comment| code.slice(comment).to_owned()).collect();
            let condition = tests.map(|test| test.text(body)).collect::<Vec<_>>().join(" && ");
            pieces.push((
                comments,
                condition,
                code.edited(whole.end..end, edits),
                code.indent_at(own.start).to_owned(),
            ));
        }
        Ok(move |writer: &mut Writer, original: &dyn Fn(&mut Writer)| {
            if pieces.is_empty() {
                original(writer);
            }
            for (comments, condition, text, indent) in &pieces {
                comments.iter().for_each(|comment| writer.paste(comment, indent));
                writer.open(&format!("if ({condition})"));
                writer.paste(text, indent);
            }
            pieces.iter().for_each(|_| writer.close());
        })
    }
}

/// The rows of the patch, if a thread in round `r` does just what the one `r` blocks' heights below would in round 0.
fn patch_height(
    observed: &mut Observed,
    rows: &Counted,
    event: &Event,
    access: &AccessEvent,
    side: u32,
) -> Option<u32> {
    let (id, record, _) = observed.the_loop(rows.repeat.head).ok()?;
    let trace = &mut observed.trace;
    let is_plain = trace.events[record.events.clone()].iter().all(|inner| !matches!(inner.kind, EventKind::Loop(_)));
    let (arena, own) = (&mut trace.arena, Origin::Loop(id));
    let (y, trips) = (arena.find(Var::Thread(Axis::Y))?, arena.as_int(record.trips?)?);
    let below = arena.add_scaled(y, record.counter, side.into());
    let guards = event.context.guards.iter().filter(|guard| guard.origin != own).map(|guard| guard.condition);
    let follows_row = guards.chain([access.offset]).collect::<Vec<_>>().into_iter().all(|value| {
        let first = arena.substitute(value, &[(record.counter, Sym::ZERO)]);
        arena.substitute(first, &[(y, below)]) == value && !arena.has(value, Deps::OPAQUE)
    });
    let is_regular = is_plain && follows_row && record.early_exit == Sym::FALSE && rows.step == i64::from(side);
    u32::try_from(trips * i64::from(side)).ok().filter(|&height| is_regular && height <= 128)
}
