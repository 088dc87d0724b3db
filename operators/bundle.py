"""Tell Airflow where the DAG files are."""

from pathlib import Path
from typing import Any

from airflow.dag_processing.bundles.local import LocalDagBundle

IN_WHEEL = Path(__file__).parent / "dag_files"
IN_CHECKOUT = Path(__file__).parent.parent / "dags"


class SeafretDagBundle(LocalDagBundle):
    def __init__(self, **options: Any) -> None:
        super().__init__(path=str(IN_WHEEL if IN_WHEEL.is_dir() else IN_CHECKOUT), **options)
