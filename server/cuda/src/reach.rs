//! Which host functions may reach a launch. It goes by names alone, so it needs no parse and errs towards yes.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::index::{Index, Key};
use crate::symbol::{Sym, sym};
use crate::syntax::{Decl, Shape, Specifiers};

/// A host function, or a method of a class at namespace scope.
#[derive(Clone)]
pub struct HostFunction {
    /// The place in the index of the function, or of its class.
    pub position: usize,
    pub decl: Arc<Decl>,
    pub class: Option<Sym>,
}

#[derive(Default)]
pub struct Reach {
    /// The names of such functions, and of the classes whose operators or constructors are such.
    pub names: FxHashSet<Sym>,
    /// In order, each with whether another of them mentions it.
    pub functions: Vec<(HostFunction, bool)>,
}

/// What a result depends on when it asks whether a name reaches a launch.
pub fn key(name: Sym) -> Key {
    (sym!("reaches a launch"), name)
}

fn is_host(decl: &Decl) -> bool {
    let is_device = decl.specifiers.has(Specifiers::DEVICE) && !decl.specifiers.has(Specifiers::HOST);
    matches!(decl.shape, Shape::Definition | Shape::Instantiation)
        && !is_device
        && !decl.specifiers.has(Specifiers::GLOBAL)
}

impl Reach {
    pub fn new(index: &Index) -> Reach {
        let mut all = Vec::new();
        for (position, indexed) in index.decls.iter().enumerate() {
            all.extend(is_host(&indexed.decl).then_some((position, &indexed.decl, indexed.class)));
            for class in indexed.decl.classes.iter().filter(|_| indexed.decl.shape == Shape::Other) {
                all.extend(
                    class.members.iter().filter(|member| is_host(member)).map(|member| (position, member, class.name)),
                );
            }
        }
        let (mut names, mut reaches) = (FxHashSet::default(), vec![false; all.len()]);
        let mut grew = true;
        while std::mem::take(&mut grew) {
            for (&(_, decl, class), reaches) in all.iter().zip(&mut reaches).filter(|(_, reaches)| !**reaches) {
                let instantiated = decl.names.iter().filter(|_| decl.shape == Shape::Instantiation);
                if decl.launches
                    || (!names.is_empty() && decl.mentions.iter().chain(instantiated).any(|name| names.contains(name)))
                {
                    let name = decl.name().filter(|name| !name.starts_with("operator")).or(class);
                    grew |= name.is_some_and(|name| names.insert(name));
                    *reaches = true;
                }
            }
        }
        let reaching = || all.iter().zip(&reaches).filter(|(_, reaches)| **reaches).map(|(function, _)| *function);
        let called: FxHashSet<Sym> = reaching()
            .flat_map(|(_, decl, _)| {
                decl.mentions.iter().chain(decl.names.iter().filter(|_| decl.shape == Shape::Instantiation))
            })
            .filter(|name| names.contains(name))
            .copied()
            .collect();
        let entry = |(position, decl, class): (usize, &Arc<Decl>, Option<Sym>)| {
            let name = decl.name().filter(|name| !name.starts_with("operator")).or(class);
            let is_called = decl.shape == Shape::Definition && name.is_some_and(|name| called.contains(&name));
            (HostFunction { position, decl: decl.clone(), class }, is_called)
        };
        Reach { functions: reaching().map(entry).collect(), names }
    }
}
