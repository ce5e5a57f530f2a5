//! Making sets of traits, and reading them back.

use std::ffi::c_void;

use vct_codegen::diag::Diagnostic;
use vct_codegen::hir::Module;
use vct_codegen::traits::{Argument, Trait, TraitKind};

use crate::boundary::{array, required};
use crate::enumerations::{ArgumentKind, vct_argument_kind, vct_trait_kind};
use crate::module::{with_module, with_module_status};
use crate::{vct_item, vct_module, vct_node, vct_status, vct_string, vct_traits};

/// An argument of a trait.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct vct_argument<'a> {
    pub kind: vct_argument_kind,
    /// The number, which is `integer + integer_high * 2^64`. Leave `integer_high` zero unless it is past 64 bits.
    pub integer: i64,
    pub integer_high: i64,
    /// The text or the name.
    pub text: vct_string<'a>,
}

/// One trait with its arguments.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct vct_trait<'a> {
    pub kind: vct_trait_kind,
    /// Whether the request is wrapped in `must(..)`: it is carried out at every level, or the compilation fails.
    pub is_must: bool,
    pub arguments: *const vct_argument<'a>,
    pub argument_count: usize,
}

/// Takes one trait, which lasts until it returns.
pub type vct_trait_fn = Option<unsafe extern "C" fn(user: *mut c_void, found: *const vct_trait)>;

impl vct_argument<'_> {
    fn get(&self) -> Result<Argument, Diagnostic> {
        Ok(match self.kind.get()? {
            ArgumentKind::Integer => {
                Argument::Integer((i128::from(self.integer_high) << 64).wrapping_add(self.integer.into()))
            }
            ArgumentKind::Text => Argument::Text(self.text.text("a trait's text")?.into()),
            ArgumentKind::Name => Argument::Name(self.text.text("a trait's name")?.into()),
        })
    }
}

impl<'a> From<&'a Argument> for vct_argument<'a> {
    fn from(argument: &'a Argument) -> Self {
        let (kind, number, text) = match argument {
            Argument::Integer(number) => (ArgumentKind::Integer, *number, None),
            Argument::Text(text) => (ArgumentKind::Text, 0, Some(text.as_str())),
            Argument::Name(name) => (ArgumentKind::Name, 0, Some(name.as_str())),
            _ => unreachable!("every kind of argument has a C form"),
        };
        let integer = number as i64;
        let integer_high = (number.wrapping_sub(integer.into()) >> 64) as i64;
        vct_argument { kind: kind.into(), integer, integer_high, text: text.into() }
    }
}

impl vct_trait<'_> {
    /// # Safety
    ///
    /// The arguments are an array of the given length.
    unsafe fn get(&self) -> Result<Trait, Diagnostic> {
        let bare = Trait::new(self.kind.get()?);
        // SAFETY: the caller's promise.
        let mut arguments = unsafe { array(self.arguments, self.argument_count, "the array of arguments") }?.iter();
        arguments.try_fold(if self.is_must { bare.must() } else { bare }, |so_far, argument| {
            Ok(so_far.argument(argument.get()?))
        })
    }
}

/// Checks the arguments of some traits and makes them a set. Where a trait is repeated, the last one counts.
///
/// The arrays are copied, and the module owns the set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_traits_create(
    module: Option<&vct_module>,
    traits: *const vct_trait,
    count: usize,
) -> vct_traits {
    with_module(module, |module| {
        // SAFETY: the caller's promise about arrays.
        let traits: Result<Vec<_>, _> =
            unsafe { array(traits, count, "the array of traits")?.iter().map(|one| one.get()).collect() };
        Ok(module.traits(&traits?).into())
    })
}

/// The set of one trait that takes no arguments. The module owns the set.
#[unsafe(no_mangle)]
pub extern "C" fn vct_traits_single(module: Option<&vct_module>, kind: vct_trait_kind) -> vct_traits {
    with_module(module, |module| Ok(module.traits(&[kind.get()?.into()]).into()))
}

/// The set `loc("file", line, column)`, which places an item or a member in the front end's own source.
///
/// The string is copied, and the module owns the set.
#[unsafe(no_mangle)]
pub extern "C" fn vct_traits_loc(module: Option<&vct_module>, file: vct_string, line: u32, column: u32) -> vct_traits {
    with_module(module, |module| Ok(module.traits(&[Trait::loc(file.text("the file's name")?, line, column)]).into()))
}

/// The traits of both sets. Where both have one, that of `second` counts. The module owns the set.
#[unsafe(no_mangle)]
pub extern "C" fn vct_traits_join(module: Option<&vct_module>, first: vct_traits, second: vct_traits) -> vct_traits {
    with_module(module, |module| Ok(module.join_traits(first.get()?, second.get()?).into()))
}

/// # Safety
///
/// `visit` can be called with `user`.
unsafe fn visit_each(
    module: Option<&vct_module>,
    visit: vct_trait_fn,
    user: *mut c_void,
    find: impl FnOnce(&Module) -> Result<Vec<Trait>, Diagnostic>,
) -> vct_status {
    with_module_status(module, |module| {
        let visit = required(visit, "the callback")?;
        for found in find(module)? {
            let arguments: Vec<vct_argument> = found.arguments().iter().map(Into::into).collect();
            let (kind, is_must) = (found.kind().into(), found.is_must());
            let found = vct_trait { kind, is_must, arguments: arguments.as_ptr(), argument_count: arguments.len() };
            // SAFETY: the caller's promise.
            unsafe { visit(user, &raw const found) };
        }
        Ok(())
    })
}

/// Calls `visit` with each trait that an item was declared with. Returns `vct_module_status`.
///
/// `user` is borrowed for the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_module_item_traits(
    module: Option<&vct_module>,
    item: vct_item,
    visit: vct_trait_fn,
    user: *mut c_void,
) -> vct_status {
    // SAFETY: the caller's promise about callbacks.
    unsafe { visit_each(module, visit, user, |module| Ok(module.item_traits(item.get()?))) }
}

/// Calls `visit` with each trait of a node of a finished body. Returns `vct_module_status`.
///
/// `user` is borrowed for the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_module_node_traits(
    module: Option<&vct_module>,
    node: vct_node,
    visit: vct_trait_fn,
    user: *mut c_void,
) -> vct_status {
    // SAFETY: the caller's promise about callbacks.
    unsafe { visit_each(module, visit, user, |module| Ok(module.node_traits(node.get()?))) }
}

/// A trait's spelling in the text format, or an empty string if there is no such trait. The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn vct_trait_name(kind: vct_trait_kind) -> vct_string<'static> {
    kind.get().ok().map(TraitKind::name).into()
}
