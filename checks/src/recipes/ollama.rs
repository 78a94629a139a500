//! Ollama, with the ROCm that it bundles and a librocdxg of its own. Its installer rewrites the
//! service's unit, so that runs only where there is no Ollama and no unit.

use super::bridge::systems_dids_conf;
use super::job::{InstallJob, Obstacle, Outline};
use super::script::{Need, only_if, quietly, require, say};
use super::trial::either;
use crate::advice::{Action, Fix, ollama};
use crate::evidence::owner::needs_root;
use crate::evidence::stack::Stack;
use crate::facts::{EnvChange, FilePath};
use crate::tables::packages::{NOT_IN_OLLAMA, OLDEST_OLLAMA, OLLAMA, OLLAMA_SITE, STANDALONE_ROCM};
use crate::tables::releases::NEWEST_BRIDGE;
use crate::text::shell::quote;
use crate::variables::OLLAMA_INTEGRATED;

/// Where a second Ollama goes. It is on no path, so the first one is not hidden.
const BESIDE: &str = "$HOME/ollama-rocm";
/// Sets `manager` if a unit starts this Ollama, or a wrapper, and with it `as` and `folder`.
const FIND_THE_SERVICE: &str = r#"starts_it() {
  own=$(systemctl "$1" show -p ExecStart ollama 2>/dev/null |
    sed -n 's/.*{ path=\([^;]*\) ;.*/\1/p') || :
  [[ -n $own && ( $own -ef $ollama || $own != */ollama ) ]]
}
manager='' as=env folder=~/.config/systemd/user/ollama.service.d
if starts_it --system; then
  manager=--system as=sudo folder=/etc/systemd/system/ollama.service.d
elif starts_it --user; then
  manager=--user
fi"#;
const HAS_A_SERVICE: &str = "[[ -n $manager ]]";
const IS_STARTED_BY_HAND: &str =
    r#"[[ -z $manager ]] || ! systemctl "$manager" -q is-active ollama"#;
const BUNDLES: &str = r#""$prefix"/lib/ollama/rocm*"#;

/// The folder that has Ollama's `bin` and `lib`, or will have.
struct Prefix {
    folder: FilePath,
    sudo: &'static str,
}

impl Prefix {
    fn of(stack: &Stack) -> Self {
        let folder = match ollama::installed(stack) {
            Some(ollama) if ollama.belongs_to_a_package() => BESIDE.into(),
            Some(ollama) => ollama.folder.parent().parent(),
            None => FilePath::from("/usr/local"),
        };
        Self { sudo: if needs_root(&folder.join("lib")) { "sudo " } else { "" }, folder }
    }

    fn declare(&self, job: &mut InstallJob) {
        job.script.guard(format!("prefix={}", self.folder.quoted()));
    }
}

