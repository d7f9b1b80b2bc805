//! Reads what `ptxas -v` says about each kernel.

use warplens_ir::Kernel;

use crate::Signature;

/// What the compiler gave one instantiation. Bytes of stack and spills are for each thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Usage {
    pub registers: u32,
    pub spill_store_bytes: u32,
    pub spill_load_bytes: u32,
    pub stack_bytes: u32,
    /// Static only.
    pub shared_bytes: u32,
    pub barriers: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compiled {
    /// The mangled name.
    pub symbol: String,
    pub signature: Signature,
    pub usage: Usage,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub kernels: Vec<Compiled>,
}

impl Report {
    pub fn read(log: &str) -> Report {
        let mut kernels = Vec::new();
        for section in log.split("Compiling entry function '").skip(1) {
            let symbol = section.split('\'').next().unwrap_or_default();
            let Some(used) = section.lines().find(|line| line.contains(": Used ")) else { continue };
            // The frames of the functions that it calls come under the same heading.
            let heading = format!("Function properties for {symbol}");
            let frame =
                section.lines().skip_while(|line| !line.trim_end().ends_with(&heading)).nth(1).unwrap_or_default();
            let usage = Usage {
                registers: figure(used, " registers"),
                spill_store_bytes: figure(frame, " bytes spill stores"),
                spill_load_bytes: figure(frame, " bytes spill loads"),
                stack_bytes: figure(frame, " bytes stack frame").max(figure(used, " bytes cumulative stack size")),
                shared_bytes: figure(used, " bytes smem"),
                barriers: figure(used, " barriers"),
            };
            kernels.push(Compiled { symbol: symbol.to_owned(), signature: Signature::demangle(symbol), usage });
        }
        Report { kernels }
    }

    /// The figures of a kernel from source or from PTX.
    pub fn usage(&self, kernel: &Kernel) -> Option<Usage> {
        if kernel.guessed_arguments {
            return None;
        }
        let entry = &kernel.program.function(kernel.program.entry).name;
        if let Some(same) = self.kernels.iter().find(|compiled| compiled.symbol == **entry && entry.starts_with("_Z")) {
            return Some(same.usage);
        }
        self.find(&kernel.instance, kernel.parameters.iter().map(|parameter| &*parameter.ty))
    }

    /// Nothing if no compiled kernel is this one, or if several with different figures may be.
    pub fn find<'a>(&self, instance: &str, parameters: impl IntoIterator<Item = &'a str>) -> Option<Usage> {
        let parameters = Some(parameters.into_iter().map(str::to_owned).collect());
        let wanted = Signature { parameters, ..Signature::parse(instance) };
        let scored: Vec<_> = self
            .kernels
            .iter()
            .filter_map(|kernel| Some((kernel.signature.likeness(&wanted)?, kernel.usage)))
            .collect();
        let &(best, usage) = scored.iter().max_by_key(|(likeness, _)| *likeness)?;
        scored.iter().all(|&(likeness, other)| likeness < best || other == usage).then_some(usage)
    }
}

/// The number just before `unit`, or 0.
fn figure(line: &str, unit: &str) -> u32 {
    line.split_once(unit).and_then(|(before, _)| before.rsplit(' ').next()?.parse().ok()).unwrap_or(0)
}
