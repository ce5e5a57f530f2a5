//! The entry of a function, with its blocks, its inlined calls and its variables.
//!
//! Blocks and inlined calls make one tree of *nodes*, numbered so that each comes after the one around it. A node covers
//! its own code and that of all the nodes in it. A block without variables is left out, and so is a node without code.

use gimli::constants as dw;
use vct_ir::support::table::Id;
use vct_ir::vir::Value;
use vct_ir::vir::debug::{FrameId, Item, ScopeId, Variable};

use super::entries::Entry;
use super::lines::Stretch;
use super::{Function, Reference, Unit};
use crate::backend::native::image::Spot;
use crate::backend::native::table::{Groups, Table};

/// A slot that needs no more than this is aligned where it stands.
const STACK_ALIGN: u64 = 16;

vct_ir::id! {
    /// The blocks under their own numbers, and then the inlined calls.
    struct NodeId;
}

const ROOT: NodeId = NodeId(0);

#[derive(Clone, Copy)]
struct Node {
    /// Itself, or the nearest one around it that is not left out.
    shown: NodeId,
    parent: NodeId,
    /// Where the code last entered it.
    entered: Option<u32>,
    /// In the function's list, which has them in order of scope.
    variables: (u32, u32),
}

#[derive(Default)]
pub(super) struct Scopes {
    nodes: Table<NodeId, Node>,
    visits: Vec<(NodeId, [u32; 2])>,
    ranges: Groups<NodeId, [u32; 2]>,
    children: Groups<NodeId, NodeId>,
    /// The nodes that are still to be written, last first. None stands for the end of a list of children.
    pending: Vec<Option<NodeId>>,
    callees: Vec<Reference>,
    /// By slot.
    offsets: Table<Value, Option<i64>>,
}

