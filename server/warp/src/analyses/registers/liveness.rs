//! The most words of local variables that are live at once.
//!
//! A variable lives from its first mention to its last, and through the whole of any loop that it is carried into.
//! A call adds its callee's peak to what is live around it.

use rustc_hash::FxHashMap;
use warplens_ir::visit::{self, Node};
use warplens_ir::{Builtin, Expr, ExprKind, FunctionId, Intrinsic, Loop, PlaceKind, Program, Stmt, StmtKind, Storage};
use warplens_ir::{Type, VarId};

/// In 32-bit words.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pressure {
    pub scalars: i64,
    pub arrays: i64,
}

impl Pressure {
    fn total(self) -> i64 {
        self.scalars + self.arrays
    }

    fn plus(self, other: Pressure, times: i64) -> Pressure {
        Pressure { scalars: self.scalars + times * other.scalars, arrays: self.arrays + times * other.arrays }
    }
}

const MAX_WORDS: u64 = 1024;
const MAX_CALL_DEPTH: usize = 48;

pub(super) struct Liveness<'a> {
    program: &'a Program,
    /// Variables that take no register: those in memory, and those that the compiler can recompute from constants.
    free: Vec<bool>,
    assigned: Vec<bool>,
    peaks: FxHashMap<FunctionId, Pressure>,
    depth: usize,
}

/// One function, in the order of its text.
#[derive(Default)]
struct Walk {
    clock: u32,
    lives: FxHashMap<VarId, [u32; 2]>,
    /// For each open loop, its start and the older variables that it mentions.
    loops: Vec<(u32, Vec<VarId>)>,
    declared: Vec<VarId>,
    calls: Vec<(u32, FunctionId)>,
}

impl<'a> Liveness<'a> {
    pub fn peak(program: &'a Program, in_memory: impl Iterator<Item = VarId>) -> Pressure {
        let mut free: Vec<bool> = program.variables.iter().map(|variable| variable.storage != Storage::Local).collect();
        let mut assigned = vec![false; free.len()];
        for function in &program.functions {
            visit::stmt(&function.body, &mut |node| {
                if let Node::Expr(Expr { kind: ExprKind::Assign(place, _) | ExprKind::Update { place, .. }, .. }) = node
                    && let Some(id) = place.variable()
                {
                    assigned[id.0 as usize] = true;
                }
            });
        }
        // A kernel reads its parameters straight from constant memory.
        let given = program.function(program.entry).parameters.iter().copied().filter(|id| !assigned[id.0 as usize]);
        given.chain(in_memory).for_each(|id| free[id.0 as usize] = true);
        Liveness { program, free, assigned, peaks: FxHashMap::default(), depth: 0 }.of_function(program.entry)
    }

    fn of_function(&mut self, id: FunctionId) -> Pressure {
        if let Some(&known) = self.peaks.get(&id).or((self.depth > MAX_CALL_DEPTH).then_some(&Pressure::default())) {
            return known;
        }
        self.peaks.insert(id, Pressure::default());
        let (function, mut walk) = (self.program.function(id), Walk::default());
        // A callee's parameters are the caller's values, which it counts itself.
        walk.declared.extend(function.parameters.iter().filter(|id| self.assigned[id.0 as usize]));
        self.statement(&function.body, &mut walk);

        let mut changes = Vec::new();
        for id in walk.declared.iter().filter(|id| !self.free[id.0 as usize]) {
            if let Some([first, last]) = walk.lives.remove(id) {
                let words = words(&self.program.variable(*id).ty);
                changes.extend([(first, 1, words), (last + 1, -1, words)]);
            }
        }
        self.depth += 1;
        for (time, callee) in walk.calls {
            let peak = self.of_function(callee);
            changes.extend([(time, 1, peak), (time + 1, -1, peak)]);
        }
        self.depth -= 1;
        changes.sort_by_key(|&(time, sign, _)| (time, sign));
        let (mut live, mut peak) = (Pressure::default(), Pressure::default());
        for (_, sign, words) in changes {
            live = live.plus(words, sign);
            peak = if live.total() > peak.total() { live } else { peak };
        }
        self.peaks.insert(id, peak);
        peak
    }

