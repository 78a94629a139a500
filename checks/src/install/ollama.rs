use super::script::Install;
use crate::advice::Fix;
use crate::advice::ollama::installed;
use crate::evidence::owner::Owner;
use crate::evidence::stack::Stack;

/// For an Ollama that lacks its bundle, or a librocdxg for that.
pub(crate) fn complete(stack: &Stack) -> Fix {
    by_setup(Install::Ollama, stack)
}

/// For a bundle that is too old.
pub(crate) fn update(stack: &Stack) -> Fix {
    by_setup(Install::NewerOllama, stack)
}

fn by_setup(install: Install, stack: &Stack) -> Fix {
    if installed(stack).is_some_and(|ollama| stack.owner_of(&ollama.folder) == Owner::Snap) {
        let summary =
            "Use Ollama from ollama.com instead of the snap, whose files cannot be changed";
        return Fix::new("avoid-snap", summary);
    }
    if stack.is_native_linux {
        let summary = "Unpack the ROCm archive of a current Ollama, as its instructions for a \
                       manual install describe";
        return Fix::new("install-ollama-rocm-bundle", summary);
    }
    install.fix(stack)
}
