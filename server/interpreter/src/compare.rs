//! Chooses the sizes, runs both versions, and says how the second differs from the first.

use warplens_ir::{FloatKind, Kernel, Type, visit};

use crate::machine::{self, Blocks, Order};
use crate::memory::{Cell, Global, Inputs, bits_of, offset_of, region_of};
use crate::scenario::{Launch, Scenario, Version};
use crate::{Result, Stop};

/// Steps are operations of single threads. These are for all the runs of one fix.
const MOST_STEPS: u64 = 16_000_000;
/// For one run of the original. The rest is left to the fixed version, which runs twice and may take more.
const MOST_ORIGINAL_STEPS: u64 = 2_500_000;
/// A long kernel takes long to analyse too. It gets both budgets once for each so many nodes, up to a limit.
const NODES_PER_BUDGET: u64 = 125;
const MOST_BUDGETS: u64 = 8;
/// A larger launch is run at smaller sizes, or in part.
const MOST_THREADS: u64 = 4096;
/// The relative error of a sum that is added up in another order.
const ROUNDING: f64 = 1e-3;

/// Each row is one kind of size: past a tile, one, and whole tiles. The first of a row that is small enough is run.
const SCENARIOS: [&[Scenario]; 3] = [
    &[
        Scenario { sizes: [333, 70, 45], skew: 0 },
        Scenario { sizes: [37, 19, 45], skew: 0 },
        Scenario { sizes: [5, 7, 3], skew: 0 },
        Scenario { sizes: [2, 3, 2], skew: 0 },
    ],
    &[Scenario { sizes: [1, 1, 1], skew: 8 }],
    &[Scenario { sizes: [32, 32, 32], skew: 0 }, Scenario { sizes: [4, 4, 4], skew: 0 }],
];

/// For a kernel that needs whole tiles of a tuned size. Only its first block is run.
const LARGE_TILES: [Scenario; 2] =
    [Scenario { sizes: [256, 256, 64], skew: 0 }, Scenario { sizes: [128, 128, 128], skew: 0 }];

/// What a fix is allowed to change.
#[derive(Clone, Copy, Default)]
pub struct Latitude {
    /// Floats may be added up in another order.
    pub reorders_sums: bool,
    /// It may read elements that the original did not.
    pub reads_more: bool,
    /// A block may take over another's work, so the two versions can be compared only as whole launches.
    pub crosses_blocks: bool,
    /// It assumes that no thread leaves the kernel before a barrier of its block.
    pub needs_whole_blocks: bool,
}

/// Compares the launches of one fix, under one budget.
pub struct Comparison {
    latitude: Latitude,
    warp_size: u32,
    steps: u64,
    original_steps: u64,
}

impl Comparison {
    pub fn new(kernel: &Kernel, latitude: Latitude, warp_size: u32) -> Comparison {
        let (program, mut nodes) = (&kernel.program, 0);
        visit::stmt(&program.function(program.entry).body, &mut |_| nodes += 1);
        let budgets = (nodes / NODES_PER_BUDGET).clamp(1, MOST_BUDGETS);
        Comparison { latitude, warp_size, steps: budgets * MOST_STEPS, original_steps: budgets * MOST_ORIGINAL_STEPS }
    }

    /// Why `after` cannot replace `before`, if a run shows that.
    pub fn refute(&mut self, before: Version, after: Version) -> Option<String> {
        let (mut tried, mut needs_large_tiles) = (Vec::<Launch>::new(), true);
        for (seed, row) in SCENARIOS.into_iter().chain([&LARGE_TILES[..]]).enumerate() {
            let is_last_resort = seed == SCENARIOS.len();
            for scenario in row.iter().filter(move |_| !is_last_resort || needs_large_tiles) {
                let (Some(old), Some(new)) = (scenario.launch(before), scenario.launch(after)) else { continue };
                let is_repeat = tried.iter().any(|known| (&known.arguments, known.grid) == (&old.arguments, old.grid));
                if is_repeat || (&old.arguments, old.own_unknowns) != (&new.arguments, new.own_unknowns) {
                    continue;
                }
                // Several unknown sides may appear in another order in the new grid.
                if old.own_unknowns > 1 && before.shape.grid != after.shape.grid {
                    continue;
                }
                let is_last = std::ptr::eq(scenario, &row[row.len() - 1]);
                let is_fixed = is_last || before.shape.known_grid().is_some();
                let is_large = old.blocks() * old.threads() > MOST_THREADS;
                let blocks = match !self.latitude.crosses_blocks && old.grid == new.grid {
                    true if is_last_resort => Blocks::First,
                    _ if is_large && (is_last_resort || !is_fixed) => continue,
                    true if is_large => Blocks::Ends,
                    _ => Blocks::All,
                };
                match self.compare([before, after], [&old, &new], blocks, Inputs::new(seed as u64 + 1)) {
                    Ok(Some(fault)) => return Some(format!("{}the result would {fault}", sizes(before, &old))),
                    Ok(None) => {
                        tried.push(old);
                        needs_large_tiles = false;
                        break;
                    }
                    Err(stop) => {
                        tried.push(old);
                        needs_large_tiles &= !(is_last && matches!(stop, Stop::OutOfSteps));
                    }
                }
            }
        }
        None
    }

