//! Tells `make` and `ninja` what an output was made from.

use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use vct_ir::diag::{Code, Diagnostic};

use super::build::{Build, Input, Product, Report};
use super::c_library::LibraryPaths;
use super::output::{Destination, StagedFile, cannot_write, open_stream};

/// What the system compiler is told to call an object in its own depfile.
pub(super) const OBJECT_TARGET: &str = "object";

#[derive(Clone, Debug)]
pub(super) struct Dependencies {
    files: Vec<PathBuf>,
    /// As the system compiler has spelt them.
    headers: Vec<u8>,
}

impl Dependencies {
    pub(super) fn of(build: &Build) -> Self {
        Dependencies { files: files_of(&build.inputs).collect(), headers: Vec::new() }
    }

    /// An object that is not made from the user's C has no list.
    pub(super) fn add_headers_of(&mut self, object: &Path) {
        let listed = fs::read(object.with_extension("d")).unwrap_or_default();
        self.headers.extend(listed.get(OBJECT_TARGET.len() + 1..).unwrap_or_default().trim_ascii_end());
    }
}

fn files_of<'a>(inputs: &'a [Input]) -> impl Iterator<Item = PathBuf> + 'a {
    inputs.iter().filter_map(|input| if let Input::File(path) = input { Some(path.clone()) } else { None })
}

/// Spells a path as both tools read it. `make` has no escape for some characters that mean something to it.
fn spell(path: &Path, also_refused: &[u8], out: &mut Vec<u8>) -> Result<(), Diagnostic> {
    let bytes = path.as_os_str().as_bytes();
    if let Some(&byte) =
        bytes.iter().find(|byte| byte.is_ascii_control() || b";=|\\".contains(byte) || also_refused.contains(byte))
    {
        let message = format!("a depfile cannot name {path:?}, because of its `{}`", byte.escape_ascii());
        return Err(Diagnostic::error(Code::Unsupported, message).with_remedy("rename the file"));
    }
    for &byte in bytes {
        match byte {
            b' ' | b'#' | b':' => out.extend([b'\\', byte]),
            b'$' => out.extend(b"$$"),
            _ => out.push(byte),
        }
    }
    Ok(())
}

impl Build<'_> {
    /// Writes the depfile of the output that gave `report`, beside it unless there is a `chosen` path. It also lists `extra`.
    #[doc(hidden)]
    pub fn write_depfile(
        &self,
        (product, output): (Product, &Path),
        report: &Report,
        extra: &[PathBuf],
        chosen: Option<&Path>,
    ) -> Result<(), Diagnostic> {
        let Dependencies { files, headers } = report.dependencies.as_ref().expect("dependencies are tracked");
        let library = product.is_c_library().then(|| LibraryPaths::new(product, output)).transpose()?;
        let (target, beside) = library.as_ref().map_or((output, output), |paths| (&paths.library, &paths.header));
        let path = chosen.map_or_else(|| beside.with_extension("d"), Path::to_owned);
        let prerequisites: Vec<_> = files.iter().chain(extra).cloned().chain(files_of(&self.libraries)).collect();
        let is_path =
            |other: &Path| path.canonicalize().is_ok_and(|own| other.canonicalize().is_ok_and(|other| other == own));
        if let Some(other) =
            prerequisites.iter().map(PathBuf::as_path).chain([target, beside]).find(|other| is_path(other))
        {
            let message = format!("the depfile would overwrite `{}`", other.display());
            return Err(Diagnostic::error(Code::Usage, message).with_remedy("name another with `-MF`"));
        }
        let mut text = Vec::new();
        spell(target, b"%", &mut text)?;
        text.push(b':');
        for file in &prerequisites {
            text.extend(b" \\\n ");
            spell(file, b"", &mut text)?;
        }
        text.extend(headers.iter().chain(b"\n"));
        let written = Destination::of_path(&path).and_then(|destination| match destination {
            Destination::Stream => open_stream(&path)?.write_all(&text),
            Destination::File(destination) => {
                let (staged, mut file) = StagedFile::open(destination, &self.launcher.stop)?;
                file.write_all(&text).and_then(|()| staged.commit_if_changed())
            }
        });
        written.map_err(|error| cannot_write(&format!("`{}`", path.display()), &error))
    }
}
