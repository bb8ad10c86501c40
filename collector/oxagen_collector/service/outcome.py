"""What a worker reports of a job."""

from pydantic import BaseModel


class Outcome(BaseModel):
    failure: str | None = None
    """Set when the job has to be tried again."""
    notes: list[str] = []
    """For the log."""
    then: list[str] = []
    """Jobs that now have work to do."""
    watches: list[tuple[str, bool]] | None = None
    """Each folder to watch, and whether with its subfolders."""
    steering: str | None = None
    """The repository to watch for merges. Empty on an enrolled host, which never touches it."""
    paused: bool = False
