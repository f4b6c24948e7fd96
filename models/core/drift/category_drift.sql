-- One row for each event type, field that is a category, and each of its source's last seven UTC days: how far the mix of
-- values is from that of the four weeks before. The values themselves come from events, and do not leave this query.
with latest as (
    select source, max(day) as last_day from {{ ref('batch_tallies') }} where outcome = 'accepted' group by source
),

counted as (
    select profile.source, event_type, field, category, day, last_day, cast(sum(records) as double) as records
    from {{ ref('all_profile') }} as profile
    join latest on latest.source = profile.source and profile.day >= latest.last_day - 35
    where category is not null
    group by all
),

-- Each count serves its own day, and the days up to four weeks after it.
ages as (
    select cast(age as int) as age from (select {{ countproof.each_day(0, 28) }} as age) as numbers
),

by_category as (
    select
        source,
        event_type,
        field,
        category,
        day + age as day,
        last_day,
        max(age) as oldest,
        count(case when age > 0 and age % 7 = 0 then 1 end) as weekdays,
        sum(case when age = 0 then records else 0 end) as today,
        sum(case when age > 0 then records else 0 end) as earlier,
        sum(case when age > 0 and age % 7 = 0 then records else 0 end) as weekday
    from counted
    cross join ages
    where day + age between last_day - 7 and last_day
    group by source, event_type, field, category, day + age, last_day
),

totalled as (
    select
        *,
        nullif(sum(today) over field_day, 0) as all_today,
        nullif(sum(earlier) over field_day, 0) as all_earlier,
        nullif(sum(weekday) over field_day, 0) as all_weekday
    from by_category
    window field_day as (partition by source, event_type, field, day)
),

-- Each value's change of share against all earlier days and against the same weekday, and three standard errors of it.
changes as (
    select
        *,
        {%- for base in ('earlier', 'weekday') %}
        today / all_today - {{ base }} / all_{{ base }} as {{ base }}_change,
        3 * sqrt(
            (today + {{ base }}) * (all_today + all_{{ base }} - today - {{ base }})
            / ((all_today + all_{{ base }}) * all_today * all_{{ base }})
        ) as {{ base }}_chance{{ ',' if not loop.last }}
        {%- endfor %}
    from totalled
),

by_field as (
    select
        source,
        event_type,
        field,
        day,
        last_day,
        all_today,
        day = last_day and all_today < 0.5 * coalesce(all_weekday / max(weekdays), all_earlier / max(oldest)) as is_early,
        sum(case when earlier = 0 then today else 0 end) as new_events,
        -- Where many values were seen only once, as many again will be new on any day (the Good-Turing estimate).
        all_today * count(case when earlier = 1 then 1 end) / all_earlier as usual_new_events,
        {%- for base in ('earlier', 'weekday') %}
        case when all_{{ base }} > 0 then greatest(
            sum(greatest({{ base }}_change - {{ base }}_chance, 0)),
            sum(greatest(-{{ base }}_change - {{ base }}_chance, 0))
        ) end as {{ base }}_shift{{ ',' if not loop.last }}
        {%- endfor %}
    from changes
    where all_today > 0 and all_earlier >= 50
    group by source, event_type, field, day, last_day, all_today, all_earlier, all_weekday
    having max(oldest) >= 7
),

-- A day has shifted only if it is unlike both, so a weekend with a mix of its own passes.
followed as (
    select
        *,
        least(earlier_shift, weekday_shift) as shift,
        lag(least(earlier_shift, weekday_shift)) over (partition by source, event_type, field order by day) as shift_day_before
    from by_field
)

select
    source,
    day,
    event_type,
    field,
    cast(all_today as bigint) as events,
    is_early,
    cast(new_events as bigint) as new_events,
    greatest(new_events - usual_new_events - 4 * sqrt(usual_new_events), 0) / all_today as new_share,
    shift,
    shift_day_before
from followed
where day > last_day - 7
