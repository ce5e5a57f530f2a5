//! Which calls the C compiler inlines in our place.
//!
//! C has no way to say that a statement came from another function, so a debugger sees an inlined frame only if the C
//! compiler made it. Under `-g`, a call that we would inline by choice is therefore left to that compiler's own, and one
//! that was promised is left for it to inline by force.

use vct_ir::config::{Config, Generator};
use vct_ir::vir::{Body, CallFlags, Facts, Op, Program, SymbolId, Value};

use super::{LARGEST_FRAME, can_be_inlined};
use crate::ssa::analysis::{Summary, World};
use crate::ssa::frame::slot_bytes;
use crate::ssa::graph::Graph;

/// Whether any call is left so. `config` names the back end.
pub fn leaves_inlining_to_c(config: &Config) -> bool {
    config.debug_info()
        && match config.backend().generator() {
            Some(Generator::C) => true,
            Some(Generator::Llvm | Generator::Native) | None => false,
        }
}

/// Whether gcc and clang can both be made to inline a function, with the meaning that our inliner would give it.
pub fn can_be_forced(program: &Program, callee: SymbolId, body: &Body) -> bool {
    can_be_inlined(body)
        && !body.values().any(|value| matches!(body.op(value), Op::StackAllocate | Op::Asm))
        && slot_bytes(body) <= LARGEST_FRAME
        && program.features(callee).is_none()
        && !program.symbol(callee).linkage.is_replaceable()
}

/// Whether a call that is fit to be inlined can be left to the C compiler.
pub(super) fn can_wait(graph: &Graph, world: &World<'_>, call: Value, callee: SymbolId, summary: &Summary) -> bool {
    let (program, flags) = (world.program, graph.heads[call].call_flags());
    let (own_facts, facts) = (program.symbol(world.function).facts, program.symbol(callee).facts);
    // The C compiler never sees the one's body, or the other's questions.
    if facts.contains(Facts::INLINE_ONLY) || summary.has_questions {
        return false;
    }
    !flags.contains(CallFlags::INLINE)
        || can_be_forced(program, callee, &summary.body)
            && !flags.contains(CallFlags::TAIL)
            && !(own_facts ^ facts).contains(Facts::NO_BUILTIN)
            && program.features(world.function).is_none()
            && world.safeguards_of(world.function) == world.safeguards_of(callee)
}
