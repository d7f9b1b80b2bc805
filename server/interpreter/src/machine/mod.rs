//! Runs one launch, a block at a time. The threads of a block go through each statement together, and a race is found
//! from what the cells of memory remember, whichever thread came first.

mod access;
mod expr;
mod intrinsic;
mod matrix;

use warplens_ir::{Loop, Program, Stmt, StmtKind, Storage, VarId};

use crate::memory::{Cells, DYNAMIC_SHARED, Global, Inputs};
use crate::number::{scramble, width};
use crate::scenario::Launch;
use crate::{Result, Stop};

/// The cost of visiting a node, beside one step for each thread.
const STEPS_PER_NODE: u64 = 8;

/// The threads of the block that run some code, in ascending order.
type Threads = Vec<u32>;
/// The words of a value in each of those threads, one thread after another.
type Values = Vec<u64>;

#[derive(Clone, Copy)]
pub struct Order {
    /// The last block and the last thread go first. What is not initialised holds other bits too.
    pub is_reversed: bool,
    pub blocks: Blocks,
}

/// Those of the grid that are run.
#[derive(Clone, Copy, PartialEq)]
pub enum Blocks {
    All,
    /// The first two and the last.
    Ends,
    First,
}

/// A value for each thread of the block, by its index.
#[derive(Clone, Default)]
struct Slots {
    width: usize,
    words: Vec<u64>,
}

/// One call in progress.
#[derive(Default)]
struct Frame {
    broke: Threads,
    continued: Threads,
    result: Slots,
}

struct Machine<'a> {
    program: &'a Program,
    launch: &'a Launch,
    warp_size: u32,
    order: Order,
    inputs: &'a mut Inputs,
    steps: &'a mut u64,
    global: Global,
    shared: Cells,
    /// The region of each array in the window of shared memory.
    window: Vec<u64>,
    /// By [`VarId`].
    locals: Vec<Slots>,
    frame: Frame,
    calls: Vec<warplens_ir::FunctionId>,
    /// What the place of each enclosing update held.
    updated: Vec<Slots>,
    block: u64,
    threads: u32,
    /// The threads that have not left the kernel.
    live: usize,
    /// Counts barriers. An access is ordered before the present if its time is below that of a barrier which joins both.
    time: u32,
    block_barrier: u32,
    warp_barriers: Vec<u32>,
}

pub fn run(
    program: &Program,
    launch: &Launch,
    warp_size: u32,
    order: Order,
    inputs: &mut Inputs,
    steps: &mut u64,
) -> Result<Global> {
    let (count, threads) = (launch.blocks(), launch.threads() as u32);
    let step_of = |at: u64| if order.blocks == Blocks::Ends && at == 2 { count - 1 } else { at };
    let runs = match order.blocks {
        Blocks::All => count,
        Blocks::Ends => count.min(3),
        Blocks::First => 1,
    };
    if runs * u64::from(threads) * STEPS_PER_NODE > *steps {
        return Err(Stop::OutOfSteps);
    }
    let statics = program.variables.iter().enumerate().filter(|(_, own)| own.storage == Storage::Shared);
    let mut machine = Machine {
        program,
        launch,
        warp_size,
        order,
        inputs,
        steps,
        global: Global::default(),
        shared: Cells::default(),
        window: [DYNAMIC_SHARED].into_iter().chain(statics.map(|(at, _)| at as u64 + 1)).collect(),
        locals: vec![Slots::default(); program.variables.len()],
        frame: Frame::default(),
        calls: Vec::new(),
        updated: Vec::new(),
        block: 0,
        threads,
        live: 0,
        time: 0,
        block_barrier: 0,
        warp_barriers: vec![0; threads.div_ceil(warp_size) as usize],
    };
    match (0..runs).try_for_each(|at| machine.run_block(step_of(if order.is_reversed { runs - 1 - at } else { at }))) {
        Ok(()) => Ok(machine.global),
        Err(Stop::OutOfSteps) => Ok(Global { is_cut_short: true, ..machine.global }),
        Err(stop) => Err(stop),
    }
}

impl Slots {
    fn of(&self, thread: u32) -> &[u64] {
        &self.words[thread as usize * self.width..][..self.width]
    }

    fn of_mut(&mut self, thread: u32) -> &mut [u64] {
        &mut self.words[thread as usize * self.width..][..self.width]
    }

    fn gather(&self, threads: &[u32]) -> Values {
        match self.width {
            1 => threads.iter().map(|&thread| self.words[thread as usize]).collect(),
            _ => threads.iter().flat_map(|&thread| self.of(thread)).copied().collect(),
        }
    }

    /// The IR of half-typed code may give a value another size than its place.
    fn scatter(&mut self, threads: &[u32], values: &[u64]) -> Result<()> {
        match self.width {
            width if values.len() != threads.len() * width => return Err(Stop::Unsupported),
            1 => threads.iter().zip(values).for_each(|(&thread, &value)| self.words[thread as usize] = value),
            width => {
                threads.iter().zip(values.chunks(width)).for_each(|(&at, own)| self.of_mut(at).copy_from_slice(own))
            }
        }
        Ok(())
    }
}

fn merged(mut threads: Threads, others: Threads) -> Threads {
    if !others.is_empty() {
        threads.extend(others);
        threads.sort();
    }
    threads
}

