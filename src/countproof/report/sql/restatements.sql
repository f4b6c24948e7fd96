-- Each time that the figures of a mature day changed, latest first.
select * exclude (dimensions, old_maturity), count(*) over () as total
from ($changes)
where old_maturity <> 'provisional'
order by release_id desc, day desc, metric, version
