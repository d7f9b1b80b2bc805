//! Swizzles the last subscript of an array that is only used by its name, as in `tile[y][swizzled(y, x)]`.

use std::ops::Range;

use warplens_ir::visit::Node;
use warplens_ir::{Axis, BinaryOp, Expr, ExprKind, Place, PlaceKind, Storage, Type, VarId};
use warplens_warp::sym::{self, Arena, Sym, UNBOUNDED, Var};
use warplens_warp::trace::Trace;
use warplens_warp::{Space, trace};

use super::{BANK_ROW_BYTES, mark, marked};
use crate::query::{Body, Mutator, Probes, general_shapes, tree};
use crate::{Candidate, Gain, Result, Run, Subject};

/// A shared array, or a pointer into one.
struct Array {
    id: VarId,
    /// The length of each dimension but the first.
    extents: Vec<i64>,
}

/// What the accesses allow, in elements.
struct Limits {
    /// The widest access, whose elements must stay together.
    granule: i64,
    /// The elements that are permuted among themselves.
    group: i64,
    bank_row: i64,
    /// The distance between neighbouring threads at the finding.
    stride: Option<i64>,
    /// No column is known to reach into the next row.
    stays_in_rows: bool,
}

pub(super) fn candidates(subject: &Subject) -> Result<Vec<Candidate>> {
    subject.same_for_all_runs(|run| rewrite(subject, run))
}

fn rewrite(subject: &Subject, run: Run) -> Result<Vec<Candidate>> {
    let body = Body::read(run.kernel, subject.view)?;
    let (code, array) = (&body.code, Array::find(subject, run, &body)?);
    let (name, variable) = (body.name(array.id), body.program.variable(array.id));
    let declaration =
        body.declaration(array.id).filter(|own| body.is_stable(array.id) && body.is_spelled_out(own.stmt));
    let declaration =
        declaration.ok_or_else(|| format!("`{name}` changes, or is not declared in the kernel's own body"))?;
    let subscripts = array.subscripts(&body)?;
    let limits = array.limits(subject, run, name)?;
    let is_addressed = |expr: &Expr| matches!(&expr.kind, ExprKind::AddressOf(own) if own.variable() == Some(array.id));
    let mut assumes = Vec::new();
    if variable.storage != Storage::Shared || tree::all_expressions(body.program).any(is_addressed) {
        subject.require_blocks(&mut assumes)?;
        assumes.extend(crate::query::unseen_shared_bytes(subject).filter(|_| variable.storage != Storage::Shared));
    } else if run.kernel.instance != run.kernel.name {
        subject.require_launches(&mut assumes)?;
    }

    let mut names = body.names();
    let function = names.fresh(&[name, "swizzled"]);
    let [row, column] =
        ["row", if array.extents.is_empty() { "index" } else { "column" }].map(|word| names.inner(word));
    let Limits { granule, group, bank_row, .. } = limits;
    // The key changes once for each `pitch` elements, which must be whole groups and whole rows.
    let width = array.extents.last().copied();
    let least = width.map_or(bank_row, |width| width * (bank_row / width).max(1));
    let mut pitches = Vec::from_iter(limits.stride.filter(|&stride| stride > least && stride % least == 0));
    pitches.extend(
        [least, 2 * least, 4 * least].into_iter().filter(|&pitch| Some(pitch) != limits.stride || pitch == least),
    );
    // In a row that is longer than the banks, the lanes may also meet within the row.
    let is_long = width.is_some_and(|width| width > bank_row && width % bank_row == 0) && limits.stays_in_rows;
    pitches.extend(is_long.then_some(bank_row));
    let candidate = |pitch: i64| {
        let width = width.filter(|&width| width <= pitch);
        let (parameters, line) = match width {
            None => (format!("int {column}"), column.clone()),
            Some(_) if limits.stays_in_rows => (format!("int {row}, int {column}"), row.clone()),
            Some(width) => (format!("int {row}, int {column}"), format!("({row} + {column} / {width})")),
        };
        let scaled = |symbol: &str, by: i64| if by == 1 { String::new() } else { format!(" {symbol} {by}") };
        let key =
            format!("{line}{} % {}{}", scaled("/", pitch / width.unwrap_or(1)), group / granule, scaled("*", granule));
        let own = code.range(declaration.stmt.span);
        let mut writer = body.writer(own.start);
        writer.line(match width.is_some() || array.extents.is_empty() {
            true => {
                format!("// Each row of `{name}` is permuted in its own way, so that a column spreads over the banks.")
            }
            false => format!(
                "// Each {BANK_ROW_BYTES} bytes of `{name}` are permuted in their own way, to spread over the banks."
            ),
        });
        writer.line(format!("const auto {function} = []({parameters}) {{ return {column} ^ ({key}); }};"));
        let mut edits = vec![code.insert(
            code.with_comments(own.clone()).end,
            format!("\n{}{}", code.indent_at(own.start), writer.finish()),
        )];
        for (row, column) in &subscripts {
            let row =
                row.clone().filter(|_| width.is_some()).map_or(String::new(), |row| format!("{}, ", code.slice(row)));
            edits.extend([code.insert(column.start, format!("{function}({row}")), code.insert(column.end, ")")]);
        }
        Candidate {
            title: format!("Swizzle the subscripts of `{name}`"),
            assumes: assumes.clone(),
            gain: Gain::Shared,
            edits,
        }
    };
    Ok(pitches.into_iter().map(candidate).collect())
}

