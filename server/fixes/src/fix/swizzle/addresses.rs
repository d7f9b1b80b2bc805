//! Swizzles each address where it is used, for an array that is reached through pointers, macros or assembly.
//!
//! The pointers themselves keep their values, so they may move in any way.

use std::collections::BTreeMap;

use warplens_base::Span;
use warplens_ir::{Storage, Type, VarId};
use warplens_warp::Space;
use warplens_warp::trace::Trace;

use super::BANK_ROW_BYTES;
use super::key::{Key, cheapest};
use super::sites::{Array, Form, Sites, in_other_arms};
use crate::query::{Body, general_shapes, tree, unseen_shared_bytes, with_hidden_guards};
use crate::rewrite::launches;
use crate::source::{Binding, Writer};
use crate::{Candidate, Edit, Gain, Result, Run, Subject};

const BANK_BYTES: u64 = 4;
/// The first standard in which a lambda takes `auto`.
const CPLUSPLUS_14: u32 = 201402;

pub(super) fn candidates(subject: &Subject) -> Result<Vec<Candidate>> {
    let (declared, mut assumes, mut sites) = (subject.shared_variable()?.span, Vec::new(), Sites::new());
    let mut arrays: Vec<Array> = Vec::new();
    for &run in &subject.runs {
        let array = find(subject, run, declared)?;
        let is_new = |own: &Array| {
            !arrays.iter().any(|known| known.kernel.instance == own.kernel.instance && known.shape == own.shape)
        };
        arrays.extend(array.filter(is_new));
    }
    ensure!(!arrays.is_empty(), "the array is not known");
    for array in &arrays {
        sites.extend(array.sites(subject)?);
    }
    sites.extend(in_other_arms(&arrays, &sites));
    let (mut granule, mut is_whole, mut is_alone) = (BANK_BYTES, true, true);
    for array in &arrays {
        let (width, trace) = array.prove(subject, &sites)?;
        granule = granule.max(width);
        is_whole &= holds_whole_rows(array, &trace);
        is_alone &= trace.buffers.iter().all(|own| own.space != Space::Shared || own.dynamic);
    }
    let (array, mut launch_edits) = (&arrays[0], Vec::new());
    let is_dynamic = array.body.program.variable(array.id).storage == Storage::DynamicShared;
    if subject.runs.iter().all(|run| run.launch.is_none()) {
        assumes.push(format!("no launch that is out of sight uses `{}` in another way", array.name()));
        assumes.extend(is_dynamic.then(|| format!("each asks for a multiple of {BANK_ROW_BYTES} bytes")));
    } else {
        subject.require_blocks(&mut assumes)?;
        match is_whole {
            _ if !is_dynamic => {}
            true => assumes.extend(unseen_shared_bytes(subject)),
            false => launch_edits = round_up_launches(subject, array.name(), is_alone)?,
        }
    }

    let candidate = |key: Key| {
        let edits = [edits(array, &sites, key, !is_whole && !is_dynamic)?, launch_edits.clone()].concat();
        let title = format!("Swizzle the addresses in `{}`", array.name());
        Ok(Candidate { title, assumes: assumes.clone(), gain: Gain::Shared, edits })
    };
    cheapest(subject, array.name(), granule as i64)?.into_iter().map(candidate).collect()
}

/// Nothing if this instantiation lacks the array.
fn find<'a>(subject: &Subject<'a>, run: Run<'a>, declared: Span) -> Result<Option<Array<'a>>> {
    let body = Body::read(run.kernel, subject.view)?;
    let Some(at) = body.program.variables.iter().position(|own| own.span == declared) else { return Ok(None) };
    let variable = &body.program.variables[at];
    ensure!(matches!(variable.ty, Type::Array(..)), "the array is a member of the struct `{}`", variable.name);
    let (kernel, shape) = (with_hidden_guards(run.kernel), general_shapes(run).remove(0));
    Ok(Some(Array { body, kernel, shape, id: VarId(at as u32) }))
}

fn holds_whole_rows(array: &Array, trace: &Trace) -> bool {
    array.buffer(trace).map(|at| &trace.buffers[at as usize]).is_none_or(|buffer| match buffer.dynamic {
        true => trace.dynamic_shared.is_some_and(|bytes| trace.arena.divisor(bytes) % BANK_ROW_BYTES == 0),
        false => buffer.size.is_some_and(|bytes| bytes as i64 % BANK_ROW_BYTES == 0),
    })
}

