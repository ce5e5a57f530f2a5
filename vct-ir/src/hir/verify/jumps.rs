//! The rules for labels, loops, `defer` and the statements that jump.
//!
//! A clock ticks as the walk goes. Each `defer` cuts its block into segments, and a `goto` is legal when its time
//! falls inside its label's segment, which takes constant time to check however far the two are apart.

use bytemuck::{Pod, Zeroable};
use smallvec::SmallVec;

use super::Walk;
use crate::diag::{Code, Diagnostic};
use crate::hir::tables::{Contents, LabelId, NodeId, TraitSetId, TypeId, Uses, View};
use crate::support::arena::Arena;
use crate::support::table::{Column, IdSet, List};

crate::id! {
    struct SegmentId;
    struct TargetId;
}

/// A part of the body that control cannot jump out of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Region {
    Body,
    Defer,
    Comptime,
}

impl Region {
    fn description(self) -> &'static str {
        match self {
            Region::Body => "a function",
            Region::Defer => "a `defer`",
            Region::Comptime => "an expression that is evaluated at compile time",
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Segment {
    start: u32,
    end: u32,
    /// The first segment of the same block, which also holds the time at which the block ends.
    first: SegmentId,
    block_end: u32,
}

/// A loop or a block expression.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Target {
    /// The type of a block expression; `NONE` for a loop.
    ty: TypeId,
    start: u32,
}

#[derive(Clone, Copy)]
struct Goto {
    node: NodeId,
    label: LabelId,
    time: u32,
    /// When the region around the `goto` began, and what it is.
    region: (u32, Region),
    location: TraitSetId,
}

pub(super) struct Jumps {
    clock: u32,
    region: (u32, Region),
    segments: Column<SegmentId, Segment>,
    segment: SegmentId,
    segment_of: Column<LabelId, SegmentId>,
    placed: IdSet<LabelId>,
    /// The labels of statements that are in no block expression. `goto *` could not resume a half-done expression.
    addressable: IdSet<LabelId>,
    is_in_expression: bool,
    targets: Column<TargetId, Target>,
    /// What a label names for `break`, while the walk is inside it.
    target_of: Column<LabelId, TargetId>,
    nearest_loop: TargetId,
    broken: IdSet<TargetId>,
    gotos: List<Goto>,
    addresses: List<(NodeId, LabelId)>,
    indirect_goto: NodeId,
}

impl Jumps {
    pub(super) fn new(arena: &Arena) -> Jumps {
        Jumps {
            clock: 0,
            region: (0, Region::Body),
            segments: Column::new(arena),
            segment: SegmentId::NONE,
            segment_of: Column::new(arena),
            placed: IdSet::new(arena),
            addressable: IdSet::new(arena),
            is_in_expression: false,
            targets: Column::new(arena),
            target_of: Column::new(arena),
            nearest_loop: TargetId::NONE,
            broken: IdSet::new(arena),
            gotos: List::new(arena),
            addresses: List::new(arena),
            indirect_goto: NodeId::NONE,
        }
    }

    pub(super) fn reset(&mut self, labels: usize) {
        (self.clock, self.region, self.segment) = (0, (0, Region::Body), SegmentId::NONE);
        (self.nearest_loop, self.indirect_goto) = (TargetId::NONE, NodeId::NONE);
        self.segments.clear();
        self.segment_of.reset(labels, SegmentId::NONE);
        self.placed.clear();
        self.addressable.clear();
        self.is_in_expression = false;
        self.targets.clear();
        self.target_of.reset(labels, TargetId::NONE);
        self.broken.clear();
        self.gotos.clear();
        self.addresses.clear();
    }

    pub(super) fn is_addressable(&self, label: LabelId) -> bool {
        self.addressable.contains(label)
    }

    fn tick(&mut self) -> u32 {
        self.clock += 1;
        self.clock
    }

    fn open_segment(&mut self, first: SegmentId) {
        let start = self.tick();
        self.segment = self.segments.push(Segment { start, end: start, first, block_end: start });
    }

    fn close_segment(&mut self) -> SegmentId {
        let end = self.tick();
        self.segments[self.segment].end = end;
        let first = self.segments[self.segment].first;
        self.segments[first].block_end = end;
        first
    }

    fn add_target(&mut self, ty: TypeId) -> TargetId {
        let start = self.tick();
        self.targets.push(Target { ty, start })
    }
}

impl Walk<'_> {
    pub(super) fn block(&mut self, statements: &[NodeId]) {
        let jumps = &mut self.scratch.jumps;
        let outer = jumps.segment;
        jumps.open_segment(jumps.segments.next_id());
        let mut was_reachable = self.is_reachable;
        for &statement in statements {
            // A front end may end any block with a jump or with `unreachable`, needed or not.
            if was_reachable
                && !self.is_reachable
                && !matches!(
                    self.body.view_inlined(statement),
                    View::Labeled { .. } | View::Goto(_) | View::Unreachable
                )
            {
                self.scratch.unreachable.push(statement);
            }
            was_reachable = self.is_reachable;
            self.statement(statement);
        }
        self.scratch.jumps.close_segment();
        self.scratch.jumps.segment = outer;
    }

