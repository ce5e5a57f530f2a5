//! The cases of a `switch` as sorted ranges, which is how both the verifier and lowering want them.

use super::{Body, CasePattern, NodeId, TypeId, TypeKind, Types, View};
use crate::diag::{Code, Diagnostic};
use crate::support::table::sort_by_key;

/// Inclusive bounds as bit patterns, with `low <= high` in the order of the switch's type.
#[derive(Clone, Copy, Debug)]
pub struct CaseRange {
    pub low: u128,
    pub high: u128,
    pub pattern: CasePattern,
}

/// Sorts patterns whose bounds are all literals of type `ty`.
///
/// # Errors
///
/// An empty or overlapping pattern, or a bound that is not a literal, with the node to blame.
pub fn case_ranges(
    types: &Types,
    body: &Body,
    ty: TypeId,
    patterns: &[CasePattern],
) -> Result<Vec<CaseRange>, (NodeId, Diagnostic)> {
    let sign_bit = sign_bit(types, ty);
    let bound = |node| match body.view(node) {
        View::Literal(bits) => Ok(bits),
        _ => Err((node, Diagnostic::error(Code::NotConstant, "this case is not known at compile time"))),
    };
    let mut ranges = Vec::with_capacity(patterns.len());
    for &pattern in patterns {
        let (low, high) = (bound(pattern.low)?, bound(pattern.high.some().unwrap_or(pattern.low))?);
        if low ^ sign_bit > high ^ sign_bit {
            let error = Diagnostic::error(Code::InvalidSwitch, "this case is an empty range");
            return Err((pattern.low, error.with_remedy("put the lower bound first")));
        }
        ranges.push(CaseRange { low, high, pattern });
    }
    sort_by_key(&mut ranges, |range| range.low ^ sign_bit);
    match ranges.windows(2).find(|pair| pair[0].high ^ sign_bit >= pair[1].low ^ sign_bit) {
        Some(pair) => {
            let later = pair[0].pattern.low.max(pair[1].pattern.low);
            Err((later, Diagnostic::error(Code::InvalidSwitch, "this case overlaps an earlier one")))
        }
        None => Ok(ranges),
    }
}

/// Flipping this bit makes unsigned order agree with the type's.
fn sign_bit(types: &Types, ty: TypeId) -> u128 {
    match types.kind(ty) {
        TypeKind::Enum { base, .. } => sign_bit(types, base),
        TypeKind::Integer { signed: true, bits } => 1 << (bits - 1),
        _ => 0,
    }
}
