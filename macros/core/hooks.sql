{#- Runs before plain dbt commands. The countproof command has done all of this itself. -#}
{% macro prepare() %}
    {% if execute and target.type == 'spark' and not env_var('COUNTPROOF_SINCE', '') %}
        {{ exceptions.raise_compiler_error('On Spark, only `countproof build` knows where the tables are. Run that, or run dbt with --target duckdb.') }}
    {% endif %}
    {% if execute and target.type == 'duckdb' and not env_var('COUNTPROOF_SINCE', '') %}
        set global timezone = 'UTC';
        {{ countproof.facts_tables() }}
        {% for table in graph.sources.values() if table.meta.get('holds_records') and not countproof.is_stored(table) %}
            {{ countproof.table_from_columns('facts.' ~ table.identifier, table.columns) }}
            {% for column in table.columns.values() %}
                alter table facts.{{ table.identifier }} add column if not exists {{ column.name }} {{ column.data_type }};
            {% endfor %}
        {% endfor %}
        {% if flags.WHICH == 'test' %}
            {{ countproof.stand_ins() }}
        {% elif flags.WHICH in ('build', 'run', 'seed', 'retry') %}
            {{ countproof.note_outside_build() }}
        {% endif %}
    {% endif %}
{% endmacro %}

{#- In a workspace on Spark, the large facts are views of its storage. -#}
{% macro is_stored(table) %}
    {% set relation = adapter.get_relation(target.database, 'facts', table.identifier) %}
    {{ return(relation is not none and relation.is_view) }}
{% endmacro %}

{% macro is_ours(node) %}
    {{ return(node.resource_type == 'model' and (node.fqn[1] == 'generated' or node.fqn[:2] == ['countproof', 'core'])) }}
{% endmacro %}

{% macro table_from_columns(name, columns) %}
    create table if not exists {{ name }} (
        {%- for column in columns.values() %}
            {{ adapter.quote(column.name) }} {{ column.data_type }},
        {%- endfor %}
    );
{% endmacro %}

{#- Before anything has landed every model is empty, so `dbt test` can run on the columns that they promise. -#}
{% macro stand_ins() %}
    {% if not adapter.get_relation(target.database, target.schema, 'admissions') %}
        {% for node in graph.nodes.values() if node.resource_type == 'seed' and node.config.column_types %}
            create table if not exists {{ node.relation_name }} (
                {%- for name, type in node.config.column_types.items() %}{{ adapter.quote(name) }} {{ type }}, {% endfor -%}
            );
        {% endfor %}
        {% for node in graph.nodes.values() if countproof.is_ours(node) and node.config.contract.enforced %}
            {{ countproof.table_from_columns(node.relation_name, node.columns) }}
        {% endfor %}
    {% endif %}
{% endmacro %}

{#- Plain dbt may build from other definitions, so the next `countproof build` trusts none of the layers. -#}
{% macro note_outside_build() %}
    {% for id in selected_resources if id in graph.nodes and (id.startswith('seed.') or countproof.is_ours(graph.nodes[id])) %}
        {% if loop.first %}
            insert into facts.builds select coalesce(max(build_id), 0) + 1, 0, 0, 0, 'plain dbt', 'started', null from facts.builds;
        {% endif %}
    {% endfor %}
{% endmacro %}
