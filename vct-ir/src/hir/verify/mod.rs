//! Checks what the builder cannot see one node at a time: scopes, jumps, nesting and missing returns.
//!
//! The same walk notes which items a body mentions and which variables have their address taken, so that nothing
//! later has to search the tree for them.

mod coroutines;
mod items;
mod jumps;
mod notes;

pub(super) use items::finish_module;
use jumps::{Jumps, Region};

use super::module::Blame;
use super::tables::{
    Body, Contents, Definition, ItemHead, ItemId, LabelId, LocalId, LocalKind, NodeId, Reference, Tables, TraitSetId,
    TypeId, TypeKind, Uses, View, case_ranges,
};
use super::{BinaryOp, Builtin, Effect, ItemKind, UnaryOp};
use crate::diag::{Code, Diagnostic};
use crate::support::arena::Arena;
use crate::support::limits::MAX_NESTING;
use crate::support::table::{Column, IdSet, List, StampedMap, descend};
use crate::traits::TraitKind;

/// The scratch columns of the walk.
pub struct Verifier {
    /// For a local in scope, how many compile-time expressions enclose its declaration, plus one. Otherwise zero.
    stage_of: Column<LocalId, u32>,
    declared: IdSet<LocalId>,
    in_scope: List<LocalId>,
    addressed_locals: List<LocalId>,
    addressed_labels: List<LabelId>,
    unreachable: List<NodeId>,
    references: List<Reference>,
    reference_of: StampedMap<ItemId, u32>,
    jumps: Jumps,
}

struct Walk<'a> {
    tables: &'a Tables,
    body: &'a Body,
    item: ItemId,
    is_function: bool,
    scratch: &'a mut Verifier,
    contents: Contents,
    /// Whether control can get to the point that the walk has reached.
    is_reachable: bool,
    depth: u32,
    /// Unlike `depth`, it counts the links of a chain.
    levels: u32,
    stage: u32,
    /// The stage of the nearest `catch` around the walk, or zero.
    catch_stage: u32,
    /// The traits that hold the nearest `loc`.
    location: TraitSetId,
    /// Whether any node has a trait that the walk cares about.
    reads_traits: bool,
    /// The labels of the loop that the walk is about to enter.
    loop_labels: smallvec::SmallVec<[LabelId; 2]>,
    is_coroutine: bool,
    /// What the walk is in that a coroutine cannot stop in.
    bars_suspension: Option<&'static str>,
    errors: Vec<(Blame, Diagnostic)>,
}

impl Verifier {
    pub fn new(arena: &Arena) -> Verifier {
        Verifier {
            stage_of: Column::new(arena),
            declared: IdSet::new(arena),
            in_scope: List::new(arena),
            addressed_locals: List::new(arena),
            addressed_labels: List::new(arena),
            unreachable: List::new(arena),
            references: List::new(arena),
            reference_of: StampedMap::new(arena),
            jumps: Jumps::new(arena),
        }
    }

    /// Verifies `body`, updates its address counts and returns an exact-size copy.
    pub(crate) fn verify(
        &mut self,
        tables: &Tables,
        item: ItemId,
        head: &ItemHead,
        body: &mut Body,
    ) -> Result<Definition, Vec<(Blame, Diagnostic)>> {
        self.stage_of.clear();
        self.stage_of.grow_to(body.locals.len(), 0);
        self.declared.clear();
        self.in_scope.clear();
        self.addressed_locals.clear();
        self.addressed_labels.clear();
        self.unreachable.clear();
        self.references.clear();
        self.reference_of.clear();
        self.jumps.reset(body.labels.len());
        let matters = |kind: TraitKind| kind.is_request() || kind == TraitKind::Loc;
        let reads_traits =
            body.traits.values().iter().any(|&set| tables.traits.rows(set).iter().any(|row| matters(row.kind())));
        let mut walk = Walk {
            tables,
            body,
            item,
            is_function: head.kind == ItemKind::Function,
            scratch: self,
            contents: Contents::empty(),
            is_reachable: true,
            depth: 0,
            levels: 0,
            stage: 1,
            catch_stage: 0,
            location: head.traits,
            reads_traits,
            loop_labels: smallvec::SmallVec::new(),
            is_coroutine: tables.is_coroutine(item),
            bars_suspension: None,
            errors: Vec::new(),
        };
        walk.whole_body(head);
        let Walk { errors, contents, .. } = walk;
        if !errors.is_empty() {
            return Err(errors);
        }
        body.locals.rows_mut().iter_mut().for_each(|local| local.address_uses = 0);
        self.addressed_locals.iter().for_each(|&local| body.locals[local].address_uses += 1);
        self.addressed_labels.iter().for_each(|&label| body.labels[label].address_uses += 1);
        for label in body.labels.ids() {
            body.labels[label].is_addressable = self.jumps.is_addressable(label).into();
        }
        body.unreachable.extend_from_slice(&self.unreachable);
        Ok(Definition { body: body.clone(), references: self.references.clone(), contents })
    }
}

