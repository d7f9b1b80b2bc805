//! The algebra of layouts. A layout maps a coordinate to the sum of its parts times their strides.
//!
//! `(4, 8):(8, 1)` is a row-major 4x8 tile. A single number stands for a coordinate with the leftmost mode fastest, so
//! it maps 5, which is `(1, 1)`, to 9. Results have the modes that CuTe gives them, since code indexes those.

use warplens_ir::BinaryOp;

use super::int::{Int, ONE, ZERO, gcd};
use super::item::Item;

/// The two are nested alike.
#[derive(Clone)]
pub struct Layout {
    pub shape: Item,
    pub stride: Item,
}

/// A mode that has no parts: its size and its stride.
type Leaf = (Int, Item);

/// How the tiles and the rest of a division or a product are arranged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrangement {
    /// `((m, M), (n, N))`
    Logical,
    /// `((m, n), (M, N))`
    Zipped,
    /// `((m, n), M, N)`
    Tiled,
    /// `(m, n, M, N)`
    Flat,
}

impl FromIterator<Layout> for Layout {
    fn from_iter<I: IntoIterator<Item = Layout>>(modes: I) -> Layout {
        let (shapes, strides) = modes.into_iter().map(|mode| (mode.shape, mode.stride)).unzip();
        Layout { shape: Item::Tuple(shapes), stride: Item::Tuple(strides) }
    }
}

impl Layout {
    pub fn new(shape: impl Into<Item>, stride: impl Into<Item>) -> Layout {
        Layout { shape: shape.into(), stride: stride.into() }
    }

    pub fn unit() -> Layout {
        Layout::new(ONE, ZERO)
    }

    pub fn ordered(shape: Item, order: &Item) -> Option<Layout> {
        Some(Layout { stride: shape.compact_in_order(order)?, shape })
    }

    pub fn compact(shape: impl Into<Item>) -> Option<Layout> {
        Layout::ordered(shape.into(), &Item::Order { from_right: false })
    }

    fn of_leaves(leaves: Vec<Leaf>) -> Layout {
        if leaves.is_empty() {
            return Layout::unit();
        }
        let (sizes, strides) = leaves.into_iter().map(|(size, stride)| (size.into(), stride)).unzip();
        Layout::new(Item::unwrapped(sizes), Item::unwrapped(strides))
    }

    fn leaves(&self) -> Option<Vec<Leaf>> {
        let (sizes, strides) = (self.shape.leaves(), self.stride.leaves());
        let pairs = (sizes.len() == strides.len()).then(|| sizes.into_iter().zip(strides))?;
        pairs.map(|(size, stride)| Some((size.int()?.clone(), stride.clone()))).collect()
    }

    /// Does the same to the shape and to the stride.
    pub fn both(&self, change: impl Fn(&Item) -> Option<Item>) -> Option<Layout> {
        Some(Layout { shape: change(&self.shape)?, stride: change(&self.stride)? })
    }

    pub fn rank(&self) -> usize {
        self.shape.rank()
    }

    pub fn mode(&self, at: usize) -> Option<Layout> {
        self.both(|item| item.modes().get(at).cloned())
    }

    pub fn size(&self) -> Option<Int> {
        self.shape.size()
    }

    /// One more than the largest offset.
    pub fn cosize(&self) -> Option<Int> {
        let reach = |(size, stride): &Leaf| Some(&(size - &ONE) * &stride.int()?.abs_and_sign().0);
        self.leaves()?.iter().try_fold(ONE, |sum, leaf| Some(&sum + &reach(leaf)?))
    }

    pub fn padded(&self, rank: usize, filler: &Layout, at_front: bool) -> Option<Layout> {
        let shape = self.shape.padded(rank, &filler.shape, at_front)?;
        Some(Layout { shape, stride: self.stride.padded(rank, &filler.stride, at_front)? })
    }

    /// The offset of a coordinate, in which `_` counts as 0. The last mode goes on past its size.
    pub fn index(&self, coordinate: &Item) -> Option<Item> {
        match coordinate {
            Item::Keep => Some(ZERO.into()),
            Item::Tuple(parts) if parts.len() == self.rank() => {
                let add = |sum: Item, (at, part)| sum.plus(&self.mode(at)?.index(part)?);
                parts.iter().enumerate().try_fold(ZERO.into(), add)
            }
            Item::Int(whole) => {
                let (leaves, mut before, mut sum) = (self.leaves()?, ONE, Item::Int(ZERO));
                for (at, (size, stride)) in leaves.iter().enumerate() {
                    let rest = whole / &before;
                    sum = sum.plus(&stride.times(&if at + 1 < leaves.len() { &rest % size } else { rest })?)?;
                    before = &before * size;
                }
                Some(sum)
            }
            _ => None,
        }
    }

