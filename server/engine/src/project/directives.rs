//! `// warplens:` comments, which silence rules and describe launches.

use std::ops::Range;
use std::sync::Arc;

use warplens_base::Rule;
use warplens_warp::Number;

use crate::vfs::Derived;
use crate::vfs::{Site, Source, did_you_mean};

const MARK: &str = "warplens:";
const IGNORE_LINE: &str = "ignore-line";

#[derive(Clone, Debug, PartialEq)]
enum Directive {
    /// No rules means all of them.
    Ignore(Vec<Rule>),
    /// For its own line, even where that is the first of a kernel.
    IgnoreLine(Vec<Rule>),
    Block([u32; 3]),
    Grid([u32; 3]),
    Assume(Vec<(String, Number)>),
}

/// What the comments above a kernel say about its launch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Annotation {
    pub block: Option<[u32; 3]>,
    pub grid: Option<[u32; 3]>,
    pub assumed: Vec<(String, Number)>,
}

#[derive(Default)]
pub(crate) struct Directives {
    /// Each directive with the line that it applies to: its own if that has code, or else the next that has.
    directives: Vec<(u32, Directive)>,
    /// Comments that could not be understood, and why.
    pub mistakes: Vec<(Range<usize>, String)>,
}

impl Derived for Directives {
    fn derive(source: &Source, _: Option<&Directives>) -> Arc<Directives> {
        let (mut comments, mut next_code) = (Directives::default(), 0);
        for at in memchr::memmem::find_iter(source.text.as_bytes(), MARK) {
            let line = source.line_of(at);
            let whole = source.line_range(line);
            let Some(code) = code_before_comment(&source.text[whole.start..at]) else { continue };
            let stands_alone = is_comment_or_blank(code);
            if stands_alone && next_code <= line {
                next_code = next_code_line(source, line);
            }
            let target = if stands_alone && next_code < source.line_count() { next_code } else { line };
            match parse(&source.text[at + MARK.len()..whole.end]) {
                Ok(directives) => {
                    comments.directives.extend(directives.into_iter().map(|directive| (target, directive)))
                }
                Err(mistake) => comments.mistakes.push((at..whole.end, mistake)),
            }
        }
        Arc::new(comments)
    }
}

impl Directives {
    pub fn is_empty(&self) -> bool {
        self.directives.is_empty()
    }

    fn on(&self, lines: std::ops::RangeInclusive<u32>) -> impl Iterator<Item = &Directive> {
        self.directives.iter().filter(move |(line, _)| lines.contains(line)).map(|(_, directive)| directive)
    }

    fn ignores(&self, rule: Rule, lines: std::ops::RangeInclusive<u32>, for_kernel: bool) -> bool {
        self.on(lines).any(|directive| match directive {
            Directive::IgnoreLine(_) if for_kernel => false,
            Directive::Ignore(rules) | Directive::IgnoreLine(rules) => rules.is_empty() || rules.contains(&rule),
            _ => false,
        })
    }

    pub fn ignore_at(rule: Rule, site: &Site) -> bool {
        let comments = site.source.derived::<Directives>();
        !comments.is_empty() && comments.ignores(rule, site.line() - 1..=site.source.line_of(site.range.end), false)
    }

    /// By a comment for the lines from the kernel's start to its name.
    pub fn ignore_in_kernel(rule: Rule, whole: &Site, name: &Site) -> bool {
        let comments = whole.source.derived::<Directives>();
        !comments.is_empty() && comments.ignores(rule, whole.line() - 1..=name.source.line_of(name.range.end), true)
    }

    pub fn annotation(&self, lines: std::ops::RangeInclusive<u32>) -> Annotation {
        let mut annotation = Annotation::default();
        for directive in self.on(lines) {
            match directive {
                Directive::Block(block) => annotation.block = Some(*block),
                Directive::Grid(grid) => annotation.grid = Some(*grid),
                Directive::Assume(values) => annotation.assumed.extend(values.iter().cloned()),
                Directive::Ignore(_) | Directive::IgnoreLine(_) => {}
            }
        }
        annotation
    }
}

/// What stands before the comment, if the mark opens one. `#` opens a comment in Python.
fn code_before_comment(before: &str) -> Option<&str> {
    let before = before.trim_end();
    let code = ["//", "/*", "#"].iter().find_map(|opener| before.strip_suffix(opener))?;
    Some(code.trim_end_matches('/'))
}

fn is_comment_or_blank(line: &str) -> bool {
    let line = line.trim();
    line.is_empty()
        || line.starts_with("//")
        || line.starts_with("# ")
        || (line.starts_with("/*") && line.ends_with("*/"))
}

/// The count of lines, if no code follows.
fn next_code_line(source: &Source, comment: u32) -> u32 {
    let mut in_block = false;
    let mut is_code = |line: &str| {
        let line = line.trim();
        let was_in_block = in_block;
        in_block = (in_block || line.starts_with("/*")) && !line.contains("*/");
        !(was_in_block || in_block || is_comment_or_blank(line) || line.starts_with("#pragma"))
    };
    (comment + 1..source.line_count()).find(|&line| is_code(source.line(line))).unwrap_or(source.line_count())
}

