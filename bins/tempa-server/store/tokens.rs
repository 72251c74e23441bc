//! Tokens for pipelines, scripts and operators.

use serde_json::json;
use tempa::api::Code;
use tempa::api::admin::{TokenInfo, TokenKind};

use super::{Change, DAY, Db, INSTALLATION, now, parsed, time};
use crate::input;
use crate::refusal::{Refusal, Result};
use crate::secret::{self, hash};

const DEFAULT_USES: i64 = 10_000;

pub struct NewToken<'a> {
    pub kind: TokenKind,
    pub name: &'a str,
    pub days: Option<i64>,
    pub uses: Option<i64>,
}

row! {
    struct TokenRow {
        id: String,
        tenant: Option<String>,
        kind: String,
        name: String,
        created_by: String,
        expires_at: i64,
        uses_left: Option<i64>,
        revoked_at: Option<i64>,
    }
}

macro_rules! token_columns {
    ($before:literal, $after:literal) => {
        concat!(
            $before,
            " id, tenant, kind, name, created_by, expires_at, uses_left, revoked_at ",
            $after
        )
    };
}

impl TokenRow {
    fn info(self) -> Result<TokenInfo> {
        let Self { id, tenant, kind, name, created_by, expires_at, uses_left, revoked_at } = self;
        let (kind, expires_at, revoked) = (parsed(&kind)?, time(expires_at), revoked_at.is_some());
        Ok(TokenInfo { id, tenant, kind, name, created_by, expires_at, uses_left, revoked })
    }
}

impl Db {
    /// Refuses one that is unknown, revoked or expired.
    pub async fn token(&self, token: &str) -> Result<TokenInfo> {
        let found =
            select!(TokenRow, token_columns!("SELECT", "FROM tokens WHERE hash = $1"), hash(token));
        let refused = |why: String| Err(Refusal::new(Code::InvalidToken, why));
        match found.fetch_optional(&self.reads).await?.map(TokenRow::info).transpose()? {
            None => refused("this control plane does not know that token".into()),
            Some(info) if info.revoked => refused(format!("the token `{}` was revoked", info.name)),
            Some(info) if info.expires_at.as_second() <= now() => refused(format!(
                "the token `{}` expired on {}",
                info.name,
                info.expires_at.strftime("%F")
            )),
            Some(info) => Ok(info),
        }
    }

    /// The oldest first.
    pub async fn tokens_of(&self, tenant: &str) -> Result<Vec<TokenInfo>> {
        let text =
            token_columns!("SELECT", "FROM tokens WHERE tenant = $1 ORDER BY created_at, id");
        let rows = select!(TokenRow, text, tenant).fetch_all(&self.reads).await?;
        rows.into_iter().map(TokenRow::info).collect()
    }

    /// Those of every tenant, and the operators'.
    pub async fn tokens(&self) -> Result<Vec<TokenInfo>> {
        let rows =
            select!(TokenRow, token_columns!("SELECT", "FROM tokens ORDER BY created_at, id"));
        rows.fetch_all(&self.reads).await?.into_iter().map(TokenRow::info).collect()
    }
}

impl Change {
    /// Returns the token, which is never known again.
    pub async fn create_token(&mut self, new: &NewToken<'_>) -> Result<(String, TokenInfo)> {
        let (kind, name) = (new.kind, input::line("the token's name", new.name)?);
        // Every user of a managed machine can read its enrolment token.
        let (usual, longest) = if kind == TokenKind::Enrol { (30, 30) } else { (90, 366) };
        let days = new.days.unwrap_or(usual);
        if name.is_empty() || !(1..=longest).contains(&days) {
            return Err(Refusal::invalid(format!(
                "this token needs a name, and lasts 1 to {longest} days"
            )));
        }
        let uses_left = match (kind, new.uses) {
            (TokenKind::Enrol, uses) if uses.is_none_or(|uses| uses > 0) => {
                uses.or(Some(DEFAULT_USES))
            }
            (_, None) => None,
            _ => {
                return Err(Refusal::invalid("only an enrolment token has uses, and at least one"));
            }
        };
        let tenant = Some(self.tenant.clone()).filter(|tenant| tenant != INSTALLATION);
        let scope = tenant.as_ref().map(|tenant| format!("{tenant}.")).unwrap_or_default();
        let (token, id) = ([kind.prefix(), &scope, &secret::random()?].concat(), secret::id()?);
        let text = token_columns!(
            "INSERT INTO tokens VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, NULL) RETURNING",
            ""
        );
        let (now, kind_name) = (now(), kind.to_string());
        let rows = select!(
            TokenRow,
            text,
            &id,
            hash(&token),
            tenant,
            kind_name,
            name,
            &self.actor,
            now,
            now + days * DAY,
            uses_left
        );
        let info = rows.fetch_one(&mut *self.tx).await?.info()?;
        let details =
            json!({"name": name, "kind": kind, "expires_at": info.expires_at, "uses": uses_left});
        self.record(&action(kind, "create"), &id, details).await?;
        Ok((token, info))
    }

    pub async fn revoke_token(&mut self, token: &TokenInfo) -> Result<()> {
        let text = "UPDATE tokens SET revoked_at = $2 WHERE id = $1 AND revoked_at IS NULL";
        if sql!(text, &token.id, now()).execute(&mut *self.tx).await?.rows_affected() > 0 {
            self.record(&action(token.kind, "revoke"), &token.id, json!({"name": token.name}))
                .await?;
        }
        Ok(())
    }

    pub(super) async fn spend_use(&mut self, token: &TokenInfo) -> Result<()> {
        let text = "UPDATE tokens SET uses_left = uses_left - 1
            WHERE id = $1 AND uses_left > 0 AND revoked_at IS NULL";
        if sql!(text, &token.id).execute(&mut *self.tx).await?.rows_affected() == 0 {
            let message =
                format!("the token `{}` has enrolled as many devices as it may", token.name);
            return Err(Refusal::new(Code::InvalidToken, message));
        }
        Ok(())
    }
}

/// What the audit log calls a token of this kind, such as `config-token`.
pub fn noun(kind: TokenKind) -> String {
    format!("{}-token", if kind == TokenKind::ConfigRead { TokenKind::Config } else { kind })
}

fn action(kind: TokenKind, verb: &str) -> String {
    format!("{}.{verb}", noun(kind).replace('-', "_"))
}
