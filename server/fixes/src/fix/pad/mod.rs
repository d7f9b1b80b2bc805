//! `pad-shared-array`: finds the padding that costs least over all of an array's accesses, in every run.

mod cost;
mod flat;
mod leading;
mod rows;
mod uses;

use std::ops::Range;

use warplens_base::Span;
use warplens_ir::{ExprKind, Function, Place, PlaceKind, Storage, Type, VarId, Variable};
use warplens_warp::{Access, Space};

use crate::query::tree;
use crate::source::{Binding, Code};
use crate::{Candidate, Edit, Gain, Result, Run, Subject};

/// Padding by one row of banks or more has the same effect as a smaller padding.
const MOST_BYTES: u64 = 128;
const MOST_CANDIDATES: usize = 3;
/// A template's unknown type is analysed as `float`, and may be up to this many times as wide.
const WIDEST_ELEMENT: u64 = 4;

/// The array in one run, and the function that declares it.
pub(super) struct Array<'a> {
    run: Run<'a>,
    id: VarId,
    pub variable: &'a Variable,
    function: &'a Function,
}

pub fn candidates(subject: &Subject) -> Result<Vec<Candidate>> {
    let declared = declaration(subject)?;
    let arrays: Vec<Array> = subject.runs.iter().filter_map(|&run| Array::find(run, declared)).collect();
    let array = arrays.first().ok_or("the array is declared outside a function, where other kernels may use it")?;
    let (code, name) = (Code::up_to(subject.view, array.function.body.span)?, &array.variable.name);
    let extent = last_extent(&code, array)?;
    arrays.iter().try_for_each(|array| uses::require_elements_only(&code, array))?;

    let lengths = [vec![extent.clone()], leading::texts(&code, &arrays, &extent)?].concat();

    let flat = if array.rank() == 1 { Some(flat::Plan::new(subject, &code, &arrays)?) } else { None };
    let (mut unit, mut assumes) = (1, Vec::new());
    for array in arrays.iter().filter(|_| flat.is_none()) {
        unit = unit.max(rows::smallest_step(subject, array)?);
    }
    if flat.is_none() && !array.is_direct() {
        // The bounds of a pointer into a row were proven only for the blocks and instantiations that were seen.
        ensure!(array.is_in_kernel(), "`{name}` is used through pointers, in a function that other kernels may call");
        if subject.runs.iter().any(|run| run.shape.known_block().is_some()) {
            subject.require_blocks(&mut assumes)?;
        }
    }
    assumes.extend(room_assumption(subject, array));
    let paddings = cheapest(subject, &arrays, flat.as_ref().map(|flat| flat.pitch), unit)?;
    let candidate = |padding: u64| {
        let edits = match &flat {
            Some(flat) => flat.edits(&code, extent.clone(), padding),
            None => lengths.iter().map(|own| widen(&code, own.clone(), &padding.to_string())).collect(),
        };
        let title = format!("Pad the rows of `{name}` by {padding}");
        Candidate { title, assumes: assumes.clone(), gain: Gain::Shared, edits }
    };
    Ok(paddings.into_iter().map(candidate).collect())
}

/// The multiples of `unit` that are worth offering, the best first. `arrays` is not empty.
pub(super) fn cheapest(subject: &Subject, arrays: &[Array], pitch: Option<u64>, unit: u64) -> Result<Vec<u64>> {
    let (array, name) = (&arrays[0], &arrays[0].variable.name);
    let size = array.variable.ty.element().size().ok_or("the size of the array's elements is not known")?;
    let paddings = (unit..=(MOST_BYTES / size / 2).max(unit))
        .step_by(unit as usize)
        .filter(|&padding| padding <= 8 || padding.is_power_of_two());
    let mut distinct: Vec<&Array> = Vec::new();
    for array in arrays {
        let is_alike = |known: &&Array| {
            known.run.kernel.instance == array.run.kernel.instance
                && known.run.facts.block.dims == array.run.facts.block.dims
                && known.run.facts.accesses.iter().map(shared_cost).eq(array.run.facts.accesses.iter().map(shared_cost))
        };
        distinct.extend((!distinct.iter().any(is_alike)).then_some(array));
    }
    let passes = |padding: u64| {
        distinct.iter().map(|array| cost::passes(subject.gpu, array, pitch, padding)).collect::<Vec<_>>()
    };
    let each_before = passes(0);
    let before: f64 = each_before.iter().sum();
    let total = |padding: u64| {
        let each = passes(padding);
        each.iter().zip(&each_before).all(|(after, before)| after <= before).then(|| (padding, each.iter().sum()))
    };
    let mut costs: Vec<(u64, f64)> = paddings.filter_map(total).collect();
    // In another build it is enough that a padding does no harm.
    if subject.original.is_none() {
        // Differences under a percent do not pay for a larger array.
        costs.sort_by_key(|&(padding, after)| ((100.0 * after / before).round() as u64, padding));
        costs.retain(|cost| cost.1 < 0.95 * before);
        costs.truncate(MOST_CANDIDATES);
    }
    ensure!(!costs.is_empty(), "no padding of `{name}` makes its accesses cheaper, and none of its launches dearer");
    Ok(costs.into_iter().map(|cost| cost.0).collect())
}

pub(super) fn padded_bytes(array: &Array, pitch: Option<u64>, padding: u64) -> u64 {
    cost::padded(array, pitch, padding).program.variable(array.id).ty.size().unwrap_or(u64::MAX)
}

