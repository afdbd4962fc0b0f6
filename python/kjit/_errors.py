"""The exceptions, one for each kjit_status that a caller can act on."""


class Error(Exception):
    """A failure, with the library's message."""


class InputError(Error, ValueError):
    """A bad spec, option, argument or template."""


class CompileError(Error):
    """The device's compiler refused the source."""


class UnavailableError(Error):
    """A device, driver, compiler or the worker program is missing."""


class DeviceError(Error):
    """The driver reported a failure."""


class OutOfMemoryError(Error, MemoryError):
    """Host or device memory ran out."""


class StoreError(Error):
    """The store could not be read or written, or lacks a binary that effort="stored" needs."""


class TuningError(Error):
    """No config could be verified."""


class CopyWarning(UserWarning):
    """An array does not lie as the kernel needs, so each run copies it."""


BY_STATUS: dict[int, type[Error]] = {
    1: InputError,
    2: CompileError,
    3: UnavailableError,
    4: DeviceError,
    5: OutOfMemoryError,
    6: StoreError,
    7: TuningError,
}
