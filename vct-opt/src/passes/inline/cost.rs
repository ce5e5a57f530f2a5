//! The size of code, in roughly the machine instructions that it becomes.

use vct_ir::vir::{Body, Flags, Op, Rows, Value};

/// What a call with this many operands costs, and so what inlining it saves.
pub(super) fn cost_of_call(operands: usize) -> u32 {
    5 + operands as u32
}

#[inline]
pub(super) fn cost_of_row(rows: &Rows, value: Value) -> u32 {
    match rows.op(value) {
        Op::Phi | Op::Offset | Op::Trunc | Op::PtrToInt | Op::IntToPtr | Op::Freeze | Op::Result => 0,
        Op::LifetimeStart | Op::LifetimeEnd | Op::Jump | Op::Return | Op::Unreachable => 0,
        // It becomes part of the load.
        Op::ZExt | Op::SExt if rows.op(rows.operand(value, 0)) == Op::Load => 0,
        Op::Call => cost_of_call(rows.operands(value).len()),
        Op::Copy | Op::Move | Op::Fill => 3,
        Op::Switch => 2 + rows.cases_of(value).len() as u32,
        _ => 1,
    }
}

pub fn cost_of_body(body: &Body) -> u32 {
    body.values().skip(body.floating().len()).map(|value| cost_of_row(body, value)).sum()
}

/// Whether the body means the same in another function's frame.
pub fn can_be_inlined(body: &Body) -> bool {
    body.values().all(|value| match body.op(value) {
        Op::VaStart | Op::IndirectJump | Op::LabelAddress | Op::FrameAddress | Op::ReturnAddress => false,
        Op::Call => !body.heads[value].flags.contains(Flags::CALL_RETURNS_TWICE),
        _ => true,
    })
}
