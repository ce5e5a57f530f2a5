//! The builder calls that make statements.

use smallvec::SmallVec;

use super::Builder;
use super::expressions::Storage;
use crate::diag::{Code, Diagnostic};
use crate::hir::module::{Outcome, fail};
use crate::hir::tables::{CasePattern, LocalId, LocalKind, NodeId, TypeId, TypeKind, View};
use crate::hir::{ItemKind, Label, Local, Node};

/// One `case` of a `switch`: `Case::new(body).value(one).range(low, high)`.
#[derive(Clone, Debug)]
pub struct Case {
    patterns: SmallVec<[(Node, Option<Node>); 1]>,
    body: Node,
}

impl Case {
    /// A case that runs the block `body`, and so far matches nothing.
    pub fn new(body: Node) -> Case {
        Case { patterns: SmallVec::new(), body }
    }

    /// Also matches this constant.
    #[must_use]
    pub fn value(mut self, value: Node) -> Case {
        self.patterns.push((value, None));
        self
    }

    /// Also matches the constants from `low` to `high`, inclusive.
    #[must_use]
    pub fn range(mut self, low: Node, high: Node) -> Case {
        self.patterns.push((low, Some(high)));
        self
    }
}

impl Builder<'_> {
    /// `{ statements }`.
    pub fn block(&mut self, statements: &[Node]) -> Node {
        self.make(|this| {
            this.scratch.children.clear();
            for &statement in statements {
                let statement = this.take_statement(statement)?;
                this.scratch.children.push(statement);
            }
            this.push_with_children(|statements| View::Block(statements), TypeId::UNIT)
        })
    }

    /// Starts a block that [`append`](Self::append) adds to. Open blocks nest.
    #[inline]
    pub fn open_block(&mut self) {
        self.attempt(|this| {
            let start = this.scratch.open_statements.len();
            this.scratch.open_blocks.push(start);
            Ok(())
        });
    }

    /// Adds a statement to the innermost open block.
    #[inline]
    pub fn append(&mut self, statement: Node) {
        self.attempt(|this| {
            let statement = this.take_statement(statement)?;
            if this.scratch.open_blocks.is_empty() {
                return no_open_block();
            }
            this.scratch.open_statements.push(statement);
            Ok(())
        });
    }

    /// Ends the innermost open block and returns it.
    #[inline]
    pub fn close_block(&mut self) -> Node {
        self.make(|this| {
            let scratch = &mut *this.scratch;
            let Some(start) = scratch.open_blocks.pop() else { return no_open_block() };
            scratch.children.clear();
            scratch.children.extend_from_slice(&scratch.open_statements[start..]);
            scratch.open_statements.truncate(start);
            this.push_with_children(|statements| View::Block(statements), TypeId::UNIT)
        })
    }

    /// `let local = value;` or `var local = value;`. A `var` without a value starts as zero.
    #[inline]
    pub fn declare(&mut self, local: Local, value: Option<Node>) -> Node {
        self.statement(|this| {
            let local = this.local_id(local)?;
            let row = this.body().locals[local];
            let value = value.map(|value| this.take_as(value, row.ty, "the value")).transpose()?;
            if value.is_none() && row.kind() != LocalKind::Var {
                return fail(Code::MissingDefinition, "a `let` needs a value");
            }
            Ok(View::Declare { local, value })
        })
    }

    /// `value;`
    #[inline]
    pub fn evaluate(&mut self, value: Node) -> Node {
        self.statement(|this| Ok(View::Evaluate(this.take(value)?.node)))
    }

    /// `place = value;`
    #[inline]
    pub fn assign(&mut self, place: Node, value: Node) -> Node {
        self.statement(|this| {
            let place = this.take(place)?;
            let error = match this.storage(place.node) {
                Storage::Writable => {
                    return Ok(View::Assign { place: place.node, value: this.take_as(value, place.ty, "the value")? });
                }
                Storage::ReadOnly => {
                    Diagnostic::error(Code::NotAssignable, "this is constant, so it cannot be assigned to")
                }
                Storage::None => {
                    Diagnostic::error(Code::NotAssignable, "this is immutable, so it cannot be assigned to")
                        .with_remedy("only a `var`, a `global` or what a pointer points to can change")
                }
            };
            Err(error.into())
        })
    }

    /// `'label: statement`. On a loop, the label also names it for `break` and `continue`.
    #[inline]
    pub fn labeled(&mut self, label: Label, statement: Node) -> Node {
        self.statement(|this| {
            Ok(View::Labeled { label: this.label_id(label)?, statement: this.take_statement(statement)? })
        })
    }

    /// `if (condition) then else otherwise`, where `then` is a block and `otherwise` is a block or another `if`.
    #[inline]
    pub fn if_else(&mut self, condition: Node, then: Node, otherwise: Option<Node>) -> Node {
        self.statement(|this| {
            let condition = this.take_as(condition, TypeId::BOOL, "a condition")?;
            let then = this.take_block(then)?;
            let otherwise = otherwise.map(|otherwise| this.adopt(otherwise)).transpose()?;
            if otherwise.is_some_and(|node| !matches!(this.body().view(node), View::Block(_) | View::If { .. })) {
                return fail(Code::InvalidOperand, "`else` is followed by a block or an `if`");
            }
            Ok(View::If { condition, then, otherwise })
        })
    }

    /// `while (condition) body step step`.
    pub fn while_loop(&mut self, condition: Node, body: Node, step: Option<Node>) -> Node {
        self.statement(|this| {
            let condition = this.take_as(condition, TypeId::BOOL, "a condition")?;
            let (body, step) = (this.take_block(body)?, step.map(|step| this.take_block(step)).transpose()?);
            Ok(View::While { condition, body, step })
        })
    }

    /// `for (counter in low..high) body`, where `counter` is an integer from [`new_let`](Self::new_let).
    pub fn for_loop(&mut self, counter: Local, low: Node, high: Node, body: Node) -> Node {
        self.statement(|this| {
            let counter = this.bound_local(counter, "a `for` counter", "an integer", TypeKind::is_integer)?;
            let ty = this.body().locals[counter].ty;
            let (low, high) = (this.take_as(low, ty, "the bound")?, this.take_as(high, ty, "the bound")?);
            Ok(View::For { counter, low, high, body: this.take_block(body)? })
        })
    }

    /// `switch (value) { cases default }`, on an integer, an enum or a `bool`.
    pub fn switch(&mut self, value: Node, cases: &[Case], default: Option<Node>) -> Node {
        self.make(|this| {
            let value = this.take(value)?;
            let kind = this.types().kind(value.ty);
            if !kind.is_integer() && !matches!(kind, TypeKind::Enum { .. } | TypeKind::Bool) {
                return this.inapplicable("switch", value.ty);
            }
            let mut patterns = Vec::with_capacity(cases.len());
            for case in cases {
                if case.patterns.is_empty() {
                    return fail(Code::InvalidSwitch, "this case is empty: it has no values");
                }
                let body = this.take_block(case.body)?;
                for &(low, high) in &case.patterns {
                    let low = this.take_as(low, value.ty, "the case")?;
                    let high = high.map_or(Ok(NodeId::NONE), |high| this.take_as(high, value.ty, "the case"))?;
                    patterns.push(CasePattern { low, high, body });
                }
            }
            let default = default.map(|default| this.take_block(default)).transpose()?;
            this.push(View::Switch { value: value.node, patterns: &patterns, default }, TypeId::UNIT)
        })
    }

    /// `break 'label value;`. Without a label it leaves the nearest loop; a value is for a block expression.
    pub fn break_to(&mut self, label: Option<Label>, value: Option<Node>) -> Node {
        self.statement(|this| {
            let label = label.map(|label| this.label_id(label)).transpose()?;
            Ok(View::Break { label, value: value.map(|value| this.take(value)).transpose()?.map(|value| value.node) })
        })
    }

    /// `continue 'label;`. Without a label it means the nearest loop.
    pub fn continue_to(&mut self, label: Option<Label>) -> Node {
        self.statement(|this| Ok(View::Continue(label.map(|label| this.label_id(label)).transpose()?)))
    }

    /// `goto 'label;`
    #[inline]
    pub fn goto(&mut self, label: Label) -> Node {
        self.statement(|this| Ok(View::Goto(this.label_id(label)?)))
    }

    /// `goto *address;`
    pub fn goto_indirect(&mut self, address: Node) -> Node {
        self.statement(|this| Ok(View::GotoIndirect(this.take_as(address, TypeId::PTR, "the address")?)))
    }

    /// `return value;`
    pub fn return_value(&mut self, value: Option<Node>) -> Node {
        self.statement(|this| {
            if this.module.tables.items[this.item].kind != ItemKind::Function {
                return fail(Code::InvalidJump, "there is no function to return from");
            }
            if value.is_none() && this.result != TypeId::UNIT {
                return fail(Code::TypeMismatch, format!("this function must return `{}`", this.describe(this.result)));
            }
            Ok(View::Return(value.map(|value| this.take_as(value, this.result, "the result")).transpose()?))
        })
    }

    /// `defer block`.
    pub fn defer(&mut self, block: Node) -> Node {
        self.statement(|this| Ok(View::Defer(this.take_block(block)?)))
    }

    /// `try body catch message handler`, where `message` is a `str` from [`new_let`](Self::new_let).
    pub fn try_catch(&mut self, body: Node, message: Local, handler: Node) -> Node {
        self.statement(|this| {
            let message = this.bound_local(message, "a caught message", "a `str`", |kind| kind == TypeKind::Str)?;
            Ok(View::Try { body: this.take_block(body)?, message, handler: this.take_block(handler)? })
        })
    }

    /// `panic(message);`
    pub fn panic(&mut self, message: Node) -> Node {
        self.statement(|this| Ok(View::Panic(this.take_as(message, TypeId::STR, "the message")?)))
    }

    /// `unreachable;`
    pub fn unreachable(&mut self) -> Node {
        self.statement(|_| Ok(View::Unreachable))
    }

    #[inline(always)]
    fn statement(&mut self, make: impl FnOnce(&mut Self) -> Outcome<View<'static>>) -> Node {
        self.make(|this| {
            let view = make(this)?;
            this.push(view, TypeId::UNIT)
        })
    }

    #[inline(always)]
    fn take_statement(&mut self, node: Node) -> Outcome<NodeId> {
        match self.adopt(node)? {
            node if self.body().is_statement(node) => Ok(node),
            _ => fail(Code::InvalidOperand, "a statement is needed here: wrap an expression with `evaluate`"),
        }
    }

    /// Checks a local that a statement other than `let` binds.
    fn bound_local(&self, local: Local, role: &str, wanted: &str, fits: impl Fn(TypeKind) -> bool) -> Outcome<LocalId> {
        let local = self.local_id(local)?;
        let row = &self.body().locals[local];
        if row.kind() != LocalKind::Let {
            return fail(Code::InvalidOperand, format!("{role} is immutable: make it with `new_let`"));
        }
        if !fits(self.types().kind(row.ty)) {
            return fail(Code::TypeMismatch, format!("{role} is {wanted}, not `{}`", self.describe(row.ty)));
        }
        Ok(local)
    }
}

#[cold]
fn no_open_block<T>() -> Outcome<T> {
    fail(Code::InvalidOperand, "no block is open")
}
