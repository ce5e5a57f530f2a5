//! The calls that make statements.

use vct_codegen::diag::Diagnostic;
use vct_codegen::hir::Case;

use crate::boundary::array;
use crate::builder::{with_builder, with_builder_status};
use crate::handles::nodes;
use crate::{vct_builder, vct_label, vct_local, vct_node, vct_status};

/// The constant `low`, or with a `high` that is not zero, the constants from `low` to `high` inclusive.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct vct_pattern {
    pub low: vct_node,
    pub high: vct_node,
}

/// One case of a `switch`: the block `body` runs if any of the patterns matches.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct vct_case {
    pub patterns: *const vct_pattern,
    pub pattern_count: usize,
    pub body: vct_node,
}

impl vct_case {
    /// # Safety
    ///
    /// The patterns are an array of the given length.
    unsafe fn get(&self) -> Result<Case, Diagnostic> {
        // SAFETY: the caller's promise.
        let patterns = unsafe { array(self.patterns, self.pattern_count, "the array of patterns") }?;
        patterns.iter().try_fold(Case::new(self.body.get()?), |case, pattern| match pattern.high.optional() {
            Some(high) => Ok(case.range(pattern.low.get()?, high)),
            None => Ok(case.value(pattern.low.get()?)),
        })
    }
}

/// `{ statements }`. The array is copied. The module owns the node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_stmt_block(
    builder: Option<&mut vct_builder>,
    statements: *const vct_node,
    count: usize,
) -> vct_node {
    with_builder(builder, |builder| {
        // SAFETY: the caller's promise about arrays.
        let statements = unsafe { nodes(statements, count) }?;
        Ok(builder.block(&statements).into())
    })
}

/// Starts a block that `vct_block_append` adds to. Open blocks nest. Returns `vct_module_status`. Nothing changes
/// hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_block_open(builder: Option<&mut vct_builder>) -> vct_status {
    with_builder_status(builder, |builder| {
        builder.open_block();
        Ok(())
    })
}

/// Adds a statement to the innermost open block. Returns `vct_module_status`. Nothing changes hands.
#[unsafe(no_mangle)]
pub extern "C" fn vct_block_append(builder: Option<&mut vct_builder>, statement: vct_node) -> vct_status {
    with_builder_status(builder, |builder| statement.get().map(|statement| builder.append(statement)))
}

/// Ends the innermost open block and returns it. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_block_close(builder: Option<&mut vct_builder>) -> vct_node {
    with_builder(builder, |builder| Ok(builder.close_block().into()))
}

/// `let local = value;` or `var local = value;`. A `var` whose value is a zero handle starts as zero. The module owns
/// the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_stmt_declare(builder: Option<&mut vct_builder>, local: vct_local, value: vct_node) -> vct_node {
    with_builder(builder, |builder| Ok(builder.declare(local.get()?, value.optional()).into()))
}

/// `value;`. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_stmt_evaluate(builder: Option<&mut vct_builder>, value: vct_node) -> vct_node {
    with_builder(builder, |builder| Ok(builder.evaluate(value.get()?).into()))
}

/// `place = value;`. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_stmt_assign(builder: Option<&mut vct_builder>, place: vct_node, value: vct_node) -> vct_node {
    with_builder(builder, |builder| Ok(builder.assign(place.get()?, value.get()?).into()))
}

/// `'label: statement`. On a loop, the label also names it for `break` and `continue`. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_stmt_labeled(
    builder: Option<&mut vct_builder>,
    label: vct_label,
    statement: vct_node,
) -> vct_node {
    with_builder(builder, |builder| Ok(builder.labeled(label.get()?, statement.get()?).into()))
}

/// `if (condition) then else otherwise`, where `then` is a block and `otherwise` is a block, another `if` or zero. The
/// module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_stmt_if(
    builder: Option<&mut vct_builder>,
    condition: vct_node,
    then: vct_node,
    otherwise: vct_node,
) -> vct_node {
    with_builder(builder, |builder| Ok(builder.if_else(condition.get()?, then.get()?, otherwise.optional()).into()))
}

