//! Lays out the stack frame of a finished function, for any back end.
//!
//! Slots that are never in use together share an *area*, which is named by its largest slot. A frame that may reach
//! past the page that guards the end of the stack has to be touched a page at a time as it grows, and the layout says
//! which parts make it so.

mod private;
mod results;
mod sharing;

use vct_ir::config::Level;
use vct_ir::support::table::Id;
use vct_ir::vir::{Body, Mode, Op, Pools, Program, Row, Value};

pub(crate) use self::private::change_private_signatures;
pub(crate) use self::results::pass_result_addresses_plainly;
use self::sharing::Sharer;

/// The largest frame that needs no probe: a page, less room for saved registers and spills.
const LARGEST_UNPROBED: u64 = 3072;
/// How much of a probed frame is still made by the prologue, which keeps small slots cheap to address.
const FIXED_PART: u64 = 1024;
/// A prologue gets more alignment than this by lowering the stack pointer, with no probe.
const STACK_ALIGN: u64 = 16;
/// Sharing blurs an optimising compiler's view of what escapes, so it has to save something.
pub const SMALLEST_SHARED_FRAME: u64 = 256;

/// The storage of one slot or of several.
#[derive(Clone, Copy)]
pub struct Area {
    /// The slot that it is named by.
    pub owner: Value,
    pub size: u32,
    pub align: u64,
    pub is_shared: bool,
    /// Whether it is among those that make the frame large. Where the prologue does not probe, such an area is
    /// allocated after it, once its pages have been touched.
    pub needs_probes: bool,
}

/// One function's layout, with scratch that the next one reuses.
#[derive(Default)]
pub struct Frame {
    /// By floating value. Only that of an owner is complete.
    areas: Vec<Area>,
    sharer: Sharer,
}

fn slots(body: &Body) -> impl Iterator<Item = Value> + Clone {
    body.floating().filter(|&value| body.op(value) == Op::Slot)
}

/// The sum of the slots, as if none were shared.
pub fn slot_bytes(body: &Body) -> u64 {
    slots(body).map(|slot| u64::from(body.row(slot).slot_size()).max(body.row(slot).slot_align())).sum()
}

/// The most stack that the arguments and the result of one call may take.
pub(crate) fn call_bytes(body: &Body, pools: &Pools) -> u64 {
    let bytes_of = |call| {
        let parameters = pools.signature(body.row(call).signature()).parameters;
        let copied = parameters.iter().filter(|it| matches!(it.mode(), Mode::ByValue | Mode::IndirectResult));
        copied.map(|it| u64::from(it.size)).sum::<u64>() + 8 * parameters.len().saturating_sub(6) as u64
    };
    body.values().filter(|&value| body.op(value) == Op::Call).map(bytes_of).max().unwrap_or(0)
}

/// A guess at what the system compiler adds to a frame for calls and spills.
pub fn hidden_bytes(body: &Body, pools: &Pools, level: Level) -> u64 {
    let bytes_a_row = if level == Level::O0 { 8 } else { 1 };
    call_bytes(body, pools) + bytes_a_row * body.row_count() as u64
}

/// Whether a frame of this size could step over a guard page.
pub fn may_pass_guard(bytes: u64) -> bool {
    bytes > LARGEST_UNPROBED
}

impl Frame {
    /// Gives each slot an area of its own.
    pub fn reset(&mut self, body: &Body) {
        let area = |owner| {
            let row = body.row(owner);
            Area { owner, size: row.slot_size().max(1), align: row.slot_align(), is_shared: false, needs_probes: false }
        };
        self.areas.clear();
        self.areas.extend(body.floating().map(area));
    }

    /// Lets the slots that `may_share` picks use the same areas where they can.
    ///
    /// Between the last use of one slot and the first of the next in its area, there is a `LifetimeEnd` of the former.
    /// The back end must keep accesses from crossing it, whatever their alias classes.
    pub fn share(&mut self, program: &Program, body: &Body, may_share: impl Fn(Row) -> bool) {
        let areas = &mut self.areas;
        self.sharer.share(program, body, slots(body).filter(|&slot| may_share(body.row(slot))), |slot, owner| {
            areas[slot.index()].owner = owner;
            let area = &mut areas[owner.index()];
            (area.align, area.is_shared) = (area.align.max(body.row(slot).slot_align()), true);
        });
    }

    /// Marks the areas that need probes, among those whose owners `may_move` picks and those whose alignment alone could
    /// skip the guard. Returns the size of the others.
    pub fn plan_probes(&mut self, body: &Body, may_move: impl Fn(Row) -> bool) -> u64 {
        let bytes = |area: Area| u64::from(area.size) + area.align - 1;
        let total = self.areas(body).map(bytes).sum();
        if !may_pass_guard(total) {
            return total;
        }
        let mut fixed = 0;
        for slot in slots(body) {
            let area = &mut self.areas[slot.index()];
            if area.owner == slot {
                let is_awkward = fixed + bytes(*area) > FIXED_PART || area.align > STACK_ALIGN;
                area.needs_probes = is_awkward && may_move(body.row(slot)) || may_pass_guard(area.align);
                fixed += if area.needs_probes { 0 } else { bytes(*area) };
            }
        }
        fixed
    }

    #[inline]
    pub fn area_of(&self, slot: Value) -> Area {
        self.areas[self.areas[slot.index()].owner.index()]
    }

    pub fn areas(&self, body: &Body) -> impl Iterator<Item = Area> {
        slots(body).map(|slot| (slot, self.areas[slot.index()])).filter(|(slot, it)| it.owner == *slot).map(|it| it.1)
    }
}
