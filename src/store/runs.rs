//! Runs and their leases. Every write that a run causes is guarded by its lease.

use jiff::SignedDuration;
use sqlx::{query, query_as};

use super::{Handoff, Result, Tx, decode, encode};
use crate::domain::ids::RunId;
use crate::domain::run::Job;

const TERM: SignedDuration = SignedDuration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lease {
    pub run: RunId,
    epoch: i64,
}

/// A run that is this daemon's to do.
#[derive(Debug)]
pub struct Claim {
    pub lease: Lease,
    pub job: Job,
    /// How often it was taken up again since it last finished a step.
    pub restarts: i64,
    pub is_cancelled: bool,
}

impl Lease {
    /// Whether the run may have been begun before.
    pub fn is_inherited(self) -> bool {
        self.epoch > 1
    }
}

impl Tx {
    pub async fn start_run(&mut self, run: RunId, job: Job) -> Result<()> {
        query("INSERT INTO runs (id, job, epoch, lease_until, restarts, cancelled) VALUES ($1, $2, 1, $3, 0, 0)")
            .bind(run.0)
            .bind(encode(&job)?)
            .bind(self.term_end())
            .execute(&mut self.connection)
            .await?;
        let lease = Lease { run, epoch: 1 };
        self.handoffs.push(Handoff::Run(Claim { lease, job, restarts: 0, is_cancelled: false }));
        Ok(())
    }

    pub async fn cancel_run(&mut self, run: RunId) -> Result<()> {
        query("UPDATE runs SET cancelled = 1 WHERE id = $1")
            .bind(run.0)
            .execute(&mut self.connection)
            .await?;
        self.handoffs.push(Handoff::Cancel(run));
        Ok(())
    }

    /// False if the lease is lost, as for the next two.
    pub async fn renew(&mut self, lease: Lease) -> Result<bool> {
        let renewal = query("UPDATE runs SET lease_until = $3 WHERE id = $1 AND epoch = $2");
        let renewal = renewal.bind(lease.run.0).bind(lease.epoch).bind(self.term_end());
        Ok(renewal.execute(&mut self.connection).await?.rows_affected() == 1)
    }

    /// Records that the run is getting somewhere, or that it was put down on purpose.
    pub async fn vouch_for(&mut self, lease: Lease) -> Result<bool> {
        self.guarded("UPDATE runs SET restarts = 0 WHERE id = $1 AND epoch = $2", lease).await
    }

    pub async fn end_run(&mut self, lease: Lease) -> Result<bool> {
        self.guarded("DELETE FROM runs WHERE id = $1 AND epoch = $2", lease).await
    }

    /// Takes over the runs whose lease has run out, or at start all of them.
    pub async fn claim_runs(&mut self, all: bool) -> Result<usize> {
        let mut rows: Vec<(i64, String, i64, i64, i64)> = query_as(
            "UPDATE runs SET epoch = epoch + 1, restarts = restarts + 1, lease_until = $1 WHERE lease_until < $2
             RETURNING id, job, epoch, restarts, cancelled",
        )
        .bind(self.term_end())
        .bind(if all { i64::MAX } else { self.millis() })
        .fetch_all(&mut self.connection)
        .await?;
        rows.sort_unstable_by_key(|row| row.0);
        let claimed = rows.len();
        for (id, job, epoch, restarts, cancelled) in rows {
            let lease = Lease { run: RunId(id), epoch };
            match decode(job) {
                Ok(job) => self.handoffs.push(Handoff::Run(Claim {
                    lease,
                    job,
                    restarts,
                    is_cancelled: cancelled == 1,
                })),
                Err(error) => tracing::error!(run = id, %error, "a stored run is skipped"),
            }
        }
        Ok(claimed)
    }

    async fn guarded(&mut self, sql: &'static str, lease: Lease) -> Result<bool> {
        let change = query(sql).bind(lease.run.0).bind(lease.epoch);
        Ok(change.execute(&mut self.connection).await?.rows_affected() == 1)
    }

    fn term_end(&self) -> i64 {
        (self.now + TERM).as_millisecond()
    }
}
