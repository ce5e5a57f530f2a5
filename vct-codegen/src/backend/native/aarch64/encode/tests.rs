//! What the encoder writes for each form is what LLVM's disassembler reads as that form's syntax.
//!
//! The expected text uses no opcode of the table. LLVM's assembler spells it as its disassembler would, so aliases make no
//! difference. Sequences are left to the tests that run code.

use std::io::{Seek, Write};
use std::process::Command;

use Size::*;

use super::super::forms::Sizing;
use super::super::immediates::{logical, moves, vector_move};
use super::super::names::{CONDITION_NAMES, extension, modifier_name, x};
use super::memory::{Indexing, Transfer};
use super::*;
use crate::backend::native::code::{Address, Modifier};

fn sizes(form: Form) -> &'static [Size] {
    match (form, form.encoding().sizing) {
        (Form::LoadSignedWord, _) => &[Bits8, Bits16],
        (Form::LoadVector | Form::StoreVector, _) => &[Bits32, Bits64, Bits128],
        (
            Form::LoadSignedLong
            | Form::WidenLower
            | Form::WidenUpper
            | Form::WidenLowerSigned
            | Form::WidenUpperSigned,
            _,
        )
        | (_, Sizing::ShortLane) => &[Bits8, Bits16, Bits32],
        (_, Sizing::Fixed) => &[Bits64],
        (_, Sizing::Halves) => &[Bits16],
        (_, Sizing::Singles) => &[Bits32],
        (_, Sizing::TinyLane) => &[Bits8, Bits16],
        (_, Sizing::Word | Sizing::WordTwice | Sizing::Float) => &[Bits32, Bits64],
        (_, Sizing::Access | Sizing::Lane | Sizing::InCount | Sizing::InIndex | Sizing::InIndexAndWidth) => {
            &[Bits8, Bits16, Bits32, Bits64]
        }
    }
}

fn general(size: Size, number: u8, is_pointer: bool) -> String {
    match (number, size == Bits64) {
        (31, true) if is_pointer => "sp".to_owned(),
        (31, false) if is_pointer => "wsp".to_owned(),
        (31, is_long) => format!("{}zr", if is_long { 'x' } else { 'w' }),
        (_, is_long) => format!("{}{number}", if is_long { 'x' } else { 'w' }),
    }
}

/// The syntax of a row's form, with its registers filled in.
fn spell(row: &Inst<Register>, numbers: [u8; 4]) -> String {
    let (form, size) = (Form::of(row.form), row.size);
    let (syntax, letter) = (form.encoding().syntax, |size: usize| ['b', 'h', 's', 'd', 'q'][size]);
    let (mut text, mut characters, lane) = (String::new(), syntax.chars(), size as usize);
    while let Some(kind) = characters.next() {
        if !kind.is_ascii_uppercase() {
            text.push(kind);
            continue;
        }
        let number = numbers["dnma".find(characters.next().unwrap()).unwrap()];
        text += &match kind {
            'R' | 'P' => general(size, number, kind == 'P'),
            'W' => general(Bits32, number, false),
            'X' => general(Bits64, number, text.ends_with('[')),
            'E' => general(if modifier_name(row.modifier).ends_with('x') { size } else { Bits32 }, number, false),
            'F' => format!("{}{number}", letter(lane)),
            'S' | 'D' => format!("{}{number}", kind.to_ascii_lowercase()),
            'V' => format!("v{number}.{}{}", 16 >> lane, letter(lane)),
            'H' => format!("v{number}.{}{}", 8 >> lane, letter(lane)),
            'L' => format!("v{number}.{}{}", 8 >> lane, letter(lane + 1)),
            'B' => format!("v{number}.16b"),
            'I' => format!("v{number}.{}[{}]", letter(lane), row.immediate),
            'J' => format!("v{number}.{}[{}]", letter(lane), row.scale),
            _ => panic!("{syntax} has an unknown kind of register"),
        };
    }
    let suffix = match size {
        _ if form.encoding().sizing != Sizing::Access => "",
        Bits8 => "b",
        Bits16 => "h",
        _ if form == Form::LoadSignedLong => "w",
        _ => "",
    };
    text.replacen(' ', &format!("{suffix} "), 1)
}

/// Every run of ones, rotated and repeated.
fn masks(size: Size) -> impl Iterator<Item = u64> {
    let periods = [2u32, 4, 8, 16, 32, 64].into_iter().filter(move |&period| period <= size.bits());
    periods.flat_map(move |period| {
        let repeated = move |ones: u32| ((1u64 << ones) - 1) * (u64::MAX / (u64::MAX >> (64 - period)));
        (1..period)
            .flat_map(move |ones| (0..period).map(move |by| repeated(ones).rotate_right(by) >> (64 - size.bits())))
    })
}

