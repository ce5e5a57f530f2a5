//! Inline assembly that has no meaning, or none in C, is refused where it stands. The conformance suite runs the rest.

use crate::sandbox::Sandbox;

#[test]
fn what_cannot_be_honoured_is_named_with_its_position() {
    let sandbox = Sandbox::new();
    let compile = |arguments: &str, flags: &str| {
        sandbox.module("m", &format!("pub fn f(a: u64, p: *[3]u8) -> u64 {{\nreturn @asm(u64, {arguments}); }}"));
        sandbox.run(&format!("-S m.vct {flags}"))
    };
    for (arguments, cause) in [
        (r#""", "=r,r""#, "constraints for 1 arguments, but has 0"),
        (r#""", "r", a"#, "constraints for 0 results, but has 1"),
        (r#""", "r,=r", a"#, "out of order"),
        (r#""", "=r,1", a"#, "must tie an input to an output"),
        (r#""", "=m""#, "nowhere to be"),
        (r#""", "=r|r|r,r|m", a"#, "different numbers of alternatives"),
        (r#""", "=w""#, "`=w`, which means nothing on this target"),
        (r#""", "={@cceq}""#, "means nothing on this target"),
        (r#""", "=r,~{x3}""#, "names no register"),
        (r#""", "=r,*m", a"#, "needs a pointer"),
        (r#""", "=r,*r", p"#, "what fits a register"),
        (r#""$1", "=r""#, "no such operand"),
        (r#""${0:y}", "=r""#, "modifier"),
        (r#""$x", "=r""#, "starts nothing"),
        (r#""$(a$|b", "=r""#, "without its `$)`"),
    ] {
        compile(arguments, "-llvm").ends(1, &["m.vct:3:", cause]);
    }
    let many = format!(r#""", "=r{}"{}"#, ",X".repeat(30), ", a".repeat(30));
    for (arguments, target, cause) in [
        (r#""", "=r,{ah}", a as u8"#, "x86_64", "the operand `{ah}`"),
        (&many, "x86_64", "more than 30 operands"),
        (r#""mov $0, ${1}0", "=r,i", 1u64"#, "aarch64", "a digit straight after an operand"),
    ] {
        compile(arguments, &format!("-target {target}-linux-gnu")).ends(1, &["m.vct:3:", cause]);
        compile(arguments, &format!("-target {target}-linux-gnu -llvm")).succeeds();
    }
}
