//! What is declared outside functions, and the built-in inputs of an entry point.

use naga::{AddressSpace, Binding, BuiltIn, Handle, StorageAccess, TypeInner};
use warplens_base::Span;
use warplens_ir::{Axis, BinaryOp, Builtin, Expr, ExprKind, Intrinsic, Place, Stmt, StmtKind, Storage, Type, VarId};

use super::arithmetic::compose;
use super::{Frame, Id, Lowerer};

impl Lowerer<'_> {
    pub(super) fn global(&mut self, handle: Handle<naga::GlobalVariable>, span: Span) -> Place {
        let (id, own) = (self.global_variable(handle), &self.module.global_variables[handle]);
        match own.space {
            AddressSpace::Storage { .. } => Place::deref(Expr::load(self.variable(id, span)), self.ty(own.ty), span),
            _ => self.variable(id, span),
        }
    }

    pub(super) fn global_variable(&mut self, handle: Handle<naga::GlobalVariable>) -> VarId {
        if let Some(&known) = self.globals.get(&handle) {
            return known;
        }
        let (own, whole) =
            (&self.module.global_variables[handle], self.span(self.module.global_variables.get_span(handle)));
        let (name, ty) = (own.name.as_deref().unwrap_or_default(), self.ty(own.ty));
        let span = self.name_in(whole, name);
        let (stored, storage) = match own.space {
            AddressSpace::WorkGroup => (ty.clone(), Storage::Shared),
            AddressSpace::Storage { .. } => (Type::Pointer, Storage::Local),
            AddressSpace::Uniform | AddressSpace::Immediate if self.has_array(own.ty) => {
                (ty.clone(), Storage::Constant)
            }
            _ => (ty.clone(), Storage::Local),
        };
        let id = self.declare(name, span, stored, storage);
        if own.space == AddressSpace::Private {
            let value = own.init.map_or_else(|| Expr::zero(ty.clone(), span), |init| self.constant(init));
            self.prologue.push(Stmt::new(StmtKind::Declare(id, Some(value)), span));
        } else if storage == Storage::Local {
            self.bindings.push(id);
        }
        let written = self.text(Span { start: span.end, ..whole }).trim_matches([':', ';', ' ']);
        let variable = &mut self.variables[id.0 as usize];
        variable.spelling =
            if variable.ty == Type::Pointer { format!("ptr<storage, {written}>").into() } else { written.into() };
        // WebGPU rejects a writable binding that overlaps another.
        variable.restrict = variable.ty == Type::Pointer;
        variable.read_only = match own.space {
            AddressSpace::Storage { access } => !access.contains(StorageAccess::STORE),
            other => !matches!(other, AddressSpace::WorkGroup | AddressSpace::Private),
        };
        variable.initializer = (storage == Storage::Shared).then(|| Expr::zero(ty, span));
        self.globals.insert(handle, id);
        id
    }

    fn has_array(&self, handle: Handle<naga::Type>) -> bool {
        let mut pending = vec![handle];
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(next) = pending.pop() {
            match &self.module.types[next].inner {
                TypeInner::Array { .. } => return true,
                TypeInner::Struct { members, .. } if seen.insert(next) => {
                    pending.extend(members.iter().map(|member| member.ty))
                }
                _ => {}
            }
        }
        false
    }

    /// The value of one of the module's constant expressions.
    pub(super) fn constant(&mut self, id: Id) -> Expr {
        if let Some(known) = self.constants.get(&id).filter(|known| !known.ty.is_aggregate()) {
            return known.clone();
        }
        let outside = Frame::new(self.outside.0, &self.module.global_expressions, self.outside.1.clone());
        let (inside, out) = (std::mem::replace(&mut self.frame, outside), std::mem::take(&mut self.out));
        let value = self.value(id).after(std::mem::replace(&mut self.out, out));
        self.frame = inside;
        self.constants.extend(value.as_int().map(|_| (id, value.clone())));
        value
    }

    /// An override has its default. Without one it is an unknown size, which `// warplens: assume` can give.
    pub(super) fn overridable(&mut self, handle: Handle<naga::Override>) -> Expr {
        let own = &self.module.overrides[handle];
        match own.init {
            Some(init) => self.constant(init),
            None => {
                Expr::new(ExprKind::Symbol(own.name.as_deref().unwrap_or_default().into()), self.ty(own.ty), self.here)
            }
        }
    }

    /// A number that is the same in every invocation, and that only the host knows.
    pub(super) fn host_size(&mut self, name: &str, span: Span) -> Expr {
        let known = self.sizes.iter().copied().find(|id| *self.variables[id.0 as usize].name == *name);
        let id = known.unwrap_or_else(|| self.declare(name, span, Type::UNSIGNED, Storage::Local));
        self.sizes.extend(known.is_none().then_some(id));
        Expr::load(self.variable(id, span))
    }

    /// A parameter of the entry point. Only the components that the code reads reach the IR.
    pub(super) fn input(&mut self, handle: Handle<naga::Type>, binding: Option<&Binding>) -> Expr {
        let (ty, span) = (self.ty(handle), self.here);
        if let TypeInner::Struct { members, .. } = &self.module.types[handle].inner {
            let fields = members.iter().map(|member| self.input(member.ty, member.binding.as_ref())).collect();
            return compose(ty, fields, span);
        }
        let read = |which| Expr::builtin(which, Type::UNSIGNED, span);
        let binary = |op, left, right| Expr::binary(op, left, right, span);
        let scaled =
            |high, by, low| binary(BinaryOp::Add, binary(BinaryOp::Mul, high, read(Builtin::BlockDim(by))), low);
        let per_axis = |side: &dyn Fn(Axis) -> Expr| compose(ty.clone(), Axis::ALL.map(side).into(), span);
        let [x, y, z] = Axis::ALL.map(|axis| read(Builtin::ThreadIdx(axis)));
        let (index, width) = (scaled(scaled(z, Axis::Y, y), Axis::X, x), read(Builtin::WarpSize));
        let Some(&Binding::BuiltIn(which)) = binding else {
            return self.unknown("an input that is not built in", ty, span);
        };
        self.reads_position = true;
        match which {
            BuiltIn::LocalInvocationId => per_axis(&|axis| read(Builtin::ThreadIdx(axis))),
            BuiltIn::WorkGroupId => per_axis(&|axis| read(Builtin::BlockIdx(axis))),
            BuiltIn::NumWorkGroups => per_axis(&|axis| read(Builtin::GridDim(axis))),
            BuiltIn::GlobalInvocationId => {
                per_axis(&|axis| scaled(read(Builtin::BlockIdx(axis)), axis, read(Builtin::ThreadIdx(axis))))
            }
            BuiltIn::LocalInvocationIndex => index,
            BuiltIn::SubgroupSize => width,
            BuiltIn::SubgroupInvocationId => Expr::intrinsic(Intrinsic::LaneIndex, Vec::new(), ty, span),
            BuiltIn::SubgroupId => binary(BinaryOp::Div, index, width),
            BuiltIn::NumSubgroups => {
                let [x, y, z] = Axis::ALL.map(|axis| read(Builtin::BlockDim(axis)));
                let all = binary(BinaryOp::Mul, binary(BinaryOp::Mul, x, y), z);
                let rounding = binary(BinaryOp::Sub, width.clone(), Expr::int(1, ty, span));
                binary(BinaryOp::Div, binary(BinaryOp::Add, all, rounding), width)
            }
            _ => self.unknown("a built-in input that is not modelled", ty, span),
        }
    }
}
