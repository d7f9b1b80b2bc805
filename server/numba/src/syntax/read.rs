//! From tree-sitter's tree of one item to ours.

use std::sync::Arc;

use tree_sitter::{Node, Parser};
use warplens_base::{Anchor, Span};
use warplens_ir::{BinaryOp, Name, Reason, UnaryOp};

use super::{Argument, Def, Expr, Kind, Operator, Stmt, StmtKind};
use crate::limits;

#[derive(Default)]
pub(crate) struct Item {
    pub body: Vec<Stmt>,
    pub syntax_error: Option<Span>,
    pub too_deep: Option<Span>,
}

pub(crate) struct Reader(Parser);

impl Reader {
    pub fn new() -> Reader {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_python::LANGUAGE.into()).expect("the grammar suits the library");
        Reader(parser)
    }

    pub fn read(&mut self, text: &str, anchor: Anchor) -> Item {
        let Some(tree) = self.0.parse(format!("{text}\n"), None) else { return Item::default() };
        let mut reading = Reading { text, anchor, depth: 0, too_deep: None };
        let body = reading.block(Some(tree.root_node()));
        Item {
            body,
            syntax_error: first_error(tree.root_node()).map(|node| reading.span(node)),
            too_deep: reading.too_deep,
        }
    }
}

fn first_error(mut node: Node) -> Option<Node> {
    node.has_error().then_some(())?;
    while let Some(inner) = node.children(&mut node.walk()).find(Node::has_error) {
        node = inner;
    }
    Some(node)
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk())
        .filter(|child| !matches!(child.kind(), "comment" | "line_continuation"))
        .collect()
}

fn fields<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

struct Reading<'a> {
    text: &'a str,
    anchor: Anchor,
    depth: usize,
    too_deep: Option<Span>,
}

impl<'a> Reading<'a> {
    fn span(&self, node: Node) -> Span {
        let [start, end] = [node.start_byte(), node.end_byte()].map(|at| at.min(self.text.len()) as u32);
        Span::new(self.anchor, start, end)
    }

    fn text(&self, node: Node) -> &'a str {
        let span = self.span(node);
        self.text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    fn words(&self, node: Node) -> Vec<Name> {
        let words = self.text(node).split(|next: char| next != '_' && !next.is_alphanumeric());
        words.filter(|word| !word.is_empty()).map(Name::from).collect()
    }

