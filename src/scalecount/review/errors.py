"""Why a request about a folder is refused. A front end gives each its own status."""

from scalecount.errors import InputError, ScalecountError


class NotFoundError(ScalecountError):
    """The folder has no such image, object or model."""


class ConflictError(ScalecountError):
    """Something else came first: another person's save, or a run that is still going on."""


class InvalidChangeError(ScalecountError):
    """A change does not fit the labels that it is for."""


class NotUploadedError(ScalecountError):
    """The image may be the only copy, so it is not removed."""


class NotCountedError(ScalecountError):
    """There is no count to export."""


class SeveralPagesError(InputError):
    """The file holds several images, and only one could be shown or counted."""


class CountStoppedError(ScalecountError):
    """Stop was pressed."""


class BusyError(ScalecountError):
    """Another large picture is in use, and the caller did not want to wait."""
