//! Base64, URL queries, JSON and hashes.
//!
//! Decoded bytes that are not UTF-8 become U+FFFD, so that the rest can still be matched.

use data_encoding::{BASE64, BASE64URL, BASE64URL_NOPAD, Encoding};
use regorus::Value;
use sha2::{Digest, Sha256};

use super::{Called, Stop, string, theirs};

pub fn base64_encode([text]: &[Value; 1]) -> Called {
    Ok(BASE64.encode(string(text)?.as_bytes()).into())
}

pub fn base64url_encode([text]: &[Value; 1]) -> Called {
    Ok(BASE64URL.encode(string(text)?.as_bytes()).into())
}

pub fn base64url_encode_no_pad([text]: &[Value; 1]) -> Called {
    Ok(BASE64URL_NOPAD.encode(string(text)?.as_bytes()).into())
}

pub fn base64_decode([text]: &[Value; 1]) -> Called {
    decode(&BASE64, string(text)?)
}

pub fn base64url_decode([text]: &[Value; 1]) -> Called {
    let text = string(text)?;
    decode(&if text.ends_with('=') { BASE64URL } else { BASE64URL_NOPAD }, text)
}

/// Go skips line ends and does not check the last character's spare bits.
fn decode(encoding: &Encoding, text: &str) -> Called {
    let mut lenient = encoding.specification();
    (lenient.ignore, lenient.check_trailing_bits) = ("\r\n".to_owned(), false);
    let bytes = lenient
        .encoding()
        .ok()
        .and_then(|lenient| lenient.decode(text.as_bytes()).ok())
        .ok_or(Stop::Undefined)?;
    Ok(String::from_utf8_lossy(&bytes).as_ref().into())
}

pub fn urlquery_encode([text]: &[Value; 1]) -> Called {
    let escape = |byte: u8| match byte {
        b' ' => "+".to_owned(),
        _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    Ok(string(text)?.bytes().map(escape).collect::<String>().into())
}

pub fn urlquery_decode([text]: &[Value; 1]) -> Called {
    let text = string(text)?.replace('+', " ");
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (code, rest) = piece.split_at_checked(2).ok_or(Stop::Undefined)?;
        bytes.extend(hex::decode(code).map_err(|_| Stop::Undefined)?);
        bytes.extend(rest.bytes());
    }
    Ok(String::from_utf8_lossy(&bytes).as_ref().into())
}

/// Go escapes the characters that are special in HTML.
pub fn marshal<const ARITY: usize>(builtin: &str, arguments: &[Value; ARITY]) -> Called {
    let escape = |json: String, special: char| {
        json.replace(special, &format!(r"\u{:04x}", u32::from(special)))
    };
    let json = string(&theirs(builtin, arguments)?)?.to_owned();
    Ok(['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(json, escape).into())
}

pub fn sha256([text]: &[Value; 1]) -> Called {
    Ok(hex::encode(Sha256::digest(string(text)?)).into())
}
