//! Lowers one body: the state of the walk, the entry points, parameters and returns.
//!
//! The walk emits plain code in one pass and leaves folding to the optimiser. It fills each block in one go, which
//! is what [`Variables`] asks for.

mod aggregates;
mod arithmetic;
mod assembly;
mod atomics;
mod builtins;
mod calls;
mod debug;
mod emit;
mod expressions;
mod instances;
mod lifetimes;
mod literals;
mod numbers;
pub(super) mod places;
mod print;
mod questions;
mod runtime;
mod statements;
mod switch;
mod unwind;

use std::sync::Arc;

use vct_ir::config::Level;
use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{Body, Contents, ItemId, KindSet, LocalId, NodeId, TraitSetId, TypeId, Types};
use vct_ir::support::arena::Arena;
use vct_ir::support::table::{Id, IdSet, List, Map, descend, new_map};
use vct_ir::traits::TraitKind;
use vct_ir::vir::{Block, Op, Pools, Row, SymbolId, Ty, Value};

use self::lifetimes::{LiveSlot, Nesting, Starts};
use self::places::{Home, Memory, Sharing};
use self::statements::{Destination, Label, Target};
use self::unwind::{Cleanup, Exit, Guard, Handler};
use crate::lower::abi::{Convention, Form, FunctionAbi, value_type};
use crate::lower::plan::Plan;
use crate::ssa::analysis::Analyses;
use crate::ssa::graph::{Graph, Unset, Variable, Variables};

/// One worker's scratch. It remembers signatures, so all the plans that it is given must share their pools.
pub struct Lowerer {
    homes: List<Home>,
    labels: List<Label>,
    /// The operands of the calls and vectors that are being built, innermost last.
    operands: List<Value>,
    /// The slots whose lifetime has started, innermost last.
    live_slots: List<LiveSlot>,
    /// The statements that `goto *` can enter from outside.
    open_blocks: IdSet<NodeId>,
    cleanups: Vec<Cleanup>,
    /// From a clean-up's entry and a block beyond it, to the selector value that leads there.
    selectors: Map<(Block, Block), u32>,
    /// By node, the traits that hold the nearest `loc`. Empty until a position is needed.
    locations: List<TraitSetId>,
    signatures: Map<(TypeId, bool), Arc<FunctionAbi>>,
    bytes: List<u8>,
}

/// The walk over one body.
pub(super) struct Lowering<'a> {
    pub(super) plan: &'a Plan<'a>,
    pub(super) types: &'a Types,
    pools: &'a Pools,
    item: ItemId,
    body: &'a Body,
    contents: Contents,
    pub(super) graph: &'a mut Graph,
    pub(super) variables: &'a mut Variables,
    scratch: &'a mut Lowerer,
    /// Where rows go. It is `NONE` where control cannot be, which is only ever between statements.
    pub(super) block: Block,
    /// The traits of the enclosing statements and function.
    inherited: KindSet,
    /// An expression that is a whole statement, and that statement's traits, which it borrows.
    lent: (NodeId, TraitSetId),
    nearest_loop: Option<Target>,
    nesting: Nesting,
    /// For the innermost block.
    starts: Starts,
    /// The block that every `goto *` goes through, and the address that it is given.
    dispatch: Option<(Block, Variable)>,
    convention: Convention,
    handler: Option<Handler>,
    guard: Option<Guard>,
    /// In a library, the current instance, if the function has a use for it.
    instance: Value,
    /// In a library, the count of calls and what it was on entry, if this call counts.
    outer_depth: Option<(Memory, Value)>,
    /// Absent in an expression, which cannot `return`.
    abi: Option<Arc<FunctionAbi>>,
    /// Where a `return` that has clean-ups to run leaves its value and goes.
    deferred_return: Option<(Destination, Block)>,
    depth: u32,
}

impl Lowerer {
    pub fn new(arena: &Arena) -> Lowerer {
        Lowerer {
            homes: List::new(arena),
            labels: List::new(arena),
            operands: List::new(arena),
            live_slots: List::new(arena),
            open_blocks: IdSet::new(arena),
            cleanups: Vec::new(),
            selectors: new_map(arena),
            locations: List::new(arena),
            signatures: new_map(arena),
            bytes: List::new(arena),
        }
    }

    /// Builds in `graph` the body of a defined function, or of a run-time function that has one.
    pub fn lower_function(
        &mut self,
        plan: &Plan<'_>,
        symbol: SymbolId,
        graph: &mut Graph,
        variables: &mut Variables,
        analyses: &mut Analyses,
    ) {
        if let Some(item) = plan.item(symbol) {
            self.start(plan, item, graph, variables).function();
        } else {
            let runtime = plan.runtime_of(symbol).expect("a run-time symbol");
            let nothing = Body::new(self.bytes.arena());
            Lowering::new(self, plan, &nothing, graph, variables).runtime_body(runtime);
        }
        finish(plan, graph, variables, analyses);
    }