impl Scopes {
    pub fn describe<'a>(&mut self, function: Function<'a>, stretches: &[Stretch], unit: &mut Unit<'a>) {
        let Function { item, body, compiled, .. } = function;
        self.callees.clear();
        self.callees.extend(item.callees.iter().map(|callee| unit.callee(callee)));
        if !item.variables.is_empty() {
            self.offsets.reset(body.floating().len(), None);
            compiled.slots.iter().for_each(|&(slot, offset)| self.offsets[slot] = Some(offset));
        }
        self.plant(item);
        self.measure(item, stretches, compiled.code_size);
        self.pending.push(Some(ROOT));
        while let Some(next) = self.pending.pop() {
            let Some(id) = next else {
                unit.entries.end_children();
                continue;
            };
            let ((first, end), children) = (self.nodes[id].variables, &self.children.items()[self.children.range(id)]);
            let has_children = first < end || !children.is_empty();
            self.pending.extend(has_children.then_some(None));
            self.pending.extend(children.iter().rev().copied().map(Some));
            match id {
                ROOT => start_function(function, has_children, unit),
                _ => self.start_node(function, id, has_children, unit),
            }
            item.variables[first as usize..end as usize].iter().for_each(|it| self.variable(function, it, unit));
        }
    }

    fn node_at(&self, item: &Item, scope: ScopeId, frame: Option<FrameId>) -> NodeId {
        self.nodes[NodeId::new(frame.map_or(scope.index(), |frame| item.scopes.len() + frame.index()))].shown
    }

    fn plant(&mut self, item: &Item) {
        self.nodes.clear();
        let mut end = 0;
        for (scope, &outer) in ScopeId::range(item.scopes.len()).zip(&item.scopes) {
            let (id, first) = (self.nodes.next_id(), end);
            end += item.variables[first..].iter().take_while(|variable| variable.scope == scope).count();
            let parent = if id == ROOT { ROOT } else { self.node_at(item, outer, None) };
            let shown = if first < end { id } else { parent };
            self.nodes.push(Node { shown, parent, entered: None, variables: (first as u32, end as u32) });
        }
        for frame in &item.frames {
            let (shown, parent) = (self.nodes.next_id(), self.node_at(item, frame.call.scope, frame.call.frame));
            self.nodes.push(Node { shown, parent, entered: None, variables: (0, 0) });
        }
    }

    /// Finds the ranges and the children of each node.
    fn measure(&mut self, item: &Item, stretches: &[Stretch], size: u32) {
        self.visits.clear();
        let mut current = ROOT;
        for &Stretch { start, scope, frame } in stretches {
            let next = self.node_at(item, scope, frame);
            self.cross(std::mem::replace(&mut current, next), next, start);
        }
        self.cross(current, ROOT, size);
        let nodes = &self.nodes;
        self.ranges.fill(nodes.len(), self.visits.iter().copied());
        let visited = nodes.ids().filter(|&id| nodes[id].entered.is_some());
        self.children.fill(nodes.len(), visited.map(|id| (nodes[id].parent, id)));
    }

    /// Leaves and enters each node on the way between two.
    fn cross(&mut self, mut from: NodeId, mut to: NodeId, offset: u32) {
        while from != to {
            if from > to {
                let Node { entered, parent, .. } = self.nodes[from];
                self.visits.extend(entered.map(|start| (from, [start, offset])));
                from = parent;
            } else {
                self.nodes[to].entered = Some(offset);
                to = self.nodes[to].parent;
            }
        }
    }

    fn start_node(&self, Function { item, start, .. }: Function, id: NodeId, has_children: bool, unit: &mut Unit) {
        let frame = id.index().checked_sub(item.scopes.len()).map(|frame| &item.frames[frame]);
        let [whole, scattered] = match frame {
            Some(_) => [Entry::Call, Entry::ScatteredCall],
            None => [Entry::Block, Entry::ScatteredBlock],
        };
        let Unit { entries, ranges, ranges_section, .. } = unit;
        match &self.ranges.items()[self.ranges.range(id)] {
            &[[low, high]] => {
                let first = Spot { offset: start.offset + u64::from(low), ..start };
                entries.start_parent(whole, has_children).address(first).word(high - low);
            }
            several => {
                entries.start_parent(scattered, has_children).offset_in(*ranges_section, ranges.bytes.len());
                ranges.byte(dw::DW_RLE_base_address.0).address(start);
                several
                    .iter()
                    .for_each(|&[low, high]| _ = ranges.byte(dw::DW_RLE_offset_pair.0).number(low).number(high));
                ranges.byte(dw::DW_RLE_end_of_list.0);
            }
        }
        if let Some(frame) = frame {
            entries.reference(self.callees[frame.callee.index()]).spot(frame.call.spot);
        }
    }

    /// One that the code never touches has no place.
    fn variable(&self, function: Function, variable: &Variable, unit: &mut Unit) {
        let entry = if variable.parameter.is_some() { Entry::Parameter } else { Entry::Local };
        let out = unit.entries.start(entry).text(&variable.name).spot(variable.spot);
        out.reference(unit.types.entry(variable.ty)).expression(|out| {
            let Some(offset) = self.offsets[variable.slot] else { return };
            match function.body.row(variable.slot).slot_align() {
                ..=STACK_ALIGN => out.operation(dw::DW_OP_fbreg).signed(offset),
                align => {
                    out.operation(dw::DW_OP_fbreg).signed(offset + align as i64 - 1);
                    out.operation(dw::DW_OP_consts).signed(-(align as i64)).operation(dw::DW_OP_and)
                }
            };
        });
    }
}

fn start_function(Function { item, compiled, start, is_external, .. }: Function, has_children: bool, unit: &mut Unit) {
    let result = unit.types.result(item.ty);
    let out =
        unit.entries.start_parent(if result.is_some() { Entry::Function } else { Entry::Procedure }, has_children);
    out.text(&item.name).spot(item.spot).flag(is_external).address(start).word(compiled.code_size);
    out.expression(|out| _ = out.operation(dw::DW_OP_call_frame_cfa));
    if let Some(result) = result {
        out.reference(result);
    }
}
