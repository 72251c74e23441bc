//! Tokens and cost, added up for each session and, so that reports stay quick, for each node and day.

use std::array::from_fn;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;
use serde_json::{Value, json};
use sqlx::AnyConnection;
use tempa::api::usage::{By, Usage};
use tempa::telemetry::Happening;

use super::events::{New, key};
use super::reports::{Period, Scope, date};
use super::{DAY, Db, to_json};
use crate::refusal::Result;

/// No request costs that much, and sums stay far from overflowing.
const MAX_DOLLARS: f64 = 10_000.0;

/// In the order of the tables' columns. Only totals have the last, which counts sessions.
type Amounts = [i64; 8];

/// A row of `usage`, without its amounts.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Booking {
    device: String,
    session: String,
    day: i64,
    tenant: String,
    node: String,
    harness: String,
    model: String,
    item: String,
}

type Bookings = BTreeMap<Booking, Amounts>;
/// By tenant, facet, node, day and name.
type Totals<'a> = BTreeMap<(&'a str, &'static str, &'a str, i64, &'a str), Amounts>;

/// A device, with the other devices of its person.
pub struct Own<'a> {
    pub device: &'a str,
    pub person: Option<&'a str>,
}

macro_rules! sums {
    ($name:literal, $sessions:literal, $rows:literal) => {
        concat!(
            "SELECT CASE $4 WHEN 'total' THEN '' WHEN 'day' THEN CAST(day AS TEXT) ELSE ", $name, " END, CAST(", $sessions, " AS BIGINT),
                CAST(sum(requests) AS BIGINT), CAST(sum(unpriced) AS BIGINT), CAST(sum(input) AS BIGINT), CAST(sum(output) AS BIGINT),
                CAST(sum(cache_read) AS BIGINT), CAST(sum(cache_write) AS BIGINT), CAST(sum(microdollars) AS BIGINT)
            FROM ", $rows, " AND tenant = $2 AND day >= $3 GROUP BY 1 HAVING sum(requests) + ", $sessions, " > 0
            ORDER BY sum(input + output + cache_read + cache_write) DESC, 2 DESC, 1 LIMIT 500"
        )
    };
}

fn add(sums: &mut Amounts, amounts: Amounts, sign: i64) {
    *sums = from_fn(|index| sums[index] + sign * amounts[index]);
}

/// The model, and what was used of it.
fn used(what: &Happening) -> Option<(&str, Amounts)> {
    match what {
        Happening::Started { model } => Some((model, Amounts::default())),
        Happening::Requested(request) => {
            let cost = request
                .cost_usd
                .map(|dollars| (dollars.clamp(0.0, MAX_DOLLARS) * 1e6).round() as i64);
            let tokens = [
                request.input_tokens,
                request.output_tokens,
                request.cache_read_tokens,
                request.cache_write_tokens,
            ];
            let [input, output, read, written] = tokens.map(i64::from);
            Some((
                &request.model,
                [1, cost.is_none().into(), input, output, read, written, cost.unwrap_or(0), 0],
            ))
        }
        _ => None,
    }
}

/// A session counts once for each name, on the first day that it had it.
fn tally<'a>(totals: &mut Totals<'a>, bookings: &'a Bookings, sign: i64) {
    let mut counted = HashSet::new();
    for (one, &(mut amounts)) in bookings {
        for (facet, name) in [
            ("team", &one.node),
            ("harness", &one.harness),
            ("model", &one.model),
            ("item", &one.item),
        ] {
            for node in ["", &one.node] {
                amounts[7] = counted.insert((&one.session, facet, node, name)).into();
                add(
                    totals.entry((&one.tenant, facet, node, one.day, name)).or_default(),
                    amounts,
                    sign,
                );
            }
        }
    }
}

fn row(key: impl Serialize, amounts: Amounts) -> Value {
    let key = json!(key).as_array().cloned().unwrap_or_default();
    key.into_iter().chain(amounts.map(Value::from)).collect()
}

