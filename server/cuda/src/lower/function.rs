//! Lowers the body of a function, once for each instantiation.

use std::sync::Arc;

use warplens_base::Span;
use warplens_ir::visit::Node;
use warplens_ir::{self as ir, FunctionId, Reason, StmtKind, VarId};

use super::{Current, Lowerer, Purpose};
use crate::lex::symbol::sym;
use crate::limits;
use crate::sema::Mode;
use crate::sema::deduce::has_auto;
use crate::sema::env::{Entity, Env};
use crate::sema::overload::Chosen;
use crate::sema::ty::{Class, Kind, Shared, Ty};
use crate::syntax::Specifiers;
use crate::syntax::ast::{self, Initializer};

impl Lowerer<'_> {
    /// The function's place in the program and its result, or the limit that it would pass.
    pub(super) fn instantiate(&mut self, chosen: &Chosen, purpose: Purpose) -> Result<(FunctionId, Ty), Reason> {
        // A helper may have calls left out that a constant needs.
        let key = chosen.key() ^ u64::from(purpose == Purpose::Constant);
        if let Some(known) = self.out.instantiated.get(&key) {
            let size = self.out.sampling.function_sizes.get(&known.0).copied().unwrap_or(0);
            self.out.sampling.inlined_size = self.out.sampling.inlined_size.saturating_add(size);
            return Ok(known.clone());
        }
        if self.out.functions.len() >= limits::FUNCTIONS {
            return Err(Reason::limit(format!("more functions are called than the limit of {}", limits::FUNCTIONS)));
        }
        let too_deep = || {
            Reason::limit(format!("calls or templates nest deeper than the limit of {}", limits::INSTANTIATION_DEPTH))
        };
        let lowered = self.nested(|this| {
            let (id, function) = (FunctionId(this.out.functions.len() as u32), &chosen.function);
            let helpers = if purpose == Purpose::Helper { this.out.current.helpers + 1 } else { 0 };
            let outer = std::mem::replace(
                &mut this.out.current,
                Current { id: Some(id), result: None, pattern: None, purpose, helpers, to_destroy: Vec::new() },
            );
            let body = ir::Stmt {
                kind: StmtKind::Unknown { reason: "it is being lowered".into(), mentions: Vec::new() },
                span: function.span,
            };
            this.out.functions.push(ir::Function {
                name: function.name.name(),
                span: function.name_span,
                parameters: Vec::new(),
                body,
            });
            this.out.origins.push(function.decl);
            let before = this.out.sampling.inlined_size;
            let result = this.apart(|this| this.define(chosen, id, key));
            if this.mode == Mode::Host {
                let size = this.inlined_size(&this.out.functions[id.0 as usize].body, true);
                this.out.sampling.function_sizes.insert(id, size);
                this.out.sampling.inlined_size = before.saturating_add(size);
            }
            this.out.current = outer;
            (id, result)
        });
        lowered.ok_or_else(|| self.exhausted().unwrap_or_else(too_deep))
    }

    /// The nodes of a statement with its calls inlined. A loop's body runs several times, to see what it changes.
    fn inlined_size(&self, body: &ir::Stmt, repeats_loops: bool) -> usize {
        const REPEATS: usize = 4;
        let mut size = 0_usize;
        ir::visit::stmt(body, &mut |node| {
            size = size.saturating_add(match node {
                Node::Expr(ir::Expr { kind: ir::ExprKind::Call(id, _), .. }) => {
                    self.out.sampling.function_sizes.get(id).copied().unwrap_or(1)
                }
                Node::Stmt(ir::Stmt { kind: StmtKind::Loop(repeat), .. }) if repeats_loops => {
                    self.inlined_size(&repeat.body, false).saturating_mul(REPEATS)
                }
                _ => 1,
            });
        });
        size
    }

    fn define(&mut self, chosen: &Chosen, id: FunctionId, key: u64) -> Ty {
        let function = &chosen.function;
        let (parameters, mut env) = self.declare_parameters(chosen);
        if function.specifiers.has(Specifiers::NO_INLINE) && self.mode != Mode::Host {
            parameters.iter().for_each(|id| self.out.variables[id.0 as usize].qualifier = ir::Qualifier::OutOfLine);
        }
        self.out.functions[id.0 as usize].parameters = parameters;
        match has_auto(&function.result) {
            true => self.out.current.pattern = Some(function.result.clone()),
            false => self.out.current.result = Some(self.ty(&function.result, &env)),
        }
        // A recursive call finds this.
        self.out.instantiated.insert(key, (id, self.out.current.result.clone().unwrap_or(Ty::unknown(sym!("auto")))));
        let mut body = match &chosen.owner {
            Some(class) if function.name == class.definition.name => self.initialize_members(class, function, &env),
            _ => Vec::new(),
        };
        let span = function.body.as_ref().map_or(function.span, |body| body.span);
        match &function.body {
            Some(ast::Stmt { kind: ast::StmtKind::Block(statements), .. }) => {
                body.extend(self.block(statements, &env, span))
            }
            other => body.extend(self.statements(other.as_slice(), &mut env)),
        }
        self.out.functions[id.0 as usize].body = ir::Stmt { kind: StmtKind::Block(body), span };
        let result = self.out.current.result.clone().unwrap_or(Ty::VOID);
        self.out.instantiated.insert(key, (id, result.clone()));
        result
    }

    fn declare_parameters(&mut self, chosen: &Chosen) -> (Vec<VarId>, Env) {
        let (function, mut env, mut ids) = (&chosen.function, chosen.env.clone(), Vec::new());
        if let Some(class) = &chosen.owner {
            let ty = Ty::from(Kind::Class(class.clone())).qualified(function.is_const, false).pointer();
            ids.push(self.new_variable(sym!("this"), function.name_span, &ty));
            env = self.bind_local(&env, sym!("this"), ids[0], ty);
        }
        // The definition's own parameters may differ from a prototype's in `const`.
        let is_same = Arc::ptr_eq(function, &chosen.declaration.0);
        let types = if is_same { chosen.parameters.clone() } else { self.parameter_types(&function.parameters, &env) };
        for (parameter, types) in function.parameters.iter().zip(types) {
            let mut elements = Vec::new();
            for ty in types {
                let id = self.named_variable(parameter, &ty);
                self.out.inputs.insert(id);
                ids.push(id);
                elements.push(self.local_entity(parameter.name, id, ty));
            }
            let entity = if parameter.pack.is_some() { Some(Entity::Pack(elements.into())) } else { elements.pop() };
            env = entity.map_or(env.clone(), |entity| env.bind(parameter.name, entity));
        }
        (ids, env)
    }

    pub(super) fn named_variable(&mut self, declared: &ast::Variable, ty: &Ty) -> VarId {
        let id = self.new_variable(declared.name, declared.name_span, ty);
        let variable = &mut self.out.variables[id.0 as usize];
        variable.spelling = declared.spelling.clone();
        variable.restrict = declared.specifiers.has(Specifiers::RESTRICT);
        if declared.specifiers.has(Specifiers::GRID_CONSTANT) {
            variable.qualifier = ir::Qualifier::GridConstant;
        }
        id
    }

    /// What a constructor does before its body.
    fn initialize_members(&mut self, class: &Shared<Class>, constructor: &ast::Function, env: &Env) -> Vec<ir::Stmt> {
        let mut written: Vec<(Entity, &Initializer, Span)> = Vec::new();
        for (path, initializer) in &constructor.initializers {
            let own = path.as_name().and_then(|name| self.class_member(class, name));
            written.push((own.unwrap_or_else(|| self.resolve(path, env)), initializer, path.span));
        }
        let whole = crate::sema::layout::Field::nameless(Kind::Class(class.clone()).into());
        let delegates =
            constructor.initializers.first().and_then(|(path, _)| path.as_name()) == Some(class.definition.name);
        let layout = self.layout(class);
        let in_anonymous = layout.fields().iter().filter(|field| {
            layout.parts.iter().all(|part| part.name != field.name)
                && written.iter().any(|(entity, ..)| matches!(entity, Entity::Field(name, _) if *name == field.name))
        });
        let parts: Vec<_> = if delegates { vec![&whole] } else { layout.parts.iter().chain(in_anonymous).collect() };
        let mut body = Vec::new();
        for part in parts {
            let given = written.iter().find(|(entity, ..)| match entity {
                Entity::Field(name, _) => *name == part.name,
                Entity::Type(ty) => part.name.is_empty() && ty.kind == part.ty.kind,
                _ => delegates,
            });
            let default = part.declaration.as_ref().map_or(&Initializer::None, |field| &field.initializer);
            let (initializer, span) =
                given.map_or((default, constructor.name_span), |(_, initializer, span)| (*initializer, *span));
            let construction = self.written_construction(&part.ty, initializer, env, span);
            // A reference is stored as the pointer that it is.
            let stored = if part.ty.is_reference() { Ty::VOID.pointer() } else { part.ty.clone() };
            let object = self.this_object(env, class, span);
            let member = match part.bits {
                Some(bits) => self.bit_field(object, part.offset, bits, stored, span),
                None => self.field(object, part.offset, stored, span),
            };
            body.extend(self.construct_at(member, construction, span));
        }
        body
    }
}