    /// Other statements count their own blocks as they come to them.
    #[inline]
    fn statement(&mut self, node: NodeId) {
        if matches!(self.body.view_inlined(node), View::Block(_)) {
            self.nested(node)
        } else {
            self.visit(node, Uses::READ)
        }
    }

    pub(super) fn in_region(&mut self, region: Region, visit: impl FnOnce(&mut Self)) {
        let start = self.scratch.jumps.tick();
        let outer = std::mem::replace(&mut self.scratch.jumps.region, (start, region));
        self.without_suspension(region.description(), |this| _ = this.possibly(visit));
        self.scratch.jumps.region = outer;
    }

    pub(super) fn control(&mut self, node: NodeId, view: View<'_>) {
        match view {
            View::Labeled { .. } => return self.labeled(node),
            View::While { condition, body, step } => return self.while_loop(condition, body, step),
            View::For { counter, low, high, body } => {
                [low, high].into_iter().for_each(|bound| self.visit(bound, Uses::READ));
                return self.scoped(|this| {
                    this.bring_into_scope(node, counter);
                    this.in_loop(|this| this.nested(body));
                });
            }
            View::Defer(block) => {
                self.contents |= Contents::DEFER;
                let first = self.scratch.jumps.close_segment();
                self.in_region(Region::Defer, |this| this.nested(block));
                return self.scratch.jumps.open_segment(first);
            }
            View::Try { body, message, handler } => {
                self.contents |= Contents::TRY;
                let after_body = self.possibly(|this| this.nested(body));
                self.scoped(|this| {
                    this.bring_into_scope(node, message);
                    let outer = std::mem::replace(&mut this.catch_stage, this.stage);
                    this.without_suspension("a `catch`", |this| this.nested(handler));
                    this.catch_stage = outer;
                });
                return self.is_reachable |= after_body;
            }
            _ => view.for_each_child(|child| self.visit(child, Uses::READ)),
        }
        match view {
            View::Break { label, value } => self.break_to(node, label, value),
            View::Continue(label) => {
                let target = self.target(node, "continue", label);
                if target.is_some_and(|target| self.scratch.jumps.targets[target].ty != TypeId::NONE) {
                    self.bad_jump(node, "`continue` names a block expression, not a loop".to_owned());
                }
            }
            View::Goto(label) => {
                self.contents |= Contents::GOTO;
                let jumps = &mut self.scratch.jumps;
                let goto = Goto { node, label, time: jumps.tick(), region: jumps.region, location: self.location };
                jumps.gotos.push(goto);
            }
            View::GotoIndirect(_) => {
                self.contents |= Contents::GOTO_INDIRECT;
                self.scratch.jumps.indirect_goto = node;
                self.stay_in_region(node, "goto *", self.scratch.jumps.region, 0);
            }
            _ => self.stay_in_region(node, "return", self.scratch.jumps.region, 0),
        }
        self.is_reachable = false;
    }

    fn labeled(&mut self, mut node: NodeId) {
        let mut labels = SmallVec::<[LabelId; 2]>::new();
        while let View::Labeled { label, statement } = self.body.view_inlined(node) {
            self.place(node, label);
            self.scratch.jumps.segment_of[label] = self.scratch.jumps.segment;
            if !self.scratch.jumps.is_in_expression {
                self.scratch.jumps.addressable.insert(label);
            }
            labels.push(label);
            node = statement;
        }
        // A later `goto` may come back here.
        self.is_reachable = true;
        if !matches!(self.body.view_inlined(node), View::While { .. } | View::For { .. }) {
            return self.statement(node);
        }
        self.loop_labels = labels.clone();
        self.visit(node, Uses::READ);
        labels.iter().for_each(|&label| self.scratch.jumps.target_of[label] = TargetId::NONE);
    }

    fn while_loop(&mut self, condition: NodeId, body: NodeId, step: Option<NodeId>) {
        let labels = std::mem::take(&mut self.loop_labels);
        if !matches!(self.body.view_inlined(condition), View::Literal(1)) {
            self.note_condition(condition);
        }
        self.visit(condition, Uses::READ);
        self.loop_labels = labels;
        let is_broken = self.in_loop(|this| {
            this.possibly(|this| this.nested(body));
            if let Some(step) = step {
                this.nested(step);
            }
        });
        if matches!(self.body.view_inlined(condition), View::Literal(1)) {
            self.is_reachable = is_broken;
        }
    }

    /// Returns whether a `break` leaves the loop.
    fn in_loop(&mut self, visit: impl FnOnce(&mut Self)) -> bool {
        self.contents |= Contents::LOOP;
        let jumps = &mut self.scratch.jumps;
        let target = jumps.add_target(TypeId::NONE);
        self.loop_labels.drain(..).for_each(|label| jumps.target_of[label] = target);
        let outer = std::mem::replace(&mut jumps.nearest_loop, target);
        self.possibly(visit);
        self.scratch.jumps.nearest_loop = outer;
        self.scratch.jumps.broken.contains(target)
    }

