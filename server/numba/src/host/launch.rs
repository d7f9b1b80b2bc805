//! `@cuda.jit`, and `kernel[grid, block](...)`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warplens_base::Span;
use warplens_ir::{KernelRef, Name};
use warplens_warp::{Argument, Constraint, Launch, LaunchShape, Size};

use super::expr::Arguments;
use super::value::{Closure, Jit};
use super::{Array, Found, Frozen, Host, Value};
use crate::limits;
use crate::syntax::{self, Def, Expr, Kind, StmtKind};
use crate::types::{self, ArgumentType};

/// A kernel with the types of its arguments, which is what Numba compiles.
#[derive(Clone)]
pub struct Instance {
    pub(crate) function: Arc<Frozen>,
    pub(crate) arguments: Vec<ArgumentType>,
}

pub struct Definition {
    pub name: Name,
    pub name_span: Span,
    /// What to analyse if nothing launches it: one for each signature, or else one with unknown types.
    pub defaults: Vec<Instance>,
}

pub struct FoundLaunch {
    pub instance: Instance,
    pub launch: Launch,
    /// The grid and the block as they are written, each with its number of sides if that is known.
    pub(crate) written: Option<[(Expr, Option<usize>); 2]>,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Instance {
    /// The same for as long as its IR would be.
    pub fn revision(&self) -> u64 {
        hash((self.function.hash, &self.arguments))
    }

    pub fn name_span(&self) -> Span {
        self.function.def.name_span
    }

    pub fn reference(&self) -> KernelRef {
        let name = self.function.def.name.clone();
        let constants = self.function.globals.values().filter(|value| !matches!(value, Value::Frozen(_)));
        KernelRef { key: format!("{name} {:x}", hash((&self.arguments, Vec::from_iter(constants)))).into(), name }
    }
}

/// `void(float32[:, ::1], int32)`, with or without its result.
fn parse_signature(text: &str) -> Arc<[ArgumentType]> {
    let list = text.split_once('(').map_or(text, |(_, rest)| rest).trim_end_matches([')', ' ', ',']);
    let mut depth = 0;
    let items = list.split(|next| {
        depth += i32::from(matches!(next, '[' | '(')) - i32::from(matches!(next, ']' | ')'));
        next == ',' && depth == 0
    });
    let parse = |item: &str| {
        let (name, axes) =
            item.split_once('[').map_or((item, None), |(name, axes)| (name, Some(axes.split(',').collect::<Vec<_>>())));
        match (types::named(name.trim()), axes) {
            (element, Some(axes)) => ArgumentType::Array {
                element,
                rank: Some(axes.len().min(limits::TUPLE)),
                is_fortran: axes.len() > 1 && axes[0].contains('1'),
            },
            (scalar, None) => scalar.map_or(ArgumentType::Unknown, ArgumentType::Scalar),
        }
    };
    items.map(parse).collect()
}

fn signatures(value: &Value) -> Vec<Arc<[ArgumentType]>> {
    let as_type = |part: &Value| if let Value::Type(ty) = part { Some(ty.clone()) } else { None };
    match value {
        Value::Str(text) => vec![parse_signature(text)],
        Value::Signature(types) => vec![types.clone()],
        Value::Tuple(parts) if parts.iter().any(|part| as_type(part).is_some()) => {
            vec![parts.iter().map(|part| as_type(part).unwrap_or(ArgumentType::Unknown)).collect()]
        }
        Value::Tuple(parts) => parts.iter().flat_map(signatures).collect(),
        _ => Vec::new(),
    }
}

/// A signature's type wins. `float32[:, :]` takes either order, so there the array's own counts.
fn declared_or_given(declared: Option<&ArgumentType>, given: ArgumentType) -> ArgumentType {
    match (declared, given) {
        (None | Some(ArgumentType::Unknown), given) => given,
        (Some(ArgumentType::Array { element, rank, is_fortran: false }), ArgumentType::Array { is_fortran, .. }) => {
            ArgumentType::Array { element: element.clone(), rank: *rank, is_fortran }
        }
        (Some(declared), _) => declared.clone(),
    }
}

impl Host {
    pub(super) fn jit_options(&mut self, arguments: &Arguments) -> Jit {
        let number = |keyword| {
            let first =
                arguments.keyword(keyword).map(|own| if let Value::Tuple(all) = own { all.first() } else { Some(own) });
            u32::try_from(first??.as_int()?).ok()
        };
        Jit {
            is_device: arguments.keyword("device").and_then(Value::truth).unwrap_or(false),
            signatures: arguments.get(0, "func_or_sig").map(signatures).unwrap_or_default(),
            max_registers: number("max_registers"),
            max_threads: number("launch_bounds"),
        }
    }

    /// Nothing unless the decorator is `cuda.jit` and is given a function.
    pub(super) fn decorate(&mut self, decorator: &Value, function: &Value) -> Option<Value> {
        let (jit, function) = match (decorator, function) {
            (Value::Decorator(jit), Value::Function(function)) => (jit.clone(), function),
            (Value::Path(path), Value::Function(function)) if &**path == "numba.cuda.jit" => (Jit::default(), function),
            _ => return None,
        };
        let closure = Closure { jit: Some(jit), ..function.clone() };
        self.called.insert(closure.def.span);
        self.jitted.push(closure.clone());
        Some(Value::Function(closure))
    }

