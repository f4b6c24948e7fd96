-- The published tables that are not metrics. `release` is the file being written, and the release itself is staged.
create temp view changes as select * exclude (old_maturity) from ($changes);

create table release.metric_changes as
select * exclude (dimensions) from changes where dimensions is null order by release_id, metric, version, day;
comment on table release.metric_changes is 'One row each time the figures of a published day changed.';

create table release.metric_detail_changes as
select * from changes where dimensions is not null order by release_id, metric, version, day, dimensions;
comment on table release.metric_detail_changes is 'One row each time a detail row of a published day changed, came or went.';

drop view changes;

create table release.metric_definitions as
select
    metric,
    version,
    source,
    definition ->> 'kind' as kind,
    description,
    owner,
    use,
    definition ->> 'unit' as unit,
    definition ->> 'timezone' as timezone,
    cast(definition as varchar) as definition,
    definition_hash,
    min(release_id) over (partition by metric, version) as first_release_id,
    is_retired
from (from facts.published_metrics union all by name from new_metrics)
qualify release_id = max(release_id) over (partition by metric, version)
order by metric, version;
comment on table release.metric_definitions is 'One row for each metric version that has been published. Its definition is frozen.';

create table release.releases as
select release_id, published_at, through_batch_id, through_decision_id, repeats_release_id
from (from facts.releases union all by name from new_release)
order by release_id;
comment on table release.releases is 'One row for each release. Its manifest is releases/<release_id>.json.';

create table release.check_results as
select releases.release_id, check_name, dimension, status, action, observed, threshold, measured, failures, owner, reason
from (from facts.releases union all by name from new_release) as releases
join facts.check_results using (check_run_id)
order by releases.release_id, dimension, check_name;
comment on table release.check_results is 'One row for each check of each release.';
