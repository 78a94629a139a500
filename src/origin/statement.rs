//! What one line of a shell script or of Python does to a variable.

use rocdxg_doctor_checks::text::shell::gaps;

/// A line that sets or removes one variable.
#[derive(Debug, PartialEq)]
pub struct VariableLine {
    pub value: Value,
    pub shape: Shape,
}

/// What else is on the line.
#[derive(Debug, PartialEq)]
pub enum Shape {
    /// Nothing: the line is this command.
    Alone(String),
    /// Nothing that starts a program after it.
    Last,
    /// It is this word, before a command.
    Prefix {
        word: String,
        command: Vec<String>,
    },
    Other,
}

#[derive(Debug, PartialEq)]
pub enum Value {
    Literal(String),
    /// It is worked out as the script runs.
    Computed,
    /// It is used only if the variable has none yet.
    Default,
    Removed,
}

impl Value {
    pub fn agrees_with(&self, real: Option<&str>) -> bool {
        match self {
            Self::Literal(value) => Some(&**value) == real,
            Self::Computed | Self::Default => real.is_some(),
            Self::Removed => real.is_none(),
        }
    }
}

/// The commands of a line, each as its words with their quotes. Keywords before one are left out.
pub fn commands(line: &str) -> Vec<Vec<&str>> {
    let (mut commands, mut start) = (vec![Vec::new()], 0);
    for (at, gap) in gaps(line) {
        let word = &line[std::mem::replace(&mut start, at + gap.len_utf8())..at];
        if word.starts_with('#') {
            break;
        }
        let last = commands.last_mut().expect("there is always one");
        let is_a_keyword = last.is_empty()
            && (["then", "else", "do", "{"].contains(&word)
                || word.ends_with(')') && !word.contains('='));
        last.extend((!word.is_empty() && !is_a_keyword).then_some(word));
        commands.extend((!gap.is_whitespace()).then(Vec::new));
    }
    commands
}

fn is_an_assignment(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

/// Whether a line below `line` would run after its command at `index`, and before any program.
pub fn is_last(line: &str, index: usize) -> bool {
    const STARTS_NOTHING: [&str; 9] =
        ["fi", "}", "set", "export", "unset", "true", ":", "echo", "cd"];
    let starts_nothing = |words: &Vec<&str>| {
        words.iter().all(|word| is_an_assignment(word)) || STARTS_NOTHING.contains(&words[0])
    };
    let code = line.split(" #").next().unwrap_or_default().trim_end();
    !code.ends_with(['&', '|']) && commands(line)[index + 1..].iter().all(starts_nothing)
}

pub fn in_shell(line: &str, name: &str) -> Option<VariableLine> {
    let all = commands(line);
    let setting = |(index, words): (usize, &Vec<&str>)| {
        let text = words.join(" ");
        let shape = |names: usize| {
            let rest = line
                .trim()
                .strip_prefix(&text)
                .map(|rest| rest.trim_start_matches([' ', '\t', ';']));
            match () {
                () if names == 1
                    && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('#')) =>
                {
                    Shape::Alone(text.clone())
                }
                () if is_last(line, index) => Shape::Last,
                () => Shape::Other,
            }
        };
        let rest = match &words[..] {
            ["unset", names @ ..] if names.contains(&name) => {
                return Some(VariableLine { value: Value::Removed, shape: shape(names.len()) });
            }
            ["declare" | "typeset", "-x" | "-gx", rest @ ..]
                if rest.iter().all(|word| is_an_assignment(word)) =>
            {
                rest
            }
            ["exec", "env", rest @ ..] | ["export" | "env", rest @ ..] | rest => rest,
        };
        let (leading, command) =
            rest.split_at(rest.iter().take_while(|word| is_an_assignment(word)).count());
        let (word, raw) = leading
            .iter()
            .find_map(|word| Some((word, word.strip_prefix(name)?.strip_prefix('=')?)))?;
        let is_a_default = [":-", "-", ":=", "="]
            .iter()
            .any(|sign| raw.trim_start_matches('"').starts_with(&format!("${{{name}{sign}")));
        let value = match shlex::split(raw) {
            _ if is_a_default => Value::Default,
            Some(parts) if !raw.contains(['$', '`', '~']) => Value::Literal(parts.concat()),
            _ => Value::Computed,
        };
        let shape = match command {
            _ if command.is_empty() || words[0] == "export" => shape(rest.len()),
            // An edit replaces the first place where the line has that text.
            _ if line.matches(&format!("{name}=")).count() > 1 => Shape::Other,
            _ => Shape::Prefix {
                word: word.to_string(),
                command: command.iter().map(|word| word.to_string()).collect(),
            },
        };
        Some(VariableLine { value, shape })
    };
    all.iter().enumerate().rev().find_map(setting)
}

