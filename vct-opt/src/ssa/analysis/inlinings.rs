//! Which calls a row was inlined through, for `-g`.
//!
//! The copy of a row gets a new origin, which stands for a pair: the row's origin in the callee, and that of the call.
//! Either may be such a pair itself. Passes carry it along as they do any origin.

use vct_ir::support::arena::Arena;
use vct_ir::support::table::Interner;
use vct_ir::vir::Origin;

vct_ir::id! { struct PairId; }

/// Set in the origins that stand for pairs. No module has this many nodes.
const PAIR: u32 = 1 << 31;

/// Several threads add to it, so the order of the origins that it makes must not reach the output.
pub struct Inlinings(Interner<PairId, Origin>);

impl Inlinings {
    pub fn new(arena: &Arena) -> Inlinings {
        Inlinings(Interner::new(arena))
    }

    /// The origin for the copy of a row that is inlined at `call`.
    pub fn origin_of_copy(&self, row: Origin, call: Origin) -> Origin {
        if row == Origin::NONE || call == Origin::NONE {
            return row;
        }
        Origin::from_word(PAIR | self.0.intern(&[row, call]).word())
    }

    fn pair(&self, origin: Origin) -> Option<&[Origin]> {
        origin.some().filter(|it| it.word() & PAIR != 0).map(|it| &self.0[PairId::from_word(it.word() & !PAIR)])
    }

    /// The origin that a row had before it was ever inlined.
    pub fn innermost(&self, mut origin: Origin) -> Origin {
        while let Some(pair) = self.pair(origin) {
            origin = pair[0];
        }
        origin
    }

    /// The origins of the calls that a row was inlined through, outermost first, and then its own.
    pub fn chain(&self, origin: Origin) -> Vec<Origin> {
        let (mut chain, mut pending) = (Vec::new(), vec![origin]);
        while let Some(origin) = pending.pop() {
            match self.pair(origin) {
                Some(pair) => pending.extend(pair),
                None => chain.push(origin),
            }
        }
        chain
    }
}
