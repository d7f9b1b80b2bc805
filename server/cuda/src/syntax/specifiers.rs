//! The specifiers of a declaration, as a set.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Specifiers(u16);

impl Specifiers {
    pub const GLOBAL: Specifiers = Specifiers(1);
    pub const DEVICE: Specifiers = Specifiers(1 << 1);
    pub const HOST: Specifiers = Specifiers(1 << 2);
    pub const SHARED: Specifiers = Specifiers(1 << 3);
    pub const CONSTANT: Specifiers = Specifiers(1 << 4);
    pub const STATIC: Specifiers = Specifiers(1 << 5);
    pub const EXTERN: Specifiers = Specifiers(1 << 6);
    pub const CONSTEXPR: Specifiers = Specifiers(1 << 7);
    pub const RESTRICT: Specifiers = Specifiers(1 << 8);
    pub const FRIEND: Specifiers = Specifiers(1 << 9);
    pub const VIRTUAL: Specifiers = Specifiers(1 << 10);
    pub const PACKED: Specifiers = Specifiers(1 << 11);
    pub const EXPLICIT: Specifiers = Specifiers(1 << 12);
    /// `[[no_unique_address]]`
    pub const MAY_OVERLAP: Specifiers = Specifiers(1 << 13);
    pub const NO_INLINE: Specifiers = Specifiers(1 << 14);
    pub const GRID_CONSTANT: Specifiers = Specifiers(1 << 15);

    pub fn has(self, wanted: Specifiers) -> bool {
        self.0 & wanted.0 != 0
    }

    pub fn and(self, more: Specifiers) -> Specifiers {
        Specifiers(self.0 | more.0)
    }

    pub fn without(self, fewer: Specifiers) -> Specifiers {
        Specifiers(self.0 & !fewer.0)
    }

    pub fn of(word: &str) -> Specifiers {
        match word {
            "__global__" => Specifiers::GLOBAL,
            "__device__" | "__managed__" => Specifiers::DEVICE,
            "__host__" => Specifiers::HOST,
            "__shared__" => Specifiers::SHARED,
            "__constant__" => Specifiers::CONSTANT,
            "static" => Specifiers::STATIC,
            "extern" => Specifiers::EXTERN,
            "constexpr" | "consteval" => Specifiers::CONSTEXPR,
            "__restrict__" | "__restrict" | "restrict" => Specifiers::RESTRICT,
            "friend" => Specifiers::FRIEND,
            "virtual" => Specifiers::VIRTUAL,
            "packed" => Specifiers::PACKED,
            "no_unique_address" => Specifiers::MAY_OVERLAP,
            "__noinline__" => Specifiers::NO_INLINE,
            "__grid_constant__" => Specifiers::GRID_CONSTANT,
            "explicit" => Specifiers::EXPLICIT,
            _ => Specifiers(0),
        }
    }
}