    fn statement(&mut self, statement: &Stmt, walk: &mut Walk) {
        walk.clock += 1;
        match &statement.kind {
            StmtKind::Declare(id, value) => {
                walk.declared.push(*id);
                let Some(value) = value else { return };
                self.free[id.0 as usize] |= !self.assigned[id.0 as usize] && self.is_constant(value);
                self.expression(value, walk);
                // The result may take the register of an operand that ends here.
                walk.clock += 1;
                walk.mention(*id);
            }
            StmtKind::Expr(value) | StmtKind::Return(Some(value)) => self.expression(value, walk),
            StmtKind::Block(body) => body.iter().for_each(|each| self.statement(each, walk)),
            StmtKind::If { condition, yes, no, .. } => {
                self.expression(condition, walk);
                [yes].into_iter().chain(no).for_each(|arm| self.statement(arm, walk));
            }
            StmtKind::Switch { value, cases, .. } => {
                self.expression(value, walk);
                cases.iter().flat_map(|case| &case.body).for_each(|each| self.statement(each, walk));
            }
            StmtKind::Loop(repeat) => self.repeat(repeat, walk),
            StmtKind::Return(None) | StmtKind::Break | StmtKind::Continue | StmtKind::Unknown { .. } => {}
        }
    }

    fn repeat(&mut self, repeat: &Loop, walk: &mut Walk) {
        repeat.init.iter().for_each(|each| self.statement(each, walk));
        // A loop that counts between constants is unrolled, and its counter goes.
        if let ([Stmt { kind: StmtKind::Declare(id, Some(start)), .. }], Some(condition)) =
            (&repeat.init[..], &repeat.condition)
            && let ExprKind::Binary(_, _, bound) = &condition.kind
        {
            self.free[id.0 as usize] |= start.as_int().is_some() && bound.as_int().is_some();
        }
        walk.clock += 1;
        walk.loops.push((walk.clock, Vec::new()));
        self.statement(&repeat.body, walk);
        repeat.condition.iter().chain(&repeat.step).for_each(|each| self.expression(each, walk));
        for id in walk.loops.pop().map(|(_, carried)| carried).unwrap_or_default() {
            walk.lives.entry(id).and_modify(|life| life[1] = walk.clock);
        }
    }

    fn expression(&mut self, expression: &Expr, walk: &mut Walk) {
        visit::expr(expression, &mut |node| match node {
            Node::Place(warplens_ir::Place { kind: PlaceKind::Var(id), .. }) => walk.mention(*id),
            Node::Expr(Expr { kind: ExprKind::Call(callee, _), .. }) => {
                // The calls in one expression run one after another.
                walk.clock += u32::from(walk.calls.last().is_some_and(|call| call.0 == walk.clock));
                walk.calls.push((walk.clock, *callee));
            }
            _ => {}
        });
    }

    fn is_constant(&self, value: &Expr) -> bool {
        match &value.kind {
            ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Symbol(_) => true,
            ExprKind::Intrinsic(Intrinsic::Builtin(builtin), _) => {
                !matches!(builtin, Builtin::ThreadIdx(_) | Builtin::BlockIdx(_))
            }
            ExprKind::Load(place) => place.variable().is_some_and(|id| {
                self.free[id.0 as usize]
                    && self.program.variable(id).storage == Storage::Local
                    && !place.ty.is_aggregate()
            }),
            ExprKind::AddressOf(place) => matches!(place.kind, PlaceKind::Var(_)),
            // A table that nothing writes stays in constant memory.
            ExprKind::Aggregate(parts) => parts.len() > 8 && parts.iter().all(|part| self.is_constant(&part.1)),
            ExprKind::Cast(inner) | ExprKind::Unary(_, inner) => self.is_constant(inner),
            _ => false,
        }
    }
}

impl Walk {
    fn mention(&mut self, id: VarId) {
        let life = self.lives.entry(id).or_insert([self.clock; 2]);
        let outermost = self.loops.iter_mut().find(|(start, _)| life[0] < *start);
        if let Some((_, carried)) = outermost.filter(|(start, _)| life[1] < *start) {
            carried.push(id);
        }
        life[1] = self.clock;
    }
}

fn words(ty: &Type) -> Pressure {
    let words = ty.exact_size().unwrap_or(4).div_ceil(4).min(MAX_WORDS) as i64;
    match ty {
        // A condition lives in a predicate register.
        Type::Bool => Pressure::default(),
        _ if matches!(ty, Type::Array(..)) || words > 4 => Pressure { scalars: 0, arrays: words },
        _ => Pressure { scalars: words, arrays: 0 },
    }
}
