//! Decides which variables of a flattened body live in the frame, and where, and moves them there.
//!
//! Nodes are timed in the order written. A variable lasts from its first mention to its last, and on to any `goto` that
//! leads back between the two. It is in the frame if a suspension falls in that time, and shares its room with those
//! whose times are apart from its own.

use std::collections::BTreeMap;

use vct_ir::hir::Builtin;
use vct_ir::hir::tables::{Body, Layout, LocalId, LocalKind, LocalRow, NodeId, TraitSetId, View};
use vct_ir::support::limits::COROUTINE_FRAME_ALIGN;
use vct_ir::support::table::{Id, sort};
use vct_ir::traits::{Trait, TraitKind};

use super::HEADER_BYTES;
use super::edit::Edit;
use crate::hir::copy::for_each_node;

/// What flattening has learnt of when variables are needed.
#[derive(Default)]
pub(super) struct Extents {
    /// Those whose scope holds a suspension.
    pub variables: Vec<LocalId>,
    /// The statements at which the coroutine goes on.
    pub suspensions: Vec<NodeId>,
    /// A tree, and a statement at which the variables that it names may be used.
    pub late_uses: Vec<(NodeId, NodeId)>,
}

pub(super) struct Frame {
    pub size: u64,
    pub offsets: BTreeMap<LocalId, u64>,
}

/// The first and the last time, and the variable.
type Life = (usize, usize, LocalId);

/// Those that are in the frame, by their first time.
fn lives(body: &Body, extents: &Extents, parameters: &[LocalId]) -> Vec<Life> {
    let (mut times, mut label_times) = (vec![0; body.node_count()], vec![None; body.labels.len()]);
    let mut spans: Vec<Option<(usize, usize)>> = vec![None; body.locals.len()];
    let mut mention = |local: LocalId, time: usize| {
        let (first, last) = spans[local.index()].unwrap_or((time, time));
        spans[local.index()] = Some((first.min(time), last.max(time)));
    };
    let (mut jumps_back, mut last_indirect_jump) = (Vec::new(), 0);
    for (time, node) in body.nodes().enumerate() {
        times[node.index()] = time;
        match body.view(node) {
            View::Local(local) | View::Declare { local, .. } => mention(local, time),
            View::Labeled { label, .. } => label_times[label.index()] = Some(time),
            View::Goto(label) => jumps_back.extend(label_times[label.index()].map(|target| (target, time))),
            View::GotoIndirect(_) => last_indirect_jump = time,
            _ => {}
        }
    }
    let addressed = body.labels.ids().filter(|&label| body.labels[label].address_uses > 0);
    jumps_back.extend(addressed.filter_map(|label| Some((label_times[label.index()]?, last_indirect_jump))));
    sort(&mut jumps_back);
    for &(tree, statement) in &extents.late_uses {
        for_each_node(body, tree, |_, view| {
            if let View::Local(local) = view {
                mention(local, times[statement.index()]);
            }
        });
    }
    let life = |local: LocalId, is_parameter: bool| {
        let (first, mut last) = spans[local.index()]?;
        let first = if is_parameter { 0 } else { first };
        for &(target, source) in &jumps_back[jumps_back.partition_point(|&(target, _)| target <= first)..] {
            if target > last {
                break;
            }
            last = last.max(source);
        }
        let next = extents.suspensions.partition_point(|landing| times[landing.index()] < first);
        let is_crossed = extents.suspensions.get(next).is_some_and(|landing| times[landing.index()] < last);
        (is_parameter || is_crossed).then_some((first, last, local))
    };
    let mut lives: Vec<Life> = parameters.iter().filter_map(|&parameter| life(parameter, true)).collect();
    lives.extend(extents.variables.iter().filter_map(|&variable| life(variable, false)));
    sort(&mut lives);
    lives
}

