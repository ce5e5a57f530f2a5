//! Libraries and units, as bytes.

use std::ffi::c_void;
use std::io::Write;
use std::mem::MaybeUninit;

use vct_codegen::container::{self, Entry, Unit};
use vct_codegen::diag::{Code, Diagnostic};

use crate::context::with_context;
use crate::enumerations::{vct_part_kind, vct_section};
use crate::strings::Writer;
use crate::{vct_context, vct_status, vct_string, vct_write_fn};

/// One module, compiled for one target and one set of option values. It never changes, so any thread may read it.
pub struct vct_unit {
    inner: Unit,
}

/// What `vct_unit_describe` says of a unit.
#[repr(C)]
pub struct vct_unit_info<'a> {
    pub name: vct_string<'a>,
    pub target: vct_string<'a>,
    /// Equal for two units of a module only if their options have the same values.
    pub permutation_key: vct_string<'a>,
    /// It changes with the module's source and with its libraries.
    pub source_hash: vct_string<'a>,
    pub part_count: usize,
    pub is_c_library: bool,
}

/// A file inside a unit.
#[repr(C)]
pub struct vct_part<'a> {
    pub kind: vct_part_kind,
    pub is_text: bool,
    pub bytes: vct_string<'a>,
}

/// An export, a record, a binding or an option. Types are spelt as in the text format.
#[repr(C)]
pub struct vct_entry<'a> {
    pub name: vct_string<'a>,
    /// For an export, that of its result. For a record, `struct` or `union`.
    pub r#type: vct_string<'a>,
    /// The symbol of an export, or the value of an option.
    pub value: vct_string<'a>,
    pub size: u64,
    pub align: u64,
    /// The fields of a record, or the parameters of an export.
    pub field_count: usize,
}

/// A field of a record, or a parameter of an export.
#[repr(C)]
pub struct vct_field<'a> {
    pub name: vct_string<'a>,
    pub r#type: vct_string<'a>,
    pub offset: u64,
}

/// Lets the modules that the context makes from now on, and its builds, import the `.vctlib` in `bytes`. Diagnostics
/// call it `name`.
///
/// The strings are copied. The context keeps the library, even across `vct_context_reset`.
#[unsafe(no_mangle)]
pub extern "C" fn vct_context_add_library(
    context: Option<&vct_context>,
    name: vct_string,
    bytes: vct_string,
) -> vct_status {
    with_context(context, |context| {
        context.inner.add_library(name.text("the name")?, bytes.bytes("the library")?.to_vec())?;
        Ok(vct_status::VCT_OK)
    })
}

/// Like `vct_context_add_library`, but the library takes the place of any that has its own name. The modules that exist
/// keep the one that they were made with. On failure the older library stays.
///
/// The strings are copied. The context keeps the library, even across `vct_context_reset`.
#[unsafe(no_mangle)]
pub extern "C" fn vct_context_replace_library(
    context: Option<&vct_context>,
    name: vct_string,
    bytes: vct_string,
) -> vct_status {
    with_context(context, |context| {
        context.inner.replace_library(name.text("the name")?, bytes.bytes("the library")?.to_vec())?;
        Ok(vct_status::VCT_OK)
    })
}

/// Writes the library or the unit in `bytes` as indented JSON. Diagnostics call it `name`.
///
/// The strings and `user` are borrowed for the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_context_inspect(
    context: Option<&vct_context>,
    name: vct_string,
    bytes: vct_string,
    write: vct_write_fn,
    user: *mut c_void,
) -> vct_status {
    with_context(context, |_| {
        let mut out = Writer::new(write, user)?;
        let written =
            out.write_all(container::inspect(name.text("the name")?, bytes.bytes("the container")?)?.as_bytes());
        written.map_err(|error| Diagnostic::error(Code::CannotWrite, format!("cannot write the JSON: {error}")))?;
        Ok(vct_status::VCT_OK)
    })
}

