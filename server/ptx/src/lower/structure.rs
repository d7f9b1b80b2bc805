//! Recovers loops and ifs from branches, with each block placed exactly once.
//!
//! A block with one way in goes inside the arm that leads to it. A block where paths meet follows its dominator, and
//! one that a loop leaves to follows that loop. A jump to such a block is then a matter of falling out of the arms in
//! between. Where control may fall out toward several blocks, flags say which:
//!
//! ```text
//!     @a bra M;              reach_M = false
//!     @b bra END;            if (a) reach_M = true; else if (!b) reach_M = true;
//! M:  ...                    if (reach_M) { ... }
//! END:
//! ```

use std::collections::BTreeSet;

use super::graph::Graph;

const MAX_DEPTH: usize = 100;

/// Each number is a block.
pub(super) enum Shape {
    Code(usize),
    /// One arm for each of the block's successors.
    Branch(usize, Vec<Vec<Shape>>),
    /// With a `latch`, that block's branch is the condition of a `do` loop.
    Loop {
        header: usize,
        latch: Option<usize>,
        body: Vec<Shape>,
    },
    /// Sets or clears a block's flag. It is left out if the flag is never tested.
    Flag(usize, bool),
    /// Sets the flag of the first block unless that of one of the others is set.
    FlagUnless(usize, Vec<usize>),
    IfFlag(usize, Vec<Shape>),
    Break,
    Return,
}

pub(super) struct Structure {
    pub body: Vec<Shape>,
    /// The blocks whose flags are tested.
    pub flags: BTreeSet<usize>,
}

/// Statements, and the blocks toward which control falls out of their end.
#[derive(Default)]
struct Run {
    shapes: Vec<Shape>,
    pending: BTreeSet<usize>,
}

struct OpenLoop {
    header: usize,
    latch: Option<usize>,
    exits: BTreeSet<usize>,
}

struct Builder<'a> {
    graph: &'a Graph,
    only_returns: &'a dyn Fn(usize) -> bool,
    after_block: Vec<Vec<usize>>,
    after_loop: Vec<Vec<usize>>,
    inline: Vec<bool>,
    loops: Vec<OpenLoop>,
    flags: BTreeSet<usize>,
    depth: usize,
}

/// Nothing if the branches nest too deeply. A jump to a block that `only_returns` is itself a return.
pub(super) fn structure(graph: &Graph, only_returns: &dyn Fn(usize) -> bool) -> Option<Structure> {
    let count = graph.blocks.len();
    let (mut after_block, mut after_loop, mut inline) = (vec![vec![]; count], vec![vec![]; count], vec![false; count]);
    for (index, block) in graph.blocks.iter().enumerate().skip(1).filter(|&(index, _)| !only_returns(index)) {
        match graph.loops(block.dominator).take_while(|&header| !graph.is_inside(index, header)).last() {
            Some(header) => after_loop[header].push(index),
            None if block.predecessors.iter().filter(|&&from| from < index).count() == 1 => inline[index] = true,
            None => after_block[block.dominator].push(index),
        }
    }
    let (loops, flags) = Default::default();
    let mut builder = Builder { graph, only_returns, after_block, after_loop, inline, loops, flags, depth: 0 };
    let body = builder.sequence(0)?.shapes;
    Some(Structure { body, flags: builder.flags })
}

