//! The `run` line that would make a container again, from the engine's record of it.

use rocdxg_doctor_checks::containers::{command_words, flag, run_line};
use rocdxg_doctor_checks::facts::{Flag, RunLine, Word, bind_as, part_of_volume};
use serde_json::Value;

use super::record::{text, texts};
use super::{Engine, Image, Record};

/// Docker's and Podman's.
const USUAL_SHM_BYTES: [u64; 3] = [0, 64 << 20, 65_536_000];
/// The keys of `HostConfig` that give a flag for each of their values, unless that is the default.
const FLAGS: [(&str, &str, &[&str]); 16] = [
    ("NetworkMode", "--network", &["default", "bridge", "pasta", "slirp4netns"]),
    ("ExtraHosts", "--add-host", &[]),
    ("Dns", "--dns", &[]),
    ("Links", "--link", &[]),
    ("IpcMode", "--ipc", &["private", "shareable"]),
    ("PidMode", "--pid", &["private"]),
    ("UsernsMode", "--userns", &["private"]),
    ("Runtime", "--runtime", &["runc", "oci", "io.containerd.runc.v2"]),
    ("GroupAdd", "--group-add", &[]),
    ("CapAdd", "--cap-add", &[]),
    ("CapDrop", "--cap-drop", &[]),
    ("SecurityOpt", "--security-opt", &[]),
    ("DeviceCgroupRules", "--device-cgroup-rule", &[]),
    ("CpusetCpus", "--cpuset-cpus", &[]),
    ("Memory", "--memory", &["0"]),
    ("CgroupParent", "--cgroup-parent", &["user.slice", "machine.slice"]),
];

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

impl Image {
    fn goes_by(&self, name: &str) -> bool {
        let short = name.trim_start_matches("docker.io/").trim_start_matches("library/");
        let names = [texts(&self.0["RepoTags"]), texts(&self.0["RepoDigests"])].concat();
        names.iter().any(|known_name| {
            [name, short].contains(&&**known_name)
                || [name, short].contains(&known_name.trim_end_matches(":latest"))
        })
    }
}

impl Record {
    /// The command that made it, which only Podman keeps.
    fn made_by(&self) -> Option<RunLine> {
        let words = texts(&self.0["Config"]["CreateCommand"]).into_iter();
        let words =
            words.map(|word| Word::plain(if word == "create" { "run".into() } else { word }));
        Some(run_line(&Vec::from_iter(words))?.0)
    }

    /// The same, if it can be given back: we do not know the folder that it was run in.
    pub fn typed_line(&self, engine: &Engine) -> Option<RunLine> {
        let mut line = RunLine { client: engine.client.clone(), ..self.made_by()? };
        line.flags.retain(|flag| flag.long() != "cidfile");
        let is_relative =
            line.has("env-file") || line.mounts().any(|mount| mount.source.starts_with('.'));
        Some(line).filter(|_| !is_relative)
    }

    /// The line that would make it again.
    pub fn line(&self, engine: &Engine, image: &Image) -> RunLine {
        let (config, host, of_image) =
            (&self.0["Config"], &self.0["HostConfig"], &image.0["Config"]);
        let switches = [
            ("-d", config["AttachStdout"] != true),
            ("-i", config["OpenStdin"] == true),
            ("-t", config["Tty"] == true),
            ("--rm", host["AutoRemove"] == true),
            ("--init", host["Init"] == true),
            ("--privileged", host["Privileged"] == true),
            ("--read-only", host["ReadonlyRootfs"] == true),
            ("-P", host["PublishAllPorts"] == true),
        ];
        let mut flags = Vec::from_iter(
            switches.iter().filter(|switch| switch.1).map(|switch| Flag::switch(switch.0)),
        );
        let with_values =
            self.settings(of_image).into_iter().chain(self.hardware(engine)).chain(self.mounts());
        flags.extend(with_values.map(|(name, value)| flag(name, Word::plain(value))));
        // Podman lists no device of a privileged or a rootless container.
        if let Some(made) = self.made_by() {
            let is_from_there = |flag: &Flag| ["device", "userns", "gpus"].contains(&flag.long());
            flags.retain(|flag| !is_from_there(flag));
            flags.extend(made.flags.into_iter().filter(is_from_there));
        }
        let (entrypoint, mut command) = (texts(&config["Entrypoint"]), texts(&config["Cmd"]));
        if entrypoint != texts(&of_image["Entrypoint"]) {
            flags.push(Flag::new("--entrypoint", entrypoint.first().cloned().unwrap_or_default()));
            command.splice(0..0, entrypoint.into_iter().skip(1));
        } else if command == texts(&of_image["Cmd"]) {
            command.clear();
        }
        // A tag that has moved on would start an image that was not tested.
        let name = Some(text(&config["Image"])).filter(|name| image.goes_by(name));
        let image = Word::plain(name.unwrap_or(image.id()));
        let command = command_words(command.into_iter().map(Word::plain));
        RunLine { client: engine.client.clone(), flags, image, command }
    }

