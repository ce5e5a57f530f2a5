//! Writes a program's reservations after a back end's text. `vct-opt/src/lower/reservations.rs` says what they are for.

use std::io::{self, Write};

use vct_ir::vir::{Program, ReservationGroup};

/// C has no way to name a group, so this is assembly, of a kind that is the same on every ELF target.
pub(crate) fn write_c(program: &Program, out: &mut dyn Write) -> io::Result<()> {
    for ReservationGroup { signature, symbols } in &program.reservations {
        // Link-time optimisation puts the assembly of many objects in one file, where a group may come only once.
        let (opening, closing) = match signature {
            Some(group) => (
                format!(r#".ifndef .L{group}\n.pushsection .rodata.vct,\"aG\",%progbits,{group},comdat\n.L{group}:\n"#),
                r"\n.endif",
            ),
            None => (r".pushsection .rodata\n".to_owned(), ""),
        };
        writeln!(out, r#"__asm__("{opening}""#)?;
        for symbol in symbols {
            writeln!(out, r#"  ".globl {symbol}\n.hidden {symbol}\n{symbol}:\n""#)?;
        }
        writeln!(out, r#"  ".popsection{closing}");"#)?;
    }
    Ok(())
}

pub(crate) fn write_llvm(program: &Program, out: &mut dyn Write) -> io::Result<()> {
    for ReservationGroup { signature, symbols } in &program.reservations {
        signature.iter().try_for_each(|group| writeln!(out, "${group} = comdat any"))?;
        let membership = signature.as_ref().map(|group| format!(", comdat(${group})")).unwrap_or_default();
        for symbol in symbols {
            writeln!(out, "@{symbol} = hidden constant [0 x i8] zeroinitializer{membership}, align 1")?;
        }
    }
    Ok(())
}
