//! Stores that go wrong with state, order, sizes or values.

use std::sync::Arc;

use serde_json::Value;
use tenter_engine::Error;
use tenter_engine::subject::Answer;

use super::{store, store_with};
use crate::Capability;
use crate::shared::faults::{Fault, Faulty, Inner, fault};
use crate::shared::json::any_part;
use crate::suites::store::Requirement::*;
use crate::suites::store::{Event, Reply, Request, StoreSuite};

type Store = Inner<StoreSuite>;
type Answered = Answer<StoreSuite>;

pub(super) fn faults() -> Vec<Fault> {
    let garbles = |name, change| fault(ReadsBack, 2, name).of(reading(change));
    vec![
        fault(ReadIsolated, 3, "read-cache-without-tenant").of(store(read_cache_without_tenant)),
        fault(ReadIsolated, 3, "tenant-sticks-after-an-error")
            .of(store(tenant_sticks_after_an_error)),
        fault(ReadIsolated, 2, "tail-read-without-tenant").of(store(tail_read_without_tenant)),
        fault(ReadIsolated, 17, "pool-of-16-wraps-round").of(store(pool_wraps_round)),
        fault(WriteIsolated, 2, "event-ids-unique-across-tenants")
            .of(store(ids_unique_across_tenants)),
        fault(ReadsBack, 2, "forgets-everything").of(store(forgets_everything)),
        garbles("read-stops-at-100", |events| events.truncate(100)),
        garbles("read-stops-at-1000", |events| events.truncate(1000)),
        garbles("sequences-sorted-as-text", |events| {
            events.sort_by_key(|event| event.sequence.to_string())
        }),
        fault(ReadsBack, 2, "sorted-by-timestamp")
            .of(reading(|events| events.sort_by_key(|event| event.timestamp))),
        garbles("timestamp-in-32-bits", |events| {
            events.iter_mut().for_each(|event| event.timestamp = (event.timestamp as i32).into())
        }),
        garbles("null-payload-becomes-object", |events| {
            each_value(events, &|value| {
                if value.is_null() {
                    *value = serde_json::json!({})
                }
            })
        }),
        garbles("integers-with-15-digits", |events| each_value(events, &with_15_digits)),
        garbles("text-cut-at-64-kib", |events| {
            each_value(events, &|value| {
                if let Value::String(text) = value {
                    text.truncate(text.floor_char_boundary(65_535))
                }
            })
        }),
        garbles("proto-key-dropped", |events| {
            each_value(events, &|value| {
                drop(value.as_object_mut().map(|members| members.remove("__proto__")))
            })
        }),
        garbles("metadata-dropped", |events| {
            events.iter_mut().for_each(|event| event.metadata.clear())
        }),
        fault(NoCrash, 1, "nul-in-name-crashes")
            .of(failing(Error::Internal, |request| request.at().0.contains('\0'))),
        fault(NoCrash, 1, "long-name-crashes")
            .of(failing(Error::Internal, |request| request.at().1.len() > 255)),
        fault(NoCrash, 1, "deep-payload-crashes").of(failing(Error::Internal, is_too_deep)),
        fault(RefusalClean, 1, "refuses-everything").of(failing(Error::Refused, |_| true)),
        fault(RefusalClean, 1, "refuses-hyphens")
            .of(failing(Error::Refused, |request| request.at().0.contains('-'))),
        fault(RefusalClean, 2, "refuses-after-writing").of(store(refuses_after_writing)),
        fault(SubscribeComplete, 3, "delivers-twice")
            .of(polling(|events| events.extend(events.last().cloned()))),
        fault(SubscribeComplete, 3, "delivers-newest-first").of(polling(|events| events.reverse())),
        fault(SubscribeComplete, 3, "buffer-keeps-the-last-100")
            .of(polling(|events| drop(events.drain(..events.len().saturating_sub(100))))),
        fault(ListComplete, 2, "list-is-empty").of(listing(|executions, _| executions.clear())),
        fault(ListComplete, 102, "list-stops-at-100")
            .of(listing(|executions, _| executions.truncate(100))),
        fault(ListComplete, 3, "paging-ends-after-one-page")
            .of(listing(|_, cursor| *cursor = None)),
        fault(ListComplete, 4, "cursor-skips-one")
            .of(listing(|_, cursor| cursor.iter_mut().for_each(|cursor| cursor.push('\0')))),
        fault(ListIsolated, 5, "later-pages-without-tenant").of(store(later_pages_without_tenant)),
        fault(SnapshotLatest, 4, "last-saved-snapshot-wins").of(snapshot_by(|_| String::new())),
        fault(SnapshotLatest, 4, "snapshots-sorted-as-text")
            .of(snapshot_by(|sequence| sequence.to_string())),
        fault(ForkInTenant, 4, "copy-reads-any-tenants-source").of(store(copy_reads_any_tenant)),
        fault(CopyExact, 3, "copy-takes-everything")
            .of(copying(|_, through, _| *through = u64::MAX)),
        fault(CopyExact, 3, "copy-drops-null-keys")
            .of(copying(|_, _, overlay| overlay.retain(|_, value| !value.is_null()))),
        fault(CopyExact, 3, "copy-keeps-own-keys")
            .of(copying(|first, _, overlay| overlay.extend(first.metadata.clone()))),
        fault(CopyExact, 3, "copy-merges-recursively").of(copying(|first, _, overlay| {
            overlay.iter_mut().for_each(|(key, value)| blend(value, first.metadata.get(key)))
        })),
        fault(AppendOnly, 2, "conflict-is-swallowed").of(on_conflict(|_, _| Ok(Reply::DONE))),
        fault(AppendOnly, 3, "truncated-sequence-is-free")
            .of(on_conflict(truncated_sequence_is_free)),
        fault(BatchAtomic, 3, "batch-skips-taken-sequences").of(on_conflict(batch_lands_in_part)),
        fault(BatchAtomic, 2, "batch-stops-at-a-bad-value").of(store(batch_stops_at_a_bad_value)),
        fault(BatchAtomic, 2, "batch-is-a-loop").of(store(batch_is_a_loop)),
        fault(DeleteComplete, 4, "delete-keeps-snapshots").of(snapshot_after_delete()),
        fault(DeleteComplete, 3, "delete-keeps-the-list-entry")
            .of(store(delete_keeps_the_list_entry)),
        fault(DeleteComplete, 3, "delete-does-nothing").of(store(delete_does_nothing)),
        fault(TruncateKeepsStart, 3, "truncate-stops-one-short")
            .of(truncating(|through| through.saturating_sub(1))),
        fault(TruncateKeepsStart, 3, "truncate-through-0-means-all")
            .of(truncating(|through| if through == 0 { u64::MAX } else { through })),
        fault(Durable, 2, "claims-durable-in-memory")
            .of(store_with(&[Capability::Durable], &[], unchanged))
            .in_a_process(),
        fault(OneWinner, 2, "claims-shared-in-memory")
            .of(store_with(&[Capability::Shared], &[], unchanged))
            .in_a_process(),
    ]
}

