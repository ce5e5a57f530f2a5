//! The values, other than counters, that one round hands to the next, and that lanes can carry all the same.

use smallvec::SmallVec;
use vct_ir::vir::{Op, Promises, Ty, Value};

use super::Obstacle;
use super::survey::Survey;
use crate::ssa::analysis::{Evolution, Evolutions, Recurrence};
use crate::ssa::graph::Graph;
use crate::ssa::passes::vector_costs::is_lane_type;

const CARRIED: Obstacle = "each round needs a value from the one before";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It gathers something from every round with this operation, in an order that does not matter.
    Gathers(Op),
    /// Any round may set it to this invariant.
    Becomes(Value),
    /// It is only something that the round before has worked out.
    Lags,
}

#[derive(Clone, Copy)]
pub struct Carried {
    pub recurrence: Recurrence,
    pub role: Role,
}

impl Carried {
    pub fn of(
        graph: &Graph,
        survey: &Survey,
        evolutions: &Evolutions,
        recurrence: Recurrence,
    ) -> Result<Carried, Obstacle> {
        let (Recurrence { phi, next, .. }, ty) = (recurrence, graph.ty(recurrence.phi));
        let mut states: SmallVec<[Value; 8]> = [phi][..].into();
        let is_in_body = |&value: &Value| graph.op(value) != Op::Phi || graph.block_of(value) != survey.header;
        for value in survey.rows(graph).filter(is_in_body) {
            if graph.operands(value).iter().any(|operand| states.contains(operand)) {
                states.push(value);
            }
        }
        if !states.contains(&next) {
            return is_lane_type(ty).then_some(Carried { recurrence, role: Role::Lags }).ok_or(CARRIED);
        }
        // Whatever depends on the phi must be a later state of it: one more operation, or a choice between states.
        let mut role = None;
        for &value in &states[1..] {
            let own = role_of(graph, evolutions, value, &states)?;
            if own.is_some_and(|own| role.replace(own).is_some_and(|earlier| earlier != own)) {
                return Err(CARRIED);
            }
        }
        let is_shared = |other: Value| other != phi && graph.operands(other).iter().any(|it| states.contains(it));
        let is_fit = match role {
            Some(Role::Gathers(Op::And | Op::Or | Op::Xor)) | Some(Role::Becomes(_)) => {
                ty == Ty::BOOL || is_lane_type(ty) && !ty.is_float()
            }
            _ => is_lane_type(ty),
        };
        let role = role.filter(|_| is_fit && !graph.phis(survey.header).any(is_shared));
        role.map(|role| Carried { recurrence, role }).ok_or(CARRIED)
    }
}

/// There is none for a row that only chooses between states.
fn role_of(graph: &Graph, evolutions: &Evolutions, value: Value, states: &[Value]) -> Result<Option<Role>, Obstacle> {
    use Op::*;
    let (row, operands) = (graph.row(value), graph.operands(value));
    let uses: SmallVec<[bool; 3]> = operands.iter().map(|operand| states.contains(operand)).collect();
    let op = match (row.op(), &uses[..]) {
        (Phi, _) | (Select, [false, ..]) => {
            let mut others = operands[usize::from(row.op() == Select)..].iter().filter(|it| !states.contains(it));
            let Some(&new) = others.next() else { return Ok(None) };
            let is_fixed = evolutions.of(new) == Evolution::Invariant && others.all(|&other| other == new);
            return is_fixed.then_some(Some(Role::Becomes(new))).ok_or(CARRIED);
        }
        (Sub, [true, false]) => Add,
        (FSub, [true, false]) => FAdd,
        (
            op @ (Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul | FMin | FMax),
            [true, false] | [false, true],
        ) => op,
        _ => return Err(CARRIED),
    };
    if op.is_on_floats() && !row.promises().contains(Promises::FAST_MATH) {
        return Err("it would combine floats in another order, which needs `fast_math`");
    }
    Ok(Some(Role::Gathers(op)))
}
