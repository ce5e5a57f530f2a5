//! Spells a program's reservations in assembly, for the formats whose groups C or LLVM IR cannot name.
//!
//! Link-time optimisation puts the assembly of many objects in one file, where a group may come only once.

use vct_ir::vir::{Program, ReservationGroup};

use super::{Buffer, put};

/// The linker keeps one of the `.linkonce` sections of a name.
pub fn for_coff(program: &Program) -> Buffer {
    spell(program, &|group, out| {
        match &group.signature {
            Some(signature) => {
                put!(out, ".section .rdata$", signature.as_str(), ",\"dr\"\n.linkonce discard\n");
                put!(out, ".globl ", signature.as_str(), "\n", signature.as_str(), ":\n.L", signature.as_str(), ":\n");
            }
            None => out.put(".section .rdata,\"dr\"\n"),
        }
        group.symbols.iter().for_each(|symbol| put!(out, ".globl ", symbol.as_str(), "\n", symbol.as_str(), ":\n"));
        out.put(".byte 0\n");
    })
}

/// There are no groups, so each symbol is weak and ends in its group's signature, for the driver to compare.
pub fn for_mach_o(program: &Program) -> Buffer {
    spell(program, &|group, out| {
        out.put(".section __TEXT,__const\n");
        if let Some(signature) = &group.signature {
            put!(out, ".set .L", signature.as_str(), ", 1\n");
        }
        for symbol in &group.symbols {
            let name = &*group.signature.as_ref().map_or_else(|| format!("_{symbol}"), |it| format!("_{symbol}.{it}"));
            put!(out, ".globl ", name, "\n.private_extern ", name, "\n");
            if group.signature.is_some() {
                put!(out, ".weak_definition ", name, "\n");
            }
            put!(out, name, ":\n.byte 0\n");
        }
    })
}

pub fn for_wasm(program: &Program) -> Buffer {
    spell(program, &|group, out| {
        match group.signature.as_deref() {
            Some(signature) => {
                put!(out, ".section .rodata.", signature, ",\"G\",@,", signature, ",comdat\n");
                put!(out, ".L", signature, ":\n.size .L", signature, ", 0\n");
            }
            None => out.put(".section .rodata.vct,\"\",@\n"),
        }
        for symbol in group.symbols.iter().map(String::as_str) {
            put!(out, ".globl ", symbol, "\n.hidden ", symbol, "\n", symbol, ":\n.size ", symbol, ", 0\n");
        }
    })
}

/// `define` also defines `.L` and the signature, which says that the group has come. These assemblers have no stack of
/// sections, so each group ends in the one that a compiler starts in.
fn spell(program: &Program, define: &dyn Fn(&ReservationGroup, &mut Buffer)) -> Buffer {
    let mut out = Buffer::new();
    for group in &program.reservations {
        if let Some(signature) = group.signature.as_deref() {
            put!(out, ".ifndef .L", signature, "\n");
        }
        define(group, &mut out);
        put!(out, ".text\n", group.signature.as_ref().map(|_| ".endif\n"));
    }
    out
}
