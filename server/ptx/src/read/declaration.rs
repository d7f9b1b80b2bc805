//! Reads the declarations of registers, parameters and variables.

use super::{Reader, Result};
use crate::module::{Scalar, Space, Symbol, SymbolId};

impl Reader<'_> {
    /// `.reg .b32 a, %r<9>;` or `.shared .align 4 .b8 tile[4096];`
    pub(super) fn declaration(&mut self) -> Result<()> {
        let kind = self.kind()?;
        loop {
            self.declarator(&kind)?;
            if !self.eat(",") {
                break;
            }
        }
        if self.peek().text == "=" { self.skip_statement() } else { self.expect(";") }
    }

    /// A list in parentheses, if there is one.
    pub(super) fn parameters(&mut self) -> Result<Vec<SymbolId>> {
        let mut parameters = Vec::new();
        if !self.eat("(") || self.eat(")") {
            return Ok(parameters);
        }
        loop {
            if !self.at_declaration() {
                return Err(self.expected("`.param`"));
            }
            let kind = self.kind()?;
            parameters.extend(self.declarator(&kind)?);
            if !self.eat(",") {
                return self.expect(")").map(|()| parameters);
            }
        }
    }

    /// `.attribute(.managed)`.
    pub(super) fn skip_attribute(&mut self) {
        if self.eat(".attribute") {
            let line = self.peek().line;
            while self.peek().line == line && !self.peek().text.is_empty() && self.next().text != ")" {}
            self.eat(")");
        }
    }

    /// The directives before the name, as a symbol with no name yet.
    fn kind(&mut self) -> Result<Symbol> {
        let (mut space, mut scalar, mut align, mut vector, mut is_pointer) = (None, None, None, 1, false);
        while self.peek().is_directive() {
            for word in self.next().text.split('.') {
                // A second space, as in `.param .ptr .global`, is that of the target.
                space = space.or(Space::named(word));
                scalar = scalar.or(Scalar::named(word));
                match word {
                    "align" => align = Some(self.count()?).filter(|align| align.is_power_of_two()),
                    "ptr" => is_pointer = true,
                    "v2" | "v4" | "v8" => vector = word[1..].parse().unwrap_or(1),
                    "texref" | "samplerref" | "surfref" => scalar = Scalar::named("b64"),
                    _ => {}
                }
            }
            self.skip_attribute();
        }
        let (space, scalar) = space.zip(scalar).ok_or_else(|| self.expected("a type such as `.b32`"))?;
        Ok(Symbol { name: "".into(), bytes: 0..0, space, scalar, length: Some(vector), align, is_pointer })
    }

    fn declarator(&mut self, kind: &Symbol) -> Result<Option<SymbolId>> {
        let name = self.name("a name")?;
        let mut symbol = Symbol { name: name.text.into(), bytes: name.bytes(), ..kind.clone() };
        if self.eat("<") {
            let count = self.count()?;
            self.scopes.declare_family(name.text, count, symbol);
            return self.expect(">").map(|()| None);
        }
        while self.eat("[") {
            let extent = if self.peek().text == "]" { None } else { Some(self.count()?) };
            symbol.length = symbol.length.zip(extent).map(|(length, extent)| length.saturating_mul(extent));
            self.expect("]")?;
        }
        Ok(Some(self.scopes.declare(name.text, symbol, &mut self.module.symbols)))
    }
}
