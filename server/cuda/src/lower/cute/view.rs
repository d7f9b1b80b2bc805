//! Layouts with a swizzle after them, and tensors, which are layouts over data.

use warplens_ir::{self as ir, BinaryOp};

use super::int::{Int, ONE, ZERO, gcd};
use super::item::Item;
use super::layout::{Arrangement, Layout};
use crate::sema::ty::Ty;
use crate::sema::value::Value;

/// XORs `bits` bits of an offset into those `shift` places lower. The lowest `base` bits play no part.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Swizzle {
    pub bits: i64,
    pub base: i64,
    pub shift: i64,
}

impl Swizzle {
    pub fn new(bits: i64, base: i64, shift: i64) -> Option<Swizzle> {
        let fits = [bits, base, shift.checked_abs()?].iter().all(|part| (0..20).contains(part));
        fits.then_some(Swizzle { bits, base, shift })
    }

    pub fn apply(self, offset: &Int) -> Int {
        let mask = Int::Static(((1 << self.bits) - 1) << (self.base + self.shift.max(0)));
        let direction = if self.shift < 0 { BinaryOp::Shl } else { BinaryOp::Shr };
        let moved = offset.binary(BinaryOp::BitAnd, &mask).binary(direction, &Int::Static(self.shift.abs()));
        if self.bits == 0 { offset.clone() } else { offset.binary(BinaryOp::BitXor, &moved) }
    }

    /// The swizzle of elements that are `2^log` times as wide.
    fn widened(self, log: i64) -> Option<Swizzle> {
        Swizzle::new((self.bits + (self.base - log).min(0)).max(0), (self.base - log).max(0), self.shift)
    }
}

/// A type that has a size.
#[derive(Clone)]
pub struct Element {
    pub ty: Ty,
    pub bytes: i64,
}

#[derive(Clone)]
pub struct Pointer {
    pub address: ir::Expr,
    pub element: Element,
    /// The memory that its type names, as the prelude numbers them. A plain pointer names none.
    pub space: Option<i64>,
}

impl Pointer {
    pub fn moved(&self, by: &Int) -> Pointer {
        let (pointer, index) = (Box::new(self.address.clone()), Box::new(by.expr()));
        let kind = ir::ExprKind::Offset { pointer, index, stride: self.element.bytes };
        let address =
            if by.is(0) { self.address.clone() } else { ir::Expr::new(kind, ir::Type::Pointer, Default::default()) };
        Pointer { address, element: self.element.clone(), space: self.space }
    }
}

#[derive(Clone)]
pub enum Data {
    Memory(Pointer),
    /// An array that a new tensor holds itself.
    New(Element),
    /// Each element is its own coordinate, counted from this one.
    Coordinates(Box<Item>),
    /// Each element is what a function gives for the element of other data.
    Mapped(Value, Box<Data>),
}

impl Data {
    pub fn moved(&self, by: &Item) -> Option<Data> {
        match self {
            Data::Memory(pointer) => Some(Data::Memory(pointer.moved(by.int()?))),
            Data::Coordinates(origin) => Some(Data::Coordinates(origin.plus(by)?.into())),
            Data::Mapped(function, source) => Some(Data::Mapped(function.clone(), source.moved(by)?.into())),
            Data::New(_) => None,
        }
    }

    fn first(self) -> Option<Item> {
        match self {
            Data::Memory(pointer) => Some(Item::Element(pointer)),
            Data::Coordinates(coordinate) => Some(*coordinate),
            Data::Mapped(function, source) => Some(Item::Call(function, source.first()?.into())),
            Data::New(_) => None,
        }
    }
}

/// The element at a coordinate is `data[swizzle(offset + layout(coordinate))]`.
#[derive(Clone)]
pub struct View {
    pub layout: Layout,
    /// With the offset that slicing has fixed so far.
    pub swizzle: Option<(Swizzle, Int)>,
    pub data: Option<Data>,
}

impl From<Layout> for View {
    fn from(layout: Layout) -> View {
        View { layout, swizzle: None, data: None }
    }
}

impl View {
    /// The same data and swizzle under another layout.
    pub fn with(&self, layout: Layout) -> View {
        View { layout, swizzle: self.swizzle.clone(), data: self.data.clone() }
    }

    pub fn pointer(&self) -> Option<&Pointer> {
        if let Some(Data::Memory(pointer)) = &self.data { Some(pointer) } else { None }
    }

    pub fn is_static(&self) -> bool {
        let has_static_offset = self.swizzle.as_ref().is_none_or(|(_, offset)| offset.known().is_some());
        self.layout.shape.is_static() && self.layout.stride.is_static() && has_static_offset
    }

    /// Starts it at a coordinate.
    pub fn moved(&self, coordinate: &Item) -> Option<View> {
        let (by, mut moved) = (self.layout.index(coordinate)?, self.clone());
        match (&mut moved.swizzle, &mut moved.data) {
            (Some((_, offset)), _) => *offset = &*offset + by.int()?,
            (None, Some(data)) => *data = data.moved(&by)?,
            (None, None) => {}
        }
        Some(moved)
    }