/// The text of a row's subscript, if there is one, and of the last.
type Subscript = (Option<Range<usize>>, Range<usize>);

impl Array {
    fn find(subject: &Subject, run: Run, body: &Body) -> Result<Array> {
        let trace = trace(run.kernel, run.shape, subject.gpu);
        let found = trace
            .accesses()
            .find(|(_, event, own)| event.span == subject.span && trace.buffer(own).space == Space::Shared);
        let name = trace.name_of(found.ok_or("the array is not known")?.2);
        let named =
            body.declarations().map(|own| own.0).filter(|&id| body.program.variable(id).storage != Storage::Local);
        let written = tree::places(Node::Stmt(body.root)).find(|place| place.span == subject.span);
        let id = written.and_then(tree::base_variable).filter(|&id| !body.name(id).is_empty());
        let id = id.or_else(|| named.filter(|&id| *body.name(id) == *name).last());
        let id = id.ok_or_else(|| format!("`{name}` is not declared in the kernel's own body"))?;
        let rows = std::iter::successors(Some(&body.program.variable(id).ty), |ty| match ty {
            Type::Array(inner, _) => Some(&**inner),
            _ => None,
        });
        let extents = rows.skip(1).filter_map(|ty| if let Type::Array(_, length) = ty { Some(*length) } else { None });
        let extents: Option<_> = extents.map(|length| length.filter(|&length| length > 0)?.try_into().ok()).collect();
        Ok(Array { id, extents: extents.ok_or("the array's size is not known")? })
    }