    fn settings(&self, of_image: &Value) -> Vec<(&'static str, String)> {
        let (config, host) = (&self.0["Config"], &self.0["HostConfig"]);
        let mut all = vec![("--name", self.instance().name)];
        let policy = match (
            text(&host["RestartPolicy"]["Name"]),
            host["RestartPolicy"]["MaximumRetryCount"].as_u64(),
        ) {
            ("" | "no", _) => None,
            (name, Some(count @ 1..)) => Some(format!("{name}:{count}")),
            (name, _) => Some(name.into()),
        };
        all.extend(policy.map(|policy| ("--restart", policy)));
        for (port, bindings) in entries(&host["PortBindings"]) {
            all.extend(items(bindings).iter().map(|value| {
                let address = match text(&value["HostIp"]) {
                    "" => String::new(),
                    address if address.contains(':') => format!("[{address}]:"),
                    address => format!("{address}:"),
                };
                let words = format!(
                    "{address}{}:{}",
                    text(&value["HostPort"]),
                    port.trim_end_matches("/tcp")
                );
                ("-p", words.trim_start_matches(':').into())
            }));
        }
        let hostname = Some(text(&config["Hostname"]))
            .filter(|hostname| !self.id().starts_with(hostname) && host["NetworkMode"] != "host");
        all.extend(hostname.map(|hostname| ("--hostname", hostname.into())));
        for (key, name) in [("User", "--user"), ("WorkingDir", "--workdir")] {
            let own = text(&config[key]);
            all.extend(
                (own != text(&of_image[key]) && !["", "/"].contains(&own))
                    .then(|| (name, own.into())),
            );
        }
        let (inherited, of_podman) =
            (texts(&of_image["Env"]), ["container=", "HOSTNAME=", "HOME="]);
        let is_made_by_podman = self.made_by().is_some();
        let is_its_own = |entry: &String| {
            let is_podmans =
                is_made_by_podman && of_podman.iter().any(|prefix| entry.starts_with(prefix));
            !inherited.contains(entry) && !is_podmans
        };
        all.extend(texts(&config["Env"]).into_iter().filter(is_its_own).map(|entry| ("-e", entry)));
        let labels = entries(&config["Labels"]).filter(|(name, value)| {
            of_image["Labels"][name] != **value
                && !["desktop.docker.io/", "com.docker."]
                    .iter()
                    .any(|prefix| name.starts_with(prefix))
        });
        all.extend(labels.map(|(name, value)| ("--label", format!("{name}={}", text(value)))));
        all.extend(self.supervision(of_image));
        let networks = entries(&self.0["NetworkSettings"]["Networks"]).map(|(name, _)| name);
        let is_further = |name: &&String| {
            ![text(&host["NetworkMode"]), "bridge", "podman", "none"].contains(&&***name)
        };
        let further =
            Vec::from_iter(networks.filter(is_further).map(|name| ("--network", name.clone())));
        for (key, name, defaults) in FLAGS {
            all.extend(
                texts(&host[key])
                    .into_iter()
                    .filter(|value_given| !defaults.contains(&&**value_given))
                    .map(|value_given| (name, value_given)),
            );
        }
        [all, further].concat()
    }

    /// How it is stopped, checked and logged.
    fn supervision(&self, of_image: &Value) -> Vec<(&'static str, String)> {
        let (config, host) = (&self.0["Config"], &self.0["HostConfig"]);
        let own = |key: &str| {
            Some(&config[key]).filter(|value| **value != of_image[key]).unwrap_or(&Value::Null)
        };
        let mut all = Vec::new();
        for (key, name) in [("StopSignal", "--stop-signal"), ("StopTimeout", "--stop-timeout")] {
            all.extend(texts(own(key)).into_iter().map(|value| (name, value)));
        }
        let check = own("Healthcheck");
        if let [kind, command] = &texts(&check["Test"])[..]
            && kind == "CMD-SHELL"
        {
            all.push(("--health-cmd", command.clone()));
        }
        for (key, name, unit) in [
            ("Interval", "--health-interval", "ns"),
            ("Timeout", "--health-timeout", "ns"),
            ("StartPeriod", "--health-start-period", "ns"),
            ("Retries", "--health-retries", ""),
        ] {
            all.extend(check[key].as_u64().map(|number| (name, format!("{number}{unit}"))));
        }
        let driver = Some(text(&host["LogConfig"]["Type"]))
            .filter(|driver| !["json-file", ""].contains(driver));
        all.extend(driver.map(|driver| ("--log-driver", driver.into())));
        for (options, name) in
            [(&host["LogConfig"]["Config"], "--log-opt"), (&host["Sysctls"], "--sysctl")]
        {
            all.extend(
                entries(options).map(|(key, value)| (name, format!("{key}={}", text(value)))),
            );
        }
        all
    }

