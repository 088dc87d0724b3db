"""Where clean rows came from."""

from pydantic import BaseModel


class Origin(BaseModel):
    """A revision of a file that has rows in a partition."""

    name: str
    checksum: str
    final: bool | None = None
    """The provider's word on whether the data can still change, if it gives one."""
    notes: dict[str, str] = {}
    """What the file says of itself, such as the credit it asks for."""
    rows: dict[str, int] = {}
    """How many rows with values it has there, by UTC day."""
