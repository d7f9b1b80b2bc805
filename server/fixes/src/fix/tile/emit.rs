//! Writes the tiled code: the tiles, the hoisted statements, the loop over tiles, and what the guards still govern.

use std::collections::HashMap;

use warplens_base::Span;
use warplens_ir::visit::Node;
use warplens_ir::{Axis, Builtin, ExprKind, Type};

use super::operands::Operand;
use super::{Plan, rows, staging};
use crate::query::tree;
use crate::rewrite::{Layout, Walk, bare, remove_unused};
use crate::source::{Binding, Names, Writer, inside};
use crate::{Edit, Result, Subject};

/// The names of the variables that the fix declares.
pub(super) struct NewNames<'a> {
    pub names: Names<'a>,
    pub length: String,
    /// The counter's first value in the tile, and the one that ends it.
    pub start: String,
    pub end: String,
    /// The index of the thread on whose behalf an element is loaded.
    pub slot: String,
    pub turn: String,
}

/// An operand's copy in shared memory. A row of the tile is contiguous in global memory.
pub(super) struct Tile<'p, 'a> {
    pub operand: &'p Operand<'a>,
    name: String,
    layout: Layout,
    /// The extent along the operand's key axis.
    width: u32,
    /// Bytes after each struct, which keep neighbouring ones out of the same banks.
    gap: u64,
    bytes: u64,
}

/// The layout of each operand's tile of each length. Any layout is correct, so the one that suits the first
/// instantiation's elements serves the others too.
pub(super) type Layouts = HashMap<(Span, u32), Layout>;

pub(super) fn edits(subject: &Subject, plan: &Plan, length: u32, layouts: &mut Layouts) -> Result<Vec<Edit>> {
    let (body, region, counter) = (plan.body, &plan.region, plan.counted.name);
    let mut names = body.names();
    let tiles: Vec<Tile> = plan
        .operands
        .staged
        .iter()
        .map(|operand| Tile::new(subject, plan, operand, length, &mut names, layouts))
        .collect();
    let held: Vec<String> = plan.operands.held.iter().map(|element| names.fresh(&[&element.array, "value"])).collect();
    let flag = plan.hoisted.tests_all_guards(region).then(|| names.fresh(&["active"]));
    let [size, start, end, slot, turn] =
        [&["tile", "size"][..], &[counter, "start"], &[counter, "end"], &["slot"], &["turn"]]
            .map(|words| names.fresh(words));
    let words = NewNames { names, length: size, start, end, slot, turn };
    let used = subject
        .runs
        .iter()
        .map(|run| run.facts.static_shared + run.facts.dynamic_shared.unwrap_or(0))
        .max()
        .unwrap_or(0);
    let budget = u64::from(subject.gpu.arch.max_shared_per_block_default);
    ensure!(
        used + tiles.iter().map(|tile| tile.bytes).sum::<u64>() <= budget,
        "the tiles do not fit in a block's {} KiB of shared memory",
        budget / 1024
    );

    plan.hoisted.around(
        body,
        region,
        flag.as_deref(),
        |writer| declare(plan, &words, &tiles, length, writer),
        |passed, writer| {
            outer_loop(subject, plan, &words, &tiles, writer, |writer| {
                writer.guarded(passed, |writer| inner_loop(plan, &words, &tiles, &held, writer))
            })
        },
    )
}

impl<'p, 'a> Tile<'p, 'a> {
    fn new(
        subject: &Subject,
        plan: &Plan,
        operand: &'p Operand<'a>,
        length: u32,
        names: &mut Names,
        layouts: &mut Layouts,
    ) -> Tile<'p, 'a> {
        let (ty, key) = (&operand.element.place.ty, operand.key.map(|axis| axis as usize));
        let width = key.map_or(1, |key| plan.blocks.most[key]);
        let [rows, columns] = if operand.runs_along_loop { [width, length] } else { [length, width] };
        let store: Walk = &|_, [x, y]| match operand.row {
            Some(_) => Some([x / columns, x % columns]),
            None => (x < columns && y < rows).then_some([y, x]),
        };
        let load: Walk =
            &|_, thread| key.map(|key| if operand.runs_along_loop { [thread[key], 0] } else { [0, thread[key]] });
        let choose = || key.map(|_| Layout::choose(subject.gpu, &plan.blocks.all, ty, columns, [store, load]));
        let layout =
            *layouts.entry((operand.element.place.span, length)).or_insert_with(|| choose().unwrap_or_default());
        let (size, align) = (ty.size().unwrap_or(4), ty.align().unwrap_or(4));
        let gap = if (4..16).contains(&align) && size / align % 2 == 0 { align } else { 0 };
        let bytes = u64::from(plan.blocks.most[2] * rows * (columns + layout.padding))
            * (size + gap)
            * operand.inner.as_ref().map_or(1, |inner| u64::from(inner.1));
        Tile { operand, name: names.fresh(&[&operand.element.array, "tile"]), layout, width, gap, bytes }
    }

