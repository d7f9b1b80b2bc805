//! Values as formulas in the user's names.

use super::{Arena, Node, Op, Sym, Var};

const LONGEST: usize = 48;

impl Arena {
    /// A short formula, or nothing if the value has a part without a name.
    pub fn show(&self, sym: Sym) -> Option<String> {
        self.formula(sym, 4).filter(|text| text.len() <= LONGEST)
    }

    fn formula(&self, sym: Sym, depth: u32) -> Option<String> {
        if let Some(name) = self.name(sym) {
            return Some(name.to_string());
        }
        let depth = depth.checked_sub(1)?;
        let operand = |part: Sym| {
            let text = self.formula(part, depth)?;
            Some(if text.contains(' ') { format!("({text})") } else { text })
        };
        match self.node(sym) {
            Node::Const(value) => Some(value.to_string()),
            Node::Var(Var::Thread(axis)) => Some(format!("threadIdx.{}", axis.name())),
            Node::Var(Var::Block(axis)) => Some(format!("blockIdx.{}", axis.name())),
            Node::Product(factors) => {
                Some(factors.iter().map(|&f| operand(f)).collect::<Option<Vec<_>>>()?.join(" * "))
            }
            Node::Sum(constant, terms) => {
                let mut parts = Vec::new();
                for &(term, by) in terms {
                    let text = if by.unsigned_abs() == 1 || matches!(self.node(term), Node::Product(_)) {
                        self.formula(term, depth)?
                    } else {
                        operand(term)?
                    };
                    let size = by.unsigned_abs();
                    parts.push((by < 0, if size == 1 { text } else { format!("{size} * {text}") }));
                }
                parts.extend((*constant != 0).then(|| (*constant < 0, constant.unsigned_abs().to_string())));
                parts.sort_by_key(|part| part.0);
                let joined: String =
                    parts.iter().map(|(minus, text)| format!(" {} {text}", if *minus { '-' } else { '+' })).collect();
                Some(joined.strip_prefix(" + ").map_or_else(|| format!("-{}", &joined[3..]), str::to_owned))
            }
            Node::Op(Op::Div | Op::Floor, a, b) => Some(format!("{} / {}", operand(*a)?, operand(*b)?)),
            Node::Op(Op::Mod, a, b) => Some(format!("{} % {}", operand(*a)?, operand(*b)?)),
            _ => None,
        }
    }
}
