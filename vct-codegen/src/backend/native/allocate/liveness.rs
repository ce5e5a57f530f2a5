//! Finds where each value is used and where it is live.
//!
//! Most values never leave their block, and cost nothing more. Each of the others is followed backwards from its uses
//! to its definition, so the work is the sum of the lengths of the ranges. That sum has a budget. A value that finds it
//! spent is *homeless*: it is stored when it is made, and each block that uses it loads it again.
//!
//! A value with a recipe can be made anywhere. It is live only to its last use in a block, or through a loop that uses
//! it often, which keeps it in a register there if there is one to spare.

use vct_ir::support::table::{Id, Span};

use crate::backend::native::code::{Block, BlockId, EdgeId, Function, LoopId, Register, Role, RowId, Shape, Virtual};
use crate::backend::native::table::{Groups, Table, span};

/// One use of a value.
#[derive(Clone, Copy)]
pub struct Use(u32);

impl Use {
    const LAST: u32 = 1;
    const ON_EDGE: u32 = 2;

    /// That of its row. An argument is used by the terminator.
    #[inline(always)]
    pub fn position(self) -> u32 {
        self.0 >> 2
    }

    /// Whether the value is dead after it.
    #[inline(always)]
    pub fn is_last(self) -> bool {
        self.0 & Use::LAST != 0
    }

    #[inline(always)]
    pub fn is_on_edge(self) -> bool {
        self.0 & Use::ON_EDGE != 0
    }
}

#[derive(Clone, Copy)]
pub struct Life {
    /// The first position at which it can be used.
    pub start: u32,
    /// There is none for a value with a recipe.
    pub block: BlockId,
    /// How often a call is made while it is live.
    pub crossing: f32,
    /// The parameter that it is most often passed to, or else the result that its last use would like to give in its
    /// register.
    pub heir: Virtual,
    /// In `ranges`: the blocks that it is live into.
    pub blocks: Span,
    /// The register that its last use needs it in.
    pub wanted: Register,
    pub is_passed: bool,
    pub is_parameter: bool,
    pub is_homeless: bool,
}

#[derive(Clone, Copy)]
struct Marks {
    live_in: Virtual,
    live_out: Virtual,
}

#[derive(Default)]
pub struct Liveness {
    pub lives: Table<Virtual, Life>,
    /// In order of position.
    pub uses: Groups<Virtual, Use>,
    pub live_in: Groups<BlockId, Virtual>,
    pub incoming: Groups<BlockId, EdgeId>,
    /// By position, and one more.
    pub calls_before: Vec<u32>,
    pub ranges: Vec<(BlockId, Virtual)>,
    block_of: Table<RowId, BlockId>,
    /// By use: how often it and the earlier ones run. It is filled only for a value that is live into some block.
    weights: Vec<f64>,
    unsorted: Vec<(Virtual, Use)>,
    /// By value: how often it is passed to its heir.
    passings: Table<Virtual, f32>,
    marks: Table<BlockId, Marks>,
    steps_left: usize,
}

impl Liveness {
    pub fn analyse(&mut self, code: &Function, budget: usize) {
        let edges = code.blocks.ids().flat_map(|block| code.edges_of(block));
        self.incoming.fill(code.blocks.len(), edges.map(|edge| (code.edges[edge].to, edge)));
        self.scan(code);
        self.uses.fill(code.values.len(), self.unsorted.iter().copied());
        self.weights.resize(self.unsorted.len(), 0.0);
        self.marks.reset(code.blocks.len(), Marks { live_in: Virtual::NONE, live_out: Virtual::NONE });
        self.ranges.clear();
        self.steps_left = budget.saturating_mul(code.rows.len());
        for value in code.values.ids() {
            let (uses, life) = (self.uses.range(value), &mut self.lives[value]);
            let Some(last) = self.uses.items_mut()[uses].last_mut() else { continue };
            match life.block.some().map(|block| code.blocks[block]) {
                Some(block) if (last.position() as usize) < block.rows.range().end => {
                    last.0 |= Use::LAST;
                    let calls = self.calls_before[last.position() as usize] - self.calls_before[life.start as usize];
                    life.crossing = calls as f32 * block.frequency;
                }
                _ => self.follow(code, value),
            }
        }
        self.live_in.fill(code.blocks.len(), self.ranges.iter().copied());
    }

    #[inline(always)]
    pub fn block_at(&self, position: u32) -> BlockId {
        self.block_of[RowId::from_word(position)]
    }

