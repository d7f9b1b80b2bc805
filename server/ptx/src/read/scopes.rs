//! Which symbol a name stands for. Inline assembly reuses names freely inside its own braces.

use rustc_hash::FxHashMap;

use crate::module::{Symbol, SymbolId};

#[derive(Default)]
struct Scope<'a> {
    names: FxHashMap<&'a str, SymbolId>,
    /// `%r<36>` declares 36 registers. Each becomes a symbol when it is first used.
    families: FxHashMap<&'a str, (u64, Symbol)>,
}

pub(super) struct Scopes<'a>(Vec<Scope<'a>>);

impl<'a> Scopes<'a> {
    pub fn new() -> Self {
        Scopes(vec![Scope::default()])
    }

    pub fn open(&mut self) {
        self.0.push(Scope::default());
    }

    pub fn close(&mut self) {
        self.0.pop();
    }

    /// Leaves only the module's own scope.
    pub fn close_all(&mut self) {
        self.0.truncate(1);
    }

    pub fn declare(&mut self, name: &'a str, symbol: Symbol, symbols: &mut Vec<Symbol>) -> SymbolId {
        self.innermost().add(name, symbol, symbols)
    }

    pub fn declare_family(&mut self, prefix: &'a str, count: u64, symbol: Symbol) {
        self.innermost().families.insert(prefix, (count, symbol));
    }

    pub fn find(&mut self, name: &'a str, symbols: &mut Vec<Symbol>) -> Option<SymbolId> {
        self.0.iter_mut().rev().find_map(|scope| {
            if let Some(&id) = scope.names.get(name) {
                return Some(id);
            }
            let stem = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
            let member = (stem..name.len().min(stem + 20)).find_map(|split| {
                let (count, family) = scope.families.get(&name[..split])?;
                (name[split..].parse::<u64>().ok()? < *count).then(|| Symbol { name: name.into(), ..family.clone() })
            })?;
            Some(scope.add(name, member, symbols))
        })
    }

    fn innermost(&mut self) -> &mut Scope<'a> {
        self.0.last_mut().expect("the module's scope is never closed")
    }
}

impl<'a> Scope<'a> {
    fn add(&mut self, name: &'a str, symbol: Symbol, symbols: &mut Vec<Symbol>) -> SymbolId {
        let id = SymbolId(symbols.len() as u32);
        symbols.push(symbol);
        self.names.insert(name, id);
        id
    }
}