    pub fn slice(&self, coordinate: &Item) -> Option<View> {
        let sliced = View { layout: self.layout.slice(coordinate)?, ..self.moved(coordinate)? };
        // CuTe moves a part of the offset into the data, and a layout by itself loses that part.
        (self.data.is_some() || sliced.swizzle.as_ref().is_none_or(|(_, offset)| offset.is(0))).then_some(sliced)
    }

    /// The call operator: an offset, an element or a slice.
    pub fn at(&self, coordinate: &Item) -> Option<Item> {
        if coordinate.has_keep() {
            return self.slice(coordinate).map(Item::from);
        }
        let mut offset = self.layout.index(coordinate)?;
        if let Some((swizzle, start)) = &self.swizzle {
            offset = swizzle.apply(&(start + offset.int()?)).into();
        }
        let Some(data) = &self.data else { return Some(offset) };
        data.moved(&offset)?.first()
    }

    /// Divides it into tiles. With `picks_tile` the coordinate chooses one tile, and otherwise one element of each.
    pub fn partition(&self, tiler: &Item, coordinate: &Item, picks_tile: bool) -> Option<View> {
        let tiled = self.with(self.layout.divide(tiler, Arrangement::Zipped)?);
        let rank = |of_rest: bool| tiled.layout.shape.modes()[usize::from(of_rest)].rank();
        let kept = Item::Keep.repeated(rank(!picks_tile));
        let picked = if coordinate.is_tuple() {
            coordinate.padded(rank(picks_tile), &Item::Keep, false)?
        } else {
            coordinate.clone()
        };
        tiled.slice(&if picks_tile { Item::pair(kept, picked) } else { Item::pair(picked, kept) })
    }

    /// The same bytes as elements of another width.
    pub fn rescaled(&self, old_width: i64, new_width: i64) -> Option<View> {
        let common = Some(gcd(old_width, new_width)).filter(|_| old_width > 0 && new_width > 0)?;
        let (up, down) = (Int::Static(new_width / common), Int::Static(old_width / common));
        // A mode that runs backwards would move the start.
        let is_forward = self.layout.stride.leaves().iter().all(|stride| stride.known().is_none_or(|step| step >= 0));
        let mut rescaled = is_forward.then_some(self.with(self.layout.upcast(&up)?.downcast(&down)?))?;
        if let Some((swizzle, offset)) = &mut rescaled.swizzle {
            let log = |factor: &Int| {
                factor.known().filter(|factor| factor.count_ones() == 1).map(|factor| i64::from(factor.ilog2()))
            };
            (*swizzle, *offset) = (swizzle.widened(log(&up)? - log(&down)?)?, &(&*offset / &up) * &down);
        }
        Some(rescaled)
    }

    pub fn recast(&self, mut element: Element) -> Option<View> {
        let old = self.pointer()?;
        let rescaled = self.rescaled(old.element.bytes, element.bytes)?;
        element.ty = element.ty.qualified(old.element.ty.constant, old.element.ty.volatile);
        Some(View { data: Some(Data::Memory(Pointer { element, ..old.clone() })), ..rescaled })
    }

    /// How many adjacent elements a swizzle leaves together.
    fn unswizzled_run(&self) -> Option<i64> {
        self.swizzle.as_ref().map(|(swizzle, _)| 1 << swizzle.base)
    }

    pub fn common_vector(&self, other: &View) -> Option<i64> {
        let swizzle = |view: &View| view.swizzle.as_ref().map(|(swizzle, _)| *swizzle);
        let runs =
            [self, other].into_iter().filter(|_| swizzle(self) != swizzle(other)).filter_map(View::unswizzled_run);
        Some(runs.fold(self.layout.common_vector(&other.layout)?, i64::min))
    }

    /// The most elements that divide the length and the start of each run, after the swizzle.
    pub fn alignment(&self) -> Option<i64> {
        Some(gcd(self.layout.alignment()?, self.unswizzled_run().unwrap_or(0)))
    }

    /// How many elements a copy moves at once, if both pointers are taken to be aligned to `aligned_bytes`.
    pub fn copied_at_once(&self, target: &View, aligned_bytes: i64) -> Option<Int> {
        let element = match (self.pointer(), target.pointer()) {
            (Some(from), Some(to)) if from.element.ty.kind == to.element.ty.kind => from.element.bytes,
            _ => return Some(ONE),
        };
        if aligned_bytes <= element {
            return Some(ONE);
        }
        let count = gcd(self.common_vector(target)?, gcd(self.alignment()?, target.alignment()?));
        let bytes = gcd(count.checked_mul(element)?, aligned_bytes);
        Some(Int::Static(if bytes % element == 0 { bytes / element } else { 1 }))
    }

    /// A tensor whose elements are their own coordinates.
    pub fn of_coordinates(shape: Item) -> Option<View> {
        let origin = shape.map_leaves(&mut |_| Some(ZERO.into()))?;
        let layout = Layout { stride: shape.unit_vectors(&[]), shape };
        Some(View { layout, swizzle: None, data: Some(Data::Coordinates(origin.into())) })
    }
}
