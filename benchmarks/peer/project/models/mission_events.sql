-- One row for each valid event id. Events never change, so a night only appends.
{{ config(materialized='incremental', incremental_strategy='append') }}

select * exclude (is_valid)
from {{ ref('stg_events') }}
{% if is_incremental() %}
    anti join (select event_id from {{ this }} where {{ lookback('occurred_at') }}) as known using (event_id)
{% endif %}
where {{ lookback('occurred_at') }} and is_valid
qualify row_number() over (partition by event_id order by load_id) = 1
