//! What callers may rely on about a finished function.

use vct_ir::vir::{Body, Facts, Op, Properties, Ty, Value};

use crate::ssa::analysis::Escapes;
use crate::ssa::frame::{call_bytes, slot_bytes};
use crate::ssa::passes::World;
use crate::ssa::passes::inline::{can_be_inlined, cost_of_body};

pub struct Summary {
    /// What callers inline.
    pub body: Body,
    /// The function's own code, if `body` has questions that only a caller can answer.
    pub settled: Option<Body>,
    /// Inferred, on top of the symbol's own. Writes on a path that never returns do not count against `NO_WRITE`.
    pub facts: Facts,
    pub cost: u32,
    /// At most what its slots and the arguments of its calls take.
    pub frame_bytes: u64,
    pub can_be_inlined: bool,
    pub trace: String,
    /// A bit for each of the first parameters that may escape.
    escaping: u64,
}

impl Summary {
    /// Claims nothing about what the function does.
    pub fn plain(body: Body, world: &World<'_>) -> Summary {
        Summary {
            cost: cost_of_body(&body),
            frame_bytes: slot_bytes(&body) + call_bytes(&body, &world.program.pools),
            can_be_inlined: can_be_inlined(&body),
            facts: Facts::empty(),
            escaping: u64::MAX,
            trace: String::new(),
            settled: None,
            body,
        }
    }

    pub fn inferred(body: Body, escapes: &mut Escapes, world: &World<'_>) -> Summary {
        // A call that is not inlined reaches the definition in another object, which may do more than this copy.
        if world.program.symbol(world.function).facts.contains(Facts::INLINE_ONLY) {
            return Summary::plain(body, world);
        }
        escapes.follow_parameters(&body, world);
        let escaping = body.floating().filter(|&value| body.op(value) == Op::Parameter && !escapes.is_private(value));
        let escaping =
            escaping.fold(0, |bits, parameter| bits | 1u64.unbounded_shl(body.row(parameter).number() as u32));
        let fixed =
            world.signature_of(world.function).and_then(|signature| world.program.pools.signature(signature).fixed);
        Summary {
            facts: effects(&body, world),
            escaping: escaping | fixed.map_or(0, |fixed| u64::MAX.unbounded_shl(fixed)),
            ..Summary::plain(body, world)
        }
    }

    pub fn with_trace(self, trace: String) -> Summary {
        Summary { trace, ..self }
    }

    /// The body that a back end gets.
    pub fn output(&self) -> &Body {
        self.settled.as_ref().unwrap_or(&self.body)
    }

    pub fn into_output(self) -> Body {
        self.settled.unwrap_or(self.body)
    }

    pub fn keeps_no_copy_of(&self, parameter: usize) -> bool {
        parameter < 64 && self.escaping >> parameter & 1 == 0
    }
}

fn effects(body: &Body, world: &World<'_>) -> Facts {
    const QUIET: Facts = Facts::NO_READ.union(Facts::NO_WRITE).union(Facts::RETURNS);
    let mut facts = QUIET | Facts::NO_RETURN | Facts::RESULT_NON_NULL;
    for block in body.blocks.ids() {
        let (terminator, mut kept) = (body.terminator(block), QUIET);
        for value in body.rows_of(block).filter(|_| facts.intersects(QUIET)) {
            kept &= effects_of_row(body, world, value);
        }
        if body.successors(block).iter().any(|edge| edge.block <= block) {
            kept -= Facts::RETURNS;
        }
        match body.op(terminator) {
            Op::Unreachable if !kept.contains(Facts::NO_WRITE) => kept = Facts::NO_WRITE,
            Op::Return => {
                facts -= Facts::NO_RETURN;
                if !matches!(*body.operands(terminator), [result] if body.ty(result) == Ty::PTR && world.is_non_null(body, result))
                {
                    facts -= Facts::RESULT_NON_NULL;
                }
            }
            _ => {}
        }
        facts -= QUIET - kept;
    }
    facts
}

/// Which of `NO_READ`, `NO_WRITE` and `RETURNS` the row leaves standing.
fn effects_of_row(body: &Body, world: &World<'_>, value: Value) -> Facts {
    let row = body.row(value);
    let unless_own =
        |address: usize, effect: Facts| if is_own_stack(body, row.operand(address)) { Facts::empty() } else { effect };
    let lost = match row.op() {
        Op::Call if body.callee(value) == Some(world.function) => Facts::RETURNS,
        Op::Call => return world.call_facts(body, value),
        Op::Load | Op::Store | Op::Copy | Op::Move | Op::Fill if row.is_volatile() => Facts::all(),
        Op::Load => unless_own(0, Facts::NO_READ),
        Op::Store | Op::Fill => unless_own(0, Facts::NO_WRITE),
        Op::Copy | Op::Move => unless_own(0, Facts::NO_WRITE) | unless_own(1, Facts::NO_READ),
        Op::LifetimeStart | Op::LifetimeEnd => Facts::empty(),
        Op::FrameAddress | Op::ReturnAddress | Op::StackAllocate => Facts::NO_READ,
        op if op.has(Properties::READS | Properties::WRITES) => Facts::all(),
        _ => Facts::empty(),
    };
    !lost
}

fn is_own_stack(body: &Body, address: Value) -> bool {
    let base = |&address: &Value| matches!(body.op(address), Op::Offset | Op::Index).then(|| body.operand(address, 0));
    std::iter::successors(Some(address), base).take(4).any(|address| body.op(address) == Op::Slot)
}
