//! Appends a batch of events, and keeps the indexes over them in step.

use paddock_agent::run::{Answer, Call, CallStatus, Choice, Event, Goal, Record, Run, Status};
use paddock_agent::{Batch, Durability};
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};

use super::runs::Memory;
use super::{call_hash, count, to_json};

/// How much of a call's arguments `runs list` can show.
const GOAL_CHARACTERS: usize = 200;

pub(super) fn takes_ownership(batch: &Batch<'_>) -> bool {
    batch.records.iter().any(|it| matches!(it.event, Event::Started(_) | Event::Resumed))
}

/// Whether the run was where `batch` expects it, and so was appended to.
pub(super) fn append(
    db: &mut Connection,
    batch: &Batch<'_>,
    owner: Option<&str>,
) -> rusqlite::Result<bool> {
    if batch.durability == Durability::Process {
        return write(db, batch, owner);
    }
    db.pragma_update(None, "synchronous", "FULL")?;
    let written = write(db, batch, owner);
    db.pragma_update(None, "synchronous", "NORMAL")?;
    written
}

fn write(db: &mut Connection, batch: &Batch<'_>, owner: Option<&str>) -> rusqlite::Result<bool> {
    let tx = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let Some(key) = summarise(&tx, batch, owner)? else { return Ok(false) };
    for (seq, record) in (count(batch.after)..).zip(batch.records) {
        let sql = "INSERT INTO events VALUES (?, ?, ?)";
        tx.prepare_cached(sql)?.execute(params![key, seq, to_json(record)?])?;
        index(&tx, key, batch.run, record)?;
    }
    for blob in batch.blobs {
        let sql = "INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)";
        tx.prepare_cached(sql)?.execute(params![key, blob.name, blob.bytes])?;
    }
    tx.commit().map(|()| true)
}

/// Writes the run's row, and returns its key unless another process wrote first.
fn summarise(
    tx: &Transaction<'_>,
    batch: &Batch<'_>,
    owner: Option<&str>,
) -> rusqlite::Result<Option<i64>> {
    let run = batch.run;
    let turn = run.start.session.as_ref().map(|_| run);
    let memory = turn.map(|run| to_json(&Memory::of(run))).transpose()?;
    let now = params![
        run.id,
        run.updated.as_millisecond(),
        run.status().to_string(),
        owner.filter(|_| run.status() == Status::Running),
        count(run.events),
        count(run.replies()),
        count(run.tokens()),
        run.cost,
        count(run.open_approvals().count()),
        turn.and_then(Run::answer),
        turn.and_then(|run| run.marks.private.as_ref()),
        turn.and_then(|run| run.marks.untrusted.as_ref()),
        memory,
    ];
    if batch.after > 0 {
        let sql = "UPDATE runs SET updated = ?2, status = ?3,
                       owner = iif(?3 = 'running', coalesce(?4, owner), NULL), events = ?5, steps = ?6,
                       tokens = ?7, cost = ?8, open_asks = ?9, answer = ?10, private = ?11, untrusted = ?12,
                       memory = ?13
                   WHERE id = ?1 AND events = ?14 RETURNING key";
        let expected = count(batch.after);
        let all = [now, params![expected]].concat();
        return tx.prepare_cached(sql)?.query_row(all.as_slice(), |row| row.get(0)).optional();
    }
    let (goal, call) = match &run.start.goal {
        Goal::Call { tool, args } => (
            format!("{:.GOAL_CHARACTERS$}", run.start.goal.to_string()),
            Some(call_hash(tool, args)),
        ),
        task => (task.to_string(), None),
    };
    let sql = "INSERT OR IGNORE INTO runs (id, updated, status, owner, events, steps, tokens, cost,
                   open_asks, answer, private, untrusted, memory, kind, session, goal, call, started, parent)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let once = params![
        run.start.kind,
        run.start.session,
        goal,
        call,
        run.started.as_millisecond(),
        run.start.parent
    ];
    let inserted = tx.prepare_cached(sql)?.execute([now, once].concat().as_slice())?;
    Ok((inserted == 1).then(|| tx.last_insert_rowid()))
}

fn index(tx: &Transaction<'_>, key: i64, run: &Run, record: &Record) -> rusqlite::Result<()> {
    match &record.event {
        Event::Answered(id, answer) => remember(tx, run, id, answer, record),
        Event::Sending(id, _)
        | Event::Received(id, _)
        | Event::Observed(id, _)
        | Event::Settled(id, _) => {
            let sent_effects = |call: &&Call| call.exchanges.values().any(|it| it.sent.effect);
            run.call(*id).filter(sent_effects).map_or(Ok(()), |call| track_doubts(tx, key, call))
        }
        _ => Ok(()),
    }
}

fn remember(
    tx: &Transaction<'_>,
    run: &Run,
    id: &str,
    answer: &Answer,
    record: &Record,
) -> rusqlite::Result<()> {
    let only_in = match answer.choice {
        Choice::Run => Some(run.root()),
        Choice::Always => None,
        _ => return Ok(()),
    };
    // An answer that came second decided nothing.
    let decided = Some((answer.clone(), record.at));
    let asks = run.approvals.iter().filter(|it| it.ask.id == id && it.answer == decided);
    for entry in asks.flat_map(|approval| approval.ask.remembered()) {
        let row = params![id, only_in, to_json(&entry)?, answer.by, record.at.as_millisecond()];
        tx.prepare_cached("INSERT INTO remembered VALUES (?, ?, ?, ?, ?)")?.execute(row)?;
    }
    Ok(())
}

fn track_doubts(tx: &Transaction<'_>, key: i64, call: &Call) -> rusqlite::Result<()> {
    let id = count(call.id.0);
    tx.prepare_cached("DELETE FROM doubts WHERE run = ? AND call = ?")?.execute([key, id])?;
    let ended = call.outcome.is_some();
    let in_doubt = if ended {
        call.status() == CallStatus::Unknown
    } else {
        call.unanswered_effect().is_some() && call.settlement.is_none()
    };
    if !in_doubt {
        return Ok(());
    }
    let requests = call.effects().map(|exchange| exchange.sent.digest.clone());
    for subject in requests.chain(call.args().map(|args| call_hash(&call.name, args))) {
        let sql = "INSERT OR IGNORE INTO doubts VALUES (?, ?, ?, ?)";
        tx.prepare_cached(sql)?.execute(params![key, id, subject, ended])?;
    }
    Ok(())
}
