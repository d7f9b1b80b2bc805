//! From naga's IR to ours.
//!
//! Storage buffers, textures and uniforms without arrays become parameters of the kernel, as they would be in CUDA.
//! Vector arithmetic is spelt out component by component.

mod arithmetic;
mod collective;
mod expr;
mod globals;
mod stmt;
mod types;

use std::rc::Rc;

use naga::front::Typifier;
use naga::proc::{Layouter, ResolveContext};
use naga::{Arena, Expression, Handle, Module, TypeInner};
use rustc_hash::{FxHashMap, FxHashSet};
use warplens_base::{Anchor, Span};
use warplens_ir::{
    Dialect, Expr, ExprKind, Function, FunctionId, Kernel, Parameter, Place, PlaceKind, Program, Reason, Skipped, Stmt,
    StmtKind, Storage, Type, VarId, Variable,
};

use crate::EntryPoint;
use crate::compile::Compiled;
use crate::tokens::tokens;

type Id = Handle<Expression>;

struct Lowerer<'a> {
    compiled: &'a Compiled,
    module: &'a Module,
    layouter: Layouter,
    types: FxHashMap<Handle<naga::Type>, Type>,
    variables: Vec<Variable>,
    globals: FxHashMap<Handle<naga::GlobalVariable>, VarId>,
    /// The values of constants and overrides, by their initialiser.
    constants: FxHashMap<Id, Expr>,
    bindings: Vec<VarId>,
    /// Parameters for what only the host knows: `arrayLength(&a)`, `textureDimensions(t).x`.
    sizes: Vec<VarId>,
    /// The declarations of `private` variables.
    prologue: Vec<Stmt>,
    /// The function with the id `n + 1` is the `n`th of these.
    callees: Vec<Handle<naga::Function>>,
    skipped: Vec<Skipped>,
    reads_position: bool,
    lowered_expressions: usize,
    /// What [`Frame`] needs for constant expressions.
    outside: (&'a naga::Function, Rc<Typifier>),
    frame: Frame<'a>,
    /// The statements so far of the block being lowered.
    out: Vec<Stmt>,
    /// The statement being lowered, which stands in where naga has no span.
    here: Span,
}

/// One function, or the module's constant expressions.
struct Frame<'a> {
    function: &'a naga::Function,
    expressions: &'a Arena<Expression>,
    types: Rc<Typifier>,
    arguments: Vec<Expr>,
    locals: Vec<VarId>,
    /// Expressions that have been evaluated, each as a way to read its value again.
    evaluated: FxHashMap<Id, Expr>,
    /// Expressions that naga has emitted and that are not yet part of a statement.
    pending: Vec<Id>,
    consumed: FxHashSet<Id>,
    /// The `&&` or `||` that each of naga's unnamed variables stands for.
    short_circuits: FxHashMap<Handle<naga::LocalVariable>, Expr>,
    /// The declarations of variables that naga initialises on entry, with their places in the source.
    hoisted: Vec<(Span, Stmt)>,
}

impl<'a> Frame<'a> {
    fn new(function: &'a naga::Function, expressions: &'a Arena<Expression>, types: Rc<Typifier>) -> Frame<'a> {
        let (arguments, locals, evaluated, pending, consumed, short_circuits, hoisted) = Default::default();
        Frame { function, expressions, types, arguments, locals, evaluated, pending, consumed, short_circuits, hoisted }
    }
}

/// Nothing if an expression is ill-typed in a way that naga's parser lets through.
fn typify(module: &Module, function: &naga::Function, expressions: &Arena<Expression>) -> Option<Rc<Typifier>> {
    let (mut types, context) =
        (Typifier::new(), ResolveContext::with_locals(module, &function.local_variables, &function.arguments));
    expressions.iter().try_for_each(|(id, _)| types.grow(id, expressions, &context)).ok()?;
    Some(Rc::new(types))
}