    /// How often instructions between two positions use a value.
    pub fn weight(&self, code: &Function, value: Virtual, positions: std::ops::Range<u32>) -> f32 {
        let (first, uses, life) = (self.uses.range(value).start, &self.uses[value], &self.lives[value]);
        if life.block != BlockId::NONE && life.blocks.len == 0 && !life.is_homeless {
            let count = uses.iter().filter(|one| !one.is_on_edge() && positions.contains(&one.position())).count();
            return count as f32 * code.blocks[life.block].frequency;
        }
        let [before, within] = [positions.start, positions.end].map(|end| {
            let count = uses.partition_point(|one| one.position() < end);
            if count == 0 { 0.0 } else { self.weights[first + count - 1] }
        });
        (within - before) as f32
    }

    /// The same, with a share for the parameters there that it is passed on to.
    pub fn weight_with_heirs(&self, code: &Function, value: Virtual, positions: std::ops::Range<u32>) -> f32 {
        let heir = |&value: &Virtual| Some(self.lives[value]).filter(|life| life.is_passed).map(|life| life.heir);
        let is_within = |&heir: &Virtual| heir != value && positions.contains(&self.lives[heir].start);
        let heirs = std::iter::successors(heir(&value), heir).take_while(is_within).take(3);
        let weight = |value| self.weight(code, value, positions.clone());
        weight(value) + 0.5 * heirs.map(weight).sum::<f32>()
    }

    /// Lists definitions and uses. A row uses its pinned inputs first.
    fn scan(&mut self, code: &Function) {
        let unknown = Life {
            start: 0,
            block: BlockId::NONE,
            crossing: 0.0,
            heir: Virtual::NONE,
            blocks: Span::default(),
            wanted: Register::NONE,
            is_passed: false,
            is_parameter: false,
            is_homeless: false,
        };
        let Liveness { lives, unsorted, calls_before, block_of, passings, .. } = self;
        lives.reset(code.values.len(), unknown);
        passings.reset(code.values.len(), 0.0);
        unsorted.clear();
        calls_before.clear();
        block_of.clear();
        let mut calls = 0;
        for block in code.blocks.ids() {
            let rows = code.blocks[block].rows;
            block_of.resize(rows.range().end, block);
            for &parameter in code.parameters(block) {
                let life = &mut lives[parameter];
                (life.start, life.block, life.is_parameter) = (rows.start, block, true);
            }
            for (position, row) in (rows.start..).zip(&code.rows.rows()[rows.range()]) {
                calls_before.push(calls);
                calls += u32::from(row.role == Role::Call);
                if let Some(pins) = row.pins() {
                    for &(input, register) in code.pinned_inputs(pins).iter().filter(|it| !code.has_recipe(it.0)) {
                        unsorted.push((input, Use(position << 2)));
                        lives[input].expect(Virtual::NONE, register);
                    }
                    for &(result, _) in code.pinned_results(pins) {
                        (lives[result].start, lives[result].block) = (position + 1, block);
                    }
                }
                let heirs = match row.shape.intersects(Shape::TIED | Shape::REUSES) {
                    true if row.shape.contains(Shape::COMMUTES) => [row.result, row.result, Virtual::NONE],
                    true => [row.result, Virtual::NONE, Virtual::NONE],
                    false => [Virtual::NONE; 3],
                };
                for (input, heir) in row.inputs.into_iter().zip(heirs).filter(|(input, _)| *input != Virtual::NONE) {
                    unsorted.push((input, Use(position << 2)));
                    lives[input].expect(heir, Register::NONE);
                }
                if let Some(result) = row.result.some() {
                    (lives[result].start, lives[result].block) = (position + 1, block);
                }
            }
            for edge in code.edges_of(block).filter(|&edge| code.edges[edge].arguments.len > 0) {
                let pairs = code.arguments(edge).iter().zip(code.parameters(code.edges[edge].to));
                for (&argument, &parameter) in pairs.filter(|it| !code.has_recipe(*it.0)) {
                    unsorted.push((argument, Use((rows.range().end as u32 - 1) << 2 | Use::ON_EDGE)));
                    if argument != parameter && code.edges[edge].frequency >= passings[argument] {
                        passings[argument] = code.edges[edge].frequency;
                        (lives[argument].heir, lives[argument].is_passed) = (parameter, true);
                    }
                }
            }
        }
        calls_before.push(calls);
    }

