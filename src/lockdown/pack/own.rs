//! Tempa's own part of a pack: its managed config, and the bundle and certificates that it names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use data_encoding::BASE64;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Map, Value, json};

use super::forms::Forms;
use super::{PackError, Part, Request, fill};
use crate::config::{Decision, Permission};
use crate::harness::lockdown::{Preferences, RegistryValue};
use crate::lockdown::{Content, OWN_PART, Placed};
use crate::managed;
use crate::profile::{Claims, PublicKey, SigningKey};
use crate::publish::{BUNDLE_ISSUER, Checked};
use crate::system::System;

const BUNDLE_FILE: &str = "profile.bundle";
const CA_FILE: &str = "ca.pem";

#[derive(Default)]
pub struct OwnConfig {
    pub endpoint: Option<String>,
    pub tenant: Option<String>,
    pub endpoint_keys: Vec<PublicKey>,
    pub bundle: Option<Bundle>,
    pub when_unenrolled: Option<String>,
    /// As PEM.
    pub certificates: Option<String>,
    pub proxy: Option<String>,
}

pub struct Bundle {
    bytes: Vec<u8>,
    pub key: PublicKey,
    pub tenant: String,
    /// Those that every repo gets and no exception names, since a harness's managed rules hold for
    /// the whole machine and know no expiry.
    pub(super) denies: Vec<Permission>,
}

impl Bundle {
    pub fn sign(checked: &Checked, key_file: &Path) -> Result<Self, PackError> {
        let key = SigningKey::load(key_file)?;
        let claims = Claims { issuer: BUNDLE_ISSUER.into(), ..Claims::default() };
        let bytes = checked.bundle(claims, &key)?;

        let config = &checked.config;
        let is_enforced = |rule: &Permission| rule.decision == Decision::Deny && !rule.observe;
        let mut denies = config.default_node().settings.guardrails().permissions;
        let excepted: BTreeSet<_> = config.exceptions.iter().map(|each| &each.rule).collect();
        denies.retain(|deny| is_enforced(deny) && !excepted.contains(&deny.rule));
        let nodes: BTreeMap<_, _> = config.repos().map(|(_, node)| (&node.file, node)).collect();
        for node in nodes.values() {
            let theirs = node.settings.guardrails().permissions;
            denies.retain(|deny| {
                theirs.iter().any(|rule| rule.rule == deny.rule && is_enforced(rule))
            });
        }
        Ok(Self { bytes, key: key.public(), tenant: config.tenant.clone(), denies })
    }
}

/// The text of a PEM file that holds certificates and no key.
pub fn read_certificates(file: &Path) -> Result<String, PackError> {
    let text = crate::disk::read_text(file)?.replace("\r\n", "\n");
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    let cause = if text.contains("PRIVATE KEY") {
        "holds a private key, and packs hold no secrets"
    } else if !found.is_ok_and(|certificates| !certificates.is_empty()) {
        "holds no certificates in PEM form"
    } else {
        return Ok(text);
    };
    Err(PackError::Certificates { file: file.to_owned(), cause })
}

impl OwnConfig {
    pub fn signing_keys(&self) -> Vec<PublicKey> {
        let mut keys = Vec::new();
        for key in self.bundle.iter().map(|bundle| &bundle.key).chain(&self.endpoint_keys) {
            if !keys.contains(key) {
                keys.push(*key);
            }
        }
        keys
    }

    fn settings(&self) -> Map<String, Value> {
        let settings = [
            ("version", json!(1)),
            ("endpoint", json!(self.endpoint)),
            ("tenant", json!(self.tenant)),
            ("signing_keys", json!(self.signing_keys())),
            ("bundle", json!(self.bundle.as_ref().map(|_| BUNDLE_FILE))),
            ("when_unenrolled", json!(self.when_unenrolled)),
            ("ca_file", json!(self.certificates.as_ref().map(|_| CA_FILE))),
            ("proxy", json!(self.proxy)),
        ];
        let set = settings.into_iter().filter(|(_, value)| !value.is_null());
        set.map(|(name, value)| (name.to_owned(), value)).collect()
    }

    /// `None` if it names no source of rules.
    pub(super) fn part(&self, request: &Request) -> Result<Option<Part>, PackError> {
        if self.endpoint.is_none() && self.bundle.is_none() {
            return Ok(None);
        }
        let mut part = Part::new(OWN_PART, OWN_PART);
        let mut add = |name: &str, bytes: &[u8], content: Content| {
            part.files.insert(name.into(), bytes.into());
            let path = |system| (system, format!("{}/{name}", managed::FOLDER.on(system)));
            let unix = [System::Linux, System::Macos].map(path).into();
            part.unix.push(Placed { paths: unix, content: content.clone() });
            part.windows.push(Placed { paths: [path(System::Windows)].into(), content });
        };
        // The config comes last, so that it never names a file that is not there yet.
        if let Some(bundle) = &self.bundle {
            add(BUNDLE_FILE, &bundle.bytes, Content::Base64(BASE64.encode(&bundle.bytes)));
        }
        if let Some(pem) = &self.certificates {
            add(CA_FILE, pem.as_bytes(), Content::Text(pem.clone()));
        }
        let mut values = self.settings();
        let config = Value::Object(values.clone());
        add(managed::CONFIG_FILE, format!("{config:#}\n").as_bytes(), Content::Merged(config));

        values.shift_remove("version");
        let as_text = |value: &Value| match value {
            Value::Array(keys) => {
                keys.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(",")
            }
            other => other.as_str().unwrap_or_default().to_owned(),
        };
        let registry = crate::managed::KEYS.map(|name| RegistryValue {
            key: managed::REGISTRY_KEY,
            name: name.into(),
            value: values.get(name).map(as_text),
        });
        let forms = Forms { id: OWN_PART, title: "Tempa", organization: &request.organization };
        part.files.extend(forms.windows(&registry)?);
        part.files.extend(forms.macos(&Preferences { domain: managed::DOMAIN, values })?);
        let facts = json!({
            "endpoint": self.endpoint,
            "bundle": self.bundle.as_ref().map(|bundle| &bundle.tenant),
            "keys": self.signing_keys(),
            "folder": System::ALL.map(|system| managed::FOLDER.on(system)),
        });
        part.summary = json!({"notes": fill("tempa/notes.md", &facts)?});
        Ok(Some(part))
    }
}
