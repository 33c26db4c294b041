"""The errors that the command line prints as one message, without a traceback."""


class SeqmixError(Exception):
    """Something the user can put right. The message names the file, line or key."""


class DivergedError(SeqmixError):
    """Training blew up. The best weights so far are still in the run folder."""
