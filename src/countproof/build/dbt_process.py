"""The one module that calls dbt. It runs as a process of its own, so that dbt loads while files land."""

import csv
import gc
import json
import multiprocessing
import os
import queue
import re
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from countproof.process import Message

_SPOILT_AS_A_NUMBER = re.compile(r"0\d+|\+\d+|\d{16,}")


class Session:
    def __init__(self, send: Callable[[Message], None]) -> None:
        _spare_start_up()
        from dbt.cli.main import dbtRunner

        self.runner, self.send = dbtRunner, send
        self.manifest: Any = None

    def answer(self, request: Message) -> Message | None:
        os.environ.update(request.get("environment", {"COUNTPROOF_SINCE": "0"}))
        if request["arguments"] == ["close"]:
            return self._close()
        if request["arguments"][0] == "parse":
            self.manifest = None
        for node in self.manifest.nodes.values() if self.manifest else ():
            if getattr(node, "extra_ctes", None):  # Else dbt would think that its ephemeral models are in its SQL.
                node.compiled, node.extra_ctes_injected, node.extra_ctes = False, False, []
        result = self.runner(self.manifest, [self._on_event]).invoke(request["arguments"])
        if result.exception:
            return {"error": str(result.exception)}
        if request["arguments"][0] != "parse":
            return {"results": [_result(item) for item in getattr(result.result, "results", ())]}
        self.manifest = result.result
        nodes = [*self.manifest.nodes.values(), *self.manifest.exposures.values(), *self.manifest.sources.values()]
        for node in nodes:
            if node.resource_type == "seed" and node.package_name == self.manifest.metadata.project_name:
                node.root_path = str(Path.cwd())  # A saved parse remembers where the workspace was before a move.
                _keep_ids_as_text(node, set(request["text_columns"]))
        if self.manifest.metadata.adapter_type == "spark":
            _store_shown_views(self.manifest.nodes)
        described = [_node(node) for node in nodes if node.resource_type not in ("test", "operation")]
        for node in described:
            if node["is_ours"] and node["materialized"] == "view" and not node["hooks"]:
                self.manifest.nodes[node["id"]].config.materialized = "light_view"
        return {"nodes": described}

    def _on_event(self, event: Any) -> None:
        if event.info.name == "NodeFinished":
            self.send({"progress": 1})

    def _close(self) -> Message:
        """Let go of the DuckDB file, which the adapter would keep open."""
        from dbt.adapters.duckdb.connections import DuckDBConnectionManager

        if environment := DuckDBConnectionManager._ENV:
            environment.close()
        DuckDBConnectionManager.close_all_connections()
        return {}


def _spare_start_up() -> None:
    """Leave out work that dbt's libraries do for nothing, which is a quarter of the time until a first model runs."""
    import mashumaro.config
    import mashumaro.jsonschema.schema

    # Serialisers are compiled when they are used, and no validation reads the defaults in a derived schema.
    mashumaro.config.BaseConfig.lazy_compilation = True
    mashumaro.jsonschema.schema._default = lambda *_, **__: None
    import dbt.mp_context
    from dbt_common.behavior_flags import BehaviorFlagRendered
    from dbt_common.clients.jinja import MacroFuzzEnvironment

    # dbt takes only locks from it, and those of `spawn` start one more Python process.
    dbt.mp_context._MP_CONTEXT = multiprocessing.get_context("fork")
    # Each flag would search the stack and every module, to name its source in a log that is not kept.
    BehaviorFlagRendered._default_source = staticmethod(lambda: "dbt")
    # Each macro is parsed twice, into a tree that is only read.
    parse, trees = MacroFuzzEnvironment.parse, dict[str, Any]()
    MacroFuzzEnvironment.parse = lambda self, text: trees.get(text) or trees.setdefault(text, parse(self, text))


def _keep_ids_as_text(seed: Any, text_columns: set[str]) -> None:
    """dbt guesses the types that a seed does not declare, and would read the id 007 as 7."""
    with (Path(seed.root_path) / seed.original_file_path).open(
        encoding="utf-8-sig", errors="replace", newline=""
    ) as file:
        for row in csv.DictReader(file, delimiter=seed.config.delimiter or ","):
            for name, cell in row.items():
                if name and (name.lower() in text_columns or _SPOILT_AS_A_NUMBER.fullmatch(cell or "")):
                    seed.config.column_types.setdefault(name, "string")


def _store_shown_views(nodes: dict[str, Any]) -> None:
    """The warehouse file sees only Spark's tables, and it must see a view that is published or that a metric reads."""
    read = {name for node in nodes.values() if _is_ours(node) for name in getattr(node.depends_on, "nodes", ())}
    for name, node in nodes.items():
        is_own_view = node.resource_type == "model" and node.config.materialized == "view" and not _is_ours(node)
        if is_own_view and (name in read or _node(node)["meta"].get("publish")):
            node.config.materialized = "table"


def _is_ours(node: Any) -> bool:
    return bool(node.fqn[1] == "generated" or node.fqn[:2] == ["countproof", "core"])


def _node(node: Any) -> Message:
    return {
        "id": node.unique_id,
        "selector": "fqn:" + ".".join(node.fqn).replace(" ", "?").replace(",", "?"),
        "name": getattr(node, "identifier", node.name),
        "kind": str(node.resource_type),
        "path": node.original_file_path,
        "is_ours": _is_ours(node),
        "schema": getattr(node, "schema", None),
        "materialized": getattr(node.config, "materialized", None),
        "meta": {**node.meta, **(getattr(node.config, "meta", None) or {})},
        "depends_on": list(getattr(getattr(node, "depends_on", None), "nodes", ())),
        "hooks": [hook.sql for key in ("pre_hook", "post_hook") for hook in getattr(node.config, key, None) or ()],
        "description": node.description,
        "columns": {name: column.description for name, column in getattr(node, "columns", {}).items()},
    }


def _result(result: Any) -> Message:
    node = result.node
    return {
        "id": node.unique_id,
        "name": node.name,
        "status": str(result.status),
        "message": result.message,
        "failures": result.failures,
        "seconds": result.execution_time,
        "is_scoped": getattr(getattr(node, "test_metadata", None), "namespace", None) == "countproof",
        "sql": getattr(node, "compiled_code", None),
    }


def serve(kind: type[Session]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    sending = threading.Lock()
    requests: queue.Queue[str] = queue.Queue()

    def listen() -> None:
        for line in sys.stdin:
            requests.put(line)
        os._exit(0)  # The command has ended, however it did. Nothing may go on writing behind it.

    def send(message: Message) -> None:
        with sending:
            replies.write(json.dumps(message, default=str) + "\n")

    threading.Thread(target=listen, daemon=True).start()
    gc.disable()
    session = kind(send)
    gc.freeze()
    gc.set_threshold(200_000, 50, 100)
    gc.enable()
    while True:
        if (reply := session.answer(json.loads(requests.get()))) is not None:
            send(reply)


if __name__ == "__main__":
    serve(Session)
