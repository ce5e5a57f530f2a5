//! Gives each row of a function its place, and says at which a debugger may stop.

use rustc_hash::FxHashMap;
use vct_ir::hir::tables::{ItemId, NodeId, View};
use vct_ir::support::table::Id;
use vct_ir::vir::debug::{Item, Place};
use vct_ir::vir::{Block, Body, Op, Origin, Properties};

use super::frames::Frames;
use super::{Describer, Scopes};

impl Describer<'_> {
    pub(super) fn place_rows(&mut self, (item, scopes): (ItemId, &Scopes), body: &Body, described: &mut Item) {
        let root = self.module.definition(item).expect("a function with a body has a source").body.root;
        let [first, entry] = [NodeId::new(0), root].map(|node| self.plan.origin(item, node));
        let own = |spot, scope| Place { spot, scope, frame: None, is_statement: true };
        let (mut frames, mut inlined) = (Frames::default(), FxHashMap::default());
        let mut last = (Origin::NONE, own(described.spot, Scopes::FUNCTION));
        // The place of the last statement in this block, and whether any has had code.
        let (mut statement, mut has_begun) = (None::<Place>, false);
        let first_exit = body.terminator(Block::ENTRY);
        described.rows.reserve_exact(body.row_count());
        for value in body.values() {
            let (op, origin) = (body.op(value), body.origins[value]);
            if origin != last.0 && op.is_placed() {
                let node = NodeId::from_word(origin.word().wrapping_sub(first.word()));
                let place = match scopes.of_nodes.get(node.index()) {
                    Some(&scope) => self.spot_of(item, node).map(|spot| own(spot, scope)),
                    None => *(inlined.entry(origin))
                        .or_insert_with(|| self.place((item, scopes), origin, &mut frames, described)),
                };
                last = place.map_or(last, |place| (origin, place));
            }
            let is_statement = match op {
                Op::LifetimeEnd => false,
                // A breakpoint on a function that starts with a loop goes on this jump, and so is not in the loop.
                Op::Jump if value == first_exit && !has_begun => true,
                Op::Jump => matches!(
                    self.view(origin),
                    Some(View::Break { .. } | View::Continue(_) | View::Goto(_) | View::Return(_))
                ),
                Op::Switch => origin != entry && !matches!(self.view(origin), Some(View::Block(_))),
                _ => origin != entry,
            };
            described.rows.push(match is_statement {
                _ if origin == entry && op != Op::Call && value < first_exit => None,
                true => Some(last.1),
                false => {
                    Some(Place { is_statement, ..statement.filter(|it| it.frame == last.1.frame).unwrap_or(last.1) })
                }
            });
            if op.has(Properties::ENDS_BLOCK) {
                statement = None;
            } else if is_statement && op.is_placed() {
                statement = Some(last.1);
                has_begun |= op.has(Properties::EFFECT) && op != Op::LifetimeStart;
            }
        }
    }

    fn view(&self, origin: Origin) -> Option<View<'_>> {
        let (item, node) = self.plan.node_of(origin)?;
        Some(self.module.definition(item)?.body.view(node))
    }
}