    fn hardware(&self, engine: &Engine) -> Vec<(&'static str, String)> {
        let host = &self.0["HostConfig"];
        let devices = items(&host["Devices"]).iter().map(|value| {
            let (outside, inside) = (text(&value["PathOnHost"]), text(&value["PathInContainer"]));
            (
                "--device",
                if outside == inside { outside.into() } else { format!("{outside}:{inside}") },
            )
        });
        let requests =
            items(&host["DeviceRequests"]).iter().flat_map(|value| match text(&value["Driver"]) {
                "cdi" => {
                    texts(&value["DeviceIDs"]).into_iter().map(|name| ("--device", name)).collect()
                }
                _ => vec![("--gpus", "all".into())],
            });
        // Podman lists its own defaults too.
        let limits = items(&host["Ulimits"]).iter().filter(|_| !engine.is_podman());
        let limits = limits.map(|value| {
            ("--ulimit", format!("{}={}:{}", text(&value["Name"]), value["Soft"], value["Hard"]))
        });
        let shm = host["ShmSize"].as_u64().filter(|size| !USUAL_SHM_BYTES.contains(size));
        let cpus = host["NanoCpus"].as_f64().filter(|count| *count > 0.0);
        let sizes = [
            shm.map(|size| ("--shm-size", size.to_string())),
            cpus.map(|nanos| ("--cpus", (nanos / 1e9).to_string())),
        ];
        devices.chain(requests).chain(limits).chain(sizes.into_iter().flatten()).collect()
    }

    /// A volume without a name of the user's is kept under the engine's, so that its data stays.
    fn mounts(&self) -> Vec<(&'static str, String)> {
        let each = items(&self.0["Mounts"]).iter().filter_map(|value| {
            let (target, is_writable) = (text(&value["Destination"]), value["RW"] == true);
            let short =
                |source: &str| format!("{source}:{target}{}", if is_writable { "" } else { ":ro" });
            let source = as_wsl_sees_it(text(&value["Source"]));
            let asked = items(&self.0["HostConfig"]["Mounts"])
                .iter()
                .find(|asked| asked["Target"] == target);
            let asked = asked.unwrap_or(&Value::Null);
            Some(match text(&value["Type"]) {
                "volume" if let Some(part) = asked["VolumeOptions"]["Subpath"].as_str() => {
                    ("--mount", part_of_volume([text(&value["Name"]), part, target], !is_writable))
                }
                "tmpfs" if let Some(size) = asked["TmpfsOptions"]["SizeBytes"].as_u64() => {
                    ("--tmpfs", format!("{target}:size={size}"))
                }
                "bind" if !source.contains(':') => ("-v", short(&source)),
                "bind" => ("--mount", bind_as([&source, target], !is_writable)),
                "volume" => ("-v", short(text(&value["Name"]))),
                "tmpfs" => ("--tmpfs", target.into()),
                _ => return None,
            })
        });
        let tmpfs = entries(&self.0["HostConfig"]["Tmpfs"]).map(|(target, options)| {
            ("--tmpfs", format!("{target}:{}", text(options)).trim_end_matches(':').into())
        });
        let mut all = Vec::from_iter(each.chain(tmpfs));
        all.sort();
        all
    }
}

/// Docker Desktop records a path of Windows as it was typed, or as its own distribution sees it.
fn as_wsl_sees_it(source: &str) -> String {
    match source.split_at_checked(1) {
        Some((drive, rest)) if rest.starts_with(":\\") || rest.starts_with(":/") => {
            format!("/mnt/{}{}", drive.to_lowercase(), rest[1..].replace('\\', "/"))
        }
        _ => source
            .strip_prefix("/run/desktop/mnt/host")
            .map_or(source.into(), |rest| format!("/mnt{rest}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_of_docker_desktops_is_found_under_mnt() {
        for (source, here) in [
            (r"C:\Users\a\lib", "/mnt/c/Users/a/lib"),
            ("D:/models", "/mnt/d/models"),
            ("/run/desktop/mnt/host/c/x", "/mnt/c/x"),
            ("/opt/rocm", "/opt/rocm"),
        ] {
            assert_eq!(as_wsl_sees_it(source), here);
        }
    }
}