    /// Reads something one level deeper.
    fn within<T>(&mut self, node: Node, read: impl FnOnce(&mut Self) -> Option<T>) -> Result<T, Reason> {
        if self.depth >= limits::NESTING {
            self.too_deep = self.too_deep.or(Some(self.span(node)));
            return Err(Reason::limit(format!("this code passes the limit of {} levels of nesting", limits::NESTING)));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result.ok_or_else(|| match node.has_error() {
            true => Reason::syntax_error(),
            false => format!("this {} is not modelled", node.kind().replace('_', " ")).into(),
        })
    }

    fn block(&mut self, node: Option<Node>) -> Vec<Stmt> {
        let all = node.into_iter().flat_map(children).filter(|child| child.kind() != "pass_statement");
        all.map(|child| self.stmt(child)).collect()
    }

    fn stmt(&mut self, node: Node) -> Stmt {
        let kind = self.within(node, |this| this.stmt_kind(node));
        Stmt { kind: kind.unwrap_or_else(|reason| StmtKind::Unread(reason, self.words(node))), span: self.span(node) }
    }

    /// The statements of a body. What the parser could not place in it comes first.
    fn body(&mut self, holder: Node, name: &str) -> Vec<Stmt> {
        let strays = children(holder).into_iter().filter(Node::is_error);
        let mut body: Vec<Stmt> = strays.map(|stray| self.stmt(stray)).collect();
        body.extend(self.block(holder.child_by_field_name(name)));
        body
    }

    fn stmt_kind(&mut self, node: Node) -> Option<StmtKind> {
        let field = |name: &str| node.child_by_field_name(name);
        let has_body = ["body", "consequence", "definition"].iter().any(|name| field(name).is_some());
        (has_body || !node.has_error()).then_some(())?;
        let head = |this: &Self, last: Node| Span { end: this.span(last).end, ..this.span(node) };
        Some(match node.kind() {
            "expression_statement" => return self.simple(*children(node).first()?),
            "if_statement" => return self.branch(node, &fields(node, "alternative")),
            "for_statement" | "while_statement" if field("alternative").is_some() => return None,
            "for_statement" => {
                let (target, items) = (self.expr(field("left")?), self.expr(field("right")?));
                StmtKind::For { head: head(self, field("right")?), target, items, body: self.body(node, "body") }
            }
            "while_statement" => {
                let condition = field("condition")?;
                StmtKind::While {
                    head: head(self, condition),
                    condition: self.expr(condition),
                    body: self.body(node, "body"),
                }
            }
            "break_statement" => StmtKind::Break,
            "continue_statement" => StmtKind::Continue,
            "return_statement" => StmtKind::Return(children(node).first().map(|&value| self.expr(value))),
            "assert_statement" => StmtKind::Assert(self.expr(*children(node).first()?)),
            "raise_statement" => StmtKind::Raise,
            "with_statement" | "try_statement" => StmtKind::Block(self.body(node, "body")),
            "global_statement" | "nonlocal_statement" | "future_import_statement" => StmtKind::Block(Vec::new()),
            "decorated_definition" => return self.definition(field("definition")?, node),
            "function_definition" | "class_definition" => return self.definition(node, node),
            "import_statement" | "import_from_statement" => StmtKind::Import(self.imports(node)),
            _ => return None,
        })
    }

    fn simple(&mut self, mut node: Node) -> Option<StmtKind> {
        if node.kind() == "augmented_assignment" {
            let [left, op, right] = ["left", "operator", "right"].map(|name| node.child_by_field_name(name));
            return Some(StmtKind::Augment(
                self.expr(left?),
                operator(op?.kind().strip_suffix('=')?)?,
                self.expr(right?),
            ));
        }
        let mut targets = Vec::new();
        while node.kind() == "assignment" {
            targets.push(self.expr(node.child_by_field_name("left")?));
            let Some(value) = node.child_by_field_name("right") else { return Some(StmtKind::Block(Vec::new())) };
            node = value;
        }
        Some(if targets.is_empty() {
            StmtKind::Expr(self.expr(node))
        } else {
            StmtKind::Assign(targets, self.expr(node))
        })
    }

    /// An `if` or an `elif`, with the clauses that follow it.
    fn branch(&mut self, node: Node, rest: &[Node]) -> Option<StmtKind> {
        let condition = node.child_by_field_name("condition")?;
        let no = match rest {
            [] => Vec::new(),
            [last, ..] if last.kind() == "else_clause" => self.body(*last, "body"),
            [next, rest @ ..] => {
                let kind = self.within(*next, |this| this.branch(*next, rest));
                let span = self.span(*next).to(self.span(*rest.last().unwrap_or(next)));
                vec![Stmt { kind: kind.unwrap_or_else(|reason| StmtKind::Unread(reason, self.words(*next))), span }]
            }
        };
        let head = Span { end: self.span(condition).end, ..self.span(node) };
        Some(StmtKind::If { head, condition: self.expr(condition), yes: self.body(node, "consequence"), no })
    }

    fn definition(&mut self, node: Node, whole: Node) -> Option<StmtKind> {
        let (name, body) = (node.child_by_field_name("name")?, self.body(node, "body"));
        if node.kind() == "class_definition" {
            return Some(StmtKind::Class(body));
        }
        let decorators = children(whole).into_iter().filter(|child| child.kind() == "decorator");
        let decorators = decorators.filter_map(|own| Some(self.expr(*children(own).first()?))).collect();
        let parameter = |own: Node| {
            let name = if own.kind() == "identifier" { own } else { own.named_child(0)? };
            Some((
                self.text(name).into(),
                self.span(name),
                own.child_by_field_name("value").map(|value| self.expr(value)),
            ))
        };
        let parameters = children(node.child_by_field_name("parameters")?).into_iter().filter_map(parameter).collect();
        let mut names: Vec<Name> = super::expressions(&body).into_iter().filter_map(Expr::name).cloned().collect();
        names.sort_unstable();
        names.dedup();
        let (name_span, span) = (self.span(name), self.span(whole));
        let def = Def { name: self.text(name).into(), name_span, span, decorators, parameters, body, names };
        Some(StmtKind::Def(Arc::new(def)))
    }

    fn imports(&self, node: Node) -> Vec<(Name, Name)> {
        let module = node.child_by_field_name("module_name").map(|module| self.text(module));
        let binding = |own: Node| {
            let path = self.text(own.child_by_field_name("name").unwrap_or(own));
            let first = path.split('.').next().unwrap_or(path);
            let alias = own.child_by_field_name("alias").map(|alias| self.text(alias));
            let full = module.map_or(alias.map_or(first, |_| path).into(), |module| format!("{module}.{path}"));
            (alias.unwrap_or(first).into(), full.into())
        };
        let mut all: Vec<(Name, Name)> = fields(node, "name").into_iter().map(binding).collect();
        all.extend(module.filter(|_| all.is_empty()).map(|module| ("*".into(), module.into())));
        all
    }

    fn expr(&mut self, node: Node) -> Expr {
        if node.kind() == "parenthesized_expression"
            && let [inner] = children(node)[..]
            && let Ok(inner) = self.within(node, |this| Some(this.expr(inner)))
        {
            return inner;
        }
        let kind = self.within(node, |this| this.expr_kind(node)).unwrap_or_else(|reason| {
            let parts = self.within(node, |this| Some(this.all(&children(node))));
            Kind::Other(reason, parts.unwrap_or_default())
        });
        Expr { kind, span: self.span(node) }
    }

    fn all(&mut self, nodes: &[Node]) -> Vec<Expr> {
        nodes.iter().map(|&node| self.expr(node)).collect()
    }

    fn field(&mut self, node: Node, name: &str) -> Option<Box<Expr>> {
        Some(Box::new(self.expr(node.child_by_field_name(name)?)))
    }

    /// It fails before it reads any part, so that no part is read twice.
    fn expr_kind(&mut self, node: Node) -> Option<Kind> {
        (!node.has_error()).then_some(())?;
        let operator_text = || node.child_by_field_name("operator").map(|op| op.kind());
        Some(match node.kind() {
            "identifier" => Kind::Name(self.text(node).into()),
            "integer" | "float" => number(self.text(node))?,
            "true" | "false" => Kind::Bool(node.kind() == "true"),
            "none" => Kind::None,
            "string" => Kind::Str(node.named_child(1).map_or("", |content| self.text(content)).into()),
            "attribute" => {
                Kind::Attribute(self.field(node, "object")?, self.text(node.child_by_field_name("attribute")?).into())
            }
            "subscript" => Kind::Subscript(self.field(node, "value")?, self.all(&fields(node, "subscript"))),
            "slice" => {
                let (mut parts, mut at) = ([None, None, None], 0);
                for child in node.children(&mut node.walk()).filter(|child| !child.is_extra()) {
                    match child.is_named() {
                        true => parts[at.min(2)] = Some(self.expr(child)),
                        false => at += 1,
                    }
                }
                Kind::Slice(Box::new(parts))
            }
            "call" => Kind::Call(self.field(node, "function")?, self.arguments(node.child_by_field_name("arguments")?)),
            "tuple" | "list" | "expression_list" | "pattern_list" | "tuple_pattern" | "list_pattern" => {
                Kind::Tuple(self.all(&children(node)))
            }
            "list_splat" | "list_splat_pattern" | "dictionary_splat" => {
                Kind::Starred(Box::new(self.expr(node.named_child(0)?)))
            }
            "not_operator" => Kind::Unary(UnaryOp::Not, self.field(node, "argument")?),
            "unary_operator" => match operator_text()? {
                "+" => self.field(node, "argument")?.kind,
                "-" => Kind::Unary(UnaryOp::Negate, self.field(node, "argument")?),
                _ => Kind::Unary(UnaryOp::BitNot, self.field(node, "argument")?),
            },
            "binary_operator" | "boolean_operator" => Kind::Binary(
                operator(operator_text()?)?,
                Box::new([*self.field(node, "left")?, *self.field(node, "right")?]),
            ),
            "comparison_operator" => self.comparison(node)?,
            "conditional_expression" => {
                let [yes, condition, no] = <[Node; 3]>::try_from(children(node)).ok()?.map(|part| self.expr(part));
                Kind::Conditional(Box::new([condition, yes, no]))
            }
            "generator_expression" | "list_comprehension" => {
                let targets: Vec<Node> =
                    children(node).iter().skip(1).filter_map(|own| own.child_by_field_name("left")).collect();
                Kind::Comprehension(self.field(node, "body")?, self.all(&targets))
            }
            _ => return None,
        })
    }

    fn arguments(&mut self, list: Node) -> Vec<Argument> {
        let all = if list.kind() == "argument_list" { children(list) } else { vec![list] };
        let argument = |own: Node| match own.child_by_field_name("name").zip(own.child_by_field_name("value")) {
            Some((name, value)) => Argument { keyword: Some(self.text(name).into()), value: self.expr(value) },
            None => Argument { keyword: None, value: self.expr(own) },
        };
        all.into_iter().map(argument).collect()
    }

    /// `a < b < c` is `a < b and b < c`.
    fn comparison(&mut self, node: Node) -> Option<Kind> {
        let (signs, span) = (fields(node, "operators"), self.span(node));
        let operators = signs.iter().map(|sign| Some((operator(sign.kind())?, sign.kind() == "is not")));
        let operators: Vec<_> = operators.collect::<Option<_>>().filter(|_| signs.len() <= 3)?;
        let operands = self.all(&children(node));
        let binary = |op, sides| Expr { kind: Kind::Binary(op, Box::new(sides)), span };
        let tests = operators.into_iter().zip(operands.windows(2)).map(|((op, is_negated), pair)| {
            let test = binary(op, [pair[0].clone(), pair[1].clone()]);
            if is_negated { Expr { kind: Kind::Unary(UnaryOp::Not, Box::new(test)), span } } else { test }
        });
        Some(tests.reduce(|all, next| binary(Operator::Plain(BinaryOp::And), [all, next]))?.kind)
    }
}

fn operator(text: &str) -> Option<Operator> {
    use BinaryOp::*;
    Some(match text {
        "/" => Operator::TrueDivide,
        "**" => Operator::Power,
        "is" | "is not" => Operator::Is,
        "//" => Operator::Plain(Div),
        "and" => Operator::Plain(And),
        "or" => Operator::Plain(Or),
        _ => {
            let same = [
                Add,
                Sub,
                Mul,
                Rem,
                Shl,
                Shr,
                BitAnd,
                BitOr,
                BitXor,
                Less,
                LessEqual,
                Greater,
                GreaterEqual,
                Equal,
                NotEqual,
            ];
            Operator::Plain(same.into_iter().find(|op| op.symbol() == text)?)
        }
    })
}

fn number(text: &str) -> Option<Kind> {
    let text = text.replace('_', "").to_ascii_lowercase();
    let radix = [("0x", 16), ("0o", 8), ("0b", 2)]
        .iter()
        .find_map(|(prefix, radix)| Some((text.strip_prefix(prefix)?, *radix)));
    let (digits, radix) = radix.unwrap_or((&text, 10));
    match (u64::from_str_radix(digits, radix), text.strip_suffix('j')) {
        (Ok(value), _) => Some(Kind::Int(value as i64)),
        (_, Some(part)) => part.parse().ok().map(Kind::Imaginary),
        _ => text.parse().ok().map(Kind::Float),
    }
}