/// The spans are those of the whole definition, of its name and of `@workgroup_size`.
pub(crate) fn entry_point(
    compiled: &Compiled,
    name: &str,
    [span, name_span, size_span]: [Span; 3],
) -> Option<EntryPoint> {
    let (module, nothing, mut layouter) = (&compiled.module, naga::Function::default(), Layouter::default());
    let entry = module.entry_points.iter().find(|entry| entry.name == name)?;
    layouter.update(module.to_ctx()).ok()?;
    let constant_types = typify(module, &nothing, &module.global_expressions)?;
    let (types, variables, globals, constants, bindings, sizes, prologue, callees, skipped, out) = Default::default();
    let mut lowerer = Lowerer {
        compiled,
        module,
        layouter,
        types,
        variables,
        globals,
        constants,
        bindings,
        sizes,
        prologue,
        callees,
        skipped,
        reads_position: false,
        lowered_expressions: 0,
        outside: (&nothing, constant_types.clone()),
        frame: Frame::new(&nothing, &module.global_expressions, constant_types),
        out,
        here: name_span,
    };
    let workgroup_size = [0, 1, 2].map(|axis| match entry.workgroup_size_overrides.and_then(|sides| sides[axis]) {
        Some(side) => lowerer.constant(side).as_int(),
        None => Some(entry.workgroup_size[axis].into()),
    });
    let mut functions = vec![lowerer.function(&entry.function, span, name_span, true)];
    while let Some(&callee) = lowerer.callees.get(functions.len() - 1) {
        let (function, whole) = (&module.functions[callee], lowerer.span(module.functions.get_span(callee)));
        let name_span = lowerer.name_in(whole, function.name.as_deref().unwrap_or_default());
        functions.push(lowerer.function(function, whole, name_span, false));
    }
    let Lowerer { variables, mut bindings, sizes, prologue, mut skipped, reads_position, .. } = lowerer;
    if let StmtKind::Block(body) = &mut functions[0].body.kind {
        body.splice(..0, prologue.into_iter().map(|stmt| Stmt { span: name_span, ..stmt }));
    }
    bindings.sort_by_cached_key(|id| compiled.range(variables[id.0 as usize].span).start);
    let described = bindings.iter().map(|id| &variables[id.0 as usize]);
    let parameters = described.map(|own| Parameter { name: own.name.clone(), ty: own.spelling.clone() }).collect();
    functions[0].parameters = [bindings, sizes].concat();
    skipped.dedup();
    let kernel = Kernel {
        dialect: Dialect::Wgsl,
        name: name.into(),
        instance: name.into(),
        name_span,
        span,
        attributes: vec!["@compute".into()],
        parameters,
        launch_bounds: None,
        max_registers: None,
        guessed_arguments: false,
        skipped,
        program: Program { entry: FunctionId(0), functions, variables },
    };
    Some(EntryPoint { kernel, size_span, workgroup_size, reads_position, revision: Anchor::fresh() })
}

impl<'a> Lowerer<'a> {
    fn function(&mut self, function: &'a naga::Function, whole: Span, span: Span, is_entry: bool) -> Function {
        let (name, mut parameters) = (function.name.as_deref().unwrap_or_default().into(), Vec::new());
        self.here = span;
        let Some(types) = typify(self.module, function, &function.expressions) else {
            let reason = Reason::from("this function has a type error");
            self.skipped.push(Skipped::new(span, reason.clone()));
            let body = Stmt::new(StmtKind::Unknown { reason, mentions: Vec::new() }, whole);
            return Function { name, span, parameters, body };
        };
        self.frame = Frame::new(function, &function.expressions, types);
        for argument in &function.arguments {
            let value = if is_entry {
                self.input(argument.ty, argument.binding.as_ref())
            } else {
                let ty = self.ty(argument.ty);
                parameters.push(self.declare(argument.name.as_deref().unwrap_or_default(), span, ty, Storage::Local));
                Expr::load(self.variable(parameters[parameters.len() - 1], span))
            };
            self.frame.arguments.push(value);
        }
        for (handle, local) in function.local_variables.iter() {
            let (declared, name) = (self.span(function.local_variables.get_span(handle)), local.name.as_deref());
            let (ty, name_span) = (self.ty(local.ty), name.map_or(declared, |name| self.name_in(declared, name)));
            let id = self.declare(name.unwrap_or_default(), name_span, ty.clone(), Storage::Local);
            self.frame.locals.push(id);
            let value = local.init.map_or_else(|| Expr::zero(ty, declared), |init| self.value(init));
            self.frame.hoisted.extend(name.map(|_| (declared, Stmt::new(StmtKind::Declare(id, Some(value)), span))));
        }
        let (mut body, own) = (std::mem::take(&mut self.out), self.statements(&function.body));
        body.extend(self.frame.hoisted.drain(..).map(|(_, declaration)| declaration).chain(own));
        Function { name, span, parameters, body: Stmt::new(StmtKind::Block(body), whole) }
    }