impl Db {
    /// Rewrites the rows of the sessions in `events`, and adds the difference to the totals.
    pub(super) async fn add_usage(&self, tx: &mut AnyConnection, events: &[New<'_>]) -> Result<()> {
        let matters = |new: &&New<'_>| {
            matches!(new.event.what, Happening::Worked { .. }) || used(&new.event.what).is_some()
        };
        let events = Vec::from_iter(events.iter().filter(matters));
        if events.is_empty() {
            return Ok(());
        }
        // Another replica may have events of the same session.
        for tenant in BTreeSet::from_iter(events.iter().map(|new| new.tenant))
            .into_iter()
            .filter(|_| !self.is_sqlite)
        {
            sql!("SELECT 1 FROM pg_advisory_xact_lock(hashtext($1))", tenant)
                .execute(&mut *tx)
                .await?;
        }
        let spans = self.add_work(tx, &events).await?;
        let before = self.take_bookings(tx, &events).await?;
        let mut after = Bookings::new();
        for (mut one, amounts) in before.clone() {
            // A harness's own telemetry arrives sooner than the hook's word of the item.
            if spans.is_first(&one.session) {
                one.item = spans.item_at(&one.session, 0).to_owned();
            }
            add(after.entry(one).or_default(), amounts, 1);
        }
        for new in events {
            let Some((model, amounts)) = used(&new.event.what) else { continue };
            let (session, event) = (new.session(), &new.event);
            let booking = Booking {
                device: new.device.to_owned(),
                item: spans.item_at(&session, new.time).to_owned(),
                session,
                day: new.time / DAY,
                tenant: new.tenant.to_owned(),
                node: event.node.clone(),
                harness: key(&event.harness).to_owned(),
                model: key(model).to_owned(),
            };
            add(after.entry(booking).or_default(), amounts, 1);
        }

        let text = "INSERT INTO usage SELECT value ->> 0, value ->> 1, CAST(value ->> 2 AS BIGINT), value ->> 3, value ->> 4, value ->> 5,
            value ->> 6, value ->> 7, CAST(value ->> 8 AS BIGINT), CAST(value ->> 9 AS BIGINT), CAST(value ->> 10 AS BIGINT),
            CAST(value ->> 11 AS BIGINT), CAST(value ->> 12 AS BIGINT), CAST(value ->> 13 AS BIGINT), CAST(value ->> 14 AS BIGINT) FROM EACH($1)";
        let rows = after.iter().map(
            |(Booking { device, session, day, tenant, node, harness, model, item }, amounts)| {
                row((device, session, day, tenant, node, harness, model, item), *amounts)
            },
        );
        self.for_rows(tx, text, Vec::from_iter(rows)).await?;

        let mut totals = Totals::new();
        tally(&mut totals, &after, 1);
        tally(&mut totals, &before, -1);
        totals.retain(|_, amounts| *amounts != Amounts::default());
        let text = "INSERT INTO usage_totals AS sums SELECT value ->> 0, value ->> 1, value ->> 2, CAST(value ->> 3 AS BIGINT), value ->> 4,
                CAST(value ->> 5 AS BIGINT), CAST(value ->> 6 AS BIGINT), CAST(value ->> 7 AS BIGINT), CAST(value ->> 8 AS BIGINT),
                CAST(value ->> 9 AS BIGINT), CAST(value ->> 10 AS BIGINT), CAST(value ->> 11 AS BIGINT), CAST(value ->> 12 AS BIGINT)
            FROM EACH($1) WHERE true ON CONFLICT (tenant, facet, node, day, name) DO UPDATE SET
                requests = sums.requests + excluded.requests, unpriced = sums.unpriced + excluded.unpriced,
                input = sums.input + excluded.input, output = sums.output + excluded.output,
                cache_read = sums.cache_read + excluded.cache_read, cache_write = sums.cache_write + excluded.cache_write,
                microdollars = sums.microdollars + excluded.microdollars, sessions = sums.sessions + excluded.sessions";
        self.for_rows(
            tx,
            text,
            Vec::from_iter(totals.into_iter().map(|(key, amounts)| row(key, amounts))),
        )
        .await
    }

    /// Deletes the rows of the sessions in `events`, and returns them.
    async fn take_bookings(&self, tx: &mut AnyConnection, events: &[&New<'_>]) -> Result<Bookings> {
        type Row = (
            String,
            String,
            i64,
            String,
            String,
            String,
            String,
            String,
            i64,
            i64,
            i64,
            i64,
            i64,
            i64,
            i64,
        );
        let sessions = BTreeSet::from_iter(events.iter().map(|new| (new.device, new.session())));
        let text = "DELETE FROM usage WHERE (device, session) IN (SELECT value ->> 0, value ->> 1 FROM EACH($1))
            RETURNING device, session, day, tenant, node, harness, model, item,
            requests, unpriced, input, output, cache_read, cache_write, microdollars";
        let rows = select!(Row, self.in_dialect(text), to_json(&sessions)?).fetch_all(tx).await?;
        let booking = |(
            device,
            session,
            day,
            tenant,
            node,
            harness,
            model,
            item,
            a,
            b,
            c,
            d,
            e,
            f,
            g,
        ): Row| {
            (
                Booking { device, session, day, tenant, node, harness, model, item },
                [a, b, c, d, e, f, g, 0],
            )
        };
        Ok(rows.into_iter().map(booking).collect())
    }

    /// The 500 with the most tokens. Days come in their order.
    pub async fn usage(
        &self,
        scope: &Scope,
        period: Period,
        by: By,
        own: Option<&Own<'_>>,
    ) -> Result<Vec<Usage>> {
        type Row = (String, i64, i64, i64, i64, i64, i64, i64, i64);
        let (text, first, last) = match own {
            None => (
                sums!("name", "sum(sessions)", "usage_totals WHERE facet = $5 AND node AMONG($1)"),
                scope.list()?,
                // Each session has one harness, so those rows add up to the whole.
                if matches!(by, By::Total | By::Day) { By::Harness } else { by }.to_string(),
            ),
            Some(own) => (
                sums!(
                    "CASE $4 WHEN 'team' THEN node WHEN 'harness' THEN harness WHEN 'model' THEN model ELSE item END",
                    "count(DISTINCT session)",
                    "usage WHERE device IN (SELECT id FROM devices WHERE tenant = $2 AND (id = $1 OR email = $5))"
                ),
                own.device.to_owned(),
                own.person.unwrap_or_default().to_owned(),
            ),
        };
        let rows = select!(
            Row,
            self.in_dialect(text),
            first,
            &scope.tenant,
            period.first_day(),
            by.to_string(),
            last
        );
        let usage =
            |(name, sessions, requests, unpriced, input, output, read, written, cost): Row| Usage {
                name: match by {
                    By::Day => name.parse().ok().map(|day| date(day).to_string()),
                    _ => Some(name).filter(|name| !name.is_empty()),
                },
                sessions: sessions as u64,
                requests: requests as u64,
                input_tokens: input as u64,
                output_tokens: output as u64,
                cache_read_tokens: read as u64,
                cache_write_tokens: written as u64,
                cost_usd: (requests > unpriced).then(|| cost as f64 / 1e6),
                unpriced_requests: unpriced as u64,
            };
        let mut all = Vec::from_iter(rows.fetch_all(&self.reads).await?.into_iter().map(usage));
        if by == By::Day {
            all.sort_by(|one, other| one.name.cmp(&other.name));
        }
        Ok(all)
    }
}
