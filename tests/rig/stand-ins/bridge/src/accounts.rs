//! Telling the host what this process holds, and how long it keeps each GPU busy.

use std::collections::BTreeMap;
use std::sync::Mutex;

use rig_model::usage::{Usage, now_in_micros};

use crate::topology;

static BY_NODE: Mutex<BTreeMap<u32, Usage>> = Mutex::new(BTreeMap::new());

pub fn update(node: u32, change: impl FnOnce(&mut Usage)) {
    let mut all = BY_NODE.lock().unwrap();
    let usage = all.entry(node).or_default();
    change(usage);
    usage.save(topology::adapter_index(node));
}

pub fn keep_busy<T>(node: u32, work: impl FnOnce() -> T) -> T {
    update(node, |usage| usage.busy_since = now_in_micros());
    let result = work();
    update(node, |usage| (usage.busy_micros, usage.busy_since) = (usage.running_micros(), 0));
    result
}