    /// The variable's own place and the subscripts, if a place is one of its elements.
    fn split<'p>(&self, place: &'p Place) -> Option<(&'p Place, Vec<&'p Expr>)> {
        let (mut whole, mut indices) = (place, Vec::new());
        while let PlaceKind::Index(inner, index) = &whole.kind {
            indices.insert(0, &**index);
            whole = inner;
        }
        if let PlaceKind::Deref(pointer) = &place.kind
            && let ExprKind::Offset { pointer, index, stride: 1.. } = &pointer.kind
            && let ExprKind::Load(inner) = &pointer.kind
        {
            (whole, indices) = (&**inner, vec![&**index]);
        }
        (tree::whole_variable(whole) == Some(self.id) && indices.len() == self.extents.len() + 1)
            .then_some((whole, indices))
    }

    fn subscripts(&self, body: &Body) -> Result<Vec<Subscript>> {
        let (code, name, mut all, mut starts) = (&body.code, body.name(self.id), Vec::new(), Vec::new());
        for (whole, indices) in tree::all_places(body.program).filter_map(|place| self.split(place)) {
            let (own, mut ranges) = (code.range(whole.span), Vec::new());
            let mut at = own.end;
            while let Some(open) = code.after(at).filter(|open| code.word(open) == "[" && ranges.len() < indices.len())
            {
                let (inner, end) = code.bracketed(open.start, "").ok_or("a subscript is not closed")?;
                ranges.extend(inner);
                at = end;
            }
            ensure!(
                code.slice(own.clone()) == name && ranges.len() == indices.len(),
                "a subscript of `{name}` stands in a macro, or is not written with brackets"
            );
            ensure!(
                tree::places(Node::Stmt(body.root)).any(|place| std::ptr::eq(place, whole)),
                "a lambda uses `{name}`"
            );
            let row = indices.len().checked_sub(2);
            ensure!(
                row.is_none_or(|row| body.effects(Node::Expr(indices[row])).is_pure()),
                "a row of `{name}` cannot be computed twice"
            );
            starts.push(own.start);
            all.push((row.map(|row| ranges[row].clone()), ranges[ranges.len() - 1].clone()));
        }
        // The IR leaves out the arm of a constant `?:`, which another build may take.
        let scope = body.declaration(self.id).map_or(0..0, |own| code.range(own.scope));
        let mut uses = code.uses(name, scope).skip(1).filter(|token| body.resolve(name, token.start) == Some(self.id));
        ensure!(
            uses.all(|token| starts.contains(&token.start) || code.word_after(token.end) != "["),
            "`{name}` is also used by whole rows, or in code that is not compiled"
        );
        all.sort_by_key(|own| own.1.start);
        all.dedup();
        Ok(all)
    }

    fn limits(&self, subject: &Subject, run: Run, name: &str) -> Result<Limits> {
        let escapes = format!("`{name}` is also reached through a pointer that moves, which would miss the swizzle");
        let mut kernel = run.kernel.clone();
        let size =
            tree::all_places(&kernel.program).find(|place| self.split(place).is_some()).and_then(|own| own.ty.size());
        let size = size.filter(|size| matches!(size, 1 | 2 | 4 | 8 | 16)).ok_or(&escapes)? as i64;
        self.apply(&mut kernel.program);
        let mut trace = Probes::default().run(&kernel, &general_shapes(run)[0], subject.gpu)?.trace;
        let accesses: Vec<_> = trace.accesses().map(|(_, event, access)| (event.span, access.clone())).collect();
        let (mut marked, mut others, arena) = (Vec::new(), Vec::new(), &mut trace.arena);
        for (span, access) in &accesses {
            match marked_index(arena, access.offset, size) {
                Some((base, index)) => marked.push((*span, access, base, index)),
                None => others.push(access),
            }
        }
        let &(_, first, base, _) = marked.first().ok_or(&escapes)?;
        let (bank_row, width) = (BANK_ROW_BYTES / size, self.extents.last().copied());
        let group = width.map_or(bank_row, |width| sym::gcd(width, bank_row));
        let mut limits = Limits { granule: 1, group, bank_row, stride: None, stays_in_rows: true };
        let mut extent = (i64::MAX, 0);
        for &(span, access, own_base, [flat, row, column]) in &marked {
            let count = (access.size() as i64 + size - 1) / size;
            let is_aligned = count.count_ones() == 1 && arena.divisor(flat) % count == 0;
            ensure!((access.buffer, own_base) == (first.buffer, base) && is_aligned && !access.volatile, "{escapes}");
            limits.granule = limits.granule.max(count);
            limits.stays_in_rows &= width.is_none_or(|width| !(width..UNBOUNDED).contains(&arena.bounds(column).1));
            if let [.., rows, _] = self.extents[..] {
                ensure!(
                    limits.stays_in_rows && !(rows..UNBOUNDED).contains(&arena.bounds(row).1),
                    "an access may run across the rows of `{name}`"
                );
            }
            let (low, high) = arena.bounds(flat);
            extent = (extent.0.min(low), extent.1.max(high.saturating_add(count)));
            if span == subject.span {
                let slope = arena.find(Var::Thread(Axis::X)).and_then(|thread| arena.linear_in(flat, thread));
                limits.stride = slope.and_then(|(slope, _)| arena.as_int(slope));
            }
        }
        ensure!(group >= 2 * limits.granule, "the rows of `{name}` are too short, or too odd, to swizzle");
        // The bytes that the groups around the subscripts take up.
        let bytes = |elements: i64| (elements.div_euclid(group) * group).saturating_mul(size).saturating_add(base);
        let taken = bytes(extent.0)..bytes(extent.1.saturating_add(group - 1));
        for other in others.iter().filter(|other| other.buffer == first.buffer) {
            let (low, high) = arena.bounds(other.offset);
            let is_apart = high.saturating_add(other.size() as i64) <= taken.start || taken.end <= low;
            ensure!(is_apart && !arena.has(other.offset, sym::Deps::OPAQUE), "{escapes}");
        }
        let buffer = trace.buffer(first);
        ensure!(buffer.space == Space::Shared && !buffer.escaped && !buffer.measured, "{escapes}");
        ensure!(
            holds_groups(&mut trace, first.buffer, base, group * size, taken),
            "`{name}` is not known to hold whole rows of {} bytes",
            group * size
        );
        Ok(limits)
    }
}

