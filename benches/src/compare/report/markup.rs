//! What the page and its plots have in common.

use std::fmt::{self, Display, Formatter, Write};
use std::ops::Range;

/// Blue and orange stay apart under every common colour blindness.
pub const OURS: &str = "#1f6fb5";
pub const PEER: &str = "#c8560a";
pub const GRID: &str = "#dddddd";
pub const QUIET: &str = "#555555";

/// Text that is safe between tags and in a quoted attribute.
pub struct Escaped<'a>(pub &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' => out.write_str("&amp;"),
            '<' => out.write_str("&lt;"),
            '>' => out.write_str("&gt;"),
            '"' => out.write_str("&quot;"),
            '\'' => out.write_str("&#39;"),
            _ => out.write_char(character),
        })
    }
}

/// Maps figures to pixels so that equal ratios are equal distances.
pub struct LogScale {
    pub figures: Range<f64>,
    pub pixels: Range<f64>,
}

impl LogScale {
    /// A scale for `figures`, which reaches past them on both sides by the factor `margin`.
    pub fn around(figures: impl Iterator<Item = f64>, margin: f64, pixels: Range<f64>) -> Self {
        let (least, most) = figures.fold((f64::MAX, f64::MIN), |(least, most), one| (least.min(one), most.max(one)));
        Self { figures: least / margin..most * margin, pixels }
    }

    pub fn at(&self, figure: f64) -> f64 {
        let share = (figure / self.figures.start).ln() / (self.figures.end / self.figures.start).ln();
        self.pixels.start + share * (self.pixels.end - self.pixels.start)
    }
}

/// An SVG image that is being written.
pub struct Canvas<'a, 'f>(&'a mut Formatter<'f>);

impl<'a, 'f> Canvas<'a, 'f> {
    /// Its background is white, so that it also reads on a dark page.
    pub fn open(out: &'a mut Formatter<'f>, [width, height]: [f64; 2], title: &str) -> Result<Self, fmt::Error> {
        write!(out, r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" "#)?;
        writeln!(out, r#"viewBox="0 0 {width} {height}" role="img" font-family="sans-serif" font-size="13">"#)?;
        writeln!(out, "<title>{}</title>", Escaped(title))?;
        writeln!(out, r#"<rect width="{width}" height="{height}" fill="white"/>"#)?;
        Ok(Self(out))
    }

    pub fn line(&mut self, [x1, y1]: [f64; 2], [x2, y2]: [f64; 2], colour: &str) -> fmt::Result {
        writeln!(self.0, r#"<line x1="{x1:.1}" y1="{y1:.1}" x2="{x2:.1}" y2="{y2:.1}" stroke="{colour}"/>"#)
    }

    pub fn bar(&mut self, [x, y]: [f64; 2], [width, height]: [f64; 2], colour: &str) -> fmt::Result {
        writeln!(self.0, r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{colour}"/>"#)
    }

    pub fn dot(&mut self, [x, y]: [f64; 2], colour: &str, is_filled: bool) -> fmt::Result {
        let fill = if is_filled { colour } else { "white" };
        writeln!(self.0, r#"<circle cx="{x:.1}" cy="{y:.1}" r="5" fill="{fill}" stroke="{colour}" stroke-width="2"/>"#)
    }

    /// Writes one line, centred on `y`.
    pub fn text(&mut self, [x, y]: [f64; 2], anchor: Anchor, colour: &str, text: &str) -> fmt::Result {
        let anchor = match anchor {
            Anchor::Start => "start",
            Anchor::Middle => "middle",
            Anchor::End => "end",
        };
        let (baseline, text) = (y + 4.5, Escaped(text));
        writeln!(self.0, r#"<text x="{x:.1}" y="{baseline:.1}" text-anchor="{anchor}" fill="{colour}">{text}</text>"#)
    }

    pub fn close(self) -> fmt::Result {
        writeln!(self.0, "</svg>")
    }
}

/// The part of a text that is at its position.
#[derive(Clone, Copy)]
pub enum Anchor {
    Start,
    Middle,
    End,
}
