//! Installing a JAX that knows WSL. Its plugin is built for one ROCm, and all four of its packages
//! must have one version.

use super::Fix;
use super::common::{examine_the_machine, print_the_install};
use super::python::{Pip, sdk_version};
use crate::evidence::stack::Stack;
use crate::facts::Version;
use crate::tables::packages::WHEEL_INDEX;
use crate::text::shell::quote;

const ID: &str = "upgrade-jax";
pub(crate) const FIRST_JAX_FOR_WSL: Version = Version::new([0, 9, 1]);

struct Release {
    /// The first ROCm that it is for, and the first that it is not for.
    rocm: [Version; 2],
    jax: Version,
    /// What follows that in the plugin's version. PyPI's has post-releases, and AMD's a build.
    plugin_suffix: &'static str,
    index: Option<&'static str>,
    oldest_python: Version,
}

/// ROCm 10.0 is left out: its jaxlib, 0.10.2, does not look for the modules of ROCm 10's plugin.
static RELEASES: [Release; 2] = [
    Release {
        rocm: [Version::new([7, 0]), Version::new([7, 3])],
        jax: FIRST_JAX_FOR_WSL,
        plugin_suffix: ".*",
        index: None,
        oldest_python: Version::new([3, 11]),
    },
    Release {
        rocm: [Version::new([10, 1]), Version::new([10, 1, 1])],
        jax: Version::new([0, 11, 1]),
        plugin_suffix: "+rocm10.1.0",
        index: Some(WHEEL_INDEX),
        oldest_python: Version::new([3, 12]),
    },
];

pub(crate) fn upgrade(stack: &Stack) -> Vec<Fix> {
    let wanted = format!("JAX {FIRST_JAX_FOR_WSL} or later");
    let Some(rocm) = sdk_version(stack).and_then(Version::leading).or(stack.rocm) else {
        return vec![examine_the_machine(&format!(
            "Install {wanted}, with the plugin that is built for your ROCm"
        ))];
    };
    if rocm < RELEASES[0].rocm[0] {
        return vec![print_the_install(format!(
            "First install a newer ROCm, since {wanted} has no plugin for ROCm {rocm}. This \
             command prints a script for a current one"
        ))];
    }
    let Some(release) =
        RELEASES.iter().find(|release| (release.rocm[0]..release.rocm[1]).contains(&rocm))
    else {
        let summary = format!(
            "Install {wanted}, with AMD's plugin from the same source as your ROCm {rocm}. Give \
             jax, jaxlib and the plugin's two packages the same version"
        );
        return vec![Fix::new(ID, summary)];
    };
    vec![install(release, rocm, stack)]
}

fn install(release: &Release, rocm: Version, stack: &Stack) -> Fix {
    let Release { jax, plugin_suffix, index, oldest_python, .. } = release;
    let summary = format!("Install JAX {jax}, with its plugin for ROCm {rocm}");
    let environment = stack.python_env();
    let python = environment.and_then(|python| python.setup.as_ref()?.python_version);
    if python.is_some_and(|python| python < *oldest_python) {
        let summary =
            format!("{summary}, in a new environment that has Python {oldest_python} or later");
        return Fix::new(ID, summary);
    }
    let plugin = format!("jax-rocm{}", rocm.truncated(1));
    let index = index.map_or(String::new(), |url| format!("--extra-index-url {url} "));
    let pin = format!("=={jax}{plugin_suffix}");
    let arguments =
        format!("{index}jax=={jax} jaxlib=={jax} '{plugin}-plugin{pin}' '{plugin}-pjrt{pin}'");
    let pip = Pip::of(stack);
    let fix = pip.install(ID, &summary, &arguments);
    // JAX starts every plugin that it finds, so one for another ROCm must go.
    let installed = environment.and_then(|python| python.jax_rocm_plugin.as_ref());
    let old = installed.and_then(|package| Some(package.name.rsplit_once('-')?.0));
    match old.filter(|old| *old != plugin && !pip.is_new()) {
        Some(old) => {
            let names = ["plugin", "pjrt"].map(|part| quote(&format!("{old}-{part}")));
            fix.run(format!("{} {}", pip.command("uninstall"), names.join(" ")))
        }
        None => fix,
    }
}
