//! Every arithmetic operation, at odd widths and on vectors too, gives what LLVM's own code generator makes of it.
//!
//! The operations are generated as LLVM IR, and `fixtures/operations/driver.c` runs them.

use std::fmt::{self, Display, Formatter};
use std::fs;
use std::path::Path;

use anyhow::Result;
use libtest_mimic::Trial;
use vct_fixtures::paths;
use vct_fixtures::process::{Run, check_same, with_time_limit};
use vct_fixtures::tool::Tool;

use crate::generated_c::Check;
use crate::trial;
use crate::vct::Level;

/// As in the driver.
const LANES: u32 = 8;

#[derive(Clone, Copy, PartialEq)]
struct Type {
    is_float: bool,
    bits: u32,
    /// Zero for a scalar.
    lanes: u32,
}

const fn int(bits: u32, lanes: u32) -> Type {
    Type { is_float: false, bits, lanes }
}

const fn float(bits: u32, lanes: u32) -> Type {
    Type { is_float: true, bits, lanes }
}

const GROUPS: [(&str, &[Type]); 4] = [
    ("narrow", &[int(1, 0), int(8, 0), int(13, 0), int(16, 0), int(24, 0), int(32, 0)]),
    ("wide", &[int(33, 0), int(48, 0), int(64, 0), int(65, 0), int(96, 0), int(128, 0)]),
    ("floats", &[float(32, 0), float(64, 0), float(80, 0), float(128, 0), float(32, 3), float(64, 2)]),
    ("vectors", &[int(1, 8), int(8, 4), int(16, 3), int(32, 4), int(64, 2)]),
];

impl Type {
    fn lane(self) -> Type {
        Type { lanes: 0, ..self }
    }

    /// How an intrinsic's name spells it.
    fn suffix(self) -> String {
        let lanes = if self.lanes == 0 { String::new() } else { format!("v{}", self.lanes) };
        format!("{lanes}{}{}", if self.is_float { 'f' } else { 'i' }, self.bits)
    }

    fn constant(self, value: impl Display) -> String {
        match self.lanes as usize {
            0 => value.to_string(),
            lanes => format!("<{}>", vec![format!("{} {value}", self.lane()); lanes].join(", ")),
        }
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match (self.lanes, self.is_float, self.bits) {
            (1.., ..) => write!(out, "<{} x {}>", self.lanes, self.lane()),
            (_, false, bits) => write!(out, "i{bits}"),
            (_, _, 32) => out.write_str("float"),
            (_, _, 64) => out.write_str("double"),
            (_, _, 80) => out.write_str("x86_fp80"),
            _ => out.write_str("fp128"),
        }
    }
}

#[derive(Default)]
struct Module {
    text: String,
    declarations: Vec<String>,
    table: Vec<String>,
}

impl Module {
    /// Adds a function in which `body` computes `%r` from `%a`, `%b` and `%c`.
    fn add(&mut self, name: &str, operand: Type, result: Type, body: &str) {
        let name = format!("{name}.{}.{}", operand.suffix(), result.suffix());
        self.text += &format!("@name.{name} = private constant [{} x i8] c\"{name}\\00\"\n", name.len() + 1);
        self.text += &format!("define internal void @{name}(ptr %integers, ptr %floats, ptr %results) {{\n");
        for (position, variable) in (0..).zip(["%a", "%b", "%c"]) {
            self.load(variable, position, operand);
        }
        self.text += &format!("{body}\n");
        self.store(result);
        self.text += "ret void\n}\n";
        let width = if operand.is_float { result.bits } else { operand.bits };
        self.table.push(format!("{{ ptr, i64, ptr }} {{ ptr @name.{name}, i64 {width}, ptr @{name} }}"));
    }

    fn load(&mut self, variable: &str, position: u32, ty: Type) {
        let (stored, array) = if ty.is_float { (float(64, 0), "%floats") } else { (int(128, 0), "%integers") };
        let mut value = "undef".to_owned();
        for lane in 0..ty.lanes.max(1) {
            let part = format!("{variable}{lane}");
            self.text += &format!("{part}.at = getelementptr {stored}, ptr {array}, i64 {}\n", position * LANES + lane);
            self.text += &format!("{part}.stored = load {stored}, ptr {part}.at, align 8\n");
            self.text += &format!("{part} = {} {stored} {part}.stored to {}\n", resize(stored, ty), ty.lane());
            if ty.lanes == 0 {
                value = part;
            } else {
                self.text += &format!("{part}.in = insertelement {ty} {value}, {} {part}, i32 {lane}\n", ty.lane());
                value = format!("{part}.in");
            }
        }
        self.text += &format!("{variable} = freeze {ty} {value}\n");
    }

