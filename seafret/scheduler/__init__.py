"""Run Airflow on one machine, as child processes. Nothing here imports it."""