/// Reads the `.vctunit` in `bytes`, which diagnostics call `name`. On failure it returns null, and the context has a
/// diagnostic.
///
/// The strings are copied. The caller owns the unit, until `vct_unit_destroy`.
#[unsafe(no_mangle)]
pub extern "C" fn vct_unit_read(context: Option<&vct_context>, name: vct_string, bytes: vct_string) -> *mut vct_unit {
    with_context(context, |_| {
        let inner = Unit::read(name.text("the name")?, bytes.bytes("the unit")?)?;
        Ok(Box::into_raw(Box::new(vct_unit { inner })))
    })
}

/// Destroys a unit. Null is ignored.
///
/// Its strings dangle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_unit_destroy(unit: *mut vct_unit) {
    if !unit.is_null() {
        // SAFETY: it came from `vct_unit_read`, and the caller gives it up.
        drop(unsafe { Box::from_raw(unit) });
    }
}

/// A unit has no context to hold a diagnostic.
fn store<T>(place: Option<&mut MaybeUninit<T>>, value: Option<T>) -> vct_status {
    let Some((place, value)) = place.zip(value) else { return vct_status::VCT_MISUSE };
    place.write(value);
    vct_status::VCT_OK
}

fn entries(unit: Option<&vct_unit>, section: vct_section) -> &[Entry] {
    unit.zip(section.get().ok()).map_or(&[], |(unit, section)| unit.inner.entries(section))
}

/// Describes a unit. The strings last as long as the unit.
#[unsafe(no_mangle)]
pub extern "C" fn vct_unit_describe<'a>(
    unit: Option<&'a vct_unit>,
    info: Option<&mut MaybeUninit<vct_unit_info<'a>>>,
) -> vct_status {
    let describe = |vct_unit { inner }: &'a vct_unit| vct_unit_info {
        name: vct_string::new(inner.name()),
        target: vct_string::new(inner.target()),
        permutation_key: vct_string::new(inner.permutation_key()),
        source_hash: vct_string::new(inner.source_hash()),
        part_count: inner.parts().len(),
        is_c_library: inner.is_c_library(),
    };
    store(info, unit.map(describe))
}

/// Gives the part with this index. One past the last is misuse. The bytes last as long as the unit.
#[unsafe(no_mangle)]
pub extern "C" fn vct_unit_part<'a>(
    unit: Option<&'a vct_unit>,
    index: usize,
    part: Option<&mut MaybeUninit<vct_part<'a>>>,
) -> vct_status {
    let found = unit.and_then(|unit| unit.inner.parts().get(index));
    store(
        part,
        found.map(|it| vct_part {
            kind: it.kind().into(),
            is_text: it.kind().is_text(),
            bytes: vct_string::new(it.bytes()),
        }),
    )
}

/// How many entries a section of the unit's reflection has. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_unit_entry_count(unit: Option<&vct_unit>, section: vct_section) -> usize {
    entries(unit, section).len()
}

/// Gives the entry with this index. One past the last is misuse. The strings last as long as the unit.
#[unsafe(no_mangle)]
pub extern "C" fn vct_unit_entry<'a>(
    unit: Option<&'a vct_unit>,
    section: vct_section,
    index: usize,
    entry: Option<&mut MaybeUninit<vct_entry<'a>>>,
) -> vct_status {
    let convert = |it: &'a Entry| {
        let [name, r#type, value] = [&it.name, &it.ty, &it.value].map(vct_string::new);
        vct_entry { name, r#type, value, size: it.size, align: it.align, field_count: it.fields.len() }
    };
    store(entry, entries(unit, section).get(index).map(convert))
}

/// Gives a field or a parameter of an entry. One past the last is misuse. The strings last as long as the unit.
#[unsafe(no_mangle)]
pub extern "C" fn vct_unit_field<'a>(
    unit: Option<&'a vct_unit>,
    section: vct_section,
    entry: usize,
    index: usize,
    field: Option<&mut MaybeUninit<vct_field<'a>>>,
) -> vct_status {
    let found = entries(unit, section).get(entry).and_then(|entry| entry.fields.get(index));
    store(
        field,
        found.map(|it| vct_field {
            name: vct_string::new(&it.name),
            r#type: vct_string::new(&it.ty),
            offset: it.offset,
        }),
    )
}