    /// The coordinate that has this offset, in a layout without gaps.
    pub fn coordinate(&self, offset: &Int) -> Option<Item> {
        self.shape.map_with(&self.stride, &mut |size, stride| {
            Some(if size.int()?.is(1) { ZERO } else { &(offset / stride.int()?) % size.int()? }.into())
        })
    }

    /// The same, with one number for each mode.
    pub fn flat_coordinate(&self, offset: &Int) -> Option<Item> {
        let nested = self.coordinate(offset)?;
        let flat = |(size, part): (&Item, &Item)| Layout::compact(size.clone())?.index(part);
        self.shape.modes().iter().zip(nested.modes()).map(flat).collect::<Option<_>>().map(Item::unwrapped)
    }

    pub fn slice(&self, coordinate: &Item) -> Option<Layout> {
        self.both(|item| item.sliced(coordinate, true))
    }

    /// Changes the modes that a tuple of tilers has one for, and keeps the others.
    pub fn by_mode(&self, tiler: &Item, change: &impl Fn(&Layout, &Item) -> Option<Layout>) -> Option<Layout> {
        let Item::Tuple(tilers) = tiler else { return change(self, tiler) };
        let each = |at| tilers.get(at).map_or_else(|| self.mode(at), |tiler| self.mode(at)?.by_mode(tiler, change));
        (0..self.rank().max(tilers.len())).map(each).collect()
    }

    /// The same function with the fewest modes. With `is_open`, it stays the same past its size too.
    fn merged(&self, is_open: bool) -> Option<Vec<Leaf>> {
        let mut merged: Vec<Leaf> = Vec::new();
        for (at, (size, stride)) in self.leaves()?.into_iter().rev().enumerate() {
            match merged.last_mut() {
                _ if size.is(1) => merged.extend((is_open && at == 0).then_some((Int::Static(2), stride))),
                Some(next) if next.0.known().is_some() && is_same_stride(&stride.times(&size)?, &next.1) => {
                    *next = (&size * &next.0, stride)
                }
                _ => merged.push((size, stride)),
            }
        }
        merged.reverse();
        Some(merged)
    }

    pub fn coalesce(&self) -> Option<Layout> {
        self.merged(false).map(Layout::of_leaves)
    }

    /// Gives a size of 1 to the modes that have a stride of 0 in `strides`.
    pub fn without_repeats(&self, strides: &Item) -> Option<Layout> {
        let shape = strides.map_with(&self.shape, &mut |stride, size| {
            if stride.known() == Some(0) { size.map_leaves(&mut |_| Some(ONE.into())) } else { Some(size.clone()) }
        })?;
        Some(Layout::new(shape, self.stride.clone()))
    }

    pub fn filter(&self) -> Option<Layout> {
        self.without_repeats(&self.stride)?.coalesce()
    }

    /// The layout that applies `inner` first, and then this one. It has the modes of `inner`.
    pub fn after(&self, inner: &Layout) -> Option<Layout> {
        if inner.shape.is_tuple() {
            return (0..inner.rank()).map(|at| self.after(&inner.mode(at)?)).collect();
        }
        let (mut size, mut step) = (inner.shape.int()?.clone(), inner.stride.int()?.clone());
        if step.is(0) {
            return Some(inner.clone());
        }
        let (outer, mut leaves) = (self.merged(true)?, Vec::new());
        let (last, others) = outer.split_last()?;
        for (extent, stride) in others {
            let (distance, sign) = step.abs_and_sign();
            let room = extent.ceil_div(&distance);
            if !room.is(1) && !size.is(1) {
                let taken = room.binary(BinaryOp::Min, &size);
                (&size % &taken).known().is_none_or(|left_over| left_over == 0).then_some(())?;
                size = &size / &taken;
                leaves.push((taken, stride.times(&step)?));
            }
            step = &distance.ceil_div(extent) * &sign;
        }
        if leaves.is_empty() || !size.is(1) {
            leaves.push((size, last.1.times(&step)?));
        }
        Some(Layout::of_leaves(leaves))
    }

    /// As [`Layout::after`], mode by mode for a tuple. Modes beyond the tuple's are dropped.
    pub fn compose(&self, tiler: &Item) -> Option<Layout> {
        match tiler {
            Item::Tuple(tilers) => tilers.iter().enumerate().map(|(at, tiler)| self.mode(at)?.compose(tiler)).collect(),
            Item::Keep => Some(self.clone()),
            Item::Int(size) => self.after(&Layout::new(size.clone(), ONE)),
            _ => self.after(tiler.layout()?),
        }
    }

