//! Finds CUDA source in the strings of a Python file.

use std::ops::Range;

/// The CUDA source that one call of `RawKernel`, `RawModule`, `SourceModule` or `load_inline` is given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Embedded {
    /// With escapes decoded and pieces joined. A hole in an f-string is an undeclared name, unless a constant fills it.
    pub text: String,
    /// The launches that the Python file shows.
    pub launches: Vec<PythonLaunch>,
    /// What `options=("-DN=4",)` and the like define.
    pub defines: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PythonLaunch {
    pub kernel: String,
    /// An axis is absent where its size is not a constant.
    pub block: [Option<u32>; 3],
    pub grid: [Option<u32>; 3],
    /// Dynamic shared memory: 0 where the call gives none, absent where it is not a constant.
    pub shared_bytes: Option<u64>,
    /// The call, in bytes of the Python file.
    pub range: Range<usize>,
}

impl Embedded {
    /// The bytes of the Python file that a range of `text` came from.
    pub fn to_python(&self, range: Range<usize>) -> Range<usize> {
        range
    }

    /// The offset in `text` of a byte of the Python file, if it stands in this source.
    pub fn from_python(&self, _offset: usize) -> Option<usize> {
        None
    }

    /// The edit of the Python file that replaces a range of `text`, escaped as its string needs. There is none where
    /// the range crosses a hole or the end of a string.
    pub fn edit(&self, _range: Range<usize>, _replacement: &str) -> Option<(Range<usize>, String)> {
        None
    }
}

/// The sources in a Python file. One with no `__global__` is not parsed.
pub fn embedded(_python: &str) -> Vec<Embedded> {
    Vec::new()
}
