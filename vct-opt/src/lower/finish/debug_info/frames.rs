//! Places a function's rows in the source, and in the frames of the calls that were inlined into it.

use rustc_hash::FxHashMap;
use vct_ir::hir::tables::ItemId;
use vct_ir::support::table::Id;
use vct_ir::vir::Origin;
use vct_ir::vir::debug::{Callee, CalleeId, Frame, FrameId, Item, Place};

use super::{Describer, Scopes, name_of};

/// What has been described of one function's inlined calls.
#[derive(Default)]
pub(super) struct Frames {
    callees: FxHashMap<ItemId, CalleeId>,
    /// By the frame that holds the call, the call, and its callee.
    frames: FxHashMap<(Option<FrameId>, Origin, ItemId), FrameId>,
}

impl Describer<'_> {
    /// Where a row of `item` is. The frames that it is in are added to `described`.
    pub(super) fn place(
        &mut self,
        (item, scopes): (ItemId, &Scopes),
        origin: Origin,
        known: &mut Frames,
        described: &mut Item,
    ) -> Option<Place> {
        let mut outer: Option<(Origin, Place)> = None;
        for origin in self.plan.inlinings.chain(origin) {
            let Some((owner, node)) = self.plan.node_of(origin) else { continue };
            // What the compilation has added, and has no position, is no frame.
            let Some(spot) = self.spot_of(owner, node) else { continue };
            let frame = outer.map(|(call_origin, call)| {
                *known.frames.entry((call.frame, call_origin, owner)).or_insert_with(|| {
                    let callee = *known.callees.entry(owner).or_insert_with(|| {
                        described
                            .callees
                            .push(Callee { name: name_of(self.module, owner), spot: self.spot_of_item(owner) });
                        CalleeId::new(described.callees.len() - 1)
                    });
                    described.frames.push(Frame { callee, call });
                    FrameId::new(described.frames.len() - 1)
                })
            });
            let scope = if owner == item && frame.is_none() { scopes.of_nodes[node.index()] } else { Scopes::FUNCTION };
            outer = Some((origin, Place { spot, scope, frame, is_statement: true }));
        }
        outer.map(|(_, place)| place)
    }
}