/// Whether the buffer is whole groups from `base` on, or else holds the groups that are `taken`.
fn holds_groups(trace: &mut Trace, buffer: u32, base: i64, group: i64, taken: Range<i64>) -> bool {
    let buffer = &trace.buffers[buffer as usize];
    let size = if buffer.dynamic { trace.dynamic_shared } else { buffer.size.map(|size| trace.arena.int(size as i64)) };
    size.is_some_and(|size| {
        base % group == 0 && trace.arena.divisor(size) % group == 0
            || taken.start >= 0 && taken.end <= trace.arena.bounds(size).0
    })
}

/// An offset as a constant plus `size` times a mark, whose arguments are the flat index, the row and the column.
fn marked_index(arena: &Arena, offset: Sym, size: i64) -> Option<(i64, [Sym; 3])> {
    let (base, terms) = arena.terms(offset);
    let [(mark, factor)] = terms[..] else { return None };
    Some((base, marked(arena, mark)?.try_into().ok()?)).filter(|_| factor == size)
}

impl Mutator for Array {
    fn place(&self, place: &mut Place) {
        let Some((_, indices)) = self.split(place) else { return };
        let span = place.span;
        let make = |kind| Expr::new(kind, Type::LONG, span);
        let binary = |op, left, right| make(ExprKind::Binary(op, Box::new(left), Box::new(right)));
        let flat = indices[1..].iter().zip(&self.extents).fold(indices[0].clone(), |outer, (&index, &extent)| {
            binary(BinaryOp::Add, binary(BinaryOp::Mul, outer, make(ExprKind::Int(extent))), index.clone())
        });
        let [row, column] = [2, 1].map(|back| indices[indices.len().saturating_sub(back)].clone());
        let mut mark = mark(vec![flat, row, column], span);
        let mut next = place;
        loop {
            match &mut next.kind {
                PlaceKind::Index(inner, index) => {
                    **index = std::mem::replace(&mut mark, make(ExprKind::Int(0)));
                    next = inner;
                }
                PlaceKind::Deref(pointer) => {
                    if let ExprKind::Offset { index, .. } = &mut pointer.kind {
                        **index = mark;
                    }
                    return;
                }
                _ => return,
            }
        }
    }
}