/// `frame` is the local that points to it. `shows_variables` says that a debugger will look for them.
pub(super) fn move_variables(edit: &mut Edit<'_>, extents: &Extents, frame: LocalId, shows_variables: bool) -> Frame {
    let (tables, body) = (edit.tables, &*edit.body);
    let parameters: Vec<_> = body.locals.ids().filter(|&it| body.locals[it].kind() == LocalKind::Parameter).collect();
    let (nodes, mut traits) = (body.nodes().collect::<Vec<_>>(), vec![TraitSetId::EMPTY; body.locals.len()]);
    for &node in &nodes {
        if let View::Declare { local, .. } = body.view(node) {
            traits[local.index()] = body.traits_of(node);
        }
    }
    let layout = |local: LocalId| {
        let Layout { size, align } = tables.types.layout(body.locals[local].ty);
        let asked = tables.traits.integer(traits[local.index()], TraitKind::Align).map_or(1, |align| align as u64);
        Layout { size, align: align.max(asked).min(COROUTINE_FRAME_ALIGN) }
    };
    let placed = lay_out(&lives(body, extents, &parameters), layout);

    let has = |local: LocalId, kind| tables.traits.find(traits[local.index()], kind).is_some();
    let storage = |edit: &mut Edit<'_>, local: LocalId, offset| {
        let ty = edit.body.locals[local].ty;
        let place = edit.field(frame, offset, ty);
        if has(local, TraitKind::Volatile) {
            edit.annotate(place, TraitKind::Volatile);
        }
        // Only a value that an expression holds can be so aligned, and nothing can take its address.
        if tables.types.layout(ty).align > COROUTINE_FRAME_ALIGN {
            edit.annotate(place, Trait::new(TraitKind::Align).integer(COROUTINE_FRAME_ALIGN));
        }
        place
    };
    for node in nodes {
        let (View::Local(local) | View::Declare { local, .. }) = edit.body.view(node) else { continue };
        let Some(&offset) = placed.offsets.get(&local) else { continue };
        edit.position = edit.body.positions[node];
        let place = storage(edit, local, offset);
        match edit.body.view(node) {
            View::Declare { value: None, .. } if has(local, TraitKind::Uninit) => {
                edit.body.replace(node, View::Block(&[]));
            }
            View::Declare { value, .. } => {
                let ty = edit.body.locals[local].ty;
                let value = value.unwrap_or_else(|| {
                    let argument = edit.node(View::TypeArgument, ty);
                    edit.node(View::Builtin(Builtin::Zero, &[argument]), ty)
                });
                edit.body.replace(node, View::Assign { place, value });
            }
            _ => {
                let traits = tables.traits.merge(edit.body.traits_of(place), edit.body.traits_of(node));
                edit.body.overwrite(node, place);
                edit.body.traits.set(node, traits);
            }
        }
    }
    if shows_variables {
        point_to_variables(edit, &placed, frame, &traits);
    }
    placed
}

/// A debugger is told only of what is on the stack, so each named variable in the frame gets a pointer there. They last
/// for the whole body, since a resumption skips declarations, and so a name that recurs gets a number.
fn point_to_variables(edit: &mut Edit<'_>, placed: &Frame, frame: LocalId, traits: &[TraitSetId]) {
    let (tables, root) = (edit.tables, edit.body.root);
    let (mut statements, mut uses) = (Vec::new(), BTreeMap::new());
    edit.position = edit.body.positions[root];
    for (&local, &offset) in &placed.offsets {
        let LocalRow { name, ty, .. } = edit.body.locals[local];
        if name.len == 0 {
            continue;
        }
        let stated = tables.traits.text(traits[local.index()], TraitKind::DebugName);
        let shown = stated.map_or(edit.body.name(name), |stated| &tables.names[stated]).to_owned();
        let count = *uses.entry(shown.clone()).and_modify(|count| *count += 1).or_insert(1);
        let shown = if count == 1 { shown } else { format!("{shown}_{count}") };
        let address = edit.field_address(frame, offset, ty);
        let pointer = edit.body.locals.push(LocalRow::new(name, edit.body.types[address], LocalKind::Let));
        let declaration = edit.declare(pointer, address);
        statements.push(edit.annotate(declaration, Trait::new(TraitKind::DebugName).text(&shown)));
    }
    statements.extend(edit.children(root));
    edit.body.replace(root, View::Block(&statements));
}

/// Gives each variable the lowest room that is free for all its life.
fn lay_out(lives: &[Life], layout: impl Fn(LocalId) -> Layout) -> Frame {
    let mut frame = Frame { size: HEADER_BYTES, offsets: BTreeMap::new() };
    // The start, the end and the last time of each room that is in use, by start.
    let mut taken: Vec<(u64, u64, usize)> = Vec::new();
    for &(first, last, local) in lives {
        taken.retain(|&(.., until)| until >= first);
        let Layout { size, align } = layout(local);
        let (mut offset, mut index) = (HEADER_BYTES.next_multiple_of(align), 0);
        while let Some(&(_, end, _)) = taken.get(index).filter(|&&(start, ..)| start < offset + size) {
            (offset, index) = (offset.max(end.next_multiple_of(align)), index + 1);
        }
        if size > 0 {
            taken.insert(index, (offset, offset + size, last));
        }
        frame.offsets.insert(local, offset);
        frame.size = frame.size.max(offset + size);
    }
    Frame { size: frame.size.next_multiple_of(COROUTINE_FRAME_ALIGN), ..frame }
}
