//! Reads a function's body: its names, its basic blocks and the jumps between them.
//!
//! The body becomes one flat block with a label on each basic block, and a value becomes a `let`. Two things cannot
//! be a `let`, and go through a variable that is assigned in the *tail* of a basic block, just before its jump:
//! what a phi receives, and a value that is used earlier in the text than it is defined. A tail only reads `let`s
//! and what other blocks assigned, so its assignments are parallel and belong to every edge alike.

use rustc_hash::FxHashMap;

use super::cursor::{Fault, Parsed, quoted};
use super::declare::{Function, FunctionId, Symbol};
use super::metadata::Attachments;
use super::reader::{Notes, Reader, Source, Value};
use super::types::Sign::Signed;
use super::types::Ty;
use crate::hir::{Case, Label, Local, Node};

crate::id! {
    /// Counts basic blocks as they are first mentioned.
    struct BlockId;
    /// Counts basic blocks in the order of the text.
    struct Order;
}

#[derive(Clone, Copy, Default)]
enum Meaning {
    #[default]
    Unseen,
    Block(BlockId),
    Value(Value, Order),
    /// A value that has been used but not yet defined.
    Early(Local, Ty),
}

struct Block {
    label: Label,
    order: Order,
    first_mention: usize,
}

/// How a basic block ends.
#[derive(Clone, Copy)]
enum Exit {
    Statement(Node),
    /// Left out if the target is next.
    Goto(BlockId),
}

/// A basic block that has been read. Its statements start where those of the one before it end.
struct Placed {
    block: BlockId,
    end: usize,
    exit: Exit,
    exit_offset: usize,
}

struct Phi {
    incoming: Local,
    ty: Ty,
    operands: usize,
}

/// The scratch tables of the function being read.
#[derive(Default)]
pub(super) struct Body<'a> {
    function: Option<FunctionId>,
    /// Higher numbers are kept as names, so that `numbered` stays in proportion to the text.
    number_limit: usize,
    numbered: Vec<Meaning>,
    named: FxHashMap<&'a [u8], Meaning>,
    blocks: Vec<Block>,
    placed: Vec<Placed>,
    pub statements: Vec<Node>,
    /// The declarations of the variables that tails assign.
    head: Vec<Node>,
    tails: Vec<(Order, Node)>,
    phis: Vec<Phi>,
    early_uses: Vec<(&'a [u8], usize)>,
    /// The indices of the statements that mark lifetimes.
    pub lifetime_markers: Vec<usize>,
    /// Whether a marker is on a pointer that may be to any variable, so that none can be kept.
    pub has_vague_lifetime: bool,
}

impl<'a> Body<'a> {
    pub fn reset(&mut self, function: Option<FunctionId>, length: usize) {
        (self.function, self.number_limit, self.has_vague_lifetime) = (function, length, false);
        self.numbered.clear();
        // Clearing takes time by capacity, which the largest function set.
        if self.named.capacity() > 8 * self.named.len().max(64) {
            self.named = FxHashMap::default();
        }
        self.named.clear();
        self.blocks.clear();
        self.placed.clear();
        self.statements.clear();
        self.head.clear();
        self.tails.clear();
        self.phis.clear();
        self.early_uses.clear();
        self.lifetime_markers.clear();
    }

    pub fn is_in_entry_block(&self) -> bool {
        self.placed.is_empty()
    }

    fn current(&self) -> Order {
        Order::from_word(self.placed.len() as u32)
    }

    fn numbered(&mut self, number: usize) -> &mut Meaning {
        if number >= self.numbered.len() {
            self.numbered.resize(number + 16, Meaning::Unseen);
        }
        &mut self.numbered[number]
    }

    #[inline]
    fn meaning(&mut self, name: &'a [u8]) -> &mut Meaning {
        let digit = |number: usize, byte: &u8| {
            (byte.is_ascii_digit() && number < self.number_limit).then(|| number * 10 + usize::from(byte - b'0'))
        };
        match name.iter().try_fold(0, digit) {
            Some(number) => self.numbered(number),
            None => self.named.entry(name).or_default(),
        }
    }
}