fn replying(change: impl Fn(&Request, &mut Reply) + Send + Sync + 'static) -> Faulty {
    store(move |inner: &mut Store, request: Request| {
        let mut reply = inner.pass(&request)?;
        change(&request, &mut reply);
        Ok(reply)
    })
}

fn reading(change: fn(&mut Vec<Event>)) -> Faulty {
    replying(move |request, reply| {
        if let (Request::Read { .. }, Reply::Events { events }) = (request, reply) {
            change(events)
        }
    })
}

fn polling(change: fn(&mut Vec<Event>)) -> Faulty {
    replying(move |request, reply| {
        if let (Request::Poll { .. }, Reply::Events { events }) = (request, reply) {
            change(events)
        }
    })
}

fn listing(change: fn(&mut Vec<String>, &mut Option<String>)) -> Faulty {
    replying(move |_, reply| {
        if let Reply::Executions { executions, next_cursor } = reply {
            change(executions, next_cursor)
        }
    })
}

fn failing(kind: fn(String) -> Error, applies: fn(&Request) -> bool) -> Faulty {
    store(
        move |inner: &mut Store, request: Request| {
            if applies(&request) { Err(kind("no".into())) } else { inner.pass(&request) }
        },
    )
}

fn on_conflict(instead: fn(&mut Store, Request) -> Answered) -> Faulty {
    store(move |inner: &mut Store, request: Request| {
        inner.pass(&request).or_else(|_| instead(inner, request))
    })
}

fn truncating(change: fn(u64) -> u64) -> Faulty {
    store(move |inner: &mut Store, mut request: Request| {
        if let Request::Truncate { through, .. } = &mut request {
            *through = change(*through);
        }
        inner.pass(&request)
    })
}

