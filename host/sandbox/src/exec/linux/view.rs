//! The workspace as one program finds it, and what becomes of its writes.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::SystemTime;

use paddock_policy::{GuestPath, Marks};
use rustix::process::{getegid, geteuid};
use sha2::{Digest, Sha256};

use super::cache::{Cache, Record, Stamp};
use super::common::stage;
use super::folders::{self, Time};
use super::ignored::IgnoreRules;
use super::job::Mount;
use super::plan;
use super::upper::{self, Scan};
use crate::Limits;
use crate::exec::programs::{Command, Programs, Stop};
use crate::files::Files;
use crate::files::export::{Area, Export, Masks};
use crate::files::import::{Import, Left};

/// Entries of an upper layer that count against no quota: ignored paths, and folders on the way.
const SPARE_ENTRIES: usize = 20_000;
/// The most files and bytes that are copied only to give them a later time. Past that, the cache
/// is emptied instead.
const MAX_COPIED: (usize, u64) = (1_000, 64 << 20);
/// A `/tmp` with more entries or bytes is not copied back to the guest.
const MAX_SCRATCH: (usize, u64) = (1_000, 8 << 20);

pub(super) struct View {
    cache: Cache,
    record: Record,
    areas: Vec<Area>,
    masks: Masks,
    /// When the layout began, by the filesystem's clock.
    started: Time,
}

impl View {
    /// Lays out the files, and writes the job for the helper.
    pub(super) fn prepare(
        files: &mut Files,
        cache: Cache,
        programs: &Programs,
        command: &Command,
        certificate: Option<&str>,
        export: &mut Export,
    ) -> Result<Self, Stop> {
        let areas = files.areas();
        let root = areas.first().ok_or(Stop::Refused("this call has no files".to_owned()))?;
        let readable = plan::Readable::new(programs, &root.host).map_err(Stop::Refused)?;
        let program = command.argv.first().map(|name| readable.find(name));
        let program = program.transpose().map_err(Stop::Refused)?;
        let hosts = areas.iter().map(|area| &area.host).chain(readable.further_folders());
        if let Some(host) = hosts.into_iter().find(|host| cache.folder().starts_with(host)) {
            return Err(Stop::Refused(format!(
                "Paddock's cache lies in {}, which programs would see; name a narrower folder, or \
                 set XDG_CACHE_HOME to another",
                host.display()
            )));
        }
        let user = (geteuid().as_raw(), getegid().as_raw());
        if fs::metadata(&root.host).is_ok_and(|meta| (meta.uid(), meta.gid()) != user) {
            let problem = "the workspace belongs to another user or group, whose files a confined \
                           program cannot write; run Paddock as that user and group";
            return Err(Stop::Refused(problem.to_owned()));
        }
        if files.folds_names() {
            let problem = "files cannot be hidden from a program on a filesystem that ignores \
                           case; move the workspace to another";
            return Err(Stop::Refused(problem.to_owned()));
        }
        let (record, masks, started) = Default::default();
        let mut view = Self { cache, record, areas, masks, started };
        let prepare = || {
            view.lay_out(files, programs, export)?;
            let cached = view.record.bytes.take().unwrap_or_default();
            let disk = (u64::from(command.limits.exec_disk_mb) << 20).saturating_sub(cached);
            view.note_start(files, certificate.is_some(), command.has_secrets)?;
            let plan = plan::Plan { readable: &readable, run: &view.cache.run(), certificate };
            let job = plan.job(files, view.overlays(programs.has_files), command, program, disk)?;
            fs::write(view.cache.job_file(), serde_json::to_vec(&job)?)
        };
        prepare().map_err(|error| {
            Stop::Refused(format!(
                "the program's files could not be laid out in Paddock's cache: {error}"
            ))
        })?;
        Ok(view)
    }

    pub(super) fn cache(&self) -> &Cache {
        &self.cache
    }

    /// For a program that keeps nothing in its cache.
    pub(super) fn into_parts(self) -> (Cache, Vec<Area>, Time) {
        (self.cache, self.areas, self.started)
    }

    fn part(&self, name: &str, area: usize) -> PathBuf {
        self.cache.run().join(format!("{name}-{area}"))
    }

