//! Writes the kernel's new text.

use warplens_gpu::{Gpu, Vendor};
use warplens_ir::{BinaryOp, Stmt, Type};

use super::index::{Index, Meaning};
use super::loops::{SharedLoop, Total};
use super::order::Order;
use super::winners::Winner;
use crate::query::{Body, tree};
use crate::rewrite::{remove_unused, replace_statements};
use crate::source::{Binding, Names, Writer};
use crate::{Edit, Result};

struct Emitter<'s, 'a> {
    body: &'s Body<'a>,
    gpu: &'s Gpu,
    shared: &'s [SharedLoop<'a>],
    order: &'s Order<'a>,
    lane: String,
    lanes: String,
    offset: String,
    names: Names<'a>,
    edits: Vec<Edit>,
}

/// A lane's part of a sum that is kept in memory.
struct Part {
    name: String,
    declaration: String,
    store: String,
}

pub(super) fn edits<'a>(
    body: &Body<'a>,
    gpu: &Gpu,
    shared: &[SharedLoop<'a>],
    order: &Order<'a>,
    indices: &[Index],
    takes_any_grid: bool,
) -> Result<Vec<Edit>> {
    let (code, mut names) = (&body.code, body.names());
    let [lane, lanes, offset] =
        if takes_any_grid { ["first", "stride", "offset"] } else { ["lane", "lanes", "offset"] }
            .map(|word| names.fresh(&[word]));
    let mut emitter = Emitter { body, gpu, shared, order, lane, lanes, offset, names, edits: Vec::new() };
    emitter.edits = indices.iter().map(|index| code.replace(index.range.clone(), emitter.index(index))).collect();
    emitter.statement(body.root)?;

    let Emitter { lane, lanes, mut edits, .. } = emitter;
    remove_unused(body, body.root, &mut edits);
    let first = code.after(body.range().start + 1).ok_or("the kernel is empty")?;
    let mut writer = body.writer(first.start);
    if takes_any_grid {
        writer.line("// The threads of the grid take the rounds in turn.");
        writer.line(format!("const int {lane} = blockIdx.x * blockDim.x + threadIdx.x;"));
        writer.line(format!("const int {lanes} = gridDim.x * blockDim.x;"));
    } else {
        writer.line(format!(
            "// One {} works on each item, and its lanes take the rounds of a loop in turn.",
            gpu.words().warp
        ));
        writer.line(format!("constexpr int {lanes} = {};", gpu.warp_size()));
        writer.line(format!("const int {lane} = threadIdx.x % {lanes};"));
    }
    // After the brace and its comment, where no other edit starts.
    let at = code.with_comments(body.range().start..body.range().start + 1).end;
    let rest = if first.starts_line { "" } else { "\n" };
    edits.insert(0, code.insert(at, format!("\n{}{}{rest}", code.indent_at(first.start), writer.finish())));
    Ok(edits)
}

