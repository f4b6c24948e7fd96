{#- Spark's side of dialect.sql and layers.sql. The session's time zone is UTC, and ANSI mode is on. -#}

{% macro spark__text(value) %}'{{ value | replace("\\", "\\\\") | replace("'", "\\'") }}'{% endmacro %}

{% macro spark__instant_type() %}timestamp{% endmacro %}

{% macro spark__micros(at) %}unix_micros({{ at }}){% endmacro %}

{% macro spark__instant(micros) %}timestamp_micros({{ micros }}){% endmacro %}

{% macro spark__day_of(at, zone) -%}
    cast({% if zone == "'UTC'" %}{{ at }}{% else %}from_utc_timestamp({{ at }}, {{ zone }}){% endif %} as date)
{%- endmacro %}

{% macro spark__day_start(day, zone) %}to_utc_timestamp(cast({{ day }} as timestamp), {{ zone }}){% endmacro %}

{#- `sequence` would count down where the last is before the first. -#}
{% macro spark__each_day(first, last) -%}
    explode(case when {{ first }} <= {{ last }} then sequence({{ first }}, {{ last }}) end)
{%- endmacro %}

{% macro spark__last_up_to(items, bound) %}array_max(filter({{ items }}, item -> item <= {{ bound }})){% endmacro %}

{% macro spark__first_known(value) %}first_value({{ value }}, true){% endmacro %}

{% macro spark__exact(value) %}try_cast({{ value }} as decimal(28, 9)){% endmacro %}

{% macro spark__json_member(json, key) -%}
    {% if key is number %}get_json_object({{ json }}, '$[{{ key }}]')
    {%- else %}try_element_at(from_json({{ json }}, 'map<string, string>'), {{ countproof.text(key) }}){% endif %}
{%- endmacro %}

{% macro spark__json_without(json, keys) -%}
    nullif(to_json(map_filter(from_json({{ json }}, 'map<string, variant>'), (name, item) -> not array_contains(array(
        {%- for key in keys %}{{ countproof.text(key) }}{{ ', ' if not loop.last }}{% endfor -%}
    ), name))), '{}')
{%- endmacro %}

{% macro spark__nested(json, shape) -%}
    {% if shape == 'json' %}{{ json }}{% else %}from_json({{ json }}, {{ countproof.text(countproof.spark_type(shape)) }}){% endif %}
{%- endmacro %}

{% macro spark_type(shape) -%}
    {% if shape is string %}{{ {'json': 'string', 'varchar': 'string', 'timestamptz': 'timestamp'}.get(shape, shape) }}
    {%- elif shape is mapping %}struct<
        {%- for key, inner in shape.items() %}`{{ key | replace('`', '``') }}`: {{ countproof.spark_type(inner) }}{{ ', ' if not loop.last }}{% endfor %}>
    {%- else %}array<{{ countproof.spark_type(shape[0]) }}>{% endif %}
{%- endmacro %}

{% macro spark__streamed() %}{% endmacro %}

{% macro spark__readable(bytes) %}coalesce(try_validate_utf8(cast({{ bytes }} as string)), make_valid_utf8(cast({{ bytes }} as string))){% endmacro %}

{% macro spark__day_number(day) %}unix_date({{ day }}){% endmacro %}

{#- Each layer is a new partition, and a whole build is a new table in a new folder. Nothing is overwritten. -#}
{% macro spark__write_layer(relation, sql, is_new) %}
    {% if is_new %}
        {% call statement('create') %}
            create table {{ relation }} using parquet partitioned by (_part) as select *, '' as _part from ({{ sql }}
            ) where false
        {% endcall %}
    {% endif %}
    {% call statement('main') %}
        insert into {{ relation }} partition (_part = '{{ env_var("COUNTPROOF_PART") }}') select * from ({{ sql }}
        )
    {% endcall %}
{% endmacro %}