impl Machine<'_> {
    fn run_block(&mut self, block: u64) -> Result<()> {
        let (program, all) = (self.program, Vec::from_iter(0..self.threads));
        (self.block, self.live) = (block, all.len());
        self.shared.clear();
        let entry = program.function(program.entry);
        for (&id, words) in entry.parameters.iter().zip(&self.launch.arguments) {
            self.local(id)?.scatter(&all, &words.repeat(all.len()))?;
        }
        self.statement(&entry.body, all).map(drop)
    }

    fn spend(&mut self, steps: usize) -> Result<()> {
        *self.steps = self.steps.checked_sub(steps as u64 + STEPS_PER_NODE).ok_or(Stop::OutOfSteps)?;
        Ok(())
    }

    fn slots(&self, width: usize) -> Slots {
        Slots { width, words: vec![0; width * self.threads as usize] }
    }

    /// What memory holds before it is initialised.
    fn garbage(&self) -> u64 {
        scramble(self.order.is_reversed) | 0x4040_4040_4040_4040
    }

    /// A constant with an initializer is a variable of each thread too.
    fn is_private(&self, id: VarId) -> bool {
        let variable = self.program.variable(id);
        variable.storage == Storage::Local || variable.initializer.is_some()
    }

    fn local(&mut self, id: VarId) -> Result<&mut Slots> {
        if self.locals[id.0 as usize].width == 0 {
            let variable = self.program.variable(id);
            let width = width(&variable.ty)?;
            self.spend(width * self.threads as usize)?;
            self.locals[id.0 as usize] = Slots { width, words: vec![self.garbage(); width * self.threads as usize] };
            if let Some(value) = &variable.initializer {
                let (all, value) = (Vec::from_iter(0..self.threads), self.value_as(value, &variable.ty, &[0])?);
                self.locals[id.0 as usize].scatter(&all, &value.repeat(all.len()))?;
            }
        }
        Ok(&mut self.locals[id.0 as usize])
    }

    /// Gives the threads that go on to the next statement.
    fn statement(&mut self, stmt: &Stmt, threads: Threads) -> Result<Threads> {
        if threads.is_empty() {
            return Ok(threads);
        }
        match &stmt.kind {
            StmtKind::Declare(id, Some(value)) if self.is_private(*id) => {
                let values = self.value_as(value, &self.program.variable(*id).ty, &threads)?;
                self.local(*id)?.scatter(&threads, &values)?;
            }
            StmtKind::Declare(..) => {}
            StmtKind::Expr(expr) => drop(self.value(expr, &threads)?),
            StmtKind::Block(body) => return self.statements(body, threads),
            StmtKind::If { condition, yes, no, .. } => {
                let [taken, mut others] = self.split(condition, &threads)?;
                let taken = self.statement(yes, taken)?;
                if let Some(no) = no {
                    others = self.statement(no, others)?;
                }
                return Ok(merged(taken, others));
            }
            StmtKind::Switch { value, cases, .. } => return self.switch(value, cases, threads),
            StmtKind::Loop(repeat) => return self.repeat(repeat, threads),
            StmtKind::Break => self.frame.broke.extend(&threads),
            StmtKind::Continue => self.frame.continued.extend(&threads),
            StmtKind::Return(value) => {
                let values = value.as_ref().map(|value| self.value(value, &threads)).transpose()?;
                match values {
                    _ if self.calls.is_empty() => self.live -= threads.len(),
                    Some(values) => self.frame.result.scatter(&threads, &values)?,
                    None => {}
                }
            }
            StmtKind::Unknown { .. } => return Err(Stop::Unsupported),
        }
        let jumps = matches!(stmt.kind, StmtKind::Break | StmtKind::Continue | StmtKind::Return(_));
        Ok(if jumps { Vec::new() } else { threads })
    }

    fn statements(&mut self, body: &[Stmt], threads: Threads) -> Result<Threads> {
        body.iter().try_fold(threads, |threads, stmt| self.statement(stmt, threads))
    }

    fn repeat(&mut self, repeat: &Loop, threads: Threads) -> Result<Threads> {
        let mut running = self.statements(&repeat.init, threads)?;
        let outer = (std::mem::take(&mut self.frame.broke), std::mem::take(&mut self.frame.continued));
        let mut tests = repeat.tests_first;
        while !running.is_empty() {
            self.spend(0)?;
            if let Some(condition) = repeat.condition.as_ref().filter(|_| tests) {
                let [staying, leaving] = self.split(condition, &running)?;
                self.frame.broke.extend(leaving);
                running = staying;
            }
            running = merged(self.statement(&repeat.body, running)?, std::mem::take(&mut self.frame.continued));
            if let Some(step) = &repeat.step {
                self.value(step, &running)?;
            }
            tests = true;
        }
        self.frame.continued = outer.1;
        Ok(merged(running, std::mem::replace(&mut self.frame.broke, outer.0)))
    }

    fn switch(&mut self, value: &warplens_ir::Expr, cases: &[warplens_ir::Case], threads: Threads) -> Result<Threads> {
        let values = self.scalars(value, &threads)?;
        let label = |case: &warplens_ir::Case| case.label.as_ref().map(|label| self.value_as(label, &value.ty, &[0]));
        let labels: Vec<Option<Values>> = cases.iter().map(label).map(Option::transpose).collect::<Result<_>>()?;
        let target = |value: u64| {
            let exact = labels.iter().position(|label| label.as_deref() == Some(&[value]));
            exact.or_else(|| labels.iter().position(Option::is_none))
        };
        let entering = |case: Option<usize>| -> Threads {
            threads.iter().zip(&values).filter(|(_, value)| target(**value) == case).map(|own| *own.0).collect()
        };
        let (outer, mut running) = (std::mem::replace(&mut self.frame.broke, entering(None)), Vec::new());
        for (at, case) in cases.iter().enumerate() {
            running = self.statements(&case.body, merged(running, entering(Some(at))))?;
        }
        Ok(merged(running, std::mem::replace(&mut self.frame.broke, outer)))
    }
}