    /// Builds in `graph` a function `(result: ptr) -> ptr` that evaluates `node` of `item`'s definition, stores its
    /// value and returns null, or returns a panic. `node` names no local that is declared outside it.
    pub fn lower_expression(
        &mut self,
        plan: &Plan<'_>,
        item: ItemId,
        node: NodeId,
        graph: &mut Graph,
        variables: &mut Variables,
        analyses: &mut Analyses,
    ) {
        self.start(plan, item, graph, variables).lone_expression(node);
        finish(plan, graph, variables, analyses);
    }

    fn start<'a>(
        &'a mut self,
        plan: &'a Plan<'a>,
        item: ItemId,
        graph: &'a mut Graph,
        variables: &'a mut Variables,
    ) -> Lowering<'a> {
        let definition = plan.module.definition(item).expect("only a definition is lowered");
        let mut inherited = plan.kinds(plan.module.head(item).traits);
        if plan.config.level() == Level::Ofast {
            inherited = inherited.union(KindSet::of(&[TraitKind::FastMath]));
        }
        let lowering = Lowering::new(self, plan, &definition.body, graph, variables);
        lowering.graph.origin = plan.origin(item, definition.body.root);
        Lowering { item, contents: definition.contents, inherited, convention: plan.convention(item), ..lowering }
    }
}

fn finish(plan: &Plan<'_>, graph: &mut Graph, variables: &mut Variables, analyses: &mut Analyses) {
    variables.resolve(graph, analyses, &plan.program.pools);
    graph.resolve_all();
}

