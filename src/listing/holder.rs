//! A process that has a GPU open, as `gpus` lists it.

use std::collections::BTreeMap;

use rocdxg_doctor_checks::facts::Client;
use serde::Serialize;

use super::load::Load;

/// Whatever is `null` has its reason in `unavailable`, but for `script`.
#[derive(Default, Serialize)]
pub struct Holder {
    pub pid: u32,
    pub name: String,
    pub script: Option<String>,
    pub vram_bytes: Option<u64>,
    pub shared_bytes: Option<u64>,
    #[serde(flatten)]
    pub load: Load,
    pub unavailable: BTreeMap<&'static str, String>,
}

impl Holder {
    pub fn of(client: &Client) -> Self {
        let (memory, reason) = (client.memory.known(), client.memory.get().err());
        let keys = ["vram_bytes", "shared_bytes"].into_iter();
        Self {
            pid: client.pid,
            name: client.name.clone(),
            script: client.script.clone(),
            vram_bytes: memory.map(|memory| memory.vram.0),
            shared_bytes: memory.map(|memory| memory.shared.0),
            load: Load::default(),
            unavailable: keys.filter_map(|key| Some((key, reason?.into()))).collect(),
        }
    }

    /// What its user calls it.
    pub fn title(&self) -> &str {
        self.script.as_ref().unwrap_or(&self.name)
    }
}
