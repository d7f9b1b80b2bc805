//! Copies an expression to another place, for another thread or iteration, with the declarations that it needs there.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use warplens_base::Span;
use warplens_ir::visit::Node;
use warplens_ir::{Builtin, Storage, Type, VarId};

use super::type_name;
use crate::Result;
use crate::query::{Body, tree};
use crate::source::{Names, Substitution, Writer, has_word};

/// With the prefix `load` and `threadIdx.x` replaced by `slot`, a copy of `b[col]` is `b[load_col]`, and needs the
/// declaration `const int load_col = blockIdx.x * blockDim.x + slot;`.
pub struct Copier<'b, 'a> {
    pub body: &'b Body<'a>,
    names: Names<'a>,
    /// Starts the names of copied variables. Without one they keep their names, and need a scope of their own.
    prefix: Option<&'static str>,
    /// Where in the file the copy will stand.
    at: usize,
    /// The text between the copy and the original, in which no variable that it uses may change.
    frozen: Range<usize>,
    builtins: BTreeMap<Builtin, String>,
    /// The replacement of each variable that is substituted or recomputed.
    variables: BTreeMap<VarId, String>,
    replaced: Vec<VarId>,
    /// The variables that the code around the copy declares anew, and which hide others of their names.
    provided: Vec<VarId>,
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
        let (builtins, variables, replaced, provided, settled, lines) = Default::default();
        let names = names.clone();
        Copier { body, names, prefix, at, frozen, builtins, variables, replaced, provided, settled, lines }
    }

    /// The text must be unsigned, as the built-in variable is.
    pub fn replacing_builtin(mut self, builtin: Builtin, text: &str) -> Self {
        self.builtins.insert(builtin, text.to_owned());
        self
    }

    /// The text must have the variable's type.
    pub fn replacing(mut self, id: VarId, text: &str) -> Self {
        self.variables.insert(id, text.to_owned());
        self.replaced.push(id);
        self.providing(id)
    }

    /// Declares that the code around the copy has its own variable of this name, as a loop has its counter.
    pub fn providing(mut self, id: VarId) -> Self {
        self.provided.push(id);
        self.settled.insert(id);
        self
    }

    /// The declarations that the copies so far need, and that have not been taken yet.
    pub fn declarations(&mut self) -> impl Fn(&mut Writer) + use<> {
        let lines = std::mem::take(&mut self.lines);
        move |writer: &mut Writer| lines.iter().for_each(|line| writer.paste(line, ""))
    }

    /// The names that it was given, with those that it has taken since.
    pub fn into_names(self) -> Names<'a> {
        self.names
    }

    pub fn copy(&mut self, node: Node, span: Span) -> Result<String> {
        let (body, code, effects) = (self.body, &self.body.code, self.body.effects(node));
        let (mut named, range) = (body.variables_in(node, span), code.range(span));
        // A statement takes the variables that it declares along with it.
        let inner: Vec<VarId> = named.extract_if(.., |id| effects.declares.contains(id)).collect();
        for &id in &named {
            if self.settled.insert(id) {
                self.bring(id, span)?;
            }
        }
        ensure!(
            !self.builtins.keys().any(|builtin| effects.builtins_in_calls.contains(builtin)),
            "a called function reads the thread index"
        );
        let is_copied = |id: &&VarId| self.variables.contains_key(id) || self.provided.contains(id);
        if let Some(&id) = effects.names_in_calls.intersection(&body.captured).find(is_copied) {
            return Err(format!("a lambda captures `{}`, and would not take the other thread's", body.name(id)));
        }
        let own = named.iter().filter(|&&id| body.is_visible(id, range.start));
        let own = own.filter_map(|id| Some((body.name(*id).to_owned(), self.variables.get(id)?)));
        let own = own.filter(|(name, text)| name != *text);
        let builtins = self.builtins.iter().map(|(builtin, text)| (builtin.to_string(), text));
        let substitution = own.chain(builtins).fold(Substitution::default(), |all, (name, text)| all.with(name, text));
        if let Some(&id) = inner.iter().find(|&&id| substitution.get(body.name(id)).is_some()) {
            return Err(format!("`{}` hides another variable of that name", body.name(id)));
        }

        let variables = tree::places(node)
            .filter_map(|place| Some((body.name(tree::whole_variable(place)?).to_owned(), place.span)));
        let builtins = tree::expressions(node).filter_map(|expr| Some((tree::builtin(expr)?.to_string(), expr.span)));
        for (name, at) in variables.chain(builtins).filter(|(name, _)| substitution.get(name).is_some()) {
            ensure!(code.of(at).trim_matches(['(', ')']) == name, "`{name}` is hidden in the macro `{}`", code.of(at));
        }
        let written = code.names_in(range.clone()).map(|token| code.word(token).to_owned());
        let written = written.filter(|name| substitution.get(name).is_none());
        for name in written.chain(code.macro_words(range.clone()).into_iter().flatten()) {
            let meant = body.resolve(&name, range.start);
            let provided = self.provided.iter().copied().rfind(|&id| body.name(id) == name);
            let found = provided.map_or(body.resolve(&name, self.at), |id| body.declaration(id).map(|_| id));
            let is_right = meant.and_then(|id| self.variables.get(&id)).map_or(meant == found, |text| *text == name);
            ensure!(is_right, "`{name}` would mean another variable of that name");
        }
        Ok(substitution.apply(code, range))
    }

    /// Makes a variable available to the copy: as it is if it is in scope and has the right value, or else recomputed.
    fn bring(&mut self, id: VarId, site: Span) -> Result<()> {
        let (body, code, variable) = (self.body, &self.body.code, self.body.program.variable(id));
        let (name, value) = (body.name(id), body.formula(id, site));
        let place = warplens_ir::Place { kind: warplens_ir::PlaceKind::Var(id), ty: variable.ty.clone(), span: site };
        let sources = body.sources(Node::Place(&place), site);
        ensure!(!sources.untraced, "`{name}` is set in a way that cannot be followed");
        let differs = self.builtins.keys().any(|builtin| sources.builtins.contains(builtin))
            || self.replaced.iter().any(|id| sources.variables.contains(id));
        if !differs && body.is_visible(id, self.at) {
            let is_kept = !body.changes_of(id).any(|change| self.frozen.contains(&code.range(change.span).start));
            ensure!(is_kept || value.is_some(), "`{name}` changes along the way");
            if is_kept {
                return Ok(());
            }
        }
        let is_scalar =
            variable.storage == Storage::Local && !variable.ty.is_aggregate() && variable.ty != Type::Opaque;
        let Some(value) = value.filter(|value| is_scalar && body.effects(Node::Expr(value)).is_pure()) else {
            return Err(format!(
                "`{name}` would have to be computed again, and is not one formula in the thread's indices"
            ));
        };
        ensure!(code.of(variable.span) == name, "`{name}` is declared by a macro");
        let is_pointer = variable.ty == Type::Pointer;
        let ty = type_name(variable).or((is_pointer && !variable.spelling.contains('(')).then_some(&variable.spelling));
        let ty = ty.filter(|ty| !ty.contains('(')).ok_or_else(|| format!("the type of `{name}` cannot be spelled"))?;
        // What the variable was computed from must not have changed since.
        let (frozen, from) = (self.frozen.clone(), code.range(value.span).end);
        self.frozen = frozen.start.min(from)..frozen.end;
        let text = self.copy(Node::Expr(value), value.span)?;
        self.frozen = frozen;
        // A copy that is only another name for a variable needs no declaration.
        let is_alike = |other: VarId| {
            body.program.variable(other).ty == variable.ty && body.is_visible(other, code.range(site).start)
        };
        if self.prefix.is_some() && body.resolve(&text, self.at).is_some_and(is_alike) {
            self.variables.insert(id, text);
            return Ok(());
        }
        let namesakes = body.program.variables.iter().filter(|other| *other.name == *name && code.holds(other.span));
        let copied = match self.prefix {
            None if namesakes.count() == 1 && body.is_stable(id) && !code.view.declares(name) => name.to_owned(),
            prefix => self.names.fresh(&Vec::from_iter(prefix.into_iter().chain([name]))),
        };
        let constant = if is_pointer || has_word(ty, &["const", "constexpr"]) { "" } else { "const " };
        self.lines.push(format!("{constant}{ty} {copied} = {text};"));
        self.variables.insert(id, copied);
        Ok(())
    }
}