/// One or more directives. Whatever follows them is the author's reason.
fn parse(mut text: &str) -> Result<Vec<Directive>, String> {
    let mut directives = Vec::new();
    loop {
        text = text.trim_start_matches(|c: char| c.is_whitespace() || c == ',' || c == ';');
        let for_line = text.strip_prefix(IGNORE_LINE).filter(|rest| bracketed(rest).is_some());
        let end = for_line.map(|_| IGNORE_LINE.len()).or_else(|| text.find(|c: char| !c.is_alphanumeric()));
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        let list = bracketed(rest);
        directives.push(match (word, &list) {
            ("ignore", Some((names, _))) => Directive::Ignore(rules(names)?),
            (IGNORE_LINE, Some((names, _))) => Directive::IgnoreLine(rules(names)?),
            ("ignore", None) if !rest.trim_start().starts_with(['[', '(']) => Directive::Ignore(Vec::new()),
            ("block", Some((sizes, _))) => Directive::Block(sides("block", sizes, 1024)?),
            ("grid", Some((sizes, _))) => Directive::Grid(sides("grid", sizes, i32::MAX as u32)?),
            ("assume", Some((values, _))) => {
                Directive::Assume(values.iter().map(|v| assumption(v)).collect::<Result<_, _>>()?)
            }
            _ if directives.is_empty() => {
                return Err(
                    "expected `ignore[RULE, ...]`, `block(X, Y, Z)`, `grid(X, Y, Z)` or `assume(NAME = VALUE, ...)`"
                        .into(),
                );
            }
            _ => return Ok(directives),
        });
        text = list.map_or("", |(_, rest)| rest);
    }
}

fn rules(names: &[&str]) -> Result<Vec<Rule>, String> {
    names.iter().map(|name| find_rule(name)).collect()
}

fn bracketed(text: &str) -> Option<(Vec<&str>, &str)> {
    let (inside, rest) = text.trim_start().strip_prefix(['[', '('])?.split_once([']', ')'])?;
    Some((inside.split(',').map(str::trim).filter(|item| !item.is_empty()).collect(), rest))
}

/// The rule with this name, or a message that suggests one.
pub fn find_rule(name: &str) -> Result<Rule, String> {
    Rule::from_name(name).ok_or_else(|| {
        format!("there is no rule `{name}`{}", did_you_mean(name, Rule::ALL.iter().map(|rule| rule.name())))
    })
}

/// Those of a block or a grid. The ones left out are 1.
pub fn sides(of: &str, sizes: &[&str], most: u32) -> Result<[u32; 3], String> {
    if !(1..=3).contains(&sizes.len()) {
        return Err(format!("`{of}` takes one to three sizes, such as `32, 8`"));
    }
    let mut block = [1; 3];
    for (slot, size) in block.iter_mut().zip(sizes) {
        let number = size.parse().ok().filter(|size| (1..=most).contains(size));
        *slot = number.ok_or_else(|| format!("the {of} size `{size}` is not a number from 1 to {most}"))?;
    }
    Ok(block)
}

/// `n = 4096`, or `alpha=0.5`.
pub fn assumption(text: &str) -> Result<(String, Number), String> {
    let parsed =
        text.split_once('=').and_then(|(name, value)| Some((name.trim().to_owned(), Number::parse(value.trim())?)));
    parsed.ok_or_else(|| format!("`{text}` is not a name with a number, such as `n = 4096`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn comments(text: &str) -> Arc<Directives> {
        Source::new(std::path::Path::new("a.cu"), text).derived()
    }

    #[test]
    fn a_comment_applies_to_its_own_code_or_the_next() {
        let found = comments(
            "a; // warplens: ignore[bank-conflict] on purpose\nb;\n// warplens: ignore[small-grid]\n/* why\n not */\n\nc;",
        );
        let silent = |rule| (0..7).filter(|&line| found.ignores(rule, line..=line, false)).collect::<Vec<_>>();
        assert_eq!((silent(Rule::BankConflict), silent(Rule::SmallGrid)), (vec![0], vec![6]));
    }

    #[test]
    fn annotations_add_up() {
        let found = comments("// warplens: block(32, 8), assume(n = 4096)\n/* warplens: assume(k=-2) */\nkernel");
        let expected = Annotation {
            block: Some([32, 8, 1]),
            grid: None,
            assumed: vec![("n".into(), Number::Integer(4096)), ("k".into(), Number::Integer(-2))],
        };
        assert_eq!(found.annotation(2..=2), expected);
    }

    #[test]
    fn mistakes_are_named_and_prose_is_left_alone() {
        let found = comments("// warplens: ignore[bank-conflicts]\n// warplens: block(0)\nputs(\"warplens: hello\");");
        let messages: Vec<_> = found.mistakes.iter().map(|(_, message)| message.as_str()).collect();
        assert_eq!(
            messages,
            [
                "there is no rule `bank-conflicts`; did you mean `bank-conflict`?",
                "the block size `0` is not a number from 1 to 1024"
            ]
        );
    }
}
