use super::owner::{Owner, needs_root};
use super::prerequisite::install_unless;
use super::{Action, Fix, FixContext, common};
use crate::facts::{EnvChange, Fact, FilePath, Ollama};
use crate::tables::packages::OLLAMA_SITE;
use crate::variables::DETECTION;

const USUAL_PREFIX: &str = "/usr/local";
pub(crate) const RESTART: &str = "sudo systemctl daemon-reload && sudo systemctl restart ollama";

pub(crate) fn installed(context: &FixContext) -> Option<&Ollama> {
    context.install.as_ref()?.ollama.as_ref()
}

/// The folder that has Ollama's `bin` and `lib`, or will have. The files of a conda environment
/// are conda's to change, so its Ollama gets another beside it.
pub(crate) fn prefix(context: &FixContext) -> FilePath {
    installed(context)
        .filter(|own| !own.is_from_conda)
        .map_or(FilePath::from(USUAL_PREFIX), |own| own.folder.parent().parent())
}

/// The command that installs Ollama and its ROCm bundle, which must be of one release: the newest,
/// or the one in the shell's `variable`. On WSL its installer fetches no bundle.
pub(crate) fn install(variable: Option<&str>, context: &FixContext) -> String {
    let prefix = prefix(context);
    let sudo = if needs_root(&prefix.join("lib")) { "sudo " } else { "" };
    let fetch = |name, url: &str| format!(r#"curl -fLo "$new/{name}" {url}"#);
    let archive = |suffix| {
        let url = format!("{OLLAMA_SITE}/download/ollama-linux-amd64{suffix}.tar.zst");
        variable.map_or(url.clone(), |name| format!(r#""{url}?version=${name}""#))
    };
    let unpack = |name| format!(r#"{sudo}tar --zstd -xf "$new/{name}" -C {}"#, prefix.quoted());
    // Libraries of the old release would be loaded along with the new ones.
    let [old, aside] = ["lib/ollama", "lib/ollama.old"].map(|name| prefix.join(name).quoted());
    let move_aside =
        format!("{{ [ ! -e {old} ] || {sudo}mv -T --backup=numbered {old} {aside}; }}");
    let pin = variable.map_or(String::new(), |name| format!("OLLAMA_VERSION=${name} "));
    let (download, install) = match prefix.0 == USUAL_PREFIX {
        true => (
            fetch("install.sh", &format!("{OLLAMA_SITE}/install.sh")),
            format!(r#"{pin}sh "$new/install.sh""#),
        ),
        false => (fetch("ollama", &archive("")), format!("{move_aside} && {}", unpack("ollama"))),
    };
    // The installer deletes Ollama's libraries before it finds out that zstd is missing.
    let steps = [
        "zstd --version && new=$(mktemp -d)".into(),
        download,
        fetch("rocm", &archive("-rocm")),
        install,
        unpack("rocm"),
        r#"rm -r "$new""#.into(),
    ];
    steps.join(" && ")
}

pub(crate) fn update(context: &FixContext) -> Fix {
    let ollama = installed(context);
    if ollama.is_some_and(|own| context.owner_of(&own.folder) == Owner::Snap) {
        let summary =
            "Use Ollama from ollama.com instead of the snap, whose files cannot be changed";
        return Fix::new("avoid-snap", summary);
    }
    let effect = match prefix(context).0 == USUAL_PREFIX {
        true if ollama.is_some_and(|own| own.is_from_conda) => {
            "This installs Ollama in /usr/local, because the one from conda cannot use the bundle. \
             Start /usr/local/bin/ollama from then on"
        }
        true => "Ollama's installer deletes the bundle, so unpack it again after every update",
        false => {
            "This moves the old lib/ollama directory to lib/ollama.old. Repeat both steps at every \
             update"
        }
    };
    let summary = format!("Update Ollama and unpack its ROCm bundle, which needs zstd. {effect}");
    let fix = install_unless("command -v zstd", "zstd", context)
        .into_iter()
        .fold(Fix::new("install-ollama-rocm-bundle", summary), Fix::run)
        .run(install(None, context))
        .by_user("ollama/ollama/issues/16551");
    match ollama.map(|own| &own.service_enables_detection) {
        Some(Fact::Known(true)) => fix.run(RESTART),
        Some(Fact::Absent) => fix,
        _ => tell_the_service(fix),
    }
}

pub(crate) fn drop_in(change: EnvChange) -> Action {
    common::drop_in(&"/etc/systemd/system/ollama.service.d".into(), change, true)
}

/// Adds the steps that make Ollama's service look for the WSL GPU.
pub(crate) fn tell_the_service(fix: Fix) -> Fix {
    fix.then(drop_in(EnvChange::set(DETECTION, "1"))).run(RESTART)
}
