"""One operator a pipeline step. Each imports the pipeline only when it runs, so that DAGs parse quickly."""

from __future__ import annotations

from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from airflow.providers.standard.utils.skipmixin import SkipMixin
from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from operators.triggers import CdsQueueTrigger
from seafret.config import Config, Series, load_config
from seafret.errors import UsageError

if TYPE_CHECKING:
    from airflow.sdk import Context as TaskContext

    from seafret.pipeline.context import Context
    from seafret.pipeline.run import Outcome


class StepOperator(BaseOperator):
    """A step for one series. The subclass's docstring is the task's documentation in the UI."""

    time_limit: ClassVar[timedelta] = timedelta(hours=2)

    def __init__(self, *, config: Config, series: Series, **options: Any) -> None:
        super().__init__(execution_timeout=self.time_limit, doc_md=self.__doc__, **options)
        self.config_path = str(config.path)
        self.series = series.name

    def execute(self, context: TaskContext) -> object:
        from seafret.pipeline.context import open_contexts

        try:
            (series_context,) = open_contexts(load_config(Path(self.config_path)), [self.series])
            return self.step(series_context)
        except UsageError as error:
            # A retry cannot mend the config.
            raise AirflowFailException(str(error)) from None

    def step(self, context: Context) -> object:
        """Do the work, and return keys or counts for XCom."""
        raise NotImplementedError

    def report(self, outcome: Outcome) -> None:
        for line in outcome.lines():
            (self.log.warning if outcome.quarantined else self.log.info)("%s", line)


class InputOperator(StepOperator):
    def __init__(self, *, input_name: str, **options: Any) -> None:
        super().__init__(**options)
        self.input_name = input_name


class FetchOperator(InputOperator):
    """Copy new and changed files into the raw archive. The task is deferred while a provider's queue holds it up."""

    ui_color = "#d9ecf7"
    time_limit = timedelta(days=3)  # This counts deferred time too, and the CDS queue can take a day.

    def step(self, context: Context) -> int:
        from seafret.pipeline.fetch import fetch

        fetched = fetch(context, self.input_name)
        self.log.info("New or changed files: %d. Requests queued: %d.", len(fetched.new), len(fetched.queued))
        fetched.raise_failures()
        if fetched.queued:
            jobs = [waiting.job for waiting in fetched.queued if waiting.job]
            self.defer(trigger=CdsQueueTrigger(jobs, fetched.retry_after), method_name="resume")
        return len(fetched.new)

    def resume(self, context: TaskContext, event: object = None) -> object:
        return self.execute(context)


class ValidateOperator(InputOperator):
    """Run the Great Expectations suite over new files. Good ones become clean data, and bad ones are quarantined."""

    ui_color = "#fbf6c4"

    def step(self, context: Context) -> dict[str, object]:
        from seafret.pipeline.run import Outcome
        from seafret.pipeline.validate import validate

        result = validate(context, self.input_name)
        if not result.judged:
            raise AirflowSkipException("No file is new, so there is nothing to validate.")
        self.report(Outcome(validated={self.input_name: result}))
        return {"judged": result.judged, "quarantined": len(result.quarantined)}


class InputsReadyOperator(StepOperator, SkipMixin):
    """Step aside while an ingest is under way, since its end starts this DAG again."""

    time_limit = timedelta(minutes=15)

    def execute(self, context: TaskContext) -> None:
        if waiting := super().execute(context):
            self.log.info("Skipping this run: %s is still being ingested.", waiting)
            self.skip(context["ti"], self.get_flat_relatives(upstream=False))

    def step(self, context: Context) -> str:
        from seafret.pipeline.plan import inputs_under_way

        return " and ".join(inputs_under_way(context))


class TrainOperator(StepOperator):
    """Train a challenger on blocked folds. It is promoted if it beats the reference and the model in force."""

    ui_color = "#f3dcea"
    time_limit = timedelta(hours=6)

    def __init__(self, *, only_first: bool, **options: Any) -> None:
        super().__init__(**options)
        self.only_first = only_first

    def step(self, context: Context) -> str:
        from seafret.pipeline.train import train

        outcome = train(context, only_first=self.only_first)
        if outcome is None:
            raise AirflowSkipException("A model is in force, or there are no new labels to learn from.")
        self.log.info("%s", outcome)
        return context.registry().chosen


class ApplyOperator(StepOperator):
    """Estimate the periods whose inputs, model or status changed, and run the output suite over them."""

    ui_color = "#fde3cf"
    time_limit = timedelta(hours=6)

    def step(self, context: Context) -> list[str]:
        from seafret.pipeline.apply import apply

        if not (periods := apply(context)):
            raise AirflowSkipException("No period is out of date.")
        self.log.info("Estimated %s.", ", ".join(periods))
        return periods


class PublishOperator(StepOperator):
    """Write each changed period as a new version, switch the manifest, and repair the catalogue."""

    ui_color = "#d3f0e3"

    def step(self, context: Context) -> list[str]:
        from seafret.pipeline.publish import publish
        from seafret.pipeline.run import Outcome

        versions, failure = publish(context)
        self.report(Outcome(published=versions))
        if failure:
            raise failure
        if not versions:
            raise AirflowSkipException("No values changed, so there is no new version.")
        return [context.keys.version(period, v.number, v.data_file) for period, v in versions.items()]