/// `while (condition) body step step`, where `body` is a block and `step` is a block or zero. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_stmt_while(
    builder: Option<&mut vct_builder>,
    condition: vct_node,
    body: vct_node,
    step: vct_node,
) -> vct_node {
    with_builder(builder, |builder| Ok(builder.while_loop(condition.get()?, body.get()?, step.optional()).into()))
}

/// `for (counter in low..high) body`, where `counter` is an integer from `vct_builder_let`. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_stmt_for(
    builder: Option<&mut vct_builder>,
    counter: vct_local,
    low: vct_node,
    high: vct_node,
    body: vct_node,
) -> vct_node {
    with_builder(builder, |builder| Ok(builder.for_loop(counter.get()?, low.get()?, high.get()?, body.get()?).into()))
}

/// `switch (value) { cases default otherwise }`, on an integer, an enum or a `bool`. `otherwise` may be zero. The
/// arrays are copied. The module owns the node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vct_stmt_switch(
    builder: Option<&mut vct_builder>,
    value: vct_node,
    cases: *const vct_case,
    count: usize,
    otherwise: vct_node,
) -> vct_node {
    with_builder(builder, |builder| {
        // SAFETY: the caller's promise about arrays.
        let cases: Result<Vec<_>, _> =
            unsafe { array(cases, count, "the array of cases")?.iter().map(|case| case.get()).collect() };
        Ok(builder.switch(value.get()?, &cases?, otherwise.optional()).into())
    })
}

/// `break 'label value;`. A zero label means the nearest loop, and the value is zero except for a block expression. The
/// module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_stmt_break(builder: Option<&mut vct_builder>, label: vct_label, value: vct_node) -> vct_node {
    with_builder(builder, |builder| Ok(builder.break_to(label.optional(), value.optional()).into()))
}

/// `continue 'label;`. A zero label means the nearest loop. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_stmt_continue(builder: Option<&mut vct_builder>, label: vct_label) -> vct_node {
    with_builder(builder, |builder| Ok(builder.continue_to(label.optional()).into()))
}

/// `goto 'label;`. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_stmt_goto(builder: Option<&mut vct_builder>, label: vct_label) -> vct_node {
    with_builder(builder, |builder| Ok(builder.goto(label.get()?).into()))
}

/// `goto *address;`. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_stmt_goto_indirect(builder: Option<&mut vct_builder>, address: vct_node) -> vct_node {
    with_builder(builder, |builder| Ok(builder.goto_indirect(address.get()?).into()))
}

/// `return value;`, or `return;` if the handle is zero. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_stmt_return(builder: Option<&mut vct_builder>, value: vct_node) -> vct_node {
    with_builder(builder, |builder| Ok(builder.return_value(value.optional()).into()))
}

/// `defer block`. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_stmt_defer(builder: Option<&mut vct_builder>, block: vct_node) -> vct_node {
    with_builder(builder, |builder| Ok(builder.defer(block.get()?).into()))
}

/// `try body catch message handler`, where `message` is a `str` from `vct_builder_let`. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_stmt_try(
    builder: Option<&mut vct_builder>,
    body: vct_node,
    message: vct_local,
    handler: vct_node,
) -> vct_node {
    with_builder(builder, |builder| Ok(builder.try_catch(body.get()?, message.get()?, handler.get()?).into()))
}

/// `panic(message);`. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_stmt_panic(builder: Option<&mut vct_builder>, message: vct_node) -> vct_node {
    with_builder(builder, |builder| Ok(builder.panic(message.get()?).into()))
}

/// `unreachable;`. The module owns the node.
#[unsafe(no_mangle)]
pub extern "C" fn vct_stmt_unreachable(builder: Option<&mut vct_builder>) -> vct_node {
    with_builder(builder, |builder| Ok(builder.unreachable().into()))
}
