//! Real Docker and Podman on a machine that boots. They have its cgroups and its lack of a network.

use std::fs;

use anyhow::{Result, ensure};

use crate::tree::Tree;

const DOCKERD: &str = "[Service]\nType=notify\nDelegate=yes\nExecStart=/usr/sbin/dockerd \
    --bridge=none --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false\n";
/// The real machine may keep its controllers in cgroup v1, out of this one's sight, so no limit is set.
const PODMAN: &str = "[containers]\npids_limit = 0\nnetns = \"none\"\ndefault_ulimits = []\n\
    default_sysctls = []\n[engine]\nruntime = \"crun\"\nevents_logger = \"none\"\n";

pub fn configure(tree: &Tree) -> Result<()> {
    ensure!(tree.machine.boots, "container engines run only on a machine that boots");
    let groups = fs::read_to_string(tree.place("/etc/group")?)?;
    for (path, text) in [
        ("/etc/group", &*format!("{groups}docker:x:900:{}\n", tree.machine.user)),
        ("/etc/resolv.conf", ""),
        ("/etc/systemd/system/docker.service", DOCKERD),
        ("/etc/containers/containers.conf", PODMAN),
        ("/etc/containers/policy.json", r#"{"default": [{"type": "insecureAcceptAnything"}]}"#),
        ("/rig/bin/make-image", include_str!("../make-image")),
        ("/var/tmp/", ""),
    ] {
        tree.write(path, text)?;
    }
    tree.link("/etc/systemd/system/multi-user.target.wants/docker.service", "../docker.service")
}
