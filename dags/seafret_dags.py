"""The Airflow DAGs of each series in the config that SEAFRET_CONFIG names.

A series has DAGs of its own, so that its failures and queues hold no other back.
"""

import os
from datetime import timedelta
from pathlib import Path
from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, AssetAny, AssetOrTimeSchedule, CronTriggerTimetable, TriggerRule, chain

from operators import assets
from operators.steps import (
    ApplyOperator,
    FetchOperator,
    InputsReadyOperator,
    PublishOperator,
    TrainOperator,
    ValidateOperator,
)
from seafret.config import Config, Series, load_config


def series_dag(series: Series, stage: str, schedule: Any, description: str) -> DAG:
    return DAG(
        dag_id=f"{series.name}.{stage}",
        description=description,
        doc_md=f"### {series.product.title}\n\n{series.product.summary}\n\n{description}",
        schedule=schedule,
        # Each run brings the whole store up to date, so a missed one needs no catching up.
        catchup=False,
        max_active_runs=1,
        is_paused_upon_creation=False,
        tags=[series.product.name, stage],
        default_args={
            "owner": "seafret",
            "retries": 2,
            "retry_delay": timedelta(minutes=2),
            "retry_exponential_backoff": 2.0,
        },
    )


def cron(expression: str, *, at_once: bool = False) -> CronTriggerTimetable:
    return CronTriggerTimetable(expression, timezone="UTC", run_immediately=at_once)


def end_with_verdict(dag: DAG) -> None:
    """Steps run even after one before them has failed, so this last task gives the run its colour."""
    steps = list(dag.tasks)
    doc = "Turns the run red if any step failed."
    EmptyOperator(task_id="no_step_failed", trigger_rule=TriggerRule.NONE_FAILED, doc_md=doc).set_upstream(steps)


def ingest_dags(config: Config, series: Series) -> None:
    """An input that is fetched for the first one's days has a DAG of its own, so its queue delays no other."""
    timetable = series.product.schedule.ingest
    following = [name for name in series.sources if series.follows_first_input(name)]
    others = [name for name in series.sources if name not in following]
    ingest_dag(config, series, "ingest", cron(timetable, at_once=True), others)
    for name in following:
        after_first = AssetOrTimeSchedule(timetable=cron(timetable), assets=assets.clean_data(series.name, others[0]))
        ingest_dag(config, series, f"ingest_{name}", after_first, [name])


def ingest_dag(config: Config, series: Series, stage: str, schedule: Any, inputs: list[str]) -> None:
    with series_dag(series, stage, schedule, f"Fetch {', '.join(inputs)}, and validate what is new.") as dag:
        for name in inputs:
            pool = next((source.pool for source in series.sources[name] if source.pool), None)
            chain(
                FetchOperator(config=config, series=series, task_id=f"fetch_{name}", input_name=name, pool=pool),
                ValidateOperator(
                    config=config,
                    series=series,
                    task_id=f"validate_{name}",
                    input_name=name,
                    trigger_rule=TriggerRule.ALL_DONE,
                    outlets=[assets.clean_data(series.name, name)],
                ),
            )
        end_with_verdict(dag)


def publish_dag(config: Config, series: Series) -> None:
    description = "On new data or a new model, and by the clock: estimate what is out of date, and publish it."
    borrowed = [assets.published(series.lender.name)] if series.lender else []
    causes = AssetAny(
        assets.model(series.name), *borrowed, *(assets.clean_data(series.name, spec.name) for spec in series.inputs)
    )
    schedule = AssetOrTimeSchedule(timetable=cron(series.product.schedule.publish), assets=causes)
    with series_dag(series, "publish", schedule, description) as dag:
        chain(
            InputsReadyOperator(config=config, series=series, task_id="inputs_ready"),
            TrainOperator(config=config, series=series, task_id="train", only_first=True),
            ApplyOperator(config=config, series=series, task_id="apply", trigger_rule=TriggerRule.ALL_DONE),
            PublishOperator(
                config=config,
                series=series,
                task_id="publish",
                trigger_rule=TriggerRule.ALL_DONE,
                outlets=[assets.published(series.name)],
            ),
        )
        end_with_verdict(dag)


def retrain_dag(config: Config, series: Series) -> None:
    description = "Train a challenger on all the labels, and promote it if it wins."
    with series_dag(series, "retrain", cron(series.product.schedule.retrain), description):
        TrainOperator(
            config=config, series=series, task_id="train", only_first=False, outlets=[assets.model(series.name)]
        )


CONFIG = load_config(Path(os.environ.get("SEAFRET_CONFIG", "seafret.toml")))
for each_series in CONFIG.series.values():
    for build in (ingest_dags, publish_dag, retrain_dag):
        build(CONFIG, each_series)
