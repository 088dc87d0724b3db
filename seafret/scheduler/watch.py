"""Follow DAG runs through Airflow's API until the series are published."""

from collections.abc import Callable, Sequence
from typing import Any

from seafret.errors import SeafretError
from seafret.scheduler.local import LocalAirflow

TIMEOUT_SECONDS = 1800


def wait_for_publication(airflow: LocalAirflow, series: Sequence[str], report: Callable[[str], None]) -> None:
    """Return once each series has been ingested and then published. Report each task that did work."""
    reported = set()

    def settled() -> bool:
        if errors := airflow.api("GET", "importErrors")["import_errors"]:
            raise SeafretError(f"Airflow cannot load the DAGs: {errors[0]['stack_trace']}")
        done = all(_published(airflow, name) for name in series)
        query = {"order_by": "-end_date", "state": ["success", "failed", "up_for_retry"], "limit": 100}
        for task in airflow.api("GET", "dags/~/dagRuns/~/taskInstances", params=query)["task_instances"][::-1]:
            name = f"{task['dag_id']}: {task['task_id']}"
            if task["state"] != "success":
                raise SeafretError(f"The task {name} failed. See its log under {airflow.home / 'logs'}.")
            if task["id"] not in reported and task["duration"]:
                reported.add(task["id"])
                report(f"{name} ({task['duration']:.1f} s)")
        return done

    airflow.wait_until(settled, TIMEOUT_SECONDS)


def _published(airflow: LocalAirflow, series: str) -> bool:
    """A validation that found anything leaves an event, which is queued until a run takes it up."""
    ingests = _runs(airflow, f"{series}.ingest")
    if not ingests or not _all_succeeded(ingests):
        return False
    if airflow.api("GET", f"dags/{series}.publish/assets/queuedEvents")["queued_events"]:
        return False
    publications = _runs(airflow, f"{series}.publish")
    return bool(publications) and _all_succeeded(publications)


def _runs(airflow: LocalAirflow, dag_id: str) -> list[dict[str, Any]]:
    return list(airflow.api("GET", f"dags/{dag_id}/dagRuns", params={"order_by": "-id", "limit": 5})["dag_runs"])


def _all_succeeded(runs: Sequence[dict[str, Any]]) -> bool:
    return all(run["state"] == "success" for run in runs)
