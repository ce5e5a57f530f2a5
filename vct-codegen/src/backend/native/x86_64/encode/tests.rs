//! What the encoder writes for each form is what LLVM's disassembler reads as that form's mnemonic and operands.
//!
//! The expected text uses no opcode, prefix or digit of the table. Sequences are left to the tests that run code.

use std::fmt::Write;
use std::io::{Seek, Write as _};
use std::process::Command;

use super::super::forms::{Immediate, Prefix};
use super::super::names::{CONDITION_NAMES, GENERAL_NAMES, RSP};
use super::*;
use crate::backend::native::code::{Address, Anchor, Bank};

use Size::*;

const IMMEDIATES: [i32; 12] = [1, -1, 0, 2, 127, 128, -128, -129, 0x7fff, -0x8000, i32::MAX, i32::MIN];
const DISPLACEMENTS: [i32; 7] = [0, 127, -128, 128, -129, i32::MAX, i32::MIN];
const PREDICATES: [&str; 8] = ["eq", "lt", "le", "unord", "neq", "nlt", "nle", "ord"];

/// What an operand is as a register, and how much memory it may be in place of that.
#[derive(Clone, Copy)]
struct Kind {
    register: Option<(Bank, Size)>,
    memory: Option<&'static str>,
}

fn pointer(size: Size) -> &'static str {
    ["byte ptr ", "word ptr ", "dword ptr ", "qword ptr ", "xmmword ptr ", "ymmword ptr "][size as usize]
}

fn general(size: Size) -> Kind {
    Kind { register: Some((Bank::General, size)), memory: Some(pointer(size)) }
}

fn vector(size: Size) -> Kind {
    Kind { register: Some((Bank::Vector, size.max(Bits128))), memory: Some(pointer(size)) }
}

impl Kind {
    fn only_memory(memory: &'static str) -> Kind {
        Kind { register: None, memory: Some(memory) }
    }

    fn only_register(self) -> Kind {
        Kind { memory: None, ..self }
    }

    fn nth(self, number: u8) -> Register {
        match self.register {
            Some((Bank::General, _)) => Register::general(number),
            Some((Bank::Vector, _)) => Register::vector(number),
            None => Register::NONE,
        }
    }

    fn name(self, register: Register) -> String {
        let (number, full) = (register.number(), GENERAL_NAMES[usize::from(register.number() % 16)]);
        match self.register {
            None => String::new(),
            Some((Bank::Vector, size)) => format!("{}mm{number}", if size == Bits256 { 'y' } else { 'x' }),
            Some((_, size)) if number >= 8 => format!("{full}{}", ["b", "w", "d", ""][size as usize]),
            Some((_, Bits8)) => format!("{}l", full[1..].trim_end_matches('x')),
            Some((_, size)) => format!("{}{}", ["", "", "e", "r"][size as usize], &full[1..]),
        }
    }
}

fn spell(Address { base, index, scale, displacement, anchor }: Address<Register>) -> String {
    let mut terms: Vec<_> = base.some().map(|base| general(Bits64).name(base)).into_iter().collect();
    let factor = if scale == 0 && !terms.is_empty() { String::new() } else { format!("{}*", 1 << scale) };
    terms.extend(index.some().map(|index| factor + &general(Bits64).name(index)));
    terms.extend(matches!(anchor, Anchor::Literals).then(|| "rip".to_owned()));
    terms.extend((displacement != 0 || terms.is_empty()).then(|| displacement.to_string()));
    format!("{}[{}]", if anchor == Anchor::ThreadPointer { "fs:" } else { "" }, terms.join(" + ").replace("+ -", "- "))
}

fn every_address() -> Vec<Address<Register>> {
    let registers = || (0..16).map(Register::general).chain([Register::NONE]);
    let mut all = vec![Address::of(Anchor::Literals)];
    for (base, index) in registers().flat_map(|base| registers().map(move |index| (base, index))) {
        for scale in 0..if index == RSP {
            0
        } else if index == Register::NONE {
            1
        } else {
            4
        } {
            for displacement in DISPLACEMENTS {
                let anchor = if all.len() % 5 == 0 { Anchor::ThreadPointer } else { Anchor::None };
                all.push(Address { base, index, scale, displacement, anchor });
            }
        }
    }
    all
}

