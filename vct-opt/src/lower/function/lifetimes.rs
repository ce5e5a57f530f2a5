//! Marks where each stack object comes into use and goes out of it, so that its storage can be shared.
//!
//! A variable lives from its declaration to the end of its block, and a temporary until the value that it helps to
//! compute has been delivered. A missing end only keeps an object alive for longer, but no jump may skip a start.

use smallvec::SmallVec;
use vct_ir::hir::tables::{Contents, LocalId, NodeId, TraitSetId, View};
use vct_ir::support::arena::Arena;
use vct_ir::support::table::{Id, IdSet, List};
use vct_ir::vir::{Op, Row, Ty, Value};

use super::Lowering;
use super::places::Home;

/// A jump ends at most this many lifetimes, which keeps the number of markers linear.
const MOST_ENDED_BY_A_JUMP: usize = 16;

/// How many blocks are around something.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Nesting(u32);

impl Nesting {
    const OUTSIDE: Nesting = Nesting(0);
    const BODY: Nesting = Nesting(1);
    /// For a jump that needs to end nothing, such as one out of the function.
    pub(super) const KEEPS_ALL: Nesting = Nesting(u32::MAX);
}

/// Where the lifetimes of a block's variables start.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Starts {
    AtDeclaration,
    /// The block has labels, so a `goto` may skip a declaration.
    AtEntry,
    /// They last as long as the function.
    Never,
}

#[derive(Clone, Copy)]
struct LiveSlot {
    slot: Value,
    nesting: Nesting,
}

/// The stack objects that are in use at the point that the walk has reached.
pub(super) struct Lifetimes {
    /// Innermost last.
    live: List<LiveSlot>,
    /// The statements that `goto *` can enter from outside.
    open_blocks: IdSet<NodeId>,
    nesting: Nesting,
    /// For the innermost block.
    starts: Starts,
}

impl Lifetimes {
    pub(super) fn new(arena: &Arena) -> Lifetimes {
        let (live, open_blocks) = (List::new(arena), IdSet::new(arena));
        Lifetimes { live, open_blocks, nesting: Nesting::OUTSIDE, starts: Starts::AtDeclaration }
    }

    pub(super) fn reset(&mut self) {
        self.live.clear();
        self.open_blocks.clear();
        (self.nesting, self.starts) = (Nesting::OUTSIDE, Starts::AtDeclaration);
    }

    /// How many have started and not ended.
    #[inline]
    pub(super) fn count(&self) -> usize {
        self.live.len()
    }

    #[inline]
    pub(super) fn nesting(&self) -> Nesting {
        self.nesting
    }

    /// Whether a jump to somewhere with this nesting leaves any lifetime behind.
    #[inline]
    pub(super) fn are_ended_by_jump(&self, target: Nesting) -> bool {
        self.live.last().is_some_and(|live| live.nesting > target)
    }
}

impl Lowering<'_> {
    pub(super) fn start_lifetime(&mut self, slot: Value) {
        self.emit(Row::new(Op::LifetimeStart, Ty::VOID, [slot]));
        self.lifetimes.live.push(LiveSlot { slot, nesting: self.lifetimes.nesting });
    }

    /// Ends the lifetimes after the first `count`.
    #[inline]
    pub(super) fn end_lifetimes(&mut self, count: usize) {
        while self.lifetimes.live.len() > count {
            if let (Some(live), Some(_)) = (self.lifetimes.live.pop(), self.block.some()) {
                self.emit(Row::new(Op::LifetimeEnd, Ty::VOID, [live.slot]));
            }
        }
    }

    /// Ends what a jump to somewhere with this nesting leaves behind, on the jump's path only.
    #[inline]
    pub(super) fn end_lifetimes_for_jump(&mut self, target: Nesting) {
        if self.lifetimes.are_ended_by_jump(target) && self.block.some().is_some() {
            let left = self.lifetimes.live.iter().rev().take_while(|live| live.nesting > target);
            for live in left.take(MOST_ENDED_BY_A_JUMP) {
                self.graph.append(self.block, Row::new(Op::LifetimeEnd, Ty::VOID, [live.slot]));
            }
        }
    }

    /// Runs `lower` one block deeper.
    #[inline]
    pub(super) fn in_block(&mut self, block: NodeId, statements: &[NodeId], lower: impl FnOnce(&mut Self)) {
        let outer = (self.lifetimes.nesting, self.lifetimes.starts);
        (self.lifetimes.nesting, self.lifetimes.starts) = (Nesting(outer.0.0 + 1), Starts::AtDeclaration);
        if self.has_gotos() {
            self.enter_block_with_gotos(block, statements);
        }
        lower(self);
        (self.lifetimes.nesting, self.lifetimes.starts) = outer;
    }

    fn enter_block_with_gotos(&mut self, block: NodeId, statements: &[NodeId]) {
        let is_open = self.lifetimes.nesting == Nesting::BODY || self.lifetimes.open_blocks.contains(block);
        let mut declarations = SmallVec::<[(LocalId, NodeId); 8]>::new();
        for &(mut node) in statements {
            while let View::Labeled { label, statement } = self.body.view_inlined(node) {
                self.jumps.set_nesting(label, self.lifetimes.nesting);
                (self.lifetimes.starts, node) = (Starts::AtEntry, statement);
            }
            if !is_open && let View::Declare { local, .. } = self.body.view_inlined(node) {
                declarations.push((local, node));
            }
        }
        if is_open {
            self.lifetimes.starts = Starts::Never;
        } else if self.lifetimes.starts == Starts::AtEntry {
            for (local, node) in declarations {
                if let Home::Memory(memory) = self.make_home(local, self.body.traits_of(node)) {
                    self.start_lifetime(memory.address);
                }
            }
        }
    }

    /// The home of a local whose declaration has been reached.
    #[inline]
    pub(super) fn declared_home(&mut self, local: LocalId, traits: TraitSetId) -> Home {
        if self.lifetimes.starts == Starts::AtEntry { self.homes[local] } else { self.make_home(local, traits) }
    }

    /// Starts the lifetime of a variable that is being declared. A front end that leaves storage unset for the whole
    /// function says itself when it is in use.
    pub(super) fn start_variable(&mut self, slot: Value, is_unset: bool) {
        if self.lifetimes.starts == Starts::AtDeclaration && !(is_unset && self.lifetimes.nesting == Nesting::BODY) {
            self.start_lifetime(slot);
        }
    }

    /// Finds the blocks that `goto *` can enter from outside: those around a label whose address is taken.
    pub(super) fn find_open_blocks(&mut self) {
        if !self.contents.contains(Contents::GOTO_INDIRECT) {
            return;
        }
        let mut parents = List::filled(self.lifetimes.live.arena(), self.body.node_count(), NodeId::NONE);
        let mut pending = vec![self.body.root];
        while let Some(node) = pending.pop() {
            let view = self.body.view(node);
            if matches!(view, View::Labeled { label, .. } if self.body.labels[label].address_uses > 0) {
                let mut around = node;
                while around != NodeId::NONE && self.lifetimes.open_blocks.insert(around) {
                    around = parents[around.index()];
                }
            }
            view.for_each_child(|child| {
                parents[child.index()] = node;
                pending.push(child);
            });
        }
    }

    /// Ends the lifetimes that `goto *` leaves behind. No block that it can enter has any variable among them.
    pub(super) fn end_lifetimes_for_indirect_jump(&mut self) {
        self.end_lifetimes_for_jump(Nesting::BODY);
    }
}
