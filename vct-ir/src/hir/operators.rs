//! The small closed vocabularies of HIR, each with its spelling in the text format.

macro_rules! spelled {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident $spelling:literal),+ $(,)? })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name { $(#[doc = concat!("`", $spelling, "`")] $variant),+ }

        impl $name {
            /// Every value.
            pub const ALL: &[$name] = &[$($name::$variant),+];

            /// Its spelling in the text format.
            pub fn spelling(self) -> &'static str {
                match self { $($name::$variant => $spelling),+ }
            }

            #[doc(hidden)]
            pub fn from_spelling(spelling: &str) -> Option<$name> {
                $name::ALL.iter().copied().find(|value| value.spelling() == spelling)
            }
        }
    )+};
}

spelled! {
    /// A prefix operator.
    UnaryOp { Negate "-", Not "!", Complement "~", Dereference "*", AddressOf "&" }

    /// An infix operator.
    BinaryOp {
        Add "+", Subtract "-", Multiply "*", Divide "/", Remainder "%", ShiftLeft "<<", ShiftRight ">>",
        BitAnd "&", BitOr "|", BitXor "^",
        Equal "==", NotEqual "!=", Less "<", LessEqual "<=", Greater ">", GreaterEqual ">=",
        And "&&", Or "||",
    }

    /// An IEEE 754 format.
    FloatType { F32 "f32", F64 "f64", F80 "f80", F128 "f128" }

    /// The memory ordering of an atomic operation, as in C11.
    Ordering { Relaxed "relaxed", Acquire "acquire", Release "release", AcquireRelease "acq_rel", Sequential "seq_cst" }

    /// What an item declares.
    ItemKind {
        Function "fn", Global "global", Constant "const", Option "option", Struct "struct", Union "union",
        Enum "enum", EnumMember "enum member", Library "import",
    }

    /// What a type parameter may stand for.
    TypeClass { Any "any", Number "number", Integer "int", Float "float" }
}

impl BinaryOp {
    /// Whether it is one of `== != < <= > >=`.
    pub fn is_comparison(self) -> bool {
        (BinaryOp::Equal..=BinaryOp::GreaterEqual).contains(&self)
    }
}

impl FloatType {
    /// How many bits a value has.
    pub const fn bits(self) -> u32 {
        match self {
            FloatType::F32 => 32,
            FloatType::F64 => 64,
            FloatType::F80 => 80,
            FloatType::F128 => 128,
        }
    }
}
