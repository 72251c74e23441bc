//! Deletes what has expired, and the events and totals that are past their tenant's
//! `retention_days`. The audit log is never cut, so its chain stays verifiable from the start.

use super::{DAY, Db, now};
use crate::refusal::Result;

impl Db {
    /// A device code stays an hour longer, so that a late poll is told why.
    pub async fn sweep(&self) -> Result<()> {
        for text in [
            "DELETE FROM device_codes WHERE expires_at < $1 - 3600",
            "DELETE FROM links WHERE expires_at < $1",
            "DELETE FROM sessions WHERE expires_at < $1",
            "DELETE FROM code_attempts WHERE expires_at < $1",
            "DELETE FROM invitations WHERE expires_at < $1",
        ] {
            sql!(text, now()).execute(&self.writes).await?;
        }
        Ok(())
    }

    /// In small steps, so that no other write waits for long.
    pub async fn apply_retention(&self) -> Result<()> {
        for tenant in self.tenants().await? {
            let Some(live) = self.live_config(&tenant.id).await? else { continue };
            let days = live.facts()?.retention;
            let before = |days: u64| now() - days.min(100_000) as i64 * DAY;
            let (events, totals) = (before(days.events), before(days.aggregates));

            let with_old = "SELECT id FROM devices WHERE tenant = $1
                AND EXISTS (SELECT 1 FROM events WHERE device = devices.id AND time < $2)";
            for (device,) in
                select!((String,), with_old, &tenant.id, events).fetch_all(&self.reads).await?
            {
                let text = "DELETE FROM events WHERE device = $1 AND time < $2";
                sql!(text, device, events).execute(&self.writes).await?;
            }
            let with_old = "SELECT DISTINCT rule FROM hits WHERE tenant = $1 AND time < $2";
            for (rule,) in
                select!((String,), with_old, &tenant.id, events).fetch_all(&self.reads).await?
            {
                let text = "DELETE FROM hits WHERE tenant = $1 AND rule = $2 AND time < $3";
                sql!(text, &tenant.id, rule, events).execute(&self.writes).await?;
            }
            for (text, limit) in [
                // What names a device or a session goes with the events.
                ("DELETE FROM rule_devices WHERE tenant = $1 AND last_day < $2", events / DAY),
                ("DELETE FROM usage WHERE tenant = $1 AND day < $2", events / DAY),
                ("DELETE FROM work_spans WHERE tenant = $1 AND since < $2", events),
                ("DELETE FROM work_items WHERE tenant = $1 AND updated_at < $2", events),
                ("DELETE FROM counts WHERE tenant = $1 AND day < $2", totals / DAY),
                ("DELETE FROM usage_totals WHERE tenant = $1 AND day < $2", totals / DAY),
            ] {
                sql!(text, &tenant.id, limit).execute(&self.writes).await?;
            }
        }
        Ok(())
    }
}
