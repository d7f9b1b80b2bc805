//! Reads a function's body: instructions, labels, nested scopes and `.loc` lines.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::tokens::Token;
use super::{Reader, Result, error, excerpt};
use crate::module::{Instruction, Loc, Operand};

const MAX_SCOPES: usize = 64;
const MAX_INLINING: usize = 16;

/// The labels of one pair of braces, and the branches in it that have not found theirs.
#[derive(Default)]
struct Labels<'a> {
    defined: FxHashMap<&'a str, usize>,
    wanted: Vec<(usize, Token<'a>)>,
}

#[derive(Default)]
struct Body<'a> {
    instructions: Vec<Instruction>,
    labels: Vec<Labels<'a>>,
    /// The lists of labels that `brx.idx` picks from.
    tables: FxHashMap<&'a str, Vec<Token<'a>>>,
    locs: Arc<[Loc]>,
    /// For each place, the calls that last led to it. `inlined_at` names only the nearest.
    chains: FxHashMap<Loc, Arc<[Loc]>>,
}

impl<'a> Reader<'a> {
    pub(super) fn body(&mut self, name: Token) -> Result<Vec<Instruction>> {
        self.expect("{")?;
        let mut body = Body { labels: vec![Labels::default()], ..Body::default() };
        while !body.labels.is_empty() {
            let token = self.peek();
            match token.text {
                "{" if body.labels.len() == MAX_SCOPES => {
                    return Err(error(token, format!("braces are nested deeper than the limit of {MAX_SCOPES}")));
                }
                "{" => {
                    self.next();
                    self.scopes.open();
                    body.labels.push(Labels::default());
                }
                "}" => {
                    self.next();
                    self.scopes.close();
                    body.close_scope()?;
                }
                ".loc" => body.locate(&self.rest_of_line()),
                ".file" => self.file(),
                ".extern" if Self::names_space(self.ahead(1)) => drop(self.next()),
                _ if token.text.is_empty() || self.at_function() => {
                    return Err(error(name, format!("the body of `{}` is never closed", excerpt(name))));
                }
                _ if self.at_declaration() => self.declaration()?,
                _ if token.is_directive() || token.text == ";" => self.skip_statement()?,
                _ if self.ahead(2).text == ".branchtargets" && self.ahead(1).text == ":" => {
                    self.at += 2;
                    let mut targets = Vec::new();
                    while self.eat(".branchtargets") || self.eat(",") {
                        targets.push(self.name("a label")?);
                    }
                    body.tables.insert(token.text, targets);
                }
                _ if token.is_name() && self.ahead(1).text == ":" => {
                    self.at += 2;
                    let next = body.instructions.len();
                    body.innermost().defined.insert(token.text, next);
                }
                _ => self.instruction(&mut body)?,
            }
        }
        Ok(body.instructions)
    }

    fn instruction(&mut self, body: &mut Body<'a>) -> Result<()> {
        let guard = if self.eat("@") { Some(self.primary(0)?) } else { None };
        if !self.peek().text.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return Err(self.expected("an instruction"));
        }
        let first = self.next();
        let mut opcode = first.text.to_owned();
        while self.peek().is_directive() && self.peek().line == first.line {
            opcode += self.next().text;
        }
        let operands = if opcode.split('.').next() == Some("bra") {
            let branch = (body.instructions.len(), self.name("a label")?);
            body.innermost().wanted.push(branch);
            self.expect(";").map(|()| Vec::new())?
        } else if opcode.starts_with("brx.") {
            let index = self.primary(0)?;
            self.expect(",")?;
            let targets = body.tables.get(self.peek().text).ok_or_else(|| self.expected("a list of branch targets"))?;
            let branches: Vec<_> = targets.iter().map(|&label| (body.instructions.len(), label)).collect();
            body.innermost().wanted.extend(branches);
            self.next();
            self.expect(";").map(|()| vec![index])?
        } else if self.peek().text == "}" {
            return self.expect(";");
        } else {
            self.operands(";", 0)?
        };
        let bytes = first.start..self.tokens[self.at - 2].bytes().end;
        body.instructions.push(Instruction { bytes, guard, opcode: opcode.into(), operands, locs: body.locs.clone() });
        Ok(())
    }
}

impl<'a> Body<'a> {
    fn innermost(&mut self) -> &mut Labels<'a> {
        self.labels.last_mut().expect("the body's own scope is open")
    }

    fn close_scope(&mut self) -> Result<()> {
        let Labels { defined, wanted } = self.labels.pop().unwrap_or_default();
        for (branch, label) in wanted {
            match (defined.get(label.text), self.labels.last_mut()) {
                (Some(&target), _) => self.instructions[branch].operands.push(Operand::Label(target)),
                (None, Some(outer)) => outer.wanted.push((branch, label)),
                (None, None) => return Err(error(label, format!("there is no label `{}`", excerpt(label)))),
            }
        }
        Ok(())
    }

    /// `.loc 2 440 9, function_name $L__info_string1, inlined_at 1 13 3`
    fn locate(&mut self, line: &[Token]) {
        let after = |word: &str| {
            let at = line.iter().position(|token| token.text == word)?;
            let number = |offset: usize| line.get(at + offset)?.text.parse().ok();
            Some(Loc { file: number(1)?, line: number(2)?, column: number(3).unwrap_or(0) })
        };
        let Some(here) = after(".loc") else { return };
        let callers = after("inlined_at").map(|call| self.chains.get(&call).cloned().unwrap_or_else(|| [call].into()));
        let callers = callers.as_deref().unwrap_or_default();
        self.locs = [here].iter().chain(&callers[callers.len().saturating_sub(MAX_INLINING)..]).copied().collect();
        self.chains.insert(here, self.locs.clone());
    }
}
