//! Writes a program's reservations: empty symbols that make the linker refuse objects that must not meet.

use std::io::{self, Write};

use vct_ir::vir::{Program, ReservationGroup};

/// C has no way to name a group, so this is assembly, of a kind that is the same on every ELF target.
pub(super) fn write(program: &Program, out: &mut dyn Write) -> io::Result<()> {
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
