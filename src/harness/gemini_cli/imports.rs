//! Keeps Gemini from taking `@word` in a context file for a file to import.

/// Puts each such word into backticks, unless it is in code already.
pub fn quoted(text: &str) -> String {
    let (mut done, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(start) = rest.find(['`', '@']) {
        done += &rest[..start];
        rest = &rest[start..];
        let starts_word = done.chars().next_back().is_none_or(is_space);
        let is_import = starts_word
            && rest.starts_with('@')
            && rest[1..].starts_with(|c: char| c.is_ascii_alphabetic() || "./".contains(c));
        let length = if is_import { word_length(rest) } else { code_length(rest).unwrap_or(1) };
        let quote = if is_import { "`" } else { "" };
        done.extend([quote, &rest[..length], quote]);
        rest = &rest[length..];
    }
    done + rest
}

fn is_space(c: char) -> bool {
    " \t\r\n".contains(c)
}

/// Without the punctuation of the sentence around it.
fn word_length(text: &str) -> usize {
    let word = text.split(|c| is_space(c) || c == '`').next().unwrap_or(text);
    word.trim_end_matches(|c| ".,;:!?".contains(c)).len()
}

/// To Gemini, code runs from some backticks to as many again. It knows no `~~~` fence.
fn code_length(text: &str) -> Option<usize> {
    let ticks = text.len() - text.trim_start_matches('`').len();
    (1..=ticks).rev().find_map(|count| Some(text[count..].find(&text[..count])? + 2 * count))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_gemini_would_import_is_quoted() {
        for (text, expected) in [
            ("@Test first, then @types/node.", "`@Test` first, then `@types/node`."),
            ("See\t@./é.md\n@/etc/x", "See\t`@./é.md`\n`@/etc/x`"),
            ("a@example.com (@x) @ 5 @2x @é @", "a@example.com (@x) @ 5 @2x @é @"),
            ("`a @b` @c ``d ` @e``", "`a @b` `@c` ``d ` @e``"),
            ("```java\n@Override\n```\n@x", "```java\n@Override\n```\n`@x`"),
            ("~~~\n@Override\n~~~", "~~~\n`@Override`\n~~~"),
            ("a ` b @c", "a ` b `@c`"),
        ] {
            assert_eq!(super::quoted(text), expected);
        }
    }
}