pub fn in_python(line: &str, name: &str) -> Option<Value> {
    let plain = line.split(" #").next()?.trim().replace('\'', "\"");
    let (before, after) = plain.split_once(&format!("\"{name}\""))?;
    let literal = |code: &str| match code
        .trim()
        .strip_prefix('"')
        .and_then(|inner| inner.strip_suffix('"'))
    {
        Some(text) if !text.contains(['"', '\\']) => Value::Literal(text.into()),
        _ => Value::Computed,
    };
    Some(match before {
        "os.environ[" => {
            let value = after.strip_prefix(']')?.trim_start().strip_prefix('=');
            literal(value.filter(|after| !after.starts_with('='))?)
        }
        "os.putenv(" | "os.environ.setdefault(" => {
            literal(after.strip_prefix(',')?.trim_end_matches(')'))
        }
        "os.environ.pop(" | "del os.environ[" | "os.unsetenv(" => Value::Removed,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ways_in_which_a_shell_sets_a_variable_are_told_from_mentions() {
        for (line, expected) in [
            ("export V=11.0.0", r#"Literal("11.0.0") Alone("export V=11.0.0")"#),
            ("  V='a b'; # why", r#"Literal("a b") Alone("V='a b'")"#),
            ("export V=$(a b | c):$V", r#"Computed Alone("export V=$(a b | c):$V")"#),
            (r#"V="$(a "b; c")""#, r#"Computed Alone("V=\"$(a \"b; c\")\"")"#),
            ("export V=\"${V:-1}\"", r#"Default Alone("export V=\"${V:-1}\"")"#),
            ("if x; then unset V; fi", "Removed Last"),
            ("typeset -x V=1", r#"Literal("1") Alone("typeset -x V=1")"#),
            ("unset W V", "Removed Last"),
            ("export W=3 V=1; X=2", r#"Literal("1") Last"#),
            ("[ a ] && export  V=1", r#"Literal("1") Last"#),
            ("export V=1; app", r#"Literal("1") Other"#),
            ("export V=1 && # more", r#"Literal("1") Other"#),
            ("MY_V=1 V=1 app", r#"Literal("1") Other"#),
            ("exec env T=x V=1 a b", r#"Literal("1") Prefix { word: "V=1", command: ["a", "b"] }"#),
        ] {
            let VariableLine { value, shape } = in_shell(line, "V").unwrap();
            assert_eq!(format!("{value:?} {shape:?}"), expected, "{line}");
        }
        for line in
            ["# export V=1", "echo V=1", "echo 'a; V=1'", "MY_V=1", "docker run -e V=1", "é\\"]
        {
            assert_eq!(in_shell(line, "V"), None, "{line}");
        }
    }

    #[test]
    fn the_ways_in_which_python_sets_a_variable_are_told_from_mentions() {
        for (line, expected) in [
            ("    os.environ['V'] = '1'  # why", Value::Literal("1".into())),
            ("os.putenv('V', str(x))", Value::Computed),
            ("del os.environ['V']", Value::Removed),
        ] {
            assert_eq!(in_python(line, "V"), Some(expected), "{line}");
        }
        for line in ["os.environ['V'] == '1'", "x = os.environ['V']", "# os.environ['V'] = '1'"] {
            assert_eq!(in_python(line, "V"), None, "{line}");
        }
    }
}
