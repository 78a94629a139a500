use std::fmt;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A path on the examined machine. After redaction, one under the user's home folder starts with
/// `$HOME`, and still quotes itself into a working command. Any other name is `REDACTED`.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct FilePath(pub String);

impl FilePath {
    pub fn as_path(&self) -> &Path {
        Path::new(&self.0)
    }

    pub fn parent(&self) -> Self {
        self.as_path().parent().map_or_else(|| self.clone(), Self::from)
    }

    pub fn join(&self, tail: &str) -> Self {
        Self::from(self.as_path().join(tail))
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// Whether it is where WSL mounts Windows' drives.
    pub fn is_on_a_windows_drive(&self) -> bool {
        matches!(self.0.as_bytes(), [b'/', b'm', b'n', b't', b'/', b'a'..=b'z', b'/', ..])
    }

    /// The path as one word of a shell command.
    pub fn quoted(&self) -> String {
        crate::text::shell::quote(&self.0)
    }
}

impl<P: AsRef<Path>> From<P> for FilePath {
    fn from(path: P) -> Self {
        Self(path.as_ref().to_string_lossy().into_owned())
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}
