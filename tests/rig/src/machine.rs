//! A machine's file.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use rig_model::{Adapter, Bridge, Dxg, Model, Torch};
use serde::Deserialize;
use toml::{Table, Value};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Machine {
    pub about: String,
    pub platform: Platform,
    pub kernel: String,
    pub ram_kib: u64,
    pub user: String,
    /// Whether real systemd is process 1. The user then has sudo too.
    pub boots: bool,
    /// Whether real Docker, Compose and Podman are there, on a machine that boots.
    pub has_engines: bool,
    /// Whether real conda and uv are in /opt/conda.
    pub has_conda: bool,
    /// Whether the command starts as root.
    pub starts_as_root: bool,
    /// Keyed, so that a machine can change one field of an adapter that it inherits. Windows lists
    /// them in the order of their keys.
    pub adapter: BTreeMap<String, Adapter>,
    pub windows: Windows,
    pub dxg: Dxg,
    pub bridge: Bridge,
    pub torch: Option<Torch>,
    /// Which of Debian's real packages are installed under /usr: rocr, hip, comgr, d3d12, llama, smi.
    pub layers: Vec<String>,
    /// dpkg's packages: each one's version and, after a space, a file that it owns.
    pub packages: BTreeMap<String, String>,
    pub kernel_log: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Paths and their text. One that starts with `#!` is executable, and a path that ends in a
    /// slash is a folder. `~` is the home folder, and `SITE` the Python environment's packages.
    pub files: BTreeMap<String, String>,
    pub links: BTreeMap<String, String>,
    pub copies: BTreeMap<String, Copy>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Platform {
    #[default]
    Wsl,
    Container,
    Native,
    Plain,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Windows {
    pub build: u32,
    pub base_build: u32,
    pub release: String,
    pub interop: Interop,
    /// How long each of its programs takes to start.
    pub start_seconds: f64,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Interop {
    #[default]
    Works,
    Off,
    Hangs,
    /// reg.exe is refused, and cmd.exe answers in Chinese.
    ChineseCmd,
    /// Only wsl.exe answers, in German and UTF-16.
    GermanWsl,
}

/// A real library or a stand-in, copied to a path of the machine.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Copy {
    pub of: String,
    /// Strings to overwrite in it, each with one that is no longer.
    #[serde(default)]
    pub patch: BTreeMap<String, String>,
    /// Keeps only so many bytes.
    pub truncate: Option<usize>,
}

impl Machine {
    pub fn load(name: &str) -> Result<Self> {
        let mut table = read(name)?;
        table.remove("like");
        table.try_into().with_context(|| format!("in machine {name}"))
    }

    /// The name of the machine that `name` is `like`.
    pub fn parent(name: &str) -> Result<Option<String>> {
        Ok(parent_in(&own_table(name)?).map(String::from))
    }

    pub fn names() -> Vec<String> {
        let files =
            std::fs::read_dir(crate::home().join("machines")).into_iter().flatten().flatten();
        let mut names: Vec<_> =
            files.filter_map(|file| Some(file.path().file_stem()?.to_str()?.to_owned())).collect();
        names.sort();
        names
    }

    pub fn model(&self) -> Model {
        Model {
            adapters: self.adapter.values().cloned().collect(),
            dxg: self.dxg.clone(),
            bridge: self.bridge.clone(),
            torch: self.torch.clone(),
            ram_kib: self.ram_kib,
            is_native: self.platform == Platform::Native,
        }
    }

    /// Debian's packages, those that take precedence first.
    pub fn all_layers(&self) -> impl Iterator<Item = &str> {
        let own = self.layers.iter().map(String::as_str);
        let engines = self.has_engines.then_some("engines");
        own.chain(engines).chain(self.boots.then_some("systemd")).chain(["base"])
    }

    pub fn home(&self) -> String {
        format!("/home/{}", self.user)
    }
}

fn parent_in(table: &Table) -> Option<&str> {
    table.get("like").and_then(Value::as_str)
}

fn own_table(name: &str) -> Result<Table> {
    let path = if name.contains('/') {
        name.into()
    } else {
        crate::home().join(format!("machines/{name}.toml"))
    };
    let text =
        std::fs::read_to_string(&path).with_context(|| format!("there is no machine {name}"))?;
    text.parse().with_context(|| format!("in machine {name}"))
}

/// The file's table, over that of the machine that it is `like`.
fn read(name: &str) -> Result<Table> {
    let own = own_table(name)?;
    let mut table = parent_in(&own).map_or(Ok(Table::new()), read)?;
    overlay(&mut table, own);
    Ok(table)
}

/// Tables merge, other values replace, and `"none"` takes an inherited key away.
fn overlay(base: &mut Table, changes: Table) {
    for (key, value) in changes {
        match (base.get_mut(&key), value) {
            (_, Value::String(text)) if text == "none" => drop(base.remove(&key)),
            (Some(Value::Table(base)), Value::Table(changes)) => overlay(base, changes),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}
