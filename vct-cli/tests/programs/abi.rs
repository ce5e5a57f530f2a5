//! HIR and C call each other with generated signatures, and each side counts the scalars that arrive intact.

use std::fs;
use std::path::Path;

use anyhow::Result;
use libtest_mimic::Trial;
use vct_fixtures::process::{Run, check_same, with_time_limit};
use vct_fixtures::tool::Tool;

use crate::trial;
use crate::vct::Build;

const RECORDS: usize = 60;
const FUNCTIONS: usize = 80;

/// As HIR and as C spell them. Those before [`UNPROMOTED`] change when they are passed for `...`.
const SCALARS: &[[&str; 2]] = &[
    ["i8", "signed char"],
    ["u16", "unsigned short"],
    ["f32", "float"],
    ["i32", "int"],
    ["i64", "long"],
    ["f64", "double"],
    ["i128", "__int128"],
    ["f80", "long double"],
    ["f128", "__float128"],
];
const UNPROMOTED: usize = 3;
const FIRST_WIDE: usize = 6;

pub fn trials() -> Vec<Trial> {
    let pairs = [Tool::Gcc, Tool::Clang].into_iter().flat_map(|peer| Build::all().map(move |build| (peer, build)));
    let test = |(seed, (peer, build)): (u64, (Tool, Build))| {
        trial(format!("abi::{}::{build}", peer.name()), move |folder| check(&Suite::new(seed), peer, build, folder))
    };
    (1..).zip(pairs).map(test).collect()
}

fn check(suite: &Suite, peer: Tool, build: Build, folder: &Path) -> Result<()> {
    let [hir, c, object] = ["side.vct", "side.c", "side.o"].map(|name| folder.join(name));
    fs::write(&hir, suite.source(Language::Hir))?;
    fs::write(&c, suite.source(Language::C))?;
    peer.command()?.args(["-w", "-Wno-psabi", "-c"]).arg(&c).arg("-o").arg(&object).read()?;
    let printed = with_time_limit(&build.executable(&hir, &[&object.to_string_lossy()], folder)?)?.read()?;
    check_same(suite.expected_output().as_bytes(), &printed)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    Hir,
    C,
}

#[derive(Clone, Copy)]
enum Type {
    Scalar(usize),
    Record(usize),
}

struct Record {
    is_union: bool,
    is_packed: bool,
    /// With an array length, or `None` for a plain field.
    fields: Vec<(Type, Option<usize>)>,
}

struct Function {
    result: Type,
    parameters: Vec<Type>,
    /// Whether the parameters after the first are passed for `...`.
    is_variadic: bool,
}

struct Suite {
    records: Vec<Record>,
    functions: Vec<Function>,
}

/// A linear congruential generator, so that a test's name fixes its program.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    /// Wide scalars are rare, since a record that holds one and anything else simply goes in memory.
    fn scalar(&mut self, first: usize) -> Type {
        let end = if self.below(4) == 0 { SCALARS.len() } else { FIRST_WIDE };
        Type::Scalar(first + self.below(end - first))
    }

    fn record(&mut self, earlier: usize) -> Record {
        let field = |dice: &mut Dice| {
            let ty = if earlier > 0 && dice.below(6) == 0 { Type::Record(dice.below(earlier)) } else { dice.scalar(0) };
            (ty, (dice.below(6) == 0).then(|| 1 + dice.below(3)))
        };
        let fields = (0..[0, 1, 1, 2, 2, 2, 3, 3, 4][self.below(9)]).map(|_| field(self)).collect();
        Record { is_union: self.below(6) == 0, is_packed: self.below(6) == 0, fields }
    }

    fn function(&mut self) -> Function {
        let is_variadic = self.below(4) == 0;
        let any = |dice: &mut Dice| match dice.below(3) {
            0 => dice.scalar(if is_variadic { UNPROMOTED } else { 0 }),
            _ => Type::Record(dice.below(RECORDS)),
        };
        Function { result: any(self), parameters: (0..=self.below(12)).map(|_| any(self)).collect(), is_variadic }
    }
}

impl Language {
    fn choose<T>(self, hir: T, c: T) -> T {
        if self == Language::Hir { hir } else { c }
    }

    fn name(self, ty: Type) -> String {
        match ty {
            Type::Scalar(index) => SCALARS[index][self as usize].to_owned(),
            Type::Record(index) => format!("R{index}"),
        }
    }

    fn typed(self, name: &str, ty: Type) -> String {
        self.choose(format!("{name}: {}", self.name(ty)), format!("{} {name}", self.name(ty)))
    }

    fn variable(self, name: &str, ty: Type, value: Option<String>) -> String {
        let value = value.map_or_else(String::new, |value| format!(" = {value}"));
        format!("{}{}{value};\n", self.choose("var ", ""), self.typed(name, ty))
    }

    fn record(self, index: usize, record: &Record) -> String {
        let field = |(number, &(ty, length)): (usize, &(Type, Option<usize>))| {
            let (ty, length) = (self.name(ty), length.map_or_else(String::new, |length| format!("[{length}]")));
            self.choose(format!("m{number}: {length}{ty}; "), format!("{ty} m{number}{length}; "))
        };
        let fields: String = record.fields.iter().enumerate().map(field).collect();
        let keyword = if record.is_union { "union" } else { "struct" };
        let packed = if record.is_packed { self.choose("#[packed]", "__attribute__((packed))") } else { "" };
        self.choose(
            format!("{packed} {keyword} R{index} {{ {fields}}}\n"),
            format!("typedef {keyword} {packed} {{ {fields}}} R{index};\n"),
        )
    }

