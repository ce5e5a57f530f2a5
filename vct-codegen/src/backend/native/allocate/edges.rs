//! Makes the registers at the end of each edge agree with those at its start, in a block of its own where that takes code.

use vct_ir::support::table::{Id, Span};

use super::liveness::Liveness;
use super::moves::{Move, Place};
use super::{Holding, Sweep, frequency_at_birth};
use crate::backend::native::code::{
    Allocated, Block, BlockId, Class, Edge, EdgeId, Function, Inst, Object, RecipeId, Register, RegisterSet, Role,
    RowId, Size, Variable, Virtual,
};
use crate::backend::native::table::span;

/// What one edge does with one value. A register that is absent stands for the slot.
#[derive(Clone, Copy)]
struct Transfer {
    edge: EdgeId,
    source: Virtual,
    from: Register,
    /// Whether the source's slot has it, although it is in a register.
    is_stored: bool,
    /// The source itself, or the parameter that it becomes.
    target: Virtual,
    to: Register,
}

#[derive(Default)]
pub(super) struct Scratch {
    /// Those of one edge are together.
    transfers: Vec<Transfer>,
}

impl Scratch {
    /// Also counts the stores and marks the loads that they need. No value may be in a register.
    pub fn list_transfers(&mut self, code: &Function, live: &Liveness, sweep: &mut Sweep) {
        self.transfers.clear();
        let Sweep { values, ends, holdings, .. } = sweep;
        let is_joined = |&block: &BlockId| live.incoming[block].len() > 1 || code.blocks[block].parameters.len > 0;
        for block in code.blocks.ids().filter(is_joined) {
            // This marks the values that are live into the block, and in no register there.
            let entry = &holdings[ends[block].entry.range()];
            live.live_in[block].iter().for_each(|&value| values[value].live_into = block);
            entry.iter().for_each(|holding| values[holding.value].live_into = BlockId::NONE);
            for &edge in &live.incoming[block] {
                let (exit, first) = (&holdings[ends[code.edges[edge].from].exit.range()], self.transfers.len());
                let mut stored = RegisterSet::EMPTY;
                let own = |value, from, to| Transfer { edge, source: value, from, is_stored: false, target: value, to };
                for &Holding { value, register, is_stored } in exit {
                    values[value].place = register;
                    if is_stored {
                        stored |= register;
                    } else if values[value].live_into == block {
                        self.transfers.push(own(value, register, Register::NONE));
                    }
                }
                for &Holding { value, register, is_stored } in entry {
                    let from = values[value].place;
                    if from != register {
                        self.transfers.push(own(value, from, register));
                    }
                    if is_stored && from != Register::NONE && !stored.has(from) {
                        self.transfers.push(own(value, from, Register::NONE));
                    }
                }
                for transfer in self.transfers[first..].iter().filter(|transfer| transfer.to == Register::NONE) {
                    values[transfer.source].store_cost += code.edges[edge].frequency;
                }
                for (&source, &target) in code.arguments(edge).iter().zip(code.parameters(block)) {
                    let (from, to) = (values[source].place, values[target].birthplace);
                    if !live.uses[target].is_empty() && (from != to || to == Register::NONE) {
                        self.transfers.push(Transfer { edge, source, from, is_stored: stored.has(from), target, to });
                    }
                }
                for transfer in self.transfers[first..].iter().filter(|transfer| transfer.from == Register::NONE) {
                    values[transfer.source].is_spilled = !code.has_recipe(transfer.source);
                }
                exit.iter().for_each(|holding| values[holding.value].place = Register::NONE);
            }
        }
    }

    /// The slots must have been assigned.
    pub fn add_blocks(
        &mut self,
        code: &mut Function,
        live: &Liveness,
        sweep: &mut Sweep,
        out: &mut Allocated,
        keeps_origins: bool,
    ) {
        sweep.mover.spare = None;
        for transfers in self.transfers.chunk_by(|one, next| one.edge == next.edge) {
            let mut changes_slots = false;
            for &Transfer { source, from, is_stored, target, to, .. } in transfers {
                let slot = |value| Place::Slot(out.slots[value], value);
                let (standing, has_recipe) = (&sweep.values[source], code.has_recipe(source));
                if to == Register::NONE {
                    let is_same_slot = !has_recipe && out.slots[source] == out.slots[target];
                    let is_there = || {
                        from == Register::NONE
                            || is_stored
                            || standing.is_stored_at_birth(frequency_at_birth(code, live, source))
                    };
                    if !sweep.values[target].is_spilled || is_same_slot && is_there() {
                        continue;
                    }
                    changes_slots |= source != target;
                }
                let from = match from.some() {
                    Some(register) => Place::Register(register),
                    None if has_recipe => Place::Elsewhere,
                    None => slot(source),
                };
                sweep.mover.add(Move {
                    to: to.some().map_or_else(|| slot(target), Place::Register),
                    from,
                    value: source,
                });
            }
            if changes_slots && transfers.len() > 1 && sweep.mover.spare.is_none() {
                sweep.mover.spare = Some(spare_slot(code, out));
            }
            if !sweep.mover.is_empty() {
                let (start, from) = (out.rows.len(), code.edges[transfers[0].edge].from);
                sweep.mover.finish(code, &mut out.rows);
                out.rows.push(Inst::new(Role::Jump, Size::Bits64));
                out.blocks.push(span(start, out.rows.len()));
                if keeps_origins {
                    out.origins.resize(out.rows.len(), RowId::new(code.blocks[from].rows.range().end - 1));
                }
                split(code, transfers[0].edge);
            }
        }
    }
}

fn spare_slot(code: &mut Function, out: &mut Allocated) -> Place {
    let size = code.values.rows().iter().map(|value| value.class.size).max().unwrap_or(Size::Bits64);
    let name = code.values.push(Variable { class: Class { size, ..Class::VECTOR }, recipe: RecipeId::NONE });
    let object = code.objects.push(Object { size: size.bytes().into(), align: size.bytes().min(16) });
    out.slots.push(object);
    Place::Slot(object, name)
}

/// The new block has no selected rows, and the arguments go on its own edge.
fn split(code: &mut Function, id: EdgeId) {
    let (edge, middle, nothing) = (code.edges[id], code.blocks.next_id(), Span::default());
    let (from, to) = (code.blocks[edge.from], code.blocks[edge.to]);
    let own = code.edges.push(Edge { from: middle, ..edge });
    let stays_in_loop = (code.loops[from.innermost].header..code.loops[from.innermost].end).contains(&edge.to);
    let innermost = match code.is_header(edge.to) && edge.from < edge.to {
        true => code.loops[to.innermost].parent,
        false if stays_in_loop => from.innermost,
        false => to.innermost,
    };
    code.blocks.push(Block {
        rows: nothing,
        edges: span(own.index(), own.index() + 1),
        parameters: nothing,
        frequency: edge.frequency,
        innermost,
        is_cold: from.is_cold || to.is_cold || edge.frequency < 0.002 * from.frequency,
    });
    code.edges[id] = Edge { to: middle, arguments: nothing, ..edge };
}
