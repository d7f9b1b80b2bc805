//! The values inside a variable, by byte offset.

use std::rc::Rc;

use crate::sym::Sym;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cell {
    pub offset: i64,
    pub size: i64,
    pub value: Sym,
}

impl Cell {
    pub fn end(&self) -> i64 {
        self.offset + self.size
    }
}

/// Sorted, and not overlapping. A scalar, which is most of them, needs no allocation.
#[derive(Clone, Debug, Default)]
pub(super) enum Cells {
    #[default]
    Empty,
    One(Cell),
    Many(Rc<[Cell]>),
}

impl From<Vec<Cell>> for Cells {
    fn from(cells: Vec<Cell>) -> Cells {
        match cells[..] {
            [] => Cells::Empty,
            [only] => Cells::One(only),
            _ => Cells::Many(cells.into()),
        }
    }
}

impl std::ops::Deref for Cells {
    type Target = [Cell];

    fn deref(&self) -> &[Cell] {
        match self {
            Cells::Empty => &[],
            Cells::One(only) => std::slice::from_ref(only),
            Cells::Many(cells) => cells,
        }
    }
}
