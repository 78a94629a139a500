//! A Compose service as a `docker run` line. It takes both the form that `compose config` prints
//! and the short forms that people write.

use serde_json::Value;

use super::flags::{command_words, flag};
use crate::facts::{Flag, RunLine, Word, bind_as, part_of_volume};

/// Each with its value, or with none if it is to be removed.
pub type Variables = Vec<(String, Option<String>)>;

/// The keys that give a flag for each of their values.
const FLAGS: [(&str, &str); 13] = [
    ("cap_add", "--cap-add"),
    ("cap_drop", "--cap-drop"),
    ("device_cgroup_rules", "--device-cgroup-rule"),
    ("group_add", "--group-add"),
    ("ipc", "--ipc"),
    ("runtime", "--runtime"),
    ("security_opt", "--security-opt"),
    ("shm_size", "--shm-size"),
    ("tmpfs", "--tmpfs"),
    ("user", "--user"),
    ("userns_mode", "--userns"),
    ("working_dir", "--workdir"),
    ("pid", "--pid"),
];

/// Compose doubles each dollar sign that is meant as one.
fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.replace("$$", "$")),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn texts(value: &Value) -> impl Iterator<Item = String> {
    items(value).iter().filter_map(text)
}

/// Of entries such as `NAME=VALUE`, as Compose and the engines list them.
pub fn listed_variables(entries: impl IntoIterator<Item = String>) -> Variables {
    let split = |entry: String| match entry.split_once('=') {
        Some((name, value)) => (name.into(), Some(value.into())),
        None => (entry, None),
    };
    entries.into_iter().map(split).collect()
}

pub fn service_variables(service: &Value) -> Variables {
    match &service["environment"] {
        Value::Object(all) => all.iter().map(|(name, value)| (name.clone(), text(value))).collect(),
        list => listed_variables(texts(list)),
    }
}

/// `volume` gives the engine's name for a volume of the project's, if there is one yet.
pub fn service_line(
    service: &Value,
    image: &str,
    volume: impl Fn(&str) -> Option<String>,
) -> RunLine {
    let mut flags = Vec::new();
    let mut add = |name, value: String| flags.push(flag(name, Word::plain(value)));
    for (key, name) in FLAGS {
        texts(&service[key]).for_each(|value| add(name, value));
    }
    for value in items(&service["devices"]) {
        let long = || Some(format!("{}:{}", text(&value["source"])?, text(&value["target"])?));
        text(value).or_else(long).into_iter().for_each(|device| add("--device", device));
    }
    let mounts = items(&service["volumes"]).iter().filter_map(|value| mount(value, &volume));
    mounts.for_each(|(name, value)| add(name, value));
    for (name, value) in service_variables(service) {
        value.into_iter().for_each(|value| add("-e", format!("{name}={value}")));
    }
    let reserved = items(&service["deploy"]["resources"]["reservations"]["devices"]);
    if !service["gpus"].is_null() || reserved.iter().any(reserves_a_gpu) {
        add("--gpus", "all".into());
    }
    let mut command = Vec::from_iter(texts(&service["entrypoint"]));
    if !service["entrypoint"].is_null() {
        add("--entrypoint", command.drain(..command.len().min(1)).collect());
    }
    command.extend(texts(&service["command"]));
    for (key, name) in [("privileged", "--privileged"), ("read_only", "--read-only")] {
        flags.extend((service[key] == true).then(|| Flag::switch(name)));
    }
    let command = command_words(command.into_iter().map(Word::plain));
    RunLine { flags, image: Word::plain(image), command, ..RunLine::default() }
}

fn reserves_a_gpu(request: &Value) -> bool {
    texts(&request["capabilities"]).any(|capability| capability == "gpu")
        || texts(&request["driver"]).any(|driver| driver == "nvidia")
}

fn mount(value: &Value, volume: impl Fn(&str) -> Option<String>) -> Option<(&'static str, String)> {
    let Some(target) = text(&value["target"]) else { return Some(("-v", text(value)?)) };
    let (source, is_read_only) = (text(&value["source"]), value["read_only"] == true);
    let short = |source| format!("{source}:{target}{}", if is_read_only { ":ro" } else { "" });
    Some(match value["type"].as_str()? {
        "bind" if value["bind"]["create_host_path"] == true => ("-v", short(source?)),
        "bind" => ("--mount", bind_as([&source?, &target], is_read_only)),
        "volume" if let Some(part) = text(&value["volume"]["subpath"]) => {
            ("--mount", part_of_volume([&volume(&source?)?, &part, &target], is_read_only))
        }
        "volume" => ("-v", short(volume(&source?)?)),
        "tmpfs" => ("--tmpfs", target),
        _ => return None,
    })
}
