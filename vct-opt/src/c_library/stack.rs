//! Estimates how much stack a function must have left when it checks.

use vct_ir::hir::tables::{ItemId, Snapshot, TypeId, View};
use vct_ir::support::table::{Id, descend};

use crate::hir::calls::function_definition;
use crate::lower::Duties;

/// For the C library, the host's callbacks, signals, and raising the panic.
const RESERVE: u64 = 32 << 10;
/// Saved registers and spills.
const FRAME_OVERHEAD: u64 = 128;
/// Inlining may put several copies of a function's variables in one frame.
const COPIES: u64 = 3;

/// By item. `calls` go from caller to callee, and may name one node past the items, for what is outside the library.
pub(super) fn needs(module: &Snapshot<'_>, calls: &[(ItemId, ItemId)], duties: &[Duties]) -> Vec<u64> {
    let mut callees = vec![Vec::new(); duties.len() + 1];
    calls.iter().for_each(|&(caller, callee)| callees[caller.index()].push(callee.index()));
    let frames = module.items().map(|item| frame_size(module, item)).chain([0]).collect();
    let mut chains = Chains { callees: &callees, duties, frames, longest: vec![None; callees.len()] };
    (0..duties.len()).map(|item| chains.longest_from(item).saturating_mul(COPIES).saturating_add(RESERVE)).collect()
}

/// Its variables, and the aggregates that it makes or passes.
fn frame_size(module: &Snapshot<'_>, item: ItemId) -> u64 {
    let Some(body) = function_definition(module, item).map(|definition| &definition.body) else { return 0 };
    let size = |ty: TypeId| module.tables.types.try_layout(ty).map_or(0, |layout| layout.size);
    let locals = body.locals.ids().map(|local| size(body.locals[local].ty));
    let passed = body.calls().flat_map(|call| {
        let arguments = if let View::Call { arguments, .. } = body.view(call) { arguments } else { &[] };
        arguments.iter().copied().chain([call]).map(|node| size(body.types[node]))
    });
    locals.chain(passed).fold(FRAME_OVERHEAD, u64::saturating_add)
}

struct Chains<'a> {
    callees: &'a [Vec<usize>],
    duties: &'a [Duties],
    frames: Vec<u64>,
    longest: Vec<Option<u64>>,
}

impl Chains<'_> {
    /// A chain ends with a callee that checks, since that has made its frame by then.
    fn longest_from(&mut self, function: usize) -> u64 {
        if let Some(known) = self.longest[function] {
            return known;
        }
        self.longest[function] = Some(self.frames[function]);
        let callees = self.callees;
        let beneath = callees[function].iter().map(|&callee| {
            let checks = self.duties.get(callee).is_some_and(|duties| duties.contains(Duties::COUNTS_DEPTH));
            if checks { self.frames[callee] } else { descend(|| self.longest_from(callee)) }
        });
        let longest = beneath.max().unwrap_or(0).saturating_add(self.frames[function]);
        self.longest[function] = Some(longest);
        longest
    }
}
