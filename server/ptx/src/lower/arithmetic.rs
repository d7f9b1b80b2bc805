//! The values of arithmetic, logic, comparison and conversion instructions.

use warplens_ir::{BinaryOp, Expr, Intrinsic, MathOp, Type, UnaryOp};

use super::Lowering;
use super::value::{lane_type, sign_extend, storage_type};
use crate::module::{Class, Instruction, Operand, Scalar};

impl Lowering<'_> {
    /// Nothing where the executor has no such operation.
    pub(super) fn arithmetic(&mut self, instruction: &Instruction) -> Option<Expr> {
        let scalar = instruction.scalars().next()?;
        let ty = storage_type(scalar);
        match (instruction.mnemonic(), instruction.sources()) {
            (_, [Operand::List(_)]) => None,
            ("mov" | "cvta", [from]) => Some(self.value(from, ty)),
            ("cvt", [from]) => self.convert(instruction, from),
            ("selp", [yes, no, condition]) => {
                let (yes, no, condition) = (self.value(yes, ty.clone()), self.value(no, ty), self.predicate(condition));
                Some(self.select(condition, yes, no))
            }
            _ if scalar.is_float() => self.float(instruction, scalar),
            _ if scalar.class == Class::Predicate => self.logic(instruction),
            _ if scalar.lanes > 1
                || scalar.bytes() > 8
                || ["sat", "relu", "cc"].iter().any(|each| instruction.has(each)) =>
            {
                None
            }
            _ => self.integer(instruction, scalar),
        }
    }

    fn float(&mut self, instruction: &Instruction, scalar: Scalar) -> Option<Expr> {
        let ty = lane_type(scalar);
        let operands: Vec<Expr> = instruction.sources().iter().map(|operand| self.value(operand, ty.clone())).collect();
        let math = |op| self.intrinsic(Intrinsic::Math(op), operands.clone(), ty.clone());
        let binary = |op| Some(self.binary(op, operands.first()?.clone(), operands.get(1)?.clone()));
        let lane = match instruction.mnemonic() {
            "add" => binary(BinaryOp::Add)?,
            "sub" => binary(BinaryOp::Sub)?,
            "mul" => binary(BinaryOp::Mul)?,
            "div" => binary(BinaryOp::Div)?,
            "min" if operands.len() == 2 => binary(BinaryOp::Min)?,
            "max" if operands.len() == 2 => binary(BinaryOp::Max)?,
            "neg" => self.unary(UnaryOp::Negate, operands.first()?.clone()),
            "abs" => math(MathOp::Abs),
            "fma" | "mad" if operands.len() == 3 => math(MathOp::Fma),
            name @ ("rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh") => {
                math(if instruction.has("approx") { MathOp::Approximate } else { MathOp::Heavy }(name.into()))
            }
            _ => return None,
        };
        // A packed or clamped result is not that of the plain operation, and a packed one does it twice.
        if scalar.lanes == 1 && !instruction.has("sat") && !instruction.has("relu") {
            return Some(lane);
        }
        Some(self.function_of(&instruction.opcode, vec![lane; scalar.lanes.into()], Type::INT))
    }

    fn logic(&mut self, instruction: &Instruction) -> Option<Expr> {
        let mut operands =
            instruction.sources().iter().map(|operand| self.predicate(operand)).collect::<Vec<_>>().into_iter();
        match instruction.mnemonic() {
            "not" => Some(self.not(operands.next()?)),
            name => self.combine(name, operands.next()?, operands.next()?),
        }
    }

    fn combine(&self, name: &str, a: Expr, b: Expr) -> Option<Expr> {
        match name {
            "and" => Some(self.binary(BinaryOp::And, a, b)),
            "or" => Some(self.binary(BinaryOp::Or, a, b)),
            "xor" => Some(self.select(a, self.not(b.clone()), b)),
            _ => None,
        }
    }

    fn integer(&mut self, instruction: &Instruction, scalar: Scalar) -> Option<Expr> {
        let (name, ty) = (instruction.mnemonic(), storage_type(scalar));
        match (name, instruction.sources()) {
            ("mul", [a, b]) => self.multiply(instruction, a, b, scalar),
            ("mul24", [a, b]) if instruction.has("lo") => self.multiply(instruction, a, b, scalar),
            ("mad", [a, b, c]) => {
                let product = self.multiply(instruction, a, b, scalar)?;
                let addend = self.value(c, product.ty.clone());
                Some(self.binary(BinaryOp::Add, addend, product))
            }
            ("shr", [value, by]) => Some(self.shift_right(value, by, scalar)),
            ("bfe", [value, at, width]) => self.bit_field(value, self.constant(at)?, self.constant(width)?, scalar),
            ("lop3", [inputs @ .., table]) if inputs.len() == 3 => {
                Some(self.by_truth_table(inputs, self.constant(table)?))
            }
            ("prmt", [low, high, selector]) if instruction.suffixes().count() == 1 => {
                self.permuted(low, high, self.constant(selector)?)
            }
            ("bfi", [field, value, at, width]) => {
                let (at, width) = (self.constant(at)?, self.constant(width)?);
                let mask = field_mask(at, width, scalar)?;
                let (field, value) = (self.value(field, ty.clone()), self.value(value, ty));
                let moved = self.with(BinaryOp::Shl, self.with(BinaryOp::BitAnd, field, mask), at);
                Some(self.binary(BinaryOp::Add, self.with(BinaryOp::BitAnd, value, !(mask << at)), moved))
            }
            ("neg" | "not" | "abs", [value]) => {
                let value = self.value(value, ty);
                let negated = self.unary(UnaryOp::Negate, value.clone());
                Some(match name {
                    "neg" => negated,
                    "not" => self.plus(negated, -1),
                    _ => self.binary(BinaryOp::Max, value, negated),
                })
            }
            ("div" | "rem" | "min" | "max", [a, b]) => {
                let (a, b) = (self.exact(a, scalar), self.exact(b, scalar));
                Some(self.binary(operator(name)?, a, b))
            }
            (_, [a, b]) => {
                let (op, a, b) = (operator(name)?, self.value(a, ty.clone()), self.value(b, ty));
                Some(self.binary(op, a, b))
            }
            _ => None,
        }
    }

    fn multiply(&mut self, instruction: &Instruction, a: &Operand, b: &Operand, scalar: Scalar) -> Option<Expr> {
        if !instruction.has("wide") && !instruction.has("hi") {
            let (a, b) = (self.value(a, storage_type(scalar)), self.value(b, storage_type(scalar)));
            return Some(self.binary(BinaryOp::Mul, a, b));
        }
        let [a, b] = [a, b].map(|operand| match self.constant(operand) {
            Some(value) if scalar.class == Class::Unsigned && scalar.bytes() == 4 => {
                self.int(value & 0xffff_ffff, Type::LONG)
            }
            _ => Expr { ty: Type::LONG, ..self.exact(operand, scalar) },
        });
        let product = (scalar.bytes() <= 4).then(|| self.binary(BinaryOp::Mul, a, b))?;
        Some(if instruction.has("hi") {
            self.with(BinaryOp::Shr, product, 8 * i64::from(scalar.bytes()))
        } else {
            product
        })
    }

    /// Compilers get a sign by shifting it down, and a rounding bias by then shifting the copies of it.
    fn shift_right(&mut self, value: &Operand, by: &Operand, scalar: Scalar) -> Expr {
        let (top, amount) = (8 * i64::from(scalar.bytes()) - 1, self.constant(by));
        let is_logical = scalar.class != Class::Signed;
        if amount == Some(top) {
            let negative = self.is_negative(value, scalar);
            return if is_logical { negative } else { self.unary(UnaryOp::Negate, negative) };
        }
        let holds_signs = self.cells.definition(value).is_some_and(|shift| {
            let by = shift.sources().get(1).and_then(|by| self.constant(by));
            shift.mnemonic() == "shr"
                && shift.scalars().eq([Scalar { class: Class::Signed, ..scalar }])
                && by == Some(top)
        });
        if let Some(amount) = amount.filter(|amount| is_logical && holds_signs && (2..top).contains(amount)) {
            let signs = self.value(value, storage_type(scalar));
            return self.with(BinaryOp::Mul, signs, 1 - (1 << (top + 1 - amount)));
        }
        let (value, by) = (self.exact(value, scalar), self.value(by, Type::INT));
        self.binary(BinaryOp::Shr, value, by)
    }

    fn bit_field(&mut self, value: &Operand, at: i64, width: i64, scalar: Scalar) -> Option<Expr> {
        let (mask, value) = (field_mask(at, width, scalar)?, self.value(value, storage_type(scalar)));
        let bias = if scalar.class == Class::Signed { (mask + 1) / 2 } else { 0 };
        let biased = self.plus(self.with(BinaryOp::Shr, value, at), bias);
        Some(self.plus(self.with(BinaryOp::BitAnd, biased, mask), -bias))
    }

    fn convert(&mut self, instruction: &Instruction, value: &Operand) -> Option<Expr> {
        let [to, from] = instruction.scalars().collect::<Vec<_>>()[..] else { return None };
        if to.is_float() || from.is_float() || instruction.has("sat") {
            // The rounding is in the opcode, so no plain cast has the same value.
            let operand = self.value(value, storage_type(from));
            return Some(self.function_of(&instruction.opcode, vec![operand], Type::INT));
        }
        self.keep_product(value, instruction);
        // A result narrower than its register is extended by its own type.
        Some(self.exact(value, if to.bytes() == 1 { to } else { from }))
    }

    /// The values of `setp`: the comparison, and the same with it negated.
    pub(super) fn comparison(&mut self, instruction: &Instruction) -> Option<[Expr; 2]> {
        let scalar = instruction.scalars().next().filter(|scalar| scalar.lanes == 1)?;
        let ([a, b, rest @ ..], name) = (instruction.sources(), instruction.suffixes().next()?) else { return None };
        let op = match name.strip_suffix('u').unwrap_or(name) {
            "eq" => BinaryOp::Equal,
            "ne" => BinaryOp::NotEqual,
            "lt" | "lo" => BinaryOp::Less,
            "le" | "ls" => BinaryOp::LessEqual,
            "gt" | "hi" => BinaryOp::Greater,
            "ge" | "hs" => BinaryOp::GreaterEqual,
            _ => return None,
        };
        let closes_loop =
            instruction.results().iter().filter_map(Operand::symbol).any(|id| self.loop_tests.contains(&id));
        let is_ordered = !matches!(op, BinaryOp::Equal | BinaryOp::NotEqual);
        let test = if scalar.class == Class::Unsigned && scalar.bytes() >= 4 && is_ordered && !closes_loop {
            self.unsigned_order(op, a, b, scalar)
        } else {
            let (a, b) = (self.exact(a, scalar), self.exact(b, scalar));
            self.binary(op, a, b)
        };
        let tests = [test.clone(), self.not(test)];
        let [other] = rest else { return Some(tests) };
        let (other, name) = (self.predicate(other), instruction.suffixes().nth(1)?);
        let [plain, negated] = tests.map(|test| self.combine(name, test, other.clone()));
        Some([plain?, negated?])
    }

    /// Compilers test `1 <= x && x <= 30` as `x - 1 < 30`, unsigned: a negative value is above all others. Two
    /// registers are taken to be an index and a size, of which only one can be negative.
    fn unsigned_order(&mut self, op: BinaryOp, a: &Operand, b: &Operand, scalar: Scalar) -> Expr {
        let (low, high) = if matches!(op, BinaryOp::Less | BinaryOp::GreaterEqual) { (a, b) } else { (b, a) };
        let sign = |operand| self.constant(operand).map(|value| sign_extend(value, scalar.bytes().into()) < 0);
        let (low_sign, high_sign) = (sign(low), sign(high));
        let (low, high) = (self.exact(low, scalar), self.exact(high, scalar));
        let low_is_small = self.with(BinaryOp::GreaterEqual, low.clone(), 0);
        let high_is_large = self.with(BinaryOp::Less, high.clone(), 0);
        let signed = self.binary(BinaryOp::Less, low, high);
        let less = match (low_sign, high_sign) {
            (Some(false), _) => self.binary(BinaryOp::Or, high_is_large, signed),
            (Some(true), _) => self.binary(BinaryOp::And, high_is_large, signed),
            (None, Some(true)) => self.binary(BinaryOp::Or, low_is_small, signed),
            (None, _) => self.binary(BinaryOp::And, low_is_small, signed),
        };
        if matches!(op, BinaryOp::Less | BinaryOp::Greater) { less } else { self.not(less) }
    }

    /// A value that the executor knows only to be the same for the same operands.
    pub(super) fn function_of(&self, name: &str, operands: Vec<Expr>, ty: Type) -> Expr {
        self.intrinsic(Intrinsic::Math(MathOp::Light(name.into())), operands, ty)
    }
}

fn operator(mnemonic: &str) -> Option<BinaryOp> {
    Some(match mnemonic {
        "add" => BinaryOp::Add,
        "sub" => BinaryOp::Sub,
        "div" => BinaryOp::Div,
        "rem" => BinaryOp::Rem,
        "min" => BinaryOp::Min,
        "max" => BinaryOp::Max,
        "shl" => BinaryOp::Shl,
        "and" => BinaryOp::BitAnd,
        "or" => BinaryOp::BitOr,
        "xor" => BinaryOp::BitXor,
        _ => return None,
    })
}

/// The mask of a field's width, if the field lies under the sign bit.
fn field_mask(at: i64, width: i64, scalar: Scalar) -> Option<i64> {
    let bits = 8 * i64::from(scalar.bytes());
    ((0..bits).contains(&at) && (1..bits - at).contains(&width) && width < 62).then(|| (1 << width) - 1)
}
