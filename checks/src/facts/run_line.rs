//! A container's options, in the form that `docker run` takes them. An engine's record of a
//! container and a Compose service are put into this form too.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FilePath, is_default};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Engine {
    #[default]
    Docker,
    Podman,
}

/// The words before `run`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EngineClient {
    pub engine: Engine,
    #[serde(default, skip_serializing_if = "is_default")]
    pub with_sudo: bool,
    /// Such as `--context`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Flag>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunLine {
    pub client: EngineClient,
    pub flags: Vec<Flag>,
    pub image: Word,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<Word>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Flag {
    /// As it was written, such as `-v` or `--rm=true`.
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Word>,
}

/// One word of a command, without its quotes: `text`, followed by `private`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Word {
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub private: Option<Private>,
    /// Whether a shell has yet to expand the `~` or the variables in it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expands: bool,
}

/// Text that may hold anything. Redaction hides all of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Private(pub String);

#[derive(Clone, Debug, PartialEq)]
pub struct Mount {
    pub kind: MountKind,
    pub source: String,
    pub target: FilePath,
    pub is_read_only: bool,
    /// The directory of a volume that is mounted, if not all of it is.
    pub part: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MountKind {
    /// With `makes_its_source`, Docker makes a directory where the source is missing.
    Bind {
        makes_its_source: bool,
    },
    /// One with no name is new and empty, as a tmpfs is.
    Volume,
    Other,
}

impl Engine {
    pub fn program(self) -> &'static str {
        match self {
            Self::Docker => "docker",
            Self::Podman => "podman",
        }
    }
}

impl Word {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn whole(&self) -> String {
        self.text.clone() + self.private.as_ref().map_or("", |private| &private.0)
    }
}

/// The value of `--mount` for a read-only file, which Docker reads as a line of CSV. `-v` would make
/// a directory in place of a file that is missing, and that then blocks the file's install.
pub fn bind(paths: [&str; 2]) -> String {
    bind_as(paths, true)
}

pub fn bind_as([source, target]: [&str; 2], is_read_only: bool) -> String {
    long_form(&[("type", "bind"), ("src", source), ("dst", target)], is_read_only)
}

/// The same for one directory of a volume.
pub fn part_of_volume([name, part, target]: [&str; 3], is_read_only: bool) -> String {
    long_form(
        &[("type", "volume"), ("src", name), ("volume-subpath", part), ("dst", target)],
        is_read_only,
    )
}

fn long_form(fields: &[(&str, &str)], is_read_only: bool) -> String {
    let field = |(key, value): &(&str, &str)| match value.contains([',', '"', '\n']) {
        true => format!("\"{key}={}\"", value.replace('"', "\"\"")),
        false => format!("{key}={value}"),
    };
    Vec::from_iter(fields.iter().map(field).chain(is_read_only.then(|| "ro".into()))).join(",")
}

impl Flag {
    pub fn switch(name: &str) -> Self {
        Self { name: name.into(), value: None }
    }

    pub fn new(name: &str, value: impl Into<String>) -> Self {
        Self { name: name.into(), value: Some(Word::plain(value)) }
    }

    /// Its long name, without the dashes.
    pub fn long(&self) -> &str {
        match &*self.name {
            "-e" => "env",
            "-p" => "publish",
            "-u" => "user",
            "-v" => "volume",
            "-w" => "workdir",
            "--net" => "network",
            name => name.trim_start_matches('-').trim_end_matches("=true"),
        }
    }

    /// Its value, if it is the flag with this long name.
    pub fn value_of(&self, name: &str) -> Option<String> {
        self.value.as_ref().filter(|_| self.long() == name).map(Word::whole)
    }

    pub fn words(&self) -> impl Iterator<Item = String> + use<> {
        [self.name.clone()].into_iter().chain(self.value.as_ref().map(Word::whole))
    }

    /// The path outside the container, or the name, of the device that it passes in.
    pub fn device(&self) -> Option<FilePath> {
        Some(self.value_of("device")?.split(':').next()?.trim_end_matches('/').into())
    }

    /// The name of the variable that it sets.
    pub fn variable(&self) -> Option<String> {
        Some(self.value_of("env")?.split('=').next()?.into())
    }

    pub fn asks_for_nvidia(&self) -> bool {
        self.long() == "gpus"
            || self.value_of("runtime").is_some_and(|name| name.contains("nvidia"))
            || self.device().is_some_and(|name| name.0.contains("nvidia"))
    }

