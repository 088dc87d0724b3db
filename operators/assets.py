"""The Assets that hasten publication. The store, not an event, decides what is to be done."""

from airflow.sdk import Asset


def clean_data(series: str, input_name: str) -> Asset:
    return Asset(name=f"{series}.{input_name}", uri=f"seafret://clean/{series}/{input_name}", group="clean data")


def model(series: str) -> Asset:
    return Asset(name=f"{series}.model", uri=f"seafret://models/{series}", group="models")


def published(series: str) -> Asset:
    return Asset(name=f"{series}.published", uri=f"seafret://public/{series}", group="products")