impl<'a> Lowering<'a> {
    fn new(
        scratch: &'a mut Lowerer,
        plan: &'a Plan<'a>,
        body: &'a Body,
        graph: &'a mut Graph,
        variables: &'a mut Variables,
    ) -> Lowering<'a> {
        graph.reset();
        graph.origin = vct_ir::vir::Origin::NONE;
        variables.clear();
        scratch.homes.reset(body.locals.len(), Home::Undeclared);
        scratch.locations.clear();
        scratch.operands.clear();
        scratch.live_slots.clear();
        scratch.open_blocks.clear();
        scratch.cleanups.clear();
        scratch.selectors.clear();
        Label::reset(&mut scratch.labels, body);
        Lowering {
            plan,
            types: &plan.module.tables.types,
            pools: &plan.program.pools,
            item: ItemId::NONE,
            body,
            contents: Contents::empty(),
            graph,
            variables,
            scratch,
            block: Block::ENTRY,
            inherited: KindSet::default(),
            lent: (NodeId::NONE, TraitSetId::EMPTY),
            nearest_loop: None,
            nesting: Nesting::OUTSIDE,
            starts: Starts::AtDeclaration,
            dispatch: None,
            convention: Convention::Abort,
            handler: None,
            guard: None,
            instance: Value::NONE,
            outer_depth: None,
            abi: None,
            deferred_return: None,
            depth: 0,
        }
    }

    /// Runs one level of the walk. Looking at the stack on every level would cost more than most nodes do.
    #[inline(always)]
    fn nested<T>(&mut self, level: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = if self.depth.is_multiple_of(8) { descend(|| level(self)) } else { level(self) };
        self.depth -= 1;
        result
    }

    /// The VIR type of a node: void for an aggregate.
    #[inline]
    fn ty(&self, node: NodeId) -> Ty {
        value_type(self.types, self.body.types[node])
    }

    #[inline]
    fn is_signed(&self, node: NodeId) -> bool {
        self.types.is_signed(self.body.types[node])
    }

    #[inline]
    fn own_kinds(&self, node: NodeId) -> KindSet {
        self.plan.kinds(self.body.traits_of(node))
    }

    /// The traits that an operation has or inherits.
    #[inline]
    fn kinds(&self, node: NodeId) -> KindSet {
        self.own_kinds(node).union(self.inherited)
    }

    /// Makes the next rows lead back to `node`.
    #[inline]
    fn at(&mut self, node: NodeId) {
        self.graph.origin = self.plan.origin(self.item, node);
    }

    /// Whether a jump may skip a declaration, or run one again while its variable lives.
    #[inline]
    fn has_gotos(&self) -> bool {
        self.contents.intersects(Contents::GOTO | Contents::GOTO_INDIRECT)
    }

    fn function(&mut self) {
        let abi = self.signature_of(self.plan.module.head(self.item).ty, self.convention);
        self.abi = Some(abi.clone());
        self.find_open_blocks();
        for (local, &route) in LocalId::range(abi.routes.len()).zip(&abi.routes) {
            let start = self.scratch.operands.len();
            for index in route.range() {
                let parameter = self.parameter(index, abi.parameters.passings[index].ty);
                self.scratch.operands.push(parameter);
            }
            self.scratch.homes[local.index()] = self.receive_parameter(self.body.locals[local].ty, route, &abi, start);
            self.scratch.operands.truncate(start);
            self.show(local);
        }
        // A debugger stops at the first branch, and must find the parameters stored by then.
        self.enter_frame();
        self.enter_instance();
        self.statement(self.body.root);
        if self.block != Block::NONE {
            if self.result_type() == TypeId::UNIT { self.return_statement(None) } else { self.unreachable() }
        }
        if let Some((destination, block)) = self.deferred_return
            && self.resume_at(block)
        {
            self.return_from(destination, &abi);
        }
        self.finish_dispatch();
        self.land_escaping_panic();
    }

    fn lone_expression(&mut self, node: NodeId) {
        let module = self.plan.module;
        let parent = module.head(self.item).parent.some();
        if module.head(self.item).kind != ItemKind::Function
            && let Some(function) = parent.and_then(|parent| module.definition(parent))
        {
            Label::number_addresses(&mut self.scratch.labels, &function.body);
        }
        if self.convention != Convention::Abort {
            self.convention = Convention::Flagged;
        }
        self.enter_frame();
        let result = self.parameter(0, Ty::PTR);
        self.initialize(Memory::new(result, 1, Sharing::Named), node);
        let null = self.constant(Ty::PTR, 0);
        self.scratch.operands.push(null);
        self.return_operands(0);
        self.land_escaping_panic();
    }

    fn parameter(&mut self, index: usize, ty: Ty) -> Value {
        self.graph.floating(Row::parameter(ty, index))
    }

    fn result_type(&self) -> TypeId {
        self.types.members(self.plan.module.head(self.item).signature)[0].ty
    }

    /// Where the caller wants a result that is returned in memory.
    fn result_memory(&mut self) -> Memory {
        Memory::new(self.parameter(0, Ty::PTR), self.types.layout(self.result_type()).align, Sharing::Named)
    }

    fn return_statement(&mut self, value: Option<NodeId>) {
        let abi = self.abi.clone().expect("only a function returns");
        if !self.scratch.cleanups.is_empty() {
            return self.return_through_cleanups(value, &abi);
        }
        let start = self.scratch.operands.len();
        match value {
            Some(value) if abi.result.form == Form::Memory => {
                let memory = self.result_memory();
                self.initialize(memory, value);
            }
            Some(value) => self.send(value, abi.result, &abi.results, false),
            None => {}
        }
        self.return_normally(start);
    }

    fn return_through_cleanups(&mut self, value: Option<NodeId>, abi: &FunctionAbi) {
        let (destination, block) = self.deferred_return.unwrap_or_else(|| {
            let destination = match value_type(self.types, self.result_type()) {
                _ if abi.result.form == Form::Memory => Destination::Memory(self.result_memory()),
                Ty::VOID => Destination::Memory(self.slot(self.types.layout(self.result_type()))),
                ty => Destination::Variable(self.variables.declare(ty, Unset::Undefined)),
            };
            (destination, self.graph.add_block())
        });
        self.deferred_return = Some((destination, block));
        if let Some(value) = value {
            self.deliver(destination, value);
        }
        self.leave(Exit { block, depth: 0, nesting: Nesting::KEEPS_ALL });
    }

    fn return_from(&mut self, destination: Destination, abi: &FunctionAbi) {
        let start = self.scratch.operands.len();
        match destination {
            Destination::Memory(_) if abi.result.form == Form::Memory => {}
            Destination::Memory(memory) => self.send_pieces(memory, abi.result, &abi.results),
            Destination::Variable(variable) => {
                let value = self.read(variable);
                self.send_value(value, self.result_type(), abi.result, &abi.results);
            }
        }
        self.return_normally(start);
    }

    fn return_normally(&mut self, start: usize) {
        if self.convention == Convention::Flagged {
            let null = self.constant(Ty::PTR, 0);
            self.scratch.operands.push(null);
        }
        self.return_operands(start);
    }

    /// Returns the operands from `start` on.
    fn return_operands(&mut self, start: usize) {
        self.leave_instance();
        self.leave_frame();
        let row = self.take_operands(Op::Return, Ty::VOID, start);
        self.end_block(row);
    }
}
