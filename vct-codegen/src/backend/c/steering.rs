//! Recognises what gcc 12 would miscompile, so that it can be spelt in another way.

use vct_ir::support::table::Id;
use vct_ir::vir::{Body, Op, Value, sign_extend};

/// How many operations are followed back from a value.
const DEEPEST: u32 = 5;
/// How many rows on each side of a store are searched for loads.
const FARTHEST_LOAD: usize = 32;

/// gcc folds `0.0 - (double)n` to a negation, which makes -0.0 of zero. It does that only within one expression, so what is
/// added to or subtracted from such an operand must be a variable.
pub(super) fn may_be_folded_to_zero(body: &Body, operand: Value) -> bool {
    match body.constant(operand) {
        Some(bits) => bits << (65 - body.ty(operand).bits().min(64)) == 0,
        None => may_be_constant(body, operand, DEEPEST),
    }
}

fn may_be_constant(body: &Body, value: Value, depth: u32) -> bool {
    match body.op(value) {
        Op::Parameter | Op::Phi | Op::Load | Op::Result => false,
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FNeg | Op::FResize | Op::SToF | Op::UToF if depth > 0 => {
            body.operands(value).iter().all(|&operand| may_be_constant(body, operand, depth - 1))
        }
        _ => true,
    }
}

/// Whether a store in a loop comes between two loads from its array, and a later round reads it with the second. gcc's
/// vectoriser makes one load of the two, and can then read what has yet to be stored.
pub(super) fn feeds_later_round(body: &Body, store: Value) -> bool {
    let (base, stored) = base_and_offset(body, store);
    let Some(step) = smallest_step(body, base, DEEPEST) else { return false };
    let loaded = |row| {
        let load = Some(Value::new(row)).filter(|&value| body.op(value) == Op::Load)?;
        Some(base_and_offset(body, load)).filter(|&(other, _)| other == base).map(|(_, offset)| offset)
    };
    let (mut before, after) = (
        store.index().saturating_sub(FARTHEST_LOAD)..store.index(),
        store.index()..body.row_count().min(store.index() + FARTHEST_LOAD),
    );
    after.filter_map(loaded).any(|offset| offset.abs_diff(stored) >= step) && before.any(|row| loaded(row).is_some())
}

fn base_and_offset(body: &Body, access: Value) -> (Value, i64) {
    let address = body.operand(access, 0);
    match body.op(address) {
        Op::Offset => (body.operand(address, 0), body.row(address).displacement()),
        _ => (address, 0),
    }
}

/// The least by which a value moves from one round of a loop to the next, if it plainly does.
fn smallest_step(body: &Body, value: Value, depth: u32) -> Option<u64> {
    let (row, depth) = (body.row(value), depth.checked_sub(1)?);
    let of = |index| smallest_step(body, row.operand(index), depth);
    let size = |value| Some(sign_extend(body.constant(value)?.into(), body.ty(value).bits()).unsigned_abs() as u64);
    let least = |one: Option<u64>, other: Option<u64>| one.into_iter().chain(other).min();
    match row.op() {
        Op::Phi => body.operands(value).iter().find_map(|&next| match body.op(next) {
            Op::Add | Op::Sub if body.operand(next, 0) == value => size(body.operand(next, 1)),
            Op::Offset if body.operand(next, 0) == value => Some(body.row(next).displacement().unsigned_abs()),
            _ => None,
        }),
        Op::ZExt | Op::SExt | Op::Trunc | Op::Offset => of(0),
        Op::Add | Op::Sub => least(of(0), of(1)),
        Op::Mul => of(0)?.checked_mul(size(row.operand(1))?),
        Op::Shl => of(0)?.checked_shl(size(row.operand(1))?.try_into().ok()?),
        Op::Index => least(of(0), of(1).and_then(|step| step.checked_mul(row.stride().into()))),
        _ => None,
    }
}
