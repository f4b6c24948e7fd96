{#-
  How a night's cost follows its new data.

  A layered model is a stack of layers, one for each build, and is only ever appended to. `_layer` is the last batch
  that a row takes into account. The model selects what the batches after `since()` add; where those change what an
  earlier layer said, it adds that row again with `_sign` -1, so that sums come out right.

  `since()` is the last batch of the last finished build. It is 0, and the table is made afresh, whenever anything but
  new batches has changed, and always under plain dbt.
-#}

{% macro since() %}{{ return(env_var('COUNTPROOF_SINCE', 0) | int if execute else 0) }}{% endmacro %}

{% macro layer() %}(select coalesce(max(batch_id), 0) from {{ ref('admissions') }}){% endmacro %}

{% materialization layered, default %}
    {% set relation = this.incorporate(type='table') %}
    {% set is_new = countproof.since() == 0 %}
    {% if is_new and config.get('contract').enforced %}{% do get_assert_columns_equivalent(sql) %}{% endif %}
    {% do adapter.dispatch('write_layer', 'countproof')(relation, sql, is_new) %}
    {{ return({'relations': [relation]}) }}
{% endmaterialization %}

{#- Beside Spark, DuckDB builds each one empty, to learn its types. -#}
{% macro default__write_layer(relation, sql, is_new) %}
    {% set slices = ['select * from (' ~ sql ~ '\n) where false'] if env_var('COUNTPROOF_EMPTY', '') else countproof.slices(sql) %}
    {% set existing = load_cached_relation(relation) %}
    {% if existing and existing.is_view %}{% do adapter.drop_relation(existing) %}{% endif %}
    {% call statement('main') %}
        {% if not is_new %}
            {#- What a build that did not finish left behind. #}
            delete from {{ relation }} where _layer > {{ countproof.since() }};
        {% endif %}
        {% for slice in slices %}
            {{ 'create or replace table ' ~ relation ~ ' as' if is_new and loop.first else 'insert into ' ~ relation }} ({{ slice }}
            );
        {% endfor %}
    {% endcall %}
    {% do adapter.commit() %}
{% endmacro %}

{#-
  Not every aggregate can spill to disk. A model that groups by a key may have `true /* sliced by KEY */` in a where
  clause, and is then run once for each slice of the keys, so that memory stays bounded however much has landed.
-#}
{% macro slices(sql) %}
    {% set marker = modules.re.compile('true /\\* sliced by (.+?) \\*/') %}
    {% if not marker.search(sql) %}{{ return([sql]) }}{% endif %}
    {% set added, memory = run_query(
        "select coalesce(sum(records), 0), parse_formatted_bytes(current_setting('memory_limit')) from facts.batches where batch_id > " ~ countproof.since()
    )[0] %}
    {% set count = added | int // (env_var('COUNTPROOF_SLICE_RECORDS', memory | int // 1000) | int) + 1 %}
    {% set slices = [] %}
    {% for index in range(count) %}
        {% do slices.append(marker.sub('hash(\\1) % ' ~ count ~ ' = ' ~ index, sql) if count > 1 else sql) %}
    {% endfor %}
    {{ return(slices) }}
{% endmacro %}

{#- The countproof command makes the product's views with this. It is one statement where dbt's own takes six. -#}
{% materialization light_view, default %}
    {% set relation, existing = this.incorporate(type='view'), load_cached_relation(this) %}
    {% if existing and not existing.is_view %}{% do adapter.drop_relation(existing) %}{% endif %}
    {% if config.get('contract').enforced %}{% do get_assert_columns_equivalent(sql) %}{% endif %}
    {% call statement('main', auto_begin=false) %}
        create or replace view {{ relation }} as ({{ sql }}
        )
    {% endcall %}
    {{ return({'relations': [relation]}) }}
{% endmaterialization %}