impl Builder<'_> {
    /// `first`, and all the blocks that are placed under it.
    fn sequence(&mut self, first: usize) -> Option<Run> {
        self.depth = Some(self.depth + 1).filter(|&depth| depth <= MAX_DEPTH)?;
        let (mut run, mut queue) = (Run { shapes: Vec::new(), pending: [first].into() }, BTreeSet::from([first]));
        while let Some(block) = queue.pop_first() {
            run.pending.remove(&block);
            let is_open = self.loops.last().is_some_and(|open| open.header == block);
            if !run.pending.is_empty() {
                let inner = self.sequence(block)?;
                self.flags.insert(block);
                run.shapes.push(Shape::IfFlag(block, inner.shapes));
                run.pending.extend(inner.pending);
            } else if self.graph.blocks[block].header == Some(block) && !is_open {
                self.repeat(block, &mut run)?;
                queue.extend(&self.after_loop[block]);
            } else {
                queue.extend(self.block(block, &mut run)?);
                queue.extend(&self.after_block[block]);
            }
        }
        self.depth -= 1;
        Some(run)
    }

    /// Returns a successor to go on with at this level, which keeps a chain of early exits from nesting.
    fn block(&mut self, block: usize, run: &mut Run) -> Option<Option<usize>> {
        run.shapes.extend(self.after_block[block].iter().map(|&later| Shape::Flag(later, false)));
        run.shapes.push(Shape::Code(block));
        if let Some(open) = self.loops.last().filter(|open| open.latch == Some(block)) {
            run.pending.insert(open.header);
            return Some(None);
        }
        let successors = &self.graph.blocks[block].successors;
        let staying: Vec<usize> = successors.iter().copied().filter(|&to| !self.leaves(to)).collect();
        let next = if let [only] = staying[..] { Some(only).filter(|&to| to > block && self.inline[to]) } else { None };
        let mut arms = Vec::new();
        for &to in successors {
            let arm = match to {
                _ if Some(to) == next => Run { shapes: Vec::new(), pending: [to].into() },
                _ if to > block && self.inline[to] => self.sequence(to)?,
                _ => self.jump(to),
            };
            run.pending.extend(arm.pending);
            arms.push(arm.shapes);
        }
        match arms.len() {
            0 => run.shapes.push(Shape::Return),
            1 => run.shapes.extend(arms.into_iter().flatten()),
            _ => run.shapes.push(Shape::Branch(block, arms)),
        }
        Some(next)
    }

    /// Whether a jump from here is a `break` or a `return`.
    fn leaves(&self, to: usize) -> bool {
        self.loops.last().map_or((self.only_returns)(to), |open| !self.graph.is_inside(to, open.header))
    }

    /// A jump back to the header falls out of the end of the loop's body.
    fn jump(&mut self, to: usize) -> Run {
        if !self.leaves(to) {
            return Run { shapes: vec![Shape::Flag(to, true)], pending: [to].into() };
        }
        let Some(open) = self.loops.last_mut() else { return Run { shapes: vec![Shape::Return], ..Run::default() } };
        open.exits.insert(to);
        Run { shapes: vec![Shape::Flag(to, true), Shape::Break], ..Run::default() }
    }

    fn repeat(&mut self, header: usize, run: &mut Run) -> Option<()> {
        let (latch, normal_exit) = self.closing_branch(header).unzip();
        self.loops.push(OpenLoop { header, latch, exits: normal_exit.into_iter().collect() });
        let body = self.sequence(header)?.shapes;
        let exits = self.loops.pop()?.exits;

        let flagged = exits.iter().chain(&self.after_loop[header]);
        run.shapes.extend(flagged.map(|&later| Shape::Flag(later, false)));
        run.shapes.push(Shape::Loop { header, latch, body });
        if let Some(exit) = normal_exit {
            let others: Vec<usize> = exits.iter().copied().filter(|&other| other != exit).collect();
            self.flags.extend(&others);
            run.shapes.push(Shape::FlagUnless(exit, others));
        }
        for &to in &exits {
            if !self.leaves(to) {
                run.pending.insert(to);
            } else if exits.len() == 1 {
                run.shapes.extend(self.jump(to).shapes);
            } else {
                self.flags.insert(to);
                run.shapes.push(Shape::IfFlag(to, self.jump(to).shapes));
            }
        }
        Some(())
    }

    /// The one block that jumps back to the header, and where it goes otherwise, if that is out of the loop.
    fn closing_branch(&self, header: usize) -> Option<(usize, usize)> {
        let [latch] = self.graph.latches(header).collect::<Vec<_>>()[..] else { return None };
        let block = &self.graph.blocks[latch];
        let [a, b] = block.successors[..] else { return None };
        let exit = if a == header { b } else { a };
        (block.header == Some(header) && !self.graph.is_inside(exit, header)).then_some((latch, exit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Module;

    const MAX_VISITS: usize = 60;

    fn mix(seed: u64, index: usize) -> usize {
        let value = (seed ^ (index as u64) << 32).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((value ^ value >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) as usize
    }

    fn random_function(seed: u64) -> String {
        let count = 3 + mix(seed, 0) % 12;
        let block = |at: usize| {
            let random = |salt: usize| mix(seed, 8 * at + salt + 1);
            let ahead = |salt| at + 1 + random(salt) % (count - at);
            let end = match random(0) % 10 {
                0..5 => format!("@p bra L{};", ahead(1)),
                5..7 => format!("@p bra L{};", random(1) % (at + 1)),
                7 => format!("bra L{};", random(1) % (count + 1)),
                8 => format!("T{at}: .branchtargets L{}, L{}, L{}; brx.idx p, T{at};", at + 1, ahead(1), ahead(2)),
                _ => String::new(),
            };
            format!("L{at}: work; {end}\n")
        };
        format!(".entry k() {{ .reg .pred p;\n{}L{count}: ret; }}", (0..count).map(block).collect::<String>())
    }

    /// Runs shapes for one thread, whose choice at each branch follows from the seed.
    struct Thread<'a> {
        graph: &'a Graph,
        seed: u64,
        tested: &'a BTreeSet<usize>,
        set: BTreeSet<usize>,
        visits: Vec<usize>,
    }

    impl Thread<'_> {
        fn choice(&self, block: usize) -> usize {
            mix(!self.seed, self.visits.len()) % self.graph.blocks[block].successors.len()
        }

        /// An error says whether the thread broke out of a loop, or else returned.
        fn run(&mut self, shapes: &[Shape]) -> Result<(), bool> {
            shapes.iter().try_for_each(|shape| match shape {
                Shape::Code(_) if self.visits.len() == MAX_VISITS => Err(false),
                Shape::Code(block) => {
                    self.visits.push(*block);
                    Ok(())
                }
                Shape::Branch(block, arms) => self.run(&arms[self.choice(*block)]),
                Shape::Loop { header, latch, body } => loop {
                    let ends =
                        |this: &Self, latch: usize| this.graph.blocks[latch].successors[this.choice(latch)] != *header;
                    match self.run(body) {
                        Ok(()) if !latch.is_some_and(|latch| ends(self, latch)) => {}
                        Err(false) => break Err(false),
                        _ => break Ok(()),
                    }
                },
                Shape::Flag(block, value) => self.flag(*block, *value),
                Shape::FlagUnless(block, others) => {
                    self.flag(*block, !others.iter().any(|each| self.set.contains(each)))
                }
                Shape::IfFlag(block, inner) if self.set.contains(block) => self.run(inner),
                Shape::IfFlag(..) => Ok(()),
                Shape::Break => Err(true),
                Shape::Return => Err(false),
            })
        }

        fn flag(&mut self, block: usize, value: bool) -> Result<(), bool> {
            _ = if value && self.tested.contains(&block) { self.set.insert(block) } else { self.set.remove(&block) };
            Ok(())
        }
    }

    #[test]
    fn a_thread_visits_the_blocks_that_the_branches_lead_it_to() {
        let mut structured = 0;
        for seed in 0..3000 {
            let text = random_function(seed);
            let module = Module::read(&text);
            let Some(graph) = Graph::new(&module.functions[0].instructions) else { continue };
            let only_returns = |block: usize| graph.blocks[block].successors.is_empty();
            let Structure { body, flags } = structure(&graph, &only_returns).unwrap();
            structured += 1;
            for seed in 0..8 {
                let thread =
                    || Thread { graph: &graph, seed, tested: &flags, set: BTreeSet::new(), visits: Vec::new() };
                let (mut expected, mut actual, mut block) = (thread(), thread(), 0);
                while !only_returns(block) && expected.visits.len() < MAX_VISITS {
                    expected.visits.push(block);
                    block = graph.blocks[block].successors[expected.choice(block)];
                }
                _ = actual.run(&body);
                assert_eq!(actual.visits, expected.visits, "{text}");
            }
        }
        assert!((1000..3000).contains(&structured), "{structured} functions had only loops with one way in");
    }
}