/// The float that eight bits stand for, as the manual's `VFPExpandImm` has it.
fn small_float(bits: i32) -> f64 {
    let (sign, exponent) = (if bits & 0x80 == 0 { 1.0 } else { -1.0 }, ((bits >> 4 & 7) ^ 4) - 3);
    sign * f64::from(16 + (bits & 15)) / 16.0 * 2f64.powi(exponent)
}

/// Rows of a form that differ in what is not a register, each with the text that follows its syntax.
fn variants(form: Form, size: Size) -> Vec<(Inst<Register>, String)> {
    let (row, bits) = (form.row::<Register>(size), size.bits() as i32);
    let plain =
        |values: &mut dyn Iterator<Item = i32>| values.map(|it| (row.with_immediate(it), format!(", #{it}"))).collect();
    let scaled = |immediate, scale: i32| Inst { scale: scale as u8, ..row.with_immediate(immediate) };
    let pairs = |first: &[i32], second: &[i32]| -> Vec<_> {
        first.iter().flat_map(|&one| second.iter().map(move |&other| (one, other))).collect()
    };
    let conditions = || (0..14).map(|number| (Condition(number), CONDITION_NAMES[usize::from(number)]));
    let modified =
        |modifier, count: i32| (row.modified(modifier, count as u8), format!(", {} #{count}", modifier_name(modifier)));
    let (edges, lanes): (_, Vec<_>) = ([0, 1, bits - 2, bits - 1], (0..128 / bits).collect());
    match form.encoding().extra {
        Extra::No => vec![(row, String::new())],
        Extra::Shift => {
            pairs(&[0, 1, 2], &edges).into_iter().map(|(kind, by)| modified(Modifier(kind as u8), by)).collect()
        }
        Extra::Extension => (pairs(&[8, 16, 32, 64], &[0, 1, 2, 3, 4]).into_iter())
            .flat_map(|(width, by)| [false, true].map(|is_signed| modified(extension(is_signed, width as u32), by)))
            .collect(),
        Extra::Addend => plain(&mut [0, 1, 2048, 4095, 4096, 0x80_0000, 0xff_f000].into_iter()),
        Extra::Mask => masks(size)
            .map(|mask| (row.with_immediate(logical(mask, size).unwrap()), format!(", #{mask:#x}")))
            .collect(),
        Extra::Piece => (pairs(&[1, 0x8000, 0xffff], &[0, 16, 32, 48][..bits as usize / 16]).into_iter())
            .map(|(piece, by)| (scaled(piece, by), format!(", #{piece}, lsl #{by}")))
            .collect(),
        Extra::Field => {
            pairs(&edges, &edges).into_iter().map(|(top, by)| (scaled(top, by), format!(", #{by}, #{top}"))).collect()
        }
        Extra::Position | Extra::LeftCount => plain(&mut (0..bits)),
        Extra::RightCount => plain(&mut (1..=bits)),
        Extra::Byte => plain(&mut (0..16)),
        Extra::Condition => conditions().map(|(it, name)| (row.when(it), format!(", {name}"))).collect(),
        Extra::Flags => conditions()
            .map(|(it, name)| (scaled(0, 15 - i32::from(it.0)).when(it), format!(", #{}, {name}", 15 - it.0)))
            .collect(),
        Extra::SmallAndFlags => (conditions().zip((0..32).rev().step_by(2)))
            .map(|((it, name), small)| (scaled(small, it.0.into()).when(it), format!(", #{small}, #{}, {name}", it.0)))
            .collect(),
        Extra::Hint => (0..24).map(|hint| (row.with_immediate(hint), String::new())).collect(),
        Extra::Index => lanes.iter().map(|&lane| (row.with_immediate(lane), String::new())).collect(),
        Extra::Indices => {
            pairs(&lanes, &lanes).into_iter().map(|(to, from)| (scaled(to, from), String::new())).collect()
        }
        Extra::SmallFloat | Extra::Modified => (0..256).map(|byte| constant_variant(row, byte)).collect(),
        Extra::Memory | Extra::Custom => Vec::new(),
    }
}

fn constant_variant(row: Inst<Register>, byte: i32) -> (Inst<Register>, String) {
    let shift = byte % row.size.bytes() as i32 * 8;
    let (scale, text) = match Form::of(row.form) {
        Form::MoveBytes => (0, format!("{byte}")),
        Form::MoveHalves | Form::MoveWords => (shift as u8, format!("{byte}, lsl #{shift}")),
        Form::MoveMasks => {
            (0, format!("{:#x}", u64::from_le_bytes(std::array::from_fn(|at| 0xff * (byte >> at & 1) as u8))))
        }
        _ => (0, format!("{:.8}", small_float(byte))),
    };
    (Inst { scale, ..row.with_immediate(byte) }, format!(", #{text}"))
}

