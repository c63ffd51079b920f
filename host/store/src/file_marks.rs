//! The files that make their readers untrusted.

use paddock_agent::StoreError;
use paddock_policy::{Change, ChangeKind, GuestPath};

use crate::database::Database;
use crate::error::Result;
use crate::sql::Tx;
use crate::value::Row;

/// For more paths than this, reading every mark is quicker than asking for each.
const MAX_LOOKUPS: usize = 32;

/// A file that an untrusted run has written, in a diff that nobody approved.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileMark {
    /// The file, or a new folder.
    pub path: String,
    /// The folder above it, if the run also chose its name.
    pub folder: Option<String>,
    /// The run.
    pub run_id: String,
    /// Why the run was untrusted, completing "a run that had …".
    pub cause: String,
}

/// An untrusted run whose diff nobody has approved.
#[derive(Clone, Debug)]
pub struct Writer {
    /// The root of its tree.
    pub run_id: String,
    /// Why it is untrusted.
    pub cause: String,
}

impl Database {
    /// Call it before `changes` land. Each is marked if it has a `writer`, and a moved file takes
    /// its marks along in any case, since its content was not shown.
    pub async fn mark_files(
        &self,
        changes: Vec<Change>,
        writer: Option<Writer>,
    ) -> Result<(), StoreError> {
        if writer.is_none() && !changes.iter().any(|it| matches!(it.kind, ChangeKind::Moved { .. }))
        {
            return Ok(());
        }
        self.write(move |tx| {
            for Change { path, kind, .. } in &changes {
                let folder = path.parent().unwrap_or_default();
                let (path, folder) = (path.as_str(), folder.as_str());
                if let ChangeKind::Moved { from } = kind {
                    let sql = "INSERT INTO file_marks SELECT ?1, run, NULL, cause FROM file_marks
                               WHERE path = ?2 ON CONFLICT DO NOTHING";
                    tx.execute(sql, &[&path, &from.as_str()])?;
                }
                if let Some(Writer { run_id, cause }) =
                    writer.as_ref().filter(|_| *kind != ChangeKind::Deleted)
                {
                    let sql =
                        "INSERT INTO file_marks VALUES (?1, ?2, ?3, ?4) ON CONFLICT (path, run)
                               DO UPDATE SET folder = coalesce(file_marks.folder, ?3)";
                    let folder = (*kind != ChangeKind::Changed).then_some(folder);
                    tx.execute(sql, &[&path, run_id, &folder, cause])?;
                }
            }
            Ok(())
        })
        .await
    }

    /// Those of `files`, and of new names in `folders`. It may give others too.
    pub async fn file_marks(
        &self,
        files: &[&GuestPath],
        folders: &[&GuestPath],
    ) -> Result<Vec<FileMark>, StoreError> {
        if files.len() + folders.len() > MAX_LOOKUPS {
            return self.all_file_marks().await;
        }
        let by = |column: &'static str| move |path: &&GuestPath| (column, path.as_str().to_owned());
        let keys: Vec<_> =
            files.iter().map(by("path")).chain(folders.iter().map(by("folder"))).collect();
        self.read(move |tx: &dyn Tx| {
            let mut marks = Vec::new();
            for (column, key) in &keys {
                let sql =
                    format!("SELECT path, folder, run, cause FROM file_marks WHERE {column} = ?1");
                marks.extend(tx.select(&sql, &[key], read)?);
            }
            Ok(marks)
        })
        .await
    }

    /// Every mark, by path.
    pub async fn all_file_marks(&self) -> Result<Vec<FileMark>, StoreError> {
        self.select("SELECT path, folder, run, cause FROM file_marks ORDER BY path, run", &[], read)
            .await
    }

    /// Takes off the marks that `run` has left, and gives their paths.
    pub async fn unmark_files(&self, run: &str) -> Result<Vec<String>, StoreError> {
        self.select("DELETE FROM file_marks WHERE run = ?1 RETURNING path", &[&run], Row::take)
            .await
    }
}

fn read(row: &mut Row) -> Result<FileMark> {
    Ok(FileMark { path: row.take()?, folder: row.take()?, run_id: row.take()?, cause: row.take()? })
}
