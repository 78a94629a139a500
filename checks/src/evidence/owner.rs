use crate::facts::FilePath;

/// Who put a library on the machine, and so what has to be updated to replace it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Owner {
    /// AMD's packages, under /opt/rocm.
    Amd,
    /// The distribution's packages, in its own library folders.
    Distribution,
    /// A torch or triton wheel that bundles ROCm.
    TorchWheel,
    /// AMD's `rocm-sdk` wheels.
    SdkWheel,
    Conda,
    Snap,
    Ollama,
    /// An app that bundles ROCm, or a build of the user's own.
    Other,
}

impl Owner {
    /// `conda` lists the prefixes of the conda environments that are known.
    pub(super) fn of(file: &FilePath, conda: &[FilePath]) -> Self {
        const SYSTEM_FOLDERS: [&str; 6] = [
            "/lib",
            "/lib64",
            "/lib/x86_64-linux-gnu",
            "/usr/lib",
            "/usr/lib64",
            "/usr/lib/x86_64-linux-gnu",
        ];
        let (path, folder) = (&file.0, file.parent().0);
        match () {
            // A snap is read-only, whatever is inside it.
            () if path.starts_with("/snap/") => Self::Snap,
            () if file.is_inside_a_torch_wheel() => Self::TorchWheel,
            () if path.contains("/_rocm_sdk_") => Self::SdkWheel,
            () if path.contains("/lib/ollama/") => Self::Ollama,
            () if conda.iter().any(|prefix| file.as_path().starts_with(prefix.as_path())) => {
                Self::Conda
            }
            () if path.starts_with("/opt/rocm/") || path.starts_with("/opt/rocm-") => Self::Amd,
            () if SYSTEM_FOLDERS.contains(&&*folder) => Self::Distribution,
            () => Self::Other,
        }
    }
}

/// Whether changing `file` takes root. A file made by root in the user's own folders would block
/// the next update of whatever is there.
pub(crate) fn needs_root(file: &FilePath) -> bool {
    !["/home/", "/mnt/", "/tmp/", crate::text::shell::HOME]
        .iter()
        .any(|prefix| file.0.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bundle_is_its_apps_wherever_it_is_installed() {
        for (folder, owner) in [
            ("/opt/rocm/core-10.1/lib", Owner::Amd),
            ("/opt/rocm-6.3.3/lib", Owner::Amd),
            ("/usr/lib/x86_64-linux-gnu", Owner::Distribution),
            ("/usr/lib/ollama/rocm", Owner::Ollama),
            ("/usr/local/lib/python3.12/dist-packages/torch/lib", Owner::TorchWheel),
            ("/opt/conda/lib/python3.12/site-packages/_rocm_sdk_core/lib", Owner::SdkWheel),
            ("/opt/conda/lib", Owner::Conda),
            ("/opt/conda2/lib", Owner::Other),
            ("/snap/rocminfo/12/opt/rocm/lib", Owner::Snap),
            ("/snap/ollama/105/lib/ollama/rocm", Owner::Snap),
            ("/snap/app/3/lib/python3.12/site-packages/torch/lib", Owner::Snap),
            ("/opt/rocmapp/lib", Owner::Other),
        ] {
            let file = FilePath::from(folder).join("libhsa-runtime64.so.1");
            assert_eq!(Owner::of(&file, &["/opt/conda".into()]), owner, "{folder}");
        }
    }
}