    /// `frozen` holds the functions met so far, with nothing for those that are being frozen.
    fn freeze(&mut self, closure: &Closure, frozen: &mut FxHashMap<Span, Option<Arc<Frozen>>>) -> Option<Arc<Frozen>> {
        let def = closure.def.clone();
        if let Some(known) = frozen.get(&def.span) {
            return known.clone();
        }
        (frozen.values().filter(|own| own.is_none()).count() < limits::CALL_DEPTH).then_some(())?;
        frozen.insert(def.span, None);
        self.steps += def.names.len();
        let free = def.names.iter().filter(|name| def.parameters.iter().all(|own| own.0 != **name));
        let global = |name: &Name| {
            let value = match self.resolve(name, closure.scope) {
                Value::Function(callee) => self.freeze(&callee, frozen).map_or(Value::Unknown, Value::Frozen),
                other => constant(other),
            };
            (name.clone(), value)
        };
        let (globals, jit) = (free.map(global).collect(), closure.jit.clone().unwrap_or_default());
        let hash = hash((def.span, &jit, &globals));
        let result = Some(Arc::new(Frozen { def: def.clone(), jit, globals, hash }));
        frozen.insert(def.span, result.clone());
        result
    }

    /// Records a call if it is a launch.
    pub(super) fn launch(&mut self, callee: &Expr, written: &[syntax::Argument], whole: Span) -> Option<()> {
        let (kernel, configuration) = match &callee.kind {
            Kind::Subscript(kernel, configuration) => (kernel, &configuration[..]),
            Kind::Call(method, _)
                if let Kind::Attribute(kernel, name) = &method.kind
                    && &**name == "forall" =>
            {
                (kernel, &[][..])
            }
            _ => return None,
        };
        let Value::Function(closure @ Closure { jit: Some(_), .. }) = self.eval(kernel) else { return None };
        let (values, arguments): (Vec<Value>, _) =
            (configuration.iter().map(|own| self.eval(own)).collect(), self.arguments(written));
        if self.is_probing {
            return Some(());
        }
        let function = self.freeze(&closure, &mut FxHashMap::default())?;
        let given: Vec<&Value> = (0..closure.def.parameters.len())
            .map(|at| arguments.positional.get(at).unwrap_or(&Value::Unknown))
            .collect();
        let agreements = |signature: &&Arc<[ArgumentType]>| {
            signature.iter().zip(&given).filter(|(own, value)| **own == value.argument_type()).count()
        };
        let signature = function.jit.signatures.iter().rev().max_by_key(agreements);
        let ty = |(at, value): (usize, &&Value)| {
            declared_or_given(signature.and_then(|own| own.get(at)), value.argument_type())
        };
        let instance = Instance { arguments: given.iter().enumerate().map(ty).collect(), function };

        let shape = Arc::new(self.launch_shape(&values, &given, &instance.arguments));
        let span = Span { start: kernel.span.end, ..callee.span };
        let (kernel, name) = (instance.reference(), kernel.span);
        // Python sets a kernel's attributes in ways that are not followed.
        let launch = Launch {
            kernel,
            span,
            whole,
            name,
            calls: Vec::new(),
            shape,
            speculative: false,
            may_not_occur: false,
            attributes_set: true,
            ignored_stream: None,
        };
        let rank = |at: usize| if let Value::Tuple(sides) = &values[at] { Some(sides.len()) } else { None };
        let written = (values.len() >= 2).then(|| [0, 1].map(|at| (configuration[at].clone(), rank(at))));
        self.launches.push(FoundLaunch { instance, launch, written });
        Some(())
    }

    /// The arguments are followed by the sides of each array whose rank is known, as the kernel's IR takes them.
    fn launch_shape(&mut self, configuration: &[Value], given: &[&Value], types: &[ArgumentType]) -> LaunchShape {
        let [mut grid, mut block] = [0, 1].map(|at| {
            [0, 1, 2].map(|axis| match configuration.get(at) {
                Some(Value::Tuple(sides)) => sides.get(axis).map_or(Size::Known(1), |side| self.size(side)),
                Some(Value::Int(..)) | None if axis > 0 => Size::Known(1),
                other => self.size(other.unwrap_or(&Value::Unknown)),
            })
        });
        let mut shared = configuration.get(3).map_or(Size::Known(0), |bytes| self.size(bytes));
        let mut allocations = Vec::new();
        let argument = |value: &&Value| match value {
            Value::Array(array) => {
                Argument::Pointer { allocation: number(array.allocation, &mut allocations), offset: Size::Known(0) }
            }
            Value::Int(size, _) => Argument::Int(size.clone()),
            Value::Bool(holds) => Argument::Int(Size::Known((*holds).into())),
            _ => Argument::Unknown,
        };
        let mut arguments: Vec<Argument> = given.iter().map(argument).collect();
        for (value, ty) in given.iter().zip(types) {
            let ArgumentType::Array { rank: Some(rank), .. } = ty else { continue };
            let shape = if let Value::Array(array) = value {
                array.shape.as_ref().filter(|own| own.len() == *rank)
            } else {
                None
            };
            arguments.extend(
                (0..*rank).map(|axis| shape.map_or(Argument::Unknown, |shape| Argument::Int(shape[axis].clone()))),
            );
        }
        let mut unknowns = Vec::new();
        let sizes =
            arguments.iter_mut().filter_map(|own| if let Argument::Int(size) = own { Some(size) } else { None });
        sizes.chain(&mut grid).chain(&mut block).chain([&mut shared]).for_each(|size| renumber(size, &mut unknowns));
        let checked = (0..).zip(&unknowns).filter(|(_, id)| self.checked.contains(id));
        let constraints = checked.map(|(at, _)| (at, Constraint::Checked)).collect();
        let (grid, block, shared_bytes) = (Some(grid), Some(block), Some(shared));
        LaunchShape { grid, block, shared_bytes, arguments: arguments.into(), constraints, ..LaunchShape::default() }
    }