/// The bytes so far, and the instructions that they should be.
#[derive(Default)]
struct Listing {
    stream: Stream,
    lines: Vec<String>,
}

fn with_encoder(work: impl FnOnce(&FunctionEncoder)) {
    let (code, allocated, layout, frame) = Default::default();
    let (is_large, has_landing_pads, fuses, is_at_entry, is_framed, is_frame_described, is_next_done) =
        Default::default();
    let (code, allocated, layout) = (&code, &allocated, &layout);
    work(&FunctionEncoder {
        code,
        allocated,
        layout,
        frame,
        is_large,
        has_landing_pads,
        fuses,
        is_at_entry,
        is_framed,
        is_frame_described,
        is_next_done,
    });
}

impl Listing {
    fn add(&mut self, line: String, write: impl FnOnce(&mut Writer)) {
        with_encoder(|function| write(&mut Writer { function, stream: &mut self.stream }));
        self.lines.push(line);
    }

    /// The four registers differ, since some instructions allow nothing else.
    fn with_registers(&mut self, form: Form, size: Size) {
        let variants = variants(form, size);
        for (turn, (row, tail)) in variants.iter().cycle().take(variants.len().max(32)).enumerate() {
            let numbers = [0, 7, 13, 19].map(|by| ((turn + by) % 32) as u8);
            let [d, n, m, a] = numbers.map(x);
            let row =
                Inst { result: d, inputs: if row.shape.contains(Shape::TIED) { [d, n, m] } else { [n, m, a] }, ..*row };
            let line = spell(&row, numbers).replace("prfm", &format!("prfm #{},", row.immediate)) + tail;
            self.add(line, |writer| writer.put(row));
        }
    }

    fn with_addresses(&mut self, form: Form, size: Size) {
        let width = size.bytes() as i32;
        for turn in 0..32 {
            let ([own, other, base], modifier) = ([0, 7, 13].map(|by| (turn + by) % 32), Modifier::default());
            let (start, name) = (spell(&form.row(size), [own; 4]), general(Bits64, base, true));
            let at = |offset| Transfer {
                form,
                size,
                register: x(own),
                address: Address::based(x(base)).plus(offset),
                modifier,
            };
            for offset in [0, 1, -1, width, 255, -256, 4095 * width] {
                self.add(format!("{start}, [{name}, #{offset}]"), |writer| writer.access(at(offset)));
            }
            for offset in [1, 255, -256] {
                self.add(format!("{start}, [{name}, #{offset}]!"), |it| {
                    it.access_and_step(at(offset), Indexing::Before)
                });
                self.add(format!("{start}, [{name}], #{offset}"), |it| it.access_and_step(at(offset), Indexing::After));
            }
            for (modifier, index) in [(modifier, Bits64), (extension(true, 32), Bits32), (extension(false, 32), Bits32)]
            {
                for scale in [0, size as u8] {
                    let shift = if scale > 0 { format!(" #{scale}") } else { String::new() };
                    let kind = format!(", {}{shift}", modifier_name(modifier)).trim_end_matches(", lsl").to_owned();
                    let transfer =
                        Transfer { modifier, address: Address::based(x(base)).indexed(x(other), scale), ..at(0) };
                    self.add(format!("{start}, [{name}, {}{kind}]", general(index, other, false)), |it| {
                        it.access(transfer)
                    });
                }
            }
            let second = spell(&form.row(size), [other; 4]);
            let start = format!("{}p {}, {}", &start[..2], &start[4..], &second[4..]);
            for offset in
                [-64 * width, width, 63 * width].into_iter().filter(|_| size >= Bits32 && form != Form::LoadSignedLong)
            {
                let modes = [format!("], #{offset}"), format!(", #{offset}]"), format!(", #{offset}]!")];
                for (mode, indexing) in modes.iter().zip([Indexing::After, Indexing::Stays, Indexing::Before]) {
                    self.add(format!("{start}, [{name}{mode}"), |it| it.access_pair(at(offset), x(other), indexing));
                }
            }
        }
    }

    #[track_caller]
    fn check(&self) {
        let bytes: Vec<_> = self.stream.bytes.iter().map(u8::to_string).collect();
        let (expected, found) = (through_llvm("--assemble", &self.lines), through_llvm("--disassemble", &bytes));
        let mut faults: Vec<_> = expected.iter().zip(&found).filter(|(expected, found)| expected != found).collect();
        faults.dedup_by_key(|(expected, _)| expected.split(' ').next());
        assert!(faults.is_empty(), "expected, and then found: {:#?}", &faults[..faults.len().min(12)]);
        assert_eq!([expected.len(), found.len()], [self.lines.len(); 2]);
    }
}

