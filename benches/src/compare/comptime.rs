//! Compares evaluation at compile time with CPython, on the same programs written for each.

use std::process::Command;

use anyhow::{Context, Result};
use vct_benches::sample::{Pairs, Side};
use vct_fixtures::paths;
use vct_fixtures::process::{Run, check_same};
use vct_fixtures::tool::Tool;

use crate::options::Options;
use crate::table::OwnRows;

/// The name of each program in `fixtures/comptime`, and the same in Python. The work is in functions, whose locals
/// CPython reaches faster than globals.
const PROGRAMS: [(&str, &str); 3] = [("recursion", RECURSION), ("sieve", SIEVE), ("crc-table", CRC_TABLE)];

const RECURSION: &str = "
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
print(fibonacci(33))
";

const SIEVE: &str = "
def count_primes(limit):
    is_composite = bytearray(limit)
    count = 0
    for n in range(2, limit):
        if not is_composite[n]:
            count += 1
            for multiple in range(n * n, limit, n):
                is_composite[multiple] = 1
    return count
print(count_primes(5_000_000))
";

const CRC_TABLE: &str = "
def make_table(polynomial):
    table = [0] * 256
    for byte in range(256):
        crc = byte
        for bit in range(8):
            crc = (crc >> 1) ^ polynomial if crc & 1 else crc >> 1
        table[byte] = crc
    return table
def checksum():
    crc = 0xFFFFFFFF
    for round in range(2000):
        table = make_table(0xEDB88320 ^ round)
        for byte in range(256):
            crc = table[(crc ^ byte) & 0xFF] ^ (crc >> 8)
    return crc
print(checksum())
";

/// Times each program, after checking that both versions give the same answer.
pub fn take(options: &Options) -> Result<OwnRows> {
    let compare = |(name, python): (&'static str, &str)| {
        eprintln!("{name}: timing evaluation");
        let vct = |mode: &str| {
            let mut command = Command::new(&options.vct);
            command.arg(mode).args(&options.vct_flags).arg(paths::fixture("comptime").join(name).with_extension("vct"));
            command
        };
        let command = |side| match side {
            Side::Ours => Ok(vct("-fsyntax-only")),
            Side::Peer => Tool::Python.command().map(|mut command| {
                command.args(["-I", "-S", "-c", python]);
                command
            }),
        };
        check_same(&command(Side::Peer)?.read()?, &vct("-interpret").read()?).context(name)?;
        Ok((name.into(), Pairs::run(options.compile_pairs, command)?.compare(|usage| usage.seconds(options.clock))))
    };
    PROGRAMS.into_iter().map(compare).collect()
}
