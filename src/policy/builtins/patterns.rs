//! The `regex.` and `glob.` builtins.
//!
//! A pattern that does not compile fails the evaluation. OPA leaves the call undefined, but a
//! pattern that only OPA can compile must not lose its deny.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use regex::Regex;
use regorus::Value;

use super::{Called, Stop, array, integer, list, re2, string};

const MAX_CACHED: usize = 256;

thread_local! {
    static COMPILED: RefCell<BTreeMap<String, Rc<Regex>>> = const { RefCell::new(BTreeMap::new()) };
}

fn compile(pattern: &str) -> Called<Rc<Regex>> {
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(regex) = compiled.get(pattern) {
            return Ok(Rc::clone(regex));
        }
        let regex = Rc::new(Regex::new(&re2::translate(pattern)).map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Stop::Failed(format!("the pattern `{pattern}` is not valid: {cause}"))
        })?);
        if compiled.len() == MAX_CACHED {
            compiled.clear();
        }
        compiled.insert(pattern.to_owned(), Rc::clone(&regex));
        Ok(regex)
    })
}

fn compile_glob(pattern: &str, delimiters: &str) -> Called<Rc<Regex>> {
    let regex = re2::from_glob(pattern, delimiters).and_then(|regex| compile(&regex).ok());
    regex.ok_or_else(|| Stop::Failed(format!("the glob `{pattern}` is not valid")))
}

pub fn check_regex(pattern: &Value) -> Called<()> {
    compile(string(pattern)?).map(drop)
}

pub fn check_glob(pattern: &Value) -> Called<()> {
    compile_glob(string(pattern)?, "").map(drop)
}

pub fn is_valid([pattern]: &[Value; 1]) -> Called {
    Ok(check_regex(pattern).is_ok().into())
}

pub fn is_match([pattern, text]: &[Value; 2]) -> Called {
    Ok(compile(string(pattern)?)?.is_match(string(text)?).into())
}

/// As Go splits: an empty match at either end makes no empty piece.
pub fn split([pattern, text]: &[Value; 2]) -> Called {
    let (pattern, text) = (string(pattern)?, string(text)?);
    let regex = compile(pattern)?;
    if text.is_empty() && !pattern.is_empty() {
        return Ok(list([""]));
    }
    let (mut pieces, mut start, mut last_match) = (Vec::new(), 0, 0);
    for found in regex.find_iter(text) {
        if found.end() != 0 {
            pieces.push(&text[start..found.start()]);
        }
        (start, last_match) = (found.end(), found.start());
    }
    if last_match != text.len() {
        pieces.push(&text[start..]);
    }
    Ok(list(pieces))
}

pub fn replace([text, pattern, replacement]: &[Value; 3]) -> Called {
    Ok(compile(string(pattern)?)?.replace_all(string(text)?, string(replacement)?).as_ref().into())
}

pub fn find_n([pattern, text, limit]: &[Value; 3]) -> Called {
    let regex = compile(string(pattern)?)?;
    Ok(list(regex.find_iter(string(text)?).take(at_most(limit)?).map(|found| found.as_str())))
}

pub fn find_submatches([pattern, text, limit]: &[Value; 3]) -> Called {
    let regex = compile(string(pattern)?)?;
    let matches = regex.captures_iter(string(text)?).take(at_most(limit)?);
    Ok(list(
        matches.map(|groups| {
            list(groups.iter().map(|group| group.map_or("", |group| group.as_str())))
        }),
    ))
}

/// A negative limit is none.
fn at_most(limit: &Value) -> Called<usize> {
    Ok(usize::try_from(integer(limit)?).unwrap_or(usize::MAX))
}

pub fn template_match([template, text, open, close]: &[Value; 4]) -> Called {
    let (open, close) = (one_character(open)?, one_character(close)?);
    if !open.is_ascii() || !close.is_ascii() {
        return Err(Stop::Undefined);
    }
    let (mut pattern, mut depth) = ("^".to_owned(), 0_usize);
    for character in string(template)?.chars() {
        if character == open {
            depth += 1;
            pattern.push(if depth == 1 { '(' } else { character });
        } else if character == close {
            depth = depth.checked_sub(1).ok_or(Stop::Undefined)?;
            pattern.push(if depth == 0 { ')' } else { character });
        } else if depth == 0 {
            re2::push_literal(&mut pattern, character);
        } else {
            pattern.push(character);
        }
    }
    if depth > 0 {
        return Err(Stop::Undefined);
    }
    Ok(compile(&(pattern + "$"))?.is_match(string(text)?).into())
}

pub fn glob_match([pattern, delimiters, text]: &[Value; 3]) -> Called {
    let delimiters = match delimiters {
        Value::Null => String::new(),
        _ if array(delimiters)?.is_empty() => ".".to_owned(),
        _ => array(delimiters)?.iter().map(one_character).collect::<Called<_>>()?,
    };
    Ok(compile_glob(string(pattern)?, &delimiters)?.is_match(string(text)?).into())
}

pub fn glob_quote([text]: &[Value; 1]) -> Called {
    let escape =
        |character| r"*?\[]{}".contains(character).then_some('\\').into_iter().chain([character]);
    Ok(string(text)?.chars().flat_map(escape).collect::<String>().into())
}

fn one_character(value: &Value) -> Called<char> {
    string(value)?.parse().map_err(|_| Stop::Undefined)
}
