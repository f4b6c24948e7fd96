import pytest


@pytest.fixture(autouse=True)
def short_lived_java(monkeypatch):
    """On so little data, a JVM spends longer optimising code than running it."""
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")


@pytest.fixture
def cluster(monkeypatch):
    """Two real executors on loopback, for every command that uses Spark."""
    monkeypatch.setenv("COUNTPROOF_SPARK_MASTER", "local-cluster[2,1,2048]")


@pytest.fixture
def one_process(monkeypatch):
    """Spark in a single JVM, which starts sooner."""
    monkeypatch.setenv("COUNTPROOF_SPARK_MASTER", "local[2]")
