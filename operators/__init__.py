"""The Airflow side of Seafret: thin calls into the engine."""
