//! Lets internal functions build a large result in their caller's memory on every back end.
//!
//! Where the ABI gives the address of a result a register of its own, C can reach it only by returning a struct, which
//! costs a copy in each of the two frames. A function that is only called directly takes an ordinary pointer instead.

use smallvec::SmallVec;
use vct_ir::vir::{Mode, Passing, Program, Signature};

use super::private::change_private_signatures;

const LARGEST_COPIED: u32 = 256;

pub(crate) fn pass_result_addresses_plainly(program: &mut Program) {
    change_private_signatures(program, &|program, _, old| {
        let signature = program.pools.signature(old);
        let result =
            signature.parameters.first().filter(|it| it.mode() == Mode::IndirectResult && it.size > LARGEST_COPIED)?;
        let mut parameters = SmallVec::<[Passing; 8]>::from_slice(signature.parameters);
        parameters[0] = Passing::in_memory(result.ty, Mode::Plain, result.size.into(), result.align());
        Some(program.pools.intern_signature(Signature { parameters: &parameters, ..signature }))
    });
}
