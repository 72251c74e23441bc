//! A device's tokens: `PREFIXdevice.family.counter.expiry.MAC`. One for telemetry has its repo before the MAC.

use data_encoding::BASE64URL_NOPAD;
use tempa::api::oauth::Tokens;
use tempa::config::RepoKey;

use crate::secret::Secret;
use crate::store::devices::{Generation, Issued};
use crate::store::{DAY, now};

pub struct Kind {
    pub prefix: &'static str,
    pub lifetime: i64,
}

pub const ACCESS: Kind = Kind { prefix: "tat_", lifetime: 60 * 60 };
/// Each refresh starts the time anew, so this only ends a login that has lain unused.
pub const REFRESH: Kind = Kind { prefix: "trt_", lifetime: 180 * DAY };
pub const TELEMETRY: Kind = Kind { prefix: "ttt_", lifetime: DAY };

impl Kind {
    pub fn write(
        &self,
        secret: &Secret,
        generation: &Generation,
        repo: Option<&RepoKey>,
    ) -> String {
        let Generation { device, family, counter } = generation;
        let mut claims =
            format!("{}{device}.{family}.{counter}.{}", self.prefix, now() + self.lifetime);
        claims.extend(
            repo.map(|repo| format!(".{}", BASE64URL_NOPAD.encode(repo.as_str().as_bytes()))),
        );
        format!("{claims}.{}", secret.tag("device token", &claims))
    }

    /// The error says why it is no good.
    pub fn read(
        &self,
        secret: &Secret,
        token: &str,
    ) -> Result<(Generation, Option<RepoKey>), &'static str> {
        let genuine = || {
            let (claims, tag) = token.rsplit_once('.')?;
            let fields = claims.strip_prefix(self.prefix)?.split('.');
            let mut fields = Some(fields).filter(|_| secret.made(tag, "device token", claims))?;
            let device = fields.next()?.to_owned();
            let mut number = || fields.next()?.parse::<i64>().ok();
            let (generation, expires_at) =
                (Generation { device, family: number()?, counter: number()? }, number()?);
            let repo = |text: &str| {
                RepoKey::from_remote(
                    str::from_utf8(&BASE64URL_NOPAD.decode(text.as_bytes()).ok()?).ok()?,
                )
            };
            Some(((generation, fields.next().and_then(repo)), expires_at))
        };
        match genuine() {
            Some((claims, expires_at)) if now() < expires_at => Ok(claims),
            Some(_) => Err("this device's token has expired"),
            None => Err("this control plane did not issue that token"),
        }
    }
}

pub fn issue(secret: &Secret, Issued { generation, tenant, email }: Issued) -> Tokens {
    Tokens {
        token_type: "Bearer".into(),
        access_token: ACCESS.write(secret, &generation, None),
        expires_in: ACCESS.lifetime,
        refresh_token: REFRESH.write(secret, &generation, None),
        device_id: generation.device,
        tenant,
        user: email,
    }
}