fn sizes(form: Form) -> &'static [Size] {
    use Form::*;
    match (form, form.encoding().width) {
        (SignExtend32 | CompareExchangePair, _) | (_, Width::Fixed) => &[Bits64],
        (RoundSingle | RoundDouble | InsertWord | ExtractWord | FusedSingle, _) => &[Bits32],
        (FusedDouble, _) => &[Bits64],
        (InsertHalf | ExtractHalf, _) => &[Bits256],
        (Multiply | MultiplyImmediate, _) => &[Bits16, Bits32, Bits64],
        (_, Width::Sized) => &[Bits8, Bits16, Bits32, Bits64],
        (_, Width::Packed) => &[Bits128, Bits256],
        _ => &[Bits32, Bits64],
    }
}

fn needs_vex(form: Form, size: Size) -> bool {
    let mnemonic = form.encoding().mnemonic;
    size == Bits256 || mnemonic.starts_with('v') || mnemonic.starts_with("ps") && mnemonic.ends_with("vd")
}

/// The operand that is always a register, and the one that may be in memory.
fn kinds(form: Form, size: Size) -> [Kind; 2] {
    use Form::*;
    let (encoding, none) = (form.encoding(), Kind { register: None, memory: None });
    let [own, other] = match form {
        ZeroExtend8 | SignExtend8 => [general(size), general(Bits8)],
        ZeroExtend16 | SignExtend16 => [general(size), general(Bits16)],
        SignExtend32 => [general(size), general(Bits32)],
        Address => [general(size), Kind::only_memory("")],
        CompareExchangePair => [none, Kind::only_memory(pointer(Bits128))],
        PrefetchOnce | PrefetchNear | PrefetchMiddle | PrefetchFar => [none, Kind::only_memory(pointer(Bits8))],
        LoadX87Control | StoreX87Control => [none, Kind::only_memory(pointer(Bits16))],
        LoadX87Single | StoreX87Single => [none, Kind::only_memory(pointer(Bits32))],
        LoadX87Double | StoreX87Double | LoadX87Integer | StoreX87Integer => [none, Kind::only_memory(pointer(Bits64))],
        LoadX87 | StoreX87 => [none, Kind::only_memory("tbyte ptr ")],
        LoadScalar | StoreScalar | StoreVector => [vector(size), Kind::only_memory(pointer(size))],
        RoundSingle | RoundDouble => [vector(Bits128), vector(Bits128).only_register()],
        IntegerToSingle | IntegerToDouble | ToVector | FromVector => [vector(Bits128), general(size)],
        SingleToInteger => [general(size), vector(Bits32)],
        DoubleToInteger => [general(size), vector(Bits64)],
        InsertWord => [vector(Bits128), Kind { memory: Some(pointer(Bits16)), ..general(size) }],
        ExtractWord | SignBits8 | SignBits32 | SignBits64 => [general(Bits32), vector(size).only_register()],
        SinglesToDoubles | IntegersToDoubles | ZeroExtendEach8 | ZeroExtendEach16 | ZeroExtendEach32
        | SignExtendEach8 | SignExtendEach16 | SignExtendEach32 | ShiftAllLeft16 | ShiftAllLeft32 | ShiftAllLeft64
        | ShiftAllRight16 | ShiftAllRight32 | ShiftAllRight64 | ShiftAllSigned16 | ShiftAllSigned32 => {
            [vector(size), vector(Bits128).only_register()]
        }
        DoublesToSingles | DoublesToIntegers => [vector(Bits128), vector(size).only_register()],
        InsertHalf | ExtractHalf => [vector(Bits256), vector(Bits128)],
        MoveVector => [vector(size), vector(size).only_register()],
        _ if encoding.width as u8 >= Width::Scalar as u8 => [vector(size); 2],
        _ if encoding.fields == Fields::Store => [general(size), Kind::only_memory(pointer(size))],
        _ => [general(size); 2],
    };
    match encoding.fields {
        Fields::Digit(_) if encoding.width == Width::Packed => [none, other.only_register()],
        Fields::Digit(_) => [none, other],
        Fields::Into => [own, other.only_register()],
        _ => [own, other],
    }
}

