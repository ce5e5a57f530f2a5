//! Recognises what gcc 12 would miscompile, so that it can be spelt in another way.

use smallvec::SmallVec;
use vct_ir::support::table::Id;
use vct_ir::vir::{Body, Op, Value, sign_extend};

/// How many operations are followed back from a value.
const DEEPEST: u32 = 5;
/// How many rows on each side of a store are searched for other accesses.
const FARTHEST_ACCESS: usize = 32;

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

/// Whether a store is in a loop whose rounds each access several neighbours of an array, and reach into another round's.
/// gcc's vectoriser moves such a group as one, past what it depends on.
pub(super) fn meets_other_round(body: &Body, store: Value) -> bool {
    let (base, stored) = base_and_offset(body, store);
    let Some(step) = smallest_step(body, base, DEEPEST) else { return false };
    let rows = store.index().saturating_sub(FARTHEST_ACCESS)..body.row_count().min(store.index() + FARTHEST_ACCESS);
    let accesses = rows.map(Value::new).filter(|&value| matches!(body.op(value), Op::Load | Op::Store));
    let offsets: SmallVec<[i64; 8]> = accesses
        .map(|access| base_and_offset(body, access))
        .filter(|&(other, _)| other == base)
        .map(|it| it.1)
        .collect();
    let has_neighbour = |offset: &i64| offsets.iter().any(|other| (1..step).contains(&offset.abs_diff(*other)));
    offsets.iter().any(|offset| offset.abs_diff(stored) >= step) && offsets.iter().any(has_neighbour)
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
