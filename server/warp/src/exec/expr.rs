//! Expressions.

use warplens_base::Span;
use warplens_ir::{BinaryOp, Expr, ExprKind, Name, Type, UnaryOp};

use super::cells::Cell;
use super::locals::size_of;
use super::{Machine, Value};
use crate::sym::{ANY_VALUE, Deps, Op, Sym, Tag, UNBOUNDED};
use crate::trace::Origin;

impl Machine<'_> {
    pub(super) fn eval_scalar(&mut self, expr: &Expr) -> Sym {
        let value = self.eval(expr);
        self.scalar(value)
    }

    pub(super) fn eval_condition(&mut self, expr: &Expr) -> Sym {
        let value = self.eval_scalar(expr);
        self.truth(value)
    }

    fn truth(&mut self, value: Sym) -> Sym {
        match self.trace.arena.as_float(value) {
            Some(constant) => self.trace.arena.int(i64::from(constant != 0.0)),
            None => self.trace.arena.truth(value),
        }
    }

    pub(super) fn eval(&mut self, expr: &Expr) -> Value {
        if !self.step() {
            return Value::Scalar(Sym::ZERO);
        }
        Value::Scalar(match &expr.kind {
            ExprKind::Int(value) => self.trace.arena.int(*value),
            ExprKind::Float(value) => self.trace.arena.float(*value),
            ExprKind::Load(place) => {
                let location = self.locate(place);
                return self.load(location, &place.ty, place.span);
            }
            ExprKind::AddressOf(place) => {
                let location = self.locate(place);
                self.address(location.target)
            }
            ExprKind::Unary(op, operand) => self.unary(*op, operand),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => self.logical(*op, left, right),
            ExprKind::Binary(op, left, right) => {
                let (a, (b, is_given)) = (self.eval_scalar(left), self.noting_launch(|this| this.eval_scalar(right)));
                let result = self.binary(*op, a, b, &left.ty, expr.span);
                if !left.ty.is_float() {
                    self.count_integer(*op, [a, b, result], &left.ty, is_given, expr.span);
                }
                self.note_narrow_index(expr, result);
                result
            }
            ExprKind::Offset { pointer, index, stride } => {
                let (pointer, index) = (self.eval_scalar(pointer), self.eval_scalar(index));
                self.measure(index);
                self.trace.arena.add_scaled(pointer, index, *stride)
            }
            ExprKind::Select { condition, yes, no } => return self.conditional(condition, yes, no, &expr.ty),
            ExprKind::Cast(operand) if expr.ty.is_aggregate() || expr.ty == Type::Void => return self.eval(operand),
            ExprKind::Cast(operand) => {
                let value = self.eval_scalar(operand);
                self.note_narrowed_vote(operand, &expr.ty);
                self.count_conversion(value, &operand.ty, &expr.ty, expr.span);
                self.note_narrow_index(expr, value);
                self.note_widening(value, &operand.ty, &expr.ty);
                self.convert(value, &operand.ty, &expr.ty)
            }
            ExprKind::Assign(place, value) => {
                let ((value, is_given), location) = (self.noting_launch(|this| this.eval(value)), self.locate(place));
                self.launch_given.assign(place.variable(), is_given);
                self.store(location, &place.ty, value.clone(), None, place.span);
                return value;
            }
            ExprKind::Update { place, value, yields_old } => {
                let location = self.locate(place);
                let old = self.load(location, &place.ty, place.span);
                self.current.push(old.clone());
                let (new, is_given) = self.noting_launch(|this| this.eval(value));
                self.launch_given.assign(place.variable(), is_given);
                self.current.pop();
                self.store(location, &place.ty, new.clone(), None, place.span);
                return if *yields_old { old } else { new };
            }
            ExprKind::Current => return self.current.last().cloned().unwrap_or(Value::Scalar(Sym::ZERO)),
            ExprKind::Aggregate(fields) => return self.aggregate(fields, &expr.ty),
            ExprKind::Extract(whole, offset) => {
                let value = self.eval(whole);
                let cells = self.cells(value, size_of(&whole.ty));
                return self.extract(&cells, *offset as i64, &expr.ty);
            }
            ExprKind::Call(function, arguments) => return self.call(*function, arguments, expr),
            ExprKind::Intrinsic(intrinsic, arguments) => return self.intrinsic(intrinsic, arguments, expr),
            ExprKind::Sequence(before, value) => {
                self.run_all(before);
                return self.eval(value);
            }
            ExprKind::Kernel(kernel) => self.kernel_address(kernel),
            ExprKind::Launch(launch) => self.launch(launch, expr.span),
            ExprKind::Unknown(reason, operands) => {
                self.trace.inexact = true;
                self.unfollowed(reason, operands, true, expr.span)
            }
            ExprKind::Symbol(name) => self.symbol(name),
        })
    }

    pub(super) fn symbol(&mut self, name: &Name) -> Sym {
        let arena = &mut self.trace.arena;
        *self.symbols.entry(name.clone()).or_insert_with(|| arena.size(name.clone(), ANY_VALUE))
    }

    fn aggregate(&mut self, fields: &[(u64, Expr)], ty: &Type) -> Value {
        let mut given: Vec<Cell> = Vec::new();
        for (offset, field) in fields {
            let value = self.eval(field);
            let cells = self.cells(value, size_of(&field.ty));
            given.extend(cells.iter().map(|cell| Cell { offset: cell.offset + *offset as i64, ..*cell }));
        }
        given.sort_by_key(|cell| cell.offset);
        let (mut cells, mut end) = (Vec::new(), 0);
        let zeros =
            |offset: i64, end: i64| (offset < end).then_some(Cell { offset, size: end - offset, value: Sym::ZERO });
        for cell in given {
            if cell.offset >= end {
                cells.extend(zeros(end, cell.offset).into_iter().chain([cell]));
                end = cell.offset + cell.size;
            }
        }
        cells.extend(zeros(end, size_of(ty)));
        Value::Cells(cells.into())
    }

    /// Runs `action` in the threads for which the condition holds, if there can be any.
    fn under<T>(&mut self, condition: Sym, span: Span, action: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let outer = self.context.clone();
        self.assume(condition, Origin::Branch, span);
        let result = self.reachable().then(|| action(self));
        self.context = outer;
        result
    }

    fn logical(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Sym {
        let first = self.eval_condition(left);
        let undecided = if op == BinaryOp::And { first } else { self.trace.arena.not(first) };
        match self.under(undecided, left.span, |this| this.eval_condition(right)) {
            None => self.trace.arena.int(i64::from(op == BinaryOp::Or)),
            Some(second) if op == BinaryOp::And => self.trace.arena.all(&[first, second]),
            Some(second) => self.trace.arena.any(&[first, second]),
        }
    }

    fn conditional(&mut self, test: &Expr, yes: &Expr, no: &Expr, ty: &Type) -> Value {
        let condition = self.eval_condition(test);
        self.count_select(condition, test.span);
        let unless = self.trace.arena.not(condition);
        let yes = self.under(condition, test.span, |this| this.eval(yes));
        match (yes, self.under(unless, test.span, |this| this.eval(no))) {
            (Some(yes), Some(no)) => self.choose(condition, yes, no, ty),
            (yes, no) => yes.or(no).unwrap_or(Value::Scalar(Sym::ZERO)),
        }
    }

    fn unary(&mut self, op: UnaryOp, operand: &Expr) -> Sym {
        let value = self.eval_scalar(operand);
        match op {
            UnaryOp::Not => {
                let truth = self.truth(value);
                self.trace.arena.not(truth)
            }
            UnaryOp::Negate if operand.ty.is_float() => match self.trace.arena.as_float(value) {
                Some(constant) => self.trace.arena.float(-constant),
                None => self.trace.arena.function("a floating-point value", &[value]),
            },
            UnaryOp::Negate => self.trace.arena.scale(value, -1),
            UnaryOp::BitNot => {
                let minus_one = self.trace.arena.int(-1);
                self.trace.arena.sub(minus_one, value)
            }
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: Sym, b: Sym, ty: &Type, span: Span) -> Sym {
        use BinaryOp::*;
        if ty.is_float() {
            return self.float_binary(op, a, b, ty, span);
        }
        self.work += if matches!(op, Div | Rem) && self.trace.arena.as_int(b).is_none() { 8.0 } else { 0.5 };
        let addresses = [a, b].map(|side| self.trace.arena.has(side, Deps::POINTER));
        if addresses != [false; 2] && self.host.is_none() {
            let is_step = op == Add || op == Sub && !addresses[1];
            if !is_step
                && (*ty != Type::Pointer || !matches!(op, Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual))
            {
                [a, b].into_iter().for_each(|side| self.measure(side));
            }
            if matches!(op, BitAnd | BitOr | BitXor)
                && let Some(address) = self.on_address_bits(op, a, b)
            {
                return address;
            }
        }
        // These see the high bits, so an unsigned value that has wrapped round must be made to.
        let sees_sign = !matches!(op, Add | Sub | Mul | Shl | BitAnd | BitOr | BitXor);
        let [a, b] = [a, b].map(|side| if sees_sign { self.wrap_unsigned(side, ty) } else { side });
        let arena = &mut self.trace.arena;
        match op {
            Add => arena.add(a, b),
            Sub => arena.sub(a, b),
            Mul => arena.mul(a, b),
            Div => arena.op(Op::Div, a, b),
            Rem => arena.rem(a, b),
            Shl => arena.op(Op::Shl, a, b),
            Shr => arena.op(Op::Shr, a, b),
            BitAnd | And => arena.op(Op::And, a, b),
            BitOr | Or => arena.op(Op::Or, a, b),
            BitXor => arena.op(Op::Xor, a, b),
            Min => arena.op(Op::Min, a, b),
            Max => arena.op(Op::Max, a, b),
            Less => arena.less(a, b),
            Greater => arena.less(b, a),
            Equal => arena.equal(a, b),
            LessEqual | GreaterEqual | NotEqual => {
                let opposite = match op {
                    LessEqual => arena.less(b, a),
                    GreaterEqual => arena.less(a, b),
                    _ => arena.equal(a, b),
                };
                arena.not(opposite)
            }
        }
    }

    /// Reduces an unsigned value to its type's range, where it is shown to leave it: `threadIdx.x - 1u`, or a hash.
    fn wrap_unsigned(&mut self, value: Sym, ty: &Type) -> Sym {
        let Type::Int { bytes: bytes @ (4 | 8), signed: false } = *ty else { return value };
        let arena = &mut self.trace.arena;
        let (low, high) = arena.bounds(value);
        let per_thread = arena.has(value, Deps::THREAD) || arena.as_int(value).is_some();
        let below = low < 0 && low > -(1 << 24) && per_thread && !arena.is_natural(value);
        let above = bytes == 4
            && (1 << 32..UNBOUNDED).contains(&high)
            && !arena.has(value, Deps::BLOCK | Deps::FREE | Deps::COUNTER);
        if below || above { arena.modulo(value, if bytes == 4 { 1 << 32 } else { 1 << 56 }) } else { value }
    }

    fn float_binary(&mut self, op: BinaryOp, a: Sym, b: Sym, ty: &Type, span: Span) -> Sym {
        use BinaryOp::*;
        let arena = &mut self.trace.arena;
        let compares = matches!(op, Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual);
        if let (Some(x), Some(y)) = (arena.as_float(a), arena.as_float(b)) {
            let truth = [(Less, x < y), (LessEqual, x <= y), (Greater, x > y), (GreaterEqual, x >= y), (Equal, x == y)];
            let number = [(Add, x + y), (Sub, x - y), (Mul, x * y), (Div, x / y), (Min, x.min(y)), (Max, x.max(y))];
            if compares {
                return arena.int(truth.iter().find(|pair| pair.0 == op).map_or(x != y, |pair| pair.1).into());
            }
            if let Some(&(_, result)) = number.iter().find(|pair| pair.0 == op) {
                return arena.float(if *ty == Type::DOUBLE { result } else { f64::from(result as f32) });
            }
        }
        let result = arena.opaque(Tag::Float(op), &[a, b]);
        self.work += if op == Div { 8.0 } else { 1.0 };
        self.count_float(op, [a, b, result], ty, span);
        if compares {
            return self.trace.arena.truth(result);
        }
        self.count_flops(ty, 1, span);
        result
    }

    fn convert(&mut self, value: Sym, from: &Type, to: &Type) -> Sym {
        if *to == Type::Bool {
            return self.truth(value);
        }
        let arena = &mut self.trace.arena;
        match (from.is_float(), to) {
            (true, Type::Float(_)) => value,
            (false, Type::Float(_)) => match arena.as_int(value) {
                Some(constant) => arena.float(constant as f64),
                None => arena.function("a floating-point value", &[value]),
            },
            (true, _) => match arena.as_float(value) {
                Some(constant) => arena.int(constant as i64),
                None => arena.function("a floating-point value", &[value, Sym::ZERO]),
            },
            (false, &Type::Int { bytes: bytes @ ..=4, signed }) => {
                let (bits, (low, high)) = (8 * u32::from(bytes), arena.bounds(value));
                let least = if signed { -(1i64 << (bits - 1)) } else { 0 };
                let fits = low >= least && high < least + (1 << bits);
                // An index is taken to fit in 32 bits. One cut to 8 or 16 on purpose wraps round.
                let small = !arena.has(value, Deps::BLOCK | Deps::FREE) && high < UNBOUNDED;
                let cut = bytes < 4 && small
                    || bytes == 1 && arena.has(value, Deps::BLOCK) && !arena.has(value, Deps::OPAQUE);
                let constant = arena.as_int(value).is_some_and(|constant| signed || constant >= 0);
                if fits || !(cut || constant) {
                    return value;
                }
                let shifted = arena.add_int(value, -least);
                let wrapped = arena.modulo(shifted, 1 << bits);
                arena.add_int(wrapped, least)
            }
            _ => value,
        }
    }
}
