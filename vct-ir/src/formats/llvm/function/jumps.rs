//! Reads the instructions that end a basic block, and the blocks that they name.

use super::{BlockId, Exit};
use crate::formats::llvm::cursor::Parsed;
use crate::formats::llvm::declare::Symbol;
use crate::formats::llvm::instructions::Opcode;
use crate::formats::llvm::metadata::Attachments;
use crate::formats::llvm::names::Name;
use crate::formats::llvm::reader::{Notes, Reader, Value};
use crate::formats::llvm::types::Sign::Signed;
use crate::formats::llvm::types::Ty;
use crate::hir::{Case, Label, Node};

impl<'a> Reader<'a, '_> {
    /// Reads `label %name`.
    fn target(&mut self) -> Parsed<BlockId> {
        if !self.text.eat_exactly(b"label %") {
            self.text.expect_word("label")?;
            self.text.expect(b'%')?;
        }
        let name = Name::read(&mut self.text)?;
        self.target_named(name)
    }

    fn target_named(&mut self, name: Name<'a>) -> Parsed<BlockId> {
        let block = self.block_named(name)?;
        self.body.blocks[block.word() as usize].jumps += 1;
        Ok(block)
    }

    pub(super) fn label(&self, block: BlockId) -> Label {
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
        let name = Name::read_local(&mut self.text)?;
        let block = self.target_named(name)?;
        Ok(Value::of(self.build.label_address(self.label(block)), Ty::POINTER, Signed))
    }

    #[inline(always)]
    pub(super) fn terminator(&mut self, opcode: Opcode<'_>, name: Option<Name<'a>>) -> Parsed<Option<Exit>> {
        let word = match opcode {
            Opcode::Other(b"callbr") => {
                return self.call_and_branch(name).map(|statement| Some(Exit::Statement(statement)));
            }
            Opcode::Other(b"invoke") if self.unit.never_unwinds => return self.invoke(name).map(Some),
            _ if name.is_some() => return Ok(None),
            Opcode::Branch if self.text.peek() == b'l' => return self.target().map(|block| Some(Exit::Goto(block))),
            Opcode::Branch => return self.branch().map(|statement| Some(Exit::Statement(statement))),
            Opcode::Other(word) => word,
            _ => return Ok(None),
        };
        Ok(Some(Exit::Statement(match word {
            b"ret" if self.text.eat_word("void") => self.build.return_value(None),
            b"ret" => {
                let value = self.typed_operand()?;
                let result = self.body.function.map(|function| self.unit.function(function).prototype.result);
                let value = self.pack(value, result.map_or(Signed, |result| result.sign()))?;
                self.build.return_value(Some(value))
            }
            b"switch" => self.switch()?,
            b"indirectbr" => {
                let address = self.typed_operand().map(|address| self.address(address))?;
                // It can only go to a label whose address is taken, so their list says nothing new.
                self.text.expect(b',')?;
                self.text.skip_item()?;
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

    /// Reads an `invoke` that never unwinds, whose result has this name.
    fn invoke(&mut self, name: Option<Name<'a>>) -> Parsed<Exit> {
        let result = self.call(b"invoke")?.map(|value| self.bind(value));
        if let Some(name) = name {
            let value = result.ok_or_else(|| self.here().invalid("this gives no value"))?;
            self.define(name, value)?;
        }
        self.text.skip_gaps();
        self.text.expect_word("to")?;
        let next = self.target()?;
        self.text.expect_word("unwind")?;
        self.text.expect_word("label")?;
        Name::read_local(&mut self.text)?;
        Ok(Exit::Goto(next))
    }

    /// Reads a `callbr`, whose result has this name.
    fn call_and_branch(&mut self, name: Option<Name<'a>>) -> Parsed<Node> {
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
}