impl Walk<'_> {
    fn whole_body(&mut self, head: &ItemHead) {
        let body = self.body;
        for parameter in body.locals.ids().take_while(|&local| body.locals[local].kind() == LocalKind::Parameter) {
            self.bring_into_scope(body.root, parameter);
        }
        self.nested(body.root);
        self.check_gotos();
        if self.is_function && self.is_reachable && self.tables.types.members(head.signature)[0].ty != TypeId::UNIT {
            let message =
                format!("`{}` can reach its closing brace without returning a value", &self.tables.names[head.name]);
            let error =
                Diagnostic::error(Code::MissingReturn, message).with_remedy("end it with `return` or `unreachable;`");
            self.errors.push((Blame::item(self.item, head), error));
        }
    }

    #[cold]
    fn error(&mut self, node: NodeId, error: Diagnostic) {
        self.errors
            .push((Blame { position: self.body.positions[node], traits: self.location, item: self.item }, error));
    }

    /// Visits a child that is one level deeper than its parent.
    #[inline]
    fn nested(&mut self, node: NodeId) {
        if self.depth == MAX_NESTING {
            if self.errors.last().is_none_or(|(_, error)| error.code() != Code::LimitExceeded) {
                let message = format!("this is past the nesting limit of {MAX_NESTING} levels");
                self.error(node, Diagnostic::error(Code::LimitExceeded, message));
            }
            self.is_reachable = false;
            return;
        }
        self.depth += 1;
        self.visit(node, Uses::READ);
        self.depth -= 1;
    }

    /// `uses` says what is done with the node if it names storage.
    #[inline(always)]
    fn visit(&mut self, node: NodeId, uses: Uses) {
        match self.body.leaf(node) {
            _ if self.reads_traits && self.body.traits.contains(node) => descend(|| self.visit_with_traits(node, uses)),
            Some(View::Local(local)) => self.use_local(node, local, uses),
            Some(_) => {}
            None => {
                // Looking at the stack on every level would cost more than most nodes do.
                self.levels += 1;
                if self.levels.is_multiple_of(8) {
                    descend(|| self.visit_plain(node, uses))
                } else {
                    self.visit_plain(node, uses)
                }
                self.levels -= 1;
            }
        }
    }

    fn visit_with_traits(&mut self, node: NodeId, uses: Uses) {
        let (set, outer_location) = (self.body.traits_of(node), self.location);
        let mut is_comptime = false;
        for row in self.tables.traits.rows(set) {
            if row.kind() == TraitKind::Loc {
                self.location = set;
            } else if row.kind().is_request() {
                self.contents |= Contents::REQUEST;
                is_comptime |= row.kind() == TraitKind::Fold && row.is_must();
            }
        }
        if is_comptime {
            self.at_compile_time(|this| this.visit_plain(node, uses));
        } else {
            self.visit_plain(node, uses);
        }
        self.location = outer_location;
    }

    fn at_compile_time(&mut self, visit: impl FnOnce(&mut Self)) {
        self.stage += 1;
        self.in_region(Region::Comptime, visit);
        self.stage -= 1;
    }

    fn visit_plain(&mut self, node: NodeId, uses: Uses) {
        let (body, types) = (self.body, &self.tables.types);
        match body.view_inlined(node) {
            View::Local(local) => self.use_local(node, local, uses),
            View::Item(item) => {
                self.refuse_coroutine(node, item, "has no address");
                self.use_item(item, uses);
            }
            View::LabelAddress(label) if self.is_function => {
                self.scratch.addressed_labels.push(label);
                self.note_label_address(node, label);
            }
            View::Unary(UnaryOp::AddressOf, place) => self.visit(place, Uses::ADDRESSED),
            View::Binary(op, left, right) => {
                let divides = matches!(op, BinaryOp::Divide | BinaryOp::Remainder);
                if divides && types.lane_kind(body.types[node]).is_integer() && !self.is_safe_divisor(right) {
                    self.note_check(node);
                }
                if matches!(op, BinaryOp::And | BinaryOp::Or) {
                    self.note_condition(left);
                }
                self.visit(left, Uses::READ);
                self.possibly(|this| this.nested(right));
            }
            View::Conditional { condition, then, otherwise } => {
                self.note_condition(condition);
                self.nested(condition);
                self.possibly(|this| this.nested(then));
                self.possibly(|this| this.visit(otherwise, Uses::READ));
            }
            View::Cast(operand) => self.visit(operand, Uses::READ),
            View::Field { base, .. } => self.visit_base(base, uses),
            View::Index { base, index } => {
                if let TypeKind::Array { length, .. } | TypeKind::Vector { lanes: length, .. } =
                    types.kind(body.types[base])
                    && body.natural(types, index).is_none_or(|index| index >= length.into())
                {
                    self.note_check(node);
                }
                self.visit_base(base, uses);
                self.nested(index);
            }
            View::Call { callee, arguments } => self.call(node, callee, arguments),
            View::Builtin(builtin, arguments) => self.builtin(node, builtin, arguments),
            View::BlockValue { label, body } => self.block_value(node, label, body),
            View::Declare { local, value } => {
                if let Some(value) = value {
                    self.visit(value, Uses::READ);
                }
                self.bring_into_scope(node, local);
            }
            View::Evaluate(value) => self.visit(value, Uses::READ),
            View::Assign { place, value } => {
                self.visit(place, Uses::WRITTEN);
                self.visit(value, Uses::READ);
            }
            View::Block(statements) => self.scoped(|this| this.block(statements)),
            View::If { condition, then, otherwise } => self.if_else(condition, then, otherwise),
            View::Switch { value, patterns, default } => self.switch(value, patterns, default),
            View::Panic(message) => {
                self.contents |= Contents::PANIC_SOURCE;
                self.nested(message);
                self.is_reachable = false;
            }
            View::Unreachable => self.is_reachable = false,
            view if body.is_statement(node) => self.control(node, view),
            view => view.for_each_child(|child| self.nested(child)),
        }
    }

    fn visit_base(&mut self, base: NodeId, uses: Uses) {
        let is_pointer = self.tables.types.kind(self.body.types[base]).is_pointer();
        self.visit(base, if is_pointer { Uses::READ } else { uses });
    }

    fn call(&mut self, node: NodeId, callee: NodeId, arguments: &[NodeId]) {
        let never_returns = |set| self.tables.traits.kinds(set).has(TraitKind::NoReturn);
        let mut ends = never_returns(self.body.traits_of(node));
        match self.body.view_inlined(callee) {
            View::Item(item) if self.tables.items[item].kind == ItemKind::Function => {
                ends |= never_returns(self.tables.items[item].traits);
                self.refuse_coroutine(callee, item, "cannot be called");
                self.use_item(item, Uses::CALLED);
                if self.body.types[node] != TypeId::UNIT && arguments.iter().all(|&it| self.may_be_constant(it)) {
                    self.contents |= Contents::CONSTANT_CALL;
                }
            }
            _ => {
                self.contents |= Contents::INDIRECT_CALL;
                self.visit(callee, Uses::READ);
            }
        }
        arguments.iter().for_each(|&argument| self.nested(argument));
        self.is_reachable &= !ends;
    }

    fn builtin(&mut self, node: NodeId, builtin: Builtin, arguments: &[NodeId]) {
        match builtin {
            Builtin::LifetimeStart | Builtin::LifetimeEnd => {
                if let View::Unary(UnaryOp::AddressOf, place) = self.body.view_inlined(arguments[0])
                    && let View::Local(local) = self.body.view_inlined(place)
                {
                    return self.use_local(place, local, Uses::WRITTEN);
                }
            }
            Builtin::CoroutineSize | Builtin::CoroutineStart | Builtin::CoroutineResume | Builtin::CoroutineDestroy => {
                return self.use_coroutine(node, builtin, arguments);
            }
            Builtin::Suspend => self.check_suspension(node),
            Builtin::Alloca | Builtin::StackSave | Builtin::StackRestore => self.check_stack_use(node, builtin),
            Builtin::IsConstant | Builtin::ObjectSize => self.contents |= Contents::QUESTION,
            Builtin::PanicPayload | Builtin::PanicPosition | Builtin::Rethrow if self.catch_stage != self.stage => {
                let message = format!("`@{}` can only be used in a `catch`", builtin.name());
                self.error(node, Diagnostic::error(Code::InvalidOperand, message));
            }
            _ if builtin.raises() => self.contents |= Contents::PANIC_SOURCE,
            _ if builtin.effect() == Effect::Checks => self.note_check(node),
            _ => {}
        }
        arguments.iter().for_each(|&argument| self.nested(argument));
        self.is_reachable &= builtin != Builtin::Trap && !builtin.raises();
    }

    fn if_else(&mut self, condition: NodeId, then: NodeId, otherwise: Option<NodeId>) {
        self.note_condition(condition);
        self.visit(condition, Uses::READ);
        let after_then = self.possibly(|this| this.nested(then));
        match otherwise {
            Some(chained) if matches!(self.body.view_inlined(chained), View::If { .. }) => {
                self.visit(chained, Uses::READ)
            }
            Some(block) => self.nested(block),
            None => {}
        }
        self.is_reachable |= after_then;
    }

    fn switch(&mut self, value: NodeId, patterns: &[super::tables::CasePattern], default: Option<NodeId>) {
        self.note_condition(value);
        self.visit(value, Uses::READ);
        let mut all_literal = true;
        for bound in patterns.iter().flat_map(|pattern| [pattern.low].into_iter().chain(pattern.high.some())) {
            if !matches!(self.body.view_inlined(bound), View::Literal(_)) {
                all_literal = false;
                self.at_compile_time(|this| this.nested(bound));
            }
        }
        if !all_literal {
            self.contents |= Contents::COMPUTED_CASE;
        } else if !self.tables.types.is_dependent(self.body.types[value])
            && let Err((node, error)) = case_ranges(&self.tables.types, self.body, self.body.types[value], patterns)
        {
            self.error(node, error);
        }
        let mut after_a_case = false;
        for case in patterns.chunk_by(|one, next| one.body == next.body) {
            after_a_case |= self.possibly(|this| this.nested(case[0].body));
        }
        if let Some(block) = default {
            self.nested(block);
        }
        self.is_reachable |= after_a_case;
    }

    /// Visits something that may not run, and returns whether its end can be reached.
    #[inline]
    fn possibly(&mut self, visit: impl FnOnce(&mut Self)) -> bool {
        let before = self.is_reachable;
        visit(self);
        std::mem::replace(&mut self.is_reachable, before)
    }

    #[inline]
    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = self.scratch.in_scope.len();
        visit(self);
        let Verifier { in_scope, stage_of, .. } = &mut *self.scratch;
        in_scope[outer..].iter().for_each(|&local| stage_of[local] = 0);
        in_scope.truncate(outer);
    }

    #[inline]
    fn bring_into_scope(&mut self, node: NodeId, local: LocalId) {
        if !self.scratch.declared.insert(local) {
            let message = format!("{} is declared twice", self.local_name(local));
            self.error(node, Diagnostic::error(Code::DuplicateName, message));
        }
        if self.is_coroutine {
            self.check_frame_alignment(node, local);
        }
        self.scratch.stage_of[local] = self.stage;
        self.scratch.in_scope.push(local);
    }

    #[inline]
    fn use_local(&mut self, node: NodeId, local: LocalId, uses: Uses) {
        if uses == Uses::ADDRESSED {
            self.scratch.addressed_locals.push(local);
        }
        if self.scratch.stage_of[local] != self.stage {
            self.unavailable_local(node, local);
        }
    }

    #[cold]
    fn unavailable_local(&mut self, node: NodeId, local: LocalId) {
        let name = self.local_name(local);
        let error = match self.scratch.stage_of[local] {
            0 => Diagnostic::error(Code::OutOfScope, format!("{name} is used outside its scope")),
            _ => Diagnostic::error(
                Code::NotConstant,
                format!("{name} is a run-time variable, but this is evaluated at compile time"),
            )
            .with_remedy("use a `const` instead"),
        };
        self.error(node, error);
    }

    fn local_name(&self, local: LocalId) -> String {
        match self.body.name(self.body.locals[local].name) {
            "" => "an unnamed local".to_owned(),
            name => format!("`{name}`"),
        }
    }
}
