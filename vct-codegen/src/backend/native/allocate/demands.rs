//! Measures what each loop asks of the registers, beyond the values that are live at its header.

use super::liveness::Liveness;
use crate::backend::native::code::{BlockId, Function, LoopId, RegisterSet, Role};
use crate::backend::native::table::Table;

/// A block counts in full if it runs in at least this share of its loop's turns.
const HOT: f32 = 0.25;

#[derive(Clone, Copy, Default)]
pub struct Demand {
    /// By bank: how many more values are live at its busiest than at its header.
    pub temporaries: [usize; 2],
    /// How often it makes a call.
    pub calls: f32,
    /// What its instructions, apart from calls, often need for themselves.
    pub pinned: RegisterSet,
    at_header: [i32; 2],
    hot_peaks: [i32; 2],
    /// The sums of its blocks' peaks and of their number, both weighted by frequency.
    weighted_peaks: [f32; 2],
    weight: f32,
}

#[derive(Default)]
pub struct Demands {
    pub loops: Table<LoopId, Demand>,
    /// By position and bank: the values that the row makes, less those that die there.
    changes: Vec<[i32; 2]>,
}

impl Demands {
    pub fn measure(&mut self, code: &Function, live: &Liveness) {
        self.loops.reset(code.loops.len(), Demand::default());
        if code.loops.len() == 1 {
            return;
        }
        self.changes.clear();
        self.changes.resize(code.rows.len(), [0; 2]);
        for value in code.values.ids() {
            let (life, bank, uses) = (&live.lives[value], code.class(value).bank as usize, &live.uses[value]);
            if life.block != BlockId::NONE && !life.is_homeless && !uses.is_empty() {
                if !life.is_parameter {
                    self.changes[life.start as usize - 1][bank] += 1;
                }
                uses.iter()
                    .filter(|one| one.is_last())
                    .for_each(|one| self.changes[one.position() as usize][bank] -= 1);
            }
        }
        for block in code.blocks.ids().filter(|&block| code.blocks[block].innermost != LoopId::ROOT) {
            self.add_block(code, live, block);
        }
        for id in code.loops.ids().skip(1).rev() {
            let demand = &mut self.loops[id];
            for bank in 0..2 {
                let usual = (demand.weighted_peaks[bank] / demand.weight).ceil() as i32;
                demand.temporaries[bank] = (demand.hot_peaks[bank].max(usual) - demand.at_header[bank]).max(0) as usize;
            }
            let calls = demand.calls;
            self.loops[code.loops[id].parent].calls += calls;
        }
    }

    fn add_block(&mut self, code: &Function, live: &Liveness, id: BlockId) {
        let (block, mut count) = (code.blocks[id], [0; 2]);
        for &value in live.live_in[id].iter().chain(code.parameters(id)).filter(|&&value| !code.has_recipe(value)) {
            count[code.class(value).bank as usize] += 1;
        }
        let (demand, header) = (&mut self.loops[block.innermost], code.loops[block.innermost].header);
        if id == header {
            demand.at_header = count;
        }
        let (is_hot, mut peaks) = (block.frequency >= HOT * code.blocks[header].frequency, count);
        for (row, change) in code.rows.rows()[block.rows.range()].iter().zip(&self.changes[block.rows.range()]) {
            count = [count[0] + change[0], count[1] + change[1]];
            peaks = [peaks[0].max(count[0]), peaks[1].max(count[1])];
            match row.pins() {
                Some(_) if row.role == Role::Call => demand.calls += block.frequency,
                Some(pins) if is_hot => {
                    let inputs = code.pinned_inputs(pins).iter().map(|&(_, register)| register);
                    demand.pinned |= code.pins[pins].clobbers | inputs.collect::<RegisterSet>();
                }
                _ => {}
            }
        }
        demand.weight += block.frequency;
        for (bank, peak) in peaks.into_iter().enumerate() {
            demand.weighted_peaks[bank] += peak as f32 * block.frequency;
            demand.hot_peaks[bank] = demand.hot_peaks[bank].max(if is_hot { peak } else { 0 });
        }
    }
}
