"""The errors that payweir raises on purpose. Each message says where, what, and how to fix it.

PayweirError
└── InputError            the input or the call is wrong; commands exit with 2
    ├── ExpressionError   a feature expression
    ├── TrainingError     labels that nothing can be learned from
    └── FolderError       a detector folder that is missing, damaged or too new
"""


class PayweirError(Exception):
    """The base of every error that payweir raises on purpose."""


class InputError(PayweirError, ValueError):
    """The input or the call is wrong, and the user can put it right."""


class ExpressionError(InputError):
    """A feature expression is malformed, or names something that does not exist."""


class TrainingError(InputError):
    """The payments are readable, but no detector can be learned from them."""


class FolderError(InputError):
    """A detector folder cannot be opened or written."""