pub(super) fn recipe(job: &mut InstallJob) -> Result<Outline, Obstacle> {
    if job.card.known_target().is_none_or(|gfx| NOT_IN_OLLAMA.contains(&gfx)) {
        let why = format!(
            "The ROCm in Ollama {OLLAMA} is not known to have code for the {}. A later one may, \
             and PyTorch may work now.",
            job.card.name
        );
        return Err(Obstacle::no_script(
            why,
            "Use Ollama for Windows itself, which can use Vulkan",
        ));
    }
    let (prefix, installed) = (Prefix::of(&job.stack), ollama::installed(&job.stack).cloned());
    let is_beside = installed.as_ref().is_some_and(|ollama| ollama.belongs_to_a_package());
    let has_a_bundle =
        !is_beside && installed.as_ref().is_some_and(|ollama| ollama.has_rocm_bundle);
    prepare(&prefix, installed.is_none(), job);
    let effect = match &installed {
        None => {
            run_the_installer(job);
            format!("installs Ollama {OLLAMA} with its own ROCm")
        }
        Some(_) if is_beside => {
            job.cautions.push(
                "Your Ollama belongs to a package manager, so it and its service stay as they are."
                    .into(),
            );
            "installs a second Ollama, with its own ROCm, in ~/ollama-rocm".into()
        }
        Some(_) => {
            job.cautions.push(format!(
                "Ollama keeps its service file and its models. One older than {OLDEST_OLLAMA} is \
                 updated, and its files are kept with names that end in .old."
            ));
            format!("gives the Ollama in {} its ROCm", prefix.folder)
        }
    };
    if has_a_bundle {
        let test = format!(r#"{}rocdxg-doctor run --app "$ollama""#, as_root(&prefix));
        job.keep_if_it_works("this Ollama", &format!("! {}", has_a_good_bundle()), &test);
    }
    add_the_bundle(&prefix, job);
    // One that it loads now may be the user's own build, which a copy of ours would hide.
    if has_a_bundle && job.has_a_bridge() {
        job.list_the_card();
    } else {
        give_it_a_bridge(&prefix, job);
    }
    job.afterwards.push(say(
        "Ollama's installer deletes its ROCm at each update. After one, run this script again.",
    ));
    Ok(Outline {
        effect: format!("{effect}, and connects it to Windows with librocdxg"),
        confirmation: "A user reports these files working on WSL with ROCm also installed for the \
                       system. We infer that they work without it.",
        rocm: Some(STANDALONE_ROCM),
        test: tell_it_and_test(is_beside, job),
    })
}

/// Only root can run the tests in the account of the system's service.
fn as_root(prefix: &Prefix) -> &'static str {
    if prefix.sudo.is_empty() { "" } else { r#"sudo env "PATH=$PATH" "# }
}

/// A runtime that can load librocdxg has the name of its variable in it, if not all of it.
fn has_a_good_bundle() -> String {
    format!("grep -qs ENABLE_DXG_D {BUNDLES}/libhsa-runtime64.so*")
}

fn prepare(prefix: &Prefix, is_new: bool, job: &mut InstallJob) {
    job.script.need_curl();
    job.script.need(Need::program("tar", "tar"));
    job.script.need(Need::program("zstd", "zstd"));
    prefix.declare(job);
    job.script.guard("ollama=$prefix/bin/ollama".into());
    if is_new {
        let is_alone = quietly(r#"[[ -e $ollama ]] || ! command -v ollama"#);
        let other = "Another Ollama is installed, such as a snap. Remove it first.";
        job.script.guard(require(&is_alone, other));
    }
    let is_owned = r#"{ dpkg -S "$ollama" || rpm -qf "$ollama" || pacman -Qo "$ollama"; }"#;
    job.script.guard(format!(
        "! {is_owned} \\\n  &>/dev/null || stop 'This Ollama belongs to a package manager.' \
         \\\n  'Install its package for ROCm, or remove it and run setup again.'"
    ));
}

/// The mark tells an install of ours that was cut short from the user's own.
fn run_the_installer(job: &mut InstallJob) {
    let install = [
        format!("curl -fLO {OLLAMA_SITE}/install.sh"),
        r#"sudo mkdir -p "$prefix/lib""#.into(),
        r#"sudo touch "$mark""#.into(),
        format!("OLLAMA_VERSION={OLLAMA} sh install.sh"),
        r#"sudo rm "$mark""#.into(),
    ];
    let step = Fix::new("install-ollama", "Install Ollama")
        .run("mark=$prefix/lib/ollama.unfinished")
        .run("units=$(ls {/etc,/usr/lib}/systemd/system/ollama.service 2>/dev/null) || :")
        .run_all(only_if("[[ -e $mark || ( ! -e $ollama && -z $units ) ]]", &install));
    job.step(step);
}

/// The bundle must be of Ollama's own release. Nothing is moved until all of it has been unpacked.
fn add_the_bundle(Prefix { sudo, .. }: &Prefix, job: &mut InstallJob) {
    let choose = format!(
        r#"own=$("$ollama" --version 2>/dev/null | sed -n '$s/.* is //p') || own=''
[[ $own != 0.0.0 ]] || stop 'This Ollama was built from source. Build its ROCm.'
version=$own oldest={OLDEST_OLLAMA}
[[ -z ${{REPLACE-}} ]] || oldest={OLLAMA}
printf '%s\n' "$oldest" "${{own:-0}}" | sort -V -C || version={OLLAMA}
new=$prefix/lib/ollama.new
unpack() {{
  from={OLLAMA_SITE}/download/ollama-linux-amd64
  curl -fL "$from$1.tar.zst?version=$version" | {sudo}tar --zstd -x -C "$new"
}}
aside() {{ [[ ! -e $1 ]] || {sudo}mv -T --backup=numbered "$1" "$2.old"; }}"#
    );
    let whole = [
        "unpack ''".into(),
        format!(r#"{sudo}mkdir -p "$prefix/bin""#),
        "for part in lib/ollama bin/ollama; do".into(),
        r#"  aside "$prefix/$part" "$prefix/$part""#.into(),
        format!(r#"  {sudo}mv "$new/$part" "$prefix/$part""#),
        "done".into(),
    ];
    let only_the_bundle = [
        format!(r#"for old in {BUNDLES}; do"#),
        r#"  aside "$old" "$prefix/lib/ollama-rocm""#.into(),
        "done".into(),
        format!(r#"{sudo}mkdir -p "$prefix/lib/ollama""#),
        format!(r#"{sudo}mv "$new"/lib/ollama/rocm* "$prefix/lib/ollama""#),
    ];
    let clear = format!(r#"{sudo}rm -rf "$new""#);
    let body = [
        vec![clear.clone(), format!(r#"{sudo}mkdir -p "$new""#), "unpack -rocm".into()],
        either(r#"[[ $version != "$own" ]]"#, &whole, &only_the_bundle),
        vec![clear],
    ];
    let is_needed = format!(r#"[[ $version != "$own" ]] || ! {}"#, has_a_good_bundle());
    let step = Fix::new("install-ollama-rocm-bundle", "Add Ollama's ROCm").run(choose);
    job.step(step.run_all(only_if(&is_needed, &body.concat())));
}

/// Ollama puts its bundle on the library path, so a copy there reaches no other program.
fn copy_into_the_bundle(file: &str, sudo: &str) -> String {
    format!(
        r#"for bundle in {BUNDLES}; do
  ls "$bundle"/librocdxg.so* &>/dev/null ||
    {sudo}cp -L {file} "$bundle"
done"#
    )
}

const DIDS_FOLDER: &str = r#""$prefix/lib/ollama/share/rocdxg""#;
const DIDS: &str = r#""$prefix/lib/ollama/share/rocdxg/dids.conf""#;

fn give_it_a_bridge(prefix: &Prefix, job: &mut InstallJob) {
    let summary = format!("Give Ollama librocdxg {NEWEST_BRIDGE}, which connects ROCm to Windows");
    let step = job.unpack_bridge(summary, "bridge");
    job.step(step.run(copy_into_the_bundle("bridge/opt/rocm/lib/librocdxg.so", prefix.sudo)));
    job.list_the_card_in(DIDS_FOLDER, DIDS, prefix.sudo);
}

pub(super) fn can_be_given_a_bridge(stack: &Stack) -> bool {
    ollama::installed(stack)
        .is_some_and(|ollama| ollama.has_rocm_bundle && !ollama.belongs_to_a_package())
}

/// Copies the system's librocdxg for an Ollama that has been using it. Says whether there is one.
pub(super) fn keep_its_bridge(job: &mut InstallJob) -> bool {
    if !can_be_given_a_bridge(&job.stack) {
        return false;
    }
    let (prefix, dids) = (Prefix::of(&job.stack), systems_dids_conf());
    let (sudo, bridge) = (prefix.sudo, Stack::default().bridge_path());
    prefix.declare(job);
    let copy = [
        copy_into_the_bundle(&bridge.0, sudo),
        format!("{sudo}mkdir -p {DIDS_FOLDER}"),
        format!("{} || {sudo}cp {dids} {DIDS}", quietly(&format!("! ls {dids}"))),
    ];
    let is_there = super::removal::has_package(crate::advice::standalone::BRIDGE_PACKAGE);
    let step = Fix::new("copy-librocdxg", "Give Ollama its own copy of librocdxg");
    job.step(step.run_all(only_if(&is_there, &copy)));
    true
}

fn tell_it_and_test(is_beside: bool, job: &mut InstallJob) -> Vec<String> {
    let mut variables = job.variables(Some(STANDALONE_ROCM));
    variables.extend(job.card.integrated.then(|| EnvChange::set(OLLAMA_INTEGRATED, "1")));
    let (set, given) = job.set_for_terminals(&variables, true);
    let set = Vec::from_iter(set);
    let in_a_shell = job.test_in_a_new_shell(&given, " --app ${ollama@Q}");
    let how = [
        say("Stop any Ollama that is running. Then open a new terminal, and run:"),
        format!(r#"echo "  {given}${{ollama@Q}} serve""#),
    ];
    let step = Fix::new("enable-dxg-for-ollama", "Tell Ollama to use the GPU");
    if is_beside {
        job.step(step.run_all(set));
        job.afterwards.extend(how);
        return in_a_shell;
    }
    // A value that the unit has already is the user's own.
    let tell = |change: &EnvChange| {
        let Action::WriteFile { path, lines, .. } = ollama::drop_in(change.clone()) else {
            unreachable!("a drop-in is a file");
        };
        let lines = Vec::from_iter(lines.iter().map(|line| quote(line))).join(" ");
        let file = path.file_name();
        let write = format!(r#"printf '%s\n' {lines} | "$as" tee "$folder/{file}""#);
        only_if(&format!("[[ $has != *{}=* ]]", change.variable()), &[write])
    };
    let for_the_service = [
        vec![r#"has=$(systemctl "$manager" show -p Environment ollama)"#.into()],
        vec![r#""$as" mkdir -p "$folder""#.into()],
        variables.iter().flat_map(tell).collect(),
        vec![r#""$as" systemctl "$manager" daemon-reload"#.into()],
        vec![r#""$as" systemctl "$manager" try-restart ollama"#.into()],
    ];
    job.step(
        step.run(FIND_THE_SERVICE)
            .run_all(only_if(HAS_A_SERVICE, &for_the_service.concat()))
            .run_all(only_if(IS_STARTED_BY_HAND, &set)),
    );
    job.afterwards.extend(only_if(IS_STARTED_BY_HAND, &how));
    let as_the_service = r#""$as" "$(command -v rocdxg-doctor)" run --unit ollama"#;
    either(HAS_A_SERVICE, &[as_the_service.into()], &in_a_shell)
}
