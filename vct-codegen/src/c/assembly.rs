//! Translates inline assembly from LLVM's spelling to gcc's.
//!
//! Both number the outputs and then the inputs in order, so a template's numbers carry over. Operand `N` goes through
//! a variable `oN`, which is how gcc is told of a register that has no constraint letter.

use vct_ir::vir::{Op, Passing, Ty, Value};

use super::function::Function;
use super::literals::Quoted;
use super::types::{Accessed, Held};
use crate::put;

/// The most operands that gcc takes.
const MOST_OPERANDS: usize = 30;

/// A constraint letter, and the names of its register.
const REGISTER_LETTERS: [(&str, &[&str]); 8] = [
    ("a", &["al", "ax", "eax", "rax"]),
    ("b", &["bl", "bx", "ebx", "rbx"]),
    ("c", &["cl", "cx", "ecx", "rcx"]),
    ("d", &["dl", "dx", "edx", "rdx"]),
    ("S", &["sil", "si", "esi", "rsi"]),
    ("D", &["dil", "di", "edi", "rdi"]),
    ("t", &["st", "st(0)"]),
    ("u", &["st(1)"]),
];

struct Operand<'a> {
    is_output: bool,
    is_in_memory: bool,
    /// In gcc's spelling.
    constraint: String,
    register: Option<&'a str>,
    /// The index of its input, or for an output that is not in memory, of its result.
    index: usize,
    passing: Passing,
}

impl Operand<'_> {
    fn is_result(&self) -> bool {
        self.is_output && !self.is_in_memory
    }
}

impl Function<'_> {
    pub(super) fn assembly(&mut self, value: Value) -> Result<(), String> {
        let (row, pools) = (self.body.row(value), &self.module.program.pools);
        let asm = pools.asm(row.asm());
        let signature = pools.signature(asm.signature);
        let constraints = String::from_utf8_lossy(&pools.bytes[asm.constraints]);
        let (operands, clobbers) = parse_constraints(&constraints, signature.parameters, signature.results)
            .ok_or_else(|| format!("inline assembly with the constraints `{constraints}`"))?;
        let template = &pools.bytes[asm.template];
        let template = translate_template(template)
            .ok_or_else(|| format!("the inline assembly `{}`", String::from_utf8_lossy(template)))?;
        let inputs = self.body.operands(value);

        self.out.byte(b'{');
        for (number, operand) in operands.iter().enumerate() {
            self.declare_operand(number, operand, inputs);
        }
        put!(self.out, "__asm__", row.is_volatile().then_some(" volatile"), "(", Quoted(&template));
        for is_output in [true, false] {
            self.out.byte(b':');
            let listed = operands.iter().enumerate().filter(|(_, operand)| operand.is_output == is_output);
            for (position, (number, operand)) in listed.enumerate() {
                self.out.put((position > 0).then_some(","));
                self.bind_operand(number, operand, inputs);
            }
        }
        self.out.byte(b':');
        self.out.list(clobbers, |out, clobber| out.put(Quoted(clobber.as_bytes())));
        self.out.put(");\n");
        for result in (row.ty() != Ty::VOID).then_some(value).into_iter().chain(self.results_of(value)) {
            let index = if result == value { 0 } else { self.body.row(result).result_index() };
            let number = operands.iter().position(|operand| operand.is_result() && operand.index == index);
            self.assign(result);
            put!(self.out, "o", number.ok_or("inline assembly with more results than outputs")?);
            self.end_receipt(self.body.ty(result));
        }
        self.out.put("}\n");
        Ok(())
    }

    fn declare_operand(&mut self, number: usize, operand: &Operand<'_>, inputs: &[Value]) {
        if !operand.is_result() && operand.register.is_none() {
            return;
        }
        let ty = if operand.passing.ty == Ty::BOOL { Ty::I8 } else { operand.passing.ty };
        put!(self.out, operand.register.map(|_| "register "), Held(ty), " o", number);
        if let Some(register) = operand.register {
            put!(self.out, " __asm__(", Quoted(register.as_bytes()), ")");
        }
        if !operand.is_result() {
            self.out.byte(b'=');
            self.operand(inputs[operand.index]);
        }
        self.out.byte(b';');
    }

    fn bind_operand(&mut self, number: usize, operand: &Operand<'_>, inputs: &[Value]) {
        put!(self.out, Quoted(operand.constraint.as_bytes()), "(");
        if operand.is_result() || operand.register.is_some() {
            return put!(self.out, "o", number, ")");
        }
        let (input, Passing { ty, size, .. }) = (inputs[operand.index], operand.passing);
        match size {
            _ if !operand.is_in_memory && ty.is_int() && self.body.op(input) == Op::Const => {
                // Its width picks the register, and gcc reads an immediate as signed.
                put!(self.out, "(", Held(ty), ")");
            }
            _ if !operand.is_in_memory => self.out.put((ty == Ty::PTR).then_some("(ptr)")),
            1 | 2 | 4 | 8 => put!(self.out, "*(", Accessed(Ty::int(size * 8), 1), "*)"),
            _ => put!(self.out, "*(struct{char bytes[", size.max(1), "];}*)"),
        }
        self.operand(input);
        self.out.byte(b')');
    }
}