impl<'a> Reader<'a, '_> {
    pub fn function_body(mut self, function: &Function<'a>) -> Parsed<()> {
        let mut unnamed = 0;
        for (index, (name, passing)) in function.parameter_names.iter().zip(&function.prototype.parameters).enumerate()
        {
            let parameter = self.build.parameter(index);
            let mut value = Value { sign: passing.sign(), ..Value::new(Source::Local(parameter), passing.ty) };
            if self.types.needs_carrier(passing.ty) {
                let carrier = self.build.local(parameter);
                value = self.unpack(carrier, passing.ty).map(|value| self.bind(value))?;
            }
            match name {
                Some(name) => self.define(name, value)?,
                None => *self.body.numbered(unnamed) = Meaning::Value(value, Order::from_word(0)),
            }
            unnamed += usize::from(name.is_none_or(|name| name.iter().all(u8::is_ascii_digit)));
        }
        self.text.skip_gaps();
        let mut block = match self.read_label()? {
            Some(block) => block,
            None => {
                let block = self.new_block();
                *self.body.numbered(unnamed) = Meaning::Block(block);
                block
            }
        };
        loop {
            self.basic_block(block)?;
            self.text.skip_gaps();
            if self.text.peek() == b'}' {
                break;
            }
            block = self.read_label()?.ok_or_else(|| self.text.expected("a label or `}`"))?;
        }
        self.check_names()?;
        self.assign_phis()?;
        let root = self.join_blocks();
        self.build.finish(root);
        Ok(())
    }

    fn read_label(&mut self) -> Parsed<Option<BlockId>> {
        let mut after = self.text;
        let (Ok(name), true) = (after.name(), after.eat(b':')) else { return Ok(None) };
        let block = self.block_named(name)?;
        if self.body.blocks[block.word() as usize].order != Order::NONE {
            return Err(self.text.invalid(format!("{} is defined twice", quoted(name))));
        }
        self.text = after;
        Ok(Some(block))
    }

    fn basic_block(&mut self, block: BlockId) -> Parsed<()> {
        self.body.blocks[block.word() as usize].order = self.body.current();
        loop {
            self.text.skip_gaps();
            self.instruction = self.text.offset();
            self.build.at(self.text.position());
            if self.text.eat(b'%') {
                let name = self.text.name()?;
                self.text.expect(b'=')?;
                let opcode = self.text.word();
                if opcode == b"callbr" {
                    let exit = self.call_and_branch(Some(name))?;
                    return self.end_block(block, Exit::Statement(exit));
                }
                let value = self.instruction(opcode)?.ok_or_else(|| self.here().invalid("this gives no value"))?;
                let value = self.bind(value);
                self.define(name, value)?;
            } else if self.text.peek() == b'#' {
                // A debug record.
                self.text.skip_line();
            } else {
                let opcode = self.text.word();
                if let Some(exit) = self.terminator(opcode)? {
                    return self.end_block(block, exit);
                }
                self.instruction(opcode)?.map(|unused| self.bind(unused));
            }
            self.end_instruction()?;
        }
    }

    #[inline]
    fn end_block(&mut self, block: BlockId, exit: Exit) -> Parsed<()> {
        let end = self.body.statements.len();
        self.body.placed.push(Placed { block, end, exit, exit_offset: self.instruction });
        self.end_instruction()
    }

    #[inline]
    fn end_instruction(&mut self) -> Parsed<()> {
        if !matches!(self.text.peek(), b'\n' | b',' | b';') {
            return Err(self.text.expected("the end of the instruction"));
        }
        self.text.skip_line();
        Ok(())
    }

    #[inline]
    fn define(&mut self, name: &'a [u8], value: Value) -> Parsed<()> {
        let order = self.body.current();
        match std::mem::replace(self.body.meaning(name), Meaning::Value(value, order)) {
            Meaning::Unseen => Ok(()),
            Meaning::Early(variable, ty) if ty == value.ty => {
                self.assign_in_tail(order, variable, value);
                Ok(())
            }
            Meaning::Early(..) => Err(self.misused(name)),
            _ => Err(self.here().invalid(format!("{} is defined twice", quoted(name)))),
        }
    }

    #[cold]
    fn misused(&self, name: &[u8]) -> Fault {
        self.here().invalid(format!("{} is used with a type that it does not have", quoted(name)))
    }

    #[inline]
    pub fn local_operand(&mut self, ty: Ty) -> Parsed<Value> {
        let name = self.text.name_after(b'%')?;
        match *self.body.meaning(name) {
            Meaning::Value(value, _) if value.ty == ty => Ok(value),
            _ => self.early_operand(name, ty),
        }
    }

    #[cold]
    fn early_operand(&mut self, name: &'a [u8], ty: Ty) -> Parsed<Value> {
        let variable = match *self.body.meaning(name) {
            Meaning::Early(variable, used_as) if used_as == ty => variable,
            Meaning::Unseen => {
                let variable = self.tail_variable(ty);
                *self.body.meaning(name) = Meaning::Early(variable, ty);
                self.body.early_uses.push((name, self.instruction));
                variable
            }
            _ => return Err(self.misused(name)),
        };
        Ok(Value::new(Source::Local(variable), ty))
    }

    fn tail_variable(&mut self, ty: Ty) -> Local {
        let variable = self.build.new_var("", self.types.hir(ty, Signed));
        let declaration = self.build.declare(variable, None);
        let declaration = self.note(declaration, Notes::UNINIT);
        self.body.head.push(declaration);
        variable
    }

    fn assign_in_tail(&mut self, order: Order, variable: Local, value: Value) {
        let (place, value) = (self.build.local(variable), self.convertible(value, Signed));
        let assignment = self.build.assign(place, value);
        self.body.tails.push((order, assignment));
    }

    fn new_block(&mut self) -> BlockId {
        let label = self.build.new_label("");
        self.body.blocks.push(Block { label, order: Order::NONE, first_mention: self.instruction });
        BlockId::from_word(self.body.blocks.len() as u32 - 1)
    }

    fn block_named(&mut self, name: &'a [u8]) -> Parsed<BlockId> {
        match *self.body.meaning(name) {
            Meaning::Block(block) => Ok(block),
            Meaning::Unseen => {
                let block = self.new_block();
                *self.body.meaning(name) = Meaning::Block(block);
                Ok(block)
            }
            _ => Err(self.misused(name)),
        }
    }

    /// Reads `label %name`.
    fn target(&mut self) -> Parsed<BlockId> {
        self.text.expect_word("label")?;
        let name = self.text.name_after(b'%')?;
        self.block_named(name)
    }

    fn label(&self, block: BlockId) -> Label {
        self.body.blocks[block.word() as usize].label
    }

    /// `{ goto 'block; }`
    fn jump(&mut self, block: BlockId) -> Node {
        let goto = self.build.goto(self.label(block));
        self.build.block(&[goto])
    }

    /// Reads `, label %name` as a block that goes there.
    fn next_jump(&mut self) -> Parsed<Node> {
        self.text.expect(b',')?;
        self.target().map(|block| self.jump(block))
    }

    /// Reads the operands of a `blockaddress`.
    pub fn block_address(&mut self) -> Parsed<Value> {
        let start = self.text;
        if !matches!(self.unit.read_symbol(&mut self.text)?, Symbol::Function(id) if Some(id) == self.body.function) {
            return Err(start.unsupported("a `blockaddress` of another function"));
        }
        self.text.expect(b',')?;
        let name = self.text.name_after(b'%')?;
        let block = self.block_named(name)?;
        Ok(Value::of(self.build.label_address(self.label(block)), Ty::POINTER, Signed))
    }

    #[inline]
    fn terminator(&mut self, opcode: &[u8]) -> Parsed<Option<Exit>> {
        Ok(Some(Exit::Statement(match opcode {
            b"br" if self.text.peek() == b'l' => return self.target().map(|block| Some(Exit::Goto(block))),
            b"br" => self.branch()?,
            b"ret" if self.text.eat_word("void") => self.build.return_value(None),
            b"ret" => {
                let value = self.typed_operand()?;
                let result = self.body.function.map(|function| self.unit.function(function).prototype.result);
                let value = self.pack(value, result.map_or(Signed, |result| result.sign()))?;
                self.build.return_value(Some(value))
            }
            b"switch" => self.switch()?,
            b"callbr" => self.call_and_branch(None)?,
            b"indirectbr" => {
                let address = self.typed_operand().map(|address| self.address(address))?;
                self.build.goto_indirect(address)
            }
            b"unreachable" => self.build.unreachable(),
            _ => return Ok(None),
        })))
    }

    fn branch(&mut self) -> Parsed<Node> {
        let condition = self.typed_operand()?;
        let node = self.node(condition, Signed);
        let (then, otherwise) = (self.next_jump()?, self.next_jump()?);
        let weights = Attachments::read(&mut self.text)?.weights;
        let expected = weights.and_then(|weights| self.unit.metadata.expected_condition(weights));
        let notes = match expected.or(condition.expected.map(|expected| expected != 0)) {
            Some(true) => Notes::LIKELY,
            Some(false) => Notes::UNLIKELY,
            None => Notes::empty(),
        };
        let statement = self.build.if_else(node, then, Some(otherwise));
        Ok(self.note(statement, notes))
    }

    fn switch(&mut self) -> Parsed<Node> {
        let value = self.typed_operand()?;
        let node = self.node(value, value.sign);
        let default = self.next_jump()?;
        self.text.expect(b'[')?;
        let (mut cases, mut previous) = (Vec::new(), None);
        self.text.skip_gaps();
        while !self.text.eat(b']') {
            let pattern = self.typed_constant().map(|pattern| self.node(pattern, value.sign))?;
            self.text.expect(b',')?;
            let target = self.target()?;
            let case = cases.pop_if(|_| previous == Some(target)).unwrap_or_else(|| Case::new(self.jump(target)));
            cases.push(case.value(pattern));
            previous = Some(target);
            self.text.skip_gaps();
        }
        Ok(self.build.switch(node, &cases, Some(default)))
    }

    /// Reads a `callbr`, whose result has this name.
    fn call_and_branch(&mut self, name: Option<&'a [u8]>) -> Parsed<Node> {
        let (result, exit) = self.assembly_goto()?;
        if let Some(name) = name {
            let value = result.ok_or_else(|| self.here().invalid("this gives no value"))?;
            let value = self.bind(value);
            self.define(name, value)?;
        }
        self.text.skip_gaps();
        self.text.expect_word("to")?;
        let (default, mut cases) = (self.target().map(|block| self.jump(block))?, Vec::new());
        self.text.expect(b'[')?;
        while self.text.has_item(cases.is_empty(), b']')? {
            let jump = self.target().map(|block| self.jump(block))?;
            cases.push(Case::new(jump).value(self.small_literal(cases.len() as u64 + 1)));
        }
        let exit = self.node(exit, Signed);
        Ok(self.build.switch(exit, &cases, Some(default)))
    }

    /// Leaves the operands for later, when every value and block is known.
    pub fn phi(&mut self) -> Parsed<Value> {
        self.flags();
        let ty = self.value_type()?;
        let incoming = self.tail_variable(ty);
        self.body.phis.push(Phi { incoming, ty, operands: self.text.offset() });
        self.text.skip_line();
        Ok(Value::of(self.build.local(incoming), ty, Signed))
    }

    fn assign_phis(&mut self) -> Parsed<()> {
        for index in 0..self.body.phis.len() {
            let Phi { incoming, ty, operands } = self.body.phis[index];
            (self.text, self.instruction) = (self.text.moved_to(operands), operands);
            self.build.at(self.text.position());
            self.assign_incoming(incoming, ty)?;
            while self.has_operand() {
                self.assign_incoming(incoming, ty)?;
            }
        }
        self.check_names()
    }

    /// Reads `[ value, %predecessor ]`.
    fn assign_incoming(&mut self, incoming: Local, ty: Ty) -> Parsed<()> {
        self.text.expect(b'[')?;
        let (mut start, first_statement) = (self.text, self.body.statements.len());
        let mut value = self.operand(ty)?;
        self.text.expect(b',')?;
        let name = self.text.name_after(b'%')?;
        let predecessor = self.block_named(name).map(|block| self.body.blocks[block.word() as usize].order)?;
        if start.eat(b'%')
            && let Meaning::Value(_, defined) = *self.body.meaning(start.name()?)
            && defined > predecessor
        {
            let variable = self.tail_variable(ty);
            self.assign_in_tail(defined, variable, value);
            value = Value::new(Source::Local(variable), ty);
        }
        let Body { statements, tails, .. } = &mut *self.body;
        tails.extend(statements.drain(first_statement..).map(|statement| (predecessor, statement)));
        self.assign_in_tail(predecessor, incoming, value);
        self.text.expect(b']')
    }

    fn check_names(&mut self) -> Parsed<()> {
        for (name, offset) in std::mem::take(&mut self.body.early_uses) {
            if matches!(self.body.meaning(name), Meaning::Early(..)) {
                return Err(self.text.moved_to(offset).invalid(format!("the value {} is not defined", quoted(name))));
            }
        }
        match self.body.blocks.iter().find(|block| block.order == Order::NONE) {
            Some(block) => {
                Err(self.text.moved_to(block.first_mention).invalid("this names a block that is not defined"))
            }
            None => Ok(()),
        }
    }

    fn join_blocks(&mut self) -> Node {
        let Reader { build, body, text, .. } = self;
        body.tails.sort_by_key(|&(order, _)| order);
        if body.has_vague_lifetime {
            body.lifetime_markers.iter().for_each(|&index| body.statements[index] = build.block(&[]));
        }
        build.open_block();
        body.head.iter().for_each(|&declaration| build.append(declaration));
        let (mut start, mut tails) = (0, &body.tails[..]);
        for (index, placed) in body.placed.iter().enumerate() {
            let block = &body.blocks[placed.block.word() as usize];
            let tail;
            (tail, tails) = tails.split_at(tails.iter().take_while(|(order, _)| *order == block.order).count());
            let statements = &body.statements[std::mem::replace(&mut start, placed.end)..placed.end];
            let is_empty = statements.is_empty() && tail.is_empty();
            build.at(text.moved_to(placed.exit_offset).position());
            let exit = match placed.exit {
                Exit::Statement(statement) => Some(statement),
                Exit::Goto(target)
                    if !is_empty && body.placed.get(index + 1).is_some_and(|next| next.block == target) =>
                {
                    None
                }
                Exit::Goto(target) => Some(build.goto(body.blocks[target.word() as usize].label)),
            };
            // Nothing can jump to the entry block.
            let mut label = (index > 0).then_some(block.label);
            for statement in statements.iter().copied().chain(tail.iter().map(|&(_, node)| node)).chain(exit) {
                let statement = label.take().map_or(statement, |label| build.labeled(label, statement));
                build.append(statement);
            }
        }
        build.close_block()
    }
}