    fn head(self, name: &str, function: &Function) -> String {
        let named = &function.parameters[..if function.is_variadic { 1 } else { function.parameters.len() }];
        let mut list: Vec<_> =
            named.iter().enumerate().map(|(index, &ty)| self.typed(&format!("a{index}"), ty)).collect();
        list.extend(function.is_variadic.then(|| "...".to_owned()));
        let (list, result) = (list.join(", "), self.name(function.result));
        self.choose(format!("fn {name}({list}) -> {result}"), format!("{result} {name}({list})"))
    }

    fn variadic_arguments(self, function: &Function) -> String {
        let start = self.choose("var list: [4]u64; @va_start(&list);\n", "va_list list; va_start(list, a0);\n");
        let take = |(index, &ty): (usize, &Type)| {
            let next =
                self.choose(format!("@va_arg({}, &list)", self.name(ty)), format!("va_arg(list, {})", self.name(ty)));
            self.variable(&format!("a{index}"), ty, Some(next))
        };
        function.parameters.iter().enumerate().skip(1).map(take).fold(start.to_owned(), |text, line| text + &line)
    }
}

impl Suite {
    fn new(seed: u64) -> Suite {
        let mut dice = Dice(seed);
        let records = (0..RECORDS).map(|earlier| dice.record(earlier)).collect();
        Suite { records, functions: (0..FUNCTIONS).map(|_| dice.function()).collect() }
    }

    /// The path to each scalar of a value. In a union only the first field is used.
    fn leaves(&self, path: String, ty: Type) -> Vec<String> {
        let Type::Record(index) = ty else { return vec![path] };
        let Record { is_union, fields, .. } = &self.records[index];
        let mut leaves = Vec::new();
        for (number, &(ty, length)) in fields.iter().enumerate().take(if *is_union { 1 } else { fields.len() }) {
            for element in 0..length.unwrap_or(1) {
                let element = length.map_or_else(String::new, |_| format!("[{element}]"));
                leaves.extend(self.leaves(format!("{path}.m{number}{element}"), ty));
            }
        }
        leaves
    }

    fn argument_leaves(&self, function: &Function) -> Vec<String> {
        function.parameters.iter().enumerate().flat_map(|(index, &ty)| self.leaves(format!("a{index}"), ty)).collect()
    }

    fn expected_output(&self) -> String {
        let line = |(index, function): (usize, &Function)| {
            let scalars = self.argument_leaves(function).len() + self.leaves(String::new(), function.result).len();
            format!("{index} {scalars} {scalars}\n")
        };
        self.functions.iter().enumerate().map(line).collect()
    }

    fn source(&self, language: Language) -> String {
        let opening = language
            .choose("vct 1;\nmodule side;\npub global intact: i32;\n", "#include <stdarg.h>\nextern int intact;\n");
        let mut text = opening.to_owned();
        text.extend(self.records.iter().enumerate().map(|(index, record)| language.record(index, record)));
        text.extend(
            self.functions.iter().enumerate().map(|(index, function)| self.both_ends(language, index, function)),
        );
        if language == Language::Hir {
            text.extend((0..FUNCTIONS).map(|index| format!("extern fn c_calls{index}() -> i32;\n")));
            text += "fn main() -> i32 {\n";
            text.extend(
                (0..FUNCTIONS).map(|index| format!("@print({index}, hir_calls{index}(), c_calls{index}());\n")),
            );
            text += "return 0;\n}\n";
        }
        text
    }

    /// A function for the other side to call, and one that calls the other side's.
    fn both_ends(&self, language: Language, index: usize, function: &Function) -> String {
        let (own, other) = language.choose(("hir", "c"), ("c", "hir"));
        let (arguments, results) = (self.argument_leaves(function), self.leaves("result".to_owned(), function.result));
        let numbered = |leaves: &[String], line: fn(&str, usize) -> String| -> String {
            leaves.iter().enumerate().map(|(number, leaf)| line(leaf, 1 + (index + number) % 120)).collect()
        };
        let fill = |leaves| numbered(leaves, |leaf, value| format!("{leaf} = {value};\n"));
        let count =
            |leaves| numbered(leaves, |leaf, value| format!("if ({leaf} == {value}) {{ intact = intact + 1; }}\n"));
        let names: Vec<_> = (0..function.parameters.len()).map(|number| format!("a{number}")).collect();
        let parts = [
            format!("extern {};\n", language.head(&format!("{other}_takes{index}"), function)),
            format!("{}{} {{\n", language.choose("pub ", ""), language.head(&format!("{own}_takes{index}"), function)),
            if function.is_variadic { language.variadic_arguments(function) } else { String::new() },
            count(&arguments),
            language.variable("result", function.result, None),
            fill(&results),
            "return result;\n}\n".to_owned(),
            language.choose(format!("fn hir_calls{index}() -> i32"), format!("int c_calls{index}(void)")),
            " {\nintact = 0;\n".to_owned(),
            names.iter().zip(&function.parameters).map(|(name, &ty)| language.variable(name, ty, None)).collect(),
            fill(&arguments),
            language.variable("result", function.result, Some(format!("{other}_takes{index}({})", names.join(", ")))),
            count(&results),
            "return intact;\n}\n".to_owned(),
        ];
        parts.concat()
    }
}
