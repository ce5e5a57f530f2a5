//! VIR as text, for `-emit-vir` and for tests. Nothing reads it back.

use std::io::{self, Write};

use super::{
    Body, BranchHint, CallFlags, MemoryFlags, Op, Passing, Pools, Program, Promises, Properties, Row, RowFlags, Symbol,
    SymbolKind, Ty, Value, sign_extend,
};
use crate::support::table::Id;

pub fn print(program: &Program, out: &mut dyn Write) -> io::Result<()> {
    for &id in &program.live {
        let symbol = program.symbol(id);
        let (name, linkage) = (symbol.name.escape_debug(), format!("{:?}", symbol.linkage).to_lowercase());
        match &symbol.kind {
            SymbolKind::Function { signature, .. } => {
                let signature = program.pools.signature(*signature);
                let list = |list: &[Passing]| list.iter().map(|one| one.ty.to_string()).collect::<Vec<_>>().join(", ");
                writeln!(out, "{linkage} fn @{name}({}) -> ({})", list(signature.parameters), list(signature.results))?;
            }
            SymbolKind::Variable { size, .. } => writeln!(out, "{linkage} variable @{name}, {size} bytes")?,
            SymbolKind::Alias(target) => {
                writeln!(out, "{linkage} alias @{name} = @{}", program.symbol(*target).name.escape_debug())?;
            }
            SymbolKind::Absent => {}
        }
        if let Some(body) = program.body(id) {
            print_body(&program.symbols, &program.pools, body, out)?;
            writeln!(out)?;
        }
    }
    Ok(())
}

pub fn print_body(symbols: &[Symbol], pools: &Pools, body: &Body, out: &mut dyn Write) -> io::Result<()> {
    let printer = Printer { symbols, pools, body };
    for slot in body.floating().filter(|&value| body.op(value) == Op::Slot) {
        let row = body.row(slot);
        writeln!(out, "    {} = slot {}, align {}", printer.name(slot), row.slot_size(), row.slot_align())?;
    }
    for block in body.blocks.ids() {
        writeln!(out, "  b{}:", block.index())?;
        for value in body.rows_of(block) {
            let row = body.row(value);
            let mut parts: Vec<_> = body.operands(value).iter().map(|&operand| printer.name(operand)).collect();
            if row.op() == Op::Phi {
                parts.iter_mut().zip(body.predecessors(block)).for_each(|(part, from)| {
                    *part = format!("b{}: {part}", from.block.index());
                });
            }
            parts.extend(printer.immediates(row));
            let target = |index: usize| format!("b{}", body.successors(block)[index].block.index());
            if row.op() == Op::Switch {
                parts.push(target(0));
                parts.extend(
                    body.cases_of(value)
                        .iter()
                        .map(|case| format!("{}: {}", case.value(), target(case.successor as usize))),
                );
            } else if row.op().has(Properties::ENDS_BLOCK) {
                parts.extend((0..body.successors(block).len()).map(target));
            }
            let result =
                if row.ty() == Ty::VOID { String::new() } else { format!("{}: {} = ", printer.name(value), row.ty()) };
            writeln!(
                out,
                "{}",
                format!("    {result}{}{} {}", row.op().name(), modifiers(row), parts.join(", ")).trim_end()
            )?;
        }
    }
    Ok(())
}

struct Printer<'a> {
    symbols: &'a [Symbol],
    pools: &'a Pools,
    body: &'a Body,
}

impl Printer<'_> {
    fn name(&self, value: Value) -> String {
        let row = self.body.row(value);
        match (row.op(), self.body.wide_constant(self.pools, value)) {
            (_, Some(bits)) if row.ty().is_float() => format!("{bits:#x}"),
            (_, Some(bits)) if row.ty() == Ty::BOOL => (bits != 0).to_string(),
            (_, Some(bits)) => sign_extend(bits, row.ty().bits()).to_string(),
            (Op::Undef, _) => "undef".to_owned(),
            (Op::Address, _) => match row.symbol() {
                (symbol, 0) => format!("@{}", self.symbols[symbol.index()].name.escape_debug()),
                (symbol, offset) => format!("@{}{offset:+}", self.symbols[symbol.index()].name.escape_debug()),
            },
            (Op::Text, _) => format!("\"{}\"", self.pools.bytes[row.bytes()].escape_ascii()),
            (Op::LabelAddress, _) => format!("label{}", row.number()),
            (Op::Parameter, _) => format!("p{}", row.number()),
            (Op::Slot, _) => format!("s{}", value.index()),
            _ => format!("v{}", value.index() - self.body.floating().len()),
        }
    }

    fn immediates(&self, row: Row) -> Option<String> {
        Some(match row.op() {
            Op::Offset => row.displacement().to_string(),
            Op::Index => format!("stride {}", row.stride()),
            Op::Result => row.result_index().to_string(),
            Op::Shuffle => format!("{:?}", &self.pools.bytes[row.shuffle_mask()]),
            Op::AtomicUpdate => format!("{:?}", row.update()).to_lowercase(),
            Op::ObjectSize => row.size_query().bits().to_string(),
            Op::Asm => format!("\"{}\"", self.pools.bytes[self.pools.asm(row.asm()).template].escape_ascii()),
            _ => return None,
        })
    }
}

fn modifiers(row: Row) -> String {
    fn words<F: RowFlags>(flags: F, names: &[(F, &str)]) -> String {
        names.iter().filter(|(flag, _)| flags.contains(*flag)).map(|&(_, name)| name).collect()
    }
    match row.op() {
        Op::Compare | Op::Assume => format!(" {}", row.predicate().integer_name()),
        Op::FCompare => format!(" {}", row.predicate().float_name()),
        Op::Add | Op::Sub | Op::Mul | Op::Shl => {
            words(row.promises(), &[(Promises::NO_SIGNED_WRAP, " nsw"), (Promises::NO_UNSIGNED_WRAP, " nuw")])
        }
        Op::UDiv | Op::SDiv | Op::LShr | Op::AShr => words(row.promises(), &[(Promises::EXACT, " exact")]),
        Op::Load | Op::Store | Op::Copy | Op::Move | Op::Fill | Op::Asm => {
            words(row.memory_flags(), &[(MemoryFlags::VOLATILE, " volatile")])
        }
        Op::Call if row.head.is_handover() => words(row.call_flags(), &[(CallFlags::MUST_TAIL, " must_tail")]),
        Op::Call => words(row.call_flags(), &[(CallFlags::TAIL, " tail")]),
        Op::Branch => words(row.hint(), &[(BranchHint::LIKELY, " likely"), (BranchHint::UNLIKELY, " unlikely")]),
        _ => String::new(),
    }
}