impl<'a> Emitter<'_, 'a> {
    /// The warp's number in the grid, or the count of warps, written so that it overflows no sooner than before.
    fn index(&self, index: &Index) -> String {
        let lanes = &self.lanes;
        let wide = if index.ty.size() == Some(8) { "(size_t)" } else { "" };
        let text = match index.meaning {
            Meaning::Number => format!("{wide}blockIdx.x * (blockDim.x / {lanes}) + threadIdx.x / {lanes}"),
            Meaning::FoldedNumber => {
                format!("({wide}blockIdx.y * gridDim.x + blockIdx.x) * (blockDim.x / {lanes}) + threadIdx.x / {lanes}")
            }
            Meaning::Count => format!("{wide}gridDim.x * (blockDim.x / {lanes})"),
        };
        match index.ty {
            _ if index.stands_alone => text,
            Type::Int { signed: true, bytes } => {
                format!("static_cast<{}>({text})", if bytes == 8 { "long long" } else { "int" })
            }
            _ => format!("({text})"),
        }
    }

    /// Inner statements are edited first, so that the edit of an outer one can include theirs.
    fn statement(&mut self, stmt: &'a Stmt) -> Result<()> {
        let children = tree::children(stmt);
        let is_once = |stmt: &Stmt| self.order.once.iter().any(|once| once.span == stmt.span);
        let waits = |stmt: &Stmt| self.order.waits.iter().any(|waiting| waiting.span == stmt.span);
        let joins =
            |a: &&Stmt, b: &&Stmt| a.span == b.span || tree::is_block(stmt) && is_once(a) && is_once(b) && !waits(b);
        let groups: Vec<_> = children
            .chunk_by(joins)
            .map(|group| ([group[0], group[group.len() - 1]], is_once(group[0]), waits(group[0])))
            .collect();
        for (ends, is_once, waits) in groups {
            ensure!(
                !waits || self.gpu.vendor == Vendor::Nvidia,
                "the lanes would have to wait for each other, for which HIP has no portable call"
            );
            let shared = self.shared.iter().find(|shared| shared.counted.stmt.span == ends[0].span);
            let parts = match shared {
                Some(shared) => self.share(shared)?,
                None => self.statement(ends[0]).map(|()| Vec::new())?,
            };
            let totals = shared.map_or(&[][..], |shared| &shared.totals);
            if is_once || waits || shared.is_some_and(SharedLoop::joins) {
                let mut edits = std::mem::take(&mut self.edits);
                replace_statements(self.body, &mut edits, ends, |writer, original| {
                    waits.then(|| writer.line("__syncwarp();"));
                    totals.iter().filter(|total| total.needs_reset).for_each(|total| self.reset(total, writer));
                    parts.iter().for_each(|part| writer.line(&part.declaration));
                    writer.guarded(&Vec::from_iter(is_once.then(|| format!("{} == 0", self.lane))), original);
                    shared.into_iter().filter(|own| own.joins()).for_each(|own| self.join(own, &parts, writer));
                    parts.iter().for_each(|part| writer.line(&part.store));
                });
                self.edits = edits;
            }
        }
        Ok(())
    }

    /// Rewrites the loop's head, and the sums that it keeps in memory.
    fn share(&mut self, shared: &SharedLoop<'a>) -> Result<Vec<Part>> {
        let (code, counted) = (&self.body.code, &shared.counted);
        let (bound, is_inclusive) = counted.bound(self.body)?;
        let comparison = format!("{}{}", if counted.step > 0 { '<' } else { '>' }, if is_inclusive { "=" } else { "" });
        let [start, end] = [counted.start_text.clone(), code.range(bound.span)]
            .map(|range| code.operand(&code.edited(range, &self.edits), Binding::Shift));
        if code.tokens_in(counted.test_text.clone()).iter().any(|token| code.word(token) == "!=") {
            self.edits.retain(|edit| !counted.test_text.contains(&edit.range.start));
            self.edits.push(code.replace(counted.test_text.clone(), format!("{} {comparison} {end}", counted.name)));
        }
        let mut parts = Vec::new();
        for sum in &shared.stored {
            let name = self.names.fresh(&["partial"]);
            let place = code.edited(code.range(sum.place.span), &self.edits);
            for range in sum.uses.iter().map(|&span| code.range(span)) {
                self.edits.retain(|edit| !range.contains(&edit.range.start));
                self.edits.push(code.replace(range, &name));
            }
            // A loop that never runs leaves the element alone.
            let store = format!("if ({} == 0 && {start} {comparison} {end}) {place} += {name};", self.lane);
            parts.push(Part { declaration: format!("{} {name} = 0;", sum.spelling), store, name });
        }
        self.head(shared);
        Ok(parts)
    }

    fn head(&mut self, shared: &SharedLoop) {
        let (code, counted) = (&self.body.code, &shared.counted);
        let (sign, inner) = (
            if counted.step > 0 { '+' } else { '-' },
            self.edits.extract_if(.., |edit| counted.start_text.contains(&edit.range.start)).collect::<Vec<_>>(),
        );
        let (old, turn) = (code.edited(counted.start_text.clone(), &inner), counted.distance(&self.lane));
        let start = if old == "0" && counted.step > 0 {
            turn
        } else {
            format!("{} {sign} {turn}", code.operand(&old, Binding::Sum))
        };
        self.edits.push(code.replace(counted.start_text.clone(), start));
        self.edits.push(
            code.replace(
                counted.step_text.clone(),
                format!("{} {sign}= {}", counted.name, counted.distance(&self.lanes)),
            ),
        );
    }

    fn reset(&self, total: &Total, writer: &mut Writer) {
        let (name, neutral) =
            (self.body.name(total.accumulator.variable), u8::from(total.accumulator.op == BinaryOp::Mul));
        writer.line(format!("if ({} != 0) {name} = {neutral}; // The starting value counts once.", self.lane));
    }

    /// Writes a butterfly reduction, which leaves the same result in every lane.
    fn join(&self, shared: &SharedLoop, parts: &[Part], writer: &mut Writer) {
        let Self { lanes, offset, .. } = self;
        let other = |name: &str| match self.gpu.vendor {
            Vendor::Nvidia => format!("__shfl_xor_sync(0xffffffff, {name}, {offset})"),
            Vendor::Amd => format!("__shfl_xor({name}, {offset})"),
        };
        writer.open(&format!("for (int {offset} = {lanes} / 2; {offset} > 0; {offset} /= 2)"));
        for Total { accumulator, .. } in &shared.totals {
            let variable = self.body.program.variable(accumulator.variable);
            let (name, other) = (&variable.name, other(&variable.name));
            let extreme = if accumulator.op == BinaryOp::Min { "min" } else { "max" };
            writer.line(match accumulator.op {
                BinaryOp::Add => format!("{name} += {other};"),
                BinaryOp::Mul => format!("{name} *= {other};"),
                _ if &*variable.spelling == "float" => format!("{name} = f{extreme}f({name}, {other});"),
                _ => format!("{name} = {}({name}, {other});", self.body.global_function(extreme)),
            });
        }
        parts.iter().for_each(|part| writer.line(format!("{} += {};", part.name, other(&part.name))));
        let mut names = self.names.clone();
        for Winner { variables, is_greatest } in &shared.winners {
            let [(best, other_best), (place, other_place)] = variables.each_ref().map(|(id, spelling)| {
                let name = self.body.name(*id);
                let copy = names.fresh(&["other", name]);
                writer.line(format!("const {spelling} {copy} = {};", other(name)));
                (name, copy)
            });
            let [beats, precedes] =
                [*is_greatest, shared.counted.step < 0].map(|is_more| if is_more { '>' } else { '<' });
            writer.open(&format!(
                "if ({other_best} {beats} {best} || ({other_best} == {best} && {other_place} {precedes} {place}))"
            ));
            writer.line(format!("{best} = {other_best};"));
            writer.line(format!("{place} = {other_place};"));
            writer.close();
        }
        writer.close();
    }
}
