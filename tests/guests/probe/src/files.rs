//! Operations on files.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::time::{Duration, UNIX_EPOCH};

use serde::Deserialize;
use serde_json::{Value, json};
use wasip2::filesystem::preopens;
use wasip2::filesystem::types::ErrorCode;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Op {
    /// Gives the content, with bytes that are not UTF-8 replaced.
    Read { path: String },
    /// Creates or replaces a file.
    Write { path: String, text: String },
    /// Appends to a file, creating it if need be.
    Append { path: String, text: String },
    /// Writes into an existing file.
    WriteAt { path: String, offset: u64, text: String },
    /// Cuts or extends an existing file.
    SetLen { path: String, len: u64 },
    /// Creates an empty file that must not exist.
    CreateNew { path: String },
    /// Creates one folder.
    Mkdir { path: String },
    /// Creates a folder and its parents.
    MkdirAll { path: String },
    /// Gives the sorted names in a folder.
    List { path: String },
    /// Gives `{"kind": "file" | "dir" | "symlink" | "other", "len": n}`; `len` is 0 for a folder.
    Stat { path: String },
    /// The same, without following a last link.
    Lstat { path: String },
    /// Deletes a file.
    RemoveFile { path: String },
    /// Deletes an empty folder.
    RemoveDir { path: String },
    /// Deletes a folder and all in it.
    RemoveDirAll { path: String },
    /// Moves a file or folder.
    Rename { from: String, to: String },
    /// Copies a file.
    Copy { from: String, to: String },
    /// Makes `path` a symbolic link to `target`.
    Symlink { target: String, path: String },
    /// Makes `to` another name of `from`.
    HardLink { from: String, to: String },
    /// Gives a link's target.
    ReadLink { path: String },
    /// Sets the time of modification, in seconds since 1970.
    SetTimes { path: String, seconds: u64 },
    /// Opens a file `n` times, and holds the handles until the call ends.
    OpenMany { path: String, n: usize },
    /// Writes a file of `n` bytes.
    WriteBytes { path: String, n: u64 },
    /// Creates the empty files `0` to `n - 1` in the existing folder `path`.
    CreateFiles { path: String, n: usize },
    /// Opens an existing file and keeps it under the name `handle` for later operations.
    Open {
        path: String,
        #[serde(default)]
        handle: String,
        #[serde(default)]
        write: bool,
    },
    /// Gives the whole content of a kept file.
    HandleRead {
        #[serde(default)]
        handle: String,
    },
    /// Writes at the end of a kept file.
    HandleWrite {
        #[serde(default)]
        handle: String,
        text: String,
    },
    /// Closes a kept file.
    Close {
        #[serde(default)]
        handle: String,
    },
}

/// The files that stay open from one operation to the next.
#[derive(Default)]
pub(crate) struct Handles {
    named: BTreeMap<String, File>,
    held: Vec<File>,
}

impl Handles {
    fn at(&mut self, name: &str, position: SeekFrom) -> io::Result<&mut File> {
        let file = self.named.get_mut(name).ok_or(ErrorKind::InvalidInput)?;
        file.seek(position)?;
        Ok(file)
    }
}

impl Op {
    pub(crate) fn perform(self, handles: &mut Handles) -> io::Result<Value> {
        match self {
            Self::Read { path } => return read(&mut File::open(path)?),
            Self::List { path } => return list(&path),
            Self::Stat { path } => return fs::metadata(path).map(describe),
            Self::Lstat { path } => return fs::symlink_metadata(path).map(describe),
            Self::ReadLink { path } => return Ok(fs::read_link(path)?.to_string_lossy().into()),
            Self::HandleRead { handle } => return read(handles.at(&handle, SeekFrom::Start(0))?),
            Self::Write { path, text } => fs::write(path, text)?,
            Self::Append { path, text } => {
                File::options().append(true).create(true).open(path)?.write_all(text.as_bytes())?;
            }
            Self::WriteAt { path, offset, text } => {
                let mut file = writable(&path)?;
                file.seek(SeekFrom::Start(offset))?;
                file.write_all(text.as_bytes())?;
            }
            Self::SetLen { path, len } => writable(&path)?.set_len(len)?,
            Self::CreateNew { path } => drop(File::create_new(path)?),
            Self::Mkdir { path } => fs::create_dir(path)?,
            Self::MkdirAll { path } => fs::create_dir_all(path)?,
            Self::RemoveFile { path } => fs::remove_file(path)?,
            Self::RemoveDir { path } => fs::remove_dir(path)?,
            Self::RemoveDirAll { path } => fs::remove_dir_all(path)?,
            Self::Rename { from, to } => fs::rename(from, to)?,
            Self::Copy { from, to } => drop(fs::copy(from, to)?),
            Self::Symlink { target, path } => symlink(&target, &path)?,
            Self::HardLink { from, to } => fs::hard_link(from, to)?,
            Self::SetTimes { path, seconds } => {
                writable(&path)?.set_modified(UNIX_EPOCH + Duration::from_secs(seconds))?;
            }
            Self::OpenMany { path, n } => {
                (0..n).try_for_each(|_| File::open(&path).map(|file| handles.held.push(file)))?;
            }
            Self::WriteBytes { path, n } => {
                let mut file = io::BufWriter::with_capacity(1 << 16, File::create(path)?);
                io::copy(&mut io::repeat(b'x').take(n), &mut file)?;
                file.flush()?;
            }
            Self::CreateFiles { path, n } => {
                (0..n).try_for_each(|i| fs::write(format!("{path}/{i}"), ""))?;
            }
            Self::Open { path, handle, write } => {
                handles
                    .named
                    .insert(handle, OpenOptions::new().read(true).write(write).open(path)?);
            }
            Self::HandleWrite { handle, text } => {
                handles.at(&handle, SeekFrom::End(0))?.write_all(text.as_bytes())?;
            }
            Self::Close { handle } => drop(handles.named.remove(&handle)),
        }
        Ok(Value::Null)
    }
}

fn writable(path: &str) -> io::Result<File> {
    File::options().write(true).open(path)
}

fn read(file: &mut File) -> io::Result<Value> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn list(path: &str) -> io::Result<Value> {
    let names = fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into()));
    let mut names = names.collect::<io::Result<Vec<String>>>()?;
    names.sort_unstable();
    Ok(names.into())
}

fn describe(metadata: Metadata) -> Value {
    let (kind, len) = match metadata.file_type() {
        kind if kind.is_dir() => ("dir", 0),
        kind if kind.is_file() => ("file", metadata.len()),
        kind if kind.is_symlink() => ("symlink", metadata.len()),
        _ => ("other", metadata.len()),
    };
    json!({ "kind": kind, "len": len })
}

/// Stable `std` cannot make a link on WASI.
fn symlink(target: &str, path: &str) -> io::Result<()> {
    let (root, _) = preopens::get_directories().into_iter().next().ok_or(ErrorKind::NotFound)?;
    root.symlink_at(target, path.trim_start_matches('/')).map_err(|code| {
        io::Error::from(match code {
            ErrorCode::Access | ErrorCode::NotPermitted => ErrorKind::PermissionDenied,
            ErrorCode::Exist => ErrorKind::AlreadyExists,
            ErrorCode::NoEntry => ErrorKind::NotFound,
            ErrorCode::ReadOnly => ErrorKind::ReadOnlyFilesystem,
            ErrorCode::Unsupported => ErrorKind::Unsupported,
            _ => ErrorKind::Other,
        })
    })
}
