//! What each function gives that the prelude declares in `cute` without a body. A method's object comes first.

use warplens_ir::BinaryOp;

use super::int::{Int, ONE, ZERO};
use super::item::Item;
use super::layout::{Arrangement, Layout};
use super::tiled::{Operand, TiledCopy};
use super::view::{Data, Element, View};
use crate::limits;

pub struct Call<'a> {
    pub name: &'a str,
    /// The numbers among the template arguments that were written.
    pub numbers: &'a [i64],
    /// The types among them.
    pub types: &'a [Element],
    pub arguments: &'a [Item],
}

impl Call<'_> {
    pub fn result(&self) -> Option<Item> {
        self.construction()
            .or_else(|| self.query())
            .or_else(|| self.on_modes())
            .or_else(|| self.on_tuples())
            .or_else(|| self.on_view())
            .or_else(|| self.tiled_copy())
            .or_else(|| self.tiled_product())
    }

    fn position(&self, at: usize) -> Option<usize> {
        usize::try_from(*self.numbers.get(at)?).ok().filter(|&position| position <= limits::PACK_LENGTH)
    }

    /// `<B, E>`, where an end of -1 is the rank.
    fn range(&self, rank: usize) -> Option<(usize, usize)> {
        let (start, end) = (self.position(0)?, if self.numbers.get(1) == Some(&-1) { rank } else { self.position(1)? });
        (start <= end && end <= rank).then_some((start, end))
    }

    fn construction(&self) -> Option<Item> {
        let holding = |layout: Layout, like: Option<&View>| match (self.types.first(), like.and_then(View::pointer)) {
            (None, None) => Item::from(layout),
            (written, old) => {
                let element = written.or(old.map(|old| &old.element));
                let data = element.map(|old| Data::New(Element { ty: old.ty.unqualified(), ..*old }));
                View { layout, swizzle: None, data }.into()
            }
        };
        Some(match (self.name, self.arguments) {
            ("make_tuple" | "make_shape" | "make_stride" | "make_step" | "make_coord" | "make_tile", parts) => {
                Item::Tuple(parts.to_vec())
            }
            ("make_layout", parts) => make_layout(parts)?.into(),
            ("make_ordered_layout", [shape, order]) => Layout::ordered(shape.clone(), order)?.into(),
            ("make_identity_layout", [shape]) => View::of_coordinates(shape.clone())?.layout.into(),
            ("make_identity_tensor", [shape]) => View::of_coordinates(shape.clone())?.into(),
            ("make_tensor", [Item::Iterator(data), rest @ ..]) => over(data.clone(), rest)?.into(),
            ("make_tensor", rest) => over(Data::New(self.types.first()?.clone()), rest)?.into(),
            ("make_layout_like", [Item::View(view)]) => view.layout.like()?.into(),
            ("make_tensor_like", [Item::View(view)]) => holding(view.layout.like()?, Some(view)),
            ("make_fragment_like", [Item::View(view)]) => holding(view.layout.fragment_like()?, Some(view)),
            ("make_fragment_like", [shape]) => holding(Layout::compact(shape.clone())?, None),
            ("composition", [Item::Swizzle(swizzle), inner]) if swizzle.bits == 0 => inner.layout()?.clone().into(),
            ("composition", [Item::Swizzle(swizzle), offset @ .., inner]) => {
                let offset = offset.first().map_or(Some(&ZERO), Item::int)?.clone();
                View { swizzle: Some((*swizzle, offset)), ..inner.layout()?.clone().into() }.into()
            }
            ("operator()" | "apply", [Item::Swizzle(swizzle), Item::Int(offset)]) => swizzle.apply(offset).into(),
            _ => return None,
        })
    }

    /// What is asked of the mode that the template arguments lead to.
    fn query(&self) -> Option<Item> {
        let [whole] = self.arguments else { return None };
        let mode = || {
            (0..self.numbers.len()).try_fold(whole.clone(), |item, at| match &item {
                Item::View(view) => Some(view.with(view.layout.mode(self.position(at)?)?).into()),
                _ => item.modes().get(self.position(at)?).cloned(),
            })
        };
        let modes = || mode().map(|mode| mode.view().map_or(mode.clone(), |view| view.layout.shape.clone()));
        let is_known = !matches!(whole, Item::Other(_));
        Some(match Some(self.name).filter(|_| is_known)? {
            "get" | "tensor" => mode()?,
            "size" | "product" => mode()?.size()?.into(),
            "shape" => mode()?.shape()?,
            "rank" => Int::Static(modes()?.rank() as i64).into(),
            "depth" => Int::Static(modes()?.depth() as i64).into(),
            "stride" => mode()?.view().filter(|view| view.swizzle.is_none())?.layout.stride.clone(),
            "cosize" => mode()?.view()?.layout.cosize()?.into(),
            "layout" => View { data: None, ..mode()?.view()?.clone() }.into(),
            "layout_b" | "get_nonswizzle_portion" => mode()?.view()?.layout.clone().into(),
            _ => return None,
        })
    }

    /// The functions that rearrange modes: those of a tuple, or of a layout's shape and stride alike.
    fn on_modes(&self) -> Option<Item> {
        let (first, rest) = self.arguments.split_first()?;
        let Item::View(view) = first else { return self.rearranged(first, rest.first()) };
        let filler = rest.first().map_or(Some(Layout::unit()), |filler| filler.layout().cloned())?;
        let shape = self.rearranged(&view.layout.shape, Some(&filler.shape))?;
        Some(view.with(Layout { shape, stride: self.rearranged(&view.layout.stride, Some(&filler.stride))? }).into())
    }

    fn rearranged(&self, item: &Item, other: Option<&Item>) -> Option<Item> {
        let (modes, other) = (item.modes(), other.map(std::slice::from_ref));
        match Some(self.name).filter(|_| !matches!(item, Item::Other(_)))? {
            "select" => (0..self.numbers.len()).map(|at| modes.get(self.position(at)?).cloned()).collect(),
            "take" => self.range(modes.len()).map(|(start, end)| Item::Tuple(modes[start..end].to_vec())),
            "group" | "group_modes" => match self.range(modes.len())? {
                (start, end) if start == end => Some(item.clone()),
                (start, end) => item.spliced(start, end, &[Item::Tuple(modes[start..end].to_vec())]),
            },
            "flatten" if item.is_tuple() => Some(item.leaves().into_iter().cloned().collect()),
            "flatten" => Some(item.clone()),
            "append" | "prepend" => {
                let rank = if self.numbers.is_empty() { modes.len() + 1 } else { self.position(0)? };
                item.padded(rank, other?.first()?, self.name == "prepend")
            }
            "replace" if !item.is_tuple() => other?.first().cloned(),
            "replace" => item.spliced(self.position(0)?, self.position(0)? + 1, other?),
            "insert" => item.spliced(self.position(0)?, self.position(0)?, other?),
            "remove" => item.spliced(self.position(0)?, self.position(0)? + 1, &[]),
            "reverse" if item.is_tuple() => Some(modes.iter().rev().cloned().collect()),
            "zip" if self.arguments.len() == 1 => item.zipped(),
            _ => None,
        }
    }

    fn on_tuples(&self) -> Option<Item> {
        Some(match (self.name, self.arguments) {
            ("repeat", [item]) => item.repeated(self.position(0)?),
            ("repeat_like", [profile, item]) => profile.map_leaves(&mut |_| Some(item.clone()))?,
            ("__is_static", [item]) => Int::Static(item.view().map_or(item.is_static(), View::is_static).into()).into(),
            ("wrap", [item]) => Item::Tuple(item.modes().to_vec()),
            ("tuple_cat", tuples) if tuples.iter().all(Item::is_tuple) => {
                tuples.iter().flat_map(Item::modes).cloned().collect()
            }
            ("zip", tuples @ [Item::Tuple(_), _, ..]) => Item::Tuple(tuples.to_vec()).zipped()?,
            ("front", [item @ (Item::Tuple(_) | Item::Int(_))]) => Item::clone(item.leaves().first()?),
            ("back", [item @ (Item::Tuple(_) | Item::Int(_))]) => Item::clone(item.leaves().last()?),
            ("product_each", [shape]) => shape.sizes()?,
            ("product_like", [shape, profile]) => profile.map_with(shape, &mut |_, mode| mode.size().map(Item::Int))?,
            ("ceil_div" | "shape_div", [whole, divisor]) => whole.ceil_div(divisor)?,
            ("round_up", [whole, unit]) => {
                whole.ceil_div(unit)?.map_with(unit, &mut |count, unit| count.times(unit.int()?))?
            }
            ("elem_less", [left @ Item::Tuple(modes), Item::Tuple(bounds)]) if modes.len() < bounds.len() => {
                left.all(BinaryOp::Less, &Item::Tuple(bounds[..modes.len()].to_vec()))?.into()
            }
            ("elem_less", [left, right]) => left.all(BinaryOp::Less, right)?.into(),
            ("operator+", [left, right]) => left.plus(right)?,
            ("operator==", [left, right]) => left.all(BinaryOp::Equal, right)?.into(),
            ("compact_col_major", [shape]) => shape.compact(false, &mut ONE.clone())?,
            ("compact_row_major", [shape]) => shape.compact(true, &mut ONE.clone())?,
            ("compact_order", [shape, order]) => shape.compact_in_order(order)?,
            ("crd2idx", [coordinate, Item::View(view)]) if view.data.is_none() => view.at(coordinate)?,
            ("crd2idx", [coordinate, layout @ ..]) => make_layout(layout)?.index(coordinate)?,
            ("idx2crd", [index @ Item::Int(_), shape]) => View::of_coordinates(shape.clone())?.at(index)?,
            ("idx2crd", [Item::Int(index), layout @ ..]) => make_layout(layout)?.coordinate(index)?,
            ("slice", [coordinate, Item::View(view)]) => view.slice(coordinate)?.into(),
            ("dice", [coordinate, Item::View(view)]) => {
                view.with(view.layout.both(|item| item.sliced(coordinate, false))?).into()
            }
            ("slice" | "dice", [coordinate, item]) => item.sliced(coordinate, self.name == "slice")?,
            ("domain_offset", [coordinate, Item::View(view)]) if view.data.is_some() => view.moved(coordinate)?.into(),
            _ => return None,
        })
    }

    fn on_view(&self) -> Option<Item> {
        let (Item::View(view), rest) = self.arguments.split_first()? else { return None };
        let (layout, together) = (&view.layout, || Item::unwrapped(rest.to_vec()));
        let plain = || view.swizzle.is_none().then_some(layout);
        let factor = || self.numbers.first().copied();
        let changed = match (self.name, rest) {
            ("operator()" | "operator[]", _) => return view.at(&together()),
            ("get_hier_coord", [Item::Int(offset)]) => return plain()?.coordinate(offset),
            ("get_flat_coord", [Item::Int(offset)]) => return plain()?.flat_coordinate(offset),
            ("get_1d_coord", [Item::Int(offset)]) => {
                return Layout::compact(layout.shape.clone())?.index(&plain()?.coordinate(offset)?);
            }
            ("max_common_vector", [Item::View(other)]) => return Some(Int::Static(view.common_vector(other)?).into()),
            ("__box_size", []) => return plain()?.box_size().map(Item::Int),
            ("max_alignment", []) => return Some(Int::Static(view.alignment()?).into()),
            ("__copied_at_once", [Item::View(target)]) => return view.copied_at_once(target, factor()?).map(Item::Int),
            ("local_tile" | "inner_partition", [tiler, tile]) => view.partition(tiler, tile, true)?,
            ("local_tile", [tiler, tile, modes]) => {
                view.partition(&tiler.sliced(modes, false)?, &tile.sliced(modes, false)?, true)?
            }
            ("outer_partition", [tiler, element]) => view.partition(tiler, element, false)?,
            ("local_partition", [threads, Item::Int(thread), modes @ ..]) => {
                let used = |item: &Item| modes.first().map_or(Some(item.clone()), |modes| item.sliced(modes, false));
                let threads = threads.layout()?.both(used)?;
                view.partition(&threads.shape.sizes()?, &threads.flat_coordinate(thread)?, false)?
            }
            ("recast", []) => view.recast(self.types.first()?.clone())?,
            ("recast_layout", []) => view.rescaled(self.types.first()?.bytes, self.types.get(1)?.bytes)?,
            ("upcast", []) => view.rescaled(1, factor()?)?,
            ("downcast", []) => view.rescaled(factor()?, 1)?,
            ("right_inverse", []) => plain()?.right_inverse()?.into(),
            ("left_inverse", []) => plain()?.left_inverse()?.into(),
            ("complement", []) => plain()?.complement(&layout.filter()?.cosize()?.into())?.into(),
            ("complement", [whole]) => plain()?.complement(&whole.shape()?)?.into(),
            _ => view.with(self.on_layout(layout, rest)?),
        };
        Some(changed.into())
    }

    /// The functions that change a layout, and leave its swizzle and its data as they are.
    fn on_layout(&self, layout: &Layout, rest: &[Item]) -> Option<Layout> {
        let together = || Item::unwrapped(rest.to_vec());
        let profile = || rest.first().cloned().unwrap_or(Item::Keep);
        match (self.name, rest) {
            ("composition", [_]) | ("compose", _) => layout.compose(&together()),
            ("with_shape", _) => layout.after(&Layout::compact(together())?),
            ("coalesce", _) => layout.by_mode(&profile(), &|mode, _| mode.coalesce()),
            ("filter", _) => layout.by_mode(&profile(), &|mode, _| mode.filter()),
            ("filter_zeros", _) => layout.without_repeats(rest.first().unwrap_or(&layout.stride)),
            ("__without_repeats_of", [Item::View(other)]) => {
                let fewer = layout.without_repeats(&other.layout.stride);
                let wanted = other.layout.filter()?.size()?.known();
                fewer.filter(|fewer| fewer.size().and_then(|size| size.known()) == wanted).or(Some(layout.clone()))
            }
            ("tile", _) => layout.divide(&together(), Arrangement::Tiled),
            ("blocked_product", [pattern]) => layout.product_by_mode(pattern.layout()?, false),
            ("raked_product", [pattern]) => layout.product_by_mode(pattern.layout()?, true),
            ("tile_to_shape", [shape]) => layout.tile_to_shape(shape, &Item::Order { from_right: false }),
            ("tile_to_shape", [shape, order]) => layout.tile_to_shape(shape, order),
            (name, [tiler]) if let Some(how) = name.strip_suffix("_divide") => layout.divide(tiler, arrangement(how)?),
            (name, [tiler]) if let Some(how) = name.strip_suffix("_product") => {
                layout.product(tiler, arrangement(how)?)
            }
            _ => None,
        }
    }

    /// The first argument is `(thread-value layout, tiler, the atom's thread-value layout)`.
    fn tiled_copy(&self) -> Option<Item> {
        let (parts, rest) = self.arguments.split_first()?;
        let [thread_values, tiler, atom] = parts.modes() else { return None };
        let copy = TiledCopy { thread_values: thread_values.layout()?, tiler, atom: atom.layout()? };
        Some(match (self.name, rest) {
            ("__copy_partition", [side, tensor, thread]) => {
                copy.partition(tensor.view()?, side.layout()?, thread)?.into()
            }
            ("__copy_retile", [fragment]) => copy.retile(fragment.view()?)?.into(),
            ("__copy_thread_values", [side]) => {
                let by_thread = copy.by_thread(&Layout::compact(tiler.shape()?)?, side.layout()?)?;
                by_thread.both(|item| item.spliced(2, 3, &[]))?.into()
            }
            _ => return None,
        })
    }

    /// The first argument is `(the atom's thread-value layout, its shape, the threads, the tile)`, and the template
    /// arguments are the operand's axes.
    fn tiled_product(&self) -> Option<Item> {
        let (parts, rest) = self.arguments.split_first()?;
        let [atom, atom_shape, threads, tile] = parts.modes() else { return None };
        let axes = [self.position(0)?, self.position(1)?];
        let operand = Operand { axes, atom: atom.layout()?, atom_shape, threads: threads.layout()?, tile };
        match (self.name, rest) {
            ("__mma_partition", [tensor, thread]) => operand.partition(tensor.view()?, thread.int()?).map(Item::from),
            ("__mma_thread_values", []) => operand.thread_values().map(Item::from),
            _ => None,
        }
    }
}