    /// Sorts the jitted functions into kernels and device functions. One that is never launched, and that another calls
    /// or that returns a value, is a device function.
    pub(super) fn finish(mut self) -> Found {
        let (jitted, mut seen, mut frozen) = (std::mem::take(&mut self.jitted), FxHashSet::default(), Vec::new());
        let launched =
            self.launches.iter().map(|found| (found.instance.function.def.span, found.instance.function.clone()));
        let launched: FxHashMap<Span, Arc<Frozen>> = launched.collect();
        for closure in jitted.iter().filter(|closure| seen.insert(closure.def.span)) {
            let known = launched.get(&closure.def.span).cloned();
            frozen.extend(known.or_else(|| self.freeze(closure, &mut FxHashMap::default())));
        }
        let globals = frozen.iter().flat_map(|function| function.globals.values());
        let called: FxHashSet<Span> = globals
            .filter_map(|own| if let Value::Frozen(callee) = own { Some(callee.def.span) } else { None })
            .collect();
        let (kernels, others): (Vec<_>, Vec<_>) = frozen.into_iter().partition(|function| {
            let (def, jit) = (&function.def, &function.jit);
            launched.contains_key(&def.span) || !jit.is_device && !called.contains(&def.span) && !returns_value(def)
        });
        let definition = |function: Arc<Frozen>| {
            let instance = |signature: Option<&Arc<[ArgumentType]>>| {
                let ty = |at| declared_or_given(signature.and_then(|own| own.get(at)), ArgumentType::Unknown);
                Instance { function: function.clone(), arguments: (0..function.def.parameters.len()).map(ty).collect() }
            };
            let mut defaults: Vec<Instance> = function.jit.signatures.iter().map(Some).map(instance).collect();
            defaults.extend(defaults.is_empty().then(|| instance(None)));
            Definition { name: function.def.name.clone(), name_span: function.def.name_span, defaults }
        };
        let device_functions = others.iter().map(|function| function.def.clone()).collect();
        Found {
            kernels: kernels.into_iter().map(definition).collect(),
            device_functions,
            launches: self.launches,
            problems: self.problems,
        }
    }
}

fn returns_value(def: &Def) -> bool {
    let gives_one =
        |stmt: &&syntax::Stmt| matches!(&stmt.kind, StmtKind::Return(Some(value)) if !matches!(value.kind, Kind::None));
    syntax::statements(&def.body).iter().any(gives_one)
}

/// A global without the numbers of its unknowns, which change with every edit above it.
fn constant(value: Value) -> Value {
    let plain = |size: &Size| size.known().map_or(Size::Unknown(0, Vec::new()), Size::Known);
    match value {
        Value::Int(size, ty) => Value::Int(plain(&size), ty),
        Value::Ratio(_) => Value::Float(value.as_float().map(f64::to_bits), warplens_ir::Type::DOUBLE),
        Value::Tuple(parts) => Value::Tuple(parts.iter().cloned().map(constant).collect()),
        Value::Array(array) => {
            let shape = array.shape.as_ref().map(|shape| shape.iter().map(plain).collect());
            Value::Array(Arc::new(Array { shape, allocation: 0, ..Array::clone(&array) }))
        }
        Value::Function(_) | Value::Repeated(_) => Value::Unknown,
        other => other,
    }
}

/// Numbers things in the order in which they first appear.
fn number(id: u32, seen: &mut Vec<u32>) -> u32 {
    seen.extend((!seen.contains(&id)).then_some(id));
    seen.iter().position(|&known| known == id).unwrap_or_default() as u32
}

fn renumber(size: &mut Size, seen: &mut Vec<u32>) {
    match size {
        Size::Known(_) => {}
        Size::Unknown(id, _) => *id = number(*id, seen),
        Size::Sum(parts) | Size::Product(parts) => parts.iter_mut().for_each(|part| renumber(part, seen)),
        Size::Op(_, sides) => sides.iter_mut().for_each(|side| renumber(side, seen)),
    }
}