fn mnemonic(form: Form, size: Size, immediate: i32) -> String {
    let (encoding, is_double) = (form.encoding(), size == Bits64);
    match (form, encoding.width) {
        (Form::ResizeScalar, _) => (if is_double { "cvtsd2ss" } else { "cvtss2sd" }).to_owned(),
        (Form::ToVector | Form::FromVector, _) if is_double => "movq".to_owned(),
        (Form::CompareSingles | Form::CompareDoubles, _) => {
            encoding.mnemonic.replace("cmp", &format!("cmp{}", PREDICATES[immediate as usize]))
        }
        (_, Width::Scalar | Width::Unordered) => format!("{}{}", encoding.mnemonic, if is_double { 'd' } else { 's' }),
        _ if encoding.prefix == Prefix::Lock => format!("lock {}", encoding.mnemonic),
        _ => encoding.mnemonic.to_owned(),
    }
}

fn with_encoder(has_vex: bool, work: impl FnOnce(&mut FunctionEncoder)) {
    let (code, allocated, layout) = Default::default();
    let mut encoder = FunctionEncoder {
        code: &code,
        allocated: &allocated,
        layout: &layout,
        frame: Frame::default(),
        has_vex,
        uses_upper_halves: false,
        has_landing_pads: false,
        is_at_entry: false,
        is_framed: false,
        described: Described::Bare,
        tested: None,
    };
    work(&mut encoder);
}

/// The bytes so far, and the instructions that they should be.
#[derive(Default)]
struct Listing {
    stream: Stream,
    /// Each with its form, and the size at which its immediate counts.
    lines: Vec<(Form, Size, String)>,
    turn: usize,
}

impl Listing {
    fn add(&mut self, row: Inst<Register>, has_vex: bool, lines: impl IntoIterator<Item = String>) {
        with_encoder(has_vex, |encoder| encoder.row(&mut self.stream, &[row]));
        self.lines.extend(lines.into_iter().map(|line| (Form::of(row.form), row.size, line)));
    }

    fn immediate(&mut self, form: Form, size: Size) -> Option<i32> {
        self.turn += 1;
        let any = IMMEDIATES[self.turn % 13 % IMMEDIATES.len()];
        match form.encoding().immediate {
            Immediate::No => None,
            _ if matches!(form, Form::CompareSingles | Form::CompareDoubles) => Some(self.turn as i32 % 8),
            Immediate::Byte => Some(any & 0xff),
            // The encoder writes a `test` for that.
            _ if form == Form::CompareImmediate && any as i8 == 0 && size < Bits32
                || form == Form::CompareImmediate && any == 0 =>
            {
                Some(3)
            }
            Immediate::Full | Immediate::Either => {
                Some(any << (32 - size.bits().min(32)) >> (32 - size.bits().min(32)))
            }
        }
    }

    /// `source` is the first input, if the row is tied.
    fn one(&mut self, (form, size, has_vex): (Form, Size, bool), register: u8, place: Place, source: u8) {
        let (encoding, [own, other], immediate) = (form.encoding(), kinds(form, size), self.immediate(form, size));
        let (register, is_vector) = (own.nth(register), encoding.width as u8 >= Width::Scalar as u8);
        let mut row = form.row(size).with_immediate(immediate.unwrap_or(0));
        let (mut near, mut far, held) = match place {
            Place::Register(held) => (own.name(register), other.name(held), held),
            Place::Memory(address) => {
                row = row.at(address);
                (own.name(register), format!("{}{}", other.memory.unwrap_or_default(), spell(address)), Register::NONE)
            }
        };
        let (is_in_memory, is_tied) = (row.is_in_memory(), row.shape.contains(Shape::TIED));
        let with_second = |row: Inst<Register>| if is_in_memory { row } else { row.second(held) };
        let (written, result) =
            if matches!(encoding.fields, Fields::Digit(_) | Fields::Into) { (other, held) } else { (own, register) };
        let (first, mut lines, v) = (written.nth(source), Vec::new(), if has_vex && is_vector { "v" } else { "" });
        let (mut middle, is_copied) = (String::new(), is_tied && result != Register::NONE && first != result);
        let second = if encoding.fields == Fields::Into { register } else { held };
        let is_overwritten = is_copied && second == result && !matches!(encoding.fields, Fields::Digit(_));
        if is_tied && !v.is_empty() {
            middle = written.name(first);
        } else if is_overwritten && row.shape.contains(Shape::COMMUTES) {
            far = other.name(first);
        } else if is_overwritten {
            return;
        } else if is_copied {
            let (copy, kind) = if is_vector { ("movaps", vector(Bits128)) } else { ("mov", general(size.widened())) };
            lines.push(format!("{copy} {}, {}", kind.name(result), kind.name(first)));
        }
        row = match encoding.fields {
            Fields::Digit(_) if is_tied && !is_in_memory => row.giving(held).first(first),
            Fields::Digit(_) => with_second(row),
            Fields::Into => row.giving(held).first(first).second(register),
            Fields::Store if is_tied => row.giving(register).first(first),
            Fields::Store => row.giving(held).first(register),
            _ if is_tied => with_second(row.giving(register).first(first)),
            _ if ["cmp", "test", "bt", "ucomis"].contains(&encoding.mnemonic) => with_second(row.first(register)),
            _ => with_second(row.giving(register)),
        };
        match (form, encoding.fields) {
            (Form::MoveVector, _) if register == held => return,
            (Form::Divide, _) => lines.push("xor edx, edx".to_owned()),
            (Form::DivideSigned, _) => lines.push((if size == Bits64 { "cqo" } else { "cdq" }).to_owned()),
            (_, Fields::Merge) => {
                middle = if has_vex { near.clone() } else { middle };
                let sources = vec![&*near; 2 + usize::from(has_vex)].join(", ");
                lines.extend((held != register).then(|| format!("{v}xorps {sources}")));
            }
            (_, Fields::Digit(_)) if is_vector => (near, far) = (far, String::new()),
            (Form::Test | Form::TestBit, _) | (_, Fields::Store | Fields::Into) => (near, far) = (far, near),
            _ => {}
        }
        let is_shift = ["rol", "ror", "shl", "shr", "sar", "shld", "shrd"].contains(&encoding.mnemonic);
        let last = match immediate {
            Some(_) if matches!(form, Form::CompareSingles | Form::CompareDoubles) => String::new(),
            Some(immediate) => immediate.to_string(),
            None => (if is_shift { "cl" } else { "" }).to_owned(),
        };
        let operands: Vec<_> = [near, middle, far, last].into_iter().filter(|it| !it.is_empty()).collect();
        lines.push(format!("{v}{} {}", mnemonic(form, size, row.immediate), operands.join(", ")));
        self.add(row, has_vex, lines);
    }