    fn span(&self, span: naga::Span) -> Span {
        span.to_range().map_or(self.here, |range| self.compiled.span(range))
    }

    fn span_of(&self, id: Id) -> Span {
        self.span(self.frame.expressions.get_span(id))
    }

    fn text(&self, span: Span) -> &'a str {
        &self.compiled.code[self.compiled.range(span)]
    }

    /// The name in a declaration.
    fn name_in(&self, declaration: Span, name: &str) -> Span {
        let words = tokens(self.text(declaration));
        let pair = words.windows(2).find(|pair| pair[1].text == name && matches!(pair[0].text, "fn" | "var" | ">"));
        let own = |at: usize| declaration.start + at as u32;
        pair.map_or(declaration, |pair| Span::new(declaration.anchor, own(pair[1].start), own(pair[1].end())))
    }

    fn inner(&self, id: Id) -> TypeInner {
        self.frame.types.get(id, &self.module.types).clone()
    }

    fn declare(&mut self, name: &str, span: Span, ty: Type, storage: Storage) -> VarId {
        self.variables.push(Variable::plain(name, span, ty, storage));
        VarId(self.variables.len() as u32 - 1)
    }

    fn variable(&self, id: VarId, span: Span) -> Place {
        Place::new(PlaceKind::Var(id), self.variables[id.0 as usize].ty.clone(), span)
    }

    /// Evaluates now. The variable counts as built in, since no finding can be cured at it.
    fn bind(&mut self, name: &str, value: Expr) -> Place {
        let span = value.span;
        let own = if name.is_empty() || value.ty.is_aggregate() { Span::default() } else { span };
        let id = self.declare(name, own, value.ty.clone(), Storage::Local);
        self.out.push(Stmt::new(
            StmtKind::Declare(id, Some(value)),
            if span.anchor == self.here.anchor { span } else { self.here },
        ));
        self.variable(id, span)
    }

    /// An expression for the same value that may be used many times, or not at all.
    fn shared(&mut self, value: Expr) -> Expr {
        let is_local =
            |place: &Place| place.variable().is_some_and(|id| self.variables[id.0 as usize].storage == Storage::Local);
        match value.kind {
            ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Symbol(_) | ExprKind::Current => value,
            ExprKind::Load(ref place) if is_local(place) && !is_indexed(place) => value,
            ExprKind::Aggregate(fields) => {
                let fields = fields.into_iter().map(|(offset, field)| (offset, self.shared(field))).collect();
                Expr::new(ExprKind::Aggregate(fields), value.ty, value.span)
            }
            _ => Expr::load(self.bind("", value)),
        }
    }

    fn unknown(&mut self, reason: impl Into<Reason>, ty: Type, span: Span) -> Expr {
        let reason = reason.into();
        self.skipped.push(Skipped::new(span, reason.clone()));
        Expr::new(ExprKind::Unknown(reason, Vec::new()), ty, span)
    }
}

fn is_indexed(place: &Place) -> bool {
    match &place.kind {
        PlaceKind::Var(_) => false,
        PlaceKind::Field(whole, _) => is_indexed(whole),
        PlaceKind::Index(..) | PlaceKind::Deref(_) => true,
    }
}
