//! Gives numbers to a launch's unknowns, so that both versions of a kernel get the same arguments.

use warplens_ir::{Kernel, Type};
use warplens_warp::{Argument, Constraint, LaunchShape, Size};

use crate::memory::allocation;
use crate::number::{from_real, leaves, put, scramble, width, wrap};

/// A kernel under one of its launches.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub kernel: &'a Kernel,
    pub shape: &'a LaunchShape,
}

/// The values that the unknown sizes take in turn.
#[derive(Clone, Copy)]
pub struct Scenario {
    pub sizes: [i64; 3],
    /// How many bytes past an aligned address a pointer of unknown origin lies.
    pub skew: u64,
}

pub struct Launch {
    pub grid: [u64; 3],
    pub block: [u64; 3],
    pub shared_bytes: u64,
    /// The words of each parameter.
    pub arguments: Vec<Vec<u64>>,
    /// How many unknowns its grid and block have beside those of the arguments.
    pub own_unknowns: usize,
}

const MOST_THREADS: u64 = 1024;
/// Stand-ins for a launch that is out of sight.
const TRIAL_GRID: [u32; 3] = [2, 1, 1];
const TRIAL_BLOCK: [u32; 3] = [64, 1, 1];
const TRIAL_SHARED_BYTES: u64 = 48 << 10;

struct Chooser<'a> {
    scenario: Scenario,
    shape: &'a LaunchShape,
    /// The unknowns are numbered anew in each launch, so they get their values in the order in which they appear.
    values: Vec<(u32, i64)>,
    /// The unknowns of the block, which get a side that a block can have.
    sides: Vec<u32>,
}

impl Scenario {
    /// Nothing if the launch cannot run at these sizes.
    pub fn launch(self, version: Version) -> Option<Launch> {
        let (shape, program) = (version.shape, &version.kernel.program);
        let mut chooser = Chooser { scenario: self, shape, values: Vec::new(), sides: Vec::new() };
        shape.block.iter().flatten().for_each(|side| unknowns(side, &mut chooser.sides));
        let parameters = program.function(program.entry).parameters.iter().enumerate();
        let arguments = parameters.map(|(at, &id)| chooser.argument(at, &program.variable(id).ty));
        let arguments = arguments.collect::<Option<_>>()?;
        let in_arguments = chooser.values.len();
        let block = chooser.sides(&shape.block, shape.annotated_block.unwrap_or(TRIAL_BLOCK))?;
        let grid = chooser.sides(&shape.grid, shape.annotated_grid.unwrap_or(TRIAL_GRID))?;
        let own_unknowns = chooser.values.len() - in_arguments;
        let shared_bytes = match &shape.shared_bytes {
            Some(bytes) => chooser.value(bytes)?.try_into().ok()?,
            None => TRIAL_SHARED_BYTES,
        };
        let launch = Launch { grid, block, shared_bytes, arguments, own_unknowns };
        (launch.threads() <= MOST_THREADS && launch.blocks().saturating_mul(launch.threads()) <= u32::MAX.into())
            .then_some(launch)
    }
}

impl Launch {
    pub fn threads(&self) -> u64 {
        self.block.into_iter().fold(1, u64::saturating_mul)
    }

    pub fn blocks(&self) -> u64 {
        self.grid.into_iter().fold(1, u64::saturating_mul)
    }
}

fn unknowns(size: &Size, into: &mut Vec<u32>) {
    match size {
        Size::Known(_) => {}
        Size::Unknown(id, _) => into.extend((!into.contains(id)).then_some(id)),
        Size::Sum(parts) | Size::Product(parts) => parts.iter().for_each(|part| unknowns(part, into)),
        Size::Op(_, parts) => parts.iter().for_each(|part| unknowns(part, into)),
    }
}

impl Chooser<'_> {
    fn sides(&mut self, sides: &Option<[Size; 3]>, otherwise: [u32; 3]) -> Option<[u64; 3]> {
        let Some(sides) = sides else { return Some(otherwise.map(u64::from)) };
        let [x, y, z] = sides.each_ref().map(|side| u64::try_from(self.value(side)?).ok().filter(|&side| side > 0));
        Some([x?, y?, z?])
    }

    fn value(&mut self, size: &Size) -> Option<i64> {
        match size {
            Size::Known(value) => Some(*value),
            Size::Unknown(id, _) => Some(self.unknown(*id)),
            Size::Sum(parts) => parts.iter().try_fold(0i64, |sum, part| sum.checked_add(self.value(part)?)),
            Size::Product(parts) => parts.iter().try_fold(1i64, |product, part| product.checked_mul(self.value(part)?)),
            Size::Op(op, parts) => Some(op.apply(self.value(&parts[0])?, self.value(&parts[1])?)),
        }
    }

    fn unknown(&mut self, id: u32) -> i64 {
        if let Some(&(_, value)) = self.values.iter().find(|known| known.0 == id) {
            return value;
        }
        let mut value = match self.sides.len() {
            _ if !self.sides.contains(&id) => self.scenario.sizes[self.values.len() % 3],
            1 => 32,
            _ => 8,
        };
        for (_, constraint) in self.shape.constraints.iter().filter(|own| own.0 == id) {
            if let Constraint::Within(low, high) = *constraint {
                value = value.max(low).min(high);
            }
        }
        self.values.push((id, value));
        value
    }

    fn argument(&mut self, at: usize, ty: &Type) -> Option<Vec<u64>> {
        let (whole, mut words) = (self.shape.arguments.get(at), vec![0; width(ty).ok()?]);
        for leaf in leaves(ty).ok()? {
            let key = (at, leaf.offset);
            let bits = match (whole.and_then(|whole| field(whole, leaf.offset)), leaf.ty) {
                (Some(Argument::Pointer { allocation: id, offset }), Type::Pointer) => {
                    allocation(id).wrapping_add_signed(self.value(offset)?)
                }
                (Some(Argument::Int(size)), ty) if !ty.is_float() => from_real(self.value(size)? as f64, ty),
                (_, Type::Pointer) => allocation(key) + self.scenario.skew,
                (_, Type::Int { .. }) => self.scenario.sizes[(at + leaf.offset as usize) % 3] as u64,
                (_, Type::Bool) => scramble((key, self.scenario.sizes)) % 2,
                (_, ty) => from_real((1 + scramble(key) % 3) as f64, ty),
            };
            match ty.is_aggregate() {
                true => put(&mut words, leaf.offset, leaf.size, bits),
                false => words[0] = wrap(bits, ty),
            }
        }
        Some(words)
    }
}

fn field(whole: &Argument, offset: u64) -> Option<&Argument> {
    match whole {
        Argument::Struct(fields) => {
            let (start, inner) = fields.iter().filter(|own| own.0 <= offset).max_by_key(|own| own.0)?;
            field(inner, offset - start)
        }
        _ => (offset == 0).then_some(whole),
    }
}