fn shared_cost(access: &Access) -> Option<(f64, f64)> {
    let cost = access.cost.as_ref().ok().filter(|_| access.space == Space::Shared)?;
    Some((access.requests, cost.per_request))
}

/// An instantiation that is out of sight may have larger arrays, and no room for the padding.
fn room_assumption(subject: &Subject, array: &Array) -> Option<String> {
    let (kernel, limit) = (array.run.kernel, u64::from(subject.gpu.arch.max_shared_per_block_default));
    let is_tight = subject.runs.iter().any(|run| run.facts.static_shared * WIDEST_ELEMENT > limit * 3 / 4);
    let may_be_unseen = || kernel.guessed_arguments || subject.view.unseen_launches() != Ok(None);
    (kernel.instance != kernel.name && is_tight && may_be_unseen())
        .then(|| format!("the padded `{}` fits in shared memory in every instantiation", array.variable.name))
}

fn widen(code: &Code, range: Range<usize>, by: &str) -> Edit {
    // `K + 1` becomes `K + 8`, and not `K + 1 + 7`.
    if let [_, .., plus, last] = code.tokens_in(range.clone())
        && let ("+", Ok(old), Ok(by)) = (code.word(plus), code.word(last).parse::<u32>(), by.parse::<u32>())
        && !code.word(last).starts_with('0')
        && code.operand(code.slice(range.clone()), Binding::Sum) == code.slice(range.clone())
        && !matches!(code.word_before(plus.start), "*" | "/" | "%")
    {
        return code.replace(last.range(), (u64::from(old) + u64::from(by)).to_string());
    }
    code.replace(range.clone(), format!("{} + {by}", code.operand(code.slice(range), Binding::Sum)))
}

/// Where the finding's array is declared.
pub(super) fn declaration(subject: &Subject) -> Result<Span> {
    let variable = subject.shared_variable()?;
    let name = &variable.name;
    ensure!(variable.storage == Storage::Shared, "`{name}` is dynamic shared memory, which the code lays out by hand");
    ensure!(matches!(variable.ty, Type::Array(..)), "the array is a member of the struct `{name}`");
    Ok(variable.span)
}

impl<'a> Array<'a> {
    /// Nothing if it is declared outside every function.
    fn find(run: Run<'a>, declared: Span) -> Option<Array<'a>> {
        Some(Array {
            function: tree::function_at(&run.kernel.program, declared)?,
            ..Array::find_anywhere(run, declared)?
        })
    }

    /// The kernel stands in for the function that declares it.
    pub(super) fn find_anywhere(run: Run<'a>, declared: Span) -> Option<Array<'a>> {
        let program = &run.kernel.program;
        let at = program.variables.iter().position(|own| own.span == declared && own.storage == Storage::Shared)?;
        Some(Array {
            run,
            id: VarId(at as u32),
            variable: &program.variables[at],
            function: program.function(program.entry),
        })
    }

    fn is_in_kernel(&self) -> bool {
        let program = &self.run.kernel.program;
        std::ptr::eq(self.function, program.function(program.entry))
    }

    pub(super) fn rank(&self) -> usize {
        std::iter::successors(Some(&self.variable.ty), |ty| {
            if let Type::Array(inner, _) = ty { Some(&**inner) } else { None }
        })
        .count()
            - 1
    }

    /// Every place that is the array or one of its rows or elements, with its number of subscripts.
    pub(super) fn places(&self) -> impl Iterator<Item = (&'a Place, usize)> {
        let id = self.id;
        tree::all_places(&self.run.kernel.program).filter_map(move |place| Some((place, subscripts(place, id)?)))
    }

    /// How many uses of the array have at least this many subscripts.
    fn uses(&self, subscripts: usize) -> usize {
        self.places().filter(|place| place.1 == subscripts).count()
    }

    /// Whether it is only ever used element by element, and never through a pointer.
    fn is_direct(&self) -> bool {
        let mut expressions = tree::all_expressions(&self.run.kernel.program);
        !expressions.any(|expr| matches!(&expr.kind, ExprKind::AddressOf(place) if place.variable() == Some(self.id)))
    }
}

/// How many subscripts a place has, if it is the variable or one of its rows or elements.
fn subscripts(place: &Place, id: VarId) -> Option<usize> {
    match &place.kind {
        PlaceKind::Var(own) => (*own == id).then_some(0),
        PlaceKind::Index(array, _) => Some(subscripts(array, id)? + 1),
        _ => None,
    }
}

/// The text between the last pair of brackets in the declaration.
fn last_extent(code: &Code, array: &Array) -> Result<Range<usize>> {
    let (name, mut at, mut extents) = (&array.variable.name, code.range(array.variable.span).end, Vec::new());
    ensure!(
        code.of(array.variable.span) == &**name && code.macro_around(&(at - 1..at)).is_none(),
        "`{name}` is declared by a macro"
    );
    while let Some((inner, end)) =
        code.after(at).filter(|open| code.word(open) == "[").and_then(|open| code.bracketed(open.start, ""))
    {
        extents.extend(inner);
        at = end;
    }
    extents
        .pop()
        .filter(|_| extents.len() + 1 == array.rank())
        .ok_or_else(|| format!("the sizes of `{name}` come from a type alias"))
}
