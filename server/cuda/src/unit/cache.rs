//! Lowered results, each kept until a declaration that it looked up changes.

use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::index::Key;

/// A result that is not asked for in this many updates is dropped: it may be for an instance that was being typed.
const IDLE_UPDATES: u32 = 64;

struct Cached<V> {
    value: V,
    /// Sorted by [`order`].
    dependencies: Box<[Key]>,
    idle: u32,
}

pub struct Cache<K, V>(Mutex<FxHashMap<K, Cached<V>>>);

fn order(key: &Key) -> (usize, usize) {
    (key.0.address(), key.1.address())
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Cache<K, V> {
        Cache(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    fn lock(&self) -> MutexGuard<'_, FxHashMap<K, Cached<V>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn clear(&self) {
        self.lock().clear();
    }

    pub fn contains(&self, key: &K) -> bool {
        self.lock().contains_key(key)
    }

    pub fn get(&self, key: &K) -> Option<V> {
        let mut all = self.lock();
        let cached = all.get_mut(key)?;
        cached.idle = 0;
        Some(cached.value.clone())
    }

    /// The lock is not held while `compute` runs. If two threads race, both get the first one's result.
    pub fn get_or(&self, key: K, compute: impl FnOnce() -> (V, FxHashSet<Key>)) -> V {
        if let Some(known) = self.get(&key) {
            return known;
        }
        let (value, dependencies) = compute();
        let mut dependencies: Box<[Key]> = dependencies.into_iter().collect();
        dependencies.sort_unstable_by_key(order);
        self.lock().entry(key).or_insert(Cached { value, dependencies, idle: 0 }).value.clone()
    }

    pub fn invalidate(&mut self, changed: &FxHashSet<Key>) {
        let few: Vec<_> = changed.iter().take(9).map(order).collect();
        self.lock().retain(|_, cached| {
            cached.idle += 1;
            let is_stale = match few.len() {
                ..=8 => few.iter().any(|key| cached.dependencies.binary_search_by_key(key, order).is_ok()),
                _ => cached.dependencies.iter().any(|key| changed.contains(key)),
            };
            !is_stale && cached.idle <= IDLE_UPDATES
        });
    }
}