    fn with_operands(&mut self, form: Form, size: Size, has_vex: bool, addresses: &[Address<Register>]) {
        let ([own, other], way) = (kinds(form, size), (form, size, has_vex));
        let is_destination = matches!(form.encoding().fields, Fields::Digit(_) | Fields::Into);
        for (one, another) in (0..16).flat_map(|one| (0..16).map(move |another| (one, another))) {
            if other.register.is_some() {
                let source = match (own.register, is_destination) {
                    (None, _) => one,
                    _ if (one + another) % 3 == 0 => (one * 5 + another * 3) % 16,
                    (_, true) => another,
                    (_, false) => one,
                };
                self.one(way, one, other.nth(another).into(), source);
            }
        }
        // One form of each format meets every address, and the rest meet a share.
        let meets_all =
            matches!((form, size), (Form::Store, Bits8) | (Form::Load, Bits64) | (Form::LoadVector, Bits128));
        let (start, step) = if meets_all { (0, 1) } else { (self.turn % 101, 101) };
        for (count, &address) in addresses.iter().skip(start).step_by(step).chain(&addresses[..1]).enumerate() {
            if other.memory.is_some() {
                self.one(way, count as u8 % 16, address.into(), (count + count / 16 % 2) as u8 % 16);
            }
        }
    }

    fn without_operands(&mut self, form: Form) {
        let mnemonic = form.encoding().mnemonic;
        let text = match form {
            Form::CopyBytes => "rep movsb byte ptr es:[rdi], byte ptr [rsi]".to_owned(),
            Form::FillBytes => "rep stosb byte ptr es:[rdi], al".to_owned(),
            Form::AddX87 | Form::MultiplyX87 | Form::SubX87 | Form::DivideX87 => format!("{mnemonic} st(1), st"),
            Form::CompareX87 => format!("{mnemonic} st, st(1)"),
            Form::DropX87 => format!("{mnemonic} st(0)"),
            _ => mnemonic.to_owned(),
        };
        self.add(form.row(Bits64), false, [text]);
    }

