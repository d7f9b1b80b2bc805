//! The runs that `warplens predict` asks for: one kernel, perhaps with other template arguments or constants.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{DescribedLaunch, Request};
use crate::db::Engine;
use crate::model::{Analysis, Run};
use crate::vfs::{Error, Result, Source};

pub struct Question<'a> {
    pub path: &'a PathBuf,
    /// The kernel's plain name. Without one, all the file's kernels.
    pub kernel: Option<&'a str>,
    /// What stands between its angle brackets.
    pub template_arguments: Option<&'a str>,
    pub launch: DescribedLaunch,
}

impl Engine {
    /// `constants` are macros or constants with new values. This engine's texts stay as they are.
    pub fn answer(&self, question: &Question, constants: &[(&str, &str)]) -> Result<Analysis> {
        let Question { path, kernel, .. } = *question;
        let fork = self.with_constants(path, constants)?;
        let analyze = |launch: &DescribedLaunch| {
            fork.analyze(&Request { kernel, described: Some(launch), ..Request::new(std::slice::from_ref(path)) })
        };
        let (Some(name), Some(arguments)) = (kernel, question.template_arguments) else {
            return Ok(analyze(&question.launch));
        };
        if !question.launch.is_whole() {
            let (mut launched, wanted) = (analyze(&question.launch), format!("{name}<{arguments}>").replace(' ', ""));
            launched.runs.retain(|run| run.kernel.instance.replace(' ', "") == wanted);
            if !launched.runs.is_empty() {
                return Ok(launched);
            }
        }
        let launch = DescribedLaunch { is_first_instance: true, ..question.launch.clone() };
        let Some(template) = analyze(&launch).runs.first().cloned() else { return Ok(Analysis::default()) };
        let end = template.whole.range.end;
        fork.set_source(edited(
            &template.whole.source,
            end..end,
            &format!(" template __global__ void {name}<{arguments}>(...);"),
        ));
        let instantiated = analyze(&launch);
        let is_guess = |run: &Arc<Run>| run.kernel.guessed_arguments || run.kernel.instance == run.kernel.name;
        match instantiated.runs.iter().all(is_guess) {
            true => Err(Error::new(format!("`{name}` cannot be instantiated with `<{arguments}>`"))),
            false => Ok(instantiated),
        }
    }

    /// A fork in which each name has its value: where the code defines it, or else as a macro of the build.
    fn with_constants(&self, path: &Path, constants: &[(&str, &str)]) -> Result<Engine> {
        if constants.is_empty() {
            return Ok(self.fork());
        }
        let inputs = self.load(path, false, true)?.unit.inputs.clone();
        let (mut macros, mut texts) = (crate::db::Macros::new(), inputs.clone());
        for &(name, value) in constants {
            if !inputs.iter().any(|input| words(&input.text, name).next().is_some()) {
                return Err(Error::in_file(path, format!("has no macro or constant `{name}`, nor have its headers")));
            }
            let mut is_variable = false;
            for text in &mut texts {
                let found: Vec<_> = words(&text.text, name).filter_map(|word| definition(&text.text, word)).collect();
                for (range, is_macro) in found.into_iter().rev() {
                    is_variable |= !is_macro;
                    *text = edited(text, range, &format!(" {value} "));
                }
            }
            macros.extend((!is_variable).then(|| (name.to_owned(), Some(value.to_owned()))));
        }
        let fork = self.with_macros(macros);
        texts
            .into_iter()
            .zip(&inputs)
            .filter(|(new, old)| !Arc::ptr_eq(new, old))
            .for_each(|(new, _)| fork.set_source(new));
        Ok(fork)
    }
}

fn edited(source: &Arc<Source>, range: Range<usize>, text: &str) -> Arc<Source> {
    source.with_text([&source.text[..range.start], text, &source.text[range.end..]].concat())
}

/// The places where a name stands as a whole word.
fn words<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let is_part = |c: char| c.is_alphanumeric() || c == '_';
    let places = text.match_indices(name).map(|(at, _)| at..at + name.len());
    places.filter(move |word| !text[..word.start].ends_with(is_part) && !text[word.end..].starts_with(is_part))
}

/// If a word is the name in `#define NAME value` or in `const int NAME = value;`: its value, and whether it is a macro.
fn definition(text: &str, word: Range<usize>) -> Option<(Range<usize>, bool)> {
    let (before, after) = (&text[..word.start], &text[word.end..]);
    let line = before.rsplit('\n').next()?;
    if line.split_whitespace().collect::<String>() == "#define" {
        let rest = after.lines().next().filter(|rest| !rest.starts_with('(') && !rest.trim_end().ends_with('\\'))?;
        let length = [rest.find("//"), rest.find("/*")].into_iter().flatten().min().unwrap_or(rest.len());
        return Some((word.end..word.end + length, true));
    }
    let statement = before.rsplit([';', '}']).next()?;
    let is_constant = ["const", "constexpr", "enum"].iter().any(|keyword| words(statement, keyword).next().is_some());
    let value = after.trim_start().strip_prefix('=').filter(|value| is_constant && !value.starts_with('='))?;
    let mut depth = 0;
    let length = value.find(|c: char| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        depth < 0 || depth == 0 && ",;".contains(c)
    })?;
    let start = text.len() - value.len();
    Some((start..start + length, false))
}

#[test]
fn finds_the_values_of_macros_and_constants() {
    let text =
        "#define TILE 16 // side\nconstexpr int A = f(1, 2), TILES = 3;\nenum { B = 4 };\nint x = TILE; x = A == 2;";
    let values = |name| {
        words(text, name)
            .filter_map(|word| definition(text, word))
            .map(|(range, _)| text[range].trim())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        [values("TILE"), values("A"), values("TILES"), values("B"), values("x")],
        [vec!["16"], vec!["f(1, 2)"], vec!["3"], vec!["4"], vec![]]
    );
}
