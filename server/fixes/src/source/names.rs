//! New names, in the style of the kernel's own, that collide with nothing.

use std::collections::HashSet;

use warplens_ir::Program;

use super::Code;
use crate::View;

#[derive(Clone)]
pub struct Names<'a> {
    view: &'a dyn View,
    taken: HashSet<String>,
    /// Those before the function's body. A template's parameter is among them, and may not be hidden.
    in_head: HashSet<String>,
    camel_case: bool,
}

impl<'a> Names<'a> {
    pub fn new(code: &Code<'a>, program: &Program) -> Names<'a> {
        let own =
            || program.variables.iter().filter(|variable| code.holds(variable.span)).map(|variable| &*variable.name);
        let camel_case = own().filter(|name| has_hump(name)).count() > own().filter(|name| name.contains('_')).count();
        let written = code.names_in(0..usize::MAX).map(|token| code.word(token));
        let head = code.tokens_in(0..usize::MAX).iter().map(|token| code.word(token)).take_while(|word| *word != "{");
        let (taken, in_head) = (written.chain(own()).map(str::to_owned).collect(), head.map(str::to_owned).collect());
        Names { view: code.view, taken, in_head, camel_case }
    }

    /// A name for a scope that holds none of the user's code, and so may hide a local variable.
    pub fn inner(&mut self, word: &str) -> String {
        if self.view.declares(word) || self.in_head.contains(word) { self.fresh(&[word]) } else { word.to_owned() }
    }

    /// Joins the words, and numbers the result if it is taken.
    pub fn fresh(&mut self, words: &[&str]) -> String {
        let capitalized = |word: &&str| {
            let mut letters = word.chars();
            letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
        };
        let stem = match words.iter().any(|word| has_hump(word)) || self.camel_case && !words.concat().contains('_') {
            true => words[0].to_owned() + &words[1..].iter().map(capitalized).collect::<String>(),
            false => words.join("_"),
        };
        let (mut name, mut number) = (stem.clone(), 1);
        while self.view.declares(&name) || !self.taken.insert(name.clone()) {
            number += 1;
            name = format!("{stem}{number}");
        }
        name
    }
}

fn has_hump(name: &str) -> bool {
    name.as_bytes().windows(2).any(|two| two[0].is_ascii_lowercase() && two[1].is_ascii_uppercase())
}