/// The operands and the clobbers, or `None` if gcc has no way to say them.
fn parse_constraints<'a>(
    constraints: &'a str,
    inputs: &[Passing],
    results: &[Passing],
) -> Option<(Vec<Operand<'a>>, Vec<&'a str>)> {
    let (mut operands, mut clobbers) = (Vec::new(), Vec::new());
    let (mut inputs, mut results) = (inputs.iter().enumerate(), results.iter().enumerate());
    for constraint in constraints.split(',').filter(|constraint| !constraint.is_empty()) {
        if let Some(clobber) = constraint.strip_prefix('~') {
            match braced(clobber)? {
                // gcc takes all of these to be clobbered in any case.
                "dirflag" | "fpsr" | "flags" | "eflags" | "fpcr" => {}
                name => clobbers.push(name),
            }
            continue;
        }
        let codes = constraint.trim_start_matches(['=', '&', '*', '%']);
        let prefix = &constraint[..constraint.len() - codes.len()];
        let (is_output, is_in_memory) = (prefix.contains('='), prefix.contains('*'));
        let (index, &passing) = if is_output && !is_in_memory { results.next() } else { inputs.next() }?;
        let (codes, register) = translate_codes(codes)?;
        if is_in_memory && register.is_some() {
            return None;
        }
        let constraint = prefix.replace('*', "") + &codes;
        operands.push(Operand { is_output, is_in_memory, constraint, register, index, passing });
    }
    let is_in_order = operands.is_sorted_by_key(|operand| !operand.is_output);
    (is_in_order && operands.len() <= MOST_OPERANDS).then_some((operands, clobbers))
}

fn braced(text: &str) -> Option<&str> {
    text.strip_prefix('{')?.strip_suffix('}').filter(|name| !name.contains('}'))
}

/// gcc's constraint, and the register that the operand's variable must be bound to.
fn translate_codes(codes: &str) -> Option<(String, Option<&str>)> {
    if let Some(name) = braced(codes) {
        return Some(match REGISTER_LETTERS.iter().find(|(_, names)| names.contains(&name)) {
            Some(&(letter, _)) => (letter.to_owned(), None),
            None if name.starts_with("@cc") => (name.to_owned(), None),
            None if name.get(1..3) == Some("mm") => ("v".to_owned(), Some(name)),
            None if name.starts_with('r') => ("r".to_owned(), Some(name.trim_end_matches(['d', 'w', 'b']))),
            None => ("r".to_owned(), Some(name)),
        });
    }
    // Registers among several choices, as clang writes for "ad".
    let mut translated = codes.replace('^', "").replace('|', ",");
    for (letter, names) in REGISTER_LETTERS {
        names.iter().for_each(|name| translated = translated.replace(&format!("{{{name}}}"), letter));
    }
    let is_understood = !translated.is_empty() && !translated.contains(['{', '!', '+']);
    is_understood.then_some((translated, None))
}

fn translate_template(mut template: &[u8]) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    loop {
        template = match template {
            [] => return Some(out),
            [b'$', b'{', rest @ ..] => {
                let (inside, rest) = rest.split_at(rest.iter().position(|&byte| byte == b'}')?);
                let inside = str::from_utf8(inside).ok()?;
                match inside.split_once(':').unwrap_or((inside, "")) {
                    ("", "uid") => out.extend(b"%="),
                    ("", "comment") => out.push(b'#'),
                    ("", "private") => out.extend(b".L"),
                    (number, modifier) => out.extend(format!("%{modifier}{}", number.parse::<u8>().ok()?).bytes()),
                }
                &rest[1..]
            }
            [b'$', escaped, rest @ ..] => {
                match escaped {
                    b'$' | b'|' => out.push(*escaped),
                    b'(' => out.push(b'{'),
                    b')' => out.push(b'}'),
                    b'0'..=b'9' => out.extend([b'%', *escaped]),
                    _ => return None,
                }
                rest
            }
            [byte, rest @ ..] => {
                out.extend(b"%{|}".contains(byte).then_some(b'%'));
                out.push(*byte);
                rest
            }
        };
    }
}
