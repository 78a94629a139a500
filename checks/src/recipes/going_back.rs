//! The list of what an environment had, and the script that restores it.

use super::conda;
use super::constraints::AMDS;
use super::environment::Environment;
use super::job::InstallJob;
use super::uv_project::{FILES, SAVED};
use crate::advice::Fix;
use crate::tables::packages::{PYTORCH_INDEXES, WHEEL_INDEX};

const ASIDE: &str = "\"$venv/extensions-before-rocm\"";
const SCRIPT: &str = "undo-rocm-setup.sh";

pub(super) fn prepare(environment: &Environment, job: &mut InstallJob) {
    // conda records its packages by the folder that they were built in, which `freeze` would print.
    let list = if environment.is_conda { "pip list --format=freeze" } else { "pip freeze" };
    let commands = format!(
        r#"before=$venv/packages-before-rocm.txt
if [[ ! -e $before ]]; then
  {list} >before.txt
  mv before.txt "$before"
fi
cat >"$venv/{SCRIPT}" <<'END'
{}
END
echo 'To go back to these packages later, run:'
echo "  bash ${{venv@Q}}/{SCRIPT}""#,
        script(list, environment)
    );
    job.step(Fix::new("save-packages", "Save the list of what is installed").run(commands));
    job.cautions.push(format!("It writes {SCRIPT} there, which puts your packages back."));
}

/// These were compiled for the old PyTorch, and an app that finds one uses it and fails. They are
/// moved and not uninstalled, since a build from source could not be had back.
pub(super) fn set_extensions_aside() -> Fix {
    let commands = format!(
        r#"if [[ ! -e {ASIDE} ]]; then
  mkdir {ASIDE}
  for old in "$venv"/lib/*/site-packages/{{xformers,flash_attn}}*; do
    [[ ! -e $old ]] || mv -v "$old" {ASIDE}
  done
fi"#
    );
    Fix::new("set-extensions-aside", "Set aside any xformers and flash-attn for the old PyTorch")
        .run(commands)
}

/// Nothing is removed until the old packages are known to be there to fetch. AMD's then go first,
/// since pip takes `2.9.1+rocm7.2.4` for the `2.9.1` that was there.
fn script(list: &str, environment: &Environment) -> String {
    let (installer, uninstall) = (environment.installer(), environment.uninstall());
    let (path, check, strategy) = match environment.uses_uv {
        true => (
            "PATH=$PATH:~/.local/bin\n",
            "install --dry-run --reinstall",
            " \\\n    --index-strategy unsafe-first-match",
        ),
        false => ("", "download", ""),
    };
    let (mut check, mut own) = (format!("[[ ! -s missing ]] || get {check}"), String::new());
    if environment.is_conda {
        let (saved, pin) = (conda::SAVED, conda::PIN);
        check = format!(
            r#"{}
sed -i '/^{pin}$/d' "$venv/conda-meta/pinned" 2>/dev/null || :
if [[ -e {saved} ]]; then
  into=$scratch/trial conda create --file {saved}
else {check}; fi"#,
            conda::FIND
        );
        own += &format!("[[ ! -e {saved} ]] ||\n  conda install --file {saved}\nrm -f {saved}\n");
    }
    if environment.has_uv_lock {
        own += &format!(
            r#"[[ ! -e {SAVED} ]] ||
  mv --backup=numbered {SAVED}/{FILES} \
    "${{venv%/*}}"
rm -rf {SAVED}
"#
        );
    }
    format!(
        r#"#!/usr/bin/env bash
set -euo pipefail
venv=$(dirname "$(realpath "$0")")
python=$venv/bin/python before=$venv/packages-before-rocm.txt
{path}{installer}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export PIP_CONSTRAINT=/dev/null
build=$(sed -n 's/^torch==//p' "$before")
case $build in
  *+rocm7.1[0-9]* | *+rocm1*) from={WHEEL_INDEX} ;;
  *.dev*+*) from={PYTORCH_INDEXES}/nightly/${{build#*+}} ;;
  *+*) from={PYTORCH_INDEXES}/${{build#*+}} ;;
  *) from='' ;;
esac
get() {{
  pip "$@" --no-deps -r missing ${{from:+--extra-index-url "$from"}}{strategy}
}}
compare() {{
  {list} >now
  grep -vxFf now "$before" | grep -viE '^(xformers|flash.attn)' >missing || :
}}
compare
{check}

amds='{AMDS}'
mapfile -t added < <(grep -vxFf "$before" now |
  sed -nE "s/^($amds)(==| @ ).*/\1/Ip")
((${{#added[@]}} == 0)) || {uninstall} "${{added[@]}}"
{own}compare
[[ ! -s missing ]] || get install
site=$("$python" -c 'import site; print(site.getsitepackages()[0])')
[[ ! -e {ASIDE} ]] ||
  cp -an {ASIDE}/. "$site"
sed -i 's|file:[^ ]*/rocm-constraints.txt||' "$venv/pip.conf" 2>/dev/null || :
[[ $(readlink "$venv/../uv.toml") != .venv/uv.toml ]] || rm "$venv/../uv.toml"
rm -rf {ASIDE} "$site/rocm-constraints.pth" \
  "$venv"/{{rocm-constraints.txt,uv.toml,{SCRIPT}}} "$before"
echo 'The packages are as they were.'"#
    )
}
