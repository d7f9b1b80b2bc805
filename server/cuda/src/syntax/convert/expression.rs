//! Converts expressions.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use warplens_ir::Reason;

use super::Converter;
use crate::lex::lexer::TokenKind;
use crate::lex::literal;
use crate::lex::symbol::{Sym, sym};
use crate::lex::token::{self, Tok, is_basic_type};
use crate::limits;
use crate::syntax::Specifiers;
use crate::syntax::ast::{Expr, ExprKind, Function, Launch, Path, StmtKind, TypeExpr};
use crate::syntax::parse::{Node, TOO_DEEP};

fn unsupported(reason: impl Into<Reason>) -> ExprKind {
    ExprKind::Unsupported(reason.into(), Vec::new())
}

pub fn too_deep() -> Reason {
    Reason::limit(format!("the code nests deeper than the limit of {} levels", limits::TREE_DEPTH))
}

/// The names that stand next to an operator that changes a variable or takes its address.
fn changed_names(tokens: &[Tok]) -> FxHashSet<Sym> {
    let changed = |pair: &[Tok]| match (pair[0].text(), pair[1].text()) {
        ("++" | "--" | "&", _) if pair[1].is_name() => Some(pair[1].sym),
        (_, "==" | "!=" | "<=" | ">=") => None,
        (_, operator) => (operator.ends_with('=') || matches!(operator, "++" | "--")).then_some(pair[0].sym),
    };
    tokens.windows(2).filter_map(changed).collect()
}

