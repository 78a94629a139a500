//! What one line of a shell script or of Python does to a variable.

use rocdxg_doctor_checks::facts::Syntax;
use rocdxg_doctor_checks::faults;

/// A line that sets or removes one variable.
#[derive(Debug, PartialEq)]
pub struct Setting {
    pub value: Value,
    /// The part of the line that does so, if it can be replaced as it stands.
    pub text: Option<(Syntax, String)>,
}

#[derive(Debug, PartialEq)]
pub enum Value {
    Literal(String),
    /// It is worked out as the script runs.
    Computed,
    Removed,
}

impl Value {
    pub fn agrees_with(&self, real: Option<&str>) -> bool {
        match self {
            Self::Literal(value) => Some(&**value) == real,
            Self::Computed => real.is_some(),
            Self::Removed => real.is_none(),
        }
    }
}

/// The commands of a line, each as its words with their quotes. Keywords before one are left out.
pub fn commands(line: &str) -> Vec<Vec<&str>> {
    let (mut commands, mut start) = (vec![Vec::new()], None);
    let (mut quote, mut depth, mut is_escaped) = (None, 0, false);
    for (at, c) in line.char_indices().chain([(line.len(), ' ')]) {
        let is_bare = quote.is_none() && depth == 0 && (!is_escaped || at == line.len());
        if is_bare && c == '#' && start.is_none() {
            break;
        }
        if is_bare && (c.is_whitespace() || ";&|".contains(c)) {
            let last = commands.last_mut().expect("there is always one");
            let is_a_keyword = |word: &&str| {
                last.is_empty()
                    && (["then", "else", "do", "{"].contains(word)
                        || word.ends_with(')') && !word.contains('='))
            };
            last.extend(
                start.take().map(|start| &line[start..at]).filter(|word| !is_a_keyword(word)),
            );
            commands.extend((!c.is_whitespace()).then(Vec::new));
            continue;
        }
        start.get_or_insert(at);
        match (std::mem::take(&mut is_escaped), quote, c) {
            (true, ..) => {}
            (_, None | Some('"'), '\\') => is_escaped = true,
            (_, None, '"' | '\'' | '`') => quote = Some(c),
            (_, Some(open), _) if open == c => quote = None,
            (_, None, '(') if line[..at].ends_with('$') || depth > 0 => depth += 1,
            (_, None, ')') if depth > 0 => depth -= 1,
            _ => {}
        }
    }
    commands
}

