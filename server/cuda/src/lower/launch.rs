//! Lowers launches in all their spellings, and names the instances of kernels that they refer to.

use std::sync::Arc;

use warplens_base::Span;
use warplens_ir::{self as ir, ExprKind, KernelRef, LaunchExpr, Name};

use super::Lowerer;
use super::builtin::CallSite;
use crate::lex::symbol::{Sym, fingerprint, sym};
use crate::models::Launcher;
use crate::sema::env::{Candidate, Entity, Env, Overloads, fingerprint_all, spread, with_arguments};
use crate::sema::known_types::dim3;
use crate::sema::overload::Chosen;
use crate::sema::template::distribute;
use crate::sema::ty::{Kind, Ty};
use crate::sema::types::function_type;
use crate::sema::value::{Form, Value};
use crate::syntax::{Specifiers, ast};

/// A kernel with its template arguments. It may be kept, and lowered in another unit than the one that named it.
#[derive(Clone)]
pub struct Instance {
    reference: KernelRef,
    identity: Name,
    pub(super) namespace: Sym,
    pub(super) name: Sym,
    /// `copy<float, 256>`
    pub(super) shown: Name,
    pub(super) arguments: Arc<[Entity]>,
    guessed: bool,
    fingerprint: u64,
}

impl Instance {
    /// Its key is the same in all units, and across edits.
    pub fn reference(&self) -> &KernelRef {
        &self.reference
    }

    /// The [`super::KernelDefinition::identity`] of the kernel that this instantiates.
    pub fn identity(&self) -> &Name {
        &self.identity
    }

    /// Some template argument is a guess, or comes from one.
    pub fn is_guessed(&self) -> bool {
        self.guessed
    }

    pub(crate) fn fingerprint(&self) -> u64 {
        self.fingerprint
    }
}

impl std::fmt::Debug for Instance {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.reference.key)
    }
}

fn kernels_among(overloads: &Overloads) -> Vec<Candidate> {
    overloads
        .candidates
        .iter()
        .filter(|candidate| candidate.function.specifiers.has(Specifiers::GLOBAL))
        .cloned()
        .collect()
}

/// A launch before its operands are converted.
struct Launch {
    kernel: Value,
    /// The grid, the block, and the shared bytes and the stream if they are given.
    shape: Vec<Value>,
    arguments: Vec<Value>,
    packed: bool,
    span: Span,
    whole: Span,
}

