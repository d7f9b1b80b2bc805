//! From a kernel's syntax to the IR, with Numba's typing.
//!
//! Tuples and arrays exist only here: the IR gets their numbers, pointers and strides. Each call of a device function is
//! lowered anew for its arguments. A variable's type depends on assignments that may come later, so the kernel is lowered
//! again until [`variables::Inference`] has learnt nothing new.

mod arithmetic;
mod arrays;
mod builtins;
mod cuda;
mod expr;
mod stmt;
mod value;
mod variables;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warplens_base::Span;
use warplens_ir::{
    Dialect, Expr, ExprKind, Function, FunctionId, Kernel, LaunchBounds, Parameter, Place, PlaceKind, Program, Reason,
    Skipped, Stmt, StmtKind, Storage, Type, VarId, Variable,
};

use self::value::{Number, Val, View};
use self::variables::{Frame, Inference};
use crate::host::{Frozen, Value};
use crate::types::ArgumentType;
use crate::{Instance, limits};

struct Lowerer<'a> {
    inference: &'a mut Inference,
    variables: Vec<Variable>,
    /// The variables that are assigned more than once.
    mutable: FxHashSet<VarId>,
    /// Shared and constant arrays, by the place that makes them.
    arrays: FxHashMap<Span, VarId>,
    /// The kernel itself comes last.
    functions: Vec<Function>,
    skipped: Vec<Skipped>,
    frame: Frame,
    /// The functions being lowered.
    stack: Vec<Span>,
    /// The statements so far of the block being lowered.
    out: Vec<Stmt>,
    /// The statement being lowered, or its head.
    here: Span,
    expressions: usize,
    /// Of a shared or local array. That of an argument decides no error.
    has_guessed_types: bool,
}

impl Instance {
    pub fn lower(&self) -> Kernel {
        let mut inference = Inference::default();
        for _ in 1..limits::TYPING_PASSES {
            let kernel = self.lower_with(&mut inference);
            if inference.has_settled() {
                return kernel;
            }
        }
        let mut kernel = self.lower_with(&mut inference);
        let limit = Reason::limit(format!(
            "the kernel's types do not settle in {} passes, so it is not analysed",
            limits::TYPING_PASSES
        ));
        kernel.skipped = vec![Skipped::new(kernel.name_span, limit)];
        kernel.program.functions.iter_mut().for_each(|function| function.body.kind = StmtKind::Block(Vec::new()));
        kernel
    }

    fn lower_with(&self, inference: &mut Inference) -> Kernel {
        let (def, jit) = (&self.function.def, &self.function.jit);
        let (variables, mutable, arrays, functions, skipped, stack, out) = Default::default();
        let (frame, here) = (Frame::new(self.function.clone(), 0), def.name_span);
        let mut lowerer = Lowerer {
            inference,
            variables,
            mutable,
            arrays,
            functions,
            skipped,
            frame,
            stack,
            out,
            here,
            expressions: 0,
            has_guessed_types: false,
        };
        let (parameters, values) = lowerer.parameters(self);
        let entry = lowerer.function(self.function.clone(), values, 0).0;
        lowerer.functions[entry.0 as usize].parameters = parameters;
        let mut seen = FxHashSet::default();
        lowerer.skipped.retain(|skipped| seen.insert(skipped.span));

        let types: Vec<String> = self.arguments.iter().map(ToString::to_string).collect();
        let is_typed = self.arguments.iter().any(|ty| *ty != ArgumentType::Unknown);
        let parameters = def
            .parameters
            .iter()
            .zip(&types)
            .map(|(own, ty)| Parameter { name: own.0.clone(), ty: ty.as_str().into() });
        Kernel {
            dialect: Dialect::Numba,
            name: def.name.clone(),
            instance: if is_typed { format!("{}<{}>", def.name, types.join(", ")).into() } else { def.name.clone() },
            name_span: def.name_span,
            span: def.span,
            attributes: vec!["@cuda.jit".into()],
            parameters: parameters.collect(),
            launch_bounds: jit.max_threads.map(|max_threads| LaunchBounds { max_threads, min_blocks: None }),
            max_registers: jit.max_registers,
            guessed_arguments: lowerer.has_guessed_types,
            skipped: lowerer.skipped,
            program: Program { entry, functions: lowerer.functions, variables: lowerer.variables },
        }
    }
}

