-- Each published row that changed a day's figures, beside what it replaced.
select
    release_id,
    metric,
    version,
    day,
    dimensions,
    lag(numerator) over history as old_numerator,
    lag(denominator) over history as old_denominator,
    numerator,
    denominator,
    causes,
    lag(maturity) over history as old_maturity
from ($rows)
window history as (partition by metric, version, day, dimensions order by release_id)
qualify causes is not null