impl Converter<'_> {
    pub fn expressions(&self, list: &Node) -> Vec<Expr> {
        list.children.iter().map(|node| self.expression(node)).collect()
    }

    /// The expression that one token is.
    pub fn atom(&self, index: usize) -> Expr {
        let (token, span) = (&self.tokens[index], self.token_span(index));
        let kind = match (token.kind, token.text()) {
            (TokenKind::Number, text) => {
                literal::number(text).map_or_else(|| unsupported("a number is not understood"), ExprKind::Number)
            }
            (TokenKind::Character, text) => literal::typed_character(text).map_or_else(
                || unsupported("a character is not understood"),
                |(value, ty)| ExprKind::Character(value, ty),
            ),
            (TokenKind::String, _) => ExprKind::String(token.sym),
            (_, "true" | "false") => ExprKind::Bool(token.is("true")),
            (_, "nullptr") => ExprKind::Null,
            (_, token::TOO_LONG) => unsupported(Reason::limit(limits::macro_limit())),
            (_, token::OMITTED) => unsupported("a long table or an `#include` inside a declaration is not read"),
            (_, text) if is_basic_type(text) => ExprKind::Type(TypeExpr::Basic(token.sym)),
            _ => ExprKind::Name(Path::simple(token.sym, span)),
        };
        Expr { kind, span }
    }

    pub fn expression(&self, node: &Node) -> Expr {
        match (node.kind, node.get("argument"), &node.children[..]) {
            // These were put in to guide the parser.
            ("unary_expression", Some(operand), _) if !matches!(self.word(node).as_str(), "!" | "-" | "+" | "~") => {
                self.expression(operand)
            }
            ("parenthesized_expression", _, [inner]) if self.word(node) != "(" => self.expression(inner),
            ("identifier", ..) if self.word(node) == "operator" => {
                Expr { kind: ExprKind::Name(self.path(node)), span: self.span(node) }
            }
            ("identifier" | "number_literal" | "true" | "false" | "null" | "this" | "primitive_type", ..) => {
                self.atom(node.first)
            }
            _ => Expr {
                kind: self.compound(node).unwrap_or_else(|| unsupported(Reason::syntax_error())),
                span: self.span(node),
            },
        }
    }

    fn compound(&self, node: &Node) -> Option<ExprKind> {
        let part = |field| node.get(field).map(|part| Box::new(self.expression(part)));
        let operator = || node.get("operator").map(|operator| self.word(operator));
        Some(match node.kind {
            "qualified_identifier" | "template_function" | "operator_name" => ExprKind::Name(self.path(node)),
            "parenthesized_expression" => match node.children.first()? {
                block if block.kind == "compound_statement" => match self.statement(block).kind {
                    StmtKind::Block(body) => ExprKind::Statements(body),
                    _ => return None,
                },
                inner => ExprKind::Parenthesized(Box::new(self.expression(inner))),
            },
            "binary_expression" => ExprKind::Binary(operator()?, part("left")?, part("right")?),
            "comma_expression" => ExprKind::Binary(sym!(","), part("left")?, part("right")?),
            "assignment_expression" => ExprKind::Assign(operator()?, part("left")?, part("right")?),
            "update_expression" if node.children.first()?.field == "argument" => {
                ExprKind::Postfix(operator()?, part("argument")?)
            }
            "unary_expression" | "pointer_expression" | "update_expression" => {
                ExprKind::Prefix(operator()?, part("argument")?)
            }
            "conditional_expression" => {
                ExprKind::Conditional(Box::new([*part("condition")?, *part("consequence")?, *part("alternative")?]))
            }
            "call_expression" => self.call(node)?,
            "subscript_expression" => {
                ExprKind::Index(part("argument")?, Box::new(self.expression(node.get("indices")?.children.first()?)))
            }
            "field_expression" if operator()? == ".*" => unsupported("a pointer to a member"),
            "field_expression" => {
                let member = self.path(node.get("field")?).last().clone();
                ExprKind::Member { object: part("argument")?, arrow: operator()? == "->", member }
            }
            "cast_expression" => ExprKind::Cast(self.type_descriptor(node.get("type")?).into(), part("value")?),
            "compound_literal_expression" if self.word(node) == "{" => {
                ExprKind::List(self.expressions(node.get("value")?))
            }
            "compound_literal_expression" => {
                ExprKind::Construct(self.type_specifier(node.get("type")?).into(), self.expressions(node.get("value")?))
            }
            "initializer_list" => ExprKind::List(self.expressions(node)),
            "initializer_pair" => ExprKind::Designated(self.tokens[node.get("designator")?.last].sym, part("value")?),
            "sizeof_expression" if token::text_at(self.tokens, node.first + 1) == "..." => {
                ExprKind::PackSize(self.word(node.get("value")?))
            }
            "sizeof_expression" => ExprKind::SizeOf(Box::new(self.template_argument(node.children.first()?))),
            "alignof_expression" => ExprKind::AlignOf(Box::new(self.template_argument(node.children.first()?))),
            "parameter_pack_expansion" => return Some(self.template_argument(node).kind),
            "fold_expression" => {
                let operands = node.children.iter().filter(|child| child.field != "operator" && !child.kind.is_empty());
                let expand = |operand: &Node| Expr {
                    kind: ExprKind::Expand(Box::new(self.expression(operand)), self.names_in(operand)),
                    span: self.span(operand),
                };
                ExprKind::Fold(
                    node.get("operator").map(|operator| self.word(operator)).filter(|op| *op != "...")?,
                    operands.map(expand).collect(),
                )
            }
            "lambda_expression" => ExprKind::Lambda(Arc::new(self.lambda(node)?)),
            "new_expression" | "delete_expression" => unsupported(format!("`{}` is not modelled", self.word(node))),
            TOO_DEEP => unsupported(too_deep()),
            _ => return None,
        })
    }

    fn call(&self, node: &Node) -> Option<ExprKind> {
        let (callee, arguments) = (node.get("function")?, self.expressions(node.get("arguments")?));
        let configuration =
            callee.get("arguments").filter(|list| callee.kind == "call_expression" && self.tokens[list.first].chevron);
        let Some(list) = configuration else {
            return Some(ExprKind::Call(Box::new(self.expression(callee)), arguments));
        };
        let (kernel, configuration) = (self.expression(callee.get("function")?), self.expressions(list));
        Some(ExprKind::Launch(Box::new(Launch { kernel, configuration, arguments, chevrons: self.span(list) })))
    }

    fn lambda(&self, node: &Node) -> Option<Function> {
        let body = node.get("body")?;
        let own = &self.tokens[body.first..=body.last];
        let mut function = Function {
            name_span: self.span(node.get("captures")?),
            span: self.span(node),
            template: node.get("template_parameters").map(|list| self.template(Some(list))),
            specifiers: self.specifiers(node.first, body.first).and(Specifiers::CONSTEXPR),
            body: Some(self.statement(body)),
            is_lambda: true,
            tokens: own.len(),
            launches: own.iter().any(|token| token.chevron || crate::models::launcher(token.text()).is_some()),
            mentions: self.names_in(body).into(),
            ..self.bare_function(sym!("lambda"))
        };
        let captures = node.get("captures")?;
        let captures = self.tokens.get(captures.first + 1..captures.last).unwrap_or_default();
        for capture in captures.split(|token| token.is(",")) {
            match capture {
                [all] if all.is("=") => function.copied.extend_from_slice(&function.mentions),
                [name] => function.copied.push(name.sym),
                [mark, name] if mark.is("&") => function.copied.retain(|copied| *copied != name.sym),
                _ => {}
            }
        }
        if !function.copied.is_empty() {
            let changed = changed_names(&self.tokens[body.first..]);
            function.copied.retain(|name| changed.contains(name));
        }
        for capture in
            node.get("captures")?.children.iter().filter(|capture| capture.kind == "lambda_capture_initializer")
        {
            function.initializers.push((self.path(capture.get("left")?), self.initializer(capture.get("right")?)));
        }
        self.set_signature(&mut function, self.declarator(node.get("declarator"), TypeExpr::Auto).ty);
        Some(function)
    }
}
