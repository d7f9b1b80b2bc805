//! Reads the operands of an instruction.

use super::{Reader, Result, error, excerpt, tokens};
use crate::module::Operand;

const MAX_NESTING: u32 = 8;

impl Reader<'_> {
    pub(super) fn operands(&mut self, close: &str, depth: u32) -> Result<Vec<Operand>> {
        let mut operands = Vec::new();
        if self.peek().text != close {
            operands.push(self.operand(depth)?);
            while self.eat(",") {
                operands.push(self.operand(depth)?);
            }
        }
        self.expect(close).map(|()| operands)
    }

    /// A value with what may follow it: `%r1|%p1`, `tile+4`, `%rd1+-8`, `4*32+1`.
    fn operand(&mut self, depth: u32) -> Result<Operand> {
        let first = self.product(depth)?;
        if self.eat("|") {
            return Ok(Operand::List(vec![first, self.primary(depth)?]));
        }
        let mut offset = 0i64;
        while matches!(self.peek().text, "+" | "-") {
            let sign = if self.next().text == "+" { 1 } else { -1 };
            offset = offset.wrapping_add(self.constant(Self::product, depth)?.wrapping_mul(sign));
        }
        Ok(match first {
            Operand::Int(value) => Operand::Int(value.wrapping_add(offset)),
            other if offset == 0 => other,
            other => Operand::Offset(Box::new(other), offset),
        })
    }

    fn product(&mut self, depth: u32) -> Result<Operand> {
        let mut operand = self.primary(depth)?;
        while let Operand::Int(value) = &mut operand
            && self.eat("*")
        {
            *value = value.wrapping_mul(self.constant(Self::primary, depth)?);
        }
        Ok(operand)
    }

    fn constant(&mut self, read: fn(&mut Self, u32) -> Result<Operand>, depth: u32) -> Result<i64> {
        let token = self.peek();
        match read(self, depth)?.items() {
            [Operand::Int(value)] => Ok(*value),
            _ => Err(error(token, format!("expected a constant, found `{}`", excerpt(token)))),
        }
    }

    pub(super) fn primary(&mut self, depth: u32) -> Result<Operand> {
        let (token, depth) = (self.peek(), depth + 1);
        if depth > MAX_NESTING {
            return Err(error(token, format!("an operand is nested deeper than the limit of {MAX_NESTING}")));
        }
        if token.is_name() {
            return self.named();
        }
        if !token.text.starts_with(|c: char| c.is_ascii_digit() || "{([!-~".contains(c)) {
            return Err(self.expected("an operand"));
        }
        Ok(match self.next().text {
            "{" => Operand::List(self.operands("}", depth)?),
            "(" => Operand::List(self.operands(")", depth)?),
            "[" => match <[Operand; 1]>::try_from(self.operands("]", depth)?) {
                Ok([Operand::Offset(base, offset)]) => Operand::Address(base, offset),
                Ok([base]) => Operand::Address(Box::new(base), 0),
                Err(several) => Operand::Address(Box::new(Operand::List(several)), 0),
            },
            "!" => Operand::Not(Box::new(self.primary(depth)?)),
            "~" => Operand::Int(!self.constant(Self::primary, depth)?),
            "-" => match self.primary(depth)? {
                Operand::Int(value) => Operand::Int(value.wrapping_neg()),
                Operand::Float(value) => Operand::Float(-value),
                // The video instructions negate registers.
                _ => Operand::Word("-".into()),
            },
            word => {
                tokens::number(word).ok_or_else(|| error(token, format!("`{}` is not a number", excerpt(token))))?
            }
        })
    }

    fn named(&mut self) -> Result<Operand> {
        let token = self.next();
        if let Some(id) = self.scopes.find(token.text, &mut self.module.symbols) {
            return Ok(Operand::Symbol(id));
        }
        // Special registers are declared nowhere, and few of them end in a number.
        let numbered = token.text.starts_with('%')
            && token.text.ends_with(|c: char| c.is_ascii_digit())
            && !token.text.contains('.')
            && !["%clock", "%pm", "%envreg", "%reserved_"].iter().any(|special| token.text.starts_with(special));
        if numbered {
            return Err(error(token, format!("the register `{}` is not declared", excerpt(token))));
        }
        Ok(Operand::Word(token.text.into()))
    }
}