    /// The offsets at which copies of this layout must start to cover a shape.
    pub fn complement(&self, whole: &Item) -> Option<Layout> {
        let mut own = self.without_repeats(&self.stride)?.merged(false)?;
        (own.len() < 2 || own.iter().all(|(_, stride)| stride.known().is_some())).then_some(())?;
        own.sort_by_key(|(_, stride)| stride.known());
        let (mut gaps, mut covered) = (Vec::new(), ONE);
        for (size, stride) in &own {
            let gap = stride.int()? / &covered;
            (!gap.is(0)).then_some(())?;
            gaps.push((gap, std::mem::replace(&mut covered, stride.int()? * size).into()));
        }
        let mut rest: Vec<Int> = Vec::new();
        for size in whole.ceil_div(&covered.clone().into())?.leaves() {
            let size = size.int()?;
            match rest.last_mut() {
                Some(last) if last.known().is_some() == size.known().is_some() => *last = &*last * size,
                _ => rest.push(size.clone()),
            }
        }
        for size in rest {
            let next = &covered * &size;
            gaps.push((size, std::mem::replace(&mut covered, next).into()));
        }
        Layout::of_leaves(gaps).coalesce()
    }

    /// The leaves by rising stride, each with its step among the coordinates. A dynamic stride comes first.
    fn by_stride(&self) -> Option<Vec<(Int, Option<i64>, Int)>> {
        let (mut leaves, mut step) = (Vec::new(), ONE);
        for (size, stride) in self.merged(false)? {
            let next = &step * &size;
            leaves.push((size, stride.known(), std::mem::replace(&mut step, next)));
        }
        leaves.sort_by_key(|leaf| leaf.1);
        Some(leaves)
    }

    /// Maps the offsets 0, 1, 2 and on to their coordinates, as far as they have no gap.
    pub fn right_inverse(&self) -> Option<Layout> {
        let (mut leaves, mut covered) = (Vec::new(), ONE);
        for (size, stride, step) in self.by_stride()? {
            if stride.is_some_and(|stride| covered.is(stride)) {
                covered = &covered * &size;
                leaves.push((size, step.into()));
            }
        }
        Layout::of_leaves(leaves).coalesce()
    }

    /// Maps each offset that this layout reaches back to its coordinate.
    pub fn left_inverse(&self) -> Option<Layout> {
        let (mut leaves, mut covered, mut last) = (Vec::new(), ONE, (ONE, Item::Int(ZERO)));
        for (size, stride, step) in self.by_stride()?.into_iter().filter(|leaf| leaf.1 != Some(0)) {
            let extent = &Int::Static(stride?) / &covered;
            covered = &covered * &extent;
            leaves.push((extent, std::mem::replace(&mut last, (size, step.into())).1));
        }
        leaves.push(last);
        Layout::of_leaves(leaves).coalesce()
    }

    /// Splits it into tiles.
    pub fn divide(&self, tiler: &Item, arrangement: Arrangement) -> Option<Layout> {
        self.tiled_by(tiler, arrangement, |whole, tile| {
            let rest = tile.complement(&whole.coalesce()?.shape)?;
            whole.after(&Layout::from_iter([tile, rest]))
        })
    }

    /// Repeats it, in the pattern of the tiler.
    pub fn product(&self, tiler: &Item, arrangement: Arrangement) -> Option<Layout> {
        self.tiled_by(tiler, arrangement, |block, pattern| {
            let starts = block.complement(&(&block.size()? * &pattern.cosize()?).into())?;
            Some(Layout::from_iter([block.clone(), starts.after(&pattern)?]))
        })
    }

    fn tiled_by(
        &self,
        tiler: &Item,
        arrangement: Arrangement,
        split: impl Fn(&Layout, Layout) -> Option<Layout>,
    ) -> Option<Layout> {
        let logical = self.by_mode(tiler, &|mode, tiler| match tiler {
            Item::Keep => Some(mode.clone()),
            Item::Int(_) => split(mode, Layout::compact(tiler.clone())?),
            _ => split(mode, tiler.layout()?.clone()),
        })?;
        if arrangement == Arrangement::Logical {
            return Some(logical);
        }
        let zipped = logical.both(|item| item.unzipped(tiler))?;
        let spread =
            |at: usize, spreads| Item::Keep.repeated(if spreads { zipped.shape.modes()[at].rank() } else { 1 });
        zipped.slice(&Item::pair(
            spread(0, arrangement == Arrangement::Flat),
            spread(1, arrangement != Arrangement::Zipped),
        ))
    }

