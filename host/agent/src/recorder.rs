//! The writing end of one run.

use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::{Mutex, MutexGuard};
use serde_json::json;

use crate::run::{Event, Record, Run, Start};
use crate::store::{Batch, Blob, Durability, Store, StoreError};

/// Is shown each event as it happens, with the state that it leads to.
pub type Observer = Arc<dyn Fn(&Run, &Event) + Send + Sync>;

/// Folds a run's events as they happen, and writes them to the store in batches.
///
/// [`record`](Self::record) only notes an event. Whoever is about to act on the world must
/// [`save`](Self::save) first, and must not act if that fails.
pub struct Recorder {
    id: String,
    store: Arc<dyn Store>,
    observer: Observer,
    live: Mutex<Live>,
    saved: tokio::sync::Mutex<Saved>,
}

struct Live {
    run: Arc<Run>,
    records: Vec<Record>,
    blobs: Vec<Blob>,
}

/// The batch on its way to the store.
#[derive(Default)]
struct Saved {
    /// The state that it leads to. That is shared with [`Live`], unless a call has ever recorded
    /// while a write was awaited: from then on it is a second copy.
    run: Option<Arc<Run>>,
    records: Vec<Record>,
    blobs: Vec<Blob>,
}

impl Saved {
    /// Adds all that `live` has noted to the batch.
    fn take_from(&mut self, live: &mut Live) {
        match &mut self.run {
            Some(run) => live.records.iter().for_each(|record| Arc::make_mut(run).apply(record)),
            None => self.run = Some(Arc::clone(&live.run)),
        }
        self.records.append(&mut live.records);
        self.blobs.append(&mut live.blobs);
    }
}

impl Recorder {
    /// Begins a new run.
    pub fn start(store: Arc<dyn Store>, start: Start, observer: Observer) -> Self {
        let recorder = Self::new(store, Run::fold(Self::new_id(), []), observer);
        recorder.record(Event::Started(start.into()));
        recorder
    }

    /// Takes up a run that no live process has. Of two that try at once, one gets a conflict.
    pub async fn resume(
        store: Arc<dyn Store>,
        run: Run,
        observer: Observer,
    ) -> Result<Self, StoreError> {
        let recorder = Self::new(store, run, observer);
        recorder.record(Event::Resumed);
        recorder.save(Durability::Process).await?;
        Ok(recorder)
    }

    /// An id for a new run.
    pub fn new_id() -> String {
        hex::encode(rand::random::<[u8; 6]>())
    }

    /// The writing end of this run's child `id`, which has no events if it was never saved.
    pub(crate) async fn branch(&self, id: &str) -> Result<Self, StoreError> {
        let run = Run::fold(id, &self.store.records(id).await?);
        Ok(Self::new(Arc::clone(&self.store), run, Arc::clone(&self.observer)))
    }

    /// Lets whoever reads this run see the runs of its children.
    pub(crate) fn adopt(&self, children: Vec<Run>) {
        Arc::make_mut(&mut self.live().run).family.runs = children;
    }

    fn new(store: Arc<dyn Store>, run: Run, observer: Observer) -> Self {
        Self {
            id: run.id.clone(),
            store,
            observer,
            saved: Saved::default().into(),
            live: Live { run: run.into(), records: Vec::new(), blobs: Vec::new() }.into(),
        }
    }

    /// The run's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Looks at the present state.
    pub fn read<T>(&self, look: impl FnOnce(&Run) -> T) -> T {
        look(&self.live().run)
    }

    /// Notes that `event` happened.
    pub fn record(&self, event: Event) {
        let record = Record::now(event);
        let live = &mut *self.live();
        Arc::make_mut(&mut live.run).apply(&record);
        let record = live.records.push_mut(record);
        (self.observer)(&live.run, &record.event);
    }

    /// Keeps `bytes` with the next batch, and returns their name.
    pub fn attach(&self, bytes: Vec<u8>) -> String {
        let blob = Blob::new(bytes);
        let name = blob.name.clone();
        self.live().blobs.push(blob);
        name
    }

