//! The LLVM IR back end. It writes the textual subset that LLVM 15 to 22 all accept.
//!
//! The text often goes straight to LLVM's code generator, with no pass to tidy it, so each operation is printed in
//! the shape that LLVM's own optimiser would leave.

// A symbol's text depends on nothing else that is printed. What it needs from the rest of its file, apart from other
// symbols, it records in `Needs`, which is printed last.

mod bulk;
mod calls;
mod data;
mod debug;
mod frame;
mod function;
mod instructions;
mod intrinsics;
mod memory;
mod needs;
mod operands;
mod reservations;
pub(crate) mod safeguards;
mod signature;
mod symbols;
mod syntax;
mod vectors;

use std::io::Write;
use std::sync::OnceLock;

use vct_ir::config::Config;
use vct_ir::vir::{Link, Program, SymbolId, SymbolKind};

use self::function::Worker;
use self::needs::Needs;
use self::syntax::Quoted;
use crate::backend::output::{Error, Language};
use crate::backend::text::{Buffer, Names, in_order, on_symbol};
use crate::put;

/// What every part of the back end reads.
struct Module<'a> {
    program: &'a Program,
    names: Names<'a>,
    config: &'a Config,
    /// By symbol: the targets of its label addresses, which take a walk over the blocks to find.
    labels: Vec<OnceLock<Vec<Link>>>,
    debug: Option<debug::Nodes<'a>>,
}

/// Writes `program` as one LLVM module.
pub(super) fn write(program: &Program, config: &Config, out: &mut dyn Write) -> Result<(), Error> {
    let labels = vec![OnceLock::new(); program.symbols.len()];
    let debug = debug::Nodes::new(program, needs::node_count(program));
    let module = Module { program, names: Names::new(program, config, Language::Llvm), config, labels, debug };
    let mut text = Buffer::new();
    text.put(Language::Llvm.banner());
    module.preamble(&mut text);
    program.texts.iter().for_each(|&bytes| module.text(bytes, &mut text));
    out.write_all(&text)?;

    let order = data::printing_order(program);
    let print = |worker: &mut Worker, index: usize, text: &mut Buffer| {
        let symbol = order[index];
        on_symbol(program, config, symbol, || module.symbol(symbol, worker, text));
        Ok::<_, Error>(())
    };
    let weight = |index: usize| program.weight(order[index]);
    let workers = in_order(config.jobs(), order.len(), weight, Worker::default, print, out)?;

    text.clear();
    module.bulk_functions(&mut text);
    module.special_lists(&mut text);
    Needs::union(workers.into_iter().map(|worker| worker.needs)).print(&module, &mut text);
    out.write_all(&text)?;
    Ok(reservations::write(program, out)?)
}

impl Module<'_> {
    fn debug_node(&self, symbol: SymbolId) -> Option<usize> {
        self.debug.as_ref()?.of_symbol(symbol)
    }

    fn preamble(&self, out: &mut Buffer) {
        safeguards::announce(self.program.safeguards, out);
        put!(out, "source_filename = ", Quoted(self.program.name.as_bytes()), "\n");
        put!(
            out,
            "target datalayout = \"",
            self.program.target.llvm_data_layout(),
            "\"\ntarget triple = \"",
            self.program.target.llvm_triple(),
            "\"\n"
        );
        for line in self.program.file_assembly.iter().flat_map(|assembly| assembly.lines()) {
            put!(out, "module asm ", Quoted(line.as_bytes()), "\n");
        }
    }

    fn symbol(&self, id: SymbolId, worker: &mut Worker, out: &mut Buffer) {
        match (&self.program.symbol(id).kind, self.program.body(id)) {
            (SymbolKind::Function { .. }, Some(body)) => worker.define(self, id, body, out),
            (SymbolKind::Function { .. }, None) => self.declare_function(id, out),
            (SymbolKind::Variable { size, data }, _) => self.variable(id, *size, data.as_ref(), out),
            (SymbolKind::Alias(target), _) => self.alias(id, *target, out),
            (SymbolKind::Absent, _) => {}
        }
    }
}
