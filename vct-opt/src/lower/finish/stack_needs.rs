//! Tells the checks in a C library how much stack each large callee needs, now that its frame is known.

use vct_ir::support::table::{Id, Span};
use vct_ir::vir::{Body, Content, Mode, Op, Piece, Program, SymbolKind};

use crate::lower::Plan;
use crate::lower::plan::instances::{LargeCallee, STACK_RESERVE};
use crate::ssa::frame::Frame;

pub(crate) fn fill_in(plan: &mut Plan<'_>) {
    let Some(instances) = plan.columns.instances.as_ref().filter(|it| !it.stack_needs.large.is_empty()) else { return };
    let (program, mut frame) = (&plan.program, Frame::default());
    let need = |callee: &LargeCallee| {
        let symbol = plan.symbol(callee.item);
        let target = if let SymbolKind::Alias(target) = program.symbol(symbol).kind { target } else { symbol };
        let own = program.body(target).map_or(0, |body| frame_bytes(program, body, &mut frame));
        callee.beneath.saturating_add(own + STACK_RESERVE)
    };
    let bytes: Vec<u8> = instances.stack_needs.large.iter().map(need).flat_map(u64::to_le_bytes).collect();
    let table = instances.call_needs.index();
    let SymbolKind::Variable { data: Some(data), .. } = &mut plan.program.symbols[table].kind else {
        unreachable!("the table is a global of the library's")
    };
    data.bytes.extend_from_slice(&bytes);
    data.pieces.push(Piece { offset: 0, content: Content::Bytes(Span { start: 0, len: bytes.len() as u32 }) });
}

/// Its slots, and the arguments that it copies for a call. What a debugger is shown may have storage of its own.
fn frame_bytes(program: &Program, body: &Body, frame: &mut Frame) -> u64 {
    frame.reset(body);
    frame.share(program, body, |slot| slot.slot_local().is_none());
    let copied = body.values().filter(|&value| body.op(value) == Op::Call).map(|call| {
        let parameters = program.pools.signature(body.row(call).signature()).parameters;
        parameters.iter().filter(|it| it.mode() == Mode::ByValue).map(|it| u64::from(it.size)).sum::<u64>()
    });
    frame.areas(body).map(|area| u64::from(area.size) + area.align).sum::<u64>() + copied.max().unwrap_or(0)
}
