//! The small values by which a front end names the parts of a module.
//!
//! Each carries the tag of its module, and those that belong to a body carry that body's generational key as well,
//! so a stale or foreign handle is an error and never some other node. A call that fails returns `INVALID`, which
//! later calls pass through without another diagnostic.

use slotmap::{Key, KeyData};

use super::tables::{ItemId, LabelId, LocalId, NodeId, TraitSetId, TypeId};

slotmap::new_key_type! {
    /// One attempt at building a body. It goes stale if the builder is dropped unfinished.
    pub(crate) struct BodyKey;
}

/// Tells one module from the others. Zero is the tag of `INVALID`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Owner(pub(crate) u32);

impl Owner {
    pub(crate) const NOBODY: Owner = Owner(0);

    /// Random, since there is no global state to count in. No tag reaches the output.
    pub(crate) fn fresh() -> Owner {
        use std::hash::BuildHasher;
        Owner((std::hash::RandomState::new().hash_one(()) as u32).max(1))
    }
}

/// A [`BodyKey`] as plain data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub(crate) struct BodyBits(u64);

impl BodyBits {
    pub(crate) fn of(key: BodyKey) -> BodyBits {
        BodyBits(key.data().as_ffi())
    }

    pub(crate) fn key(self) -> BodyKey {
        KeyData::from_ffi(self.0).into()
    }
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident($id:ident $(, $body:ident)?);)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name {
            pub(crate) owner: Owner,
            pub(crate) id: $id,
            $(pub(crate) $body: BodyBits,)?
        }

        impl $name {
            /// What a failed call returns.
            pub const INVALID: $name = $name { owner: Owner::NOBODY, id: $id::from_word(0), $($body: BodyBits(0),)? };

            /// Whether the call that made it succeeded.
            #[inline]
            pub fn is_valid(self) -> bool {
                self.owner != Owner::NOBODY
            }

            #[doc(hidden)]
            #[inline]
            pub fn id(self) -> $id {
                self.id
            }

            /// The owner and the row, for the C API.
            #[doc(hidden)]
            #[inline]
            pub fn bits(self) -> u64 {
                u64::from(self.owner.0) << 32 | u64::from(self.id.word())
            }

            $(
                #[doc(hidden)]
                #[inline]
                pub fn $body(self) -> u64 {
                    self.$body.0
                }
            )?

            /// Any bits will do, since every use of a handle checks it.
            #[doc(hidden)]
            #[inline]
            pub fn from_bits(bits: u64 $(, $body: u64)?) -> $name {
                $name { owner: Owner((bits >> 32) as u32), id: $id::from_word(bits as u32), $($body: BodyBits($body),)? }
            }
        }
    )+};
}

handles! {
    /// A type. Equal types of one module have equal handles.
    Type(TypeId);
    /// A function, global, constant, option, record, enum or enum member.
    Item(ItemId);
    /// A checked set of traits, which can be put on any number of things.
    TraitSet(TraitSetId);
    /// An expression or a statement. It can be given one parent.
    Node(NodeId, body);
    /// A parameter or a variable.
    Local(LocalId, body);
    /// A place to jump to, or the name of a loop or of a block expression.
    Label(LabelId, body);
}
