//! Ed25519 keys. A private key is stored as PKCS#8 PEM, so OpenSSL can make and read one too.

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};

use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, EncodePrivateKey, KeypairBytes};
use ed25519_dalek::{Signature, Signer, VerifyingKey};
use serde::{Deserialize, Serialize};

use crate::disk::{self, Access, AtPath, DiskError};

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("{} does not hold an Ed25519 private key in PEM form", .0.display())]
    NotAKey(PathBuf),
    #[error("{} already exists", .0.display())]
    Exists(PathBuf),
    #[error("cannot make a key: {0}")]
    Generation(String),
    #[error(transparent)]
    Disk(#[from] DiskError),
}

pub struct SigningKey(ed25519_dalek::SigningKey);

impl SigningKey {
    pub fn generate() -> Result<Self, KeyError> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|error| KeyError::Generation(error.to_string()))?;
        Ok(Self::from_secret(&secret))
    }

    pub fn from_secret(secret: &[u8; 32]) -> Self {
        Self(ed25519_dalek::SigningKey::from_bytes(secret))
    }

    pub fn load(path: &Path) -> Result<Self, KeyError> {
        let text = crate::disk::read_text(path)?;
        let pem = Vec::from_iter(text.lines().map(str::trim)).join("\n");
        ed25519_dalek::SigningKey::from_pkcs8_pem(pem.trim())
            .map(Self)
            .map_err(|_| KeyError::NotAKey(path.to_owned()))
    }

    /// Writes a new file that only its owner can read. Never replaces one.
    pub fn save(&self, path: &Path) -> Result<(), KeyError> {
        // Without the optional public half, which OpenSSL does not read.
        let secret = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        let pem = secret
            .to_pkcs8_pem(LineEnding::LF)
            .map_err(|error| KeyError::Generation(error.to_string()))?;
        disk::make_parent(path, Access::Private).at("create", path)?;
        let mut file = match disk::options(Access::Private).write(true).create_new(true).open(path)
        {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {
                return Err(KeyError::Exists(path.to_owned()));
            }
            other => other.at("create", path)?,
        };
        let written = file.write_all(pem.as_bytes()).and_then(|()| file.sync_data());
        if written.is_err() {
            disk::remove(path)?;
        }
        Ok(written.at("write", path)?)
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    pub(crate) fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

/// Written as 64 hex digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct PublicKey(
    #[serde(with = "hex")]
    #[schemars(with = "String")]
    [u8; 32],
);

impl PublicKey {
    pub(crate) fn signed(&self, message: &[u8], signature: &[u8; 64]) -> bool {
        VerifyingKey::from_bytes(&self.0)
            .and_then(|key| key.verify_strict(message, &Signature::from_bytes(signature)))
            .is_ok()
    }
}

impl std::str::FromStr for PublicKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = hex::FromHex::from_hex(text.trim()).ok();
        let on_curve = bytes.filter(|bytes| VerifyingKey::from_bytes(bytes).is_ok());
        on_curve.map(Self).ok_or("a public key is the 64 hex digits that `tempa-admin keys` prints")
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}