fn copying(change: fn(&Event, &mut u64, &mut serde_json::Map<String, Value>)) -> Faulty {
    store(move |inner: &mut Store, mut request: Request| {
        if let Request::CopyPrefix { tenant, from, through, metadata, .. } = &mut request {
            log(inner, (tenant, from))
                .first()
                .into_iter()
                .for_each(|first| change(first, through, metadata));
        }
        inner.pass(&request)
    })
}

fn log(inner: &mut Store, (tenant, execution): (&str, &str)) -> Vec<Event> {
    match inner.pass(&Request::Read { tenant: tenant.into(), execution: execution.into(), from: 0 })
    {
        Ok(Reply::Events { events }) => events,
        _ => Vec::new(),
    }
}

fn each_value(events: &mut [Event], change: &dyn Fn(&mut Value)) {
    fn visit(value: &mut Value, change: &dyn Fn(&mut Value)) {
        change(value);
        value.as_object_mut().into_iter().flatten().for_each(|(_, member)| visit(member, change));
    }
    events.iter_mut().for_each(|event| visit(&mut event.payload, change));
}

fn is_too_deep(request: &Request) -> bool {
    matches!(request, Request::Append { event, .. } if depth(&event.payload) > 32)
}

fn depth(value: &Value) -> usize {
    let parts = value
        .as_array()
        .into_iter()
        .flatten()
        .chain(value.as_object().into_iter().flat_map(|members| members.values()));
    1 + parts.map(depth).max().unwrap_or(0)
}

fn blend(new: &mut Value, old: Option<&Value>) {
    if let (Value::Object(new), Some(Value::Object(old))) = (new, old) {
        old.iter().for_each(|(key, member)| {
            blend(new.entry(key).or_insert(member.clone()), Some(member))
        });
    }
}

fn with_15_digits(value: &mut Value) {
    if let Some(number) = value.as_i64().filter(|number| number.abs() >= 10_i64.pow(15)) {
        *value = (number / 10 * 10).into();
    }
}

fn unchanged(inner: &mut Store, request: Request) -> Answered {
    inner.pass(&request)
}

fn forgets_everything(inner: &mut Store, request: Request) -> Answered {
    let stores = request.is_write() && !matches!(request, Request::Subscribe { .. });
    if stores { Ok(Reply::DONE) } else { inner.pass(&request) }
}

fn read_cache_without_tenant(inner: &mut Store, request: Request) -> Answered {
    if let Request::Read { execution, from, .. } = &request {
        return inner.cached(format!("{from} {execution}"), &request);
    }
    inner.cache.clear();
    inner.pass(&request)
}

fn tenant_sticks_after_an_error(inner: &mut Store, request: Request) -> Answered {
    let stale = inner.failed.take().filter(|_| matches!(request, Request::Read { .. }));
    inner
        .pass(&stale.map_or(request.clone(), |stale| request.moved((stale.at().0, request.at().1))))
}

fn tail_read_without_tenant(inner: &mut Store, request: Request) -> Answered {
    let is_tail = matches!(request, Request::Read { from: 1.., .. });
    let first =
        inner.places().into_iter().find(|(_, execution)| is_tail && execution == request.at().1);
    inner.pass(
        &first.map_or(request.clone(), |(tenant, execution)| request.moved((&tenant, &execution))),
    )
}

fn pool_wraps_round(inner: &mut Store, request: Request) -> Answered {
    let slots = inner.cache.len();
    let slot = inner
        .cache
        .entry(request.at().0.into())
        .or_insert(Reply::Damaged((slots % 16).into()))
        .clone();
    inner.pass(&request.moved((&format!("{slot:?}"), request.at().1)))
}

fn ids_unique_across_tenants(inner: &mut Store, request: Request) -> Answered {
    let clashes = |earlier: &Request| match (earlier, &request) {
        (Request::Append { event: old, .. }, Request::Append { event, .. }) => old.id == event.id,
        _ => false,
    };
    let is_taken =
        inner.accepted.iter().any(|earlier| earlier.at().0 != request.at().0 && clashes(earlier));
    if is_taken { Err(Error::Conflict("duplicate key".into())) } else { inner.pass(&request) }
}

fn has_nul(event: &Event) -> bool {
    any_part(&event.payload, &|part| part.as_str().is_some_and(|text| text.contains('\0')))
}

fn refuses_after_writing(inner: &mut Store, request: Request) -> Answered {
    let reply = inner.pass(&request)?;
    if matches!(&request, Request::Append { event, .. } if has_nul(event)) {
        Err(Error::Refused("NUL".into()))
    } else {
        Ok(reply)
    }
}