    /// Stores `%r`, with any NaN as zero, since its bits are not specified.
    fn store(&mut self, ty: Type) {
        let (scalar, bits) = (ty.lane(), int(ty.bits, 0));
        for lane in 0..ty.lanes.max(1) {
            let part = format!("%r{lane}");
            self.text += &match ty.lanes {
                0 => format!("{part} = freeze {ty} %r\n"),
                _ => format!("{part} = extractelement {ty} %r, i32 {lane}\n"),
            };
            self.text += &format!("{part}.bits = bitcast {scalar} {part} to {bits}\n");
            self.text += &format!("{part}.wide = {} {bits} {part}.bits to i128\n", resize(bits, int(128, 0)));
            let is_number = if ty.is_float { "fcmp ord" } else { "icmp eq" };
            self.text += &format!("{part}.ok = {is_number} {scalar} {part}, {part}\n");
            self.text += &format!("{part}.kept = select i1 {part}.ok, i128 {part}.wide, i128 0\n");
            self.text += &format!("{part}.at = getelementptr i128, ptr %results, i64 {lane}\n");
            self.text += &format!("store i128 {part}.kept, ptr {part}.at, align 8\n");
        }
    }

    /// The text of a call of an intrinsic, which it declares.
    fn call(&mut self, result: impl Display, name: &str, ty: Type, operands: &[&str]) -> String {
        let type_of = |operand: &str| if operand == "false" { "i1".to_owned() } else { ty.to_string() };
        let list = |each: &dyn Fn(&str) -> String| operands.iter().map(|&one| each(one)).collect::<Vec<_>>().join(", ");
        let head = format!("{result} @llvm.{name}.{}", ty.suffix());
        self.declarations.push(format!("declare {head}({})\n", list(&type_of)));
        format!("call {head}({})", list(&|operand| format!("{} {operand}", type_of(operand))))
    }

    fn intrinsics(&mut self, names: &str, ty: Type, operands: &[&str]) {
        for name in names.split(' ') {
            let call = self.call(ty, name, ty, operands);
            self.add(&format!("{name}{}", operands.concat().replace('%', "")), ty, ty, &format!("%r = {call}"));
        }
    }

    fn instructions(&mut self, names: &str, ty: Type, result: Type, before: &str, right: &str) {
        for name in names.split(',') {
            self.add(&name.replace(' ', "."), ty, result, &format!("{before}%r = {name} {ty} %a, {right}"));
        }
    }

    fn cast(&mut self, name: &str, from: Type, to: Type) {
        self.add(name, from, to, &format!("%r = {name} {from} %a to {to}"));
    }

    fn integer_operations(&mut self, ty: Type) {
        let condition = int(1, ty.lanes);
        self.instructions("add,sub,mul,and,or,xor", ty, ty, "", "%b");
        self.instructions("icmp eq,icmp ne,icmp ult,icmp uge,icmp sgt,icmp sle", ty, condition, "", "%b");
        self.intrinsics("smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat", ty, &["%a", "%b"]);
        self.intrinsics("abs ctlz cttz", ty, &["%a", "false"]);
        self.intrinsics("ctpop bitreverse", ty, &["%a"]);
        self.intrinsics("fshl fshr", ty, &["%a", "%b", "%c"]);
        self.intrinsics("fshl fshr", ty, &["%a", "%a", "%c"]);
        self.add("select", ty, ty, &format!("%p = icmp ult {ty} %a, %b\n%r = select {condition} %p, {ty} %c, {ty} %a"));
        if ty.bits.is_multiple_of(16) {
            self.intrinsics("bswap", ty, &["%a"]);
        }
        if ty.bits > 1 {
            let count = format!("%count = urem {ty} %b, {}\n", ty.constant(ty.bits));
            self.instructions("shl,lshr,ashr", ty, ty, &count, "%count");
            // Neither zero nor minus one.
            let divisor =
                format!("%even = shl {ty} %b, {}\n%safe = or {ty} %even, {}\n", ty.constant(1), ty.constant(2));
            self.instructions("udiv,sdiv,urem,srem", ty, ty, &divisor, "%safe");
        }
        for other in [8, 19, 64].map(|bits| int(bits, ty.lanes)).into_iter().filter(|other| other.bits != ty.bits) {
            if ty.lanes == 0 || other.bits.is_power_of_two() {
                self.cast(resize(ty, other), ty, other);
                if other.bits > ty.bits {
                    self.cast("sext", ty, other);
                }
            }
        }
        self.cast("sitofp", ty, float(32, ty.lanes));
        self.cast("uitofp", ty, float(64, ty.lanes));
        if ty.lanes == 0 { self.overflow_operations(ty) } else { self.lane_operations(ty) }
    }

