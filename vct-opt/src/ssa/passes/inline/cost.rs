//! The size of code, in roughly the machine instructions that it becomes.

use vct_ir::vir::{Body, Op, Rows, Value};

/// What a call with this many operands costs, and so what inlining it saves.
pub(super) fn cost_of_call(operands: usize) -> u32 {
    5 + operands as u32
}

/// By opcode, what a row costs if that does not depend on its operands.
const FIXED_COSTS: [Option<u8>; Op::ALL.len()] = {
    let (mut costs, mut index) = ([None; Op::ALL.len()], 0);
    while index < costs.len() {
        costs[index] = match Op::ALL[index] {
            Op::Phi | Op::Offset | Op::Trunc | Op::PtrToInt | Op::IntToPtr | Op::Freeze | Op::Result => Some(0),
            Op::LifetimeStart | Op::LifetimeEnd | Op::Jump | Op::Return | Op::Unreachable => Some(0),
            Op::IsConstant | Op::ObjectSize | Op::Assume => Some(0),
            Op::Copy | Op::Move | Op::Fill => Some(3),
            Op::ZExt | Op::SExt | Op::Call | Op::Switch => None,
            _ => Some(1),
        };
        index += 1;
    }
    costs
};

#[inline(always)]
pub(super) fn cost_of_row(rows: &Rows, value: Value) -> u32 {
    FIXED_COSTS[rows.op(value) as usize].map_or_else(
        || match rows.op(value) {
            Op::Call => cost_of_call(rows.operands(value).len()),
            Op::Switch => 2 + rows.cases_of(value).len() as u32,
            // The extension of a load becomes part of it.
            _ => u32::from(rows.op(rows.operand(value, 0)) != Op::Load),
        },
        u32::from,
    )
}

pub fn cost_of_body(body: &Body) -> u32 {
    body.values().skip(body.floating().len()).map(|value| cost_of_row(body, value)).sum()
}

/// The part of that which is on the way out to a panic. It takes room, but no time and no registers.
pub fn cost_of_dead_ends(body: &Body) -> u32 {
    let dead_ends = body.blocks.ids().skip(1).filter(|&block| body.op(body.terminator(block)) == Op::Unreachable);
    dead_ends.flat_map(|block| body.rows_of(block)).map(|value| cost_of_row(body, value)).sum()
}

/// Whether the body means the same in another function's frame.
pub fn can_be_inlined(body: &Body) -> bool {
    // Nothing stops early, so that the test is made on many rows at once.
    !body.heads.rows().iter().fold(false, |needs_frame, head| {
        let op = head.op();
        needs_frame
            | matches!(op, Op::VaStart | Op::IndirectJump | Op::LabelAddress | Op::FrameAddress | Op::ReturnAddress)
            | head.returns_twice()
            | head.is_handover()
    })
}

/// Whether the body needs its frame for more than to ask for its address, which an `inline(always)` lets be the caller's.
pub(super) fn owns_frame(body: &Body) -> bool {
    body.heads.rows().iter().any(|head| match head.op() {
        Op::Call => head.returns_twice() || head.is_handover(),
        op => matches!(op, Op::VaStart | Op::IndirectJump | Op::LabelAddress),
    })
}
