//! The facts that the doctor gathered on each machine, so that they can be judged without the rig.
//!
//! A recording is a JSON Patch (RFC 6902) on the recording of the machine that it is `like`.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result};
use json_patch::Patch;
use serde_json::{Value, json};

use crate::Machine;

fn file(machine: &str) -> PathBuf {
    crate::home().join(format!("recordings/{machine}.json"))
}

/// The `facts` of the report on `machine`.
pub fn load(machine: &str) -> Result<Value> {
    let mut facts = Machine::parent(machine)?.map_or(Ok(json!({})), |parent| load(&parent))?;
    let patch = fs::read(file(machine))
        .with_context(|| format!("{machine} has no recording: INSTA_UPDATE=always tests/run"))?;
    json_patch::patch(&mut facts, &serde_json::from_slice::<Patch>(&patch)?)?;
    Ok(facts)
}

/// Replaces one recording, and leaves those that are patches on it meaning what they did.
pub fn save(machine: &str, facts: &Value) -> Result<()> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let recorded = Machine::names().into_iter().filter_map(|name| Some((load(&name).ok()?, name)));
    let mut all: BTreeMap<_, _> = recorded.map(|(facts, name)| (name, facts)).collect();
    all.insert(machine.into(), facts.clone());
    let nothing = json!({});
    for (name, facts) in &all {
        let parent = Machine::parent(name)?.and_then(|parent| all.get(&parent));
        let patch = json_patch::diff(parent.unwrap_or(&nothing), facts);
        let lines: Vec<_> = patch.iter().map(|operation| format!("\n{operation}")).collect();
        fs::write(file(name), format!("[{}\n]\n", lines.join(",")))?;
    }
    Ok(())
}