    /// The area that holds `path`, and the rest of the path.
    fn locate<'a>(&self, path: &'a GuestPath) -> (usize, &'a str) {
        let mut areas = self.areas.iter().enumerate().rev();
        areas.find_map(|(index, area)| Some((index, path.below(&area.at)?))).unwrap_or_default()
    }

    fn overlays(&self, has_files: bool) -> Vec<(PathBuf, Mount)> {
        let overlay = |(index, area): (usize, &Area)| {
            let lowest = if has_files { area.host.clone() } else { self.part("empty", index) };
            let lower = [self.part("layer", index), lowest];
            let upper = Some([self.cache.upper(index), self.part("work", index)]);
            (self.areas[0].host.join(area.at.as_str()), Mount::Overlay { lower, upper })
        };
        self.areas.iter().enumerate().map(overlay).collect()
    }

    fn lay_out(
        &mut self,
        files: &mut Files,
        programs: &Programs,
        export: &mut Export,
    ) -> io::Result<()> {
        let run = self.cache.run();
        self.cache.tidy()?;
        self.started = folders::create(&run.join("tmp"))?;
        files.export_scratch(&run.join("tmp"))?;
        for (index, area) in self.areas.iter().enumerate() {
            ["layer", "work", "empty"]
                .iter()
                .try_for_each(|it| fs::create_dir(self.part(it, index)))?;
            if programs.has_files {
                files.export(area, &self.part("layer", index), export)?;
            }
        }
        let key = serde_json::to_vec(&(&programs.cache_key, &export.masks.by_rule))?;
        self.record = self.cache.load(hex::encode(Sha256::digest(key)))?;
        self.masks = export.masks.clone();

        // A run may have been cut short, and what git ignores may have changed.
        if self.scan(files, SPARE_ENTRIES).and_then(|scan| self.sweep(files, &scan)).is_err()
            || self.record.kept.is_empty()
            // Neither the start nor the files were judged with any further mark.
            || files.marks().absorb(&self.record.marks)
            || self.is_costly(files, &export.changed)
            || self.measure().is_err()
        {
            self.empty_cache()?;
        }
        for path in export.changed.iter().chain(&export.deleted) {
            let (area, rest) = self.locate(path);
            if !rest.is_empty()
                && upper::uncover(&self.cache, &self.cache.upper(area), rest).is_err()
            {
                self.empty_cache()?;
            }
        }
        self.write_files(files, &export.changed)
    }

    /// Whether too much would have to be copied to keep the cache from going stale.
    fn is_costly(&self, files: &mut Files, changed: &BTreeSet<GuestPath>) -> bool {
        let unchanged = self.record.stamps.keys().filter(|path| !changed.contains(path));
        let copied = unchanged
            .filter_map(|path| files.exported(path))
            .filter(|it| it.modified <= self.record.used);
        let (count, bytes) =
            copied.fold((0, 0), |(count, bytes), it| (count + 1, it.size.saturating_add(bytes)));
        count > MAX_COPIED.0 || bytes > MAX_COPIED.1
    }

    fn measure(&mut self) -> io::Result<u64> {
        let bytes = self.record.bytes.map_or_else(|| folders::size(&self.cache.uppers()), Ok)?;
        Ok(*self.record.bytes.insert(bytes))
    }

    fn empty_cache(&mut self) -> io::Result<()> {
        self.record = self.cache.empty(std::mem::take(&mut self.record.key))?;
        (0..self.areas.len()).try_for_each(|area| fs::create_dir_all(self.cache.upper(area)))
    }

    /// Writes the `changed` files into the layers.
    ///
    /// Build tools go by times. So a file keeps its time for as long as it keeps its content, and
    /// one whose change was thrown away gets a new time, although the disk's is old.
    fn write_files(&mut self, files: &mut Files, changed: &BTreeSet<GuestPath>) -> io::Result<()> {
        let mut known = std::mem::take(&mut self.record.stamps);
        let paths: BTreeSet<_> = known.keys().chain(changed).cloned().collect();
        for path in paths.into_iter().filter(|path| !self.masks.covers(path)) {
            let Some(file) = files.exported(&path) else { continue };
            if !changed.contains(&path) && file.modified > self.record.used {
                continue;
            }
            let stamp = known.remove(&path).filter(|stamp| stamp.version == file.version);
            let stamp = stamp.unwrap_or_else(|| Stamp {
                version: file.version.clone(),
                modified: SystemTime::now(),
            });
            let (area, rest) = self.locate(&path);
            file.write_to(&self.part("layer", area).join(rest), stamp.modified)?;
            self.record.stamps.insert(path, stamp);
        }
        Ok(())
    }

    /// Saves the record as it has to stand if the run is cut short, with the marks that replies
    /// could bring.
    fn note_start(&mut self, files: &Files, has_proxy: bool, has_secrets: bool) -> io::Result<()> {
        let mut marks = files.marks();
        marks.absorb(&Marks {
            private: (has_proxy && has_secrets)
                .then(|| "run a program that could use a secret".to_owned()),
            untrusted: has_proxy.then(|| "run a program that could reach the network".to_owned()),
        });
        (self.record.marks, self.record.used) = (marks, Some(SystemTime::now()));
        self.cache.save(&self.record)
    }

    fn scan(&self, files: &mut Files, most: usize) -> io::Result<Scan> {
        let (mut scan, mut rules) = (Scan::default(), IgnoreRules::default());
        for (index, area) in self.areas.iter().enumerate() {
            scan.add(&self.cache.upper(index), &area.at, most, |path, host, is_folder| {
                rules.ignore(files, path, host, is_folder)
            })?;
        }
        Ok(scan)
    }

    fn sweep(&mut self, files: &mut Files, scan: &Scan) -> io::Result<()> {
        if scan.is_partial {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        scan.sweep(&self.cache, |folder| files.exported(folder).is_some())?;
        for (path, _) in scan.changes.iter().filter(|(_, left)| matches!(left, Left::File { .. })) {
            let unknown = Stamp { version: String::new(), modified: SystemTime::UNIX_EPOCH };
            self.record.stamps.insert(path.clone(), unknown);
        }
        self.record.kept.clear();
        for (path, host) in &scan.kept {
            let Ok(cached) = fs::symlink_metadata(host).and_then(|it| it.modified()) else {
                continue;
            };
            if files.exported(path).is_some_and(|file| file.modified > Some(cached)) {
                self.cache.remove(host)?;
            } else {
                self.record.kept.insert(path.clone());
            }
        }
        Ok(())
    }

    /// Stages the writes of a program that `has_exited` by itself, and puts the cache in order.
    pub(super) fn collect(
        mut self,
        files: &mut Files,
        has_exited: bool,
        limits: &Limits,
    ) -> Result<Vec<String>, Stop> {
        let scan = self.scan(files, limits.files as usize + SPARE_ENTRIES);
        let staged = match &scan {
            _ if !has_exited => Ok(Vec::new()),
            Ok(scan) => self.stage(files, scan, limits),
            Err(error) => {
                Err(Stop::Failed(format!("the program's changes cannot be read: {error}")))
            }
        };
        let known = std::mem::take(&mut self.record.kept);
        let swept = scan.and_then(|scan| self.sweep(files, &scan));
        let size = swept.and_then(|()| self.measure());
        let mut tidy = || {
            if !size.as_ref().is_ok_and(|size| *size < u64::from(limits.exec_disk_mb) << 20) {
                self.empty_cache()?;
            }
            (self.record.marks, self.record.used) = (files.marks(), Some(SystemTime::now()));
            self.cache.save(&self.record)?;
            self.cache.remove(&self.cache.run())
        };
        tidy()
            .map_err(|error| Stop::Failed(format!("cannot tidy the program's cache: {error}")))?;

        let mut notes = staged?;
        let new: Vec<_> = self.record.kept.difference(&known).map(GuestPath::as_str).collect();
        if !new.is_empty() {
            let named = new[..new.len().min(3)].join(", ");
            notes
                .push(format!("what git ignores stays in a cache that only programs see: {named}"));
        }
        Ok(notes)
    }

    fn stage(&self, files: &mut Files, scan: &Scan, limits: &Limits) -> Result<Vec<String>, Stop> {
        let mut notes = stage(Import::new(files, &self.masks, self.started), scan, limits)?;
        let (mut tmp, (entries, bytes)) = (Scan::default(), MAX_SCRATCH);
        let size = |(_, left): &(GuestPath, Left)| {
            if let Left::File { size, .. } = left { *size } else { 0 }
        };
        let is_kept = tmp
            .add(&self.cache.run().join("tmp"), &GuestPath::root(), entries, |_, _, _| false)
            .is_ok()
            && !tmp.is_partial
            && tmp.changes.iter().map(size).fold(0, u64::saturating_add) <= bytes
            && files.import_scratch(&tmp.changes);
        if !is_kept {
            notes.push(format!("/tmp was not kept: it holds over {entries} files or {} MiB, or the call has written too much", bytes >> 20));
        }
        Ok(notes)
    }
}