fn arrangement(name: &str) -> Option<Arrangement> {
    match name {
        "logical" => Some(Arrangement::Logical),
        "zipped" => Some(Arrangement::Zipped),
        "tiled" => Some(Arrangement::Tiled),
        "flat" => Some(Arrangement::Flat),
        _ => None,
    }
}

/// From layouts, which become its modes, or from a shape with its strides or their order.
fn make_layout(parts: &[Item]) -> Option<Layout> {
    match parts {
        [Item::View(_), ..] => parts.iter().map(|mode| mode.layout().cloned()).collect(),
        [shape] => Layout::compact(shape.clone()),
        [shape, order @ Item::Order { .. }] => Layout::ordered(shape.clone(), order),
        [shape, stride] => {
            let is_stride = |leaf: &Item| matches!(leaf, Item::Int(_) | Item::Basis(..));
            let stride = shape
                .map_with(stride, &mut |size, step| size.int().filter(|_| is_stride(step)).map(|_| step.clone()))?;
            Some(Layout::new(shape.clone(), stride))
        }
        _ => None,
    }
}

/// A tensor, with a layout or with what [`make_layout`] takes.
fn over(data: Data, layout: &[Item]) -> Option<View> {
    let view = if let [Item::View(view)] = layout { View::clone(view) } else { make_layout(layout)?.into() };
    Some(View { data: Some(data), ..view })
}