    /// Orders the index along the key axis and the one along the loop as `[row, column]`.
    fn arrange<T>(&self, key: T, iteration: T) -> [T; 2] {
        if self.operand.runs_along_loop { [key, iteration] } else { [iteration, key] }
    }

    fn declaration(&self, plan: &Plan, words: &NewNames) -> String {
        let planes = if plan.blocks.most[2] > 1 { format!("[{}]", plan.blocks.most[2]) } else { String::new() };
        let [rows, columns] = self.arrange(self.width.to_string(), words.length.clone());
        let extents = if self.operand.key.is_some() {
            format!("[{rows}][{}]", self.layout.extent(&columns))
        } else {
            format!("[{}]", words.length)
        };
        let inner = self.operand.inner_trips(plan.body).map_or(String::new(), |trips| format!("[{trips}]"));
        let ty = &self.operand.element.spelling;
        let ty =
            if self.gap == 0 { ty.clone() } else { format!("struct {{ {ty} value; char padding[{}]; }}", self.gap) };
        format!("__shared__ {ty} {}{planes}{extents}{inner};{}", self.name, self.layout.remark())
    }

    /// The element for the present iteration, and for the thread at `key`.
    pub fn element(&self, plan: &Plan, words: &NewNames, key: &str) -> String {
        let (counted, distance) = (&plan.counted, format!("{} - {}", plan.counted.name, words.start));
        let iteration = if counted.step == 1 { distance } else { format!("({distance}) / {}", counted.stride) };
        self.element_at(plan, words, key, &iteration)
    }

    fn element_at(&self, plan: &Plan, words: &NewNames, key: &str, iteration: &str) -> String {
        let plane = if plan.blocks.most[2] > 1 { "[threadIdx.z]" } else { "" };
        let [_, columns] = self.arrange(self.width.to_string(), words.length.clone());
        let subscripts = self.operand.key.map_or(format!("[{iteration}]"), |_| {
            self.layout.subscripts(&plan.body.code, self.arrange(key, iteration), &columns)
        });
        let inner = self.operand.inner.as_ref().map_or(String::new(), |inner| format!("[{}]", inner.0.name));
        format!("{}{plane}{subscripts}{inner}{}", self.name, if self.gap == 0 { "" } else { ".value" })
    }
}

fn declare(plan: &Plan, words: &NewNames, tiles: &[Tile], length: u32, writer: &mut Writer) {
    let most = &plan.blocks.most;
    let sides: Vec<String> =
        most[..=most.iter().rposition(|&side| side > 1).unwrap_or(0)].iter().map(u32::to_string).collect();
    let is_sized = most[2] > 1 || tiles.iter().any(|tile| tile.operand.key.is_some());
    let limit =
        if is_sized { format!(" Sized for blocks of up to {} threads.", sides.join(" x ")) } else { String::new() };
    writer.line(match tiles[0].operand.row {
        Some(_) => format!("// The block moves a piece of each thread's row at a time.{limit}"),
        None => format!("// The block loads each tile once, and its threads share it.{limit}"),
    });
    writer.line(format!("constexpr int {} = {length};", words.length));
    tiles.iter().for_each(|tile| writer.line(tile.declaration(plan, words)));
    writer.blank();
}