impl Lowerer<'_> {
    /// One parameter of the IR for each of the kernel's, then the sides of the arrays whose rank the launch knows, and
    /// then those of the others.
    fn parameters(&mut self, instance: &Instance) -> (Vec<VarId>, Vec<Val>) {
        let (mut ids, mut values, mut sides) = (Vec::new(), Vec::new(), [Vec::new(), Vec::new()]);
        for (at, ((name, span, _), ty)) in instance.function.def.parameters.iter().zip(&instance.arguments).enumerate()
        {
            let (used_rank, span) = (self.inference.rank_of(at), *span);
            let array = match ty {
                ArgumentType::Array { element, rank, is_fortran } => Some((element.clone(), *rank, *is_fortran)),
                ArgumentType::Unknown if used_rank > 0 => Some((None, None, false)),
                _ => None,
            };
            let own = if let ArgumentType::Scalar(ty) = ty { ty.clone() } else { Type::LONG };
            let id = self.declare(name, span, if array.is_some() { Type::Pointer } else { own }, Storage::Local);
            ids.push(id);
            let value = Expr::load(self.variable(id, span));
            let Some((element, rank, is_fortran)) = array else {
                // A signature shows that its types are meant.
                if !instance.function.jit.signatures.is_empty() {
                    self.variables[id.0 as usize].spelling = ty.to_string().into();
                }
                values.push(match ty {
                    ArgumentType::None => Val::Static(Value::None),
                    ArgumentType::Scalar(_) => Val::number(value),
                    _ => Val::Number(Number {
                        origin: (*ty == ArgumentType::Unknown).then_some((at, 0)),
                        ..Number::guessed(value)
                    }),
                });
                continue;
            };
            let mut side = |axis| {
                let id = self.declare(&format!("{name}.shape[{axis}]"), span, Type::LONG, Storage::Local);
                sides[usize::from(rank.is_none())].push(id);
                Expr::load(self.variable(id, span))
            };
            let shape = (0..rank.unwrap_or(used_rank.max(1))).map(&mut side).collect();
            self.variables[id.0 as usize].spelling = element.as_ref().map_or("".into(), |_| ty.to_string().into());
            let view = View::contiguous(value, element.clone().unwrap_or(Type::FLOAT), shape, is_fortran);
            values.push(Val::Array(Box::new(View {
                is_guessed: element.is_none(),
                origin: rank.is_none().then_some((at, 0)),
                ..view
            })));
        }
        ([ids, sides.concat()].concat(), values)
    }

    /// Lowers a function for these arguments, and gives what it returns. `call` tells its calls apart.
    fn function(&mut self, function: Arc<Frozen>, arguments: Vec<Val>, call: u64) -> (FunctionId, Val) {
        let def = function.def.clone();
        let caller = std::mem::replace(&mut self.frame, Frame::new(function, call));
        self.stack.push(def.span);
        let (mut body, result) = self.nested(|this| {
            this.here = def.name_span;
            def.parameters
                .iter()
                .zip(arguments)
                .for_each(|((name, span, _), value)| this.assign_name(name, *span, value));
            this.block(&def.body);
            this.returned()
        });
        self.stack.pop();
        let declarations = std::mem::replace(&mut self.frame, caller).declarations;
        body.splice(..0, declarations.into_iter().map(|id| Stmt::new(StmtKind::Declare(id, None), def.name_span)));
        let body = Stmt::new(StmtKind::Block(body), def.span);
        self.functions.push(Function { name: def.name.clone(), span: def.name_span, parameters: Vec::new(), body });
        (FunctionId(self.functions.len() as u32 - 1), result)
    }

    /// The statements that `lower` gives, apart from those of the block around.
    fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> (Vec<Stmt>, T) {
        let (out, here) = (std::mem::take(&mut self.out), self.here);
        let result = lower(self);
        self.here = here;
        (std::mem::replace(&mut self.out, out), result)
    }

    fn push(&mut self, kind: StmtKind) {
        self.out.push(Stmt::new(kind, self.here));
    }

    fn declare(&mut self, name: &str, span: Span, ty: Type, storage: Storage) -> VarId {
        self.variables.push(Variable::plain(name, span, ty, storage));
        VarId(self.variables.len() as u32 - 1)
    }

    fn variable(&self, id: VarId, span: Span) -> Place {
        Place::new(PlaceKind::Var(id), self.variables[id.0 as usize].ty.clone(), span)
    }

    /// Evaluates now, and gives an expression that has this value from then on.
    fn hold(&mut self, name: &str, value: Expr) -> Expr {
        let is_stable = match &value.kind {
            ExprKind::Int(_) | ExprKind::Symbol(_) => true,
            ExprKind::Load(place) => matches!(place.kind, PlaceKind::Var(id) if !self.mutable.contains(&id)),
            ExprKind::Current => true,
            ExprKind::Cast(inner) => matches!(inner.kind, ExprKind::Current),
            _ => false,
        };
        if is_stable {
            return value;
        }
        let (id, span) = (self.declare(name, value.span, value.ty.clone(), Storage::Local), value.span);
        self.push(StmtKind::Declare(id, Some(value)));
        Expr::load(self.variable(id, span))
    }

    /// A value that is not known. Whatever its operands lead to may have been read or changed.
    fn unknown(&mut self, reason: impl Into<Reason>, operands: Vec<Val>, span: Span) -> Val {
        let reason = reason.into();
        self.skipped.push(Skipped::new(span, reason.clone()));
        let operands = operands.into_iter().flat_map(Val::into_leaves).collect();
        Val::Number(Number::guessed(self.hold("", Expr::new(ExprKind::Unknown(reason, operands), Type::LONG, span))))
    }
}