    /// A product in which each mode holds the block and its repeats: the block first, or if `is_raked` last.
    pub fn product_by_mode(&self, pattern: &Layout, is_raked: bool) -> Option<Layout> {
        let pad = |layout: &Layout| layout.padded(self.rank().max(pattern.rank()), &Layout::unit(), false);
        let product = pad(self)?.product(&pad(pattern)?.into(), Arrangement::Logical)?;
        let order = if is_raked { [1, 0] } else { [0, 1] };
        product.both(|item| order.iter().map(|&at| item.modes()[at].clone()).collect::<Item>().zipped())
    }

    pub fn tile_to_shape(&self, shape: &Item, order: &Item) -> Option<Layout> {
        let block = self.padded(shape.rank(), &Layout::unit(), false)?;
        block.product_by_mode(&Layout::ordered(shape.sizes()?.ceil_div(&block.shape.sizes()?)?, order)?, false)
    }

    /// A layout without gaps that has this one's shape, order and repeats.
    pub fn like(&self) -> Option<Layout> {
        let stride = self.without_repeats(&self.stride)?.shape.compact_in_order(&self.stride)?;
        Some(Layout::new(self.shape.clone(), stride))
    }

    /// As [`Layout::like`], but the first mode, which one instruction takes, lies first.
    pub fn fragment_like(&self) -> Option<Layout> {
        if self.rank() < 2 || !self.shape.is_static() {
            return Layout::compact(self.shape.clone());
        }
        let (first, rest) = (self.mode(0)?, self.both(|item| item.spliced(0, 1, &[]))?);
        let stride = Layout::compact(first.without_repeats(&first.stride)?.shape)?.stride;
        Layout::new(first.shape, stride).product(&Layout::ordered(rest.shape, &rest.stride)?.into(), Arrangement::Tiled)
    }

    fn map_leaves(&self, change: &impl Fn(&Int, &Int) -> Layout) -> Option<Layout> {
        match &self.shape {
            Item::Tuple(modes) => (0..modes.len()).map(|at| self.mode(at)?.map_leaves(change)).collect(),
            size => Some(change(size.int()?, self.stride.int()?)),
        }
    }

    /// The layout of elements that are `factor` times as wide.
    pub fn upcast(&self, factor: &Int) -> Option<Layout> {
        self.map_leaves(&|size, stride| match (stride.known(), stride.abs_and_sign()) {
            (None | Some(0), _) => Layout::new(size.clone(), stride / factor),
            (_, (distance, sign)) => {
                Layout::new(size.ceil_div(&factor.ceil_div(&distance)), &sign * &distance.ceil_div(factor))
            }
        })
    }

    /// The layout of elements of which `factor` make one of these.
    pub fn downcast(&self, factor: &Int) -> Option<Layout> {
        self.map_leaves(&|size, stride| match stride.known() {
            Some(1 | -1) => Layout::new(size * factor, stride.clone()),
            _ => Layout::new(size.clone(), stride * factor),
        })
    }

    /// How many elements the types show to be adjacent in both layouts.
    pub fn common_vector(&self, other: &Layout) -> Option<i64> {
        let common = self.after(&other.right_inverse()?)?.merged(false)?;
        Some(common.first().filter(|(_, stride)| stride.known() == Some(1)).and_then(|run| run.0.known()).unwrap_or(1))
    }

    /// Of a layout that gives coordinates, the leading elements that make a box: each of their modes steps an axis by one.
    pub fn box_size(&self) -> Option<Int> {
        let steps_by_one = |leaf: &&Leaf| matches!(&leaf.1, Item::Int(step) | Item::Basis(step, _) if step.is(1));
        Some(self.merged(false)?.iter().take_while(steps_by_one).fold(ONE, |size, leaf| &size * &leaf.0))
    }

    /// The most elements that divide the length and the start of each run. What is dynamic is assumed to allow any.
    pub fn alignment(&self) -> Option<i64> {
        let fixed = |(size, stride): Leaf| {
            (Int::Static(size.known().unwrap_or(1)), Int::Static(stride.known().unwrap_or(0)).into())
        };
        let known = Layout::of_leaves(self.merged(false)?.into_iter().map(fixed).collect());
        let runs = known.divide(&known.right_inverse()?.into(), Arrangement::Logical)?;
        let starts = runs.mode(1)?.stride;
        starts.leaves().iter().try_fold(runs.mode(0)?.size()?.known()?, |all, start| Some(gcd(all, start.known()?)))
    }
}

fn is_same_stride(left: &Item, right: &Item) -> bool {
    match (left, right) {
        (Item::Basis(Int::Static(left), path), Item::Basis(Int::Static(right), other)) => {
            (left, path) == (right, other)
        }
        _ => left.known().is_some() && left.known() == right.known(),
    }
}