fn outer_loop(
    subject: &Subject,
    plan: &Plan,
    words: &NewNames,
    tiles: &[Tile],
    writer: &mut Writer,
    work: impl FnOnce(&mut Writer),
) -> Result<()> {
    let (code, counted, NewNames { start, end, .. }) = (&plan.body.code, &plan.counted, words);
    let (bound, is_inclusive) = counted.bound(plan.body)?;
    let (limit, span, ty) = (code.of(bound.span), counted.distance(&words.length), counted.spelling);
    let own = code.range(counted.stmt.span);
    if code.has_blank_line_above(code.with_comments(own.clone()).start) {
        writer.blank();
    }
    for comment in code
        .trivia_in(code.with_comments(own.clone()).start..own.start)
        .filter(|trivia| !code.slice(trivia.clone()).starts_with('#'))
    {
        writer.paste(code.slice(comment), code.indent_at(own.start));
    }
    let test = format!("{start} {} {}", if is_inclusive { "<=" } else { "<" }, code.operand(limit, Binding::Shift));
    writer.open(&format!("for ({ty} {start} = {}; {test}; {start} += {span})", code.slice(counted.start_text.clone())));

    let limit = if is_inclusive { format!("{} + 1", code.operand(limit, Binding::Sum)) } else { limit.to_owned() };
    // CUDA has no `min` for most pairs of unlike types.
    let (written, own_type) = (tree::as_written(bound), &plan.body.program.variable(counted.counter).ty);
    let spelling = tree::loaded_variable(written).filter(|_| matches!(written.kind, ExprKind::Load(_)));
    let spelling = spelling.map(|id| &plan.body.program.variable(id).spelling);
    let is_alike =
        written.ty == *own_type && (*own_type == Type::INT || spelling.is_some_and(|spelling| bare(spelling) == ty));
    let limit = if is_alike { limit } else { format!("static_cast<{ty}>({limit})") };
    writer.line(format!("const {ty} {end} = {}({start} + {span}, {limit});", plan.body.global_function("min")));

    let (mut waiting, mut groups) = (Vec::from_iter(tiles), Vec::<Vec<&Tile>>::new());
    while let Some(first) = waiting.first().map(|tile| tile.operand) {
        groups.push(waiting.extract_if(.., |tile| tile.operand.is_loaded_like(first)).collect());
    }
    let mut loaded = groups.iter().filter(|alike| alike[0].operand.row.is_none_or(|row| row.is_loaded)).peekable();
    let has_loads = loaded.peek().is_some();
    loaded.try_for_each(|alike| match alike[0].operand.row {
        Some(_) => rows::write(plan, words, alike, false, writer),
        None => staging::write(subject, plan, words, alike, writer),
    })?;
    has_loads.then(|| writer.line("__syncthreads();"));
    work(writer);
    writer.line("__syncthreads();");
    let mut stored = groups.iter().filter(|alike| alike[0].operand.row.is_some_and(|row| row.is_stored)).peekable();
    if stored.peek().is_some() {
        stored.try_for_each(|alike| rows::write(plan, words, alike, true, writer))?;
        writer.line("__syncthreads();");
    }
    writer.close();
    Ok(())
}

/// The user's own loop, over one tile.
fn inner_loop(plan: &Plan, words: &NewNames, tiles: &[Tile], held: &[String], writer: &mut Writer) {
    let (body, code, counted) = (plan.body, &plan.body.code, &plan.counted);
    let reading = |element: &dyn Fn(&Tile, &str) -> String| {
        let mut edits = Vec::new();
        for tile in tiles {
            let key = Builtin::ThreadIdx(tile.operand.key.unwrap_or(Axis::X)).to_string();
            edits.extend(tile.operand.element.uses.iter().map(|at| code.replace(at.clone(), element(tile, &key))));
        }
        for (element, name) in plan.operands.held.iter().zip(held) {
            edits.extend(element.uses.iter().map(|range| code.replace(range.clone(), name)));
        }
        remove_unused(body, &counted.repeat.body, &mut edits);
        edits
    };
    // nvcc reads a tile 16 bytes at a time only in a loop that counts from 0.
    let mut edits = reading(&|tile, key| tile.element_at(plan, words, key, counted.name));
    let (start, end) = if counted.step == 1 && counted.declares && !keeps_counter(plan, &edits) {
        ("0", format!("{} - {}", words.end, words.start))
    } else {
        edits = reading(&|tile, key| tile.element(plan, words, key));
        (&*words.start, words.end.clone())
    };
    edits.push(code.replace(counted.start_text.clone(), start));
    edits.push(code.replace(counted.test_text.clone(), format!("{} < {end}", counted.name)));
    for (element, name) in plan.operands.held.iter().zip(held) {
        writer.line(format!("{} {name} = {};", element.spelling, code.of(element.place.span)));
    }
    let own = code.range(counted.stmt.span);
    let whole = code.with_comments(own.clone());
    for pragma in code.trivia_in(whole.start..own.start).filter(|trivia| code.slice(trivia.clone()).starts_with('#')) {
        writer.line(code.slice(pragma));
    }
    writer.paste(&code.edited(own.start..whole.end, &edits), code.indent_at(own.start));
    for (element, name) in plan.operands.held.iter().zip(held) {
        writer.line(format!("{} = {name};", code.of(element.place.span)));
    }
}

/// Whether the loop's body uses its counter in text that the edits leave.
fn keeps_counter(plan: &Plan, edits: &[Edit]) -> bool {
    let (code, counted) = (&plan.body.code, &plan.counted);
    let spelled = code.uses(counted.name, code.range(counted.repeat.body.span)).map(|token| token.range());
    let resolved = tree::mentions(Node::Stmt(&counted.repeat.body), counted.counter).map(|span| code.range(span));
    spelled.chain(resolved).any(|at| !edits.iter().any(|edit| inside(&at, &edit.range)))
}