fn through_llvm(action: &str, lines: &[String]) -> Vec<String> {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(lines.join("\n").as_bytes()).and_then(|()| input.rewind()).unwrap();
    let flags = [action, "--triple=aarch64", "--mattr=+lse,+bti,+pauth"];
    let output = Command::new("llvm-mc-22").args(flags).stdin(input).output();
    let output = output.expect("llvm-mc-22 is missing; install it with: sudo apt-get install llvm-22");
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(complaints.is_empty(), "{}", complaints.lines().take(30).collect::<Vec<_>>().join("\n"));
    let tidy =
        |line: &str| line.split("//").next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    String::from_utf8(output.stdout)
        .unwrap()
        .lines()
        .map(tidy)
        .filter(|line| !line.is_empty() && line != ".text")
        .collect()
}

#[test]
fn every_form_disassembles_as_itself() {
    let mut listing = Listing::default();
    for (&form, &size) in Form::ALL.iter().flat_map(|form| sizes(*form).iter().map(move |size| (form, size))) {
        match form.encoding().extra {
            Extra::Custom => {}
            Extra::Memory => listing.with_addresses(form, size),
            _ => listing.with_registers(form, size),
        }
    }
    listing.check();
}

#[test]
fn jumps_land_where_they_aim() {
    let mut listing = Listing::default();
    for (number, bit) in (0..18).flat_map(|number| [0, 31, 32, 63].map(|bit| (number, bit))) {
        let (jump, register) =
            (Jump { subject: x(number), bit, ..Jump::when(Condition(number)) }, if bit < 32 { 'w' } else { 'x' });
        let name = |condition: u8| match condition {
            ..14 => format!("b.{}", CONDITION_NAMES[usize::from(condition)]),
            14 | 15 => format!("cb{}z {register}{number},", ["", "n"][usize::from(condition & 1)]),
            _ => format!("tb{}z {register}{number}, #{bit},", ["", "n"][usize::from(condition & 1)]),
        };
        let reach = if number < 16 { 1 << 20 } else { 1 << 15 };
        for distance in [0, 4, -4, reach - 4, reach, -reach, -reach - 4, (1 << 27) - 4, 4 - (1 << 27)] {
            with_encoder(|it| it.write_jump(jump, it.jump_size(jump, distance), distance, &mut listing.stream.bytes));
            match (-reach..reach).contains(&distance) {
                true => listing.lines.push(format!("{} #{distance}", name(number))),
                false => listing.lines.extend([format!("{} #8", name(number ^ 1)), format!("b #{}", distance - 4)]),
            }
        }
    }
    listing.check();
}

#[test]
fn only_rotated_runs_are_logical_immediates() {
    let all: std::collections::HashSet<_> = masks(Bits64).collect();
    for bits in
        all.iter().flat_map(|&mask| [mask ^ 1, mask ^ 1 << 37, !mask, mask.wrapping_mul(5)]).chain([0, u64::MAX])
    {
        assert_eq!(logical(bits, Bits64).is_some(), all.contains(&bits), "{bits:#x}");
    }
}

#[test]
fn moves_give_their_constant() {
    let pieces = [0, 1, 0x7fff, 0xfffe, 0xffff];
    for bits in (0..625).map(|turn| (0..4).fold(0u64, |bits, at| bits << 16 | pieces[turn / 5usize.pow(at) % 5])) {
        let found = moves(bits).iter().fold(0, |so_far, row| {
            let (piece, whole) = ((row.immediate as u64) << row.scale, u64::MAX >> (64 - row.size.bits()));
            match Form::of(row.form) {
                Form::MoveWide => piece,
                Form::MoveInverted => !piece & whole,
                Form::MoveKeeping => so_far & !(0xffff << row.scale) & whole | piece,
                _ => masks(row.size).find(|&mask| logical(mask, row.size) == Some(row.immediate)).unwrap(),
            }
        });
        assert_eq!(found, bits);
    }
}

#[test]
fn just_the_small_floats_are_immediates() {
    for byte in 0..256 {
        for (bits, size) in
            [(small_float(byte).to_bits(), Bits64), ((small_float(byte) as f32).to_bits().into(), Bits32)]
        {
            let as_float = |bits| vector_move(bits, Bits64).filter(|row| Form::of(row.form) == Form::MoveFloat);
            assert_eq!(as_float(bits).map(|row| (row.size, row.immediate)), Some((size, byte)));
            assert!([bits + 1, bits ^ 1 << (size.bits() - 3)].into_iter().all(|near| as_float(near).is_none()));
        }
    }
}
