//! Writes that leave each file whole, old or new.

use std::io::Write;
use std::path::Path;

use tempfile::NamedTempFile;

use super::Source;
use super::encoding::{decode_saved, read_bytes};
use crate::{Error, Result};

/// Replaces each old text with its new one, in the file's own encoding. Either all files change or none.
pub fn write_sources<'a>(changes: impl IntoIterator<Item = (&'a Source, &'a str)>) -> Result<()> {
    let mut staged = Vec::new();
    for (old, new) in changes {
        let path = &*old.path;
        let before = read_bytes(path)?;
        let after = reencode(old, &before, new)?;
        staged.push((path, stage(path, &after)?, before));
    }
    // All that can run out of space is done. If a rename still fails, the earlier ones are undone.
    let mut replaced: Vec<(&Path, Vec<u8>)> = Vec::new();
    for (path, file, before) in staged {
        if let Err(failure) = file.persist(path) {
            replaced.iter().try_for_each(|(path, before)| write_file(path, before))?;
            return Err(Error::io(path, "replaced", &failure.error));
        }
        replaced.push((path, before));
    }
    Ok(())
}

/// Creates or replaces one file.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let path = &crate::paths::normalize(path);
    if path.exists() && !path.is_file() {
        // A device or a pipe, such as /dev/stdout, must stay what it is.
        return std::fs::write(path, bytes).map_err(|error| Error::io(path, "written", &error));
    }
    stage(path, bytes)?.persist(path).map(drop).map_err(|failure| Error::io(path, "replaced", &failure.error))
}

fn reencode(old: &Source, before: &[u8], new: &str) -> Result<Vec<u8>> {
    let refuse = |reason| Error::in_file(&old.path, format!("{reason}, so no file was changed"));
    let (text, saved) = decode_saved(before);
    if text != *old.text {
        return Err(refuse("changed while it was being fixed"));
    }
    if saved.encode(&text).as_deref() != Some(before) {
        return Err(refuse("holds bytes that are not valid in its encoding"));
    }
    saved.encode(new).ok_or_else(|| refuse("has an encoding that cannot hold the fixed text"))
}

/// A finished copy beside the file, with the file's permissions.
fn stage(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    let existing = std::fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|metadata| metadata.permissions().readonly()) {
        return Err(Error::in_file(path, "is read-only"));
    }
    let write = || {
        let create = |name: &Path| std::fs::File::create_new(name);
        let mut file = tempfile::Builder::new().prefix(".warplens-").make_in(path.parent().unwrap_or(path), create)?;
        if let Some(metadata) = &existing {
            keep_owner(file.as_file(), metadata);
            file.as_file().set_permissions(metadata.permissions())?;
        }
        file.as_file_mut().write_all(bytes)?;
        file.as_file().sync_all()?;
        Ok(file)
    };
    write().map_err(|error| Error::io(path, "written", &error))
}

/// Only root may give a file away, and root is who would otherwise take it, from inside a container.
#[cfg(unix)]
fn keep_owner(file: &std::fs::File, old: &std::fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    fchown(file, Some(old.uid()), Some(old.gid())).ok();
}

#[cfg(not(unix))]
fn keep_owner(_: &std::fs::File, _: &std::fs::Metadata) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_stale_file_keeps_all_from_changing() {
        let folder = tempfile::tempdir().unwrap();
        let [first, second] = ["a.cu", "b.cu"].map(|name| Source::new(folder.path().join(name), "old"));
        std::fs::write(&first.path, "old").unwrap();
        std::fs::write(&second.path, "edited meanwhile").unwrap();
        let error = write_sources([(&*first, "new"), (&*second, "new")]).unwrap_err();
        assert!(error.message.contains("changed while"), "{error}");
        assert_eq!(std::fs::read_to_string(&first.path).unwrap(), "old");
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
    }

    #[cfg(unix)]
    #[test]
    fn permissions_and_encoding_are_kept() {
        use std::os::unix::fs::PermissionsExt;
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.cu");
        std::fs::write(&path, b"old // caf\xe9").unwrap();
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o754)).unwrap();
        let old = Source::new(path.as_path(), crate::text::read(&path).unwrap());
        write_sources([(&*old, old.text.replace("old", "new").as_str())]).unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), b"new // caf\xe9");
        assert_eq!(std::fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o754);
    }
}