    pub fn mount(&self) -> Option<Mount> {
        match self.value_of("volume") {
            Some(short) => Some(short_mount(&short)),
            None => long_mount(&self.value_of("mount")?),
        }
    }
}

fn short_mount(text: &str) -> Mount {
    let (source, rest) = text.split_once(':').unwrap_or(("", text));
    let (target, options) = rest.split_once(':').unwrap_or((rest, ""));
    let kind = match source.starts_with(['/', '.', '~', '$']) {
        true => MountKind::Bind { makes_its_source: true },
        false => MountKind::Volume,
    };
    let is_read_only = options.split(',').any(|option| option == "ro");
    Mount { kind, source: source.into(), target: target.into(), is_read_only, part: None }
}

fn long_mount(text: &str) -> Option<Mount> {
    let mut is_quoted = false;
    let fields = Vec::from_iter(text.split(|c| {
        is_quoted ^= c == '"';
        c == ',' && !is_quoted
    }));
    let value = |keys: &[&str]| {
        fields.iter().find_map(|field| {
            let bare = field.strip_prefix('"').and_then(|unquoted| unquoted.strip_suffix('"'));
            let field = bare.map_or(field.to_string(), |unquoted| unquoted.replace("\"\"", "\""));
            let (key, value) = field.split_once('=').unwrap_or((&field, "true"));
            keys.contains(&key).then(|| value.to_owned())
        })
    };
    Some(Mount {
        kind: match value(&["type"]).as_deref() {
            Some("bind") => MountKind::Bind { makes_its_source: false },
            Some("volume") | None => MountKind::Volume,
            Some(_) => MountKind::Other,
        },
        part: value(&["volume-subpath"]),
        source: value(&["src", "source"]).unwrap_or_default(),
        target: value(&["dst", "destination", "target"])?.into(),
        is_read_only: value(&["ro", "readonly"])
            .is_some_and(|value| value == "true" || value == "1"),
    })
}

impl Mount {
    /// Whether it is that of the file whose name starts like this.
    pub fn is_of(&self, file: &str) -> bool {
        self.target.file_name().starts_with(file)
    }
}

impl RunLine {
    pub fn has(&self, switch: &str) -> bool {
        self.flags.iter().any(|flag| flag.long() == switch)
    }

    pub fn is_detached(&self) -> bool {
        let is_short = |flag: &Flag| !flag.name.starts_with("--") && flag.value.is_none();
        self.has("detach")
            || self.flags.iter().any(|flag| is_short(flag) && flag.name.contains('d'))
    }

    /// The one that counts, where the flag is repeated.
    pub fn value_of(&self, name: &str) -> Option<String> {
        self.flags.iter().rev().find_map(|flag| flag.value_of(name))
    }

    pub fn devices(&self) -> impl Iterator<Item = FilePath> {
        self.flags.iter().filter_map(Flag::device)
    }

    pub fn mounts(&self) -> impl Iterator<Item = Mount> {
        self.flags.iter().filter_map(Flag::mount)
    }

    /// The devices through which native Linux reaches an AMD GPU.
    pub fn native_devices(&self) -> impl Iterator<Item = FilePath> {
        self.devices().filter(|device| device.0 == "/dev/kfd" || device.0.starts_with("/dev/dri"))
    }

    pub fn has_device(&self, path: &str) -> bool {
        self.devices().any(|device| device.0 == path)
    }

    pub fn asks_for_nvidia(&self) -> bool {
        self.flags.iter().any(Flag::asks_for_nvidia)
    }

    /// Whether anything in it suggests that the container is meant to use a GPU.
    pub fn is_for_a_gpu(&self) -> bool {
        let image = self.image.text.to_lowercase();
        let is_for_one = |flag: &Flag| {
            flag.variable().is_some_and(|name| name.starts_with("HSA_"))
                || flag.mount().is_some_and(|mount| {
                    mount.source.contains("/wsl/lib")
                        || mount.source.contains("rocm")
                        || mount.source.ends_with("/lib/wsl")
                })
        };
        self.has_device("/dev/dxg")
            || self.has_device("/dev/kfd")
            || self.asks_for_nvidia()
            || image.contains("rocm")
            || self.flags.iter().any(is_for_one)
    }
}
