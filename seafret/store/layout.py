"""Where things lie in a store. Only `public/` is meant to be shared."""

from dataclasses import dataclass

JOBS = "raw/jobs/"
PUBLIC = "public/"
CATALOGUE = "public/catalog.json"


def raw_key(checksum: str) -> str:
    return f"raw/{checksum[:2]}/{checksum}"


def request_key(request: str) -> str:
    return f"raw/requests/{request}.json"


def job_key(request: str) -> str:
    return f"{JOBS}{request}.json"


@dataclass(frozen=True)
class SeriesKeys:
    name: str

    @property
    def _path(self) -> str:
        return self.name.replace(".", "/")

    def arrivals(self, input_name: str) -> str:
        return f"raw/arrivals/{self._path}/{input_name}.json"

    def clean_index(self, input_name: str) -> str:
        return f"clean/{self._path}/{input_name}/index.json"

    def partition(self, input_name: str, period: str, unique: str) -> str:
        return f"clean/{self._path}/{input_name}/{period}-{unique}.nc"

    def report(self, subject: str, digest: str) -> str:
        return f"validation/{self._path}/{subject}/{digest}.json"

    @property
    def registry(self) -> str:
        return f"models/{self._path}/registry.json"

    def model(self, model_id: str, filename: str) -> str:
        return f"models/{self._path}/{model_id}/{filename}"

    @property
    def staging(self) -> str:
        return f"staging/{self._path}/"

    def staged(self, period: str, digest: str) -> str:
        return f"{self.staging}{period}-{digest}.zip"

    @property
    def manifest(self) -> str:
        return f"{PUBLIC}{self._path}/manifest.json"

    @property
    def collection(self) -> str:
        return f"{PUBLIC}{self._path}/collection.json"

    @property
    def record_plot(self) -> str:
        return f"{PUBLIC}{self._path}/record.png"

    def version(self, period: str, number: int, filename: str) -> str:
        return f"{PUBLIC}{self._path}/{period}/v{number}/{filename}"