pub fn in_shell(line: &str, name: &str) -> Option<Setting> {
    let is_an_assignment = |word: &&str| {
        word.split_once('=')
            .is_some_and(|(own, _)| own.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
    };
    let setting = |words: &Vec<&str>| {
        let rest = match &words[..] {
            ["unset", names @ ..] if names.contains(&name) => {
                let text = (names.len() == 1).then(|| (Syntax::ShellCommand, words.join(" ")));
                return Some(Setting { value: Value::Removed, text });
            }
            ["exec", "env", rest @ ..] | ["export" | "env", rest @ ..] | rest => rest,
        };
        let mut leading = rest.iter().copied().take_while(is_an_assignment);
        let (word, raw) =
            leading.find_map(|word| Some((word, word.strip_prefix(name)?.strip_prefix('=')?)))?;
        let value = match shlex::split(raw) {
            Some(parts) if !raw.contains(['$', '`', '~']) => Value::Literal(parts.concat()),
            _ => Value::Computed,
        };
        // Without its words, `export` would print every variable, tokens included.
        let stays = |own: &&str| {
            own.split_once('=').is_none_or(|(own, _)| !faults::recorded().has_variable(own))
                && *own != word
        };
        let text = match rest.len() == 1 && words[0] != "env" {
            true => Some((Syntax::ShellCommand, words.join(" "))),
            false => rest.iter().any(stays).then(|| (Syntax::ShellWord, word.into())),
        };
        Some(Setting { value, text })
    };
    let own = commands(line).iter().rev().find_map(setting)?;
    // An edit replaces the first place where the line has that text.
    let is_alone = line.matches(&format!("{name}=")).count() <= 1;
    Some(Setting { text: own.text.filter(|(_, text)| is_alone && line.contains(text)), ..own })
}

pub fn in_python(line: &str, name: &str) -> Option<Setting> {
    let statement = line.split(" #").next()?.trim();
    let plain = statement.replace('\'', "\"");
    let (before, after) = plain.split_once(&format!("\"{name}\""))?;
    let literal =
        |code: &str| match code.trim().strip_prefix('"').and_then(|own| own.strip_suffix('"')) {
            Some(text) if !text.contains(['"', '\\']) => Value::Literal(text.into()),
            _ => Value::Computed,
        };
    let value = match before {
        "os.environ[" => literal(
            after
                .strip_prefix(']')?
                .trim_start()
                .strip_prefix('=')
                .filter(|own| !own.starts_with('='))?,
        ),
        "os.putenv(" | "os.environ.setdefault(" => {
            literal(after.strip_prefix(',')?.trim_end_matches(')'))
        }
        "os.environ.pop(" | "del os.environ[" | "os.unsetenv(" => Value::Removed,
        _ => return None,
    };
    // A statement that goes on in the next line cannot be replaced in this one.
    let is_whole = plain.matches(['(', '[']).count() == plain.matches([')', ']']).count()
        && !plain.ends_with('\\')
        && !plain.contains(';');
    Some(Setting { value, text: is_whole.then(|| (Syntax::Python, statement.into())) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(found: Option<Setting>) -> Option<String> {
        found.map(|own| format!("{:?} {:?}", own.value, own.text))
    }

    #[test]
    fn the_ways_in_which_a_shell_sets_a_variable_are_told_from_mentions() {
        for (line, expected) in [
            ("export V=11.0.0", r#"Literal("11.0.0") Some((ShellCommand, "export V=11.0.0"))"#),
            ("  V='a b' # why", r#"Literal("a b") Some((ShellCommand, "V='a b'"))"#),
            ("*Navi*) export V=1;;", r#"Literal("1") Some((ShellCommand, "export V=1"))"#),
            ("if x; then unset V; fi", r#"Removed Some((ShellCommand, "unset V"))"#),
            ("unset W V", "Removed None"),
            (
                "export V=$(a b | c):$V",
                r#"Computed Some((ShellCommand, "export V=$(a b | c):$V"))"#,
            ),
            ("TOKEN=x V=\"1\" python a", r#"Literal("1") Some((ShellWord, "V=\"1\""))"#),
            ("exec env V=1 \\", r#"Literal("1") Some((ShellWord, "V=1"))"#),
            ("MY_V=1 V=1 app", r#"Literal("1") None"#),
            ("export HIP_VISIBLE_DEVICES=3 V=1", r#"Literal("1") None"#),
            ("export  V=1", r#"Literal("1") None"#),
        ] {
            assert_eq!(read(in_shell(line, "V")).as_deref(), Some(expected), "{line}");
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
            (
                "    os.environ['V'] = '1'  # why",
                r#"Literal("1") Some((Python, "os.environ['V'] = '1'"))"#,
            ),
            ("os.putenv('V', str(x))", r#"Computed Some((Python, "os.putenv('V', str(x))"))"#),
            ("os.environ['V'] = f(", "Computed None"),
            ("del os.environ['V']", r#"Removed Some((Python, "del os.environ['V']"))"#),
        ] {
            assert_eq!(read(in_python(line, "V")).as_deref(), Some(expected), "{line}");
        }
        for line in ["os.environ['V'] == '1'", "x = os.environ['V']", "# os.environ['V'] = '1'"] {
            assert_eq!(in_python(line, "V"), None, "{line}");
        }
    }
}
