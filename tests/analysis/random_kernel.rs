//! Seeded random kernels, as trees that can be both printed as CUDA and run thread by thread.

use std::fmt::{self, Write};

use fastrand::Rng;

pub const BLOCKS: i64 = 3;
pub const WIDTH: i64 = 40;
const SHAPES: [(i64, i64); 8] = [(32, 1), (64, 1), (80, 1), (128, 1), (16, 8), (8, 8), (3, 20), (1, 32)];
const TYPES: [(&str, i64); 5] = [("char", 1), ("short", 2), ("int", 4), ("float", 4), ("double", 8)];
/// Shared arrays have this many elements, and their indices are taken modulo it.
pub const SHARED_LENGTH: i64 = 1024;

/// An expression that is never negative.
pub enum Expr {
    Number(i64),
    /// `tx`, `ty`, `bx`, `width`, and then the kernel's own variables.
    Variable(usize),
    Binary(&'static str, Box<Expr>, Box<Expr>),
    Choice(Box<[Expr; 3]>),
}

pub enum Stmt {
    Access {
        array: usize,
        index: Expr,
        line: usize,
    },
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    /// `for (int v = start; v < end; v += step)`, or `v *= 2` for a step of 0.
    For {
        variable: usize,
        start: Expr,
        end: i64,
        step: i64,
        body: Vec<Stmt>,
    },
    /// `v += amount`, on a variable declared at the top.
    Advance(usize, Expr),
    ContinueIf(Expr),
}

pub struct Array {
    pub bytes: i64,
    pub shared: bool,
    ty: &'static str,
}

pub struct Kernel {
    pub block: (i64, i64),
    pub arrays: Vec<Array>,
    pub body: Vec<Stmt>,
    /// The starting value of the one variable that [`Stmt::Advance`] changes.
    pub cursor: Expr,
}

pub const CURSOR: usize = 4;

impl Expr {
    pub fn eval(&self, variables: &[i64]) -> i64 {
        match self {
            Expr::Number(value) => *value,
            Expr::Variable(at) => variables[*at],
            Expr::Choice(parts) => parts[if parts[0].eval(variables) != 0 { 1 } else { 2 }].eval(variables),
            Expr::Binary(op, a, b) => {
                let (a, b) = (a.eval(variables), b.eval(variables));
                match *op {
                    "+" => a + b,
                    "*" => a * b,
                    "/" => a / b,
                    "%" => a % b,
                    ">>" => a >> b,
                    "<<" => a << b,
                    "&" => a & b,
                    "|" => a | b,
                    "^" => a ^ b,
                    "min" => a.min(b),
                    "<" => (a < b).into(),
                    "==" => (a == b).into(),
                    "!=" => (a != b).into(),
                    "&&" => (a != 0 && b != 0).into(),
                    _ => (a != 0 || b != 0).into(),
                }
            }
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Expr::Number(value) => write!(out, "{value}"),
            Expr::Variable(at @ ..CURSOR) => out.write_str(["tx", "ty", "bx", "width"][*at]),
            Expr::Variable(at) => write!(out, "v{at}"),
            Expr::Binary("min", a, b) => write!(out, "min({a}, {b})"),
            Expr::Binary(op, a, b) => write!(out, "({a} {op} {b})"),
            Expr::Choice(parts) => write!(out, "({} ? {} : {})", parts[0], parts[1], parts[2]),
        }
    }
}

fn binary(op: &'static str, a: Expr, b: Expr) -> Expr {
    Expr::Binary(op, Box::new(a), Box::new(b))
}

fn number(rng: &mut Rng, choices: &[i64]) -> Expr {
    Expr::Number(choices[rng.usize(..choices.len())])
}

fn value(rng: &mut Rng, variables: usize, depth: u32) -> Expr {
    if depth == 0 {
        return Expr::Variable(if rng.bool() { 0 } else { rng.usize(..variables) });
    }
    let a = value(rng, variables, depth - 1);
    match rng.u32(..14) {
        0..4 => binary("+", a, value(rng, variables, depth - 1)),
        4..7 => binary("*", a, number(rng, &[2, 3, 4, 8, 17, 32, 33])),
        7 => binary("+", a, number(rng, &[1, 2, 5, 8, 31])),
        8 => binary(["/", "%"][rng.usize(..2)], a, number(rng, &[2, 3, 8, 16, 24])),
        9 => binary([">>", "<<"][rng.usize(..2)], a, number(rng, &[1, 2, 3])),
        10 => binary(["&", "|"][rng.usize(..2)], a, number(rng, &[1, 7, 12, 21, 31])),
        11 => binary(["^", "min", "|"][rng.usize(..3)], a, value(rng, variables, 0)),
        12 => Expr::Choice(Box::new([condition(rng, 2), a, value(rng, variables, 0)])),
        _ => binary("*", a, Expr::Variable(3)),
    }
}

/// A condition on the thread's place in its block, which is never a guard at the edge of the data.
fn condition(rng: &mut Rng, depth: u32) -> Expr {
    let index = Expr::Variable(usize::from(rng.u32(..4) == 0));
    match rng.u32(..if depth > 2 { 5 } else { 4 }) {
        0 | 1 => binary("<", index, number(rng, &[1, 4, 9, 20, 48])),
        2 | 3 => {
            binary(["==", "!="][rng.usize(..2)], binary("%", index, number(rng, &[2, 3, 4, 32])), number(rng, &[0, 1]))
        }
        _ => binary(["&&", "||"][rng.usize(..2)], condition(rng, 2), condition(rng, 2)),
    }
}

fn statements(rng: &mut Rng, arrays: &[Array], variables: usize, depth: u32) -> Vec<Stmt> {
    let in_loop = variables > CURSOR + 1;
    let statement = |rng: &mut Rng| match rng.u32(..if depth == 0 { 6 } else { 10 }) {
        5 if in_loop && rng.bool() => Stmt::ContinueIf(condition(rng, 3)),
        5 => Stmt::Advance(CURSOR, number(rng, &[1, 8, 32])),
        6 | 7 => Stmt::If(
            condition(rng, 3),
            statements(rng, arrays, variables, depth - 1),
            statements(rng, arrays, variables, 0),
        ),
        8 | 9 => {
            let (start, end, step) = match rng.u32(..3) {
                0 => (Expr::Number(1), 9, 0),
                1 => (Expr::Variable(0), 70, 32),
                _ => (Expr::Number(0), rng.i64(2..5), 1),
            };
            Stmt::For { variable: variables, start, end, step, body: statements(rng, arrays, variables + 1, depth - 1) }
        }
        _ => {
            let (array, depth) = (rng.usize(..arrays.len()), rng.u32(1..4));
            let index = value(rng, variables, depth);
            Stmt::Access {
                array,
                index: if arrays[array].shared { binary("%", index, Expr::Number(SHARED_LENGTH)) } else { index },
                line: 0,
            }
        }
    };
    (0..rng.usize(1..4)).map(|_| statement(rng)).collect()
}

impl Kernel {
    pub fn random(rng: &mut Rng) -> Kernel {
        let array = |at: usize| {
            // Shared accesses over 4 bytes are served in phases, which the tests of the lane arithmetic cover.
            let (ty, bytes) = TYPES[rng.usize(..if at < 2 { 4 } else { 5 })];
            Array { ty, bytes, shared: at < 2 }
        };
        let arrays: Vec<Array> = (0..5).map(array).collect();
        let body = (0..3).flat_map(|_| statements(rng, &arrays, CURSOR + 1, 2)).collect();
        Kernel { block: SHAPES[rng.usize(..SHAPES.len())], cursor: value(rng, CURSOR, 1), arrays, body }
    }

