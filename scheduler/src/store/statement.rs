//! A statement and its answer, in the form that both databases share.

use futures::{Stream, TryStreamExt};
use sqlx::{
    Any, Either,
    any::{AnyArguments, AnyQueryResult, AnyRow},
    query::Query,
};

/// A statement with its arguments bound.
pub(super) type Statement = Query<'static, Any, AnyArguments>;

/// All that the database has said to a statement.
#[derive(Default)]
pub(super) struct Answer {
    pub rows: Vec<AnyRow>,
    pub changed_rows: u64,
}

impl Answer {
    /// Reads an answer to its end. The rows come before the commit, which can still fail.
    pub(super) async fn collect(
        parts: impl Stream<Item = sqlx::Result<Either<AnyQueryResult, AnyRow>>>,
    ) -> sqlx::Result<Self> {
        let mut parts = std::pin::pin!(parts);
        let mut answer = Self::default();
        while let Some(part) = parts.try_next().await? {
            match part {
                Either::Left(done) => answer.changed_rows += done.rows_affected(),
                Either::Right(row) => answer.rows.push(row),
            }
        }
        Ok(answer)
    }
}