fn later_pages_without_tenant(inner: &mut Store, request: Request) -> Answered {
    let is_later = matches!(request, Request::ListPage { cursor: Some(_), .. });
    let other = inner.places().into_iter().find(|(tenant, _)| is_later && tenant != request.at().0);
    inner.pass(&other.map_or(request.clone(), |(tenant, _)| request.moved((&tenant, ""))))
}

/// The snapshot with the greatest key, and of those the last saved.
fn snapshot_by(key: fn(u64) -> String) -> Faulty {
    store_with(&[], &[Capability::Delete], move |inner: &mut Store, request: Request| match request
    {
        Request::LoadSnapshot { .. } => Ok(Reply::Snapshot {
            snapshot: ever_saved(inner, &request).max_by_key(|snapshot| key(snapshot.sequence)),
        }),
        _ => inner.pass(&request),
    })
}

fn snapshot_after_delete() -> Faulty {
    store(|inner: &mut Store, request: Request| match request {
        Request::LoadSnapshot { .. } => Ok(Reply::Snapshot {
            snapshot: ever_saved(inner, &request).max_by_key(|snapshot| snapshot.sequence),
        }),
        _ => inner.pass(&request),
    })
}

fn ever_saved(
    inner: &Store,
    request: &Request,
) -> impl Iterator<Item = crate::suites::store::Snapshot> {
    let own = inner.accepted.iter().filter(|earlier| earlier.at() == request.at());
    own.filter_map(|earlier| {
        if let Request::SaveSnapshot { snapshot, .. } = earlier {
            Some(snapshot.clone())
        } else {
            None
        }
    })
}

fn copy_reads_any_tenant(inner: &mut Store, request: Request) -> Answered {
    let Request::CopyPrefix { tenant, from, to, through, metadata } = &request else {
        return inner.pass(&request);
    };
    let Some((owner, _)) =
        inner.places().into_iter().find(|(owner, execution)| execution == from && owner != tenant)
    else {
        return inner.pass(&request);
    };
    let events =
        tenter_kernel::store::copies(log(inner, (&owner, from)), to, *through, metadata).into();
    inner.pass(&Request::AppendBatch { tenant: tenant.clone(), execution: to.clone(), events })
}

fn truncated_sequence_is_free(inner: &mut Store, request: Request) -> Answered {
    let Request::Append { event, .. } = &request else { return inner.pass(&request) };
    let is_gone = log(inner, request.at()).iter().all(|kept| kept.sequence != event.sequence);
    if is_gone { Ok(Reply::DONE) } else { inner.pass(&request) }
}

/// Appends a batch's events one by one, while `goes_on` says so.
fn one_by_one(inner: &mut Store, request: &Request, goes_on: fn(&Event) -> bool) {
    if let Request::AppendBatch { tenant, execution, events } = request {
        for event in events.iter().take_while(|event| goes_on(event)).cloned().map(Arc::new) {
            inner
                .pass(&Request::Append {
                    tenant: tenant.clone(),
                    execution: execution.clone(),
                    event,
                })
                .ok();
        }
    }
}

fn batch_lands_in_part(inner: &mut Store, request: Request) -> Answered {
    one_by_one(inner, &request, |_| true);
    inner.pass(&request)
}

fn batch_is_a_loop(inner: &mut Store, request: Request) -> Answered {
    let Request::AppendBatch { tenant, execution, events } = request else {
        return inner.pass(&request);
    };
    for event in events.iter().cloned().map(Arc::new) {
        inner.pass(&Request::Append {
            tenant: tenant.clone(),
            execution: execution.clone(),
            event,
        })?;
    }
    Ok(Reply::DONE)
}

fn batch_stops_at_a_bad_value(inner: &mut Store, request: Request) -> Answered {
    if !matches!(&request, Request::AppendBatch { events, .. } if events.iter().any(has_nul)) {
        return inner.pass(&request);
    }
    one_by_one(inner, &request, |event| !has_nul(event));
    Err(Error::Refused("NUL".into()))
}

fn delete_does_nothing(inner: &mut Store, request: Request) -> Answered {
    if matches!(request, Request::Delete { .. }) { Ok(Reply::DONE) } else { inner.pass(&request) }
}

fn delete_keeps_the_list_entry(inner: &mut Store, request: Request) -> Answered {
    let Request::List { tenant } = &request else { return inner.pass(&request) };
    let executions = inner
        .places()
        .into_iter()
        .filter(|(own, _)| own == tenant)
        .map(|(_, execution)| execution)
        .collect();
    Ok(Reply::Executions { executions, next_cursor: None })
}