impl Lowerer<'_> {
    /// What all declarations of one kernel share, in any unit.
    pub(super) fn identity(&mut self, function: &ast::Function, namespace: Sym) -> Name {
        let mut env = Env::namespace_scope(namespace);
        for (position, parameter) in function.template.iter().flat_map(|template| template.iter()).enumerate() {
            let stand_in = crate::sema::env::missing(Sym::new(&format!("${position}")));
            env = env.bind(parameter.name, if parameter.is_pack { Entity::Pack([stand_in].into()) } else { stand_in });
        }
        let types: Vec<String> = self
            .apart(|this| this.parameter_types(&function.parameters, &env))
            .iter()
            .flatten()
            .map(|ty| ty.unqualified().to_string())
            .collect();
        let written =
            self.apart(|this| this.template_arguments(function.specialization.as_deref().unwrap_or_default(), &env));
        let template = match &function.template {
            Some(template) if template.is_empty() => {
                with_arguments("", &written.iter().map(|one| self.describe(one, false)).collect::<Vec<_>>()).to_string()
            }
            Some(template) => format!("<#{}>", template.len()),
            None => String::new(),
        };
        let own = self.declarations((namespace, function.name)).find(|indexed| indexed.decl.id == function.decl);
        let private = own.filter(|own| own.in_anonymous_namespace || function.specifiers.has(Specifiers::STATIC));
        let file =
            private.map(|own| format!(" in {}", self.world.files[own.file].path().display())).unwrap_or_default();
        format!("{}{template}({}){file}", namespace.join(function.name), types.join(", ")).into()
    }

    pub(super) fn instance(&mut self, chosen: &Chosen) -> Instance {
        let (name, namespace) = (chosen.function.name, chosen.env.namespace());
        let arguments = match chosen.function.template.as_deref() {
            Some([]) => {
                self.template_arguments(chosen.function.specialization.as_deref().unwrap_or_default(), &chosen.env)
            }
            _ => chosen.arguments.clone(),
        };
        let (identity, flat) = (self.identity(&chosen.function, namespace), spread(&arguments));
        let listed: Vec<String> = flat.iter().map(|argument| self.describe(argument, false)).collect();
        let shown = if listed.is_empty() { name.name() } else { with_arguments(&name, &listed) };
        let guessed = !flat.is_empty() && (chosen.guessed || self.guessed || flat.iter().any(Entity::is_symbolic));
        let mut key = format!("{identity} {shown}{}", if guessed { " guessed" } else { "" });
        let print = fingerprint((&identity, fingerprint_all(&arguments), guessed));
        if let Some(known) = self.out.instances.iter().find(|known| known.fingerprint == print) {
            return known.clone();
        }
        // Types of one name, such as two lambdas, are told apart by their entry and their order in it.
        let is_local = |argument: &Entity| matches!(argument, Entity::Type(Ty { kind: Kind::Callable(_), .. }));
        if flat.iter().any(is_local) || self.out.instances.iter().any(|known| *known.reference.key == *key) {
            key = format!(
                "{key} from {} #{}",
                self.out.functions.first().map_or("", |entry| &entry.name),
                self.out.instances.len()
            );
        }
        let reference = KernelRef { key: key.into(), name: name.name() };
        self.steps += self.out.instances.len() / 32;
        self.out.instances.push(Instance {
            reference,
            identity,
            namespace,
            name,
            shown,
            arguments: arguments.into(),
            guessed,
            fingerprint: print,
        });
        self.out.instances[self.out.instances.len() - 1].clone()
    }

    fn pointer_to(&mut self, chosen: &Chosen, span: Span) -> Value {
        let reference = self.instance(chosen).reference;
        Value::scalar(ExprKind::Kernel(reference), function_type(Ty::VOID, chosen.parameters.concat()).pointer(), span)
    }

    /// The address of a kernel, if a name says which one with no help from arguments. Otherwise the value as it is.
    pub(super) fn kernel_address(&mut self, value: Value) -> Value {
        let Kind::Callable(overloads) = &value.ty.kind else { return value };
        let (kernels, mut found) = (kernels_among(overloads), Vec::<Chosen>::new());
        for candidate in kernels
            .iter()
            .filter(|candidate| candidate.function.template.as_ref().is_none_or(|template| !template.is_empty()))
        {
            let template = candidate.function.template.as_deref().unwrap_or_default();
            if overloads.explicit.is_some() == candidate.function.template.is_some()
                && let Some(chosen) =
                    self.substitute(candidate, &distribute(template, overloads.explicit.as_deref().unwrap_or_default()))
            {
                let chosen = self.definition_of(chosen, &kernels);
                found.extend(
                    found
                        .iter()
                        .all(|known| known.parameters != chosen.parameters && known.function.id != chosen.function.id)
                        .then_some(chosen),
                );
            }
        }
        if let [only] = &found[..] { self.pointer_to(only, value.span) } else { value }
    }

    /// The kernel of a name that has the parameters of a pointer's type.
    pub(super) fn kernel_with_signature(
        &mut self,
        overloads: &Overloads,
        pointer: &Ty,
        span: Span,
    ) -> Option<ir::Expr> {
        let parameters = match pointer.pointee().map(|to| &to.kind) {
            Some(Kind::Function(signature)) => Some(&signature.1[..]),
            _ => None,
        };
        let stand_ins: Vec<Value> =
            parameters.unwrap_or_default().iter().map(|ty| self.unknown_of("", Vec::new(), ty.clone(), span)).collect();
        let chosen = self.choose_kernel(overloads, &stand_ins)?;
        let address = self.pointer_to(&chosen, span);
        Some(self.rvalue(address))
    }

    /// If no overload fits as C++ has it, something was not understood, and the likeliest is taken.
    fn choose_kernel(&mut self, overloads: &Overloads, arguments: &[Value]) -> Option<Chosen> {
        let (kernels, explicit) = (kernels_among(overloads), overloads.explicit.as_deref());
        self.choose(&kernels, explicit, arguments, false).or_else(|| {
            let unlikeness = |candidate: &&Candidate| {
                let function = &candidate.function;
                (
                    function.parameters.len().abs_diff(arguments.len()),
                    function.specialization.is_some(),
                    function.body.is_none(),
                )
            };
            let candidate = kernels.iter().min_by_key(unlikeness)?;
            let template = candidate.function.template.as_deref().unwrap_or_default();
            let mut deduction = crate::sema::deduce::Deduction::new(
                template,
                distribute(template, explicit.unwrap_or_default()),
                &candidate.env,
            );
            let pairs =
                candidate.function.parameters.iter().zip(arguments).filter(|(parameter, _)| parameter.pack.is_none());
            pairs.for_each(|(parameter, argument)| self.deduce_from_value(&parameter.ty, argument, &mut deduction));
            let tokens = self.tokens_of(&candidate.function, &candidate.env);
            self.with_guesses(candidate, &tokens, deduction.found)
        })
    }

    pub(super) fn chevrons(&mut self, written: &ast::Launch, env: &Env, whole: Span) -> Value {
        let (kernel, shape) = (self.designator(&written.kernel, env), self.exprs(&written.configuration, env));
        let arguments = self.exprs(&written.arguments, env);
        self.launch(Launch { kernel, shape, arguments, packed: false, span: written.chevrons, whole })
    }

    /// `cudaLaunchKernel(kernel, grid, block, arguments, bytes)` and `cudaLaunchKernelEx(&config, kernel, ...)`.
    pub(super) fn launch_call(
        &mut self,
        call: &CallSite<'_>,
        launcher: Launcher,
        mut operands: Vec<Value>,
        env: &Env,
    ) -> Value {
        let (span, whole) = (call.name_span, call.span);
        if launcher.takes_config {
            let config = self.dereference(operands.remove(0), span);
            let shape = [sym!("gridDim"), sym!("blockDim"), sym!("dynamicSmemBytes"), sym!("stream")]
                .map(|field| self.member(config.clone(), field, env, span));
            let kernel = operands.remove(0);
            return self.launch(Launch {
                kernel,
                shape: shape.into(),
                arguments: operands,
                packed: launcher.packed,
                span,
                whole,
            });
        }
        let arguments = if operands.len() > 3 { vec![operands.remove(3)] } else { Vec::new() };
        let kernel = operands.remove(0);
        self.launch(Launch { kernel, shape: operands, arguments, packed: true, span, whole })
    }

    fn launch(&mut self, launch: Launch) -> Value {
        let Launch { mut kernel, shape, arguments, packed, span, whole } = launch;
        let name = kernel.span;
        let chosen = match &kernel.ty.kind {
            Kind::Callable(overloads) => self.choose_kernel(overloads, if packed { &[] } else { &arguments }),
            _ => None,
        };
        if let Some(chosen) = &chosen {
            kernel = self.pointer_to(chosen, name);
        }
        let arguments = match (&chosen, kernel.ty.pointee().map(|to| &to.kind)) {
            (Some(chosen), _) if !packed => self.pass(chosen, arguments, span),
            (_, Some(Kind::Function(signature))) if !packed => {
                arguments.into_iter().zip(&signature.1).map(|(argument, ty)| self.convert(argument, ty)).collect()
            }
            _ => arguments.into_iter().map(|argument| self.rvalue(argument)).collect(),
        };
        let mut shape = shape.into_iter();
        let [grid, block] = [(); 2].map(|()| {
            let side = shape.next().unwrap_or_else(|| self.unknown("a launch has no shape", Vec::new(), span));
            self.launch_side(side)
        });
        let shared_bytes = shape.next().map(|bytes| self.convert(bytes, &Ty::SIZE));
        let stream = shape.next().map(|stream| self.rvalue(stream));
        let kernel = self.convert(kernel, &Ty::VOID.pointer());
        let launch = LaunchExpr { kernel, grid, block, shared_bytes, stream, arguments, packed, whole, name };
        Value::scalar(ExprKind::Launch(Box::new(launch)), Ty::INT, span)
    }

    /// An integer stays as it was written.
    fn launch_side(&mut self, side: Value) -> ir::Expr {
        match side.form {
            Form::List(_) => self.convert(side, &dim3()),
            _ if side.ty.is_integer() => self.subscript(side),
            _ if side.ty.is_float() => self.convert(side, &Ty::UNSIGNED),
            _ => self.convert(side, &dim3()),
        }
    }
}
