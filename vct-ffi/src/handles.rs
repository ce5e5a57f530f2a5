//! The handles of HIR as C holds them.
//!
//! C has no `Option`, so zero stands for "none", which a zeroed struct then gives for free. A failed call must not
//! look like that, or a bad `else` would vanish, so it returns another pattern.

use smallvec::SmallVec;
use vct_codegen::diag::Diagnostic;
use vct_codegen::hir::{Item, Label, Local, Node, TraitSet, Type};

use crate::boundary::{Fallback, array, misuse, vct_status};

/// A type. Equal types of one module have equal bits.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct vct_type {
    bits: u64,
}

/// A function, global, constant, option, record, enum or enum member.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct vct_item {
    bits: u64,
}

/// A checked set of traits, which can be put on any number of things.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct vct_traits {
    bits: u64,
}

/// An expression or a statement of one body. It can be given one parent.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct vct_node {
    bits: u64,
    body: u64,
}

/// A parameter or a variable of one body.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct vct_local {
    bits: u64,
    body: u64,
}

/// A place to jump to, or the name of a loop or a block expression, in one body.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct vct_label {
    bits: u64,
    body: u64,
}

/// No module's tag, and not zero.
const FAILED: u64 = 1;

macro_rules! conversions {
    ($($c:ident $rust:ident $what:literal $($body:ident)?;)+) => {$(
        impl $c {
            #[inline]
            pub(crate) fn optional(self) -> Option<$rust> {
                (self.bits != 0).then(|| $rust::from_bits(self.bits $(, self.$body)?))
            }

            #[inline]
            pub(crate) fn get(self) -> Result<$rust, Diagnostic> {
                self.optional().ok_or_else(|| misuse(concat!($what, " is needed here, but the handle is zero").into()))
            }
        }

        impl From<$rust> for $c {
            #[inline]
            fn from(handle: $rust) -> $c {
                $c { bits: handle.bits().max(FAILED), $($body: handle.$body())? }
            }
        }

        impl Fallback for $c {
            fn fallback(_: vct_status) -> $c {
                $rust::INVALID.into()
            }
        }
    )+};
}

conversions! {
    vct_type Type "a type";
    vct_item Item "an item";
    vct_traits TraitSet "a set of traits";
    vct_node Node "a node" body;
    vct_local Local "a local" body;
    vct_label Label "a label" body;
}

/// # Safety
///
/// As for [`array`].
pub(crate) unsafe fn nodes(first: *const vct_node, count: usize) -> Result<SmallVec<[Node; 8]>, Diagnostic> {
    // SAFETY: the caller's promise.
    unsafe { array(first, count, "the array of nodes") }?.iter().map(|node| node.get()).collect()
}

/// Whether `ty` came from a call that succeeded. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_type_is_valid(ty: vct_type) -> bool {
    ty.optional().is_some_and(Type::is_valid)
}

/// Whether `item` came from a call that succeeded. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_item_is_valid(item: vct_item) -> bool {
    item.optional().is_some_and(Item::is_valid)
}

/// Whether `traits` came from a call that succeeded. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_traits_is_valid(traits: vct_traits) -> bool {
    traits.optional().is_some_and(TraitSet::is_valid)
}

/// Whether `node` came from a call that succeeded. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_node_is_valid(node: vct_node) -> bool {
    node.optional().is_some_and(Node::is_valid)
}

/// Whether `local` came from a call that succeeded. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_local_is_valid(local: vct_local) -> bool {
    local.optional().is_some_and(Local::is_valid)
}

/// Whether `label` came from a call that succeeded. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_label_is_valid(label: vct_label) -> bool {
    label.optional().is_some_and(Label::is_valid)
}
