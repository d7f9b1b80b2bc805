//! A launch that the user describes, as for `warplens predict`.

use std::sync::Arc;

use warplens_ir::{Kernel, Name};
use warplens_warp::{Argument, LaunchShape, Number, Size};

#[derive(Clone, Debug, Default)]
pub struct DescribedLaunch {
    pub block: Option<[u32; 3]>,
    pub grid: Option<[u32; 3]>,
    pub dynamic_shared: Option<u32>,
    pub arguments: Vec<(Name, Number)>,
    /// Only the kernel's first explicit instantiation is wanted, whatever the code launches.
    pub(crate) is_first_instance: bool,
}

impl DescribedLaunch {
    /// Whether nothing is needed of the code's own launches but their instantiations.
    pub(crate) fn is_whole(&self) -> bool {
        self.block.is_some() && self.grid.is_some()
    }

    /// The shape with each part that the user gives replaced.
    pub(super) fn over(&self, own: &LaunchShape, kernel: &Kernel) -> LaunchShape {
        let mut shape = match self.is_whole() {
            true => LaunchShape {
                assumed: own.assumed.clone(),
                shared_bytes: Some(Size::Known(0)),
                ..LaunchShape::default()
            },
            false => own.clone(),
        };
        let sizes = |sides: [u32; 3]| sides.map(|side| Size::Known(side.into()));
        shape.block = self.block.map(sizes).or(shape.block);
        shape.grid = self.grid.map(sizes).or(shape.grid);
        shape.shared_bytes = self.dynamic_shared.map(|bytes| Size::Known(bytes.into())).or(shape.shared_bytes);
        let is_given = |name: &Name| self.arguments.iter().any(|pair| pair.0 == *name);
        for (argument, parameter) in Arc::make_mut(&mut shape.arguments).iter_mut().zip(&kernel.parameters) {
            // An unknown stays, so that a grid which is computed from it follows the given value.
            if is_given(&parameter.name) && !matches!(argument, Argument::Int(Size::Unknown(..))) {
                *argument = Argument::Unknown;
            }
        }
        shape.assumed.retain(|pair| !is_given(&pair.0));
        shape.assumed.extend(self.arguments.iter().cloned());
        shape
    }
}
