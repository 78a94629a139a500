//! A project with a uv.lock. `uv run` and `uv sync` install what that names, whatever is there, so
//! it has to name AMD's packages.

use super::constraints::AMDS;
use super::job::InstallJob;
use crate::advice::Fix;
use crate::tables::packages::WHEEL_INDEX;

pub(super) const FILES: &str = "{pyproject.toml,uv.lock}";
pub(super) const SAVED: &str = "\"$venv/project-before-rocm\"";

/// An explicit index serves only the packages that name it, so the others keep their versions.
/// Each of AMD's is added by name for that reason, and since an old uv takes no other pre-release.
/// uv ties them to the index only if it is given no other, as a mirror in a variable would be.
pub(super) fn lock_torch(is_from_the_index: bool, job: &mut InstallJob) {
    let (declare, index) = match is_from_the_index {
        true => (
            format!(
                r#"index={WHEEL_INDEX}
grep -qF 'name = "amd-rocm"' pyproject.toml ||
  printf '%s\n' '' '[[tool.uv.index]]' 'name = "amd-rocm"' \
    "url = \"$index\"" 'explicit = true' >>pyproject.toml
"#
            ),
            r#" --index "amd-rocm=$index""#,
        ),
        false => (String::new(), ""),
    };
    let commands = format!(
        r#"amds='{AMDS}'
mapfile -t pinned < <(pip freeze | grep -iE "^($amds)(==| @ )")
cd "${{venv%/*}}"
cp {FILES} "$scratch"
if [[ ! -e {SAVED} ]]; then
  mkdir {SAVED}
  cp {FILES} {SAVED}
fi
{declare}for old in torch torchvision torchaudio; do
  uv remove --frozen "$old" 2>/dev/null || :
done
if ! env -u UV_INDEX -u UV_DEFAULT_INDEX \
  uv add --frozen{index} "${{pinned[@]}}" || ! uv lock; then
  cp "$scratch"/{FILES} .
  stop 'PyTorch is installed, but uv could not lock it, for the reason above.' \
    'Delete any other pin of torch from pyproject.toml, and run this again.' \
    'Until then, start your program with: uv run --no-sync'
fi
cd "$scratch""#
    );
    job.step(Fix::new("lock-torch", "Name this PyTorch in the project's uv.lock").run(commands));
    let caution = "It also names that PyTorch in pyproject.toml and uv.lock, which then suit only \
                   such a GPU.";
    job.cautions.push(caution.into());
}
