use serde_json::json;

use super::*;
use crate::profile::SigningKey;

fn from_bytes(name: &str, bytes: &[u8]) -> Result<Managed, String> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(name);
    std::fs::write(&file, bytes).unwrap();
    let managed = Managed::from_layers(Layer::file(&file).into_iter(), Path::new("/etc/tempa"));
    managed
        .map(|found| Managed { origins: Vec::new(), ..found.unwrap() })
        .map_err(|error| error.cause)
}

#[test]
fn every_form_gives_the_same_config() {
    let key = SigningKey::generate().unwrap().public();
    let settings = json!({"version": 1, "endpoint": "https://tempa.example.com/", "signing_keys": [key], "bundle": "profile.bundle", "when_unenrolled": "deny"});
    let text = format!("{settings:#}");
    let clean = from_bytes("config.json", text.as_bytes()).unwrap();
    assert_eq!(clean.bundle.as_deref(), Some(Path::new("/etc/tempa/profile.bundle")));
    assert_eq!(
        (clean.signing_keys.as_slice(), clean.when_unenrolled),
        (&[key][..], Decision::Deny)
    );

    let with_mark = format!("\u{feff}// ours\r\n{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = with_mark.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut from_mdm = settings.clone();
    from_mdm["PayloadUUID"] = "0".into();
    let (mut xml, mut binary) = (Vec::new(), Vec::new());
    plist::to_writer_xml(&mut xml, &from_mdm).unwrap();
    plist::to_writer_binary(&mut binary, &from_mdm).unwrap();
    let mut strings_only = settings;
    strings_only["version"] = "1".into();
    strings_only["signing_keys"] = format!(" {key}").into();
    strings_only["enrol_token"] = "".into();
    strings_only["bundle"] = " profile.bundle\r\n".into();
    for (name, bytes) in [
        ("marked.json", with_mark.into_bytes()),
        ("utf16.json", utf16),
        ("xml.plist", xml),
        ("binary.plist", binary),
        ("registry.json", strings_only.to_string().into_bytes()),
    ] {
        assert_eq!(from_bytes(name, &bytes).as_ref(), Ok(&clean), "{name}");
    }
}

#[test]
fn a_broken_config_is_an_error_that_names_the_cause() {
    for (text, cause) in [
        ("", "it holds no settings"),
        (r#"{"endpoint": "https://a.example""#, "it is not valid JSON"),
        (r#"{"bundel": "x"}"#, "`bundel` is not a setting; `bundle` is"),
        (r#"{"bundle": "x"}"#, "`bundle` needs `signing_keys`"),
        (r#"{"bundle": "x", "signing_keys": ["abc"]}"#, "`signing_keys`: a public key is"),
        (r#"{"endpoint": "http://a.example"}"#, "`endpoint`: an endpoint must use https"),
        (r#"{"tenant": "acme"}"#, "`tenant` needs `endpoint` or `bundle`"),
        (r#"{"when_unenrolled": "block"}"#, "`when_unenrolled`: unknown variant `block`"),
        (r#"{"ca_file": "C:\tempa\root.pem"}"#, "`ca_file` holds a control character"),
        (r#"{"version": 2}"#, "`version`: it has version 2"),
    ] {
        let error = from_bytes("config.json", text.as_bytes()).unwrap_err();
        assert!(error.starts_with(cause), "{text}: {error}");
    }
    let in_latin_1 = from_bytes("config.json", b"{\"ca_file\": \"soci\xe9t\xe9.pem\"}");
    assert!(in_latin_1.unwrap_err().starts_with("`ca_file` is not UTF-8"));
}

#[test]
fn the_mdm_wins_over_the_file_key_by_key() {
    let layer = |origin: &str, settings| Layer { origin: origin.into(), settings: Ok(settings) };
    let layers = [
        layer("mdm", json!({"tenant": "acme", "enrol_token": "secret"})),
        layer("file", json!({"tenant": "other", "endpoint": "https://a.example"})),
    ];
    let managed = Managed::from_layers(layers.into_iter(), Path::new("/")).unwrap().unwrap();
    assert_eq!(managed.origins, ["mdm", "file"]);
    assert_eq!(managed.tenant.as_deref(), Some("acme"));
    assert_eq!(managed.endpoint.unwrap().as_str(), "https://a.example");
}
