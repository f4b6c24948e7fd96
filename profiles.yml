# For plain dbt and the countproof command. profiles.example.yml shows the other targets.
countproof:
  target: duckdb
  outputs:
    duckdb:
      type: duckdb
      path: data/warehouse.duckdb
      threads: 1
      config_options: {autoinstall_known_extensions: false}
      settings: {TimeZone: UTC}
    # Needs the extra countproof[spark], and Java. Choose it with --target spark or COUNTPROOF_TARGET=spark.
    spark:
      type: spark
      method: session
      host: none
      schema: main
      threads: 4
      master: local[*]  # COUNTPROOF_SPARK_MASTER goes before this.
      storage: data/spark
      server_side_parameters: {}  # Spark's own settings, such as spark.executor.memory: 8g
