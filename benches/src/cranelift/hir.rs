//! The generated functions as HIR text, through libVCT.

use std::io;
use std::num::NonZeroUsize;

use anyhow::Result;
use vct_codegen::config::{Config, Level};
use vct_codegen::driver::{Build, Product};
use vct_fixtures::process::Run;
use vct_ir::support::timing::Stage;

use crate::tree::{Block, CELLS, Condition, Expression, Operator, Relation, Statement, VARIABLES};
use crate::{CALLS, Times};

const SIGNATURE: &str = "(a: u64, b: u64, cells: *u64) -> u64";

pub struct Compiler {
    config: Config,
    module: String,
    functions: usize,
}

impl Compiler {
    pub fn new(functions: &[Block], flags: &[String]) -> Result<Self> {
        let mut config = Config::new();
        config.set_level(Level::O2).set_jobs(NonZeroUsize::MIN);
        config.apply_flags(["-w", "-ftime-report"].into_iter().chain(flags.iter().map(String::as_str)))?;
        let items: String = functions.iter().enumerate().map(|(index, body)| function(index, body)).collect();
        Ok(Self { config, module: format!("vct 1; module generated;\n{items}"), functions: functions.len() })
    }

    fn build(&self) -> Build<'_> {
        let mut build = Build::new(&self.config);
        build.source("generated.vct", self.module.clone());
        build
    }

    /// The optimiser's time is that of every pass, and of the analyses between them.
    pub fn time(&self) -> Result<Times> {
        let mut times = Times::default();
        for (stage, usage) in self.build().write_to(Product::Text, &mut io::sink())?.times().iter() {
            match stage {
                Stage::Lower => times.ssa += usage.time,
                Stage::Analyse | Stage::Pass(_) => times.optimiser += usage.time,
                _ => {}
            }
        }
        Ok(times)
    }

    /// A line for each call: its result and a hash of the cells. The caller is another module, so that the one that
    /// is run is the one that is timed.
    pub fn results(&self) -> Result<Vec<u8>> {
        let each = |text: &dyn Fn(usize) -> String| (0..self.functions).map(text).collect::<String>();
        let declarations = each(&|index| format!("#[no_panic] extern fn generated{index}{SIGNATURE};\n"));
        let calls =
            each(&|index| CALLS.map(|[a, b]| format!("show(generated{index}({a}, {b}, &cells[0]));\n")).concat());
        let caller = format!(
            "vct 1; module caller;
            global cells: [{CELLS}]u64;
            {declarations}
            #[no_inline] fn show(result: u64) {{
                var hash: u64;
                for (index: u64 in 0..{CELLS}) {{ hash = hash * 31 + cells[index]; }}
                @print(result, hash);
            }}
            fn main() -> i32 {{ {calls} return 0; }}"
        );
        let (executable, _) = self.build().source("caller.vct", caller).executable()?;
        executable.command().read()
    }
}

fn function(index: usize, body: &Block) -> String {
    let start = |variable: usize| ["a", "b"].get(variable).unwrap_or(&"0");
    let variables: String =
        (0..VARIABLES).map(|variable| format!("var v{variable}: u64 = {};\n", start(variable))).collect();
    let result = (0..VARIABLES).map(|variable| format!("v{variable}")).collect::<Vec<_>>().join(" ^ ");
    format!("pub fn generated{index}{SIGNATURE} {{\n{variables}{}return {result};\n}}\n", block(body, 0))
}

fn block(statements: &Block, loops: usize) -> String {
    let statement = |statement: &Statement| match statement {
        Statement::Assign(variable, value) => format!("v{variable} = {};\n", expression(value)),
        Statement::Store { index, value } => format!("cells[{}] = {};\n", expression(index), expression(value)),
        Statement::If(test, [then, otherwise]) => {
            format!("if ({}) {{\n{}}} else {{\n{}}}\n", condition(test), block(then, loops), block(otherwise, loops))
        }
        Statement::Loop(bound, body) => {
            format!("for (counter{loops}: u64 in 0..{}) {{\n{}}}\n", expression(bound), block(body, loops + 1))
        }
    };
    statements.iter().map(statement).collect()
}

fn condition(Condition(relation, [left, right]): &Condition) -> String {
    let symbol = match relation {
        Relation::Equal => "==",
        Relation::NotEqual => "!=",
        Relation::Below => "<",
    };
    format!("{} {symbol} {}", expression(left), expression(right))
}

fn expression(tree: &Expression) -> String {
    match tree {
        Expression::Constant(value) => format!("{value}u64"),
        Expression::Variable(variable) => format!("v{variable}"),
        Expression::Counter(depth) => format!("counter{depth}"),
        Expression::Load(index) => format!("cells[{}]", expression(index)),
        Expression::Binary(operator, operands) => {
            let symbol = match operator {
                Operator::Add => "+",
                Operator::Subtract => "-",
                Operator::Multiply => "*",
                Operator::And => "&",
                Operator::Or => "|",
                Operator::Xor => "^",
                Operator::ShiftLeft => "<<",
                Operator::ShiftRight => ">>",
            };
            format!("({} {symbol} {})", expression(&operands[0]), expression(&operands[1]))
        }
    }
}
