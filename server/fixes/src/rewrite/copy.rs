//! Copies an expression to another place, for another thread or round, with the declarations that it needs there.

use std::collections::BTreeSet;
use std::ops::Range;

use warplens_base::Span;
use warplens_ir::visit::Node;
use warplens_ir::{Builtin, Storage, Type, VarId};

use crate::Result;
use crate::proof::{Body, tree};
use crate::text::{Names, Substitution, Writer};

pub struct Copier<'b, 'a> {
    pub body: &'b Body<'a>,
    names: Names<'a>,
    /// Starts the names of copied variables. Without one they keep their names, and need a scope of their own.
    prefix: Option<&'static str>,
    /// Where in the file the copy will stand.
    at: usize,
    /// The text between the copy and the original, in which no variable that it uses may change.
    frozen: Range<usize>,
    substitution: Substitution,
    builtins: Vec<Builtin>,
    replaced: Vec<VarId>,
    settled: BTreeSet<VarId>,
    lines: Vec<String>,
}

impl<'b, 'a> Copier<'b, 'a> {
    pub fn new(
        body: &'b Body<'a>,
        names: &Names<'a>,
        prefix: Option<&'static str>,
        at: usize,
        frozen: Range<usize>,
    ) -> Self {
        let (substitution, builtins, replaced, settled, lines) = Default::default();
        Copier { body, names: names.clone(), prefix, at, frozen, substitution, builtins, replaced, settled, lines }
    }

    pub fn replacing_builtin(mut self, builtin: Builtin, text: &str) -> Self {
        self.substitution = self.substitution.with(builtin, text);
        self.builtins.push(builtin);
        self
    }

    pub fn replacing(mut self, id: VarId, text: &str) -> Self {
        self.substitution = self.substitution.with(self.body.name(id), text);
        self.replaced.push(id);
        self.settled.insert(id);
        self
    }

    /// The copy's place has its own variable of this name.
    pub fn providing(mut self, id: VarId) -> Self {
        self.settled.insert(id);
        self
    }

    /// The declarations that the copies so far need, and that have not been taken yet.
    pub fn declarations(&mut self) -> impl Fn(&mut Writer) + use<> {
        let lines = std::mem::take(&mut self.lines);
        move |writer: &mut Writer| lines.iter().for_each(|line| writer.paste(line, ""))
    }

    pub fn copy(&mut self, node: Node, span: Span) -> Result<String> {
        let (body, effects) = (self.body, self.body.effects(node));
        for id in body.variables_in(node, span) {
            if self.settled.insert(id) {
                self.bring(id, span)?;
            }
        }
        ensure!(
            !self.builtins.iter().any(|builtin| effects.builtins_in_calls.contains(builtin)),
            "a called function reads the thread index"
        );
        let variables = tree::places(node)
            .filter_map(|place| Some((body.name(tree::whole_variable(place)?).to_owned(), place.span)));
        let builtins = tree::expressions(node).filter_map(|expr| Some((tree::builtin(expr)?.to_string(), expr.span)));
        for (name, at) in variables.chain(builtins).filter(|(name, _)| self.substitution.get(name).is_some()) {
            ensure!(
                body.code.of(at).trim_matches(['(', ')']) == name,
                "`{name}` is hidden in the macro `{}`",
                body.code.of(at)
            );
        }
        Ok(self.substitution.apply(&body.code, body.code.range(span)))
    }

    /// Makes sure that the copy's place has the variable, with the value that it needs.
    fn bring(&mut self, id: VarId, site: Span) -> Result<()> {
        let (body, code, variable) = (self.body, &self.body.code, self.body.program.variable(id));
        let (name, declaration) = (body.name(id), body.declaration(id));
        let place = warplens_ir::Place { kind: warplens_ir::PlaceKind::Var(id), ty: variable.ty.clone(), span: site };
        let sources = body.sources(Node::Place(&place), site);
        ensure!(!sources.untraced, "`{name}` is set in a way that cannot be followed");
        let differs = self.builtins.iter().any(|builtin| sources.builtins.contains(builtin))
            || self.replaced.iter().any(|id| sources.variables.contains(id));
        if !differs && body.resolve(name, self.at) == declaration.map(|_| id) {
            ensure!(
                !body.changes_of(id).any(|change| self.frozen.contains(&code.range(change.span).start)),
                "`{name}` changes along the way"
            );
            return Ok(());
        }
        let value = declaration.and_then(|declaration| declaration.value);
        let is_scalar = variable.storage == Storage::Local && !variable.ty.is_aggregate();
        let Some(value) =
            value.filter(|value| is_scalar && body.is_stable(id) && body.effects(Node::Expr(value)).is_pure())
        else {
            return Err(format!(
                "`{name}` would have to be computed again, and is not one formula in the thread's indices"
            ));
        };
        ensure!(code.of(variable.span) == name, "`{name}` is declared by a macro");
        // What the variable was computed from must not have changed since.
        let (frozen, from) = (self.frozen.clone(), code.range(value.span).end);
        self.frozen = frozen.start.min(from)..frozen.end;
        let text = self.copy(Node::Expr(value), value.span)?;
        self.frozen = frozen;
        let copied = self.prefix.map_or_else(|| name.to_owned(), |prefix| self.names.fresh(&[prefix, name]));
        if copied != name {
            self.substitution = std::mem::take(&mut self.substitution).with(name, &copied);
        }
        let constant = if variable.ty == Type::Pointer || variable.spelling.contains("const") { "" } else { "const " };
        self.lines.push(format!("{constant}{} {copied} = {text};", variable.spelling));
        Ok(())
    }
}