    pub(super) fn block_value(&mut self, node: NodeId, label: LabelId, block: NodeId) {
        self.place(node, label);
        self.scratch.jumps.target_of[label] = self.scratch.jumps.add_target(self.body.types[node]);
        let outer_labels = std::mem::take(&mut self.loop_labels);
        let before = std::mem::replace(&mut self.is_reachable, true);
        let was_in_expression = std::mem::replace(&mut self.scratch.jumps.is_in_expression, true);
        self.nested(block);
        self.scratch.jumps.is_in_expression = was_in_expression;
        if std::mem::replace(&mut self.is_reachable, before) {
            let error = Diagnostic::error(Code::MissingReturn, "this block expression can reach its closing brace");
            self.error(node, error.with_remedy(format!("end it with `break {} VALUE;`", self.label_name(label))));
        }
        self.loop_labels = outer_labels;
        self.scratch.jumps.target_of[label] = TargetId::NONE;
    }

    fn break_to(&mut self, node: NodeId, label: Option<LabelId>, value: Option<NodeId>) {
        let Some(target) = self.target(node, "break", label) else { return };
        self.scratch.jumps.broken.insert(target);
        let given = value.map_or(TypeId::UNIT, |value| self.body.types[value]);
        match self.scratch.jumps.targets[target].ty.some() {
            None if value.is_some() => self.bad_jump(node, "a `break` out of a loop has no value".to_owned()),
            Some(wanted) if !self.tables.types.converts_implicitly(given, wanted) => {
                let [wanted, given] = [wanted, given].map(|ty| self.tables.describe_type(ty));
                let message = format!("this `break` must give `{wanted}`, but gives `{given}`");
                self.error(node, Diagnostic::error(Code::TypeMismatch, message));
            }
            _ => {}
        }
    }

    fn target(&mut self, node: NodeId, keyword: &str, label: Option<LabelId>) -> Option<TargetId> {
        let jumps = &self.scratch.jumps;
        let target = label.map_or(jumps.nearest_loop, |label| jumps.target_of[label]).some();
        match (target, label) {
            (Some(target), _) => self.stay_in_region(node, keyword, jumps.region, jumps.targets[target].start),
            (None, None) => self.bad_jump(node, format!("`{keyword}` is outside any loop")),
            (None, Some(label)) => {
                let label = self.label_name(label);
                self.bad_jump(
                    node,
                    format!("`{label}` does not name a loop or block expression around this `{keyword}`"),
                );
            }
        }
        target
    }

    fn stay_in_region(&mut self, node: NodeId, keyword: &str, (start, region): (u32, Region), destination: u32) {
        if destination < start {
            self.bad_jump(node, format!("`{keyword}` cannot jump out of {}", region.description()));
        }
    }

    fn place(&mut self, node: NodeId, label: LabelId) {
        if !self.scratch.jumps.placed.insert(label) {
            let message = format!("the label `{}` is declared twice", self.label_name(label));
            self.error(node, Diagnostic::error(Code::DuplicateName, message));
        }
    }

    pub(super) fn note_label_address(&mut self, node: NodeId, label: LabelId) {
        self.scratch.jumps.addresses.push((node, label));
    }

    pub(super) fn check_gotos(&mut self) {
        for index in 0..self.scratch.jumps.gotos.len() {
            let jumps = &self.scratch.jumps;
            let Goto { node, label, time, region, location } = jumps.gotos[index];
            self.location = location;
            let Some(segment) = jumps.segment_of[label].some().map(|segment| jumps.segments[segment]) else {
                self.missing_label(node, label);
                continue;
            };
            let block = jumps.segments[segment.first];
            if !(block.start..block.block_end).contains(&time) {
                let label = self.label_name(label);
                self.bad_jump(
                    node,
                    format!("`goto` cannot enter a block: `{label}` is not in this one or one around it"),
                );
            } else if block.start < region.0 {
                self.stay_in_region(node, "goto", region, block.start);
            } else if !(segment.start..segment.end).contains(&time) {
                self.bad_jump(node, format!("`goto {}` crosses a `defer`", self.label_name(label)));
            }
        }
        while let Some((node, label)) = self.scratch.jumps.addresses.pop() {
            if self.scratch.jumps.segment_of[label] == SegmentId::NONE {
                self.missing_label(node, label);
            } else if !self.scratch.jumps.is_addressable(label) {
                self.bad_jump(
                    node,
                    format!("`{}` is inside a block expression, so it has no address", self.label_name(label)),
                );
            }
        }
        if let Some(node) = self.scratch.jumps.indirect_goto.some()
            && self.contents.intersects(Contents::DEFER | Contents::TRY)
        {
            self.bad_jump(node, "`goto *` cannot be used in a function with `defer` or `try`".to_owned());
        }
    }

    fn missing_label(&mut self, node: NodeId, label: LabelId) {
        self.bad_jump(node, format!("no statement has the label `{}`", self.label_name(label)));
    }

    fn bad_jump(&mut self, node: NodeId, message: String) {
        self.error(node, Diagnostic::error(Code::InvalidJump, message));
    }

    fn label_name(&self, label: LabelId) -> String {
        format!("'{}", self.body.name(self.body.labels[label].name))
    }
}