    fn overflow_operations(&mut self, ty: Type) {
        for name in ["sadd", "uadd", "ssub", "usub", "smul", "umul"].map(|name| format!("{name}.with.overflow")) {
            let call = self.call(format!("{{ {ty}, i1 }}"), &name, ty, &["%a", "%b"]);
            self.add(&name, ty, int(1, 0), &format!("%pair = {call}\n%r = extractvalue {{ {ty}, i1 }} %pair, 1"));
        }
    }

    fn lane_operations(&mut self, ty: Type) {
        let (whole, last) = (int(ty.bits * ty.lanes, 0), 2 * ty.lanes - 1);
        self.cast("bitcast", ty, whole);
        self.cast("bitcast", whole, ty);
        let sources = format!("<3 x i32> <i32 {last}, i32 1, i32 {}>", ty.lanes);
        self.add("shuffle", ty, Type { lanes: 3, ..ty }, &format!("%r = shufflevector {ty} %a, {ty} %b, {sources}"));
    }

    fn float_operations(&mut self, ty: Type) {
        self.instructions("fadd,fsub,fmul,fdiv", ty, ty, "", "%b");
        for predicate in "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une".split(' ') {
            self.instructions(&format!("fcmp {predicate}"), ty, int(1, ty.lanes), "", "%b");
        }
        self.add("fneg", ty, ty, &format!("%r = fneg {ty} %a"));
        self.intrinsics("fabs sqrt floor ceil trunc round", ty, &["%a"]);
        if ty.lanes == 0 {
            self.intrinsics("rint", ty, &["%a"]);
        }
        self.intrinsics("fma", ty, &["%a", "%b", "%c"]);
        for bits in if ty.lanes == 0 { &[8, 24, 32, 64, 128][..] } else { &[32] } {
            let result = int(*bits, ty.lanes);
            for name in ["fptosi.sat", "fptoui.sat"] {
                let call = self.call(result, &format!("{name}.{}", result.suffix()), ty, &["%a"]);
                self.add(name, ty, result, &format!("%r = {call}"));
            }
        }
    }

    fn finish(mut self) -> String {
        self.declarations.sort();
        self.declarations.dedup();
        self.table.push("{ ptr, i64, ptr } zeroinitializer".to_owned());
        let table = format!("[{} x {{ ptr, i64, ptr }}] [{}]", self.table.len(), self.table.join(", "));
        format!("{}{}@operations = constant {table}\n", self.text, self.declarations.concat())
    }
}

/// The instruction that takes a number to another width.
fn resize(from: Type, to: Type) -> &'static str {
    match (from.is_float, from.bits < to.bits) {
        _ if from.bits == to.bits => "bitcast",
        (false, true) => "zext",
        (false, false) => "trunc",
        (true, true) => "fpext",
        (true, false) => "fptrunc",
    }
}

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for (name, types) in GROUPS {
        for check in Check::ALL {
            trials.push(trial(format!("operations::{name}::{check}"), move |folder| run(types, check, folder)));
        }
    }
    trials
}

fn run(types: &[Type], check: Check, folder: &Path) -> Result<()> {
    let mut module = Module::default();
    for &ty in types {
        if ty.is_float { module.float_operations(ty) } else { module.integer_operations(ty) }
    }
    let [input, driver, reference] = ["operations.ll", "driver.o", "reference"].map(|name| folder.join(name));
    fs::write(&input, module.finish())?;
    Tool::Gcc
        .command()?
        .args(["-O2", "-c"])
        .arg(paths::fixture("operations/driver.c"))
        .arg("-o")
        .arg(&driver)
        .read()?;
    Tool::Clang.command()?.args([&input, &driver]).args(["-w", "-lm", "-o"]).arg(&reference).read()?;
    let expected = with_time_limit(&reference)?.read()?;
    check_same(&expected, &check.build(&input, Level::O2, &[&driver], folder)?.read()?)
}
