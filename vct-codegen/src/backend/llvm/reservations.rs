//! Writes a program's reservations: empty symbols that make the linker refuse objects that must not meet.

use std::io::{self, Write};

use vct_ir::vir::{Program, ReservationGroup};

pub(super) fn write(program: &Program, out: &mut dyn Write) -> io::Result<()> {
    for ReservationGroup { signature, symbols } in &program.reservations {
        signature.iter().try_for_each(|group| writeln!(out, "${group} = comdat any"))?;
        let membership = signature.as_ref().map(|group| format!(", comdat(${group})")).unwrap_or_default();
        for symbol in symbols {
            writeln!(out, "@{symbol} = hidden constant [0 x i8] zeroinitializer{membership}, align 1")?;
        }
    }
    Ok(())
}