    /// An error says that nothing can be concluded at these sizes.
    fn compare(
        &mut self,
        [before, after]: [Version; 2],
        [old, new]: [&Launch; 2],
        blocks: Blocks,
        mut inputs: Inputs,
    ) -> Result<Option<String>> {
        let expected = self.run(before, old, Order { is_reversed: false, blocks }, self.original_steps, &mut inputs)?;
        if expected.is_cut_short {
            return Err(Stop::OutOfSteps);
        }
        if expected.has_short_barrier && self.latitude.needs_whole_blocks {
            return Err(Stop::Unsupported);
        }
        for is_reversed in [true, false] {
            let fault = match self.run(after, new, Order { is_reversed, blocks }, self.steps, &mut inputs) {
                Ok(found) => self
                    .difference(&expected, &found, &inputs)
                    .map(|(fault, address)| format!("{fault} {}", buffer_name(before, old, address))),
                Err(Stop::Fault(fault)) => Some(fault),
                Err(stop) => return Err(stop),
            };
            if fault.is_some() {
                // An original whose results depend on the order of its threads has none to keep.
                self.steps += self.original_steps;
                let again =
                    self.run(before, old, Order { is_reversed: true, blocks }, self.original_steps, &mut inputs)?;
                return Ok(
                    fault.filter(|_| !again.is_cut_short && self.difference(&expected, &again, &inputs).is_none())
                );
            }
        }
        Ok(None)
    }

    fn run(
        &mut self,
        version: Version,
        launch: &Launch,
        order: Order,
        most: u64,
        inputs: &mut Inputs,
    ) -> Result<Global> {
        let granted = most.min(self.steps);
        let mut left = granted;
        let outcome = machine::run(&version.kernel.program, launch, self.warp_size, order, inputs, &mut left);
        self.steps -= granted - left;
        outcome
    }

    /// The words for what is wrong, and the lowest address at which it is.
    fn difference(&self, expected: &Global, found: &Global, inputs: &Inputs) -> Option<(&'static str, u64)> {
        let differs = |word: &&u64| {
            let [old, new] = [expected, found].map(|side| side.cells.get(word).copied().unwrap_or_default());
            !self.agree(**word, old, new, inputs)
        };
        if let Some(word) =
            expected.cells.keys().chain(found.cells.keys()).filter(differs).min().filter(|_| !found.is_cut_short)
        {
            return Some(("leave other values in", 4 * word));
        }
        let extents = expected.extents();
        let is_outside = |&address: &u64| {
            extents.get(&region_of(address)).is_none_or(|&(low, high)| address + 4 <= low || high <= address)
        };
        let overrun = found.cells.keys().map(|word| 4 * word).filter(is_outside).min();
        overrun.filter(|_| !self.latitude.reads_more).map(|address| ("read beyond what the kernel uses of", address))
    }

    fn agree(&self, word: u64, old: Cell, new: Cell, inputs: &Inputs) -> bool {
        let mask = bits_of(old.written | new.written);
        let value = |cell: Cell| match bits_of(cell.written) {
            own if own == mask => Some(cell.bits & own),
            own => Some(cell.bits & own | inputs.known(word)? & mask & !own),
        };
        let (Some(a), Some(b)) = (value(old), value(new)) else { return false };
        let may_round = self.latitude.reorders_sums || old.writer.is_atomic;
        let [a, b] = match old.float.filter(|_| may_round) {
            None => return a == b,
            Some(FloatKind::Single) => [a, b].map(|bits| f64::from(f32::from_bits(bits))),
            Some(FloatKind::Double) if word % 2 == 1 => [a, b].map(|bits| f64::from_bits(u64::from(bits) << 32)),
            // Rounding may change any bit of a short float, or of a double's lower half.
            Some(_) => return true,
        };
        !(a + b).is_finite() || (a - b).abs() <= ROUNDING * a.abs().max(1.0)
    }
}

/// Each parameter's name and type, with its first word.
fn parameters<'a>(version: Version<'a>, launch: &'a Launch) -> impl Iterator<Item = (&'a str, &'a Type, u64)> {
    let program = &version.kernel.program;
    let variables = program.function(program.entry).parameters.iter().map(|&id| program.variable(id));
    variables.zip(&launch.arguments).map(|(variable, words)| (&*variable.name, &variable.ty, words[0]))
}

/// "in a trial run with n = 37, ".
fn sizes(version: Version, launch: &Launch) -> String {
    let integers = parameters(version, launch).filter(|own| own.1.is_integer());
    let all: Vec<String> = integers.map(|(name, _, bits)| format!("{name} = {}", bits as i64)).collect();
    if all.is_empty() { "in a trial run, ".into() } else { format!("in a trial run with {}, ", all.join(", ")) }
}

fn buffer_name(version: Version, launch: &Launch, address: u64) -> String {
    let mut pointers = parameters(version, launch).filter(|own| *own.1 == Type::Pointer);
    match pointers.find(|own| region_of(own.2) == region_of(address)) {
        Some((name, _, start)) => {
            format!("`{name}`, at byte {}", offset_of(address).wrapping_sub(offset_of(start)) as i64)
        }
        None => "global memory".into(),
    }
}
