//! Machine code as text, for `-print-after`. Nothing reads it back.

use std::fmt::Write;

use vct_ir::support::table::Id;
use vct_ir::vir::Program;

use super::{
    Allocated, Anchor, BlockId, Condition, FormId, Function, Inst, Modifier, Operand, Register, Role, Shape, Virtual,
};

/// What an architecture calls things.
pub trait Spelling {
    fn form(&self, form: FormId) -> &'static str;
    fn register(&self, register: Register) -> String;
    fn condition(&self, condition: Condition) -> &'static str;
    fn modifier(&self, modifier: Modifier) -> &'static str;
}

pub struct Printer<'a> {
    pub program: &'a Program,
    pub code: &'a Function,
    pub spelling: &'a dyn Spelling,
}

impl Printer<'_> {
    pub fn selected(&self, out: &mut String) {
        for block in self.code.blocks.ids() {
            let rows = &self.code.rows.rows()[self.code.blocks[block].rows.range()];
            self.block(block, rows, &|value| self.value(value), out);
        }
    }

    pub fn allocated(&self, allocated: &Allocated, order: impl Iterator<Item = BlockId>, out: &mut String) {
        for block in order {
            self.block(block, allocated.rows_of(block), &|register| self.spelling.register(register), out);
        }
    }

    fn value(&self, value: Virtual) -> String {
        match self.code.has_recipe(value) {
            true => format!("{:?}", self.code.recipe(value)),
            false => format!("v{}", value.index()),
        }
    }

    fn values(&self, values: &[Virtual]) -> String {
        let list: Vec<_> = values.iter().map(|&value| self.value(value)).collect();
        if list.is_empty() { String::new() } else { format!("({})", list.join(", ")) }
    }

    fn block<R: Operand>(&self, block: BlockId, rows: &[Inst<R>], name: &dyn Fn(R) -> String, out: &mut String) {
        let (code, own) = (self.code, self.code.blocks[block]);
        let remark = if own.is_cold { ", cold" } else { "" };
        _ = writeln!(out, "  b{}{}: x{:.3}{remark}", block.index(), self.values(code.parameters(block)), own.frequency);
        for row in rows {
            let mut operands = self.operands(row, name);
            if row.role >= Role::Jump {
                let target = |edge| format!("b{}{}", code.edges[edge].to.index(), self.values(code.arguments(edge)));
                operands.extend(code.edges_of(block).map(target));
            }
            let result = if row.result == R::ABSENT { String::new() } else { format!("{} = ", name(row.result)) };
            let line = format!("    {result}{} {}", self.operation(row), operands.join(", "));
            _ = writeln!(out, "{}", line.trim_end());
        }
    }

    fn operation<R: Operand>(&self, row: &Inst<R>) -> String {
        let mut name = match row.role {
            Role::Plain => format!("{}.{}", self.spelling.form(row.form), row.size.bits()),
            role => format!("{role:?}").to_lowercase(),
        };
        if row.shape.contains(Shape::READS_FLAGS) || row.role == Role::Branch {
            name = format!("{name} {}", self.spelling.condition(row.condition));
        }
        name
    }

    fn operands<R: Operand>(&self, row: &Inst<R>, name: &dyn Fn(R) -> String) -> Vec<String> {
        let present = |operand: &R| (*operand != R::ABSENT).then(|| name(*operand));
        let mut operands: Vec<_> =
            row.inputs[..if row.is_in_memory() { 1 } else { 3 }].iter().filter_map(present).collect();
        if row.is_in_memory() {
            let index = present(&row.inputs[2]).map(|index| format!("{index}*{}", 1 << row.scale));
            let displacement = (row.displacement != 0).then(|| row.displacement.to_string());
            let terms = [self.anchor(row.anchor), present(&row.inputs[1]), index, displacement];
            operands.push(format!("[{}]", terms.into_iter().flatten().collect::<Vec<_>>().join(" + ")));
        } else {
            operands.extend(self.anchor(row.anchor));
        }
        if row.modifier != Modifier::default() || row.scale > 0 && !row.is_in_memory() {
            operands.push(format!("{} {}", self.spelling.modifier(row.modifier), row.scale));
        }
        if let Some(pins) = row.pins() {
            let pin = |arrow, &(value, register): &_| {
                format!("{} {arrow} {}", self.spelling.register(register), self.value(value))
            };
            operands.extend(self.code.pinned_inputs(pins).iter().map(|it| pin("<-", it)));
            operands.extend(self.code.pinned_results(pins).iter().map(|it| pin("->", it)));
        } else if (Role::Move..=Role::RemakeInSlot).contains(&row.role) {
            operands.extend(row.subject().some().map(|value| format!("# {}", self.value(value))));
        } else if row.immediate != 0 {
            operands.push(row.immediate.to_string());
        }
        operands
    }

    fn anchor(&self, anchor: Anchor) -> Option<String> {
        let name = |symbol| self.program.symbol(symbol).name.escape_debug();
        Some(match anchor {
            Anchor::None => return None,
            Anchor::Slot(value) => format!("slot of v{}", value.index()),
            Anchor::Symbol(symbol) => format!("@{}", name(symbol)),
            Anchor::GotEntry(symbol) | Anchor::ThreadEntry(symbol) => format!("entry of @{}", name(symbol)),
            Anchor::ThreadLocal(symbol) => format!("this thread's @{}", name(symbol)),
            Anchor::Helper(helper) => format!("@{}", self.code.helpers[helper].name()),
            Anchor::Text(text) => format!("{:?}", String::from_utf8_lossy(&self.program.pools.bytes[text])),
            other => format!("{other:?}"),
        })
    }
}