    /// The bytes that were attached and saved under `name`.
    pub async fn blob(&self, name: &str) -> Result<Vec<u8>, StoreError> {
        self.store.blob(&self.id, name).await
    }

    /// Writes everything noted so far.
    pub async fn save(&self, durability: Durability) -> Result<(), StoreError> {
        self.write(durability).await
    }

    /// Boxed, so that the many futures which save stay small and do not each compile a copy.
    fn write(&self, durability: Durability) -> BoxFuture<'_, Result<(), StoreError>> {
        Box::pin(async move {
            let saved = &mut *self.saved.lock().await;
            saved.take_from(&mut self.live());
            while let Saved { run: Some(run), records, blobs } = &*saved
                && !records.is_empty()
            {
                let after = run.events - records.len() as u64;
                match self.store.append(Batch { run, after, records, blobs, durability }).await {
                    Ok(()) => break,
                    Err(StoreError::Conflict) => self.catch_up(saved, after).await?,
                    Err(error) => return Err(error),
                }
            }
            let run = saved.run.take().filter(|run| !Arc::ptr_eq(run, &self.live().run));
            *saved = Saved { run, ..Saved::default() };
            Ok(())
        })
    }

    /// People may answer and settle from elsewhere at any time. Their events go before ours.
    async fn catch_up(&self, saved: &mut Saved, known: u64) -> Result<(), StoreError> {
        let stored = self.store.records(&self.id).await?;
        let news = usize::try_from(known).ok().and_then(|known| stored.get(known..));
        let news = news.filter(|news| !news.is_empty()).ok_or(StoreError::Conflict)?;
        // A save that was dropped halfway may have reached the store all the same.
        let is_same = |(a, b): &(&Record, &Record)| json!(a) == json!(b);
        let ours = news.iter().zip(&saved.records).take_while(is_same).count();
        let from_people =
            |it: &Record| matches!(it.event, Event::Answered(..) | Event::Settled(..));
        if !news[ours..].iter().all(from_people) {
            return Err(StoreError::Conflict);
        }
        saved.records.drain(..ours);
        let run = Run::fold(&self.id, stored.iter().chain(&saved.records));
        let live = &mut *self.live();
        live.run = Arc::clone(saved.run.insert(run.into()));
        live.records.iter().for_each(|record| Arc::make_mut(&mut live.run).apply(record));
        Ok(())
    }

    fn live(&self) -> MutexGuard<'_, Live> {
        self.live.lock()
    }
}

#[cfg(test)]
mod tests {
    use async_trait::async_trait;

    use super::*;

    /// Takes a turn of the runtime to write, and keeps the warnings of each batch's run.
    #[derive(Default)]
    struct Slow(Mutex<Vec<(u64, Vec<String>)>>);

    #[async_trait]
    impl Store for Slow {
        async fn append(&self, batch: Batch<'_>) -> Result<(), StoreError> {
            tokio::task::yield_now().await;
            self.0.lock().push((batch.after, batch.run.warnings.clone()));
            Ok(())
        }

        async fn records(&self, _: &str) -> Result<Vec<Record>, StoreError> {
            unreachable!()
        }

        async fn blob(&self, _: &str, _: &str) -> Result<Vec<u8>, StoreError> {
            unreachable!()
        }
    }

    #[tokio::test]
    async fn what_is_recorded_during_a_write_goes_with_the_next() {
        let store = Arc::new(Slow::default());
        let recorder = Recorder::start(store.clone(), Start::default(), Arc::new(|_, _| {}));
        let warn = |text: &str| recorder.record(Event::Warned(text.to_owned()));
        let save = async || recorder.save(Durability::Process).await.unwrap();

        save().await;
        assert!(recorder.saved.lock().await.run.is_none());
        warn("a");
        tokio::join!(biased; save(), async { warn("b") });
        warn("c");
        save().await;

        let batches = store.0.lock().iter().map(|(at, it)| (*at, it.concat())).collect::<Vec<_>>();
        assert_eq!(batches, [(0, String::new()), (1, "a".to_owned()), (2, "abc".to_owned())]);
    }
}
