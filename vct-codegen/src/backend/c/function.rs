//! Prints a function: runs the analyses, writes its head and its frame, and chooses how each row is printed.

use std::iter;

use vct_ir::support::table::{Id, Span, sort};
use vct_ir::vir::debug::FileId;
use vct_ir::vir::source_types::TypeId;
use vct_ir::vir::{Body, CallFlags, Facts, Link, Op, Properties, Signature, SymbolId, Value};
use vct_opt::internal::Frame;

use super::flow::edges::Edges;
use super::flow::layout::Layout;
use super::flow::statement::{Kind, StatementId};
use super::flow::tree::Tree;
use super::operands::{Binding, Form, Want};
use super::operators::binary_operator;
use super::poison::Decisive;
use super::scopes::Scopes;
use super::types::{Passed, gap, has_spare_bits, indirect_result, returns_its_destination};
use super::values::folding::{Folds, Role};
use super::values::names::Spellings;
use super::values::variables::Variables;
use super::{Module, debug, unsupported};
use crate::backend::output::Refusal;
use crate::backend::text::Buffer;
use crate::put;

/// How many steps of address arithmetic are followed back to a slot.
const LONGEST_ADDRESS_CHAIN: usize = 16;

/// What a thread reuses from one function to the next.
#[derive(Default)]
pub(super) struct Scratch {
    pub decisive: Decisive,
    pub frame: Frame,
    pub folds: Folds,
    /// By value, or empty.
    pub pointees: Vec<TypeId>,
    pub variables: Variables,
    pub edges: Edges,
    pub layout: Layout,
    pub tree: Tree,
    pub scopes: Scopes,
    pub spellings: Spellings,
}

pub(super) struct Function<'a> {
    pub module: &'a Module<'a>,
    pub symbol: SymbolId,
    pub body: &'a Body,
    pub signature: Signature<'a>,
    pub labels: &'a [Link],
    pub scratch: &'a mut Scratch,
    pub out: &'a mut Buffer,
    /// Whether a vector stands for its lane `_lane`.
    pub is_in_lane_loop: bool,
    pub described: debug::Variables,
    pub last_line: Option<(FileId, u32)>,
    /// Whether the C compiler must neither make calls of the C library out of its loops nor rewrite those that it has.
    pub forbids_builtins: bool,
    pub calls_returning_twice: bool,
    /// Whether a `goto` may go back or enter a scope, so that all variables must last as long as the function.
    pub is_tangled: bool,
    /// How many scopes are open.
    pub depth: usize,
    /// The first thing that C cannot express.
    refusal: Option<Refusal>,
}

pub(super) fn define(
    module: &Module<'_>,
    symbol: SymbolId,
    body: &Body,
    scratch: &mut Scratch,
    out: &mut Buffer,
) -> Result<(), Refusal> {
    let mut function = Function {
        module,
        symbol,
        body,
        signature: module.signature_of(symbol).expect("only a function has a body"),
        labels: body.labels(),
        scratch,
        out,
        is_in_lane_loop: false,
        described: debug::Variables::default(),
        last_line: None,
        forbids_builtins: module.program.forbids_builtins(symbol),
        calls_returning_twice: false,
        is_tangled: false,
        depth: 0,
        refusal: None,
    };
    let has_large_prologue = function.lay_out_frame();
    let statements = function.analyse();
    function.out.put(module.program.hands_over(symbol).then_some(super::NEEDS_MUSTTAIL));
    function.start_description();
    function.name_slots_and_parameters();
    function.head(symbol);
    function.prologue(has_large_prologue);
    function.scope(statements);
    function.start_line(Value::NONE);
    function.out.put("}\n");
    function.refusal.map_or(Ok(()), Err)
}

