//! The text of a kernel that its IR does not show: the other arms of an `#if`, and of an `if` on a constant.
//!
//! Each instantiation and build that is in sight proves a fix for the arms that it takes. So an edit may stand beside
//! such a branch or inside one arm, or carry it along word for word, but may not rewrite it.

use std::ops::Range;

use warplens_cuda::{TokenKind, tokens};
use warplens_ir::{Kernel, StmtKind};

use super::tree;
use crate::source::{Code, inside};
use crate::{Edit, Result, View};

pub struct Uncompiled<'a> {
    code: Code<'a>,
    branches: Vec<Branch>,
}

/// A directive of an `#if`, or a whole `if` statement.
struct Branch {
    range: Range<usize>,
    /// The same, or for a directive all from its `#if` to its `#endif`.
    whole: Range<usize>,
    /// The text inside the braces of each arm.
    arms: Vec<Range<usize>>,
}

impl<'a> Uncompiled<'a> {
    pub fn of(kernel: &Kernel, view: &'a dyn View) -> Result<Uncompiled<'a>> {
        let root = tree::root(&kernel.program);
        let code = Code::up_to(view, root.span)?;
        let (whole, mut branches) = (code.range(root.span), Vec::<Branch>::new());
        // The directives so far of each `#if` that is open.
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for range in code.trivia_in(whole.clone()) {
            let is_at_an_end =
                code.tokens_in(whole.start..range.start).len() == 1 || code.tokens_in(range.end..whole.end).len() == 1;
            match code.directives_in(range.clone()).next() {
                None | Some("pragma") => {}
                Some("define" | "undef") if is_at_an_end => {}
                Some(keyword @ ("if" | "ifdef" | "ifndef" | "elif" | "else" | "endif")) => {
                    groups.extend(keyword.starts_with("if").then(Vec::new));
                    groups.last_mut().into_iter().for_each(|group| group.push(branches.len()));
                    branches.push(Branch { range: range.clone(), whole: whole.clone(), arms: Vec::new() });
                    if let Some(group) = groups.pop_if(|_| keyword == "endif") {
                        let start = branches[group[0]].range.start;
                        group.into_iter().for_each(|at| branches[at].whole = start..range.end);
                    }
                }
                Some(keyword) => return Err(format!("a `#{keyword}` may change what names mean within the kernel")),
            }
        }
        let statements = kernel.program.functions.iter().flat_map(|function| tree::all_statements(&function.body));
        let compiled: Vec<usize> = statements
            .filter(|stmt| matches!(stmt.kind, StmtKind::If { .. }))
            .map(|stmt| code.range(stmt.span).start)
            .collect();
        for token in code.uses("if", whole.clone()).filter(|token| !compiled.contains(&token.start)) {
            let unbounded = Branch { range: token.start..whole.end, whole: whole.clone(), arms: Vec::new() };
            branches.push(Branch::parse(&code, token.start).unwrap_or(unbounded));
        }
        branches.sort_by_key(|branch| branch.range.start);
        Ok(Uncompiled { code, branches })
    }

    /// For a fix that would have to change every arm.
    pub fn require_none(&self) -> Result<()> {
        self.branches.first().map_or(Ok(()), |branch| Err(self.obstacle(branch)))
    }

    /// What these edits assume, if they leave each branch as it is.
    pub fn admit(&self, edits: &[Edit]) -> Result<Option<String>> {
        // Text that goes into an expression leaves each statement in its arm.
        let is_in_expression = |edit: &Edit| edit.range.is_empty() && !edit.text.contains([';', '{', '}']);
        for edit in edits.iter().filter(|edit| self.code.has_item(edit.anchor) && !is_in_expression(edit)) {
            let new = words(&edit.text);
            let is_carried = |branch: &&Branch| {
                let old = words(self.code.slice(branch.whole.clone()));
                inside(&branch.whole, &edit.range) && new.windows(old.len()).any(|own| own == old)
            };
            let carried: Vec<&Branch> = self.branches.iter().filter(is_carried).collect();
            let is_rewritten = |branch: &&Branch| {
                edit.range.start < branch.range.end
                    && branch.range.start < edit.range.end
                    && !branch.arms.iter().any(|arm| inside(&edit.range, arm))
                    && !carried.iter().any(|own| own.whole.contains(&branch.range.start))
            };
            self.branches.iter().find(is_rewritten).map_or(Ok(()), |branch| Err(self.obstacle(branch)))?;
        }
        let premise = "no build or instantiation that is out of sight takes another arm of a compile-time branch";
        Ok((!self.branches.is_empty()).then(|| premise.into()))
    }

    /// Whether a byte lies in a branch, where text may have no statement in the IR.
    pub fn holds(&self, at: usize) -> bool {
        self.branches.iter().any(|branch| branch.whole.contains(&at))
    }

    fn obstacle(&self, branch: &Branch) -> String {
        let line = self.code.line_at(branch.range.start);
        format!("it would rewrite the compile-time branch on line {line}, whose other arm cannot be checked")
    }
}

fn words(text: &str) -> Vec<&str> {
    tokens(text).filter(|token| token.kind != TokenKind::Comment).map(|token| &text[token.range()]).collect()
}

impl Branch {
    /// The `if` at this byte, with each `else if` after it. Nothing where its end is not plain to see.
    fn parse(code: &Code, start: usize) -> Option<Branch> {
        let (mut at, mut arms) = (start, Vec::new());
        loop {
            let is_last = code.word_after(at) != "if";
            if !is_last {
                let open = code.tokens_in(at..usize::MAX).iter().find(|token| code.word(token) == "(")?;
                at = code.bracketed(open.start, "")?.1;
            }
            let first = code.after(at)?;
            if code.word(first) == "{" {
                at = code.bracketed(first.start, "")?.1;
                arms.push(first.end..at - 1);
            } else {
                let ends = |word| matches!(word, ";" | "{" | "if" | "for" | "while" | "do" | "switch");
                let last = code.tokens_in(at..usize::MAX).iter().find(|token| ends(code.word(token)))?;
                at = (code.word(last) == ";").then_some(last.end)?;
            }
            match code.after(at).filter(|token| !is_last && code.word(token) == "else") {
                Some(keyword) => at = keyword.end,
                None => return Some(Branch { range: start..at, whole: start..at, arms }),
            }
        }
    }
}