    /// The custom forms that are one instruction, or nearly.
    fn custom(&mut self, form: Form, size: Size, numbers: [u8; 3]) {
        use Form::*;
        let (mnemonic, kind) = (form.encoding().mnemonic, kinds(form, size)[0]);
        let ([a, b, c], row) = (numbers.map(|number| kind.nth(number)), form.row(size));
        let ([one, two, three], condition) = ([a, b, c].map(|it| kind.name(it)), Condition(numbers[2]));
        let suffix = CONDITION_NAMES[usize::from(condition.0)];
        let (row, lines) = match form {
            ShiftLeftByAny | ShiftRightByAny | ShiftSignedByAny => {
                (row.first(c).second(b), vec![format!("{mnemonic} {one}, {two}, {three}")])
            }
            FusedSingle | FusedDouble | FusedSingles | FusedDoubles => {
                (row.first(a).second(c).third(b), vec![format!("{mnemonic} {one}, {two}, {three}")])
            }
            SwapBytes => (row.first(a), vec![format!("{mnemonic} {one}")]),
            MoveIf => (row.first(a).second(b).when(condition), vec![format!("cmov{suffix} {one}, {two}")]),
            Set => {
                let [byte, word] = [Bits8, Bits32].map(|size| general(size).name(a));
                (row.when(condition), vec![format!("set{suffix} {byte}"), format!("movzx {word}, {byte}")])
            }
            _ => return,
        };
        self.add(row.giving(a), true, lines);
    }
}

fn disassemble(bytes: &[u8]) -> Vec<String> {
    let (mut text, mut input) = (String::new(), tempfile::tempfile().unwrap());
    bytes.iter().for_each(|byte| writeln!(text, "{byte}").unwrap());
    input.write_all(text.as_bytes()).and_then(|()| input.rewind()).unwrap();
    let flags = ["--disassemble", "--triple=x86_64", "--output-asm-variant=1"];
    let output = Command::new("llvm-mc-22").args(flags).stdin(input).output().expect("llvm-22 must be installed");
    let text = String::from_utf8(output.stdout).unwrap().replace("lock\n", "lock ");
    let tidy = |line: &str| line.split('#').next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    text.lines().map(tidy).filter(|line| !line.is_empty() && line != ".text").collect()
}

/// The disassembler prints some immediates as signed, and some not.
fn without_sign(line: &str, size: Size) -> (&str, Option<u64>) {
    let split = line.rsplit_once(", ").and_then(|(rest, last)| Some((rest, last.parse::<i64>().ok()?)));
    split.map_or((line, None), |(rest, number)| (rest, Some((number as u64) << (64 - size.bits().min(64)))))
}

#[test]
fn every_form_disassembles_as_itself() {
    let (mut listing, addresses) = (Listing::default(), every_address());
    for (&form, &size) in Form::ALL.iter().flat_map(|form| sizes(*form).iter().map(move |size| (form, size))) {
        match form.encoding().fields {
            Fields::Custom => {
                (0..=255).for_each(|n: u8| listing.custom(form, size, [n / 16, n % 16, (n / 16 + n % 16 * 3) % 16]))
            }
            Fields::Byte(_) | Fields::Bare => listing.without_operands(form),
            _ => {
                let is_vector = form.encoding().width as u8 >= Width::Scalar as u8;
                for has_vex in
                    [false, true].into_iter().filter(|&it| if it { is_vector } else { !needs_vex(form, size) })
                {
                    listing.with_operands(form, size, has_vex, &addresses);
                }
            }
        }
    }
    let found = disassemble(&listing.stream.bytes);
    let pairs = listing.lines.iter().zip(&found);
    let mut faults: Vec<_> =
        pairs.filter(|((_, size, line), found)| without_sign(line, *size) != without_sign(found, *size)).collect();
    faults.dedup_by_key(|((form, ..), _)| *form);
    assert!(faults.is_empty(), "expected, and then found: {:#?}", &faults[..faults.len().min(12)]);
    assert_eq!(found.len(), listing.lines.len());
}

#[test]
fn jumps_land_where_they_aim() {
    let (mut bytes, mut expected) = (Vec::new(), Vec::new());
    for condition in (0..16).map(|number| Some(Condition(number))).chain([None]) {
        let (jump, name) =
            (Jump { condition, ..Jump::ALWAYS }, condition.map_or("mp", |it| CONDITION_NAMES[usize::from(it.0)]));
        for distance in (-135..-120).chain(120..135).chain([0, 1 << 30, -1 << 30]) {
            let start = bytes.len();
            with_encoder(false, |it| it.write_jump(jump, it.jump_size(jump, distance), distance, &mut bytes));
            expected.push(format!("j{name} {}", distance - (bytes.len() - start) as i64));
        }
    }
    assert_eq!(disassemble(&bytes), expected);
}