    /// Appends the kernel and its launch, and notes the line of each access.
    pub fn print(&mut self, name: &str, text: &mut String) {
        let declare = |shared: bool| self.arrays.iter().enumerate().filter(move |pair| pair.1.shared == shared);
        let parameters: String = declare(false).map(|(at, array)| format!("{}* a{at}, ", array.ty)).collect();
        writeln!(text, "__global__ void {name}({parameters}int width) {{").unwrap();
        declare(true)
            .for_each(|(at, array)| writeln!(text, "__shared__ {} a{at}[{SHARED_LENGTH}];", array.ty).unwrap());
        writeln!(
            text,
            "int tx = threadIdx.x, ty = threadIdx.y, bx = blockIdx.x, v{CURSOR} = {}; float sum = 0;",
            self.cursor
        )
        .unwrap();
        print_all(&mut self.body, text);
        let ((x, y), arguments) = (self.block, "a2, a3, a4");
        writeln!(
            text,
            "}}\nvoid run_{name}({parameters}int) {{ {name}<<<{BLOCKS}, dim3({x}, {y})>>>({arguments}, {WIDTH}); }}"
        )
        .unwrap();
    }
}

fn print_all(body: &mut [Stmt], text: &mut String) {
    for stmt in body {
        match stmt {
            Stmt::Access { array, index, line } => {
                *line = text.lines().count() + 1;
                writeln!(text, "sum += a{array}[{index}];").unwrap();
            }
            Stmt::If(condition, yes, no) => {
                writeln!(text, "if ({condition}) {{").unwrap();
                print_all(yes, text);
                text.push_str("} else {\n");
                print_all(no, text);
                text.push_str("}\n");
            }
            Stmt::For { variable: v, start, end, step, body } => {
                let step = if *step == 0 { "*= 2".into() } else { format!("+= {step}") };
                writeln!(text, "for (int v{v} = {start}; v{v} < {end}; v{v} {step}) {{").unwrap();
                print_all(body, text);
                text.push_str("}\n");
            }
            Stmt::Advance(variable, amount) => writeln!(text, "v{variable} += {amount};").unwrap(),
            Stmt::ContinueIf(condition) => writeln!(text, "if ({condition}) continue;").unwrap(),
        }
    }
}
