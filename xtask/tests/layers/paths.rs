//! Finds what each module of a crate names of the others.
//!
//! It reads tokens, since a syntax tree does not show the paths among a macro's arguments.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow};
use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

/// The segments of a path.
pub type Name = Vec<String>;

#[derive(Default)]
pub struct Module {
    pub file: String,
    /// As they are written.
    paths: Vec<Name>,
    /// The path behind each name that a `use` brings in.
    uses: BTreeMap<String, Name>,
}

#[derive(Default)]
pub struct Crate {
    pub modules: BTreeMap<Name, Module>,
    pub folders: BTreeSet<Name>,
    /// The module that defines each macro. An exported one is named from the crate's root.
    macros: BTreeMap<String, Name>,
}

fn joined(start: &[String], rest: &[String]) -> Name {
    [start, rest].concat()
}

impl Crate {
    pub fn read(root: &Path) -> Result<Crate> {
        let (mut source, mut pending) = (Crate::default(), vec![Name::new()]);
        while let Some(folder) = pending.pop() {
            for entry in fs::read_dir(root.join(folder.join("/")))? {
                let path = entry?.path();
                let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
                let name = if stem == "mod" || stem == "lib" { folder.clone() } else { joined(&folder, &[stem]) };
                if path.is_dir() {
                    pending.push(name);
                } else if path.extension().is_some_and(|extension| extension == "rs") {
                    let file = path.strip_prefix(root)?.display().to_string();
                    let tokens = fs::read_to_string(&path)?.parse().map_err(|error| anyhow!("{file}: {error}"))?;
                    source.scan(&file, &name, tokens);
                }
            }
            source.folders.insert(folder);
        }
        Ok(source)
    }

    fn scan(&mut self, file: &str, name: &Name, tokens: TokenStream) {
        self.modules.entry(name.clone()).or_insert_with(|| Module { file: file.to_owned(), ..Module::default() });
        let tokens: Vec<_> = tokens.into_iter().collect();
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            let module = self.modules.get_mut(name).expect("inserted above");
            rest = match (first, after) {
                (TokenTree::Ident(word), [TokenTree::Ident(inner), TokenTree::Group(body), after @ ..])
                    if word == "mod" =>
                {
                    self.scan(file, &joined(name, &[inner.to_string()]), body.stream());
                    after
                }
                (TokenTree::Ident(word), [_, TokenTree::Ident(defined), after @ ..]) if word == "macro_rules" => {
                    self.macros.insert(defined.to_string(), name.clone());
                    after
                }
                (TokenTree::Ident(word), _) if word == "use" => module.read_use(&[], after),
                (TokenTree::Ident(_), _) => {
                    let (path, after) = read_path(rest);
                    module.paths.extend((path.len() > 1).then_some(path));
                    after
                }
                (TokenTree::Group(group), _) => {
                    self.scan(file, name, group.stream());
                    after
                }
                _ => after,
            };
        }
    }

    /// Each module, with each thing of this crate that it names, under the path where that is defined.
    pub fn imports(&self) -> Vec<(&Name, Name)> {
        let written = self.modules.iter().flat_map(|(name, module)| module.paths.iter().map(move |path| (name, path)));
        written.filter_map(|(name, path)| Some((name, self.resolve(name, path)?))).collect()
    }

    /// `None` if the path leads out of the crate, or starts at something local.
    fn resolve(&self, from: &[String], path: &[String]) -> Option<Name> {
        let mut found = from.to_vec();
        for (index, segment) in path.iter().enumerate() {
            let child = joined(&found, &path[index..=index]);
            let used = self.modules.get(&found).and_then(|module| module.uses.get(segment));
            found = match (segment.as_str(), used) {
                ("crate", _) => Name::new(),
                ("self", _) => found,
                ("super", _) => found.split_last()?.1.to_vec(),
                // A module and the function that it exports may share a name.
                _ if self.modules.contains_key(&child) => child,
                (_, Some(used)) if used[0] != *segment => self.resolve(&found, used)?,
                _ if index == 0 => return None,
                _ => self.macros.get(segment).filter(|_| found.is_empty()).cloned().unwrap_or(child),
            };
        }
        Some(found)
    }
}

impl Module {
    /// Reads one tree of a `use`, and returns what follows it.
    fn read_use<'a>(&mut self, prefix: &[String], tokens: &'a [TokenTree]) -> &'a [TokenTree] {
        let (own, rest) = read_path(tokens);
        let path = if own == ["self"] && !prefix.is_empty() { prefix.to_vec() } else { joined(prefix, &own) };
        let (bound, rest) = match rest {
            [TokenTree::Group(group), rest @ ..] if group.delimiter() == Delimiter::Brace => {
                let trees: Vec<_> = group.stream().into_iter().collect();
                let is_comma = |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ',');
                trees.split(is_comma).filter(|tree| !tree.is_empty()).for_each(|tree| _ = self.read_use(&path, tree));
                return rest;
            }
            [TokenTree::Punct(mark), rest @ ..] if mark.as_char() == '*' => (None, rest),
            [TokenTree::Ident(word), alias, rest @ ..] if word == "as" => (Some(alias.to_string()), rest),
            _ => (path.last().cloned(), rest),
        };
        if !path.is_empty() {
            self.uses.extend(bound.map(|bound| (bound, path.clone())));
            self.paths.push(path);
        }
        rest
    }
}

/// Reads names that `::` joins, and any `::` after the last.
fn read_path(mut tokens: &[TokenTree]) -> (Name, &[TokenTree]) {
    let mut path = Name::new();
    while let [TokenTree::Ident(segment), rest @ ..] = tokens {
        path.push(segment.to_string());
        match rest {
            [TokenTree::Punct(first), TokenTree::Punct(second), rest @ ..]
                if (first.as_char(), first.spacing(), second.as_char()) == (':', Spacing::Joint, ':') =>
            {
                tokens = rest;
            }
            _ => return (path, rest),
        }
    }
    (path, tokens)
}