impl Function<'_> {
    /// Returns the statements of the body.
    fn analyse(&mut self) -> Span {
        let body = self.body;
        for call in body.values().filter(|&value| body.op(value) == Op::Call) {
            let flags = body.row(call).call_flags();
            let facts = body.callee(call).map_or(Facts::empty(), |callee| self.module.program.symbol(callee).facts);
            self.calls_returning_twice |=
                flags.contains(CallFlags::RETURNS_TWICE) || facts.contains(Facts::RETURNS_TWICE);
        }
        self.scratch.decisive.find(body);
        self.fold();
        self.guess_pointees();
        self.choose_variables();
        self.simplify_edges();
        self.lay_out_blocks();
        let mut statements = self.build_tree();
        self.place_declarations(statements);
        let last = StatementId::new(statements.range().end - 1);
        let ends_anyway = matches!(self.scratch.tree[last].kind, Kind::Row)
            && body.op(self.scratch.tree[last].row) == Op::Return
            && self.signature.results.is_empty()
            && !returns_its_destination(self.signature)
            && indirect_result(self.signature).is_none()
            && self.module.debug.is_none();
        statements.len -= u32::from(ends_anyway);
        statements
    }

    fn head(&mut self, id: SymbolId) {
        let is_static = self.module.is_defined_static(id);
        put!(self.out, "\n", self.forbids_builtins.then_some("NO_BUILTINS "), is_static.then_some("static "));
        let mut out = std::mem::take(self.out);
        self.module.prototype(id, self.signature, &mut out, &|out, index| {
            let is_restricted = self.is_restricted(index) && !self.module.has_typed_parameters(id);
            let name = self.described.typed_parameter(index).unwrap_or(self.scratch.spellings.parameter(index));
            put!(out, gap(out), is_restricted.then_some("restrict "), name);
        });
        *self.out = out;
        self.out.put(" {");
    }

    fn prologue(&mut self, is_large: bool) {
        let (body, module) = (self.body, self.module);
        self.depth += 1;
        self.locate_prologue();
        let keeps_frame = super::switches::opening_of(module.program, self.symbol);
        for opening in keeps_frame.into_iter().chain(is_large.then_some("TOUCH_FRAME")) {
            self.start_line(Value::NONE);
            self.out.put(opening);
        }
        self.declare_source_variables();
        if !module.placements.statics_of(self.symbol).is_empty() {
            self.start_line(Value::NONE);
            let start = self.out.len();
            module.define_statics(self.symbol, self.labels, self.out);
            self.out.replace_from(start, b'\n', b' ');
        }
        body.floating().filter(|&value| body.op(value) == Op::Slot).for_each(|slot| self.declare_area(slot));
        self.split_typed_parameters();
        if let Some(result) = indirect_result(self.signature) {
            self.start_line(Value::NONE);
            put!(self.out, Passed(result), " ", self.scratch.spellings.parameter(0), ";");
        }
        self.pin_slots();
        self.depth -= 1;
    }

    /// Starts the text of a statement that comes from `row`, which may be `NONE`.
    pub(super) fn start_line(&mut self, row: Value) {
        if self.module.debug.is_some() && !self.locate(row) {
            return self.out.byte(b' ');
        }
        self.out.put(self.module.debug.is_none().then_some("\n"));
        for _ in 0..if self.module.is_terse { 0 } else { self.depth } {
            self.out.put("    ");
        }
    }

    /// gcc keeps a variable whose address does not escape in a register, even if its accesses are volatile. So this
    /// lets the slots with such accesses escape, and all of them where a `longjmp` may come back to read them.
    fn pin_slots(&mut self) {
        let body = self.body;
        let mut pinned: Vec<_> = if self.calls_returning_twice {
            body.floating().collect()
        } else {
            let is_volatile =
                |&value: &Value| matches!(body.op(value), Op::Load | Op::Store) && body.row(value).is_volatile();
            let base =
                |&address: &Value| matches!(body.op(address), Op::Offset | Op::Index).then(|| body.operand(address, 0));
            let bases = |access| iter::successors(Some(body.operand(access, 0)), base).take(LONGEST_ADDRESS_CHAIN);
            body.values().filter(is_volatile).flat_map(bases).collect()
        };
        pinned.retain(|&value| body.op(value) == Op::Slot);
        sort(&mut pinned);
        pinned.dedup();
        for slot in pinned {
            self.start_line(Value::NONE);
            self.out.put("EXPOSE(");
            self.assigned(slot);
            self.out.put(");");
        }
    }

    /// Notes what C cannot express. The text is then of no use, but printing goes on.
    pub(super) fn refuse(&mut self, value: Value, what: String) {
        let (origin, program) = (self.body.origins[value], self.module.program);
        self.refusal.get_or_insert_with(|| Refusal { origin, ..unsupported(program, self.symbol, &what) });
    }

    /// Starts the statement that gives a value to its variable.
    pub(super) fn assign(&mut self, value: Value) {
        self.assign_to(self.scratch.variables.of(value));
    }

    /// Whether the statement for a row is one assignment, which could also be a declaration.
    pub(super) fn is_expression(&self, value: Value) -> bool {
        let row = self.body.row(value);
        match row.op() {
            Op::Asm => false,
            Op::Bitcast if self.body.ty(row.operand(0)).is_vector() => false,
            op => !row.ty().is_vector() || !op.has(Properties::PURE),
        }
    }

    /// Prints what a row computes, for one that may be part of an expression. It has the type that is wanted if that is free.
    pub(super) fn expression(&mut self, value: Value, want: Want) -> Form {
        if let Want::Record(record) = want
            && matches!(self.body.op(value), Op::Offset | Op::Index)
            && let Some(form) = self.address_of_record(value, record)
        {
            return form;
        }
        match self.body.op(value) {
            Op::Load => self.load(
                self.body.row(value),
                matches!(want, Want::Signed | Want::SignedPartner | Want::AssignedToSigned),
            ),
            Op::Parameter | Op::Call | Op::Result => self.arrival(value),
            _ => self.arithmetic(value),
        }
    }

    /// Prints the statement for a row, without its semicolon.
    pub(super) fn row(&mut self, value: Value) {
        use Op::*;
        let row = self.body.row(value);
        let mut outcome = Ok(());
        match row.op() {
            Nop | Forward | Const | WideConst | Undef | Address | Text | LabelAddress | Slot | Phi | LifetimeStart
            | LifetimeEnd | Jump | Branch | Switch => unreachable!("`{}` is no statement", row.op().name()),
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | And | Or | Xor | Shl | LShr | AShr | SAddOverflows
            | UAddOverflows | SSubOverflows | USubOverflows | SMulOverflows | UMulOverflows | Compare | FAdd | FSub
            | FMul | FDiv | FRem | FNeg | FCompare | ZExt | SExt | Trunc | FResize | SToF | UToF | FToS | FToU
            | FToSSat | FToUSat | Bitcast | PtrToInt | IntToPtr | Freeze | Select | Offset | Index | BuildVector
            | Extract | Insert | Shuffle | Load | Parameter | Result => self.assignment(value),
            vct_ir::intrinsic_opcodes!() => self.assignment(value),
            Store | Copy | Move | Fill | AtomicLoad | AtomicStore | AtomicUpdate | CompareExchange | Fence
            | SignalFence | StackAllocate | StackSave | StackRestore | VaStart | Prefetch | KeepAlive
            | FrameAddress | ReturnAddress | Trap | DebugTrap => outcome = self.effect(value),
            Call if row.head.is_handover() => self.hand_over(value),
            Call => self.call(value),
            Asm => outcome = self.assembly(value),
            Return => self.return_results(self.body.operands(value)),
            IndirectJump if !self.labels.is_empty() => {
                // clang refuses an indirect jump in a function that takes no label's address.
                put!(self.out, "(void)&&b", self.labels[0].block.word(), "; goto *(void *)");
                self.operand_as(row.operand(0), Want::Pointer, Binding::Unary);
            }
            IndirectJump | Unreachable => self.out.put("__builtin_unreachable()"),
            IsConstant | ObjectSize | Assume => unreachable!("only the optimiser sees these"),
            UMulHigh | SMulHigh | SignBits | Average | NarrowSigned | NarrowUnsigned => {
                unreachable!("only the native back end makes these")
            }
        }
        outcome.unwrap_or_else(|what| self.refuse(value, what));
    }

    fn assignment(&mut self, value: Value) {
        if !self.is_expression(value) {
            return self.vector(value);
        }
        let (start, row) = (self.out.len(), self.body.row(value));
        self.assign(value);
        let want = self.scratch.variables[self.scratch.variables.of(value)].want();
        let (middle, form) = (self.out.len(), self.expression(value, want));
        let form = self.convert(middle, form, row.ty(), want);

        // `x = x + y` becomes `x += y`. The operator is the outermost if it follows the variable and binds as the whole does.
        let is_address = matches!(row.op(), Op::Offset | Op::Index);
        let Some((operator, binding)) = binary_operator(if is_address { Op::Add } else { row.op() }) else { return };
        let (name, variables) = (middle - start - " = ".len(), &self.scratch.variables);
        let is_update = binding == form.0
            && self.scratch.folds[row.operand(0)].role == Role::Variable
            && variables.of(row.operand(0)) == variables.of(value)
            && !has_spare_bits(row.ty())
            && self.out[middle..].starts_with(&self.out[start..start + name]);
        let follows = |operator: &&str| self.out[middle + name..].starts_with(operator.as_bytes());
        if is_update && let Some(operator) = [operator, " - "].into_iter().find(follows) {
            let (rest, sign) = (self.out[middle + name + operator.len()..].to_vec(), operator.trim());
            self.out.truncate(start + name);
            match binding == Binding::Sum && rest == b"1" {
                true => put!(self.out, sign, sign),
                false => put!(self.out, " ", sign, "= ", &rest[..]),
            }
        }
    }
}