/// Has each launch ask for whole rows of banks. The default limit is whole rows too, so with no other shared memory
/// beside it, a launch that fitted still does.
fn round_up_launches(subject: &Subject, name: &str, is_alone: bool) -> Result<Vec<Edit>> {
    let partial = format!("`{name}` is not known to hold whole rows of {BANK_ROW_BYTES} bytes");
    let has_default_limit = subject.runs.iter().filter_map(|run| run.launch).all(|launch| !launch.attributes_set);
    ensure!(is_alone && has_default_limit, "{partial}");
    let all = launches(subject, &mut Vec::new())?;
    let rounded = all.iter().map(|text| {
        let (code, bytes) = (&text.code, text.launch.shared_bytes.as_ref().map(tree::as_written)?);
        let range = code.range(bytes.span);
        let is_whole = code.word_before(range.start) == "," && matches!(code.word_after(range.end), "," | ">>" | ">>>");
        (is_whole && bytes.ty.is_integer() && !code.hides_comma(range.clone())).then(|| {
            let bytes = code.operand(code.slice(range.clone()), Binding::Sum);
            code.replace(range, format!("({bytes} + {}) / {BANK_ROW_BYTES} * {BANK_ROW_BYTES}", BANK_ROW_BYTES - 1))
        })
    });
    rounded.collect::<Option<_>>().ok_or(partial)
}

/// With `has_tail`, the array ends within a row of banks, which stays as it is.
fn edits(array: &Array, sites: &Sites, key: Key, has_tail: bool) -> Result<Vec<Edit>> {
    let (body, code, name, mut names) = (&array.body, &array.body.code, array.name(), array.body.names());
    let (at, scope) = home(array)?;
    ensure!(
        sites.keys().all(|&(start, end)| at <= start && end <= scope),
        "`{name}` is also used outside the block that declares it"
    );
    let has = |is_number: bool| sites.values().any(|&form| (form == Form::Number) == is_number);
    ensure!(
        !has(false) || code.view.cplusplus().is_none_or(|date| date >= CPLUSPLUS_14),
        "a swizzle of pointers into `{name}` needs C++14"
    );
    let element = names.fresh(&[name, "swizzled"]);
    let number = if has(false) { names.fresh(&[name, "swizzled", "address"]) } else { element.clone() };
    let [own, address, start, offset] = ["element", "address", "start", "offset"]
        .map(|word| if word == name { names.fresh(&[word]) } else { names.inner(word) });
    let permute = |writer: &mut Writer| {
        let guard = format!("if ({offset} < sizeof({name}) / {BANK_ROW_BYTES} * {BANK_ROW_BYTES}) ");
        writer.line(format!("{}{offset} ^= {};", if has_tail { &guard } else { "" }, key.text(&offset)));
    };

    let first = code.after(at).map_or(at, |token| token.start);
    let neighbour = body.declaration(array.id).map_or(first, |own| code.range(own.stmt.span).start);
    let mut writer = body.writer(neighbour);
    writer.line(format!(
        "// Each {BANK_ROW_BYTES} bytes of `{name}` are permuted in their own way, to spread over the banks."
    ));
    if has(false) {
        writer.lambda(&format!("const auto {element} = [&](auto& {own}) -> auto&"), |writer| {
            writer.line(format!("unsigned {offset} = (const char*)&{own} - (const char*){name};"));
            permute(writer);
            writer.line(format!("return *(decltype(&{own}))((char*){name} + {offset});"));
        });
    }
    if has(true) {
        writer.lambda(&format!("const auto {number} = [&](unsigned {address})"), |writer| {
            writer.line(format!("const unsigned {start} = __cvta_generic_to_shared({name});"));
            writer.line(format!("unsigned {offset} = {address} - {start};"));
            permute(writer);
            writer.line(format!("return {start} + {offset};"));
        });
    }
    let indent = code.indent_at(neighbour);
    let mut insertions = BTreeMap::from([(at, format!("\n{indent}{}", writer.finish()))]);
    for (&(from, to), form) in sites {
        let is_simple = code.operand(code.slice(from..to), Binding::Prefix).len() == to - from;
        let [before, after] = match form {
            Form::Element => [format!("{element}("), ")".into()],
            Form::Pointer if is_simple => [format!("&{element}(*"), ")".into()],
            Form::Pointer => [format!("&{element}(*("), "))".into()],
            Form::Number => [format!("{number}("), ")".into()],
        };
        *insertions.entry(from).or_default() += &before;
        *insertions.entry(to).or_default() += &after;
    }
    Ok(insertions.into_iter().map(|(at, text)| code.insert(at, text)).collect())
}

/// The byte after which the swizzle is declared, and the end of its scope.
fn home(array: &Array) -> Result<(usize, usize)> {
    let (body, code, whole) = (&array.body, &array.body.code, array.body.range());
    let elsewhere = format!("`{}` is declared in a function, a macro or a namespace", array.name());
    let Some(declaration) = body.declaration(array.id) else {
        let variable = body.program.variable(array.id);
        let is_named = code.uses(array.name(), whole.clone()).next().is_some();
        let namesakes = body.program.variables.iter().filter(|own| own.name == variable.name).count();
        ensure!(is_named && namesakes == 1 && tree::function_at(body.program, variable.span).is_none(), "{elsewhere}");
        return Ok((whole.start + 1, whole.end));
    };
    let holder = body.path_to(declaration.stmt.span).into_iter().rfind(|own| own.span != declaration.stmt.span);
    ensure!(body.is_spelled_out(declaration.stmt) && holder.is_some_and(tree::is_block), "{elsewhere}");
    Ok((code.with_comments(code.range(declaration.stmt.span)).end, code.range(declaration.scope).end))
}
