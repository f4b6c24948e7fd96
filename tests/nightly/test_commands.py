"""What the command line promises whatever the command."""

import subprocess
import sys

import pytest
from harness import Site

from countproof.warehouse.schema import FORMAT_VERSION
from countproof.workspace import Workspace


def test_help_loads_no_heavy_library():
    code = "import sys, countproof.cli; print({'duckdb', 'dbt', 'pandas', 'pyarrow', 'sqlglot'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_second_writer_is_told_and_changes_nothing(site):
    with Workspace(site.root).writing():
        assert "Another countproof command is changing" in site.cli("land", expect=2).stderr


def test_a_newer_format_is_refused(site):
    assert site.warehouse("from facts.format") == [(FORMAT_VERSION,)]
    with site.writable() as database:
        database.execute("update facts.format set version = version + 1")
    assert "Upgrade countproof" in site.cli("land", expect=2).stderr


def test_a_folder_that_is_no_workspace_is_named(tmp_path):
    assert "countproof init" in Site(tmp_path).cli("status", expect=2).stderr


def test_init_overwrites_nothing(site):
    assert "nothing was changed" in site.cli("init", site.root, "--example", expect=2).stderr


@pytest.mark.parametrize("sql", ["delete from facts.batches", "select 1; select 2", "copy (select 1) to 'leak.csv'"])
def test_query_only_reads(site, sql):
    assert "only reads" in site.cli("query", "--warehouse", sql, expect=2).stderr


def test_query_keeps_digits_in_json_and_formulas_as_text_in_csv(site):
    sql = "select 12345678901234567890.5::decimal(38, 9) as big, '=1+1' as text, -1 as n"
    assert '"big": 12345678901234567890.5,' in site.cli("query", "--warehouse", "--format", "json", sql).stdout
    assert (
        site.cli("query", "--warehouse", "--format", "csv", sql).stdout
        == "big,text,n\n12345678901234567890.5,'=1+1,-1\n"
    )
