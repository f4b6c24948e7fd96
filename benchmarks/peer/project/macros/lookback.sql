{# On an incremental run, keeps rows from three days before this model's latest day. A constant skips old row groups. #}
{% macro lookback(latest) %}
    {% if execute and is_incremental() %}
        {% set start = run_query("select (date_trunc('day', max(" ~ latest ~ ")) - interval 3 days)::varchar from " ~ this) %}
        occurred_at >= timestamptz '{{ start[0][0] }}'
    {% else %}
        true
    {% endif %}
{% endmacro %}
