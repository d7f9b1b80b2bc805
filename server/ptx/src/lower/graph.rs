//! A function's basic blocks, with their dominators and loops.

use std::ops::Range;

use crate::module::{Instruction, Operand};

/// Blocks are numbered in reverse postorder: every edge goes to a higher number, but for one back to a loop's header.
pub(super) struct Graph {
    pub blocks: Vec<Block>,
}

#[derive(Clone, Default)]
pub(super) struct Block {
    /// Without the branch that ends it.
    pub instructions: Range<usize>,
    /// The instruction that chooses among the successors, if there are several.
    pub branch: usize,
    /// In the order of the branch's labels, with the block that it may fall into last.
    pub successors: Vec<usize>,
    pub predecessors: Vec<usize>,
    pub dominator: usize,
    /// The header of the innermost loop that holds it. A header is in its own loop.
    pub header: Option<usize>,
    /// For a header, that of the next loop out.
    pub outer: Option<usize>,
}

impl Graph {
    /// Nothing if some loop has two ways in.
    pub fn new(instructions: &[Instruction]) -> Option<Graph> {
        let mut graph = Graph { blocks: in_reverse_postorder(split(instructions)) };
        for block in 0..graph.blocks.len() {
            for successor in graph.blocks[block].successors.clone() {
                graph.blocks[successor].predecessors.push(block);
            }
        }
        for block in 1..graph.blocks.len() {
            let forward = graph.blocks[block].predecessors.iter().copied().filter(|&from| from < block);
            graph.blocks[block].dominator = forward.reduce(|a, b| graph.common_dominator(a, b))?;
        }
        for header in (0..graph.blocks.len()).rev() {
            graph.mark_loop(header)?;
        }
        Some(graph)
    }

    /// The blocks that jump back to this one.
    pub fn latches(&self, header: usize) -> impl Iterator<Item = usize> {
        self.blocks[header].predecessors.iter().copied().filter(move |&from| from >= header)
    }

    /// The headers of the loops around a block, innermost first.
    pub fn loops(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.blocks[block].header, |&header| self.blocks[header].outer)
    }

    pub fn is_inside(&self, block: usize, header: usize) -> bool {
        self.loops(block).any(|around| around == header)
    }

    fn common_dominator(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            (a, b) = (self.blocks[a.max(b)].dominator, a.min(b));
        }
        a
    }

    /// Walks back from the latches. Inner loops are already marked, and are stepped over whole.
    fn mark_loop(&mut self, header: usize) -> Option<()> {
        let mut work: Vec<usize> = self.latches(header).collect();
        if !work.is_empty() {
            self.blocks[header].header = Some(header);
        }
        while let Some(block) = work.pop() {
            if block < header {
                return None;
            }
            let top = self.loops(block).last().unwrap_or(block);
            if top != header {
                let top = &mut self.blocks[top];
                *(if top.header.is_some() { &mut top.outer } else { &mut top.header }) = Some(header);
                work.extend(&top.predecessors);
            }
        }
        Some(())
    }
}

pub(super) fn leaves_function(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), "ret" | "exit" | "trap") && instruction.guard.is_none()
}

fn labels(instruction: &Instruction) -> impl Iterator<Item = usize> {
    instruction.operands.iter().filter_map(|operand| if let Operand::Label(at) = operand { Some(*at) } else { None })
}

/// The blocks in the order of the text. The last is empty, and stands for running off the end.
fn split(instructions: &[Instruction]) -> Vec<Block> {
    let mut starts = vec![0, instructions.len()];
    for (at, instruction) in instructions.iter().enumerate() {
        if labels(instruction).next().is_some() || leaves_function(instruction) {
            starts.extend(labels(instruction).chain([at + 1]));
        }
    }
    starts.sort_unstable();
    starts.dedup();
    let block_at = |at: usize| starts.partition_point(|&start| start < at);
    let blocks = starts.windows(2).map(|pair| {
        let (branch, last) = (pair[1] - 1, &instructions[pair[1] - 1]);
        let mut successors: Vec<usize> = labels(last).map(block_at).collect();
        let end = if successors.is_empty() { pair[1] } else { branch };
        if (successors.is_empty() || last.guard.is_some()) && !leaves_function(last) {
            successors.push(block_at(pair[1]));
        }
        Block { instructions: pair[0]..end, branch, successors, ..Block::default() }
    });
    blocks.chain([Block::default()]).collect()
}

/// Leaves out the blocks that nothing reaches.
fn in_reverse_postorder(blocks: Vec<Block>) -> Vec<Block> {
    let (mut order, mut seen, mut path) = (Vec::new(), vec![false; blocks.len()], vec![(0, 0)]);
    seen[0] = true;
    while let Some((block, edge)) = path.pop() {
        let Some(&next) = blocks[block].successors.get(edge) else {
            order.push(block);
            continue;
        };
        path.push((block, edge + 1));
        if !std::mem::replace(&mut seen[next], true) {
            path.push((next, 0));
        }
    }
    order.reverse();
    let mut numbers = vec![0; blocks.len()];
    order.iter().enumerate().for_each(|(number, &block)| numbers[block] = number);
    let renumbered =
        |block: &Block| Block { successors: block.successors.iter().map(|&to| numbers[to]).collect(), ..block.clone() };
    order.iter().map(|&block| renumbered(&blocks[block])).collect()
}
