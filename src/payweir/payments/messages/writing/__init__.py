"""Writing payments as SWIFT MT and ISO 20022, so that the readers give them back. See `docs/writing-messages.md`."""

from payweir.payments.messages.writing.folder import check_folder, write_messages

__all__ = ["check_folder", "write_messages"]
