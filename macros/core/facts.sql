{% macro facts_tables() %}
-- What happened. Python appends to these tables; dbt only reads them, so no full refresh can drop them.
create schema if not exists facts;

create table if not exists facts.format (version integer not null);
insert into facts.format select 1 where not exists (select 1 from facts.format);
select error('This warehouse is from a newer countproof. Upgrade countproof.') from facts.format where version > 1;

-- Each step that ran, with the clock it was given. Models take today's date from the last one.
create table if not exists facts.steps (step_id bigint not null, step varchar not null, clock timestamptz not null);

create table if not exists facts.contracts (contract_hash varchar not null, source varchar not null, document json);

-- One file each. A refused file has a refusal and no records.
create table if not exists facts.batches (
    batch_id bigint not null,
    source varchar not null,
    path varchar not null,
    sha256 varchar not null,
    size_bytes bigint not null,
    landed_at timestamptz not null,
    records bigint not null,
    contract_hash varchar not null,
    refusal varchar,
    -- What it takes to parse the records again: the format and, for a table, its header.
    layout json,
    -- The last batch from the same path, where this one has new bytes.
    replaces_batch_id bigint,
    is_backfill boolean not null
);

-- Each path seen and how it looked, so that an unchanged file is not read again.
create table if not exists facts.files (
    file_id bigint not null,
    source varchar not null,
    path varchar not null,
    signature varchar not null,
    batch_id bigint not null,
    seen_at timestamptz not null
);

-- What a producer stated about a batch. The last statement counts.
create table if not exists facts.control_totals (
    control_id bigint not null,
    batch_id bigint not null,
    stated_records bigint,
    stated_sha256 varchar,
    -- The rest of the statement: version, snapshot id, collection window.
    details json,
    -- Why the statement could not be read.
    fault varchar
);

-- Verdicts on records that were not valid. Valid ones are in facts.<source>_records.
-- A replay appends a verdict; its reason is null where the record has become valid.
create table if not exists facts.rejects (
    source varchar not null,
    batch_id bigint not null,
    line bigint not null,
    replay_id bigint not null,
    reason varchar,
    field varchar,
    event_id varchar,
    event_type varchar,
    schema_version integer,
    producer varchar,
    occurred_at timestamptz,
    raw blob using compression zstd
);

create table if not exists facts.decisions (
    decision_id bigint not null,
    -- withdraw, reinstate, hold, release, replay, resolve, waive, undo, rollback, erase, expire or restore
    kind varchar not null,
    decided_at timestamptz not null,
    decided_by varchar not null,
    reason varchar,
    -- The last batch that had landed. What the decision admits comes after it.
    after_batch_id bigint not null,
    source varchar,
    batch_id bigint,
    line bigint,
    check_name varchar,
    until_day date,
    undoes bigint,
    details json
);

-- Each build. The next one starts from the last that finished, if nothing but new batches came between.
create table if not exists facts.builds (
    build_id bigint not null,
    since_batch_id bigint not null,
    through_batch_id bigint not null,
    through_decision_id bigint not null,
    definitions_hash varchar not null,
    -- started, built (the models are current) or tested (and the product's own tests pass)
    status varchar not null,
    -- The dbt tests that ran, the user's own models, and the hashes that make up definitions_hash.
    details json
);

-- One row each time the checks are judged.
create table if not exists facts.check_runs (
    check_run_id bigint not null,
    checked_at timestamptz not null,
    build_id bigint not null,
    through_batch_id bigint not null,
    through_decision_id bigint not null,
    checks_hash varchar not null,
    is_blocked boolean not null
);

create table if not exists facts.check_results (
    check_run_id bigint not null,
    check_name varchar not null,
    dimension varchar not null,
    action varchar not null,
    -- pass, fail, waived, no_data or error
    status varchar not null,
    owner varchar not null,
    reason varchar not null,
    threshold varchar not null,
    -- The worst value measured, where the threshold is a number.
    observed double,
    measured bigint not null,
    failures bigint not null,
    error varchar,
    runbook varchar
);

-- Each thing that failed a check. An alert about a batch is recorded once.
create table if not exists facts.findings (
    check_run_id bigint not null,
    check_name varchar not null,
    action varchar not null,
    source varchar,
    batch_id bigint,
    day date,
    -- Set where a failure touches only the days of one event type's quarantined records.
    lost_event_type varchar,
    -- The producer, event type, version, field or test that it is about.
    subject json not null,
    observed double,
    is_waived boolean not null
);

create table if not exists facts.releases (
    release_id bigint not null,
    published_at timestamptz not null,
    check_run_id bigint not null,
    through_batch_id bigint not null,
    through_decision_id bigint not null,
    manifest_sha256 varchar not null,
    -- The hashes of what it was made from. The next release tells its causes by them.
    inputs json not null,
    -- For a rollback, the release whose figures it has.
    repeats_release_id bigint
);

-- Each metric version in each release where its description changed. Its definition is frozen from the first.
create table if not exists facts.published_metrics (
    release_id bigint not null,
    source varchar not null,
    metric varchar not null,
    version integer not null,
    definition_hash varchar not null,
    definition json not null,
    description varchar not null,
    owner varchar,
    use varchar,
    -- The name, SQL type and description of each published column.
    columns json not null,
    is_retired boolean not null
);

-- Every published row, each time it changed. `dimensions` is null for a day's total.
create table if not exists facts.published_rows (
    release_id bigint not null,
    metric varchar not null,
    version integer not null,
    day date not null,
    dimensions varchar,
    numerator decimal(38, 9),
    denominator bigint,
    maturity varchar not null,
    data_status varchar not null,
    is_removed boolean not null,
    -- Set where the row changes a day that was already published.
    causes varchar
);

-- The figures of days whose events have expired. No rebuild changes them.
create table if not exists facts.sealed_rows (
    metric varchar not null,
    version integer not null,
    day date not null,
    dimensions varchar,
    numerator decimal(38, 9),
    denominator bigint,
    maturity varchar not null,
    data_status varchar not null
);

-- How many records of a batch have expired, so that the batch still adds up.
create table if not exists facts.expired_records (batch_id bigint not null, records bigint not null);

-- Each entity that has expired, as a hash of its key that is keyed by the erasure ledger.
create table if not exists facts.expired_entities (source varchar not null, entity varchar not null, ledger_id varchar not null, key_hash ubigint not null);

-- Each file that `export` wrote, so that an erasure can name the copies.
create table if not exists facts.exports (
    export_id bigint not null,
    path varchar not null,
    relation varchar not null,
    use varchar not null,
    exported_at timestamptz not null,
    release_id bigint,
    sha256 varchar not null,
    personal_fields json not null
);

-- Checksums of each batch's rows in facts.rejects or facts.<source>_records. The parts of a batch add up, modulo 2^64.
create table if not exists facts.digests (
    relation varchar not null,
    batch_id bigint not null,
    records bigint not null,
    total bigint not null,
    by_line bigint not null
);

-- The entries of the erasure ledger that this warehouse has been through.
create table if not exists facts.erasures (entry varchar not null);

-- One row, where the warehouse is on Spark. The large facts and the models' tables are then views of Parquet.
create table if not exists facts.storage (target varchar not null, url varchar not null, is_borrowed boolean not null);

-- Each of those tables, with its columns and the folders in the storage that hold its rows.
create table if not exists facts.parts (relation varchar not null, layout json not null);
{% endmacro %}
