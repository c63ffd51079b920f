//! The KV caches of recent conversations, so that runs which take turns do not undo each other.

use crate::transformer::KvCache;

/// A cache loses up to so many tokens to a prompt that parts from it. Past that, it is copied.
const MAX_LOSS: usize = 128;

/// Least recently used first.
#[derive(Default)]
pub(crate) struct PrefixCache(Vec<KvCache>);

impl PrefixCache {
    /// A cache of the longest known start of `prompt`. The others are dropped, oldest first, until
    /// they hold at most `spare` tokens.
    pub(crate) fn take(&mut self, prompt: &[u32], spare: usize) -> Option<KvCache> {
        let shared =
            |cache: &KvCache| cache.tokens().iter().zip(prompt).take_while(|(a, b)| a == b).count();
        let (best, length) = self.0.iter().map(shared).enumerate().max_by_key(|(_, it)| *it)?;
        let mut cache = self.0.remove(best);
        let held = cache.tokens().len();
        let is_kept = held - length > MAX_LOSS && held <= spare;
        let room = spare - if is_kept { held } else { 0 };
        while self.0.iter().map(|it| it.tokens().len()).sum::<usize>() > room {
            self.0.remove(0);
        }
        self.0.extend(is_kept.then(|| cache.clone()));
        cache.truncate(length);
        Some(cache)
    }

    pub(crate) fn put(&mut self, cache: KvCache) {
        self.0.push(cache);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn conversation(mark: u32, length: usize) -> Vec<u32> {
        [vec![0; 10], vec![mark; length - 10]].concat()
    }

    /// How many tokens of `prompt` were known.
    fn ask(caches: &mut PrefixCache, prompt: &[u32], spare: usize) -> usize {
        let known = caches.take(prompt, spare).map_or(0, |cache| cache.tokens().len());
        caches.put(KvCache::of(prompt));
        known
    }

    #[test]
    fn conversations_that_take_turns_each_keep_their_cache_while_there_is_room() {
        let mut caches = PrefixCache::default();
        assert_eq!(ask(&mut caches, &conversation(1, 300), 700), 0);
        assert_eq!(ask(&mut caches, &conversation(2, 300), 700), 10);
        assert_eq!(ask(&mut caches, &conversation(1, 320), 700), 300);
        assert_eq!(ask(&mut caches, &conversation(2, 320), 700), 300);
        assert_eq!(caches.0.len(), 2);

        assert_eq!(ask(&mut caches, &conversation(3, 300), 100), 10);
        assert_eq!(ask(&mut caches, &conversation(1, 340), 100), 10);
        assert_eq!(caches.0.len(), 1);
    }
}