    /// For a value that leaves its block, or has a recipe.
    fn follow(&mut self, code: &Function, value: Virtual) {
        let (uses, home, first) = (self.uses.range(value), self.lives[value].block, self.ranges.len());
        if home == BlockId::NONE {
            self.follow_in_loops(code, value);
        } else if self.steps_left == 0 {
            self.lives[value].is_homeless = true;
        } else {
            self.walk(code, value, uses.clone(), BlockId::ENTRY);
        }
        let (life, mut weight) = (&mut self.lives[value], 0.0);
        life.blocks = span(first, self.ranges.len());
        let start = life.start;
        let crossing = |id: BlockId, end: u32| {
            let Block { rows, frequency, .. } = code.blocks[id];
            let start = if id == home { start } else { rows.start };
            (self.calls_before[end as usize] - self.calls_before[start as usize]) as f32 * frequency
        };
        let uses_here = &mut self.uses.items_mut()[uses.clone()];
        for index in 0..uses_here.len() {
            let (one, block) = (uses_here[index], self.block_of[RowId::from_word(uses_here[index].position())]);
            let Block { rows, frequency, .. } = code.blocks[block];
            let ends_block = uses_here.get(index + 1).is_none_or(|next| next.position() as usize >= rows.range().end);
            if ends_block && self.marks[block].live_out != value {
                uses_here[index].0 |= Use::LAST;
                life.crossing += crossing(block, one.position());
            }
            weight += if one.is_on_edge() { 0.0 } else { f64::from(frequency) };
            self.weights[uses.start + index] = weight;
        }
        if !uses_here[uses_here.len() - 1].is_last() {
            life.expect(Virtual::NONE, Register::NONE);
        }
        let blocks = self.ranges[first..].iter().map(|&(block, _)| block).chain(home.some());
        for block in blocks.filter(|&block| self.marks[block].live_out == value) {
            life.crossing += crossing(block, code.blocks[block].rows.range().end as u32);
        }
        if home == BlockId::NONE || life.is_homeless {
            life.crossing = 0.0;
        }
    }

    fn follow_in_loops(&mut self, code: &Function, value: Virtual) {
        let mut uses = self.uses.range(value);
        while !uses.is_empty() && self.steps_left > 0 && code.loops.len() > 1 {
            let blocks = self.uses.items()[uses.clone()].iter().map(|one| code.blocks[self.block_at(one.position())]);
            let own = blocks.clone().next().map_or(LoopId::ROOT, |block| block.innermost);
            let run = blocks.take_while(|block| block.innermost == own);
            let (count, weight) = run.fold((0, 0.0), |(count, weight), block| (count + 1, weight + block.frequency));
            let header = code.loops[own].header;
            if own != LoopId::ROOT && 2.0 * weight >= code.blocks[header].frequency {
                self.walk(code, value, uses.start..uses.start + count, header);
            }
            uses.start += count;
        }
    }

    /// Marks the blocks from the definition to these uses, but none before `first`.
    fn walk(&mut self, code: &Function, value: Virtual, uses: std::ops::Range<usize>, first: BlockId) {
        let (home, mut next) = (self.lives[value].block, self.ranges.len());
        let Liveness { marks, ranges, .. } = self;
        let reach = |marks: &mut Table<BlockId, Marks>, ranges: &mut Vec<_>, block: BlockId| {
            if block != home && std::mem::replace(&mut marks[block].live_in, value) != value {
                ranges.push((block, value));
            }
        };
        for one in &self.uses.items()[uses] {
            reach(marks, ranges, self.block_of[RowId::from_word(one.position())]);
        }
        while let Some(&(block, _)) = ranges.get(next) {
            next += 1;
            self.steps_left = self.steps_left.saturating_sub(self.incoming[block].len());
            for from in self.incoming[block].iter().map(|&edge| code.edges[edge].from).filter(|&from| from >= first) {
                marks[from].live_out = value;
                reach(marks, ranges, from);
            }
        }
        debug_assert!(
            home == BlockId::NONE || marks[BlockId::ENTRY].live_in != value,
            "v{} is never made",
            value.index()
        );
    }
}

impl Life {
    /// Records what the latest use would like.
    #[inline(always)]
    fn expect(&mut self, heir: Virtual, wanted: Register) {
        self.wanted = wanted;
        if !self.is_passed {
            self.heir = heir;
        }
    }
}
