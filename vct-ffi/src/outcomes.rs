//! What a build that has succeeded can say about requests, attributes and its own work.

use std::mem::MaybeUninit;
use std::ptr;

use vct_codegen::diag::Diagnostic;
use vct_codegen::driver::{Outcome, Report};

use crate::boundary::{Fallback, misuse, required};
use crate::build::with_build;
use crate::enumerations::vct_trait_kind;
use crate::{vct_build, vct_item, vct_location, vct_node, vct_status, vct_string};

/// How one request ended. A function that is given a null one returns zero or an empty string.
pub struct vct_outcome {
    _opaque: [u8; 0],
}

fn no_report() -> Diagnostic {
    misuse("this build has not run, or its last run failed".into())
}

fn ask<T: Fallback>(build: Option<&vct_build>, query: impl FnOnce(&Report) -> Result<T, Diagnostic>) -> T {
    with_build(build, |state| Ok(query(state.report.as_ref().ok_or_else(no_report)?)?))
}

fn find(
    build: Option<&vct_build>,
    query: impl FnOnce(&Report) -> Result<Option<&Outcome>, Diagnostic>,
) -> *const vct_outcome {
    // C only ever holds the pointer, and `read` casts it back.
    ask(build, |report| Ok(query(report)?.map(|outcome| ptr::from_ref(outcome).cast()))).unwrap_or(ptr::null())
}

/// # Safety
///
/// The pointer is null, or came from `find` since its build last ran.
unsafe fn read<'a>(outcome: *const vct_outcome) -> Option<&'a Outcome> {
    // SAFETY: the caller's promise.
    unsafe { outcome.cast::<Outcome>().as_ref() }
}

/// # Safety
///
/// The text is the build's, which does not touch it until it next runs.
unsafe fn lend<'a>(text: &str) -> vct_string<'a> {
    // SAFETY: the caller's promise, and the header makes none beyond the next run.
    vct_string::new(unsafe { &*ptr::from_ref(text) })
}

/// What `-remarks` and `-print-after` said in the last run, as `vct` prints it. It is for people, and its wording may
/// change.
///
/// The build owns the string, until it next runs.
#[unsafe(no_mangle)]
pub extern "C" fn vct_build_remarks(build: Option<&vct_build>) -> vct_string<'_> {
    // SAFETY: the report is the build's.
    ask(build, |report| Ok(unsafe { lend(report.remarks()) }))
}

/// The table that `-ftime-report` asks for, of the last run, or an empty string without that flag. It is for people, and
/// its layout may change.
///
/// The build owns the string, until it next runs.
#[unsafe(no_mangle)]
pub extern "C" fn vct_build_time_report(build: Option<&vct_build>) -> vct_string<'_> {
    with_build(build, |state| {
        state.report.as_ref().ok_or_else(no_report)?;
        // SAFETY: the state is the build's.
        Ok(unsafe { lend(&state.times) })
    })
}

/// The outcome with this index among all those of the last run, or null past the last. They come by input, then by
/// item, an item's own before those in its body.
///
/// The build owns it, until it next runs.
#[unsafe(no_mangle)]
pub extern "C" fn vct_build_outcome(build: Option<&vct_build>, index: usize) -> *const vct_outcome {
    find(build, |report| Ok(report.outcomes().nth(index)))
}

/// The outcome with this index among the requests on an item itself, or null past the last.
///
/// The build owns it, until it next runs.
#[unsafe(no_mangle)]
pub extern "C" fn vct_build_item_outcome(
    build: Option<&vct_build>,
    item: vct_item,
    index: usize,
) -> *const vct_outcome {
    find(build, |report| Ok(report.item_outcomes(item.get()?)?.get(index)))
}

/// The outcome with this index among the requests on a node, even one that was optimised away, or null past the last.
///
/// The build owns it, until it next runs.
#[unsafe(no_mangle)]
pub extern "C" fn vct_build_node_outcome(
    build: Option<&vct_build>,
    node: vct_node,
    index: usize,
) -> *const vct_outcome {
    find(build, |report| Ok(report.node_outcomes(node.get()?)?.get(index)))
}

/// Stores in `holds` whether the last run found that a function is `pure`, `read_only`, `no_return` or `no_panic`,
/// judging by its body and by the promises in its module. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_build_inferred(
    build: Option<&vct_build>,
    function: vct_item,
    attribute: vct_trait_kind,
    holds: Option<&mut MaybeUninit<bool>>,
) -> vct_status {
    ask(build, |report| {
        required(holds, "the result")?.write(report.inferred_attributes(function.get()?)?.contains(&attribute.get()?));
        Ok(vct_status::VCT_OK)
    })
}

/// What was asked for. Nothing changes hands.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_outcome_request(outcome: *const vct_outcome) -> vct_trait_kind {
    // SAFETY: the caller's promise about pointers.
    unsafe { read(outcome) }.map_or(vct_trait_kind(0), |outcome| outcome.request().into())
}

/// Whether it was wrapped in `must(..)`. Nothing changes hands.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_outcome_is_must(outcome: *const vct_outcome) -> bool {
    // SAFETY: the caller's promise about pointers.
    unsafe { read(outcome) }.is_some_and(Outcome::is_must)
}

/// Whether it was carried out. Nothing changes hands.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_outcome_is_honoured(outcome: *const vct_outcome) -> bool {
    // SAFETY: the caller's promise about pointers.
    unsafe { read(outcome) }.is_some_and(Outcome::is_honoured)
}

/// Why it was declined, in words that may change in any release. The string lasts as long as the outcome.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_outcome_reason<'a>(outcome: *const vct_outcome) -> vct_string<'a> {
    // SAFETY: the caller's promise about pointers.
    unsafe { read(outcome) }.and_then(Outcome::reason).into()
}

/// The item that the request is on, or whose body or value holds it. Its module owns the item.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_outcome_item(outcome: *const vct_outcome) -> vct_item {
    // SAFETY: the caller's promise about pointers.
    unsafe { read(outcome) }.map(|outcome| outcome.item().into()).unwrap_or_default()
}

/// The node that the request is on, or zero if it is on the item itself. Its module owns the node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_outcome_node(outcome: *const vct_outcome) -> vct_node {
    // SAFETY: the caller's promise about pointers.
    unsafe { read(outcome) }.and_then(Outcome::node).map(Into::into).unwrap_or_default()
}

/// Where the request is. The strings last as long as the outcome.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_outcome_location<'a>(outcome: *const vct_outcome) -> vct_location<'a> {
    // SAFETY: the caller's promise about pointers.
    unsafe { read(outcome) }.and_then(Outcome::location).into()
}
